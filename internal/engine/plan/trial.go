package plan

import (
	"cmp"
	"errors"
	"slices"

	"github.com/dozen/dozen/internal/engine/lang/query"
)

// Work is counted in steps from one key to the next. The others are about in proportion to their time.
// None depends on what is cached, so that a query does the same each time.
const (
	keyCost           = 1
	decodeCost        = 2
	rememberCost      = 2 // an id that may come again
	scanCost          = 2 // a document that is its own entry
	stubCost          = 2 // that goes into a sort
	seekCost          = 6
	fetchCost         = 11
	conditionsPerCost = 4
	bytesPerCost      = 512

	entryCost = keyCost + fetchCost // with its document
	endless   = 1 << 61
)

func countConditions(conditions []query.Condition) int64 {
	n := int64(len(conditions))
	for i := range conditions {
		n += countConditions(conditions[i].Children)
	}
	return n
}

// matchCost is the work of testing a document that a, which may be nil, has reached.
func (p *Plan) matchCost(a *access) int64 {
	if a != nil && a.reading.branch != nil {
		return 0
	}
	return p.filterCost
}

// restOfCost is the work that a candidate takes after its entry has been read.
func (p *Plan) restOfCost(a *access, answered bool) int64 {
	switch {
	case answered && a != nil && a.reading.defers:
		return stubCost
	case answered:
		return 0
	case a != nil && a.index.Primary():
		return scanCost + p.sizeCost + p.matchCost(a)
	}
	return fetchCost + p.sizeCost + p.matchCost(a)
}

// A trial finds the route that is the cheapest to read to its end. It reads their keys in step, and no documents.
type trial struct {
	probes []*probe // one for each route
}

func (p *Plan) newTrial(routes []route) *trial {
	t := &trial{probes: make([]*probe, 0, len(routes))}
	for _, r := range routes {
		next := &probe{plan: p, route: r}
		switch {
		case r.sorts():
		case r.isOpen():
			next.chosen = make(route, 0, len(r))
		case r[0].second:
			next.work = endless
		}
		t.probes = append(t.probes, next)
	}
	return t
}

// leader returns the probe that has found the least work.
func (t *trial) leader() *probe {
	return slices.MinFunc(t.probes, func(a, b *probe) int { return cmp.Compare(a.work, b.work) })
}

// run goes on until it knows the cheapest route, and returns that, or until all cost more than budget.
func (t *trial) run(budget int64) (cheapest route, err error) {
	for {
		leader := t.leader()
		switch {
		case leader.work > budget:
			return nil, nil
		case leader.done:
			return leader.route, nil
		}
		if err := leader.advance(leader.work + max(leader.work/8, 4*entryCost)); err != nil {
			return nil, err
		}
	}
}

func (t *trial) close() (err error) {
	for _, probe := range t.probes {
		err = errors.Join(err, probe.close())
	}
	t.probes = nil
	return err
}

// try returns the cheapest route, or nil if all cost more than so many entries with their documents.
func (p *Plan) try(routes []route, entries int64) (route, error) {
	t := p.newTrial(routes)
	cheapest, err := t.run(seekCost + entries*entryCost)
	return cheapest, errors.Join(err, t.close())
}

// A probe finds out how much work a route takes.
type probe struct {
	plan  *Plan
	route route
	work  int64 // so far
	done  bool
	keys  *fetcher // nil until it starts

	// Unless chosen is nil, it finds the cheapest access to each branch of an $or, by a trial for each.
	chosen     route
	chosenWork int64
	improved   bool // chosen differs from route, and takes its place at the end
	branch     *trial
}

// advance goes on until it has found about so much work, or the end of the route.
func (r *probe) advance(work int64) error {
	if r.chosen != nil {
		return r.choose(work)
	}
	if r.keys == nil {
		r.keys = r.plan.newFetcher(r.route.unordered())
		r.keys.dry = true
	}
	err := r.keys.measure(work)
	r.work, r.done = r.keys.work, r.keys.done
	if err != nil && r.plan.Filter != nil && r.plan.Filter.HasExpr() {
		// An $expr may fail on a document that the query never comes to.
		r.work, r.done = endless, true
		return r.plan.tx.Checker().CheckNow()
	}
	return err
}

func (r *probe) choose(work int64) error {
	if r.branch == nil {
		a := r.route[len(r.chosen)]
		routes := make([]route, a.choices())
		for n := range routes {
			routes[n] = route{a.choice(n)}
		}
		r.branch = r.plan.newTrial(routes)
	}
	cheapest, err := r.branch.run(work - r.chosenWork)
	r.work = min(r.chosenWork+r.branch.leader().work, endless)
	if cheapest == nil {
		return err
	}
	r.improved = r.improved || !cheapest.is(r.branch.probes[0].route)
	r.chosen, r.chosenWork = append(r.chosen, cheapest[0]), r.work
	r.done = len(r.chosen) == len(r.route)
	if r.done && r.improved {
		r.route = r.chosen
	}
	err = r.branch.close()
	r.branch = nil
	return err
}

func (r *probe) close() error {
	switch {
	case r.branch != nil:
		return r.branch.close()
	case r.keys == nil:
		return nil
	}
	for _, a := range r.keys.route {
		r.plan.trialKeys += a.keysExamined
	}
	return r.keys.Close()
}

// unordered returns a copy of a route that counts its keys apart, and gives them in any order.
func (r route) unordered() route {
	copies := make(route, len(r))
	for i, a := range r {
		other := *a
		other.parts, other.sorts, other.keysExamined = nil, false, 0
		copies[i] = &other
	}
	return copies
}

// measure runs a dry fetcher until it has counted about so much work.
func (f *fetcher) measure(work int64) error {
	a := f.route[0]
	if len(f.route) == 1 && a.takesEveryEntry() {
		each := keyCost + f.plan.restOfCost(a, a.reading.covers || a.reading.defers)
		if a.reading.wanted != 0 {
			each += decodeCost
		}
		entries, err := f.passEntries((work-f.work)/each + 1)
		f.work += entries * each
		return err
	}
	for f.work < work && !f.done {
		if _, err := f.step(); err != nil {
			return err
		}
	}
	return nil
}
