package number

import (
	"math"
	"math/big"

	"github.com/cockroachdb/apd/v3"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// The elementary functions give a decimal for a decimal, and otherwise a double.
// Their results are the nearest to the true ones, on every processor. Package
// math is often a bit or more off (its log10 of 1000 is below 3), so it answers
// only for zeros, infinities and NaN. The caller keeps to each function's domain.

// Bits of working precision.
const (
	forDoubles  wide = 128
	forDecimals wide = 256
)

// A Function is an elementary function of one number.
type Function struct {
	special func(float64) float64
	precise func(wide, *big.Float) *big.Float
}

// The elementary functions.
var (
	Exp   = Function{math.Exp, wide.exp}
	Ln    = Function{math.Log, wide.ln}
	Sin   = Function{math.Sin, wide.sin}
	Cos   = Function{math.Cos, wide.cos}
	Tan   = Function{math.Tan, wide.tan}
	Asin  = Function{math.Asin, wide.asin}
	Acos  = Function{math.Acos, wide.acos}
	Atan  = Function{math.Atan, wide.atan}
	Sinh  = Function{math.Sinh, wide.sinh}
	Cosh  = Function{math.Cosh, wide.cosh}
	Tanh  = Function{math.Tanh, wide.tanh}
	Asinh = Function{math.Asinh, wide.asinh}
	Acosh = Function{math.Acosh, wide.acosh}
	Atanh = Function{math.Atanh, wide.atanh}
)

// Of returns f(v).
func (f Function) Of(v rawbson.Value) rawbson.Value {
	w := wideFor(v.Type)
	if x := w.ordinary(v); x != nil {
		return w.round(f.precise(w, x))
	}
	return w.special(f.special(Float(v)))
}

// Log10 returns the common logarithm of v. That of a decimal power of ten has no trailing zeros.
func Log10(v rawbson.Value) rawbson.Value {
	log := Function{math.Log10, wide.log10}.Of(v)
	if n, whole := log.AsInt64(); whole && log.Type == rawbson.TypeDecimal {
		return pack(apd.New(n, 0))
	}
	return log
}

// Atan2 returns the angle of the point (x, y).
func Atan2(y, x rawbson.Value) rawbson.Value {
	w := wideFor(Wider(y.Type, x.Type))
	if wy, wx := w.ordinary(y), w.ordinary(x); wy != nil && wx != nil {
		return w.round(w.atan2(wy, wx))
	}
	return w.special(math.Atan2(standIn(y), standIn(x)))
}

// Sqrt returns the square root of v.
func Sqrt(v rawbson.Value) rawbson.Value {
	if v.Type != rawbson.TypeDecimal {
		return rawbson.Double(math.Sqrt(Float(v)))
	}
	d := unpack(v)
	halfExponent := d.Exponent >> 1
	if x := forDecimals.ordinary(v); x != nil {
		root := forDecimals.round(forDecimals.sqrt(x))
		if r := root.AsRat(); r.Mul(r, r).Cmp(v.AsRat()) != 0 {
			return root
		}
		d = unpack(root)
	}
	prefer(d, halfExponent)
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
	w := wideFor(t)
	x, y := w.ordinary(base), w.ordinary(exponent)
	if x == nil || y == nil || x.Signbit() && !y.IsInt() {
		return padded(w.special(math.Pow(standIn(base), standIn(exponent))))
	}
	power := w.pow(w.abs(x), y)
	if n, _ := y.Int(nil); x.Signbit() && n.Bit(0) == 1 {
		power.Neg(power)
	}
	return w.round(power)
}

// padded gives a decimal all the trailing zeros that it can have, as mongod's powers do.
func padded(v rawbson.Value) rawbson.Value {
	if v.Type != rawbson.TypeDecimal {
		return v
	}
	d := unpack(v)
	prefer(d, minExponent)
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
func (w wide) pow(x, y *big.Float) *big.Float {
	if !y.IsInt() || magnitude(y) > 10 {
		return w.exp(w.mul(y, w.ln(x)))
	}
	n, _ := w.abs(y).Int64()
	power := w.of(1)
	for ; n > 0; n, x = n/2, w.mul(x, x) {
		if n%2 == 1 {
			power.Mul(power, x)
		}
	}
	if y.Signbit() {
		return w.quo(w.of(1), power)
	}
	return power
}

func wideFor(t rawbson.Type) wide {
	if t == rawbson.TypeDecimal {
		return forDecimals
	}
	return forDoubles
}

// ordinary returns v, or nil if it is zero, infinite or NaN.
func (w wide) ordinary(v rawbson.Value) *big.Float {
	if w == forDoubles {
		if f := Float(v); f != 0 && !math.IsNaN(f) && !math.IsInf(f, 0) {
			return w.of(f)
		}
		return nil
	}
	r := ToDecimal(v).AsRat()
	if r == nil || r.Sign() == 0 {
		return nil
	}
	// A large decimal keeps all its bits, on each of which its sine depends.
	return (w + wide(r.Num().BitLen())).new().SetRat(r)
}

// standIn returns v as a float64 that is zero or infinite only if v is.
func standIn(v rawbson.Value) float64 {
	f := Float(v)
	if v.Type == rawbson.TypeDecimal && v.Truthy() && v.AsRat() != nil {
		return math.Copysign(min(max(math.Abs(f), math.SmallestNonzeroFloat64), math.MaxFloat64), f)
	}
	return f
}

func (w wide) round(x *big.Float) rawbson.Value {
	const pastDecimals = 21000 // 2 to this power, and its inverse, are out of their range
	f, _ := x.Float64()
	switch {
	case w == forDoubles:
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
func (w wide) special(f float64) rawbson.Value {
	switch {
	case w == forDoubles:
		return rawbson.Double(f)
	case f != math.Trunc(f) && !math.IsNaN(f):
		return w.round(w.mul(w.pi(), w.of(math.Round(4*f/math.Pi)/4)))
	}
	return pack(fromFloat(f, 1))
}

// Radians converts from degrees.
func Radians(degrees rawbson.Value) rawbson.Value {
	w := wideFor(degrees.Type)
	return Multiply(degrees, Divide(w.round(w.pi()), rawbson.Int32(180)))
}

// Degrees converts from radians.
func Degrees(radians rawbson.Value) rawbson.Value {
	w := wideFor(radians.Type)
	return Multiply(radians, Divide(rawbson.Int32(180), w.round(w.pi())))
}
