package window

import (
	"math"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/calendar"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

// compileCurve compiles what $derivative and $integral share: an input that is a function
// of the sort value. It returns the length of their unit in milliseconds, or 0 if they have none.
func (c compiler) compileCurve(op call, s *summary) (unitMillis int64, err error) {
	args, err := op.arguments("input", "unit")
	if err != nil {
		return 0, err
	}
	unit, err := parseUnit(args[1])
	if err != nil {
		return 0, err
	}
	if unit != nil {
		unitMillis, _ = calendar.UTC().Add(0, *unit, 1)
		if week := int64(7 * 24 * 3_600_000); unitMillis > week {
			return 0, mongoerr.New(mongoerr.WindowUnitTooLarge, "unit must be 'week' or smaller")
		}
	}
	s.input, err = expr.Compile(args[0], c.scope)
	if err != nil {
		return 0, err
	}
	s.sortValue, err = c.sortValue()
	return unitMillis, err
}

// difference returns a - b for two numbers, or in milliseconds for two dates.
func difference(a, b value) (value, error) {
	switch {
	case a.IsNumber() && b.IsNumber():
		return number.Subtract(a, b), nil
	case a.Type == rawbson.TypeDate && b.Type == rawbson.TypeDate:
		return number.Subtract(rawbson.Int64(a.Int64()), rawbson.Int64(b.Int64())), nil
	}
	return value{}, mongoerr.New(mongoerr.TypeMismatch, "can't $subtract %s from %s", b.Type, a.Type)
}

func compileDerivative(c compiler, op call, s *summary) error {
	unitMillis, err := c.compileCurve(op, s)
	if err == nil && op.window.Missing() {
		return invalid("$derivative requires explicit window bounds")
	}
	s.newState = view(func(window []entry) (value, error) {
		if len(window) == 0 {
			return rawbson.Null(), nil
		}
		return slope(&window[0], last(window), unitMillis)
	}).newState
	return err
}

func slope(from, to *entry, unitMillis int64) (value, error) {
	for _, x := range [...]value{from.sortValue, to.sortValue} {
		switch isDate := x.Type == rawbson.TypeDate; {
		case unitMillis > 0 && !isDate:
			return value{}, mongoerr.New(mongoerr.DerivativeSortNotDate,
				"$derivative with 'unit' expects the sortBy field to be a Date")
		case unitMillis == 0 && isDate:
			return value{}, mongoerr.New(mongoerr.DerivativeNeedsUnit,
				"$derivative where the sortBy is a Date requires an 'unit'")
		case unitMillis == 0 && !x.IsNumber():
			return value{}, mongoerr.New(mongoerr.DerivativeSortNotNumber,
				"$derivative (with no 'unit') expects the sortBy field to be numeric")
		}
	}
	if from.input.Nullish() || to.input.Nullish() {
		return value{}, mongoerr.New(mongoerr.DerivativeInputNull, "$derivative input must not be null or missing")
	}
	rise, err := difference(to.input, from.input)
	if err != nil {
		return value{}, err
	}
	run, err := difference(to.sortValue, from.sortValue)
	if err != nil || !run.Truthy() {
		return rawbson.Null(), err
	}
	perStep := number.Divide(rise, run)
	if unitMillis == 0 {
		return perStep, nil
	}
	return number.Multiply(perStep, rawbson.Int64(unitMillis)), nil
}

func compileIntegral(c compiler, op call, s *summary) error {
	unitMillis, err := c.compileCurve(op, s)
	s.admit = func(e *entry, _ rawbson.Doc) (bool, error) {
		switch isDate := e.sortValue.Type == rawbson.TypeDate; {
		case !e.input.IsNumber() || !isDate && !e.sortValue.IsNumber():
			return false, mongoerr.New(mongoerr.IntegralInputWrongType,
				"$integral requires a numeric input, and a sortBy field that is numeric or a Date")
		case unitMillis > 0 && !isDate:
			return false, mongoerr.New(mongoerr.IntegralSortNotDate,
				"$integral with 'unit' expects the sortBy field to be a Date")
		case unitMillis == 0 && isDate:
			return false, mongoerr.New(mongoerr.IntegralSortNotNumber,
				"$integral (with no 'unit') expects the sortBy field to be numeric")
		}
		return true, nil
	}
	s.newState = func() state { return &integral{unitMillis: unitMillis} }
	return err
}

// An integral adds up the trapezoids between neighbouring entries.
type integral struct {
	unitMillis int64
	areas      movingSum
	nans       int // entries with a NaN
}

func (e *entry) hasNaN() bool { return e.input.IsNaN() || e.sortValue.IsNaN() }

func (s *integral) size() int { return 0 }

func (s *integral) add(window []entry) error {
	if last(window).hasNaN() {
		s.nans++
	}
	if n := len(window); n > 1 {
		s.areas.update(trapezoid(&window[n-2], &window[n-1]), entering)
	}
	return nil
}

func (s *integral) remove(window []entry) {
	if window[0].hasNaN() {
		s.nans--
	}
	if len(window) > 1 {
		s.areas.update(trapezoid(&window[0], &window[1]), leaving)
	}
}

func trapezoid(from, to *entry) value {
	if from.hasNaN() || to.hasNaN() {
		return rawbson.Int32(0)
	}
	width, _ := difference(to.sortValue, from.sortValue) // Only numbers or only dates are admitted.
	return number.Divide(number.Multiply(number.Add(from.input, to.input), width), rawbson.Double(2))
}

func (s *integral) result(window []entry) (value, error) {
	switch {
	case len(window) == 0:
		return rawbson.Null(), nil
	case s.nans > 0:
		return rawbson.Double(math.NaN()), nil
	case s.unitMillis > 0:
		return number.Divide(s.areas.total(), rawbson.Int64(s.unitMillis)), nil
	}
	return s.areas.total(), nil
}
