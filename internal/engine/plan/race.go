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
	grace     = 8 * entryCost
	scanGrace = 400 * entryCost
	// scanWeight slows a runner that walks the documents, so that it reads about as many as one that fetches them.
	scanWeight = 4
	// The lookahead is how far the trial runs ahead of the waste. It can, since it reads only keys. It is
	// shorter if the query may stop early, since a runner might have done so soon.
	longLookahead  = 6
	shortLookahead = 2
	maxRunners     = 3        // beside a scan of the collection
	raceMemory     = 32 << 20 // of returned ids, at which the leader has won
)

// A race runs the route that the plan began with, and abandons it if it proves bad. The others get only
// as much work as it wastes on what does not match, so a good choice pays next to nothing for them.
//
// If the query may stop early, the routes that give the wanted order all run, in turns, and each document is
// returned by whichever comes to it first. Meanwhile a trial looks for the route that is the cheapest to read
// to its end, which then takes over.
//
// The race decides the order of unsorted documents, and of those that tie. So that pages fit together, nothing
// in it depends on the skip, on the size of the limit, or on when the cursor pauses.
type race struct {
	plan     *Plan
	runners  []runner // the leader first
	trial    *trial   // nil unless it is going on
	first    route    // the leader's
	credit   int64    // the work that a match is worth
	ahead    int64    // the lookahead
	review   int64    // the waste at which to look at the rivals again
	returned returnedIDs
	held     int
	winner   rawbson.Stream // nil until it is decided
}

type runner struct {
	*fetcher
	handicap, weight int64
}

func newRunner(f *fetcher, handicap int64) runner {
	if len(f.route) == 1 && f.route[0].index.Primary() {
		return runner{f, handicap, scanWeight}
	}
	return runner{f, handicap, 1}
}

func (f runner) readsMostlyKeys() bool { return f.weight == 1 && 2*f.fetches*fetchCost < f.work }

// isRepeatable reports whether the filter says the same each time that it sees a document.
func (p *Plan) isRepeatable() bool {
	return p.Filter == nil || p.Filter.Condition().ReadsPaths(func(string) bool { return true })
}

func (p *Plan) mayRace(leader route) bool {
	leaps := p.distinctField(leader[0]) >= 0 && (p.Sort == nil || leader.sorts())
	return p.meta == nil && !leaps && p.isRepeatable()
}

// streams reports whether r gives documents one by one to a reader that may stop early. A reader
// without a limit counts as one if it sees their order, since it must see the same as the pages do.
func (p *Plan) streams(r route) bool {
	readsAll := p.Limit == 0 && (p.CountOnly || p.Unordered || p.Stored)
	return !readsAll && !p.sorted && (p.Sort == nil || r.sorts())
}

func (p *Plan) newRace(leader *fetcher) *race {
	r := &race{plan: p, runners: []runner{newRunner(leader, 0)}, first: leader.route, review: grace}
	leader.returned = &r.returned
	r.credit = p.costOfMatch()
	return r
}

// costOfMatch is about the least work that a matching document takes by any route.
func (p *Plan) costOfMatch() int64 {
	spares := func(r route) bool { return r.covers() || p.sorted && r.defers() }
	answered := spares(p.accesses) || slices.ContainsFunc(p.rejected, spares)
	cost := int64(keyCost + decodeCost + rememberCost)
	if !answered {
		least := p.matchCost(p.accesses[0])
		for _, r := range p.rejected {
			least = min(least, p.matchCost(r[0]))
		}
		cost += fetchCost + p.sizeCost + least
	}
	if first := p.accesses[0]; len(p.accesses) > 1 || first.ranges() > 1 {
		cost += seekCost + rememberCost
	}
	return cost
}

func (r *race) waste(f *runner) int64 { return f.weight*f.work + f.handicap - r.credit*f.matches }

func (r *race) Next() (rawbson.Doc, error) {
	for r.winner == nil {
		f := &r.runners[0]
		waste := r.waste(f)
		for i := 1; i < len(r.runners); i++ {
			if rival := &r.runners[i]; r.waste(rival) < waste {
				f, waste = rival, r.waste(rival)
				r.returned.share()
			}
		}
		if waste >= r.review || r.returned.size > raceMemory {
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

// reconsider lets the trial catch up with the waste, and decides the race if it can.
func (r *race) reconsider(waste int64) error {
	if r.returned.size > raceMemory {
		return r.decide(r.runners[0].fetcher)
	}
	r.review = waste + waste/8
	if r.trial == nil {
		if err := r.startRivals(); err != nil {
			return err
		}
	}
	cheapest, err := r.trial.run(r.ahead * waste)
	if cheapest == nil {
		return err
	}
	i := slices.IndexFunc(r.runners, func(f runner) bool { return f.route.is(cheapest) })
	if i != 0 {
		r.returned.share()
	}
	if i < 0 {
		return r.decide(r.newFetcher(cheapest))
	}
	return r.decide(r.runners[i].fetcher)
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
	risky := p.NoSpill && !p.sorted && p.Sort != nil && size.Bytes > query.SortMemory/4
	routes := slices.DeleteFunc(append([]route{p.accesses}, p.rejected...),
		func(rival route) bool { return risky && !rival.sorts() })
	// An $expr could fail on documents that no index leads to.
	scans := !risky && (p.Filter == nil || !p.Filter.HasExpr()) &&
		!slices.ContainsFunc(routes, func(rival route) bool { return len(rival) == 1 && rival[0].index.Primary() })
	for _, rival := range routes[1:] {
		if len(r.runners) < maxRunners {
			r.enter(rival, grace)
		}
	}
	r.startTrial(routes, scans)
	if scans {
		r.enterScan(size.Documents)
	}
	return nil
}

// startTrial spares the probe of the leader, which has the first route, if that would teach nothing.
func (r *race) startTrial(routes []route, scans bool) {
	p, leader := r.plan, r.runners[0]
	r.trial, r.ahead = p.newTrial(routes), longLookahead
	if p.streams(leader.route) {
		r.ahead = max(shortLookahead, int64(len(r.runners)))
	}
	first := leader.route[0]
	fetchesLittle := leader.weight > 1 || leader.readsMostlyKeys()
	if fetchesLittle { // Its probe would be no faster than itself.
		r.ahead = 1
	}
	readsAll := len(first.bounds) == 0 && first.later == nil && first.reading.tests == nil &&
		!first.reading.covers && !first.index.Sparse && first.index.Partial == nil
	if own := r.trial.probes[0]; own.chosen == nil && (fetchesLittle || readsAll && scans) {
		own.work = endless
	}
}

// enterScan adds a scan of the collection, whose cost is known without a probe. If a runner may still
// stop early, the scan takes over only once that has wasted as much.
func (r *race) enterScan(documents int64) {
	p := r.plan
	scan := route{{index: p.collection.Natural()}}
	work := documents * (keyCost + p.restOfCost(scan[0], false))
	if p.streams(r.first) {
		work *= r.ahead
	}
	r.trial.probes = append(r.trial.probes, &probe{route: scan, work: r.ahead*scanGrace + work, done: true})
	r.enter(scan, scanGrace)
}

// enter makes a rival a runner if it can stop early. Against a leader that needs no documents, it must need none.
func (r *race) enter(rival route, handicap int64) {
	if !r.plan.streams(rival) || r.first.covers() && !rival.covers() {
		return
	}
	next := newRunner(r.newFetcher(rival), handicap)
	if next.weight > 1 && r.runners[0].readsMostlyKeys() { // It would be no faster, and win only by luck.
		next.weight *= scanWeight
	}
	r.runners = append(r.runners, next)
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
	if r.is(p.accesses) {
		return
	}
	p.rejected = slices.DeleteFunc(p.rejected, r.is)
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
	if !r.first.is(r.plan.accesses) {
		r.first = r.plan.accesses
		r.plan.countUsage()
	}
	err := r.closeLosers()
	if r.winner == nil {
		r.winner = rawbson.StreamOf()
	}
	return errors.Join(err, r.winner.Close())
}
