// Package granularity rounds the boundaries of $bucketAuto to a series of preferred numbers.
package granularity

import (
	"math"
	"sort"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

// A Series is a set of positive numbers, with none least or greatest.
type Series struct {
	decade []float64 // repeated at each power of ten; nil for the powers of two
}

// Parse returns the series with a name such as "R10" or "POWERSOF2".
func Parse(name string) (*Series, error) {
	decade := decadeOf(name)
	if decade == nil && name != "POWERSOF2" {
		return nil, mongoerr.New(mongoerr.GranularityUnknown, "Unknown rounding granularity '%s'", name)
	}
	return &Series{decade}, nil
}

// Check returns an error unless v can be rounded.
func Check(v rawbson.Value) error {
	const only = "$bucketAuto can specify a 'granularity' with "
	switch {
	case !v.IsNumber():
		return mongoerr.New(mongoerr.GranularityValueNotNumber,
			only+"numeric boundaries only, but found a value with type: %s", v.Type)
	case v.IsNaN():
		return mongoerr.New(mongoerr.GranularityValueNaN, only+"numeric boundaries only, but found a NaN")
	case less(v, rawbson.Int32(0)):
		return mongoerr.New(mongoerr.GranularityValueNegative,
			only+"non-negative numbers only, but found a negative number")
	}
	return nil
}

// Above returns the least number of the series that is greater than v, which must pass [Check].
// Zero and infinity stay as they are.
func (s *Series) Above(v rawbson.Value) rawbson.Value {
	_, above := s.around(v, func(member, v rawbson.Value) bool { return !less(v, member) })
	return above
}

// Below is like [Series.Above], for the greatest number that is less than v.
func (s *Series) Below(v rawbson.Value) rawbson.Value {
	below, _ := s.around(v, less)
	return below
}

func less(a, b rawbson.Value) bool { return sortkey.Compare(a, b) < 0 }

// A precedence says whether a member of a series counts as before v.
type precedence func(member, v rawbson.Value) bool

// around returns the last member that precedes v, and the one after it.
func (s *Series) around(v rawbson.Value, precedes precedence) (below, above rawbson.Value) {
	switch {
	case !v.Truthy() || number.IsInf(v):
		return v.Clone(), v.Clone()
	case s.decade == nil:
		return powersAround(v, precedes)
	}
	// The scale is found a factor at a time, which gives the rounding errors that mongod has.
	ten, scale := rawbson.Int32(10), rawbson.Double(1)
	if v.Type == rawbson.TypeDecimal {
		scale = number.ToDecimal(rawbson.Int32(1))
	}
	member := func(i int) rawbson.Value { return number.Multiply(rawbson.Double(s.decade[i]), scale) }
	last := len(s.decade) - 1
	for precedes(member(last), v) {
		below = member(last)
		scale = number.Multiply(scale, ten)
	}
	for below.Missing() && !precedes(member(0), v) {
		above = member(0)
		scale = number.Divide(scale, ten)
	}
	i := sort.Search(len(s.decade), func(i int) bool { return !precedes(member(i), v) })
	if i > 0 {
		below = member(i - 1)
	}
	if i <= last {
		above = member(i)
	}
	return below, above
}

func powersAround(v rawbson.Value, precedes precedence) (below, above rawbson.Value) {
	two := rawbson.Int32(2)
	if v.Type == rawbson.TypeDecimal {
		two = number.ToDecimal(two)
	}
	power := func(n int32) rawbson.Value { return number.Pow(two, rawbson.Int32(n)) }
	n := int32(number.Float(number.Log10(v)) / math.Log10(2)) // It is off by one at most.
	for !precedes(power(n), v) {
		n--
	}
	for precedes(power(n+1), v) {
		n++
	}
	return power(n), power(n + 1)
}
