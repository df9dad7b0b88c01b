package densify

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/calendar"
	"github.com/dozen/dozen/internal/engine/lang/number"
	"github.com/dozen/dozen/internal/engine/lang/param"
)

// A sequence is the values that each partition is to have.
type sequence struct {
	step         rawbson.Value
	unit         *calendar.Unit // nil for numbers
	extent       extent
	lower, upper rawbson.Value // if the extent is explicit
}

// An extent says where a sequence starts and ends.
type extent int

const (
	explicit    extent = iota // from lower to just before upper
	ofAll                     // from the least value of any document to the greatest
	ofPartition               // from the least value of the partition to its greatest
)

func parseSequence(spec rawbson.Value) (s sequence, err error) {
	doc, err := param.Read("$densify.range", spec, param.Required("bounds"), param.Optional("unit", rawbson.TypeString),
		param.Required("step", rawbson.TypeInt32, rawbson.TypeInt64, rawbson.TypeDouble, rawbson.TypeDecimal))
	if err != nil {
		return s, err
	}
	s.step = doc.Get("step")
	if sortkey.Compare(s.step, rawbson.Int32(0)) <= 0 {
		return s, mongoerr.New(mongoerr.DensifyStepNotPositive,
			"The step parameter in a range statement must be a strictly positive numeric value")
	}
	if name := doc.Get("unit"); !name.Missing() {
		if err := s.setUnit(name.Text()); err != nil {
			return s, err
		}
	}
	err = s.setBounds(doc.Get("bounds"))
	return s, err
}

func (s *sequence) setUnit(name string) error {
	amount, isWhole := s.step.AsInt64()
	if !isWhole {
		return mongoerr.New(mongoerr.DensifyStepNotWhole,
			"The step parameter in a range statement must be a whole number when densifying a date range")
	}
	unit, err := calendar.ParseUnit(name)
	s.unit, s.step = &unit, rawbson.Int64(amount)
	return err
}

func (s *sequence) setBounds(spec rawbson.Value) error {
	switch {
	case spec.TextOrEmpty() == "full":
		s.extent = ofAll
	case spec.TextOrEmpty() == "partition":
		s.extent = ofPartition
	case spec.Type == rawbson.TypeString:
		return mongoerr.New(mongoerr.DensifyUnknownBounds, "Bounds string must either be 'full' or 'partition'")
	case spec.Type != rawbson.TypeArray:
		return mongoerr.New(mongoerr.DensifyBoundsWrongType, "The bounds in a range statement must be the string "+
			"'full', 'partition', or an ascending array of two numbers or two dates")
	case spec.Doc().Len() != 2:
		return mongoerr.New(mongoerr.DensifyBoundsNotPair,
			"A bounding array in a range statement must have exactly two elements")
	default:
		pair := spec.Doc().Values()
		s.lower, s.upper = pair[0], pair[1]
		return s.checkBounds()
	}
	return nil
}

func (s *sequence) checkBounds() error {
	const mixed = "A bounding array must contain either both dates or both numeric types"
	switch isDate := s.lower.Type == rawbson.TypeDate; {
	case sortkey.Compare(s.lower, s.upper) > 0:
		return mongoerr.New(mongoerr.DensifyBoundsDescend,
			"A bounding array must be an ascending array of either two dates or two numbers")
	case isDate && s.upper.Type != rawbson.TypeDate:
		return mongoerr.New(mongoerr.DensifyBoundsNotBothDates, mixed)
	case isDate && s.unit == nil:
		return mongoerr.New(mongoerr.DensifyDatesWithoutUnit, "A bounding array of dates must specify a unit")
	case isDate:
	case !s.lower.IsNumber():
		return mongoerr.New(mongoerr.DensifyBoundWrongType, "Explicit bounds must be numeric or dates")
	case s.unit != nil:
		return mongoerr.New(mongoerr.DensifyNumbersWithUnit, "Numeric bounds may not have unit parameter")
	case !s.upper.IsNumber():
		return mongoerr.New(mongoerr.DensifyBoundsNotBothNumber, mixed)
	case s.lower.Type != s.upper.Type || s.lower.Type != s.step.Type:
		return mongoerr.New(mongoerr.DensifyBoundsMixTypes,
			"Upper bound, lower bound, and step must all have the same type")
	}
	return nil
}

// checkValue returns an error unless v, from a document, can be in the sequence.
func (s *sequence) checkValue(v rawbson.Value) error {
	switch isDate := v.Type == rawbson.TypeDate; {
	case !isDate && !v.IsNumber():
		return mongoerr.New(mongoerr.DensifyValueWrongType, "Densify field type must be numeric or a date")
	case isDate && s.unit == nil:
		return mongoerr.New(mongoerr.DensifyValueDoesNotFitUnit,
			"Encountered date densify value in collection when step does not have a date unit.")
	case !isDate && s.unit != nil:
		return mongoerr.New(mongoerr.DensifyValueDoesNotFitUnit,
			"Encountered numeric densify value in collection when step has a date unit.")
	}
	return nil
}

// after returns the value that follows v, which is missing if dates have run out. As on mongod each step
// is from the last value, so rounding errors add up, and months that began on a 31st stay on a shorter one's day.
func (s *sequence) after(v rawbson.Value) rawbson.Value {
	if s.unit == nil {
		return number.Add(v, s.step)
	}
	if s.unit.Spans(s.step.Int64()) {
		if millis, ok := calendar.UTC().Add(v.Int64(), *s.unit, s.step.Int64()); ok {
			return rawbson.Date(millis)
		}
	}
	return rawbson.Value{}
}

// has reports whether the sequence reaches v, a result of after.
func (s *sequence) has(v rawbson.Value) bool {
	return !v.Missing() && (s.extent != explicit || sortkey.Compare(v, s.upper) < 0)
}
