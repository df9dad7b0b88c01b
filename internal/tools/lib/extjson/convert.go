package extjson

import (
	"bytes"
	"cmp"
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

// The functions here make a value from its parts, which are the fields of a wrapper or the
// arguments of a constructor. Its bytes are appended to dst. After an error they mean nothing.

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

// wantType returns an error unless v is of type t, which what describes.
func wantType(t rawbson.Type, what string, v rawbson.Value) error {
	if v.Type != t {
		return want(what, v)
	}
	return nil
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
	return append(dst, v.Data...), wantType(rawbson.TypeString, "a string", v)
}

func makeCode(dst []byte, code, scope rawbson.Value) (rawbson.Value, error) {
	if scope.Missing() {
		data, err := appendText(dst, code)
		return rawbson.Value{Type: rawbson.TypeCode, Data: data}, err
	}
	data, err := appendText(binary.LittleEndian.AppendUint32(dst, uint32(4+len(code.Data)+len(scope.Data))), code)
	err = cmp.Or(wantType(rawbson.TypeDocument, "a document as the scope", scope), err)
	return rawbson.Value{Type: rawbson.TypeCodeWithScope, Data: append(data, scope.Data...)}, err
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

func makeRegex(dst []byte, pattern, options rawbson.Value) (rawbson.Value, error) {
	if options.Missing() {
		options = rawbson.String("")
	}
	err := cmp.Or(wantType(rawbson.TypeString, "a pattern", pattern),
		wantType(rawbson.TypeString, "a string of options", options))
	if err == nil {
		dst, err = appendRegex(dst, pattern.TextBytes(), options.TextBytes())
	}
	return rawbson.Value{Type: rawbson.TypeRegex, Data: dst}, err
}

func makeTimestamp(dst []byte, seconds, increment rawbson.Value) (rawbson.Value, error) {
	for _, part := range [...]rawbson.Value{increment, seconds} {
		n, ok := part.AsInt64()
		if !ok || n < 0 || n > math.MaxUint32 {
			return rawbson.Value{}, want("an unsigned 32-bit integer for each of t and i", part)
		}
		dst = binary.LittleEndian.AppendUint32(dst, uint32(n))
	}
	return rawbson.Value{Type: rawbson.TypeTimestamp, Data: dst}, nil
}

func makeDBPointer(dst []byte, namespace, id rawbson.Value) (rawbson.Value, error) {
	data, err := appendText(dst, namespace)
	err = cmp.Or(wantType(rawbson.TypeObjectID, "an ObjectId", id), err)
	return rawbson.Value{Type: rawbson.TypeDBPointer, Data: append(data, id.Data...)}, err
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

func fromBase64(dst []byte, text, subtype rawbson.Value) (rawbson.Value, error) {
	return decodeBinary(dst, text, subtype, "base64", base64.StdEncoding.AppendDecode)
}

func fromHex(dst []byte, text, subtype rawbson.Value) (rawbson.Value, error) {
	return decodeBinary(dst, text, subtype, "hex digits", hex.AppendDecode)
}

func decodeBinary(
	dst []byte, text, subtype rawbson.Value, encoding string, decode func(dst, text []byte) ([]byte, error),
) (rawbson.Value, error) {
	if text.Type == rawbson.TypeString {
		if data, err := decode(nil, text.TextBytes()); err == nil {
			kind, err := subtypeOf(subtype)
			return makeBinary(dst, kind, data), err
		}
	}
	return rawbson.Value{}, want(encoding, text)
}

func makeBinary(dst []byte, subtype byte, data []byte) rawbson.Value {
	if subtype == subtypeOld {
		data = append(binary.LittleEndian.AppendUint32(nil, uint32(len(data))), data...)
	}
	dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(data))), subtype)
	return rawbson.Value{Type: rawbson.TypeBinary, Data: append(dst, data...)}
}

// makeUUID makes a UUID. The legacy drivers of Java and .NET stored runs of
// its bytes backwards: reversed gives the lengths of those runs.
func makeUUID(dst []byte, v rawbson.Value, subtype byte, reversed ...int) (rawbson.Value, error) {
	if v.Type != rawbson.TypeString {
		return rawbson.Value{}, want("a UUID", v)
	}
	data, err := hex.AppendDecode(nil, bytes.ReplaceAll(v.TextBytes(), []byte("-"), nil))
	if err != nil || len(data) != 16 {
		return rawbson.Value{}, want("a UUID", v)
	}
	rest := data
	for _, n := range reversed {
		slices.Reverse(rest[:n])
		rest = rest[n:]
	}
	return makeBinary(dst, subtype, data), nil
}

// The types of a vector's elements. A vector is its type, the number of unused bits at its end, and the elements.
const (
	vectorInt8    = 0x03
	vectorBits    = 0x10
	vectorFloat32 = 0x27
)

func makeVector(dst []byte, kind byte, elements, padding rawbson.Value) (rawbson.Value, error) {
	if elements.Type != rawbson.TypeArray {
		return rawbson.Value{}, want("an array", elements)
	}
	unused, ok := padding.AsInt64()
	if !ok || unused < 0 || unused > 7 {
		return rawbson.Value{}, want("from 0 to 7 bits of padding", padding)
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
			return rawbson.Value{}, want("a number that fits the vector", v)
		}
	}
	return makeBinary(dst, subtypeVector, data), nil
}
