package plan

import (
	"errors"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/lang/wildcard"
	"github.com/dozen/dozen/internal/engine/storage"
)

const (
	// maxWildcardPaths is how many of a query's paths compete in one wildcard index.
	maxWildcardPaths = 16
	// maxStoredPaths bounds the readings of a path whose numbers may be positions or names.
	maxStoredPaths = 64
)

// A wildcardPlanner finds the accesses through one wildcard index.
type wildcardPlanner struct {
	*Plan
	index      *storage.Index
	conditions []query.Condition // in terms of the keys
	builder    *boundsBuilder
}

// wildcardAccesses returns an access for each path that the conditions narrow, or else
// one that only the fields before the wildcard narrow.
func (p *Plan) wildcardAccesses(ix *storage.Index, conditions []query.Condition, order *query.Sort) ([]*access, error) {
	w := wildcardPlanner{Plan: p, index: ix}
	w.conditions, w.builder = p.forIndex(ix, conditions, &boundsBuilder{check: p.tx.Checker()})
	if ix.Partial != nil && !implies(w.conditions, ix.Condition) {
		return nil, nil
	}
	var accesses []*access
	for _, path := range appendPaths(nil, "", w.conditions) {
		a, err := w.through(path)
		if err != nil {
			return nil, err
		}
		if a != nil && len(a.bounds) > 0 {
			accesses = append(accesses, a)
		}
	}
	if accesses == nil {
		if a := w.within(ix.Fields[ix.Wildcard().At].Path, true); len(a.bounds) > 0 {
			accesses = append(accesses, a)
		}
	}
	for _, a := range accesses {
		// Without a limit, the ids to remember might not fit in memory.
		if order != nil && (a.index.Multikey == 0 || p.Limit > 0) && a.canOrder(order) {
			a.order(order.Fields(), false)
		}
	}
	return accesses, nil
}

// appendPaths appends the distinct paths that the conditions speak of, up to maxWildcardPaths.
func appendPaths(paths []string, prefix string, conditions []query.Condition) []string {
	for _, c := range conditions {
		path := prefix + c.Path
		if len(paths) == maxWildcardPaths {
			break
		}
		if c.Path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
		switch {
		case c.Op == query.OpElemMatch && c.Path != "":
			paths = appendPaths(paths, path+".", c.Children)
		case c.Op == query.OpOr: // Only a path that every branch has can help.
			paths = appendPaths(paths, prefix, c.Children[:1])
		case c.Op == query.OpAnd, c.Op == query.OpNone:
			paths = appendPaths(paths, prefix, c.Children)
		}
	}
	return paths
}

// through returns the access to the values at path, or nil if it might miss a document.
func (w *wildcardPlanner) through(path string) (*access, error) {
	kind := w.index.Wildcard()
	if kind.Covers(path) < wildcard.Scalars {
		return nil, nil
	}
	stored, multikey, err := w.storedPaths(path)
	if stored == nil {
		return nil, err
	}
	coverage := wildcard.Whole
	for _, s := range stored {
		coverage = min(coverage, kind.Covers(s))
	}
	values, bounded := w.builder.field(w.conditions, path, multikey)
	present := bounded && !values.holdsNull() // A missing field has no key.
	// A document that is not empty has no key either, but its fields have.
	empty := point(rawbson.Document(rawbson.Empty()))
	documents := spanning(interval{empty.high, wholeClass(rawbson.TypeDocument).high})
	switch {
	case coverage < wildcard.Scalars:
		return nil, nil
	case present && values.intersect(documents).len() == 0:
		return w.within(path, multikey, w.pathBounds(stored, false), values), nil
	case coverage < wildcard.Whole, present && values.allPoints():
		return nil, nil
	case present, implies(w.conditions, query.Condition{Op: query.OpExists, Path: path}):
		return w.within(path, true, w.pathBounds(stored, true)), nil
	}
	return nil, nil
}

// pathBounds returns the paths, and if below is set all those under them.
func (w *wildcardPlanner) pathBounds(paths []string, below bool) bounds {
	var parts []bounds
	for _, path := range paths {
		parts = append(parts, only(rawbson.String(path)))
		if below {
			parts = append(parts, spanning(around(new(rawbson.String(path+".")), stringPrefix)))
		}
	}
	b, _ := union(w.tx.Checker(), parts...) // New notices an interruption.
	return b
}

// within returns an access with the given bounds, if any, for the stored paths and then for the values.
// It may reach a document several times if repeats is set.
func (w *wildcardPlanner) within(path string, repeats bool, given ...bounds) *access {
	at := w.index.Wildcard().At
	ix := *w.index
	ix.Spec, ix.Multikey = ix.ForPath(path), 0
	if repeats {
		ix.Multikey = 1<<at | 1<<(at+1)
	}
	a := &access{index: &ix}
	for i, f := range ix.Fields {
		if i >= at && i < at+len(given) {
			a.narrow(i, given[i-at])
		} else if i < at || i > at+1 {
			if b, ok := w.builder.indexField(w.conditions, f.Path, false); ok {
				a.narrow(i, b)
			}
		}
	}
	if a.fixed(at) {
		ix.Multikey &^= 1 << at
	}
	return a
}

// storedPaths returns the paths under which the index may have the values at a query's path, and
// whether there are arrays on the way. They lack the numbers that may be positions. It returns
// none if a position may lead into an array inside an array, which the index does not look into.
func (w *wildcardPlanner) storedPaths(path string) (paths []string, multikey bool, err error) {
	if w.index.Multikey == 0 {
		return []string{path}, false, nil
	}
	parts := strings.Split(path, ".")
	paths = parts[:1:1]
	for i := range parts {
		var next []string
		for _, parent := range paths {
			array, nested, err := w.arraysAt(parent)
			multikey = multikey || array
			switch last := i == len(parts)-1; {
			case err != nil:
				return nil, false, err
			case last:
				next = append(next, parent)
			case !array || !rawbson.IsDigits(parts[i+1]):
				next = append(next, parent+"."+parts[i+1])
			case nested || len(next) >= maxStoredPaths:
				return nil, false, nil
			default:
				next = append(next, parent, parent+"."+parts[i+1])
			}
		}
		paths = next
	}
	return paths, multikey, nil
}

// arraysAt reports whether some document has an array at a stored path, and one inside an array.
func (w *wildcardPlanner) arraysAt(path string) (array, nested bool, err error) {
	start := index.AppendArrayKey(nil, path, false)
	end := successor(index.AppendArrayKey(nil, path, true))
	s := w.tx.Scan(w.index, []storage.Range{{Start: start, End: end}}, true)
	array, err = s.Next()
	nested = array && s.Key()[len(start)-1] != start[len(start)-1]
	return array, nested, errors.Join(err, s.Close())
}
