package window

import (
	"math"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

// A movingSum is a sum whose terms can be taken out again. Its type is
// the narrowest that suits the terms that are left. The zero movingSum is empty.
type movingSum struct {
	finite                number.Sum
	count                 int64
	doubles, decimals     int64
	nans, highest, lowest int64 // the terms that are not finite
}

// Whether a term enters a sum or leaves it.
const (
	entering = 1
	leaving  = -1
)

// update adds or removes a number.
func (s *movingSum) update(v value, direction int64) {
	s.count += direction
	switch v.Type {
	case rawbson.TypeDouble:
		s.doubles += direction
	case rawbson.TypeDecimal:
		s.decimals += direction
	}
	switch {
	case v.IsNaN():
		s.nans += direction
	case number.IsInf(v) && number.Float(v) > 0:
		s.highest += direction
	case number.IsInf(v):
		s.lowest += direction
	case direction == entering:
		s.finite.Add(v)
	default:
		s.finite.Add(number.Multiply(v, rawbson.Int32(-1)))
	}
}

func (s *movingSum) total() value {
	switch {
	case s.nans > 0 || s.highest > 0 && s.lowest > 0:
		return s.widened(math.NaN())
	case s.highest > 0:
		return s.widened(math.Inf(1))
	case s.lowest > 0:
		return s.widened(math.Inf(-1))
	}
	total := s.finite.Total()
	if s.decimals != 0 {
		return total
	}
	if s.doubles == 0 {
		if n, fits := number.ToInt64(total, number.HalfEven); fits {
			return rawbson.Int(n)
		}
	}
	return rawbson.Double(number.Float(total))
}

// widened returns x as a decimal if a term is one.
func (s *movingSum) widened(x float64) value {
	if s.decimals != 0 {
		return number.ToDecimal(rawbson.Double(x))
	}
	return rawbson.Double(x)
}

func (s *movingSum) mean() value {
	if s.count == 0 {
		return rawbson.Null()
	}
	return number.Divide(s.total(), rawbson.Int64(s.count))
}

func isFinite(v value) bool { return !v.IsNaN() && !number.IsInf(v) }
