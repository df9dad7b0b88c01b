package plan

import (
	"slices"
	"sort"
	"strings"

	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
)

// How many entries of each competing route are read, before any document, to see which is the most selective.
const (
	longTrial  = 10_000
	shortTrial = 8    // if the query may stop early, and for a branch of an $or
	finalTrial = 1000 // if it may stop early, but no race could mend the choice
)

// maxElementTrials is how many of the values of an $all compete.
const maxElementTrials = 4

// A route reaches all the wanted documents: by one access, or by one for each branch of an $or.
type route []*access

// is reports whether two routes are one. No two share an access.
func (r route) is(other route) bool { return r[0] == other[0] }

func (r route) sorts() bool          { return every(r, func(a *access) bool { return a.sorts }) }
func (r route) covers() bool         { return every(r, func(a *access) bool { return a.reading.covers }) }
func (r route) defers() bool         { return every(r, func(a *access) bool { return a.reading.defers }) }
func (r route) isUniqueLookup() bool { return len(r) == 1 && r[0].index.Unique && r[0].single() }

// isExact reports whether every entry that r reads is that of another matching document.
func (r route) isExact() bool { return len(r) == 1 && r[0].isExact() }

func (a *access) isExact() bool { return a.reading.decides && a.takesEveryEntry() }

func (p *Plan) choose(conditions []query.Condition) error {
	p.filterCost = countConditions(conditions) / conditionsPerCost
	routes, err := p.candidates(conditions, p.Sort, true)
	if err != nil {
		return err
	}
	if p.unbeatable(routes, p.Sort) == nil && slices.ContainsFunc(conditions, isOr) {
		branched, err := p.routesOfOr(conditions)
		if err != nil {
			return err
		}
		// They go ahead of the routes that read a whole index, which come last.
		at := sort.Search(len(routes), func(i int) bool { return len(routes[i][0].bounds) == 0 })
		if len(branched) > 0 && every(branched[0], (*access).isExact) { // It fetches nothing in vain.
			at = 0
		}
		routes = slices.Insert(routes, at, branched...)
		for _, r := range branched {
			if r.isOpen() {
				routes = append(routes, r.secondChoice())
			}
		}
	}
	if len(routes) == 0 {
		a := p.wholeIndex(conditions)
		p.accesses, p.races = route{a}, a.index != p.collection.Natural() && p.mayRace(route{a})
		return nil
	}
	p.accesses = p.unbeatable(routes, p.Sort)
	if p.accesses == nil {
		if p.accesses, err = p.lead(routes); err != nil {
			return err
		}
	}
	p.rejected = slices.DeleteFunc(routes, p.accesses.is)
	return nil
}

// unbeatable returns a route that plainly costs no more than any other, or nil.
func (p *Plan) unbeatable(routes []route, order *query.Sort) route {
	if i := slices.IndexFunc(routes, route.isUniqueLookup); i >= 0 {
		return routes[i]
	}
	mustCover := slices.ContainsFunc(routes, route.covers)
	for _, r := range routes {
		if r.isExact() && (order == nil || r.sorts()) && (r.covers() || !mustCover) {
			return r
		}
	}
	return nil
}

// lead returns the route to start with: the one that a trial finds the cheapest. If none runs out in the trial,
// a race must decide, and it is the first that can stop early, if possible without documents, or else the first.
func (p *Plan) lead(routes []route) (route, error) {
	i := slices.IndexFunc(routes, func(r route) bool { return p.streams(r) && r.covers() })
	if i < 0 {
		i = slices.IndexFunc(routes, p.streams)
	}
	leader, entries := routes[max(i, 0)], int64(shortTrial)
	switch {
	case i < 0, p.Limit == 0 && p.Sort != nil && !leader.covers() && slices.ContainsFunc(routes, route.covers):
		entries = longTrial
	case !p.mayRace(leader):
		entries = finalTrial
	}
	if len(routes) > 1 {
		if cheapest, err := p.try(routes, entries); cheapest != nil || err != nil {
			return cheapest, err
		}
	}
	p.races = p.mayRace(leader)
	return leader, nil
}

// wholeIndex returns what to read from end to end when no index narrows the search. That is the collection,
// unless the order does not matter and an index has all that is needed.
func (p *Plan) wholeIndex(conditions []query.Condition) *access {
	var best *access
	for _, ix := range p.collection.Indexes[1:] {
		if !p.Unordered && !p.CountOnly || p.Sort != nil {
			break
		}
		if ix.Kind != nil || ix.Hidden || ix.Sparse || ix.Partial != nil {
			continue
		}
		onKeys, builder := p.forIndex(ix, conditions, &boundsBuilder{check: p.tx.Checker()})
		a := newAccess(ix, onKeys, builder)
		p.study(a, conditions)
		if len(conditions) == 0 && p.distinctField(a) == 0 && !ix.Unique {
			return a
		}
		plain := ix.Multikey == 0 && ix.Collation == nil
		if a.reading.covers && plain && (best == nil || len(ix.Fields) < len(best.index.Fields)) {
			best = a
		}
	}
	if best == nil {
		best = &access{index: p.collection.Natural()}
		p.study(best, conditions)
	}
	return best
}

// mentions reports whether a condition may be about the values at path.
func mentions(conditions []query.Condition, path string) bool {
	for i := range conditions {
		c := &conditions[i]
		if c.Path != "" && strings.HasPrefix(path, c.Path) || mentions(c.Children, path) {
			return true
		}
	}
	return false
}

// candidates returns the routes through one index that are better than a collection scan, the best first.
// Unless studied is set, they get no reading, and so put each document to the whole filter.
func (p *Plan) candidates(conditions []query.Condition, order *query.Sort, studied bool) ([]route, error) {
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
		first := ix.Fields[0].Path
		if !ix.Sparse && !mentions(conditions, first) && (order == nil || order.Fields()[0].Path != first) {
			continue
		}
		consider(ix, conditions, builder)
		// Of several equalities on an array an access uses the first, so the others get their turn at the front.
		equalities := 0
		for _, c := range conditions {
			if ix.Multikey&1 != 0 && c.Op == query.OpEq && c.Path == first {
				equalities++
				if equalities > 1 && equalities <= maxElementTrials {
					consider(ix, append([]query.Condition{c}, conditions...), &boundsBuilder{check: builder.check})
				}
			}
		}
	}
	for i := 0; studied && i < len(useful); i++ {
		p.study(useful[i][0], conditions)
	}
	slices.SortStableFunc(useful, func(a, b route) int { return b[0].score() - a[0].score() })
	return useful, nil
}
