package rawbson

import (
	"math"
	"math/big"
	"strconv"
)

// AsFloat64 returns the float64 nearest to a number of any type.
func (v Value) AsFloat64() (f float64, ok bool) {
	switch v.Type {
	case TypeInt32:
		return float64(v.Int32()), true
	case TypeInt64:
		return float64(v.Int64()), true
	case TypeDouble:
		return v.Double(), true
	case TypeDecimal:
		// The only possible error is overflow, for which f is the right infinity.
		f, _ = strconv.ParseFloat(v.Decimal().String(), 64)
		return f, true
	}
	return 0, false
}

// AsInt64 returns a number of any type that is exactly an int64.
func (v Value) AsInt64() (n int64, ok bool) {
	switch v.Type {
	case TypeInt32:
		return int64(v.Int32()), true
	case TypeInt64:
		return v.Int64(), true
	case TypeDouble:
		if f := v.Double(); f == math.Trunc(f) && f >= -(1<<63) && f < 1<<63 {
			return int64(f), true
		}
	case TypeDecimal:
		if r := v.AsRat(); r != nil && r.IsInt() && r.Num().IsInt64() {
			return r.Num().Int64(), true
		}
	}
	return 0, false
}

// Truncated returns a number of any type without its fraction, or the int64 nearest to that. NaN gives 0.
func (v Value) Truncated() (n int64, ok bool) {
	if n, exact := v.AsInt64(); exact {
		return n, true
	}
	switch f, numeric := v.AsFloat64(); {
	case !numeric || math.IsNaN(f):
		return 0, numeric
	case f >= math.MaxInt64:
		return math.MaxInt64, true
	case f <= math.MinInt64:
		return math.MinInt64, true
	default:
		return int64(f), true
	}
}

// AsRat returns the exact value of a finite number, and nil for anything else.
func (v Value) AsRat() *big.Rat {
	switch v.Type {
	case TypeInt32:
		return new(big.Rat).SetInt64(int64(v.Int32()))
	case TypeInt64:
		return new(big.Rat).SetInt64(v.Int64())
	case TypeDouble:
		return new(big.Rat).SetFloat64(v.Double())
	case TypeDecimal:
		coefficient, exponent, err := v.Decimal().BigInt()
		if err != nil {
			return nil
		}
		scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(exponent, -exponent))), nil)
		if exponent < 0 {
			return new(big.Rat).SetFrac(coefficient, scale)
		}
		return new(big.Rat).SetInt(scale.Mul(scale, coefficient))
	}
	return nil
}

// IsNaN reports whether v is a double or decimal NaN.
func (v Value) IsNaN() bool {
	return v.Type == TypeDouble && math.IsNaN(v.Double()) || v.Type == TypeDecimal && v.Decimal().IsNaN()
}

// Truthy reports whether MongoDB takes v for true: anything but false, null,
// undefined, a zero and a missing value.
func (v Value) Truthy() bool {
	switch v.Type {
	case TypeMissing, TypeNull, TypeUndefined:
		return false
	case TypeBool:
		return v.Bool()
	case TypeInt32, TypeInt64, TypeDouble:
		f, _ := v.AsFloat64()
		return f != 0
	case TypeDecimal:
		coefficient, _, err := v.Decimal().BigInt()
		return err != nil || coefficient.Sign() != 0
	}
	return true
}
