package plan

import (
	"math"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/lang/regex"
)

// maxIntersections is how many conditions on one path narrow its bounds. Each
// copies them, so thousands of $ne would take quadratic time.
const maxIntersections = 32

// fieldBounds combines what the conditions say about one path. Over an array each
// condition may be met by another element, so only one of them can be used.
func fieldBounds(conditions []query.Condition, path string, multikey bool) (found bounds, ok bool) {
	intersections := 0
	for _, c := range conditions {
		b, known := conditionBounds(c, path, multikey)
		switch {
		case !known:
		case !ok, multikey && b.allPoints() && (!found.allPoints() || len(b) < len(found)):
			found, ok = b, true
		case !multikey:
			found = found.intersect(b)
			if intersections++; intersections == maxIntersections {
				return found, true
			}
		}
	}
	return found, ok
}

func conditionBounds(c query.Condition, path string, multikey bool) (bounds, bool) {
	switch {
	case c.Op == query.OpOr:
		var intervals []interval
		for _, branch := range c.Children {
			b, ok := fieldBounds(conjuncts(nil, branch), path, multikey)
			if !ok {
				return nil, false
			}
			intervals = append(intervals, b...)
		}
		return union(intervals), true
	case c.Op == query.OpNone && !multikey:
		return negatedBounds(c.Children, path)
	case c.Op == query.OpElemMatch && c.Path != "":
		return elementBounds(c, path)
	case c.Path != path, multikey && (c.Op == query.OpExprEq || c.Op == query.OpExprGte || c.Op == query.OpExprLte):
		return nil, false
	}
	return boundsOf(c)
}

// negatedBounds returns the keys at path that are left if none of the conditions holds.
func negatedBounds(conditions []query.Condition, path string) (bounds, bool) {
	var excluded []interval
	absent, known := false, false
	for _, c := range conditions {
		if c.Path != path {
			continue
		}
		if c.Op == query.OpExists {
			absent = true
		} else if meeting, sure := sureBounds(c); sure {
			excluded, known = append(excluded, meeting...), true
		}
	}
	switch {
	case absent:
		return union(excluded).complement().intersect(bounds{point(rawbson.Null())}), true
	case known:
		return union(excluded).complement(), true
	}
	return nil, false
}

// elementBounds looks into an $elemMatch on path, or on an array that path passes through.
func elementBounds(c query.Condition, path string) (bounds, bool) {
	inner := conjuncts(nil, query.Condition{Op: query.OpAnd, Children: c.Children})
	if path == c.Path {
		return fieldBounds(inner, "", false) // One element meets them all.
	}
	if n := len(c.Path); len(path) > n && path[n] == '.' && path[:n] == c.Path {
		return fieldBounds(inner, path[n+1:], true)
	}
	return nil, false
}

// boundsOf returns intervals that hold a key of every document that meets c, or
// false if it knows none. They may hold more: the filter has the last word.
func boundsOf(c query.Condition) (bounds, bool) {
	switch c.Op {
	case query.OpEq:
		return union(appendEqual(nil, c.Value)), true
	case query.OpExprEq:
		return union(appendEqual(nil, c.Value)), !c.Value.Missing() && c.Value.Type != rawbson.TypeUndefined
	case query.OpExprGte, query.OpExprLte:
		if !plain(c.Value) { // An index has null for a missing field, which expressions put below null.
			return nil, false
		}
		i, at := everything()[0], point(c.Value)
		if c.Op == query.OpExprGte {
			i.low = at.low
		} else {
			i.high = at.high
		}
		return bounds{i}, true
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
	case query.OpType:
		var intervals []interval
		for _, t := range c.Types() {
			if t == rawbson.TypeArray {
				return nil, false
			}
			intervals = append(intervals, wholeClass(t))
		}
		return union(intervals), true
	}
	return nil, false
}

// sureBounds returns keys that only documents that meet c have, in a field without arrays.
func sureBounds(c query.Condition) (bounds, bool) {
	plainOrNull := func(v rawbson.Value) bool { return plain(v) || v.Type == rawbson.TypeNull }
	switch {
	case exact(c):
		return boundsOf(c)
	case c.Op == query.OpEq && c.Value.Type == rawbson.TypeNull:
		return bounds{point(c.Value)}, true
	case c.Op == query.OpIn && every(c.Value.Doc().Values(), plainOrNull):
		b, _ := boundsOf(c)
		return b.intersect(bounds{wholeClass(rawbson.TypeUndefined)}.complement()), true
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
	case rawbson.TypeArray, rawbson.TypeUndefined:
		return nil, false // These compare with whole arrays.
	case rawbson.TypeMinKey, rawbson.TypeMaxKey:
		return everything(), true // These compare across types.
	case rawbson.TypeNull:
		return union(appendEqual(nil, v)), true
	}
	i, at := wholeClass(v.Type), point(v)
	if v.IsNaN() {
		return bounds{at}, true
	}
	if v.IsNumber() { // No number is above or below NaN.
		i.low, i.high = point(rawbson.Double(math.Inf(-1))).low, point(rawbson.Double(math.Inf(1))).high
	}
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
	if i.low.compare(i.high) >= 0 {
		return nil, true
	}
	return bounds{i}, true
}
