package aggregate

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/granularity"
)

// A rounding gives the buckets of one run of $bucketAuto boundaries from a series.
type rounding struct {
	series   *granularity.Series
	boundary rawbson.Value // between the last bucket and the next; missing before the first
}

// finish adds to g the documents below the boundary that follows its greatest value, and returns its boundaries.
func (r *rounding) finish(g *group, docs *sortedDocs, least, greatest rawbson.Value) (
	lower, upper rawbson.Value, err error,
) {
	lower, upper = r.boundary, r.series.Above(greatest)
	if lower.Missing() {
		lower = r.series.Below(least)
	}
	for err == nil && docs.more && sortkey.Compare(docs.value, upper) < 0 {
		err = docs.addTies(g)
	}
	if !upper.Truthy() && docs.more { // No number of a series is the first after zero.
		upper = r.series.Below(docs.value)
	}
	r.boundary = upper
	return lower, upper, err
}
