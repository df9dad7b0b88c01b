package sortkey

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Decodable reports whether the key and the type of v are enough for [AppendData] to give it back.
func Decodable(v rawbson.Value) bool {
	switch v.Type {
	case rawbson.TypeDouble: // NaN has many forms, and zero has two.
		f := v.Double()
		return !math.IsNaN(f) && (f != 0 || !math.Signbit(f))
	case rawbson.TypeNull, rawbson.TypeInt32, rawbson.TypeInt64, rawbson.TypeString, rawbson.TypeObjectID,
		rawbson.TypeBool, rawbson.TypeDate, rawbson.TypeTimestamp, rawbson.TypeBinary:
		return true
	}
	return false
}

// AppendData appends the BSON data of the [Decodable] value of type t that has the given ascending key,
// which [Len] has measured. It returns false if the key is not of that type's class.
func AppendData(dst, key []byte, t rawbson.Type) ([]byte, bool) {
	if Class(key[0]) != ClassOf(t) {
		return dst, false
	}
	switch key = key[1:]; t {
	case rawbson.TypeInt32:
		return binary.LittleEndian.AppendUint32(dst, uint32(int32(floorOf(key)))), true
	case rawbson.TypeInt64:
		n, ok := int64Of(key)
		return binary.LittleEndian.AppendUint64(dst, uint64(n)), ok
	case rawbson.TypeDouble:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(floorOf(key))), true
	case rawbson.TypeString:
		text := key[:len(key)-2]
		if bytes.IndexByte(text, 0) >= 0 {
			text = bytes.ReplaceAll(text, []byte{0, 0xFF}, []byte{0})
		}
		return append(append(binary.LittleEndian.AppendUint32(dst, uint32(len(text)+1)), text...), 0), true
	case rawbson.TypeBinary:
		return append(binary.LittleEndian.AppendUint32(dst, binary.BigEndian.Uint32(key)), key[4:]...), true
	case rawbson.TypeDate:
		return binary.LittleEndian.AppendUint64(dst, binary.BigEndian.Uint64(key)^1<<63), true
	case rawbson.TypeTimestamp:
		return binary.LittleEndian.AppendUint64(dst, binary.BigEndian.Uint64(key)), true
	}
	return append(dst, key...), true
}

// floorOf returns the float64 in what appendNumber wrote.
func floorOf(number []byte) float64 {
	switch number[0] {
	case signPositive:
		return math.Float64frombits(binary.BigEndian.Uint64(number[1:]))
	case signNegative:
		return -math.Float64frombits(^binary.BigEndian.Uint64(number[1:]))
	}
	return 0
}

func int64Of(number []byte) (int64, bool) {
	const exactSize = 10 // the sign, the float64 and a zero
	if len(number) <= exactSize {
		return int64(floorOf(number)), true
	}
	var decimal [2 + decimalDigits]byte
	copy(decimal[:], number[exactSize:])
	sign := int64(1)
	if number[0] == signNegative {
		sign = -1
		Invert(decimal[:])
	}
	digits := int(binary.BigEndian.Uint16(decimal[:])) - exponentBias
	n, err := strconv.ParseInt(string(decimal[2:][:min(max(digits, 0), decimalDigits)]), 10, 64)
	return sign * n, err == nil
}
