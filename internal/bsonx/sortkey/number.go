package sortkey

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

const (
	signNaN byte = iota + 1
	signNegative
	signZero
	signPositive
)

const (
	decimalDigits   = 34
	exponentBias    = 1 << 15
	largestExactInt = 1 << 53
)

// appendNumber writes a number so that all four types compare exactly:
//
//	sign     NaN, negative, zero or positive; nothing follows NaN and zero
//	8 bytes  the largest float64 that is not above |x|
//	0        if that is |x|, or else
//	1        and |x| in decimal: its exponent (2 bytes) and 34 digits
//
// Everything after the sign is inverted for a negative number. An infinite
// decimal is written as an infinite double.
func appendNumber(dst []byte, v rawbson.Value) []byte {
	switch v.Type {
	case rawbson.TypeInt32:
		return appendFloat(dst, float64(v.Int32()))
	case rawbson.TypeInt64:
		return appendInt64(dst, v.Int64())
	case rawbson.TypeDecimal:
		return appendDecimal(dst, v)
	default:
		return appendFloat(dst, v.Double())
	}
}

func appendFloat(dst []byte, f float64) []byte {
	switch {
	case f > 0:
		return append(binary.BigEndian.AppendUint64(append(dst, signPositive), math.Float64bits(f)), 0)
	case f < 0:
		return append(binary.BigEndian.AppendUint64(append(dst, signNegative), ^math.Float64bits(-f)), 0xFF)
	case f == 0:
		return append(dst, signZero)
	default:
		return append(dst, signNaN)
	}
}

func appendInt64(dst []byte, n int64) []byte {
	if -largestExactInt <= n && n <= largestExactInt {
		return appendFloat(dst, float64(n))
	}
	magnitude := uint64(n)
	if n < 0 {
		magnitude = -magnitude
	}
	floor := float64(magnitude)
	switch {
	case uint64(floor) == magnitude:
		return appendFloat(dst, float64(n))
	case uint64(floor) > magnitude:
		floor = math.Nextafter(floor, 0)
	}
	var digits [20]byte
	return appendInexact(dst, n < 0, floor, strconv.AppendUint(digits[:0], magnitude, 10), 0)
}

func appendDecimal(dst []byte, v rawbson.Value) []byte {
	exact := v.AsRat()
	if exact == nil {
		f, _ := v.AsFloat64()
		return appendFloat(dst, f)
	}
	nearest, same := exact.Float64()
	if same {
		return appendFloat(dst, nearest)
	}
	negative := exact.Sign() < 0
	floor := math.Abs(nearest)
	if math.IsInf(floor, 1) || new(big.Rat).SetFloat64(floor).Cmp(exact.Abs(exact)) > 0 {
		floor = math.Nextafter(floor, 0)
	}
	coefficient, exponent, _ := v.Decimal().BigInt() // It is finite.
	return appendInexact(dst, negative, floor, coefficient.Abs(coefficient).Append(nil, 10), exponent)
}

// appendInexact writes the number digits × 10^exponent, which no float64 equals.
func appendInexact(dst []byte, negative bool, floor float64, digits []byte, exponent int) []byte {
	dst = append(dst, signPositive)
	start := len(dst)
	dst = append(binary.BigEndian.AppendUint64(dst, math.Float64bits(floor)), 1)
	dst = binary.BigEndian.AppendUint16(dst, uint16(exponent+len(digits)+exponentBias))
	digits = digits[:min(len(digits), decimalDigits)] // Only a malformed decimal has more.
	dst = append(dst, digits...)
	for range decimalDigits - len(digits) {
		dst = append(dst, '0')
	}
	if negative {
		dst[start-1] = signNegative
		Invert(dst[start:])
	}
	return dst
}
