package js

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/dop251/goja"
)

// maxBufferSize keeps Buffer.alloc from asking for more memory than there is, which would end the process.
const maxBufferSize = math.MaxInt32

// installBuffer defines Node's Buffer. That of goja_nodejs will not do: it lacks
// copy, fill and the rest, and it leaves slice to Uint8Array, which copies.
func (r *Realm) installBuffer() {
	// Uint8Array's subarray, map and filter make their result with this constructor.
	class := r.DefineFactory(r.GlobalObject(), "Buffer", func(args Args) *goja.Object {
		if goja.IsNumber(args.At(0)) {
			return r.Buffer(make([]byte, r.bufferSize(args[0])))
		}
		return r.bufferFrom(args)
	})
	r.builtins["Buffer"] = class
	Check(class.SetPrototype(r.Builtin("Uint8Array")))
	Check(r.prototypeOf("Buffer").SetPrototype(r.prototypeOf("Uint8Array")))

	r.Define(class, "from", func(args Args) any { return r.bufferFrom(args) })
	for _, name := range []string{"alloc", "allocUnsafe", "allocUnsafeSlow"} {
		r.Define(class, name, r.alloc)
	}
	r.Define(class, "concat", r.concat)
	r.Define(class, "compare", func(args Args) any {
		return bytes.Compare(r.bytesOf(args.At(0)), r.bytesOf(args.At(1)))
	})
	r.Define(class, "isBuffer", func(args Args) any { return r.Is(args.At(0), "Buffer") })
	r.Define(class, "isEncoding", func(args Args) any {
		return args.At(0).ToBoolean() && encodingName(args[0].String()) != ""
	})
	r.Define(class, "byteLength", func(args Args) any {
		if length := Property(args.At(0), "byteLength"); Present(length) {
			return length
		}
		return len(r.pattern(args.At(0), args.TextOr(1, "")))
	})
	r.installBufferMethods()
	r.installBufferNumbers()
}

// Buffer returns a Buffer that shares the memory of b.
func (r *Realm) Buffer(b []byte) *goja.Object { return r.newBuffer(r.NewArrayBuffer(slices.Clip(b))) }

// newBuffer takes the arguments of new Uint8Array.
func (r *Realm) newBuffer(args ...any) *goja.Object {
	o := r.Construct("Uint8Array", args...)
	Check(o.SetPrototype(r.prototypeOf("Buffer")))
	return o
}

// Bytes returns the memory of a Uint8Array or a Buffer.
func Bytes(v goja.Value) ([]byte, bool) {
	if v.ExportType() != reflect.TypeFor[[]byte]() {
		return nil, false
	}
	return v.Export().([]byte), true
}

// bufferFrom shares the memory of an ArrayBuffer, and copies anything else.
func (r *Realm) bufferFrom(args Args) *goja.Object {
	v := args.At(0)
	o, isObject := v.(*goja.Object)
	switch {
	case goja.IsString(v), isObject && o.ClassName() == "String":
		return r.Buffer(r.DecodeText(v, args.TextOr(1, "")))
	case Tag(v) == "ArrayBuffer":
		return r.newBuffer(v, args.At(1), args.At(2))
	case goja.IsNumber(Property(v, "length")):
		return r.newBuffer(v)
	case Property(v, "type").String() == "Buffer" && IsArray(Property(v, "data")):
		return r.newBuffer(Property(v, "data"))
	}
	panic(r.NewTypeError("Buffer.from takes a string, an array, a Buffer or an ArrayBuffer; " +
		"use the buffer of a Binary, or the id of an ObjectId"))
}

func (r *Realm) bufferSize(v goja.Value) int {
	if goja.IsNumber(v) {
		v = r.ToValue(math.Floor(v.ToFloat()))
	}
	return r.integer(v, "size", 0, maxBufferSize)
}

func (r *Realm) alloc(args Args) any {
	b := make([]byte, r.bufferSize(args.At(0)))
	if args.Has(1) {
		fill(b, r.pattern(args[1], args.TextOr(2, "")))
	}
	return r.Buffer(b)
}

func (r *Realm) concat(args Args) any {
	if !IsArray(args.At(0)) {
		panic(r.NewTypeError("Buffer.concat takes an array of Buffers"))
	}
	var parts [][]byte
	size := 0
	for _, v := range r.Elements(args[0].(*goja.Object)) {
		part := r.bytesOf(v)
		parts = append(parts, part)
		size += len(part)
	}
	if args.Given(1) {
		size = r.bufferSize(args[1])
	}
	joined := make([]byte, r.bufferSize(r.ToValue(size)))
	rest := joined
	for _, part := range parts {
		rest = rest[copy(rest, part):]
	}
	return r.Buffer(joined)
}

// bufferMethod defines a method of Buffer. If f returns nil, the method returns its Buffer.
func (r *Realm) bufferMethod(name string, f func(b []byte, args Args) any) {
	Hide(r.prototypeOf("Buffer"), name, r.function(name, func(call goja.FunctionCall) any {
		if result := f(r.bytesOf(call.This), call.Arguments); result != nil {
			return result
		}
		return call.This
	}))
}

func (r *Realm) installBufferMethods() {
	Hide(r.prototypeOf("Buffer"), "slice", r.prototypeOf("Uint8Array").Get("subarray"))
	r.bufferMethod("toString", r.bufferText)
	r.bufferMethod("toLocaleString", r.bufferText)
	r.bufferMethod("toJSON", func(b []byte, _ Args) any {
		o := r.NewObject()
		Put(o, "type", r.ToValue("Buffer"))
		Put(o, "data", Array(r, b))
		return o
	})
	r.bufferMethod("equals", func(b []byte, args Args) any { return bytes.Equal(b, r.bytesOf(args.At(0))) })
	r.bufferMethod("compare", func(b []byte, args Args) any {
		return bytes.Compare(r.part(b, args, 3), r.part(r.bytesOf(args.At(0)), args, 1))
	})
	r.bufferMethod("copy", func(b []byte, args Args) any {
		target := r.bytesOf(args.At(0))
		to := min(r.offset(args, 1, 0, maxBufferSize), len(target))
		start := r.offset(args, 2, 0, len(b))
		end := min(r.offset(args, 3, len(b), maxBufferSize), len(b))
		return copy(target[to:], b[start:max(start, end)])
	})
	r.bufferMethod("fill", func(b []byte, args Args) any {
		args, encoding := cutEncoding(args)
		fill(r.part(b, args, 1), r.pattern(args.At(0), encoding))
		return nil
	})
	r.bufferMethod("write", r.writeText)
	r.bufferMethod("indexOf", func(b []byte, args Args) any { return r.indexOf(b, args) })
	r.bufferMethod("includes", func(b []byte, args Args) any { return r.indexOf(b, args) >= 0 })
	r.bufferMethod("lastIndexOf", r.lastIndexOf)
	for name, size := range map[string]int{"swap16": 2, "swap32": 4, "swap64": 8} {
		r.bufferMethod(name, func(b []byte, _ Args) any {
			if len(b)%size != 0 {
				panic(r.Errorf("RangeError", "Buffer size must be a multiple of %d-bits", 8*size))
			}
			for word := range slices.Chunk(b, size) {
				slices.Reverse(word)
			}
			return nil
		})
	}
}

// bufferText takes an encoding, a start and an end.
func (r *Realm) bufferText(b []byte, args Args) any {
	if args.Given(2) {
		b = b[:min(max(args[2].ToInteger(), 0), int64(len(b)))]
	}
	return r.EncodeText(b[min(max(args.At(1).ToInteger(), 0), int64(len(b))):], args.TextOr(0, ""))
}

// writeText takes a text, an offset, a length and an encoding. It writes no part of a character.
func (r *Realm) writeText(b []byte, args Args) any {
	args, encoding := cutEncoding(args)
	if !goja.IsString(args.At(0)) {
		panic(r.NewTypeError("Buffer.write takes a string"))
	}
	text := r.DecodeText(args[0], encoding)
	room := b[r.offset(args, 1, 0, len(b)):]
	n := min(len(text), len(room), r.offset(args, 2, len(b), len(b)))
	switch encodingName(encoding) {
	case "utf16le":
		n -= n % 2
	case "utf8":
		for n < len(text) && !utf8.RuneStart(text[n]) {
			n--
		}
	}
	return copy(room, text[:n])
}

func (r *Realm) indexOf(b []byte, args Args) int {
	args, encoding := cutEncoding(args)
	start := min(max(searchStart(b, args.At(1)), 0), len(b))
	if i := bytes.Index(b[start:], r.pattern(args.At(0), encoding)); i >= 0 {
		return start + i
	}
	return -1
}

func (r *Realm) lastIndexOf(b []byte, args Args) any {
	args, encoding := cutEncoding(args)
	pattern, start := r.pattern(args.At(0), encoding), len(b)
	if args.Given(1) {
		start = searchStart(b, args[1])
	}
	if start < 0 {
		return -1
	}
	return bytes.LastIndex(b[:min(start+len(pattern), len(b))], pattern)
}

// searchStart counts a negative offset from the end.
func searchStart(b []byte, offset goja.Value) int {
	n := min(offset.ToInteger(), int64(len(b)))
	if n < 0 {
		n = max(n+int64(len(b)), -1)
	}
	return int(n)
}

// cutEncoding removes the encoding, which may follow the first argument or any later one.
func cutEncoding(args Args) (rest Args, encoding string) {
	if last := len(args) - 1; last > 0 && goja.IsString(args[last]) {
		return args[:last], args[last].String()
	}
	return args, ""
}

// pattern returns what to fill with or to look for: the bytes of a text or a Buffer, or one byte.
func (r *Realm) pattern(v goja.Value, encoding string) []byte {
	switch {
	case goja.IsString(v):
		return r.DecodeText(v, encoding)
	case goja.IsNumber(v):
		return []byte{byte(v.ToInteger())}
	}
	return bytes.Clone(r.bytesOf(v))
}

func fill(b, pattern []byte) {
	if len(pattern) == 0 {
		clear(b)
		return
	}
	for len(b) > 0 {
		b = b[copy(b, pattern):]
	}
}

func (r *Realm) bytesOf(v goja.Value) []byte {
	b, ok := Bytes(v)
	if !ok {
		panic(r.NewTypeError("The argument must be an instance of Buffer or Uint8Array"))
	}
	return b
}

// part returns b from the offset at args[i] up to the one that follows it.
func (r *Realm) part(b []byte, args Args, i int) []byte {
	end := r.offset(args, i+1, len(b), len(b))
	return b[min(r.offset(args, i, 0, maxBufferSize), end):end]
}

// offset returns args[i], which must be from 0 to most, or fallback if it is left out.
func (r *Realm) offset(args Args, i, fallback, most int) int {
	if !args.Given(i) {
		return r.integer(r.ToValue(fallback), "offset", 0, most)
	}
	return r.integer(args[i], "offset", 0, most)
}

func (r *Realm) integer(v goja.Value, name string, least, most int) int {
	if !goja.IsNumber(v) {
		panic(r.NewTypeError("The %q argument must be of type number", name))
	}
	if f := v.ToFloat(); f != math.Trunc(f) || f < float64(least) || f > float64(most) {
		panic(r.Errorf("RangeError", "%q must be an integer from %d to %d, not %s", name, least, most, v))
	}
	return int(v.ToInteger())
}
