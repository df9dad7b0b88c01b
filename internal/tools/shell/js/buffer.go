package js

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"reflect"
	"strings"

	"github.com/dop251/goja"
)

// InstallBuffer defines the part of Node's Buffer that ids and binary data
// need: a Uint8Array with from, isBuffer and toString.
func (r *Realm) InstallBuffer() {
	from := func(args Args) *goja.Object {
		if goja.IsString(args.At(0)) {
			return r.Buffer(r.DecodeText(args.At(0).String(), args.TextOr(1, "utf8")))
		}
		b, _ := Bytes(r.Construct("Uint8Array", args.At(0)))
		return r.Buffer(b)
	}
	buffer := r.DefineFactory(r.GlobalObject(), "Buffer", from)
	r.Define(buffer, "from", func(args Args) any { return from(args) })
	r.Define(buffer, "isBuffer", func(args Args) any { return r.Is(args.At(0), "Buffer") })

	prototype := buffer.Get("prototype").(*goja.Object)
	Check(prototype.SetPrototype(r.Builtin("Uint8Array").Get("prototype").(*goja.Object)))
	Hide(prototype, "toString", r.function("toString", func(call goja.FunctionCall) any {
		b, _ := Bytes(call.This)
		return r.EncodeText(b, Args(call.Arguments).TextOr(0, "utf8"))
	}))
	r.builtins["Buffer"] = buffer
}

// Buffer returns a Buffer with a copy of b.
func (r *Realm) Buffer(b []byte) *goja.Object {
	o := r.Construct("Uint8Array", r.NewArrayBuffer(bytes.Clone(b)))
	Check(o.SetPrototype(r.Builtin("Buffer").Get("prototype").(*goja.Object)))
	return o
}

// Bytes returns the memory of a Uint8Array or a Buffer.
func Bytes(v goja.Value) ([]byte, bool) {
	if v.ExportType() != reflect.TypeFor[[]byte]() {
		return nil, false
	}
	return v.Export().([]byte), true
}

// EncodeText writes b as "hex", "base64" or "utf8".
func (r *Realm) EncodeText(b []byte, encoding string) string {
	switch encoding {
	case "hex":
		return hex.EncodeToString(b)
	case "base64":
		return base64.StdEncoding.EncodeToString(b)
	case "utf8", "utf-8":
		return string(b)
	}
	panic(r.NewTypeError("Unknown encoding: %s", encoding))
}

// DecodeText is the inverse of EncodeText. It throws where Node would drop what it cannot read.
func (r *Realm) DecodeText(text, encoding string) []byte {
	var b []byte
	var err error
	switch encoding {
	case "hex":
		b, err = hex.DecodeString(text)
	case "base64":
		b, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	case "utf8", "utf-8":
		b = []byte(text)
	default:
		panic(r.NewTypeError("Unknown encoding: %s", encoding))
	}
	if err != nil {
		panic(r.NewTypeError("%.60q is not valid %s", text, encoding))
	}
	return b
}
