package plan

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
)

const (
	// maxRanges stops the $in lists of several fields from multiplying without end.
	maxRanges = 10_000
	// maxParts is how many scans may be merged to spare a sort.
	maxParts = 200
)

// An access is a way through one index to a superset of the wanted documents.
type access struct {
	index   *storage.Index
	source  source   // if not nil, it finds the entries
	bounds  []bounds // for a prefix of its fields; all but the last hold only points
	later   []bounds // for the fields after those, as far as any is bounded
	sorts   bool     // it yields the wanted order
	reverse bool
	byID    bool // entries with equal keys come in the order in which the query would sort their ids

	between   *storage.Range // in place of bounds: the keys from min to max
	cellTests []cellTest     // for the geospatial fields that have bounds

	// parts, if any, give the order when merged. Each has one value in the first splitFields fields.
	parts       []*access
	splitFields int

	others []*access // for a branch of an $or: those that may yet prove cheaper
	second bool      // it is part of a second choice, for which the probe of the first stands

	reading      reading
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

func newAccess(ix *storage.Index, conditions []query.Condition, builder *boundsBuilder) *access {
	a := &access{index: ix}
	usedArray := false
	element, inElement := a.sharedElement(conditions, builder)
	for i, f := range ix.Fields {
		var b bounds
		var ok bool
		switch {
		case !a.multikey(i):
			b, ok = builder.indexField(conditions, f.Path, false)
		case f.Positional():
		case inElement:
			if isChild(f.Path, element.Path) {
				b, ok = builder.element(element, f.Path)
			}
		case !usedArray: // Different elements may meet the conditions on two fields, and then no one key does.
			b, ok = builder.indexField(conditions, f.Path, true)
			usedArray = ok
		}
		if ok {
			a.narrow(i, b)
		}
	}
	return a
}

// narrow gives bounds to a field after all those that have some.
func (a *access) narrow(field int, b bounds) {
	if field == len(a.bounds) && (field == 0 || a.bounds[field-1].allPoints() && a.ranges()*b.len() <= maxRanges) {
		a.bounds = append(a.bounds, b)
		return
	}
	for len(a.bounds)+len(a.later) < field {
		a.later = append(a.later, spanning(allValues()))
	}
	a.later = append(a.later, b)
}

// sharedElement returns an $elemMatch that bounds the first of the index's array fields, and
// another. One key holds both, as they are fields of one element.
func (a *access) sharedElement(conditions []query.Condition, builder *boundsBuilder) (query.Condition, bool) {
	for _, c := range conditions {
		if c.Op != query.OpElemMatch {
			continue
		}
		bounded := 0
		for i, f := range a.index.Fields {
			if _, ok := builder.element(c, f.Path); ok && isChild(f.Path, c.Path) {
				bounded++
			} else if bounded == 0 && a.multikey(i) {
				break
			}
		}
		if bounded > 1 {
			return c, true
		}
	}
	return query.Condition{}, false
}

func isChild(path, parent string) bool {
	name, ok := strings.CutPrefix(path, parent+".")
	return ok && !strings.Contains(name, ".")
}

// boundsAt returns the bounds of a field, if it has any.
func (a *access) boundsAt(field int) (bounds, bool) {
	switch n := len(a.bounds); {
	case field < n:
		return a.bounds[field], true
	case field < n+len(a.later):
		return a.later[field-n], true
	}
	return bounds{}, false
}

// proves reports whether every document that the access reaches is sure to meet c, which is in terms of its keys.
func (a *access) proves(c query.Condition, check *interrupt.Checker) bool {
	if a.source != nil {
		return c.Op != query.OpOther && c.Op == a.source.answers()
	}
	i := slices.IndexFunc(a.index.Fields, func(f index.Field) bool { return f.Path == c.Path && !f.Positional() })
	if i < 0 || a.index.Fields[i].Plugin != "" {
		return false
	}
	read, bounded := a.boundsAt(i)
	if !bounded {
		return false
	}
	meeting, exact := exactBounds(c)
	return exact && check.CheckAfter(read.len()) == nil && read.within(meeting)
}

// repeats reports whether a walk within the bounds may reach a document several times.
func (a *access) repeats() bool { return a.source == nil && a.index.Multikey != 0 && !a.single() }

func (a *access) multikey(field int) bool { return a.index.Multikey&(1<<field) != 0 }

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
	return field < len(a.bounds) && a.bounds[field].len() == 1 && a.bounds[field].allPoints()
}

// single reports whether the access reads one key, which no document has twice.
func (a *access) single() bool {
	if a.index.Kind != nil {
		return false
	}
	for i := range a.index.Fields {
		if !a.fixed(i) {
			return false
		}
	}
	return true
}

// order finds out, and reports, whether reading the index in one direction gives the wanted order.
func (a *access) order(wanted []query.SortField, limited bool) bool {
	directed, reverse := false, false
	for i, f := range a.index.Fields {
		named := slices.IndexFunc(wanted, func(s query.SortField) bool { return s.Path == f.Path })
		switch {
		case len(wanted) == 0:
		case a.fixed(i) && named < 0:
		case a.multikey(i) && (!limited || !a.readsAllElements(i)):
			// An array sorts by its least or greatest element, which may lie outside the bounds.
			// Without a limit, the ids to remember might not fit in memory.
			return false
		case a.fixed(i):
			wanted = slices.Delete(slices.Clone(wanted), named, named+1)
		case named != 0, directed && reverse != (wanted[0].Descending != f.Descending):
			return false
		default:
			directed, reverse = true, wanted[0].Descending != f.Descending
			wanted = wanted[1:]
		}
	}
	// No two documents share an id, so whatever is to be sorted after it needs no sorting.
	if a.byID && len(wanted) > 0 && wanted[0].Path == idrule.Field && (!directed || reverse == wanted[0].Descending) {
		reverse, wanted = wanted[0].Descending, nil
	}
	a.sorts = len(wanted) == 0 || a.index.Primary() && a.index.Unique && directed
	a.reverse = reverse && a.sorts
	return a.sorts
}

// readsAllElements reports whether field is the index's one array, a top-level one, and unbounded.
func (a *access) readsAllElements(field int) bool {
	_, bounded := a.boundsAt(field)
	return !bounded && a.index.Multikey == 1<<field && !strings.Contains(a.index.Fields[field].Path, ".")
}

// split looks for leading fields with a few values each, such that the entries of each
// combination come in the wanted order.
func (a *access) split(wanted []query.SortField) {
	parts := []*access{a}
	// The keys of a unique index end in no id to merge by.
	byID, fields := a.byID && !a.index.Unique && a.index.Multikey == 0, len(a.index.Fields)-1
	if byID {
		fields++
	}
	for i, b := range a.bounds[:min(len(a.bounds), fields)] {
		sorted := slices.ContainsFunc(wanted, func(s query.SortField) bool { return s.Path == a.index.Fields[i].Path })
		if b.len() == 0 || len(parts)*b.len() > maxParts || !b.allPoints() || b.len() > 1 && sorted {
			return
		}
		var finer []*access
		for _, part := range parts {
			for n := range b.len() {
				narrowed := &access{index: a.index, bounds: slices.Clone(part.bounds), later: a.later, byID: byID}
				narrowed.bounds[i] = spanning(b.at(n))
				finer = append(finer, narrowed)
			}
		}
		parts = finer
		if every(parts, func(part *access) bool { return part.order(wanted, false) }) {
			a.parts, a.splitFields, a.sorts, a.reverse = parts, i+1, true, parts[0].reverse
			return
		}
	}
}

// keysRead returns how many keys the access has read so far.
func (a *access) keysRead() int64 {
	n := a.keysExamined
	for _, part := range a.parts {
		n += part.keysExamined
	}
	return n
}

// ranges returns how many ranges of keys there are to read: one for each combination of intervals.
func (a *access) ranges() int {
	product := 1
	for _, b := range a.bounds {
		product *= b.len()
	}
	return product
}

// keys returns the nth range in ascending order. It reuses the memory of r.
func (a *access) keys(n int, r storage.Range) storage.Range {
	switch {
	case a.between != nil:
		return *a.between
	case len(a.bounds) == 0:
		return storage.Range{}
	}
	r.Start = r.Start[:0]
	rangesPerInterval := a.ranges()
	for field, b := range a.bounds {
		rangesPerInterval /= b.len()
		r = b.keys(n/rangesPerInterval%b.len(), a.index.Fields[field].Descending, r)
	}
	return r
}

// score ranks accesses by their shape: equality on more fields, then a range, then later bounds,
// then the order, then sparing the documents.
func (a *access) score() int {
	const covers, sorts, laterBounds, leadingField = 1, 2, 4, 8
	score := leadingField * len(a.bounds)
	for _, b := range a.bounds {
		if b.allPoints() {
			score += leadingField
		}
	}
	if score > 0 && a.later != nil {
		score += laterBounds
	}
	if a.sorts {
		score += sorts
	}
	if a.reading.covers || a.reading.defers {
		score += covers
	}
	return score
}
