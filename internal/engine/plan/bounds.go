package plan

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/storage"
)

// bounds is a set of intervals that are in order, apart and not empty. At most one of its fields is set.
type bounds struct {
	intervals []interval
	points    []rawbson.Value // lets the values of an $in serve as bounds without a copy
}

func spanning(intervals ...interval) bounds { return bounds{intervals: intervals} }

func only(v rawbson.Value) bounds { return bounds{points: []rawbson.Value{v}} }

func (b bounds) len() int { return len(b.intervals) + len(b.points) }

func (b bounds) at(n int) interval {
	if b.intervals != nil {
		return b.intervals[n]
	}
	return around(&b.points[n], oneValue)
}

// keys returns the keys that start with r.Start and go on with the nth interval in the order of the index.
// It reuses the memory of r.
func (b bounds) keys(n int, descending bool, r storage.Range) storage.Range {
	const usualSize = 32
	i := b.at(n)
	if descending {
		i = b.at(b.len() - 1 - n)
		i.low, i.high = i.high, i.low
	}
	r.End = append(slices.Grow(r.End[:0], usualSize), r.Start...)
	r.End = i.high.appendKey(r.End, descending)
	r.Start = i.low.appendKey(slices.Grow(r.Start, usualSize), descending)
	return r
}

func (b bounds) allPoints() bool { return every(b.intervals, interval.isPoint) }

// holdsNull reports whether b holds the key that a missing field has.
func (b bounds) holdsNull() bool { return only(rawbson.Null()).within(b) }

// within reports whether each interval of b lies in one of outer.
func (b bounds) within(outer bounds) bool {
	candidate := 0
	for n := range b.len() {
		i := b.at(n)
		for candidate < outer.len() && outer.at(candidate).high.compare(i.high) < 0 {
			candidate++
		}
		if candidate == outer.len() || outer.at(candidate).low.compare(i.low) > 0 {
			return false
		}
	}
	return true
}

// complement returns the values that b does not hold.
func (b bounds) complement() bounds {
	gaps := make([]interval, 0, b.len()+1)
	rest := allValues()
	for n := range b.len() {
		gaps = append(gaps, interval{rest.low, b.at(n).low})
		rest.low = b.at(n).high
	}
	return spanning(slices.DeleteFunc(append(gaps, rest), interval.isEmpty)...)
}

func (b bounds) intersect(other bounds) bounds {
	both := make([]interval, 0, b.len()+other.len())
	for m, n := 0, 0; m < b.len() && n < other.len(); {
		common, i := b.at(m), other.at(n)
		if i.low.compare(common.low) > 0 {
			common.low = i.low
		}
		if i.high.compare(common.high) < 0 {
			common.high = i.high
			n++
		} else {
			m++
		}
		if !common.isEmpty() {
			both = append(both, common)
		}
	}
	return spanning(both...)
}

// union returns the values that any of the parts holds, or false if the command is interrupted.
func union(check *interrupt.Checker, parts ...bounds) (bounds, bool) {
	if len(parts) == 1 {
		return parts[0], true
	}
	total := 0
	for _, b := range parts {
		total += b.len()
	}
	all := make([]interval, 0, total)
	for _, b := range parts {
		for n := range b.len() {
			all = append(all, b.at(n))
		}
	}
	if interrupt.Sort(check, all, func(a, b interval) int { return a.low.compare(b.low) }) != nil {
		return bounds{}, false
	}
	merged := all[:0]
	for _, next := range all {
		last := len(merged) - 1
		if last < 0 || merged[last].high.compare(next.low) <= 0 {
			merged = append(merged, next)
		} else if merged[last].high.compare(next.high) < 0 {
			merged[last].high = next.high
		}
	}
	return spanning(merged...), true
}
