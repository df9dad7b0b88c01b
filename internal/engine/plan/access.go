package plan

import (
	"slices"

	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/query"
	"github.com/dozen/dozen/internal/engine/storage"
)

// maxRanges stops the $in lists of several fields from multiplying without end.
const maxRanges = 10_000

// An access is a way through one index to a superset of the wanted documents.
type access struct {
	index   *storage.Index
	bounds  []bounds // for a prefix of its fields; all but the last hold only points
	sorts   bool     // it yields the wanted order
	reverse bool

	keysExamined int64
}

// conjuncts appends the conditions that must all hold for c to hold.
func conjuncts(dst []query.Condition, c query.Condition) []query.Condition {
	if c.Op != query.OpAnd {
		return append(dst, c)
	}
	for _, child := range c.Children {
		dst = conjuncts(dst, child)
	}
	return dst
}

func newAccess(ix *storage.Index, conditions []query.Condition) *access {
	a := &access{index: ix}
	ranges, usedArray := 1, false
	for i, f := range ix.Fields {
		multikey := a.multikey(i)
		// Conditions on two fields of one array may be met by different elements, and so by no one key.
		if multikey && (usedArray || f.Positional()) {
			break
		}
		b, ok := fieldBounds(conditions, f.Path, multikey)
		if ranges *= len(b); !ok || i > 0 && ranges > maxRanges {
			break
		}
		a.bounds, usedArray = append(a.bounds, b), usedArray || multikey
		if !b.allPoints() {
			break
		}
	}
	return a
}

func (a *access) multikey(field int) bool { return a.index.Multikey&(1<<field) != 0 }

// fieldBounds combines what the conditions say about one path. Over an array each
// condition may be met by another element, so only one of them can be used.
func fieldBounds(conditions []query.Condition, path string, multikey bool) (found bounds, ok bool) {
	for _, c := range conditions {
		b, known := conditionBounds(c, path, multikey)
		switch {
		case !known:
		case !ok, multikey && b.allPoints() && (!found.allPoints() || len(b) < len(found)):
			found, ok = b, true
		case !multikey:
			found = found.intersect(b)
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
	case c.Op == query.OpElemMatch && c.Path != "":
		return elementBounds(c, path)
	case c.Path != path, c.Op == query.OpExprEq && multikey:
		return nil, false
	}
	return boundsOf(c)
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

// complete reports whether the index has entries for all documents that meet the conditions.
func (a *access) complete(conditions []query.Condition) bool {
	switch {
	case a.index.Partial != nil:
		return implies(conditions, a.index.Condition)
	case a.index.Sparse:
		return slices.ContainsFunc(a.bounds, func(b bounds) bool { return !b.holdsNull() }) ||
			len(a.bounds) == 0 && a.requiresField(conditions)
	}
	return true
}

func (a *access) requiresField(conditions []query.Condition) bool {
	return slices.ContainsFunc(a.index.Fields, func(f index.Field) bool {
		return !f.Positional() && implies(conditions, query.Condition{Op: query.OpExists, Path: f.Path})
	})
}

// fixed reports whether every entry that is read has one value in a field.
func (a *access) fixed(field int) bool {
	return field < len(a.bounds) && len(a.bounds[field]) == 1 && a.bounds[field][0].point
}

// single reports whether the access reads one key, which no document has twice.
func (a *access) single() bool {
	for i := range a.index.Fields {
		if !a.fixed(i) {
			return false
		}
	}
	return true
}

// order finds out whether reading the index in one direction gives the wanted order.
func (a *access) order(wanted []query.SortField) {
	directed := false
	for i, f := range a.index.Fields {
		named := slices.IndexFunc(wanted, func(s query.SortField) bool { return s.Path == f.Path })
		switch {
		case len(wanted) == 0:
		case a.fixed(i) && named < 0:
		case a.multikey(i): // An array sorts by its least or greatest element, which may lie outside the bounds.
			return
		case a.fixed(i):
			wanted = slices.Delete(slices.Clone(wanted), named, named+1)
		case named != 0, directed && a.reverse != (wanted[0].Descending != f.Descending):
			return
		default:
			directed, a.reverse = true, wanted[0].Descending != f.Descending
			wanted = wanted[1:]
		}
	}
	// No two documents share an id, so whatever is to be sorted after it needs no sorting.
	a.sorts = len(wanted) == 0 || a.index.Primary() && directed
}

// ranges returns the keys to read, in ascending order.
func (a *access) ranges() []storage.Range {
	if len(a.bounds) == 0 {
		return []storage.Range{{}}
	}
	return a.appendRanges(nil, nil, 0)
}

func (a *access) appendRanges(dst []storage.Range, prefix []byte, field int) []storage.Range {
	b := a.bounds[field]
	prefix = slices.Clip(prefix)
	for n, i := range b {
		if a.index.Fields[field].Descending {
			i = b[len(b)-1-n]
			i.low, i.high = i.high.inverted(), i.low.inverted()
		}
		if field+1 < len(a.bounds) {
			dst = a.appendRanges(dst, i.low.appendTo(prefix), field+1)
		} else {
			dst = append(dst, storage.Range{Start: i.low.appendTo(prefix), End: i.high.appendTo(prefix)})
		}
	}
	return dst
}

// merit ranks accesses by their shape: equality on more fields, then a range, then the order.
func (a *access) merit() int {
	merit := 0
	for _, b := range a.bounds {
		if merit += 2; b.allPoints() {
			merit += 2
		}
	}
	if a.sorts {
		merit++
	}
	return merit
}
