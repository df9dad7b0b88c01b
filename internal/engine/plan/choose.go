package plan

import (
	"errors"
	"slices"
	"sort"

	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
)

// How many keys of each competing route are read to see which is the most selective.
const (
	shortTrial = 200 // for a query that can stop early
	longTrial  = 10_000
)

// maxElementTrials is how many of the values of an $all compete.
const maxElementTrials = 4

// maxRepeatedValues bounds the work of giving the conditions beside an $or to each
// of its branches. Past it, the branches are planned on their own.
const maxRepeatedValues = 50_000

// A route reaches all the wanted documents: by one access, or by one for each branch of an $or.
type route []*access

func (r route) sorts() bool          { return len(r) == 1 && r[0].sorts }
func (r route) isUniqueLookup() bool { return len(r) == 1 && r[0].index.Unique && r[0].single() }

func (p *Plan) choose(conditions []query.Condition) error {
	routes, err := p.candidates(conditions, p.Sort)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(routes, route.isUniqueLookup) && slices.ContainsFunc(conditions, isOr) {
		branched, err := p.routeOfOr(conditions)
		if err != nil {
			return err
		}
		if branched != nil {
			// It goes ahead of the routes that read a whole index, which come last.
			at := sort.Search(len(routes), func(i int) bool { return len(routes[i][0].bounds) == 0 })
			routes = slices.Insert(routes, at, branched)
		}
	}
	if len(routes) == 0 {
		p.accesses = route{{index: p.wholeIndex(conditions)}}
		return nil
	}
	best, err := p.best(routes)
	p.accesses = routes[best]
	p.rejected = slices.Delete(routes, best, best+1)
	return err
}

// wholeIndex returns the index to read from end to end when none narrows the search.
func (p *Plan) wholeIndex(conditions []query.Condition) *storage.Index {
	for _, ix := range p.collection.Indexes {
		if len(conditions) == 0 && ix.Kind == nil && ix.Fields[0].Path == p.Distinct && p.tellsApart(ix) &&
			ix.Multikey == 0 && !ix.Unique && !ix.Hidden && !ix.Sparse && ix.Partial == nil {
			return ix
		}
	}
	return p.collection.Natural()
}

// candidates returns the routes through one index that are better than a collection scan, the best first.
func (p *Plan) candidates(conditions []query.Condition, order *query.Sort) ([]route, error) {
	var useful []route
	builder := &boundsBuilder{check: p.tx.Checker()}
	consider := func(ix *storage.Index, conditions []query.Condition, builder *boundsBuilder) {
		conditions, builder = p.forIndex(ix, conditions, builder)
		a := p.access(ix, conditions, order, builder)
		if (len(a.bounds) > 0 || a.sorts || ix.Sparse) && a.complete(conditions) {
			useful = append(useful, route{a})
		}
	}
	for _, ix := range p.collection.Indexes {
		if ix.Hidden {
			continue
		}
		if ix.Kind != nil {
			accesses, err := p.accessesOfKind(ix, conditions, order)
			if err != nil {
				return nil, err
			}
			for _, a := range accesses {
				useful = append(useful, route{a})
			}
			continue
		}
		consider(ix, conditions, builder)
		// Of several equalities on an array an access uses the first, so the others get their turn at the front.
		equalities := 0
		for _, c := range conditions {
			if ix.Multikey&1 != 0 && c.Op == query.OpEq && c.Path == ix.Fields[0].Path {
				equalities++
				if equalities > 1 && equalities <= maxElementTrials {
					consider(ix, append([]query.Condition{c}, conditions...), &boundsBuilder{check: builder.check})
				}
			}
		}
	}
	slices.SortStableFunc(useful, func(a, b route) int { return b[0].score() - a[0].score() })
	return useful, nil
}

func isOr(c query.Condition) bool { return c.Op == query.OpOr }

// routeOfOr returns a route for the first $or each of whose branches has an index, or nil.
func (p *Plan) routeOfOr(conditions []query.Condition) (route, error) {
	budget, total := maxRepeatedValues, countValues(conditions...)
	for i, c := range conditions {
		if !isOr(c) {
			continue
		}
		var others []query.Condition
		if repeated := total - countValues(c); repeated <= budget/max(len(c.Children), 1) {
			budget -= repeated * len(c.Children)
			others = slices.Concat(conditions[:i], conditions[i+1:])
		}
		if r, err := p.routeOfBranches(c.Children, others); r != nil || err != nil {
			return r, err
		}
	}
	return nil, nil
}

// routeOfBranches returns the best access for each branch with the other conditions, or nil if one has none.
func (p *Plan) routeOfBranches(branches, others []query.Condition) (route, error) {
	var all route
	conditions := slices.Clone(others)
	for _, branch := range branches {
		if err := p.tx.Checker().Check(); err != nil {
			return nil, err
		}
		conditions = conjuncts(conditions[:len(others)], branch)
		routes, err := p.candidates(conditions, nil)
		if len(routes) == 0 {
			return nil, err
		}
		best, err := p.best(routes)
		if err != nil {
			return nil, err
		}
		all = append(all, routes[best]...)
	}
	return all, nil
}

// countValues measures the work of making bounds from the conditions.
func countValues(conditions ...query.Condition) int {
	n := len(conditions)
	for _, c := range conditions {
		n += countValues(c.Children...)
		if c.Op == query.OpIn {
			n += c.Value.Doc().Len()
		}
	}
	return n
}

// best keeps no statistics. It reads the keys of all routes in step, and returns the position
// of the one that runs out first. If none does, it takes the first, or for a query
// with a limit one that spares the sort.
func (p *Plan) best(routes []route) (best int, err error) {
	if i := slices.IndexFunc(routes, route.isUniqueLookup); i >= 0 || len(routes) == 1 {
		return max(i, 0), nil
	}
	keys := longTrial
	if i := slices.IndexFunc(routes, route.sorts); p.Limit > 0 && (i >= 0 || p.Sort == nil) {
		best, keys = max(i, 0), shortTrial
	}
	trials := make([]trial, len(routes))
	for i, r := range routes {
		trials[i] = p.newTrial(r)
	}
	defer func() {
		for _, t := range trials {
			err = errors.Join(err, t.entries.Close())
		}
	}()
	for range keys {
		for i := range trials {
			if found, err := trials[i].step(p); !found {
				return i, err
			}
		}
	}
	return best, nil
}

// A trial reads the keys of a route, and no documents.
type trial struct {
	entries entries
	pending route // the accesses after that of entries
}

func (p *Plan) newTrial(r route) trial {
	if r[0].source == nil {
		return trial{newWalker(p.tx, r[0]), r[1:]}
	}
	uncounted := *r[0]
	return trial{uncounted.source.open(p, &uncounted), r[1:]}
}

func (t *trial) step(p *Plan) (found bool, err error) {
	for {
		if w, ok := t.entries.(*walker); ok {
			found, _, err = w.step()
		} else {
			found, err = t.entries.next()
		}
		if found || err != nil || len(t.pending) == 0 {
			return found, err
		}
		if err := t.entries.Close(); err != nil {
			return false, err
		}
		*t = p.newTrial(t.pending)
	}
}
