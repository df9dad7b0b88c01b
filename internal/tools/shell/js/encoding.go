package js

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/dop251/goja"
	"golang.org/x/text/encoding/unicode"
)

// encodingName returns the usual name of one of Node's encodings, or "" if there is none such.
func encodingName(name string) string {
	name = strings.ToLower(name)
	switch name {
	case "hex", "base64", "base64url", "latin1", "ascii":
		return name
	case "utf8", "utf-8", "":
		return "utf8"
	case "utf16le", "utf-16le", "ucs2", "ucs-2":
		return "utf16le"
	case "binary":
		return "latin1"
	}
	return ""
}

// EncodeText writes b as text in one of Node's encodings.
func (r *Realm) EncodeText(b []byte, encoding string) goja.Value {
	var units []uint16
	switch encodingName(encoding) {
	case "hex":
		return r.ToValue(hex.EncodeToString(b))
	case "base64":
		return r.ToValue(base64.StdEncoding.EncodeToString(b))
	case "base64url":
		return r.ToValue(base64.RawURLEncoding.EncodeToString(b))
	case "utf8":
		text, err := unicode.UTF8.NewDecoder().Bytes(b) // It puts U+FFFD for bad bytes as Node does.
		Check(err)
		return r.ToValue(string(text))
	case "latin1":
		for _, c := range b {
			units = append(units, uint16(c))
		}
	case "ascii":
		for _, c := range b {
			units = append(units, uint16(c&0x7f))
		}
	case "utf16le":
		for pair := range slices.Chunk(b[:len(b)&^1], 2) {
			units = append(units, binary.LittleEndian.Uint16(pair))
		}
	default:
		panic(r.NewTypeError("Unknown encoding: %s", encoding))
	}
	return goja.StringFromUTF16(units)
}

// DecodeText is the inverse of EncodeText. It throws for bad hex or base64, where Node would drop a part.
func (r *Realm) DecodeText(text goja.Value, encoding string) []byte {
	var b []byte
	var err error
	switch encodingName(encoding) {
	case "hex":
		b, err = hex.DecodeString(text.String())
	case "base64", "base64url":
		digits := strings.NewReplacer("-", "+", "_", "/").Replace(withoutSpaces(text.String()))
		b, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(digits, "="))
	case "utf8":
		b = []byte(text.String())
	case "latin1", "ascii":
		for _, unit := range r.codeUnits(text) {
			b = append(b, byte(unit))
		}
	case "utf16le":
		b, err = binary.Append(nil, binary.LittleEndian, r.codeUnits(text))
	default:
		panic(r.NewTypeError("Unknown encoding: %s", encoding))
	}
	if err != nil {
		panic(r.NewTypeError("%.60q is not valid %s", text.String(), encoding))
	}
	return b
}

func withoutSpaces(s string) string { return strings.Join(strings.Fields(s), "") }

// codeUnits returns v as a JavaScript string has it, with any lone surrogates.
func (r *Realm) codeUnits(v goja.Value) []uint16 {
	if !goja.IsString(v) {
		v = r.ToValue(v.String())
	}
	text := v.(goja.String)
	units := make([]uint16, text.Length())
	for i := range units {
		units[i] = text.CharAt(i)
	}
	return units
}

// installBase64 defines atob and btoa, whose bytes are the characters up to U+00FF.
func (r *Realm) installBase64() {
	r.Define(r.GlobalObject(), "btoa", func(args Args) any {
		if slices.ContainsFunc(r.codeUnits(args.At(0)), func(unit uint16) bool { return unit > 0xff }) {
			panic(r.Errorf("InvalidCharacterError", "Invalid character"))
		}
		return r.EncodeText(r.DecodeText(args.At(0), "latin1"), "base64")
	})
	r.Define(r.GlobalObject(), "atob", func(args Args) any {
		digits, encoding := withoutSpaces(args.At(0).String()), base64.StdEncoding
		if len(digits)%4 != 0 {
			encoding = base64.RawStdEncoding
		}
		b, err := encoding.DecodeString(digits)
		if err != nil {
			panic(r.Errorf("InvalidCharacterError", "Invalid character"))
		}
		return r.EncodeText(b, "latin1")
	})
}
