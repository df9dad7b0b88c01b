package plan

import (
	"cmp"
	"errors"
	"slices"

	"github.com/dozen/dozen/internal/engine/lang/query"
)

// Work is counted in steps from one key to the next. The others are about in proportion to their time.
const (
	keyCost           = 1
	decodeCost        = 1
	rememberCost      = 1 // an id that may come again
	scanCost          = 2 // a document that is its own entry
	seekCost          = 4
	fetchCost         = 8
	conditionsPerCost = 4
	bytesPerCost      = 512

	endless = 1 << 62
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
	case answered:
		return 0
	case a != nil && a.index.Primary():
		return scanCost + p.sizeCost + p.matchCost(a)
	}
	return fetchCost + p.sizeCost + p.matchCost(a)
}

// A trial finds the route that is the cheapest to read to its end. It reads their keys in step, and no documents.
type trial struct {
	plan   *Plan
	probes []*fetcher // one for each route
}

func (p *Plan) newTrial(routes []route) *trial {
	t := &trial{plan: p}
	for _, r := range routes {
		copies := make([]access, len(r)) // They count their keys apart, and need no order.
		unordered := make(route, len(r))
		for i, a := range r {
			copies[i] = *a
			copies[i].parts, copies[i].sorts, copies[i].keysExamined = nil, false, 0
			unordered[i] = &copies[i]
		}
		probe := p.newFetcher(unordered)
		probe.dry = true
		t.probes = append(t.probes, probe)
	}
	return t
}

// run goes on until it knows the cheapest route, and returns its position, or until all cost more than budget.
func (t *trial) run(budget int64) (cheapest int, err error) {
	const stepsPerTurn = 8
	for {
		probe := slices.MinFunc(t.probes, func(a, b *fetcher) int { return cmp.Compare(a.work, b.work) })
		switch {
		case probe.work > budget:
			return -1, nil
		case probe.done:
			return slices.Index(t.probes, probe), nil
		}
		for i := 0; i < stepsPerTurn && !probe.done; i++ {
			if _, err := probe.step(); err != nil {
				// An $expr may fail on a document that the query never comes to.
				probe.work, probe.done = endless, true
				if t.plan.Filter == nil || !t.plan.Filter.HasExpr() {
					return -1, err
				}
			}
		}
	}
}

func (t *trial) close() (err error) {
	for _, probe := range t.probes {
		for _, a := range probe.route {
			t.plan.trialKeys += a.keysExamined
		}
		err = errors.Join(err, probe.Close())
	}
	t.probes = nil
	return err
}

// try returns the position of the cheapest route, or -1 if all cost more than so many entries with their documents.
func (p *Plan) try(routes []route, entries int64) (int, error) {
	t := p.newTrial(routes)
	cheapest, err := t.run(seekCost + entries*(keyCost+fetchCost))
	return cheapest, errors.Join(err, t.close())
}
