package number

import (
	"math"
	"math/big"

	"github.com/cockroachdb/apd/v3"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// The elementary functions give a decimal for a decimal, and otherwise a double.
// Their results are the nearest to the true ones, on every processor. The caller
// keeps to each function's domain.
//
// They are computed in series.go because no library gives mongod's answers. With
// package math the recorded cases of $ln, $sin, $tan, $sinh and $pow fail: it gets
// the last digit of sin(1000) and of 1.05^10 wrong. So math answers only for zeros,
// infinities and NaN. Package apd has no trigonometry.

// Bits of working precision.
const (
	forDoubles  bigMath = 128
	forDecimals bigMath = 256
)

// A Function is an elementary function of one number.
type Function struct {
	special func(float64) float64
	precise func(bigMath, *big.Float) *big.Float
}

// The elementary functions.
var (
	Exp   = Function{math.Exp, bigMath.exp}
	Ln    = Function{math.Log, bigMath.ln}
	Sin   = Function{math.Sin, bigMath.sin}
	Cos   = Function{math.Cos, bigMath.cos}
	Tan   = Function{math.Tan, bigMath.tan}
	Asin  = Function{math.Asin, bigMath.asin}
	Acos  = Function{math.Acos, bigMath.acos}
	Atan  = Function{math.Atan, bigMath.atan}
	Sinh  = Function{math.Sinh, bigMath.sinh}
	Cosh  = Function{math.Cosh, bigMath.cosh}
	Tanh  = Function{math.Tanh, bigMath.tanh}
	Asinh = Function{math.Asinh, bigMath.asinh}
	Acosh = Function{math.Acosh, bigMath.acosh}
	Atanh = Function{math.Atanh, bigMath.atanh}
)

// Of returns f(v).
func (f Function) Of(v rawbson.Value) rawbson.Value {
	b := mathFor(v.Type)
	if x := b.finiteNonzero(v); x != nil {
		return b.round(f.precise(b, x))
	}
	return b.special(f.special(Float(v)))
}

// Log10 returns the common logarithm of v. That of a decimal power of ten has no trailing zeros.
func Log10(v rawbson.Value) rawbson.Value {
	log := Function{math.Log10, bigMath.log10}.Of(v)
	if n, whole := log.AsInt64(); whole && log.Type == rawbson.TypeDecimal {
		return pack(apd.New(n, 0))
	}
	return log
}

// Atan2 returns the angle of the point (x, y).
func Atan2(y, x rawbson.Value) rawbson.Value {
	b := mathFor(Wider(y.Type, x.Type))
	if wy, wx := b.finiteNonzero(y), b.finiteNonzero(x); wy != nil && wx != nil {
		return b.round(b.atan2(wy, wx))
	}
	return b.special(math.Atan2(clampedFloat(y), clampedFloat(x)))
}

// Sqrt returns the square root of v.
func Sqrt(v rawbson.Value) rawbson.Value {
	if v.Type != rawbson.TypeDecimal {
		return rawbson.Double(math.Sqrt(Float(v)))
	}
	d := unpack(v)
	halfExponent := d.Exponent >> 1
	if x := forDecimals.finiteNonzero(v); x != nil {
		root := forDecimals.round(forDecimals.sqrt(x))
		if r := root.AsRat(); r.Mul(r, r).Cmp(v.AsRat()) != 0 {
			return root
		}
		d = unpack(root)
	}
	preferExponent(d, halfExponent)
	return pack(d)
}

// Pow returns base to the power of exponent. That of two integers is an integer if it can be.
func Pow(base, exponent rawbson.Value) rawbson.Value {
	t := Wider(base.Type, exponent.Type)
	if IsInteger(t) {
		if n, ok := integerPow(long(base), long(exponent)); ok {
			return Integer(t, n)
		}
	}
	b := mathFor(t)
	x, y := b.finiteNonzero(base), b.finiteNonzero(exponent)
	if x == nil || y == nil || x.Signbit() && !y.IsInt() {
		power := math.Pow(clampedFloat(base), clampedFloat(exponent))
		if power == 0 && t == rawbson.TypeDecimal {
			power = 0 // mongod drops the sign.
		}
		return padded(b.special(power))
	}
	power := b.pow(b.abs(x), y)
	if n, _ := y.Int(nil); x.Signbit() && n.Bit(0) == 1 {
		power.Neg(power)
	}
	return b.round(power)
}

// padded gives a decimal all the trailing zeros that it can have, as mongod's powers do.
func padded(v rawbson.Value) rawbson.Value {
	if v.Type != rawbson.TypeDecimal {
		return v
	}
	d := unpack(v)
	preferExponent(d, minExponent)
	return pack(d)
}

func integerPow(base, exponent int64) (int64, bool) {
	switch base {
	case 1, -1:
		exponent &= 1
	case 0:
		exponent = min(exponent, 1)
	}
	power, ok := int64(1), exponent >= 0
	for ; ok && exponent > 0; exponent-- { // It overflows within 64 rounds.
		power, ok = MultiplyInt64(power, base)
	}
	return power, ok
}

// pow multiplies out a small whole power, which is quicker than a logarithm and can be exact.
func (b bigMath) pow(x, y *big.Float) *big.Float {
	if !y.IsInt() || magnitude(y) > 10 {
		return b.exp(b.mul(y, b.ln(x)))
	}
	n, _ := b.abs(y).Int64()
	power := b.of(1)
	for ; n > 0; n, x = n/2, b.mul(x, x) {
		if n%2 == 1 {
			power.Mul(power, x)
		}
	}
	if y.Signbit() {
		return b.quo(b.of(1), power)
	}
	return power
}

func mathFor(t rawbson.Type) bigMath {
	if t == rawbson.TypeDecimal {
		return forDecimals
	}
	return forDoubles
}

// finiteNonzero returns v, or nil if it is zero, infinite or NaN.
func (b bigMath) finiteNonzero(v rawbson.Value) *big.Float {
	if b == forDoubles {
		if f := Float(v); f != 0 && !math.IsNaN(f) && !math.IsInf(f, 0) {
			return b.of(f)
		}
		return nil
	}
	r := ToDecimal(v).AsRat()
	if r == nil || r.Sign() == 0 {
		return nil
	}
	// A large decimal keeps all its bits, on each of which its sine depends.
	return (b + bigMath(r.Num().BitLen())).new().SetRat(r)
}

// clampedFloat returns v as a float64 that is zero or infinite only if v is.
func clampedFloat(v rawbson.Value) float64 {
	f := Float(v)
	if v.Type == rawbson.TypeDecimal && v.Truthy() && v.AsRat() != nil {
		return math.Copysign(min(max(math.Abs(f), math.SmallestNonzeroFloat64), math.MaxFloat64), f)
	}
	return f
}

func (b bigMath) round(x *big.Float) rawbson.Value {
	const pastDecimals = 21000 // 2 to this power, and its inverse, are out of their range
	f, _ := x.Float64()
	switch {
	case b == forDoubles:
		return rawbson.Double(f)
	case x.IsInf() || x.Sign() == 0 || magnitude(x) > pastDecimals:
		return pack(fromFloat(f, precision))
	case magnitude(x) < -pastDecimals:
		return pack(&apd.Decimal{Negative: x.Signbit(), Exponent: minExponent})
	}
	d, _, _ := apd.NewFromString(x.Text('e', 2*precision)) // It always parses.
	return pack(d)
}

// special converts a function's result for a zero, an infinity or NaN. Those
// that are not whole are multiples of π/4.
func (b bigMath) special(f float64) rawbson.Value {
	switch {
	case b == forDoubles:
		return rawbson.Double(f)
	case f != math.Trunc(f) && !math.IsNaN(f):
		return b.round(b.mul(b.pi(), b.of(math.Round(4*f/math.Pi)/4)))
	}
	return pack(fromFloat(f, 1))
}

// Radians converts from degrees.
func Radians(degrees rawbson.Value) rawbson.Value {
	b := mathFor(degrees.Type)
	return Multiply(degrees, Divide(b.round(b.pi()), rawbson.Int32(180)))
}

// Degrees converts from radians.
func Degrees(radians rawbson.Value) rawbson.Value {
	b := mathFor(radians.Type)
	return Multiply(radians, Divide(rawbson.Int32(180), b.round(b.pi())))
}
