package links

import (
	"encoding/hex"
	"slices"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
)

// AppendText appends the text that programs usually write for an id. It appends
// nothing unless the id is text, an ObjectId, a UUID or a whole number.
func AppendText(dst []byte, id rawbson.Value) []byte {
	switch {
	case id.IsText():
		return append(dst, id.TextBytes()...)
	case id.Type == rawbson.TypeObjectID:
		return hex.AppendEncode(dst, id.Data)
	case id.IsUUID():
		return append(dst, id.UUIDText()...)
	}
	if n, ok := id.AsInt64(); ok {
		return strconv.AppendInt(dst, n, 10)
	}
	return dst
}

// isRespelling reports whether v is text that [AppendKey] reads as a value of another type.
func isRespelling(v rawbson.Value) bool {
	if !v.IsText() {
		return false
	}
	_, isUUID := idtext.UUID(v.TextBytes())
	_, isInteger := integerText(v.TextBytes())
	return isUUID || isInteger || isObjectIDText(v.TextBytes())
}

// A UUIDOrder is the order in which an old driver wrote the bytes of a UUID, as binary subtype 3.
type UUIDOrder string

// The orders. The zero UUIDOrder is an unknown one.
const (
	CSharpOrder UUIDOrder = "csharp"
	JavaOrder   UUIDOrder = "java"
	PythonOrder UUIDOrder = "python"
)

// IsLegacyUUID reports whether v is 16 bytes of binary subtype 3.
func IsLegacyUUID(v rawbson.Value) bool {
	if v.Type != rawbson.TypeBinary {
		return false
	}
	subtype, data := v.Binary()
	return subtype == bson.TypeBinaryUUIDOld && len(data) == 16
}

// Standard returns the UUID that a legacy UUID stands for. It returns v itself if
// that is no legacy UUID, or if the order is unknown.
func (o UUIDOrder) Standard(v rawbson.Value) rawbson.Value {
	if o == "" || !IsLegacyUUID(v) {
		return v
	}
	_, legacy := v.Binary()
	data := slices.Clone(legacy)
	switch o {
	case CSharpOrder:
		slices.Reverse(data[:4])
		slices.Reverse(data[4:6])
		slices.Reverse(data[6:8])
	case JavaOrder:
		slices.Reverse(data[:8])
		slices.Reverse(data[8:])
	}
	return rawbson.Binary(bson.TypeBinaryUUID, data)
}
