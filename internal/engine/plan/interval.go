package plan

import (
	"bytes"
	"slices"

	"github.com/dozen/dozen/internal/engine/query"
	"github.com/dozen/dozen/internal/engine/regex"
	"github.com/dozen/dozen/internal/rawbson"
	"github.com/dozen/dozen/internal/sortkey"
)

// An edge is a cut in the order of keys: just before or just after all the keys
// that start with a prefix.
type edge struct {
	prefix []byte
	after  bool
	value  rawbson.Value // for explain; missing at the edge of a type class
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
	return interval{low: edge{prefix, false, v}, high: edge{prefix, true, v}}
}

func point(v rawbson.Value) interval {
	i := between(sortkey.Append(make([]byte, 0, len(v.Data)+8), v), v)
	i.point = true
	return i
}

func wholeClass(t rawbson.Type) interval {
	return between([]byte{byte(sortkey.ClassOf(t))}, rawbson.Value{})
}

// bounds is a set of intervals, in order and apart.
type bounds []interval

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

// boundsOf returns intervals that hold a key of every document that meets c, or
// false if it knows none. They may hold more: the filter has the last word.
func boundsOf(c query.Condition) (bounds, bool) {
	switch c.Op {
	case query.OpEq:
		return union(appendEqual(nil, c.Value)), true
	case query.OpExprEq:
		return union(appendEqual(nil, c.Value)), !c.Value.Missing() && c.Value.Type != rawbson.TypeUndefined
	case query.OpIn:
		var intervals []interval
		for _, v := range c.Value.Doc().All() {
			if v.Type == rawbson.TypeRegex {
				intervals = appendMatching(intervals, v)
			} else {
				intervals = appendEqual(intervals, v)
			}
		}
		return union(intervals), true
	case query.OpRegex:
		return union(appendMatching(nil, c.Value)), true
	case query.OpGt, query.OpGte, query.OpLt, query.OpLte:
		return boundsOfComparison(c.Op, c.Value)
	}
	return nil, false
}

func appendEqual(dst []interval, v rawbson.Value) []interval {
	undefined := rawbson.Value{Type: rawbson.TypeUndefined}
	switch {
	case v.Type == rawbson.TypeNull, v.Type == rawbson.TypeArray && v.Doc().IsEmpty():
		dst = append(dst, point(undefined))
	case v.Type == rawbson.TypeArray:
		dst = append(dst, point(v.Doc().First().Value)) // An equal array is indexed by its elements.
	}
	return append(dst, point(v))
}

// appendMatching covers the strings that a pattern can match, and a stored copy of the pattern.
func appendMatching(dst []interval, pattern rawbson.Value) []interval {
	prefix := regex.Prefix(pattern.Regex())
	return append(dst, between(sortkey.AppendStringPrefix(nil, []byte(prefix)), rawbson.String(prefix)), point(pattern))
}

func boundsOfComparison(op query.Op, v rawbson.Value) (bounds, bool) {
	switch v.Type {
	case rawbson.TypeArray, rawbson.TypeMinKey, rawbson.TypeMaxKey, rawbson.TypeUndefined:
		return nil, false // These compare with whole arrays, or across types.
	case rawbson.TypeNull:
		return union(appendEqual(nil, v)), true
	}
	i, at := wholeClass(v.Type), point(v)
	switch op {
	case query.OpGt:
		i.low = at.high
	case query.OpGte:
		i.low = at.low
	case query.OpLt:
		i.high = at.low
	default:
		i.high = at.high
	}
	return bounds{i}, true
}
