package plan

import (
	"errors"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A fetcher yields each document that a route reaches and the filter accepts, once.
type fetcher struct {
	plan     *Plan
	route    route
	sorted   bool         // its documents go into a sort
	dry      bool         // it only finds out what it would cost
	returned *returnedIDs // nil unless it is in a race

	pending  route   // the first is being read
	entries  entries // nil between two accesses
	walker   *walker // entries, if they are a walker
	merger   *merger // entries, if they are merged
	scanning bool    // the walker is all that it reads, and every entry is a document to examine
	seen     seenSet
	decoder  index.Decoder
	docs     storage.Fetcher
	batch    batch
	stubs    rawbson.Builder

	doc     []byte
	visible []byte      // a document as clients see it, in a time series
	empty   rawbson.Doc // stands for a document that will not be read
	held    int

	work, matches int64
	fetches       int64 // of documents that their entries could not stand for, even if they were then skipped
	done          bool
}

func (p *Plan) newFetcher(r route) *fetcher {
	f := &fetcher{plan: p, route: r, pending: r, sorted: p.sorted, docs: p.tx.Fetcher(p.collection)}
	if len(r) > 0 {
		f.empty = rawbson.Empty()
	}
	f.decoder.CollatedIDs = p.collection.Collation() != nil
	return f
}

func (f *fetcher) Next() (rawbson.Doc, error) {
	for !f.done {
		if doc, err := f.step(); doc != nil || err != nil {
			return doc, err
		}
	}
	return nil, nil
}

// entriesPerStep is how many entries that are of no use one step may pass.
const entriesPerStep = 16

// step does a little of the work, and returns a document if that has found one.
func (f *fetcher) step() (rawbson.Doc, error) {
	p := f.plan
	p.meta.Clear()
	switch {
	case p.input != nil:
		doc, err := p.input.Next()
		f.done = doc == nil
		if doc == nil || err != nil {
			return nil, err
		}
		return f.examine(candidate{}, doc, true)
	case len(f.route) == 0:
		return f.lookUp()
	case f.batch.loaded:
		return f.takeFromBatch()
	case f.scanning:
		return f.scan()
	}
	var c candidate
	found, err := f.nextCandidate(&c)
	for n := 1; n < entriesPerStep && !found && !f.done && !f.scanning && err == nil; n++ {
		found, err = f.nextCandidate(&c)
	}
	switch {
	case err != nil:
		return nil, err
	case f.done && len(f.batch.slots) > 0:
		f.done = false
		return nil, f.loadBatch()
	case !found:
		return nil, nil
	case f.dry:
		f.work += p.restOfCost(c.access, c.answer != nil)
		return nil, nil
	case len(f.batch.slots) > 0, c.answer == nil && f.batchSize(c.access) > 1:
		return nil, f.addToBatch(c)
	case c.answer != nil:
		return f.accept(c, c.answer)
	}
	f.work += p.restOfCost(c.access, false)
	f.fetches++
	return f.fetch(c)
}

// examinesAll reports whether no entry that a reads in the index on _id is judged, or skipped, by its key.
func (p *Plan) examinesAll(a *access) bool {
	r := &a.reading
	if r.tests != nil || a.later != nil {
		return false
	}
	return p.scansCollection(a) || !r.covers && !r.defers && a.ranges() == 1
}

// scan is step for a scan of a range of documents, which has no use for most of what that does with an entry.
func (f *fetcher) scan() (rawbson.Doc, error) {
	p, a := f.plan, f.pending[0]
	cost := keyCost + p.restOfCost(a, false)
	c := candidate{access: a, matches: a.reading.decides}
	for range entriesPerStep {
		found, err := f.walker.nextKey()
		if !found {
			return nil, errors.Join(err, f.finishAccess())
		}
		a.keysExamined++
		f.work += cost
		doc, err := f.filter(&c, f.walker.Doc())
		if doc != nil {
			c.id = f.walker.Key()
			return f.deliver(c, doc, true)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (f *fetcher) lookUp() (_ rawbson.Doc, err error) {
	p := f.plan
	f.done = true
	if p.id.Missing() {
		return nil, nil
	}
	var key [64]byte
	f.doc, err = p.tx.Get(nil, p.collection, p.collection.AppendIDKey(key[:0], p.id))
	if f.doc == nil || err != nil {
		return nil, err
	}
	p.idsFound++
	return f.examine(candidate{}, f.doc, false)
}

// A candidate is a document that may match. Its bytes are valid until the next entry is read.
type candidate struct {
	access  *access // nil if it is not that of the current entry
	id      []byte
	matches bool        // its entry shows that it does
	answer  rawbson.Doc // if not nil, it matches, and this can stand for it
}

// nextCandidate reads one entry into c. It returns false if that entry is of no use, or was not there.
func (f *fetcher) nextCandidate(c *candidate) (found bool, err error) {
	*c = candidate{}
	if len(f.pending) == 0 {
		c.id, err = f.seen.nextDeferred()
		f.done = c.id == nil
		return !f.done, err
	}
	if c.access, err = f.advance(); c.access == nil {
		return false, err
	}
	if c.id, err = f.entries.ID(); err != nil {
		return false, err
	}
	if passes, err := f.judge(c); !passes {
		return false, err
	}
	if len(f.route) > 1 || c.access.repeats() {
		f.work += rememberCost
		if fresh, err := f.seen.add(c.id, f.plan, f.route[0].sorts && !f.sorted); !fresh {
			return false, err
		}
	}
	if f.returned != nil && f.returned.has(c.id) {
		f.work += f.plan.restOfCost(c.access, c.answer != nil) // It gains no lead by coming second.
		f.matches++
		return false, nil
	}
	return true, nil
}

// advance reads one entry, and returns the access that it belongs to if it is within bounds.
func (f *fetcher) advance() (*access, error) {
	a := f.pending[0]
	if f.entries == nil {
		f.open(a)
	}
	f.work += keyCost
	var found, wanted bool
	var err error
	if w := f.walker; w != nil {
		begun := w.begun
		found, wanted, err = w.step()
		f.work += int64(w.begun-begun) * seekCost
		if found {
			a.keysExamined++
		}
	} else {
		found, err = f.entries.next()
		wanted = found
	}
	switch {
	case err != nil:
		return nil, err
	case !found:
		return nil, f.finishAccess()
	case !wanted:
		f.work += seekCost
		return nil, nil
	case f.merger != nil:
		return f.merger.current.owner, nil
	}
	return a, nil
}

func (f *fetcher) open(a *access) {
	switch {
	case a.source != nil:
		f.entries = a.source.open(f.plan, a)
	case a.parts != nil, len(f.route) > 1 && a.sorts:
		f.merger = f.plan.newMerger(f.route)
		f.entries, f.pending = f.merger, f.pending[:1]
	default:
		f.walker = newWalker(f.plan.tx, a)
		f.entries = f.walker
		f.scanning = f.walksDocuments(a) && !f.dry && f.plan.examinesAll(a)
	}
}

func (f *fetcher) finishAccess() error {
	f.pending = f.pending[1:]
	if f.walker != nil && len(f.pending) > 0 && f.walker.canTurnTo(f.pending[0]) {
		f.walker.turnTo(f.pending[0])
		return nil
	}
	err := f.entries.Close()
	f.entries, f.walker, f.merger, f.scanning = nil, nil, nil, false
	return err
}

func (f *fetcher) Close() error {
	f.pending, f.done, f.batch = nil, true, batch{}
	f.plan.tx.Checker().Hold(&f.held, 0)
	err := errors.Join(f.seen.close(), f.docs.Close())
	if f.plan.input != nil {
		err = errors.Join(err, f.plan.input.Close())
	}
	if f.entries != nil {
		err = errors.Join(err, f.entries.Close())
	}
	return err
}
