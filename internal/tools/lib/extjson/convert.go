package extjson

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// The functions here append the BSON bytes of a value made from its parts, which
// are the fields of a wrapper or the arguments of a constructor.

// Binary subtypes.
const (
	subtypeOld     = 2 // repeats its length before the data
	subtypeOldUUID = 3
	subtypeUUID    = 4
	subtypeMD5     = 5
	subtypeVector  = 9
)

func want(what string, got rawbson.Value) error {
	switch {
	case got.Missing():
		return fmt.Errorf("want %s, got nothing", what)
	case got.Type == rawbson.TypeString:
		return fmt.Errorf("want %s, got %q", what, shown(got.TextBytes()))
	case got.IsNumber():
		return fmt.Errorf("want %s, got %q", what, AppendValue(nil, got, Relaxed))
	}
	return fmt.Errorf("want %s, got a value of type %s", what, got.Type)
}

// converterFor returns the type that a wrapper's key or a constructor's name stands for, and how to make
// it from one value. The function is nil for any other name.
func converterFor(name string) (rawbson.Type, func(dst []byte, v rawbson.Value) ([]byte, error)) {
	switch name {
	case "$oid", "ObjectId", "ObjectID", "ObjectId.createFromHexString":
		return rawbson.TypeObjectID, appendObjectID
	case "$date", "ISODate":
		return rawbson.TypeDate, appendDate
	case "$numberInt", "NumberInt", "Int32":
		return rawbson.TypeInt32, appendInt32
	case "$numberLong", "NumberLong", "Long", "Int64", "Long.fromString":
		return rawbson.TypeInt64, appendInt64
	case "$numberDouble", "Double":
		return rawbson.TypeDouble, appendDouble
	case "$numberDecimal", "NumberDecimal", "Decimal128", "Decimal128.fromString":
		return rawbson.TypeDecimal, AppendDecimal
	case "$symbol", "BSONSymbol":
		return rawbson.TypeSymbol, appendText
	}
	return 0, nil
}

func appendObjectID(dst []byte, v rawbson.Value) ([]byte, error) {
	if v.Type == rawbson.TypeString && len(v.TextBytes()) == 24 {
		if out, err := hex.AppendDecode(dst, v.TextBytes()); err == nil {
			return out, nil
		}
	}
	return nil, want("24 hex digits", v)
}

func appendText(dst []byte, v rawbson.Value) ([]byte, error) {
	if v.Type != rawbson.TypeString {
		return nil, want("a string", v)
	}
	return append(dst, v.Data...), nil
}

func appendCode(dst []byte, code, scope rawbson.Value) (rawbson.Type, []byte, error) {
	if scope.Missing() {
		out, err := appendText(dst, code)
		return rawbson.TypeCode, out, err
	}
	if scope.Type != rawbson.TypeDocument {
		return 0, nil, want("a document as the scope", scope)
	}
	out, err := appendText(binary.LittleEndian.AppendUint32(dst, uint32(4+len(code.Data)+len(scope.Data))), code)
	return rawbson.TypeCodeWithScope, append(out, scope.Data...), err
}

func appendRegex(dst, pattern, options []byte) ([]byte, error) {
	if slices.Contains(pattern, 0) || slices.Contains(options, 0) {
		return nil, errors.New("a regular expression holds a NUL character")
	}
	dst = append(append(dst, pattern...), 0)
	sorted := bytes.Runes(options)
	slices.Sort(sorted)
	return append(append(dst, string(sorted)...), 0), nil
}

func appendRegexParts(dst []byte, pattern, options rawbson.Value) ([]byte, error) {
	if options.Missing() {
		options = rawbson.String("")
	}
	if pattern.Type != rawbson.TypeString {
		return nil, want("a pattern", pattern)
	}
	if options.Type != rawbson.TypeString {
		return nil, want("a string of options", options)
	}
	return appendRegex(dst, pattern.TextBytes(), options.TextBytes())
}

func appendTimestamp(dst []byte, seconds, increment rawbson.Value) ([]byte, error) {
	for _, part := range [...]rawbson.Value{increment, seconds} {
		n, ok := part.AsInt64()
		if !ok || n < 0 || n > math.MaxUint32 {
			return nil, want("an unsigned 32-bit integer for each of t and i", part)
		}
		dst = binary.LittleEndian.AppendUint32(dst, uint32(n))
	}
	return dst, nil
}

func appendDBPointer(dst []byte, namespace, id rawbson.Value) ([]byte, error) {
	if id.Type != rawbson.TypeObjectID {
		return nil, want("an ObjectId", id)
	}
	out, err := appendText(dst, namespace)
	return append(out, id.Data...), err
}

// subtypeOf reads a binary subtype, which is a number or hex digits in a string.
func subtypeOf(v rawbson.Value) (byte, error) {
	n, ok := v.AsInt64()
	if v.Type == rawbson.TypeString {
		var err error
		n, err = strconv.ParseInt(v.Text(), 16, 16)
		ok = err == nil
	}
	if !ok || n < 0 || n > math.MaxUint8 {
		return 0, want("a binary subtype from 0 to 255", v)
	}
	return byte(n), nil
}

// An encoding is a way to spell bytes.
type encoding int

const (
	inBase64 encoding = iota
	inHex
)

func (e encoding) decode(v rawbson.Value) ([]byte, error) {
	name, decode := "base64", base64.StdEncoding.AppendDecode
	if e == inHex {
		name, decode = "hex digits", hex.AppendDecode
	}
	if v.Type == rawbson.TypeString {
		if data, err := decode(nil, v.TextBytes()); err == nil {
			return data, nil
		}
	}
	return nil, want(name, v)
}

func appendEncoded(dst []byte, subtype, text rawbson.Value, e encoding) ([]byte, error) {
	data, err := e.decode(text)
	if err != nil {
		return nil, err
	}
	kind, err := subtypeOf(subtype)
	return appendBinary(dst, kind, data), err
}

func appendBinary(dst []byte, subtype byte, data []byte) []byte {
	if subtype == subtypeOld {
		dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(data)+4)), subtype)
		return append(binary.LittleEndian.AppendUint32(dst, uint32(len(data))), data...)
	}
	return append(append(binary.LittleEndian.AppendUint32(dst, uint32(len(data))), subtype), data...)
}

// appendUUID appends a UUID. The legacy drivers of Java and .NET stored runs of
// its bytes backwards: reversed gives the lengths of those runs.
func appendUUID(dst []byte, v rawbson.Value, subtype byte, reversed ...int) ([]byte, error) {
	if v.Type != rawbson.TypeString {
		return nil, want("a UUID", v)
	}
	data, err := hex.AppendDecode(nil, bytes.ReplaceAll(v.TextBytes(), []byte("-"), nil))
	if err != nil || len(data) != 16 {
		return nil, want("a UUID", v)
	}
	rest := data
	for _, n := range reversed {
		slices.Reverse(rest[:n])
		rest = rest[n:]
	}
	return appendBinary(dst, subtype, data), nil
}

// The types of a vector's elements. A vector is its type, the number of unused bits at its end, and the elements.
const (
	vectorInt8    = 0x03
	vectorBits    = 0x10
	vectorFloat32 = 0x27
)

func appendVector(dst []byte, kind byte, elements, padding rawbson.Value) ([]byte, error) {
	if elements.Type != rawbson.TypeArray {
		return nil, want("an array", elements)
	}
	unused, ok := padding.AsInt64()
	if !ok || unused < 0 || unused > 7 {
		return nil, want("from 0 to 7 bits of padding", padding)
	}
	data := []byte{kind, byte(unused)}
	for _, v := range elements.Doc().All() {
		f, isNumber := v.AsFloat64()
		n, isInteger := v.AsInt64()
		switch {
		case kind == vectorFloat32 && isNumber:
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(f)))
		case isInteger && (kind == vectorInt8 && n == int64(int8(n)) || kind == vectorBits && n == int64(uint8(n))):
			data = append(data, byte(n))
		default:
			return nil, want("a number that fits the vector", v)
		}
	}
	return appendBinary(dst, subtypeVector, data), nil
}
