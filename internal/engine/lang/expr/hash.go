package expr

import (
	"crypto/md5"
	endian "encoding/binary"
	"math"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

// parseHashedIndexKey takes an array as its one operand, not as a list of them.
func parseHashedIndexKey(c *compiler, op string, arg value) Expr {
	return unary(hashedIndexKey)(c, op, rawbson.ArrayOf(arg))
}

// hashedIndexKey returns the first 8 bytes of the MD5 of a seed of 0, the value's rank and its content.
func hashedIndexKey(v value) (value, error) {
	v = v.OrNull()
	sum := md5.Sum(appendHashed(appendRank(make([]byte, 4), v.Type), v))
	return rawbson.Int64(int64(endian.LittleEndian.Uint64(sum[:]))), nil
}

// appendHashed appends the content of a value. That of a document has each field's rank, name and content.
func appendHashed(dst []byte, v value) []byte {
	switch {
	case v.IsNumber():
		return endian.LittleEndian.AppendUint64(dst, uint64(hashedInteger(v)))
	case !v.IsContainer():
		return append(dst, v.Data...)
	}
	for name, field := range v.Doc().All() {
		dst = appendHashed(append(append(appendRank(dst, field.Type), name...), 0), field)
	}
	return appendRank(dst, rawbson.TypeMissing)
}

// hashedInteger returns the whole number that stands for a number. MongoDB cuts a double off, but rounds a decimal.
func hashedInteger(v value) int64 {
	mode := number.TowardZero
	if v.Type == rawbson.TypeDecimal {
		mode = number.HalfEven
	}
	n, fits := number.ToInt64(v, mode)
	switch f := number.Float(v); {
	case fits:
		return n
	case f > 0:
		return math.MaxInt64
	case f < 0:
		return math.MinInt64
	}
	return 0
}

// appendRank appends the place of a type in the order of values.
func appendRank(dst []byte, t rawbson.Type) []byte {
	ranks := [256]int8{
		rawbson.TypeMinKey: -1, rawbson.TypeNull: 5, rawbson.TypeInt32: 10, rawbson.TypeInt64: 10,
		rawbson.TypeDouble: 10, rawbson.TypeDecimal: 10, rawbson.TypeString: 15, rawbson.TypeSymbol: 15,
		rawbson.TypeDocument: 20, rawbson.TypeArray: 25, rawbson.TypeBinary: 30, rawbson.TypeObjectID: 35,
		rawbson.TypeBool: 40, rawbson.TypeDate: 45, rawbson.TypeTimestamp: 47, rawbson.TypeRegex: 50,
		rawbson.TypeDBPointer: 55, rawbson.TypeCode: 60, rawbson.TypeCodeWithScope: 65, rawbson.TypeMaxKey: 127,
	}
	return endian.LittleEndian.AppendUint32(dst, uint32(int32(ranks[t])))
}
