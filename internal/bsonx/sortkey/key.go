package sortkey

import (
	"bytes"
	"encoding/binary"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Append appends the key of v: its class, then
//
//	number           see appendNumber
//	string, code     its bytes with 00 written as 00 FF, then 00 01
//	document         for each element its class, name, 00 and value; then 00
//	array            for each element its class and value; then 00
//	binary           length (4 bytes), subtype, bytes
//	ObjectId, bool   its bytes
//	date             8 bytes with the sign bit inverted
//	timestamp        8 bytes
//	regex            pattern, 00, options, 00
//	DBPointer        size (4 bytes), bytes
//	code with scope  as a string, then as a document
//
// with all integers big-endian.
func Append(dst []byte, v rawbson.Value) []byte {
	if v.Type == rawbson.TypeInt32 {
		return appendFloat(append(dst, byte(ClassNumber)), float64(v.Int32()))
	}
	return appendValue(append(dst, byte(ClassOf(v.Type))), v)
}

// AppendDescending appends a key that sorts in the opposite order.
func AppendDescending(dst []byte, v rawbson.Value) []byte {
	start := len(dst)
	dst = Append(dst, v)
	Invert(dst[start:])
	return dst
}

// Invert turns an ascending key into a descending one, and back.
func Invert(key []byte) {
	for ; len(key) >= 8; key = key[8:] {
		binary.LittleEndian.PutUint64(key, ^binary.LittleEndian.Uint64(key))
	}
	for i := range key {
		key[i] = ^key[i]
	}
}

// AppendStringPrefix appends the bytes with which the keys of all strings that
// start with prefix start, and no others.
func AppendStringPrefix(dst, prefix []byte) []byte {
	return appendEscaped(append(dst, byte(ClassString)), prefix)
}

// AppendString appends the key of the string with that text.
func AppendString[S string | []byte](dst []byte, text S) []byte {
	return appendText(append(dst, byte(ClassString)), []byte(text))
}

func appendValue(dst []byte, v rawbson.Value) []byte {
	switch ClassOf(v.Type) {
	case ClassNumber:
		return appendNumber(dst, v)
	case ClassString, ClassCode:
		return appendText(dst, v.TextBytes())
	case ClassDocument, ClassArray:
		for it := v.Doc().Iter(); it.Next(); {
			dst = append(dst, byte(ClassOf(it.Type)))
			if v.Type == rawbson.TypeDocument {
				dst = append(append(dst, it.Name...), 0)
			}
			dst = appendValue(dst, it.Value)
		}
		return append(dst, 0)
	case ClassBinary:
		return append(binary.BigEndian.AppendUint32(dst, uint32(len(v.Data)-5)), v.Data[4:]...)
	case ClassDBPointer:
		return append(binary.BigEndian.AppendUint32(dst, uint32(len(v.Data))), v.Data...)
	case ClassDate:
		return binary.BigEndian.AppendUint64(dst, uint64(v.Int64())^1<<63)
	case ClassTimestamp:
		return binary.BigEndian.AppendUint64(dst, uint64(v.Int64()))
	case ClassCodeWithScope:
		code, scope := v.CodeWithScope()
		return appendValue(appendText(dst, []byte(code)), rawbson.Document(scope))
	default:
		return append(dst, v.Data...)
	}
}

func appendText(dst, text []byte) []byte { return append(appendEscaped(dst, text), 0, 1) }

func appendEscaped(dst, text []byte) []byte {
	for {
		i := bytes.IndexByte(text, 0)
		if i < 0 {
			return append(dst, text...)
		}
		dst = append(append(dst, text[:i]...), 0, 0xFF)
		text = text[i+1:]
	}
}

// Len returns the length of the key with which compound starts, or -1 if it does not start with one.
func Len(compound []byte, descending bool) int {
	// Most keys are of numbers that a float64 holds.
	const exactSize = 11
	if !descending && len(compound) >= exactSize && Class(compound[0]) == ClassNumber &&
		compound[1] == signPositive && compound[exactSize-1] == 0 {
		return exactSize
	}
	// Most others are of strings without a zero byte.
	if !descending && len(compound) > 0 && Class(compound[0]) == ClassString {
		if end := bytes.IndexByte(compound, 0) + 1; end > 0 && end < len(compound) && compound[end] == 1 {
			return end + 1
		}
	}
	r := keyReader{bytes: compound}
	if descending {
		r.mask = 0xFF
	}
	r.value(Class(r.next()))
	if r.at > len(compound) {
		return -1
	}
	return r.at
}

// A keyReader steps over what [Append] wrote. Past the end it reads zeros, which end every loop.
type keyReader struct {
	bytes []byte
	at    int
	mask  byte // undoes an inversion
}

func (r *keyReader) next() byte {
	r.at++
	if r.at > len(r.bytes) {
		return 0
	}
	return r.bytes[r.at-1] ^ r.mask
}

func (r *keyReader) value(class Class) {
	switch class {
	case ClassNumber:
		r.number()
	case ClassString, ClassCode:
		r.text()
	case ClassDocument, ClassArray:
		for element := r.next(); element != 0; element = r.next() {
			if class == ClassDocument {
				r.pastZero()
			}
			r.value(Class(element))
		}
	case ClassBinary:
		r.sized()
		r.at++
	case ClassDBPointer:
		r.sized()
	case ClassObjectID:
		r.at += 12
	case ClassBool:
		r.at++
	case ClassDate, ClassTimestamp:
		r.at += 8
	case ClassRegex:
		r.pastZero()
		r.pastZero()
	case ClassCodeWithScope:
		r.text()
		r.value(ClassDocument)
	}
}

func (r *keyReader) number() {
	sign := r.next()
	if sign != signPositive && sign != signNegative {
		return
	}
	r.at += 8
	if inexact := r.next(); inexact != 0 && inexact != 0xFF {
		r.at += 2 + decimalDigits
	}
}

func (r *keyReader) text() {
	r.pastZero()
	for r.next() == 0xFF {
		r.pastZero()
	}
}

func (r *keyReader) pastZero() {
	rest := r.bytes[min(r.at, len(r.bytes)):]
	i := bytes.IndexByte(rest, r.mask)
	if i < 0 {
		i = len(rest)
	}
	r.at += i + 1
}

func (r *keyReader) sized() {
	size := binary.BigEndian.Uint32([]byte{r.next(), r.next(), r.next(), r.next()})
	r.at += int(min(int64(size), int64(len(r.bytes))))
}
