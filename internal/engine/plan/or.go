package plan

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
)

const (
	// maxRepeatedValues bounds the work of giving the conditions beside an $or to each
	// of its branches. Past it, the branches are planned on their own.
	maxRepeatedValues = 50_000
	// wideOr is the number of branches from which they are read in the order of their keys.
	wideOr = 10
)

func isOr(c query.Condition) bool { return c.Op == query.OpOr }

// A branchPlanner returns an access for each branch with the other conditions, or nil if one has none.
// If sufficient is set, a document that meets those and a branch matches the filter.
type branchPlanner func(branches, others []query.Condition, sufficient bool) (route, error)

// routesOfOr returns the routes with an access for each branch of an $or.
func (p *Plan) routesOfOr(conditions []query.Condition) (routes []route, err error) {
	planners := []branchPlanner{p.routeOfBranches}
	if p.Sort != nil && p.Limit > 0 { // Without a limit, the ids to remember might not fit in memory.
		planners = []branchPlanner{p.mergeOfBranches, p.routeOfBranches}
	}
	for _, planner := range planners {
		r, err := p.routeOfOr(conditions, planner)
		if err != nil {
			return nil, err
		}
		if r != nil {
			routes = append(routes, r)
		}
	}
	return routes, nil
}

// routeOfOr returns the route of the first $or for which the planner has one, or nil.
func (p *Plan) routeOfOr(conditions []query.Condition, planner branchPlanner) (route, error) {
	budget, total := maxRepeatedValues, countValues(conditions...)
	divisible := p.isRepeatable() && !p.Filter.HasExpr() // One branch may guard another from an error.
	for i, c := range conditions {
		if !isOr(c) {
			continue
		}
		var others []query.Condition
		if repeated := total - countValues(c); repeated <= budget/max(len(c.Children), 1) {
			budget -= repeated * len(c.Children)
			others = slices.Concat(conditions[:i], conditions[i+1:])
		}
		sufficient := divisible && len(others) == len(conditions)-1
		if r, err := planner(c.Children, others, sufficient); r != nil || err != nil {
			return r, err
		}
	}
	return nil, nil
}

// routeOfBranches is the branchPlanner that takes the cheapest access for each.
func (p *Plan) routeOfBranches(branches, others []query.Condition, sufficient bool) (route, error) {
	all := make(route, 0, len(branches))
	for _, branch := range branches {
		conditions := conjuncts(slices.Clip(others), branch)
		var a *access
		if len(all) > 0 && sufficient {
			a = p.accessLike(all[len(all)-1], conditions)
		}
		err := p.tx.Checker().Check()
		if a == nil && err == nil {
			a, err = p.cheapestAccess(conditions, sufficient)
		}
		if a == nil || err != nil {
			return nil, err
		}
		if sufficient {
			a.reading.branch = conditions
		}
		all = append(all, a)
	}
	if len(all) >= wideOr {
		all.sortByKeys()
	}
	return all, nil
}

// accessLike returns an exact access to the index of an earlier one, or nil. Most branches of
// a wide $or have one shape, and so need no look at the other indexes.
func (p *Plan) accessLike(earlier *access, conditions []query.Condition) *access {
	if earlier.index.Kind != nil || !(route{earlier}).isExact() {
		return nil
	}
	onKeys, builder := p.forIndex(earlier.index, conditions, &boundsBuilder{check: p.tx.Checker()})
	a := newAccess(earlier.index, onKeys, builder)
	p.study(a, conditions)
	if len(a.bounds) == 0 || !a.complete(onKeys) || !(route{a}).isExact() {
		return nil
	}
	return a
}

func (p *Plan) cheapestAccess(conditions []query.Condition, studied bool) (*access, error) {
	routes, err := p.candidates(conditions, nil, studied)
	if len(routes) == 0 {
		return nil, err
	}
	best := p.unbeatable(routes, nil)
	if best < 0 && len(routes) > 1 {
		best, err = p.try(routes, max(p.limitedTrial(), branchTrial))
	}
	return routes[max(best, 0)][0], err
}

// mergeOfBranches is the branchPlanner whose accesses each give the wanted order.
func (p *Plan) mergeOfBranches(branches, others []query.Condition, sufficient bool) (route, error) {
	var all route
	scans := 0
	for _, branch := range branches {
		conditions := conjuncts(slices.Clip(others), branch)
		routes, err := p.candidates(conditions, p.Sort, sufficient)
		i := slices.IndexFunc(routes, func(r route) bool { return len(r[0].bounds) > 0 && r[0].merges(p.Sort) })
		if i < 0 {
			return nil, err
		}
		a := routes[i][0]
		scans += max(1, len(a.parts))
		if scans > maxParts {
			return nil, nil
		}
		if sufficient {
			a.reading.branch = conditions
		}
		all = append(all, a)
	}
	return all, nil
}

// sortByKeys brings the accesses to each index together, so that one scan can pass through them all.
func (r route) sortByKeys() {
	starts := make(map[*access][]byte, len(r))
	for _, a := range r {
		if a.ranges() > 0 {
			starts[a] = a.keys(0, storage.Range{}).Start
		}
	}
	slices.SortStableFunc(r, func(a, b *access) int {
		return cmp.Or(strings.Compare(a.index.Name, b.index.Name), bytes.Compare(starts[a], starts[b]))
	})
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
