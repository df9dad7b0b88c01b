// Package rawbson walks, validates and builds BSON without decoding it.
//
// Bytes from outside go through [Validate] once. Everything else in the package
// trusts its input, and panics on a malformed document or on an accessor of the
// wrong type. A [Doc], [Element] or [Value] points into the bytes that it came
// from and lives only as long as they do; Clone one that must outlive them.
package rawbson

import (
	"bytes"
	"encoding/binary"
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/objectid"
)

// Type is a BSON type tag.
type Type byte

// The BSON types. TypeMissing is not one: it marks a field that is not there.
const (
	TypeMissing       Type = 0x00
	TypeDouble        Type = 0x01
	TypeString        Type = 0x02
	TypeDocument      Type = 0x03
	TypeArray         Type = 0x04
	TypeBinary        Type = 0x05
	TypeUndefined     Type = 0x06
	TypeObjectID      Type = 0x07
	TypeBool          Type = 0x08
	TypeDate          Type = 0x09
	TypeNull          Type = 0x0A
	TypeRegex         Type = 0x0B
	TypeDBPointer     Type = 0x0C
	TypeCode          Type = 0x0D
	TypeSymbol        Type = 0x0E
	TypeCodeWithScope Type = 0x0F
	TypeInt32         Type = 0x10
	TypeTimestamp     Type = 0x11
	TypeInt64         Type = 0x12
	TypeDecimal       Type = 0x13
	TypeMaxKey        Type = 0x7F
	TypeMinKey        Type = 0xFF
)

var typeNames = [256]string{
	TypeMissing: "missing", TypeDouble: "double", TypeString: "string", TypeDocument: "object",
	TypeArray: "array", TypeBinary: "binData", TypeUndefined: "undefined", TypeObjectID: "objectId",
	TypeBool: "bool", TypeDate: "date", TypeNull: "null", TypeRegex: "regex", TypeDBPointer: "dbPointer",
	TypeCode: "javascript", TypeSymbol: "symbol", TypeCodeWithScope: "javascriptWithScope",
	TypeInt32: "int", TypeTimestamp: "timestamp", TypeInt64: "long", TypeDecimal: "decimal",
	TypeMaxKey: "maxKey", TypeMinKey: "minKey",
}

// String returns the name that $type gives the type, or "" for an unknown tag.
func (t Type) String() string { return typeNames[t] }

// TypeNamed is the inverse of [Type.String].
func TypeNamed(name string) (Type, bool) {
	for t, known := range typeNames {
		if known == name && name != "" {
			return Type(t), true
		}
	}
	return TypeMissing, false
}

// A Value is a type tag and the bytes that follow an element's name.
// The zero Value is missing. Nobody writes to Data: values share their bytes.
type Value struct {
	Type Type
	Data []byte
}

// Missing reports whether v stands for a field that is not there.
func (v Value) Missing() bool { return v.Type == TypeMissing }

// Nullish reports whether v is missing, null or undefined.
func (v Value) Nullish() bool {
	return v.Type == TypeMissing || v.Type == TypeNull || v.Type == TypeUndefined
}

// IsNumber reports whether v has one of the four numeric types.
func (v Value) IsNumber() bool {
	return v.Type == TypeInt32 || v.Type == TypeDouble || v.Type == TypeInt64 || v.Type == TypeDecimal
}

// IsText reports whether v is a string or a symbol, which MongoDB compares as one type.
func (v Value) IsText() bool { return v.Type == TypeString || v.Type == TypeSymbol }

// IsContainer reports whether v is a document or an array.
func (v Value) IsContainer() bool { return v.Type == TypeDocument || v.Type == TypeArray }

// OrNull returns v, or null if it is missing.
func (v Value) OrNull() Value {
	if v.Missing() {
		return Null()
	}
	return v
}

// Identical reports whether v and w have the same type and bytes.
// MongoDB's equality, in which 1 is 1.0, is sortkey.Equal.
func (v Value) Identical(w Value) bool { return v.Type == w.Type && bytes.Equal(v.Data, w.Data) }

// Clone returns a copy of v that owns its bytes.
func (v Value) Clone() Value { return Value{v.Type, bytes.Clone(v.Data)} }

// Int32 returns an int.
func (v Value) Int32() int32 { return int32(binary.LittleEndian.Uint32(v.Data)) }

// Int64 returns a long, or a date's milliseconds since 1970.
func (v Value) Int64() int64 { return int64(binary.LittleEndian.Uint64(v.Data)) }

// Double returns a double.
func (v Value) Double() float64 { return math.Float64frombits(binary.LittleEndian.Uint64(v.Data)) }

// Decimal returns a decimal.
func (v Value) Decimal() bson.Decimal128 {
	return bson.NewDecimal128(binary.LittleEndian.Uint64(v.Data[8:]), binary.LittleEndian.Uint64(v.Data))
}

// Bool returns a bool.
func (v Value) Bool() bool { return v.Data[0] != 0 }

// TextBytes returns the text of a string, symbol or code without copying it.
func (v Value) TextBytes() []byte { return v.Data[4 : len(v.Data)-1] }

// Text returns a copy of the text of a string, symbol or code.
func (v Value) Text() string { return string(v.TextBytes()) }

// TextOrEmpty returns a copy of a string, and "" for any other value.
func (v Value) TextOrEmpty() string {
	if v.Type != TypeString {
		return ""
	}
	return v.Text()
}

// Doc returns a document or an array.
func (v Value) Doc() Doc { return v.Data }

// ObjectID returns an ObjectId.
func (v Value) ObjectID() [12]byte { return [12]byte(v.Data) }

// Binary returns binary data. For the old subtype 2, data includes the inner length.
func (v Value) Binary() (subtype byte, data []byte) { return v.Data[4], v.Data[5:] }

// Regex returns a regular expression.
func (v Value) Regex() (pattern, options string) {
	end := bytes.IndexByte(v.Data, 0)
	return string(v.Data[:end]), string(v.Data[end+1 : len(v.Data)-1])
}

// Timestamp returns a timestamp.
func (v Value) Timestamp() (seconds, increment uint32) {
	return binary.LittleEndian.Uint32(v.Data[4:]), binary.LittleEndian.Uint32(v.Data)
}

// DBPointer returns a DBPointer.
func (v Value) DBPointer() (namespace string, id [12]byte) {
	end := len(v.Data) - 12
	return string(v.Data[4 : end-1]), [12]byte(v.Data[end:])
}

// CodeWithScope returns code with its scope.
func (v Value) CodeWithScope() (code string, scope Doc) {
	end := 8 + length(v.Data[4:])
	return string(v.Data[8 : end-1]), v.Data[end:]
}

// IsUUID reports whether v is a binary UUID, of the standard subtype.
func (v Value) IsUUID() bool {
	if v.Type != TypeBinary {
		return false
	}
	subtype, data := v.Binary()
	return subtype == bson.TypeBinaryUUID && len(data) == 16
}

// Raw returns v as the driver's type, sharing its bytes.
func (v Value) Raw() bson.RawValue { return bson.RawValue{Type: bson.Type(v.Type), Value: v.Data} }

// Null returns null.
func Null() Value { return Value{Type: TypeNull} }

var boolBytes = [2]byte{0, 1}

// Bool returns b as a value.
func Bool(b bool) Value {
	if b {
		return Value{TypeBool, boolBytes[1:2:2]}
	}
	return Value{TypeBool, boolBytes[0:1:1]}
}

// Int32 returns n as an int.
func Int32(n int32) Value {
	return Value{TypeInt32, binary.LittleEndian.AppendUint32(make([]byte, 0, 4), uint32(n))}
}

// Int64 returns n as a long.
func Int64(n int64) Value { return word(TypeInt64, uint64(n)) }

// Int returns n as an int if it fits one, and otherwise as a long.
func Int(n int64) Value {
	if n == int64(int32(n)) {
		return Int32(int32(n))
	}
	return Int64(n)
}

// Double returns f as a double.
func Double(f float64) Value { return word(TypeDouble, math.Float64bits(f)) }

// Date returns the date that lies millis milliseconds after the start of 1970.
func Date(millis int64) Value { return word(TypeDate, uint64(millis)) }

// Timestamp returns a timestamp.
func Timestamp(seconds, increment uint32) Value {
	return word(TypeTimestamp, uint64(seconds)<<32|uint64(increment))
}

func word(t Type, bits uint64) Value {
	return Value{t, binary.LittleEndian.AppendUint64(make([]byte, 0, 8), bits)}
}

// Decimal returns d as a value.
func Decimal(d bson.Decimal128) Value {
	high, low := d.GetBytes()
	data := binary.LittleEndian.AppendUint64(make([]byte, 0, 16), low)
	return Value{TypeDecimal, binary.LittleEndian.AppendUint64(data, high)}
}

// String returns a copy of s as a string.
func String[S ~string | ~[]byte](s S) Value {
	return Value{TypeString, appendText(make([]byte, 0, len(s)+5), s)}
}

func appendText[S ~string | ~[]byte](dst []byte, s S) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(s)+1))
	return append(append(dst, s...), 0)
}

// ObjectID returns id as a value.
func ObjectID(id [12]byte) Value { return Value{TypeObjectID, id[:]} }

// Binary returns a copy of data as binary data.
func Binary(subtype byte, data []byte) Value {
	buf := binary.LittleEndian.AppendUint32(make([]byte, 0, len(data)+5), uint32(len(data)))
	return Value{TypeBinary, append(append(buf, subtype), data...)}
}

// Regex returns a regular expression. Neither part may hold a NUL.
func Regex(pattern, options string) Value {
	return Value{TypeRegex, []byte(pattern + "\x00" + options + "\x00")}
}

// Document returns d as a value, sharing its bytes.
func Document(d Doc) Value { return Value{TypeDocument, d} }

// Array returns d as an array, sharing its bytes. Its names must be "0", "1" and so on.
func Array(d Doc) Value { return Value{TypeArray, d} }

// ArrayOf returns an array of copies of values. A missing value becomes null.
func ArrayOf(values ...Value) Value {
	var b Builder
	b.ResetArray()
	for _, v := range values {
		b.Value("", v)
	}
	return Array(b.Doc())
}

// AsMillis returns the time of a date, a timestamp or an ObjectId, in milliseconds since 1970.
func (v Value) AsMillis() (millis int64, ok bool) {
	switch v.Type {
	case TypeDate:
		return v.Int64(), true
	case TypeTimestamp:
		seconds, _ := v.Timestamp()
		return int64(seconds) * 1000, true
	case TypeObjectID:
		// The seconds are unsigned, as the ObjectId specification has them.
		// mongod reads them as signed, and dates an id from after 2038 before 1970.
		return objectid.ID(v.ObjectID()).Time().UnixMilli(), true
	}
	return 0, false
}
