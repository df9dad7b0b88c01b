package expr

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

func trigonometryOperator(op string) parser {
	switch op {
	case "$sin":
		return within(op, "(-inf,inf)", isFinite, number.Sin)
	case "$cos":
		return within(op, "(-inf,inf)", isFinite, number.Cos)
	case "$tan":
		return within(op, "(-inf,inf)", isFinite, number.Tan)
	case "$asin":
		return within(op, "[-1,1]", isWithinOne, number.Asin)
	case "$acos":
		return within(op, "[-1,1]", isWithinOne, number.Acos)
	case "$atanh":
		return within(op, "[-1,1]", isWithinOne, number.Atanh)
	case "$acosh":
		return within(op, "[1,inf]", func(v value) bool { return compareTo(v, 1) >= 0 }, number.Acosh)
	case "$atan":
		return numeric(op, total(number.Atan.Of))
	case "$sinh":
		return numeric(op, total(number.Sinh.Of))
	case "$cosh":
		return numeric(op, total(number.Cosh.Of))
	case "$tanh":
		return numeric(op, total(number.Tanh.Of))
	case "$asinh":
		return numeric(op, total(number.Asinh.Of))
	case "$atan2":
		return unlessNull(binary(atan2))
	case "$degreesToRadians":
		return numeric(op, total(number.Radians))
	case "$radiansToDegrees":
		return numeric(op, total(number.Degrees))
	}
	return nil
}

// within parses a function that is defined only on an interval.
func within(op, interval string, contains func(value) bool, f number.Function) parser {
	return numeric(op, func(v value) (value, error) {
		if !v.IsNaN() && !contains(v) {
			if number.IsInteger(v.Type) {
				v = rawbson.Double(number.Float(v))
			}
			return fail(mongoerr.TrigonometryOutOfDomain, "cannot apply %s to %s, value must be in %s", op, Describe(v), interval)
		}
		return f.Of(v), nil
	})
}

func isFinite(v value) bool    { return !v.IsNaN() && !number.IsInf(v) }
func isWithinOne(v value) bool { return compareTo(v, -1) >= 0 && compareTo(v, 1) <= 0 }

func atan2(y, x value) (value, error) {
	switch {
	case y.Nullish():
		return null()
	case !y.IsNumber():
		return fail(mongoerr.Atan2FirstNotNumber, "$atan2 only supports numeric types, not %s", y.Type)
	case x.Nullish():
		return null()
	case !x.IsNumber():
		return fail(mongoerr.Atan2SecondNotNumber, "$atan2 only supports numeric types, not %s", x.Type)
	}
	return number.Atan2(y, x), nil
}
