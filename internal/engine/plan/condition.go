package plan

import (
	"math"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/lang/regex"
)

const (
	// maxIntersections is how many conditions on one path narrow its bounds. Each
	// copies them, so thousands of $ne would take quadratic time.
	maxIntersections = 32
	// minSharedBounds is the number of intervals from which the indexes on one path share their bounds.
	minSharedBounds = 100
)

// A boundsBuilder turns one list of conditions into bounds. These hold a key of every document that meets
// the conditions, and may hold more. Its methods return false if they know no bounds, as they may also do
// once the command is interrupted.
type boundsBuilder struct {
	check  *interrupt.Checker
	shared map[indexedPath]bounds
}

type indexedPath struct {
	path     string
	multikey bool
}

// indexField is like field, for the builder's own conditions.
func (bb *boundsBuilder) indexField(conditions []query.Condition, path string, multikey bool) (bounds, bool) {
	if b, ok := bb.shared[indexedPath{path, multikey}]; ok {
		return b, true
	}
	b, ok := bb.field(conditions, path, multikey)
	if ok && b.len() >= minSharedBounds {
		if bb.shared == nil {
			bb.shared = map[indexedPath]bounds{}
		}
		bb.shared[indexedPath{path, multikey}] = b
	}
	return b, ok
}

// field combines what the conditions say about one path. Over an array each
// condition may be met by another element, so only one of them can be used.
func (bb *boundsBuilder) field(conditions []query.Condition, path string, multikey bool) (bounds, bool) {
	usable := make([]bounds, 0, 4)
	for _, c := range conditions {
		b, known := bb.condition(c, path, multikey)
		switch {
		case !known:
		case !multikey || len(usable) == 0:
			usable = append(usable, b)
		case b.allPoints() && (b.len() < usable[0].len() || !usable[0].allPoints()):
			usable[0] = b
		}
		if len(usable) > maxIntersections {
			break
		}
	}
	if len(usable) == 0 {
		return bounds{}, false
	}
	// With the longest list last, it is copied only once.
	slices.SortStableFunc(usable, func(a, b bounds) int { return a.len() - b.len() })
	found := usable[0]
	for _, b := range usable[1:] {
		found = found.intersect(b)
	}
	return found, bb.check.CheckAfter(found.len()) == nil
}

func (bb *boundsBuilder) condition(c query.Condition, path string, multikey bool) (bounds, bool) {
	switch {
	case c.Op == query.OpOr:
		return bb.anyOf(c.Children, path, multikey)
	case c.Op == query.OpNone && !multikey:
		return bb.noneOf(c.Children, path)
	case c.Op == query.OpElemMatch && c.Path != "":
		return bb.element(c, path)
	case c.Path != path, multikey && (c.Op == query.OpExprEq || c.Op == query.OpExprGte || c.Op == query.OpExprLte):
		return bounds{}, false
	}
	return bb.operator(c)
}

func (bb *boundsBuilder) anyOf(branches []query.Condition, path string, multikey bool) (bounds, bool) {
	var parts []bounds
	var room [4]query.Condition
	for i, branch := range branches {
		b, ok := bb.field(conjuncts(room[:0], branch), path, multikey)
		if !ok {
			return bounds{}, false
		}
		parts = append(slices.Grow(parts, len(branches)-i), b)
	}
	return union(bb.check, parts...)
}

// noneOf returns the keys at path that are left if none of the conditions holds.
func (bb *boundsBuilder) noneOf(conditions []query.Condition, path string) (bounds, bool) {
	var excluded []bounds
	absent := false
	for _, c := range conditions {
		if c.Path != path {
			continue
		}
		if c.Op == query.OpExists {
			absent = true
		} else if meeting, sure := sureBounds(c); sure {
			excluded = append(excluded, meeting)
		}
	}
	if excluded == nil && !absent {
		return bounds{}, false
	}
	meeting, ok := union(bb.check, excluded...)
	left := meeting.complement()
	if absent {
		left = left.intersect(only(rawbson.Null()))
	}
	return left, ok
}

// element looks into an $elemMatch on path, or on an array that path passes through.
func (bb *boundsBuilder) element(c query.Condition, path string) (bounds, bool) {
	inner := conjuncts(nil, query.Condition{Op: query.OpAnd, Children: c.Children})
	if path == c.Path {
		return bb.field(inner, "", false) // One element meets them all.
	}
	if rest, ok := strings.CutPrefix(path, c.Path+"."); ok {
		return bb.field(inner, rest, true)
	}
	return bounds{}, false
}

// operator returns the bounds of a condition on its own path.
func (bb *boundsBuilder) operator(c query.Condition) (bounds, bool) {
	parts := make([]bounds, 0, 2)
	switch c.Op {
	case query.OpEq, query.OpExprEq:
		if c.Value.Missing() || c.Op == query.OpExprEq && c.Value.Type == rawbson.TypeUndefined {
			return bounds{}, false
		}
		parts = appendOtherKeys(append(parts, only(c.Value)), c.Value)
	case query.OpIn:
		parts = append(parts, bounds{points: c.Sorted()})
		for _, v := range c.Value.Doc().All() {
			if v.Type == rawbson.TypeRegex {
				parts = appendMatching(parts, v)
			} else {
				parts = appendOtherKeys(parts, v)
			}
		}
	case query.OpRegex:
		parts = appendMatching(parts, c.Value)
	case query.OpType:
		for _, t := range c.Types() {
			if t == rawbson.TypeArray {
				return bounds{}, false
			}
			parts = append(parts, spanning(wholeClass(t)))
		}
	case query.OpGt, query.OpGte, query.OpLt, query.OpLte:
		return comparisonBounds(c.Op, c.Value)
	case query.OpExprGte: // An index has null for a missing field, which expressions put below null.
		return spanning(interval{point(c.Value).low, allValues().high}), plain(c.Value)
	case query.OpExprLte:
		return spanning(interval{allValues().low, point(c.Value).high}), plain(c.Value)
	default:
		return bounds{}, false
	}
	return union(bb.check, parts...)
}

// appendOtherKeys appends the key, if any, that a field equal to v may have in place of v itself.
func appendOtherKeys(dst []bounds, v rawbson.Value) []bounds {
	switch {
	case v.Type == rawbson.TypeNull, v.Type == rawbson.TypeArray && v.Doc().IsEmpty():
		return append(dst, only(rawbson.Value{Type: rawbson.TypeUndefined}))
	case v.Type == rawbson.TypeArray:
		return append(dst, only(v.Doc().First().Value)) // An equal array is indexed by its elements.
	}
	return dst
}

// appendMatching appends the strings that a pattern can match, and a stored copy of the pattern.
func appendMatching(dst []bounds, pattern rawbson.Value) []bounds {
	prefix := rawbson.String(regex.Prefix(pattern.Regex()))
	return append(dst, spanning(around(&prefix, stringPrefix), point(pattern)))
}

func comparisonBounds(op query.Op, v rawbson.Value) (bounds, bool) {
	switch {
	case v.Type == rawbson.TypeArray, v.Type == rawbson.TypeUndefined:
		return bounds{}, false // These compare with whole arrays.
	case v.Type == rawbson.TypeMinKey, v.Type == rawbson.TypeMaxKey:
		return spanning(allValues()), true // These compare across types.
	case v.Type == rawbson.TypeNull:
		return bounds{points: []rawbson.Value{{Type: rawbson.TypeUndefined}, v}}, true
	case v.IsNaN():
		return only(v), true
	}
	var i interval
	if v.IsNumber() { // No number is above or below NaN.
		i = interval{point(rawbson.Double(math.Inf(-1))).low, point(rawbson.Double(math.Inf(1))).high}
	} else {
		i = wholeClass(v.Type)
	}
	switch at := point(v); op {
	case query.OpGt:
		i.low = at.high
	case query.OpGte:
		i.low = at.low
	case query.OpLt:
		i.high = at.low
	default:
		i.high = at.high
	}
	if i.isEmpty() {
		return bounds{}, true
	}
	return spanning(i), true
}

// exactBounds returns bounds such that c holds just when the field has a value within them, if there are any.
func exactBounds(c query.Condition) (bounds, bool) {
	if c.Op == query.OpRegex && regex.IsPrefix(c.Value.Regex()) {
		return appendMatching(nil, c.Value)[0], true
	}
	return boundsIfAll(c, plain)
}

// sureBounds returns keys that only documents that meet c have, in a field without arrays.
func sureBounds(c query.Condition) (bounds, bool) {
	equality := c.Op == query.OpEq || c.Op == query.OpIn
	return boundsIfAll(c, func(v rawbson.Value) bool { return plain(v) || equality && v.Type == rawbson.TypeNull })
}

// boundsIfAll returns the values that a comparison or an $in names, if all its operands are allowed.
func boundsIfAll(c query.Condition, allowed func(rawbson.Value) bool) (bounds, bool) {
	switch c.Op {
	case query.OpEq:
		return only(c.Value), allowed(c.Value)
	case query.OpGt, query.OpGte, query.OpLt, query.OpLte:
		b, known := comparisonBounds(c.Op, c.Value)
		return b, known && allowed(c.Value)
	case query.OpIn:
		for _, v := range c.Value.Doc().All() {
			if !allowed(v) {
				return bounds{}, false
			}
		}
		return bounds{points: c.Sorted()}, true
	}
	return bounds{}, false
}

// plain reports whether v has no special meaning in a comparison.
func plain(v rawbson.Value) bool {
	switch sortkey.ClassOf(v.Type) {
	case sortkey.ClassMinKey, sortkey.ClassMaxKey, sortkey.ClassNull, sortkey.ClassUndefined,
		sortkey.ClassArray, sortkey.ClassRegex:
		return false
	}
	return !v.IsNaN()
}
