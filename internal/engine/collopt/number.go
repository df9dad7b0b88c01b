package collopt

import (
	"math"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// flag reads a bool, for which a number may stand.
func (r reader) flag(name string) bool {
	if v := r.get(name); v.IsNumber() {
		return v.Truthy()
	}
	return r.typed(name, rawbson.TypeBool).Truthy()
}

// integer reads a number of any type, cutting off its fraction.
func (r reader) integer(name string) int64 {
	v := r.get(name)
	if n, exact := v.AsInt64(); exact || v.Missing() {
		return n
	}
	switch f, numeric := v.AsFloat64(); {
	case !numeric:
		r.wrongType(name, v, rawbson.TypeInt64)
	case f >= math.MaxInt64:
		return math.MaxInt64
	case f <= math.MinInt64:
		return math.MinInt64
	case !math.IsNaN(f):
		return int64(f)
	}
	return 0
}

func (r reader) integerWithin(name string, least, most int64) int64 {
	n := r.integer(name)
	switch {
	case !r.has(name):
	case n < least:
		r.fail(mongoerr.BadValue, "BSON field '%s' value must be >= %d, actual value '%d'", name, least, n)
	case n > most:
		r.fail(mongoerr.BadValue, "BSON field '%s' value must be <= %d, actual value '%d'", name, most, n)
	}
	return n
}

func (r reader) require(names ...string) {
	for _, name := range names {
		if !r.has(name) {
			r.fail(mongoerr.IDLFailedToParse, "BSON field '%s.%s' is missing but a required field", r.owner, name)
		}
	}
}
