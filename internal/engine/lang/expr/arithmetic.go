package expr

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

// numeric parses an operator of one number.
func numeric(f func(value) (value, error)) parser {
	return func(c *compiler, op string, arg value) Expr {
		return nullable(func(v value) (value, error) {
			if !v.IsNumber() {
				return fail(mongoerr.OperandNotNumber, "%s only supports numeric types, not %s", op, v.Type)
			}
			return f(v)
		})(c, op, arg)
	}
}

// anyNumber is like numeric, for a function that cannot fail.
func anyNumber(f func(value) value) parser {
	return numeric(func(v value) (value, error) { return f(v), nil })
}

// compareTo compares a number with n. NaN is less than every number.
func compareTo(v value, n int32) int { return sortkey.Compare(v, rawbson.Int32(n)) }

func add(args []value) (value, error) {
	sum, isDate := rawbson.Int32(0), false
	for _, v := range args {
		var err error
		switch {
		case v.Nullish():
			return null()
		case v.Type == rawbson.TypeDate && isDate:
			return fail(mongoerr.AddTwoDates, "only one date allowed in an $add expression")
		case v.Type == rawbson.TypeDate:
			isDate = true
			sum, err = moveDate(v, sum, number.AddInt64)
		case !v.IsNumber():
			return fail(mongoerr.TypeMismatch, "$add only supports numeric or date types, not %s", v.Type)
		case isDate:
			sum, err = moveDate(sum, v, number.AddInt64)
		default:
			sum = number.Add(sum, v)
		}
		if err != nil {
			return value{}, err
		}
	}
	return narrow(sum, args), nil
}

// narrow undoes the widening of ints on the way to a result that fits one.
func narrow(result value, args []value) value {
	isWider := func(v value) bool { return v.Type != rawbson.TypeInt32 }
	if result.Type != rawbson.TypeInt64 || slices.ContainsFunc(args, isWider) {
		return result
	}
	return rawbson.Int(result.Int64())
}

func moveDate(date, millis value, move func(a, b int64) (int64, bool)) (value, error) {
	mode := number.HalfAway
	if millis.Type == rawbson.TypeDecimal {
		mode = number.HalfEven
	}
	if n, ok := number.ToInt64(millis, mode); ok {
		if moved, ok := move(date.Int64(), n); ok {
			return rawbson.Date(moved), nil
		}
	}
	return fail(mongoerr.Overflow, "date overflow")
}

func subtract(a, b value) (value, error) {
	switch {
	case a.IsNumber() && b.IsNumber():
		return number.Subtract(a, b), nil
	case anyNullish(a, b):
		return null()
	case a.Type == rawbson.TypeDate && b.Type == rawbson.TypeDate:
		return rawbson.Int64(a.Int64() - b.Int64()), nil
	case a.Type == rawbson.TypeDate && b.IsNumber():
		return moveDate(a, b, number.SubtractInt64)
	case a.Type == rawbson.TypeDate:
		return fail(mongoerr.TypeMismatch, "can't $subtract %s from Date", b.Type)
	}
	return fail(mongoerr.TypeMismatch, "can't $subtract %s from %s", b.Type, a.Type)
}

// multiply keeps a product of doubles all along, which takes over if the result is to be one.
func multiply(args []value) (value, error) {
	product, double := rawbson.Int32(1), 1.0
	for _, v := range args {
		switch {
		case v.Nullish():
			return null()
		case !v.IsNumber():
			return fail(mongoerr.TypeMismatch, "$multiply only supports numeric types, not %s", v.Type)
		}
		double *= number.Float(v)
		product = number.Multiply(product, v)
		if product.Type == rawbson.TypeDouble {
			product = rawbson.Double(double)
		}
	}
	return narrow(product, args), nil
}

func divide(a, b value) (value, error) {
	switch {
	case anyNullish(a, b):
		return null()
	case !a.IsNumber() || !b.IsNumber():
		return fail(mongoerr.TypeMismatch, "$divide only supports numeric types, not %s and %s", a.Type, b.Type)
	case !b.Truthy():
		return fail(mongoerr.BadValue, "can't $divide by zero")
	}
	return number.Divide(a, b), nil
}

func mod(a, b value) (value, error) {
	switch {
	case anyNullish(a, b):
		return null()
	case !a.IsNumber() || !b.IsNumber():
		return fail(mongoerr.ModNotNumber, "$mod only supports numeric types, not %s and %s", a.Type, b.Type)
	case !b.Truthy() && number.Wider(a.Type, b.Type) == rawbson.TypeDecimal:
		return fail(mongoerr.ModByDecimalZero, "can't $mod by zero")
	case !b.Truthy():
		return fail(mongoerr.ModByZero, "can't $mod by zero")
	}
	return number.Mod(a, b), nil
}

func pow(base, exponent value) (value, error) {
	switch {
	case anyNullish(base, exponent):
		return null()
	case !base.IsNumber():
		return fail(mongoerr.PowBaseNotNumber, "$pow's base must be numeric, not %s", base.Type)
	case !exponent.IsNumber():
		return fail(mongoerr.PowExponentNotNumber, "$pow's exponent must be numeric, not %s", exponent.Type)
	case !base.Truthy() && math.Signbit(number.Float(exponent)) &&
		(exponent.Truthy() || number.Wider(base.Type, exponent.Type) == rawbson.TypeDecimal):
		return fail(mongoerr.PowZeroToNegative, "$pow cannot take a base of 0 and a negative exponent")
	}
	return number.Pow(base, exponent), nil
}

func positiveOrNaN(v value) bool { return v.IsNaN() || compareTo(v, 0) > 0 }

func logarithm(v, base value) (value, error) {
	switch {
	case anyNullish(v, base):
		return null()
	case !v.IsNumber():
		return fail(mongoerr.LogNotNumber, "$log's argument must be numeric, not %s", v.Type)
	case !base.IsNumber():
		return fail(mongoerr.LogBaseNotNumber, "$log's base must be numeric, not %s", base.Type)
	case !positiveOrNaN(v):
		return fail(mongoerr.LogNotPositive,
			"$log's argument must be a positive number, but is %s", shortFloat(number.Float(v)))
	case !positiveOrNaN(base) || compareTo(base, 1) == 0:
		return fail(mongoerr.LogBaseInvalid,
			"$log's base must be a positive number not equal to 1, but is %s", shortFloat(number.Float(base)))
	case v.IsNaN() || base.IsNaN():
		return rawbson.Double(math.NaN()), nil
	case number.Wider(v.Type, base.Type) == rawbson.TypeDecimal:
		v, base = number.ToDecimal(v), number.ToDecimal(base)
	}
	return number.Divide(number.Ln.Of(v), number.Ln.Of(base)), nil
}

func ofPositive(code mongoerr.Code, op string, f func(value) value) func(value) (value, error) {
	return func(v value) (value, error) {
		switch {
		case v.IsNaN():
			return rawbson.Double(math.NaN()), nil
		case !positiveOrNaN(v):
			return fail(code, "%s's argument must be a positive number, but is %s", op, shortFloat(number.Float(v)))
		}
		return f(v), nil
	}
}

func abs(v value) (value, error) {
	if v, ok := number.Abs(v); ok {
		return v, nil
	}
	return fail(mongoerr.AbsOverflow, "can't take $abs of long long min")
}

func sqrt(v value) (value, error) {
	if !v.IsNaN() && compareTo(v, 0) < 0 {
		return fail(mongoerr.SqrtNegative, "$sqrt's argument must be greater than or equal to 0")
	}
	return number.Sqrt(v), nil
}

func rounding(op string, mode number.Rounding) function {
	return func(args []value) (value, error) {
		if !args[0].Nullish() && !args[0].IsNumber() {
			return fail(mongoerr.RoundNotNumber, "%s only supports numeric types, not %s", op, args[0].Type)
		}
		if anyNullish(args...) {
			return null()
		}
		places, err := roundingPlaces(op, args[1:])
		if err != nil {
			return value{}, err
		}
		rounded, ok := number.Round(args[0], int32(places), mode)
		if !ok {
			return fail(mongoerr.RoundOverflow,
				"invalid conversion from Decimal128 result in %s resulting from arguments: [%s, %d]",
				op, Describe(args[0]), places)
		}
		return rounded, nil
	}
}

// roundingPlaces reads the optional second operand of $round or $trunc.
func roundingPlaces(op string, rest []value) (int64, error) {
	const least, most = -20, 100
	if len(rest) == 0 {
		return 0, nil
	}
	places, err := coerceToLong(rest[0])
	switch _, isInt := asInt32(rest[0]); {
	case err != nil:
	case !isInt:
		err = mongoerr.New(mongoerr.RoundPlacesNotInteger, "precision argument to  %s must be a integral value", op)
	case places < least || places > most:
		err = mongoerr.New(mongoerr.RoundPlacesOutOfRange,
			"cannot apply %s with precision value %d value must be in [%d, %d]", op, places, least, most)
	}
	return places, err
}

func bitwise(op string, identity int64, combine func(a, b int64) int64) function {
	return func(args []value) (value, error) {
		t, bits := rawbson.TypeInt32, identity
		for _, v := range args {
			switch {
			case v.Nullish():
				return null()
			case !number.IsInteger(v.Type):
				return fail(mongoerr.TypeMismatch, "%s only supports int and long operands.", op)
			}
			n, _ := v.AsInt64()
			t, bits = number.Wider(t, v.Type), combine(bits, n)
		}
		return number.Integer(t, bits), nil
	}
}

func bitNot(v value) (value, error) {
	if !number.IsInteger(v.Type) {
		return fail(mongoerr.TypeMismatch, "$bitNot only supports int and long, not: %s.", v.Type)
	}
	n, _ := v.AsInt64()
	return number.Integer(v.Type, ^n), nil
}

func parseRand(c *compiler, op string, arg value) Expr {
	if !arg.IsContainer() {
		return c.fail(wantObject(op))
	}
	if !arg.Doc().IsEmpty() {
		return c.failf(mongoerr.RandHasArguments, "$rand does not currently accept arguments")
	}
	return evalFunc(func(rawbson.Doc) (value, error) { return rawbson.Double(rand.Float64()), nil })
}

// within parses a function that is defined only on an interval.
func within(interval string, contains func(value) bool, f number.Function) parser {
	return func(c *compiler, op string, arg value) Expr {
		return numeric(func(v value) (value, error) {
			if v.IsNaN() || contains(v) {
				return f.Of(v), nil
			}
			if number.IsInteger(v.Type) {
				v = rawbson.Double(number.Float(v))
			}
			return fail(mongoerr.TrigonometryOutOfDomain,
				"cannot apply %s to %s, value must be in %s", op, Describe(v), interval)
		})(c, op, arg)
	}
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
