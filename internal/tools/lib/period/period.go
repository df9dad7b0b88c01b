// Package period reads dates for all the tools. It also reads the times that people
// type, and turns the period between two of them into bounds on an ObjectId.
package period

import (
	"fmt"
	"math"
	"time"

	"github.com/dozen/dozen/objectid"
)

// A Parser reads times. It accepts:
//
//	2024-01-31T09:30:00+01:00      RFC 3339; seconds and offset optional; a space for the T
//	2024-01-31, 20240131           a day; also 2024/01/31, 31 Jan 2024 and Jan 31, 2024
//	2024-01, 2024                  a month, a year
//	1706689800                     Unix seconds, in nine or ten digits
//	90s, 15m, 1h30m, 7d, 2w, 6mo, 1y   so long ago; after a plus sign, so long ahead
//	now, today, yesterday
//
// Its errors quote the input and name the cause.
type Parser struct {
	Now  time.Time      // what spans count from
	Zone *time.Location // for times without an offset; nil means UTC
}

// Instant returns the time that s names, or its start if s is a day, month or year.
// The time need not be one that an ObjectId can hold.
func (p Parser) Instant(s string) (time.Time, error) {
	named, err := p.parse(s, p.Now)
	return named.start, err
}

// Range returns the bounds of the ids made from one time until before another.
// If to is empty, the period is all of from if that is a day, month or year, and
// otherwise ends now. A span with a plus sign in to counts from from.
func (p Parser) Range(from, to string) (Bounds, error) {
	named, err := p.parse(from, p.Now)
	if err != nil {
		return Bounds{}, err
	}
	switch {
	case to != "":
		return p.Between(from, to)
	case named.end.After(endOfIDs):
		return newBounds(named.start, endOfIDs)
	case !named.end.IsZero():
		return newBounds(named.start, named.end)
	}
	end := p.Now.Truncate(time.Second).Add(time.Second)
	if named.start.Before(endOfIDs) && !named.start.Before(end) {
		return Bounds{}, fmt.Errorf("%q is in the future, so the period cannot end now: give its end too", from)
	}
	return newBounds(named.start, end)
}

// Between returns the bounds of the ids made from the start of since until before
// the start of until. An empty string leaves that side open.
func (p Parser) Between(since, until string) (Bounds, error) {
	from, to, base := time.Unix(0, 0), endOfIDs, p.Now
	if since != "" {
		named, err := p.parse(since, p.Now)
		if err != nil {
			return Bounds{}, err
		}
		from, base = named.start, named.start
	}
	if until != "" {
		named, err := p.parse(until, base)
		if err != nil {
			return Bounds{}, err
		}
		to = named.start
	}
	return newBounds(from, to)
}

// endOfIDs is the instant after the last second that an id can hold.
var endOfIDs = time.Unix(math.MaxUint32+1, 0)

// Bounds select the ObjectIds of a period: {$gte: From, UpperOperator(): To}.
// As ids hold whole seconds, a period is widened to whole seconds.
type Bounds struct {
	From, To objectid.ID

	// Inclusive means that To is in the period. That is so only when the period runs
	// to the end of the last second, in 2106: no id comes after it, so To is the largest id.
	Inclusive bool
}

// UpperOperator returns the query operator for b.To: $lt, or $lte.
func (b Bounds) UpperOperator() string {
	if b.Inclusive {
		return "$lte"
	}
	return "$lt"
}

func newBounds(from, to time.Time) (Bounds, error) {
	first, err := objectid.Min(from)
	if err != nil {
		return Bounds{}, err
	}
	end := to.Add(time.Second - 1).Truncate(time.Second)
	b := Bounds{From: first, Inclusive: end.Equal(endOfIDs)}
	if b.Inclusive {
		b.To, err = objectid.Max(end.Add(-time.Second))
	} else {
		b.To, err = objectid.Min(end)
	}
	if err != nil {
		return Bounds{}, err
	}
	if !from.Before(to) {
		return Bounds{}, fmt.Errorf("the period is empty: its start, %s, is not before its end, %s "+
			"(the end is not included)", from.UTC().Format(time.RFC3339Nano), to.UTC().Format(time.RFC3339Nano))
	}
	return b, nil
}
