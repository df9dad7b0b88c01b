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
	// maxOrs is how many of a filter's $or conditions get routes, and maxChoices how many accesses a branch keeps.
	maxOrs     = 3
	maxChoices = 8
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
		found, err := p.planEachOr(conditions, planner)
		if err != nil {
			return nil, err
		}
		routes = append(routes, found...)
	}
	return routes, nil
}

// planEachOr returns the routes of the first few $or conditions for which the planner has one.
func (p *Plan) planEachOr(conditions []query.Condition, planner branchPlanner) (routes []route, err error) {
	budget, total := maxRepeatedValues, countValues(conditions...)
	divisible := p.isRepeatable() && !p.Filter.HasExpr() // One branch may guard another from an error.
	for i := 0; i < len(conditions) && len(routes) < maxOrs; i++ {
		c := conditions[i]
		if !isOr(c) {
			continue
		}
		var others []query.Condition
		if repeated := total - countValues(c); repeated <= budget/max(len(c.Children), 1) {
			budget -= repeated * len(c.Children)
			others = slices.Concat(conditions[:i], conditions[i+1:])
		}
		r, err := planner(c.Children, others, divisible && len(others) == len(conditions)-1)
		if err != nil {
			return nil, err
		}
		if r != nil {
			routes = append(routes, r)
		}
	}
	return routes, nil
}

func (a *access) choices() int { return 1 + len(a.others) }

// choice returns a copy of the nth access to a's branch, or of the last. The copy has no others.
func (a *access) choice(n int) *access {
	chosen := *a
	n = min(n, len(a.others))
	if n > 0 {
		chosen = *a.others[n-1]
	}
	chosen.others, chosen.keysExamined = nil, 0
	chosen.parts = slices.Clone(chosen.parts)
	for i, part := range chosen.parts {
		chosen.parts[i] = part.choice(0)
	}
	return &chosen
}

// isOpen reports whether the best access to a branch is not known yet.
func (r route) isOpen() bool {
	return slices.ContainsFunc(r, func(a *access) bool { return a.others != nil })
}

// secondChoice returns the route with the next best access to each branch that has one.
func (r route) secondChoice() route {
	chosen := make(route, len(r))
	for i, a := range r {
		chosen[i] = a.choice(1)
		chosen[i].second = true
	}
	return chosen
}

// firstOf returns the access of the first of a branch's routes, with the next few as its others.
// The conditions, if not nil, are enough for a document to match.
func firstOf(routes []route, sufficient []query.Condition) *access {
	first := routes[0][0]
	first.reading.branch = sufficient
	for _, r := range routes[1:min(len(routes), maxChoices)] {
		r[0].reading.branch = sufficient
		first.others = append(first.others, r[0])
	}
	return first
}

// routeOfBranches is the branchPlanner that takes the cheapest access for each.
func (p *Plan) routeOfBranches(branches, others []query.Condition, sufficient bool) (route, error) {
	all, err := p.appendBranches(make(route, 0, len(branches)), branches, others, sufficient)
	if len(all) >= wideOr {
		all.sortByKeys()
	}
	return all, err
}

// appendBranches is routeOfBranches, in the order of the branches. Where one has no
// access but has an $or of its own, the branches of that take its place.
func (p *Plan) appendBranches(all route, branches, others []query.Condition, sufficient bool) (route, error) {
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
		switch inner := slices.IndexFunc(conditions[len(others):], isOr); {
		case a != nil:
			all = append(all, a)
		case inner < 0 || err != nil:
			return nil, err
		default:
			// The outer conditions are not handed on, since a deep filter would repeat them without bound.
			if all, err = p.appendBranches(all, conditions[len(others)+inner].Children, nil, false); all == nil {
				return nil, err
			}
		}
	}
	return all, nil
}

// accessLike returns an exact access to the index of an earlier one, or nil. Most branches of
// a wide $or have one shape, and so need no look at the other indexes.
func (p *Plan) accessLike(earlier *access, conditions []query.Condition) *access {
	if earlier.index.Kind != nil || !earlier.isExact() {
		return nil
	}
	onKeys, builder := p.forIndex(earlier.index, conditions, &boundsBuilder{check: p.tx.Checker()})
	a := newAccess(earlier.index, onKeys, builder)
	p.study(a, conditions)
	if len(a.bounds) == 0 || !a.complete(onKeys) || !a.isExact() {
		return nil
	}
	a.reading.branch = conditions
	return a
}

// cheapestAccess returns the access for one branch, or nil. If a short trial cannot tell, it has others.
func (p *Plan) cheapestAccess(conditions []query.Condition, sufficient bool) (*access, error) {
	routes, err := p.candidates(conditions, nil, sufficient)
	if len(routes) == 0 {
		return nil, err
	}
	best := p.unbeatable(routes, nil)
	if best == nil && len(routes) > 1 {
		if best, err = p.try(routes, shortTrial); err != nil {
			return nil, err
		}
	}
	if best != nil {
		routes = []route{best}
	}
	if !sufficient {
		conditions = nil
	}
	return firstOf(routes, conditions), nil
}

// mergeOfBranches is the branchPlanner whose accesses each give the wanted order.
func (p *Plan) mergeOfBranches(branches, others []query.Condition, sufficient bool) (route, error) {
	var all route
	scans := 0
	for _, branch := range branches {
		conditions := conjuncts(slices.Clip(others), branch)
		routes, err := p.candidates(conditions, p.Sort, sufficient)
		routes = slices.DeleteFunc(routes, func(r route) bool { return len(r[0].bounds) == 0 || !r[0].merges(p.Sort) })
		if len(routes) == 0 {
			return nil, err
		}
		own := max(1, len(routes[0][0].parts))
		scans += own
		if scans > maxParts {
			return nil, nil
		}
		if routes[0].isExact() || len(routes) > 1 && len(routes[1][0].parts) > own {
			routes = routes[:1]
		}
		if !sufficient {
			conditions = nil
		}
		all = append(all, firstOf(routes, conditions))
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
