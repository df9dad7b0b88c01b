package plan

import (
	"errors"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

const (
	// grace is the work that the leader may waste before its rivals start. A scan of the collection waits
	// longer, so that small queries keep the order of their index.
	grace     = 200
	scanGrace = 5000
	// lookahead is how far the trial runs ahead of the waste. It can, since it reads only keys.
	lookahead  = 3
	maxRunners = 5
	raceMemory = 32 << 20 // of returned ids, at which the leader has won
)

// A race runs the route that the plan began with, and abandons it if it proves bad. The others get only
// as much work as it wastes on what does not match, so a good choice pays next to nothing for them.
//
// With a limit, the routes that can stop early all run, in turns, and the first to end ends the query.
// They all give the wanted order, so each document is returned by whichever comes to it first. Meanwhile
// a trial looks for the route that is the cheapest to read to its end, which may then take over.
type race struct {
	plan     *Plan
	runners  []runner // the leader first
	routes   []route  // the leader's first; nil until the rivals start
	trial    *trial   // nil unless it is going on
	cheapest route    // nil until the trial has found it
	cost     int64    // of cheapest
	credit   int64    // the work that a match is worth
	ahead    int64    // lookahead, or 1 if the leader fetches little
	review   int64    // the waste at which to look at the rivals again
	returned returnedIDs
	held     int
	winner   rawbson.Stream // nil until it is decided
}

type runner struct {
	*fetcher
	handicap int64
}

// isRepeatable reports whether the filter says the same each time that it sees a document.
func (p *Plan) isRepeatable() bool {
	return p.Filter == nil || p.Filter.Condition().ReadsPaths(func(string) bool { return true })
}

func (p *Plan) mayRace(leader route) bool {
	leaps := p.distinctField(leader[0]) >= 0 && (p.Sort == nil || leader.sorts())
	return p.meta == nil && !leaps && p.isRepeatable()
}

func (p *Plan) newRace(leader *fetcher) *race {
	r := &race{plan: p, runners: []runner{{fetcher: leader}}, review: grace}
	leader.returned = &r.returned
	r.credit = p.costOfMatch()
	return r
}

// costOfMatch is about the least work that a matching document takes by any route.
func (p *Plan) costOfMatch() int64 {
	spares := func(r route) bool { return r.covers() || p.sorted && r.defers() }
	answered := spares(p.accesses) || slices.ContainsFunc(p.rejected, spares)
	return keyCost + decodeCost + rememberCost + p.restOfCost(p.accesses[0], answered)
}

func (r *race) waste(f runner) int64 { return f.work + f.handicap - r.credit*f.matches }

func (r *race) Next() (rawbson.Doc, error) {
	for r.winner == nil {
		f := r.runners[0]
		for _, rival := range r.runners[1:] {
			if r.waste(rival) < r.waste(f) {
				f = rival
				r.returned.share()
			}
		}
		if waste := r.waste(f); waste >= r.review || r.returned.size > raceMemory {
			if err := r.reconsider(waste); err != nil {
				return nil, err
			}
			continue
		}
		doc, err := f.step()
		switch {
		case err != nil:
			return nil, err
		case doc != nil:
			r.plan.tx.Checker().Hold(&r.held, r.returned.size)
			r.plan.follow(f.route)
			return doc, nil
		case f.done:
			return nil, r.decide(f.fetcher)
		}
	}
	return r.winner.Next()
}

// reconsider lets the rivals catch up with the waste, and decides the race if it can.
func (r *race) reconsider(waste int64) error {
	leader := r.runners[0].fetcher
	if r.returned.size > raceMemory {
		return r.decide(leader)
	}
	r.review = waste + waste/8
	if r.routes == nil {
		if err := r.startRivals(); err != nil {
			return err
		}
	}
	if r.trial != nil {
		i, err := r.trial.run(r.ahead * waste)
		if i < 0 {
			return err
		}
		r.cheapest, r.cost = r.routes[i], r.trial.probes[i].work
		if err := r.trial.close(); err != nil {
			return err
		}
		r.trial = nil
	}
	i := slices.IndexFunc(r.runners, func(f runner) bool { return f.route[0] == r.cheapest[0] })
	switch {
	case i == 0 && len(r.runners) == 1:
		return r.decide(leader)
	case r.mayEndSooner(waste):
		return nil
	}
	r.returned.share()
	if i < 0 {
		return r.decide(r.newFetcher(r.cheapest))
	}
	return r.decide(r.runners[i].fetcher)
}

// mayEndSooner reports whether the runners, at their pace so far, would reach the limit for less than the
// cheapest route costs. They lose that benefit of the doubt once they have wasted so much together.
func (r *race) mayEndSooner(waste int64) bool {
	p := r.plan
	var wasted int64
	for _, f := range r.runners {
		wasted += max(r.waste(f)-f.handicap, 0)
	}
	left := float64(p.wanted()-p.matched) / float64(p.matched+1)
	return !p.sorted && wasted < r.cost && float64(waste)*left < float64(r.cost)
}

func (r *race) newFetcher(through route) *fetcher {
	f := r.plan.newFetcher(through)
	f.returned = &r.returned
	return f
}

func (r *race) startRivals() error {
	p := r.plan
	size, err := p.tx.Size(p.collection)
	if err != nil {
		return err
	}
	p.sizeCost = size.Bytes / (size.Documents + 1) / bytesPerCost
	r.credit = p.costOfMatch()
	// A sort that may not spill could fail where the leader would not.
	risky := p.NoSpill && !p.sorted && p.Sort != nil &&
		float64(size.Bytes)*min(1, float64(p.wanted())/float64(size.Documents+1)) > query.SortMemory/4
	r.routes = slices.DeleteFunc(append([]route{p.accesses}, p.rejected...),
		func(rival route) bool { return risky && !rival.sorts() })
	// An $expr could fail on documents that no index leads to.
	scans := !risky && (p.Filter == nil || !p.Filter.HasExpr()) &&
		!slices.ContainsFunc(r.routes, func(rival route) bool { return len(rival) == 1 && rival[0].index.Primary() })
	for _, rival := range r.routes[1:min(len(r.routes), maxRunners)] {
		r.enter(rival, grace)
	}
	if scans {
		scan := route{{index: p.collection.Natural()}}
		r.routes = append(r.routes, scan)
		r.enter(scan, scanGrace)
	}
	r.startTrial(scans, size.Documents)
	return nil
}

// startTrial spares the probes that would teach nothing. If scans is set, the last route is a scan of the documents.
func (r *race) startTrial(scans bool, documents int64) {
	p, leader := r.plan, r.runners[0]
	r.trial, r.ahead = p.newTrial(r.routes), lookahead
	first := leader.route[0]
	if first.index.Primary() || 2*p.docsExamined*fetchCost < leader.work { // Its probe would be no faster than itself.
		r.ahead = 1
	}
	readsAll := len(first.bounds) == 0 && first.later == nil && first.reading.tests == nil &&
		!first.reading.covers && !first.index.Sparse && first.index.Partial == nil
	if r.ahead == 1 || readsAll && scans {
		r.trial.probes[0].work = endless
	}
	if scans {
		probe := r.trial.probes[len(r.routes)-1]
		probe.work = r.ahead*scanGrace + documents*(keyCost+p.restOfCost(probe.route[0], false))
		probe.done = true
	}
}

// enter makes a rival a runner if it can stop early.
func (r *race) enter(rival route, handicap int64) {
	if p := r.plan; p.Limit > 0 && !p.sorted && (p.Sort == nil || rival.sorts()) {
		r.runners = append(r.runners, runner{r.newFetcher(rival), handicap})
	}
}

// decide ends the race. The winner goes on alone, and leaves out what has been returned.
func (r *race) decide(winner *fetcher) error {
	p := r.plan
	r.runners = slices.DeleteFunc(r.runners, func(f runner) bool { return f.fetcher == winner })
	r.returned.freeze()
	p.tx.Checker().Hold(&r.held, r.returned.size)
	p.follow(winner.route)
	r.winner = winner
	if !p.sorted && p.blocks() {
		p.sorted, winner.sorted = true, true
		r.winner = p.sort(winner)
	}
	return r.closeLosers()
}

// follow makes a route the one that explain calls the winner.
func (p *Plan) follow(r route) {
	if r[0] == p.accesses[0] {
		return
	}
	p.rejected = slices.DeleteFunc(p.rejected, func(other route) bool { return other[0] == r[0] })
	p.accesses, p.rejected = r, append(p.rejected, p.accesses)
}

func (r *race) closeLosers() (err error) {
	for _, f := range r.runners {
		err = errors.Join(err, f.Close())
	}
	r.runners = nil
	if r.trial != nil {
		err = errors.Join(err, r.trial.close())
	}
	return err
}

func (r *race) Close() error {
	r.plan.tx.Checker().Hold(&r.held, 0)
	if len(r.routes) > 0 && r.routes[0][0] != r.plan.accesses[0] {
		r.routes = nil
		r.plan.countUsage()
	}
	err := r.closeLosers()
	if r.winner == nil {
		r.winner = rawbson.StreamOf()
	}
	return errors.Join(err, r.winner.Close())
}
