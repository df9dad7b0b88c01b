package number

import (
	"math"

	"github.com/cockroachdb/apd/v3"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Rounding says which way a number goes when it loses digits.
type Rounding = apd.Rounder

// The ways to round.
const (
	HalfEven   = apd.RoundHalfEven
	HalfAway   = apd.RoundHalfUp
	TowardZero = apd.RoundDown
	Ceiling    = apd.RoundCeiling
	Floor      = apd.RoundFloor
)

// Round rounds v to so many places after the point, or before it if places is
// negative. It keeps v's type but for an int that becomes a long. It fails if
// a long overflows.
func Round(v rawbson.Value, places int32, mode Rounding) (rounded rawbson.Value, ok bool) {
	switch v.Type {
	case rawbson.TypeDecimal:
		d := unpack(v)
		quantize(d, -places, mode)
		return pack(d), true
	case rawbson.TypeDouble:
		return rawbson.Double(roundFloat(v.Double(), places, mode)), true
	}
	if places >= 0 {
		return v, true
	}
	d := unpack(v)
	quantize(d, -places, mode)
	n, err := d.Int64()
	return Integer(v.Type, n), err == nil
}

func roundFloat(f float64, places int32, mode Rounding) float64 {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return f
	}
	// Scaling by an exact power of ten may move f onto a point where the result
	// changes, but never past one. Only there does it take decimal digits to decide.
	const exactPowers = 22
	scale := math.Pow10(int(places))
	scaled := float64(f * scale)
	onEdge := 2*scaled == math.Trunc(2*scaled) // as is every double too large for a fraction
	if places == 0 || 0 < places && places <= exactPowers && !onEdge {
		return roundToWhole(scaled, mode) / scale
	}
	return roundDigits(f, places, mode)
}

func roundToWhole(f float64, mode Rounding) float64 {
	switch mode {
	case HalfEven:
		return math.RoundToEven(f)
	case HalfAway:
		return math.Round(f)
	case Ceiling:
		return math.Ceil(f)
	case Floor:
		return math.Floor(f)
	}
	return math.Trunc(f)
}

func roundDigits(f float64, places int32, mode Rounding) float64 {
	d := fromFloat(f, precision)
	quantize(d, -places, mode)
	f, _ = d.Float64() // The only possible error is overflow, for which f is the right infinity.
	return f
}

// quantize gives d an exponent, or the nearest that leaves it at most 34 digits.
func quantize(d *apd.Decimal, exponent int32, mode Rounding) {
	if d.Form != apd.Finite {
		return
	}
	if exponent <= d.Exponent || d.IsZero() {
		preferExponent(d, exponent)
		return
	}
	// A coefficient two digits shorter than the unit rounds like any that is shorter still.
	unit := powerOfTen(min(exponent-d.Exponent, precision+2))
	var rest apd.BigInt
	d.Coeff.QuoRem(&d.Coeff, unit, &rest)
	if rest.Sign() != 0 && mode.ShouldAddOne(&d.Coeff, d.Negative, rest.Lsh(&rest, 1).Cmp(unit)) {
		d.Coeff.Add(&d.Coeff, apd.NewBigInt(1))
	}
	d.Exponent = exponent
}

// Whole rounds v to an integer of the same type. As on mongod, a decimal whose
// integer has more than 34 digits becomes NaN.
func Whole(v rawbson.Value, mode Rounding) rawbson.Value {
	v, _ = Round(v, 0, mode)
	if v.Type == rawbson.TypeDecimal && (IsInf(v) || unpack(v).Exponent > 0) {
		return pack(&apd.Decimal{Form: apd.NaN})
	}
	return v
}

// ToInt64 rounds v to an integer, if that fits a long.
func ToInt64(v rawbson.Value, mode Rounding) (int64, bool) {
	if v.Type == rawbson.TypeDouble {
		f := roundToWhole(v.Double(), mode)
		return int64(f), -(1<<63) <= f && f < 1<<63
	}
	return Whole(v, mode).AsInt64()
}

// Abs returns v without its sign. It fails for the least long.
func Abs(v rawbson.Value) (abs rawbson.Value, ok bool) {
	switch v.Type {
	case rawbson.TypeDecimal:
		d := unpack(v)
		d.Negative = false
		return pack(d), true
	case rawbson.TypeDouble:
		return rawbson.Double(math.Abs(v.Double())), true
	}
	n := long(v)
	return Integer(v.Type, max(n, -n)), n != math.MinInt64
}
