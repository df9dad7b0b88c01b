// Package number does arithmetic on the four BSON numeric types as MongoDB does.
//
// A result has the wider type of its operands, in the order int, long, double,
// decimal. An int that overflows becomes a long, and a long a double. Every
// operand must be a number: the caller checks that, since the error is its own.
package number

import (
	"math"
	"math/bits"

	"github.com/cockroachdb/apd/v3"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Wider returns the type that arithmetic on numbers of types a and b gives.
func Wider(a, b rawbson.Type) rawbson.Type {
	for _, t := range [...]rawbson.Type{rawbson.TypeDecimal, rawbson.TypeDouble, rawbson.TypeInt64} {
		if a == t || b == t {
			return t
		}
	}
	return rawbson.TypeInt32
}

// IsInteger reports whether t is int or long.
func IsInteger(t rawbson.Type) bool { return t == rawbson.TypeInt32 || t == rawbson.TypeInt64 }

// Float returns the float64 nearest to v.
func Float(v rawbson.Value) float64 {
	f, _ := v.AsFloat64()
	return f
}

// long returns an int or a long.
func long(v rawbson.Value) int64 {
	if v.Type == rawbson.TypeInt32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

// Integer returns n as a long if t is long or n needs one, and otherwise as an int.
func Integer(t rawbson.Type, n int64) rawbson.Value {
	if t == rawbson.TypeInt64 {
		return rawbson.Int64(n)
	}
	return rawbson.Int(n)
}

// Add returns a + b.
func Add(a, b rawbson.Value) rawbson.Value {
	return combine(a, b, AddInt64, func(x, y float64) float64 { return x + y }, (*apd.Context).Add)
}

// Subtract returns a - b.
func Subtract(a, b rawbson.Value) rawbson.Value {
	return combine(a, b, SubtractInt64, func(x, y float64) float64 { return x - y }, (*apd.Context).Sub)
}

// Multiply returns a × b.
func Multiply(a, b rawbson.Value) rawbson.Value {
	return combine(a, b, MultiplyInt64, func(x, y float64) float64 { return x * y }, (*apd.Context).Mul)
}

// combine applies the form of an operation that suits the types of a and b.
func combine(a, b rawbson.Value, integers intOp, doubles func(x, y float64) float64, decimals decimalOp) rawbson.Value {
	t := Wider(a.Type, b.Type)
	if t == rawbson.TypeDecimal {
		return decimals.apply(decimal128(), a, b)
	}
	if IsInteger(t) {
		if n, ok := integers(long(a), long(b)); ok {
			return Integer(t, n)
		}
	}
	return rawbson.Double(doubles(Float(a), Float(b)))
}

type intOp func(x, y int64) (result int64, fits bool)

// Divide returns a / b, which is a double unless an operand is a decimal.
func Divide(a, b rawbson.Value) rawbson.Value {
	if Wider(a.Type, b.Type) == rawbson.TypeDecimal {
		return decimalOp(quotient).apply(digits(precision), a, b)
	}
	return rawbson.Double(Float(a) / Float(b))
}

// Mod returns the remainder of a / b, with the sign of a. The divisor must not be zero.
func Mod(a, b rawbson.Value) rawbson.Value {
	switch t := Wider(a.Type, b.Type); t {
	case rawbson.TypeDecimal:
		roomy := digits(maxExponent - minExponent + 2*precision) // It holds the integer quotient of any two decimals.
		return decimalOp((*apd.Context).Rem).apply(roomy, a, b)
	case rawbson.TypeDouble:
		return rawbson.Double(math.Mod(Float(a), Float(b)))
	default:
		return Integer(t, long(a)%long(b))
	}
}

// AddInt64 returns a + b, and whether that fits.
func AddInt64(a, b int64) (int64, bool) {
	n := a + b
	return n, (n > a) == (b > 0)
}

// SubtractInt64 returns a - b, and whether that fits.
func SubtractInt64(a, b int64) (int64, bool) {
	n := a - b
	return n, (n < a) == (b > 0)
}

// MultiplyInt64 returns a × b, and whether that fits.
func MultiplyInt64(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	signedHigh := int64(high) - a>>63&b - b>>63&a
	return int64(low), signedHigh == int64(low)>>63
}

// IsInf reports whether v is an infinity.
func IsInf(v rawbson.Value) bool {
	return v.Type == rawbson.TypeDouble && math.IsInf(v.Double(), 0) ||
		v.Type == rawbson.TypeDecimal && v.Decimal().IsInf() != 0
}
