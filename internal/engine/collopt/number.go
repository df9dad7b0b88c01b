package collopt

import (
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
	n, numeric := v.Truncated()
	if !numeric && !v.Missing() {
		r.wrongType(name, v, rawbson.TypeInt64)
	}
	return n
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
