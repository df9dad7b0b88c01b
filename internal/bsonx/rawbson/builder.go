package rawbson

import (
	"encoding/binary"
	"math"
	"strconv"
)

// A Builder writes a document element by element. The zero Builder is ready to
// write one. Inside an array the names given are ignored and the elements are
// numbered. A name must not hold a NUL: check one that comes from a user's value.
type Builder struct {
	buf    []byte
	level  level   // the innermost open document
	outer  []level // those around it
	opened bool
}

type level struct {
	start int // offset of its length in buf
	next  int // index of its next element if it is an array, else -1
}

// Reset starts a new document in the same memory, overwriting the last one.
func (b *Builder) Reset() { b.AppendTo(b.buf[:0]) }

// ResetArray is like Reset, but starts an array.
func (b *Builder) ResetArray() {
	b.Reset()
	b.level.next = 0
}

// AppendTo starts a new document after the contents of dst. See [Builder.Bytes].
func (b *Builder) AppendTo(dst []byte) {
	if cap(dst) == 0 {
		dst = make([]byte, 0, 64)
	}
	b.level = level{start: len(dst), next: -1}
	b.outer = b.outer[:0]
	b.opened = true
	dst = append(dst, 0, 0, 0, 0)
	b.buf = dst
}

// Size returns the number of bytes written so far.
func (b *Builder) Size() int { return len(b.buf) }

// Doc ends the document and returns it. It is valid until the next Reset.
func (b *Builder) Doc() Doc { return b.Bytes()[b.level.start:] }

// Bytes ends the document and returns it behind what was given to AppendTo.
func (b *Builder) Bytes() []byte {
	if b.buf == nil {
		b.Reset()
	}
	if b.opened {
		b.close()
		b.opened = false
	}
	return b.buf
}

func (b *Builder) close() {
	b.buf = append(b.buf, 0)
	binary.LittleEndian.PutUint32(b.buf[b.level.start:], uint32(len(b.buf)-b.level.start))
}

func header[S string | []byte](b *Builder, t Type, name S) {
	if !b.opened {
		b.AppendTo(nil) // The last document may still be in use.
	}
	b.buf = append(b.buf, byte(t))
	if b.level.next < 0 {
		b.buf = append(b.buf, name...)
	} else {
		b.buf = strconv.AppendInt(b.buf, int64(b.level.next), 10)
		b.level.next++
	}
	b.buf = append(b.buf, 0)
}

func element[S string | []byte](b *Builder, name S, v Value) {
	if v.Missing() {
		if !b.opened || b.level.next < 0 {
			return
		}
		v = Null()
	}
	header(b, v.Type, name)
	b.buf = append(b.buf, v.Data...)
}

// Value adds v. A missing value is left out of a document, and is null in an array.
func (b *Builder) Value(name string, v Value) { element(b, name, v) }

// Element is like Value, for a name that comes from another document.
func (b *Builder) Element(name []byte, v Value) { element(b, name, v) }

// Elements adds every element of d.
func (b *Builder) Elements(d Doc) {
	for it := d.Iter(); it.Next(); {
		element(b, it.Name, it.Value)
	}
}

// StartDoc opens an embedded document, which End closes.
func (b *Builder) StartDoc(name string) { b.start(TypeDocument, name, -1) }

// StartArray opens an array, which End closes.
func (b *Builder) StartArray(name string) { b.start(TypeArray, name, 0) }

func (b *Builder) start(t Type, name string, next int) {
	header(b, t, name)
	b.outer = append(b.outer, b.level)
	b.level = level{start: len(b.buf), next: next}
	b.buf = append(b.buf, 0, 0, 0, 0)
}

// End closes the innermost embedded document or array.
func (b *Builder) End() {
	b.close()
	last := len(b.outer) - 1
	b.level, b.outer = b.outer[last], b.outer[:last]
}

// Document adds an embedded document. A nil d is an empty one.
func (b *Builder) Document(name string, d Doc) {
	if d == nil {
		d = Empty()
	}
	b.Value(name, Document(d))
}

// String adds a string.
func (b *Builder) String(name, s string) {
	header(b, TypeString, name)
	b.buf = appendText(b.buf, s)
}

// Bool adds a bool.
func (b *Builder) Bool(name string, v bool) { b.Value(name, Bool(v)) }

// Int32 adds an int.
func (b *Builder) Int32(name string, n int32) {
	header(b, TypeInt32, name)
	b.buf = binary.LittleEndian.AppendUint32(b.buf, uint32(n))
}

// Int64 adds a long.
func (b *Builder) Int64(name string, n int64) { b.word(TypeInt64, name, uint64(n)) }

// Int adds an int if n fits one, and otherwise a long.
func (b *Builder) Int(name string, n int64) {
	if n == int64(int32(n)) {
		b.Int32(name, int32(n))
	} else {
		b.Int64(name, n)
	}
}

// Double adds a double.
func (b *Builder) Double(name string, f float64) { b.word(TypeDouble, name, math.Float64bits(f)) }

// Date adds the date that lies millis milliseconds after the start of 1970.
func (b *Builder) Date(name string, millis int64) { b.word(TypeDate, name, uint64(millis)) }

func (b *Builder) word(t Type, name string, bits uint64) {
	header(b, t, name)
	b.buf = binary.LittleEndian.AppendUint64(b.buf, bits)
}

// Field returns the document {name: v}.
func Field(name string, v Value) Doc {
	var b Builder
	b.AppendTo(make([]byte, 0, len(name)+len(v.Data)+7))
	b.Value(name, v)
	return b.Doc()
}
