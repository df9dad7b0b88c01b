package number

import (
	"math"
	"strconv"

	"github.com/cockroachdb/apd/v3"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// The shape of an IEEE 754 decimal128: a coefficient times ten to an exponent.
const (
	precision   = 34
	minExponent = -6176
	maxExponent = 6111
)

// doubleDigits is how many digits of a double MongoDB keeps in making it a decimal.
const doubleDigits = 15

// digits returns a context that rounds to n digits. It has no traps: what is
// undefined gives NaN, and what is too large an infinity.
func digits(n uint32) *apd.Context {
	return &apd.Context{Precision: n, MaxExponent: apd.MaxExponent, MinExponent: apd.MinExponent, Rounding: HalfEven}
}

func decimal128() *apd.Context {
	c := digits(precision)
	c.MinExponent, c.MaxExponent = minExponent+precision-1, maxExponent+precision-1
	return c
}

// A decimalOp sets d to the result of an operation on x and y.
type decimalOp func(c *apd.Context, d, x, y *apd.Decimal) (apd.Condition, error)

func (op decimalOp) apply(c *apd.Context, a, b rawbson.Value) rawbson.Value {
	var d apd.Decimal
	if _, err := op(c, &d, unpack(a), unpack(b)); err != nil {
		d.Form = apd.NaN
	}
	return pack(&d)
}

// quotient is division that, as IEEE 754 asks and apd does not, drops the
// trailing zeros of an exact result down to the difference of the exponents.
func quotient(c *apd.Context, d, x, y *apd.Decimal) (apd.Condition, error) {
	condition, err := c.Quo(d, x, y)
	if x.Form == apd.Finite && y.Form == apd.Finite && !condition.Inexact() {
		preferExponent(d, x.Exponent-y.Exponent)
	}
	return condition, err
}

// preferExponent brings the exponent of d as near to the one given as it can come
// without a change of value.
func preferExponent(d *apd.Decimal, exponent int32) {
	if d.Form != apd.Finite {
		return
	}
	if d.IsZero() {
		d.Exponent = exponent
		return
	}
	d.Reduce(d)
	if zeros := min(d.Exponent-exponent, precision-int32(d.NumDigits())); zeros > 0 {
		d.Coeff.Mul(&d.Coeff, powerOfTen(zeros))
		d.Exponent -= zeros
	}
}

func powerOfTen(n int32) *apd.BigInt {
	return new(apd.BigInt).Exp(apd.NewBigInt(10), apd.NewBigInt(int64(n)), nil)
}

// ParseDecimal reads a decimal, dropping any digits after the 34th. Its errors
// are strconv.ErrSyntax and strconv.ErrRange.
func ParseDecimal(text string) (rawbson.Value, error) {
	const longest = 1 << 14 // room to write out any decimal; parsing takes quadratic time
	if len(text) > longest {
		return rawbson.Value{}, strconv.ErrRange
	}
	truncating := digits(precision)
	truncating.Rounding = TowardZero
	d, _, err := truncating.NewFromString(text)
	if err != nil || d.Form == apd.NaNSignaling {
		return rawbson.Value{}, strconv.ErrSyntax
	}
	form, zero := d.Form, d.IsZero()
	if v := pack(d); d.Form == form && d.IsZero() == zero {
		return v, nil
	}
	return rawbson.Value{}, strconv.ErrRange
}

// ToDecimal returns v as a decimal. A double gets exactly 15 digits.
func ToDecimal(v rawbson.Value) rawbson.Value { return pack(unpack(v)) }

func unpack(v rawbson.Value) *apd.Decimal {
	switch v.Type {
	case rawbson.TypeDouble:
		return fromFloat(v.Double(), doubleDigits)
	case rawbson.TypeDecimal:
		high, _ := v.Decimal().GetBytes()
		d := &apd.Decimal{Negative: high>>63 == 1}
		coefficient, exponent, err := v.Decimal().BigInt()
		switch {
		case v.IsNaN():
			d.Form = apd.NaN
		case err != nil:
			d.Form = apd.Infinite
		default:
			d.Coeff.SetMathBigInt(coefficient.Abs(coefficient))
			d.Exponent = int32(exponent)
		}
		return d
	}
	return apd.New(long(v), 0)
}

// fromFloat returns f rounded to n digits.
func fromFloat(f float64, n int) *apd.Decimal {
	switch {
	case math.IsNaN(f):
		return &apd.Decimal{Form: apd.NaN}
	case math.IsInf(f, 0):
		return &apd.Decimal{Form: apd.Infinite, Negative: f < 0}
	case f == 0:
		return &apd.Decimal{Negative: math.Signbit(f)}
	}
	d, _, _ := apd.NewFromString(strconv.FormatFloat(f, 'e', n-1, 64)) // It always parses.
	return d
}

// exactly is like unpack, but gives a double as many digits as it needs and a decimal has.
func exactly(v rawbson.Value) *apd.Decimal {
	if v.Type != rawbson.TypeDouble {
		return unpack(v)
	}
	d := fromFloat(v.Double(), precision)
	if r := v.AsRat(); r != nil && r.Cmp(pack(d).AsRat()) == 0 {
		preferExponent(d, 0)
	}
	return d
}

// pack rounds d to a decimal128, changing d.
func pack(d *apd.Decimal) rawbson.Value {
	const (
		signBit      = 1 << 63
		nanBits      = 0x1F << 58
		infinityBits = 0x1E << 58
		exponentAt   = 49
	)
	fit(d)
	var high, low uint64
	switch d.Form {
	case apd.Finite:
		var upper apd.BigInt
		high = upper.Rsh(&d.Coeff, 64).Uint64() | uint64(d.Exponent-minExponent)<<exponentAt
		low = upper.And(&d.Coeff, new(apd.BigInt).SetUint64(math.MaxUint64)).Uint64()
	case apd.Infinite:
		high = infinityBits
	default:
		high = nanBits
	}
	if d.Negative {
		high |= signBit
	}
	return rawbson.Decimal(bson.NewDecimal128(high, low))
}

// fit gives d a coefficient and an exponent that a decimal128 can hold.
func fit(d *apd.Decimal) {
	if d.Form != apd.Finite {
		return
	}
	if d.IsZero() {
		d.Exponent = min(max(d.Exponent, minExponent), maxExponent)
		return
	}
	if _, err := decimal128().Round(d, d); err != nil {
		d.Form = apd.NaN
	}
	if d.Exponent > maxExponent {
		preferExponent(d, maxExponent)
	}
}
