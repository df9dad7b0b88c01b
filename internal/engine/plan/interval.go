package plan

import (
	"bytes"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

// An edge is a cut in the order of keys: just before or just after all the keys
// that start with a prefix.
type edge struct {
	prefix []byte
	after  bool
	value  rawbson.Value // for explain; missing at the edge of a type class
	class  rawbson.Type  // a type of that class
}

// appendTo appends the least key that is not before the cut. The result is nil
// if there is none.
func (e edge) appendTo(dst []byte) []byte {
	dst = append(dst, e.prefix...)
	if !e.after {
		return dst
	}
	for i := len(dst) - 1; i >= 0; i-- {
		if dst[i]++; dst[i] != 0 {
			return dst[:i+1]
		}
	}
	return nil
}

func (e edge) compare(other edge) int {
	n := min(len(e.prefix), len(other.prefix))
	if c := bytes.Compare(e.prefix[:n], other.prefix[:n]); c != 0 {
		return c
	}
	// One prefix holds the other, so its two edges lie outside the other's.
	switch {
	case len(e.prefix) == len(other.prefix) && e.after == other.after:
		return 0
	case len(e.prefix) <= len(other.prefix) && e.after, len(e.prefix) > len(other.prefix) && !other.after:
		return 1
	}
	return -1
}

// inverted returns the same cut among descending keys.
func (e edge) inverted() edge {
	e.prefix = bytes.Clone(e.prefix)
	sortkey.Invert(e.prefix)
	e.after = !e.after
	return e
}

// An interval holds the values of one field between two edges.
type interval struct {
	low, high edge
	point     bool // it holds one value
}

func between(prefix []byte, v rawbson.Value) interval {
	return interval{low: edge{prefix: prefix, value: v}, high: edge{prefix: prefix, after: true, value: v}}
}

func point(v rawbson.Value) interval {
	i := between(sortkey.Append(make([]byte, 0, len(v.Data)+8), v), v)
	i.point = true
	return i
}

func wholeClass(t rawbson.Type) interval {
	i := between([]byte{byte(sortkey.ClassOf(t))}, rawbson.Value{})
	i.low.class, i.high.class = t, t
	return i
}

// bounds is a set of intervals, in order and apart.
type bounds []interval

func everything() bounds {
	return bounds{{low: point(rawbson.Value{Type: rawbson.TypeMinKey}).low, high: point(rawbson.Value{Type: rawbson.TypeMaxKey}).high}}
}

// complement returns the values that b does not hold.
func (b bounds) complement() bounds {
	var gaps bounds
	rest := everything()[0]
	for _, i := range b {
		gaps = append(gaps, interval{low: rest.low, high: i.low})
		rest.low = i.high
	}
	return slices.DeleteFunc(append(gaps, rest), func(i interval) bool { return i.low.compare(i.high) >= 0 })
}

func (b bounds) within(outer bounds) bool { return len(b.intersect(outer.complement())) == 0 }

// stored returns the intervals as they lie in an index.
func (b bounds) stored(descending bool) []interval {
	if !descending {
		return b
	}
	inverted := make([]interval, len(b))
	for n, i := range b {
		inverted[len(b)-1-n] = interval{low: i.high.inverted(), high: i.low.inverted()}
	}
	return inverted
}

func (b bounds) allPoints() bool {
	return !slices.ContainsFunc(b, func(i interval) bool { return !i.point })
}

// holdsNull reports whether b holds the key that a missing field has.
func (b bounds) holdsNull() bool { return len(b.intersect(bounds{point(rawbson.Null())})) > 0 }

func union(intervals []interval) bounds {
	slices.SortFunc(intervals, func(a, b interval) int { return a.low.compare(b.low) })
	merged := bounds(intervals[:0])
	for _, next := range intervals {
		if len(merged) == 0 || merged[len(merged)-1].high.compare(next.low) <= 0 {
			merged = append(merged, next)
		} else if last := &merged[len(merged)-1]; last.high.compare(next.high) < 0 {
			last.high, last.point = next.high, false
		}
	}
	return merged
}

func (b bounds) intersect(other bounds) bounds {
	both := bounds{}
	for len(b) > 0 && len(other) > 0 {
		x, y := b[0], other[0]
		common := interval{x.low, x.high, x.point || y.point}
		if y.low.compare(x.low) > 0 {
			common.low = y.low
		}
		if y.high.compare(x.high) < 0 {
			common.high, other = y.high, other[1:]
		} else {
			b = b[1:]
		}
		if common.low.compare(common.high) < 0 {
			both = append(both, common)
		}
	}
	return both
}
