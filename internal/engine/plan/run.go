package plan

import (
	"cmp"
	"errors"
	"math"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/extsort"
)

// Run returns the documents. They stay valid across [storage.Tx.Pause].
func (p *Plan) Run() rawbson.Stream {
	p.countUsage()
	p.sorted = p.blocks()
	f := p.newFetcher(p.accesses)
	var docs rawbson.Stream = f
	if p.races {
		docs = p.newRace(f)
	}
	if p.sorted {
		docs = p.sort(docs)
	}
	if p.Skip > 0 {
		docs = rawbson.SkipStream(docs, p.Skip)
	}
	if p.Limit > 0 {
		docs = rawbson.LimitStream(docs, p.Limit)
	}
	return docs
}

func (p *Plan) countUsage() {
	for ix := range p.indexesRead {
		ix.Usage.Queries.Add(1)
	}
}

// wanted returns how many matches the query reads at most.
func (p *Plan) wanted() int64 {
	if p.Limit == 0 || p.Skip >= math.MaxInt64-p.Limit {
		return math.MaxInt64
	}
	return p.Skip + p.Limit
}

func (p *Plan) sort(docs rawbson.Stream) rawbson.Stream {
	options := extsort.Options{MemoryLimit: query.SortMemory, Dir: p.tx.SpillDir(), NoSpill: p.NoSpill}
	if keep := p.wanted(); keep < math.MaxInt64 {
		options.Keep = keep
	}
	return query.Sorted(docs, p.Sort.AppendKey, options, p.tx.Checker(), p.meta)
}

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

	doc     []byte
	visible []byte // a document as clients see it, in a time series
	empty   rawbson.Doc
	held    int

	work, matches int64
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
	c, err := f.nextCandidate()
	switch {
	case err != nil:
		return nil, err
	case f.done && len(f.batch.slots) > 0:
		f.done = false
		return nil, f.loadBatch()
	case c.id == nil:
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
	return f.fetch(c)
}

// scan is step for a collection scan, which has no use for most of what that does with an entry.
func (f *fetcher) scan() (rawbson.Doc, error) {
	const documentsPerStep = 16
	p, a := f.plan, f.pending[0]
	cost := keyCost + p.restOfCost(a, false)
	for range documentsPerStep {
		found, err := f.walker.nextKey()
		if !found {
			return nil, errors.Join(err, f.finishAccess())
		}
		a.keysExamined++
		f.work += cost
		doc, err := f.filter(a, f.walker.Doc())
		if doc != nil {
			return f.deliver(candidate{access: a, id: f.walker.Key()}, doc, true)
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
	access *access // nil if it is not that of the current entry
	id     []byte
	answer rawbson.Doc // if not nil, it does match, and this can stand for it
}

// nextCandidate reads one entry. The result has no id if that entry is of no use, or was not there.
func (f *fetcher) nextCandidate() (c candidate, err error) {
	if len(f.pending) == 0 {
		c.id, err = f.seen.nextDeferred()
		f.done = c.id == nil
		return c, err
	}
	if c.access, err = f.advance(); c.access == nil {
		return c, err
	}
	id, err := f.entries.ID()
	if err != nil {
		return c, err
	}
	answer, rejected, err := f.judge(c.access, id)
	if rejected {
		return c, err
	}
	if len(f.route) > 1 || c.access.repeats() {
		f.work += rememberCost
		if fresh, err := f.seen.add(id, f.plan, f.route[0].sorts && !f.sorted); !fresh {
			return c, err
		}
	}
	c.id, c.answer = id, answer
	return c, nil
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
		f.scanning = f.walksDocuments(a) && !f.dry && a.reading.tests == nil && f.plan.scansCollection(a)
	}
}

func (f *fetcher) finishAccess() error {
	finished := f.pending[0]
	f.pending = f.pending[1:]
	if f.walker != nil && len(f.pending) > 0 && f.pending[0].index == finished.index && f.pending[0].source == nil {
		f.walker.turnTo(f.pending[0])
		return nil
	}
	err := f.entries.Close()
	f.entries, f.walker, f.merger, f.scanning = nil, nil, nil, false
	return err
}

// fetch reads one document, unless reading its entry has done so, and examines it.
func (f *fetcher) fetch(c candidate) (rawbson.Doc, error) {
	if f.walksDocuments(c.access) {
		return f.examine(c, f.walker.Doc(), true)
	}
	if e, ok := f.entries.(fetchingEntries); ok && e.fetched() != nil {
		return f.examine(c, e.fetched(), true)
	}
	doc, lent, err := f.docs.Get(f.doc[:0], c.id)
	if doc == nil {
		if err = cmp.Or(err, f.plan.errNotThere()); errors.Is(err, errDeleted) {
			return nil, nil
		}
		return nil, err
	}
	if !lent {
		f.doc = doc
	}
	return f.examine(c, doc, lent)
}

// walksDocuments reports whether the current entry, which is of a, is itself a document.
func (f *fetcher) walksDocuments(a *access) bool {
	return a != nil && f.walker != nil && a.index.Primary() && len(f.route) == 1
}

// errDeleted stands for a document that a session has deleted between two batches of its own cursor.
var errDeleted = errors.New("the document was deleted")

// errNotThere returns the error for an index entry whose document is missing.
func (p *Plan) errNotThere() error {
	if p.tx.IsLong() {
		return errDeleted
	}
	return mongoerr.New(mongoerr.InternalError,
		"an index of %s has an entry for a document that is not there; run dozen check", p.collection.Namespace)
}

// get appends to dst the document that an index entry names.
func (p *Plan) get(dst, id []byte) (rawbson.Doc, error) {
	doc, err := p.tx.Get(dst, p.collection, id)
	if doc == nil && err == nil {
		err = p.errNotThere()
	}
	return doc, err
}

// examine returns a stored document if it matches. One that is not lent is in f.doc.
func (f *fetcher) examine(c candidate, stored rawbson.Doc, lent bool) (rawbson.Doc, error) {
	doc, err := f.filter(c.access, stored)
	if doc == nil {
		return nil, err
	}
	return f.deliver(c, doc, lent)
}

// deliver returns a document that the filter has just passed, with its metadata.
func (f *fetcher) deliver(c candidate, doc rawbson.Doc, lent bool) (_ rawbson.Doc, err error) {
	switch {
	case f.plan.collection.IsTimeSeries() && !f.plan.Stored:
		f.doc, f.visible = f.visible, f.doc
	case lent:
		f.doc = append(f.doc[:0], doc...)
	}
	if doc, err = f.accept(c, f.doc); doc == nil {
		return nil, err
	}
	return doc, cmp.Or(err, f.setMeta(c.access, doc))
}

// filter returns a stored document as it is wanted, or nil if it does not match. The access may be nil.
func (f *fetcher) filter(a *access, stored rawbson.Doc) (rawbson.Doc, error) {
	p := f.plan
	p.docsExamined++
	visible := stored
	if p.collection.IsTimeSeries() {
		f.visible = storage.AppendMeasurement(f.visible[:0], stored)
		visible = f.visible
	}
	switch matches, err := p.matches(a, visible); {
	case !matches:
		return nil, err
	case p.Stored:
		return stored, nil
	}
	return visible, nil
}

func (p *Plan) matches(a *access, doc rawbson.Doc) (bool, error) {
	switch {
	case p.Filter == nil:
		return true, nil
	case a == nil:
	case a.source != nil:
		return p.Filter.MatchGiven(doc, a.source.answers())
	case a.reading.branch != nil:
		if meets, err := p.Filter.Meets(a.reading.branch, doc); meets || err != nil {
			return meets, err
		}
	}
	return p.Filter.Match(doc)
}

// accept returns a matching document, unless another route in the race has.
func (f *fetcher) accept(c candidate, doc rawbson.Doc) (rawbson.Doc, error) {
	p := f.plan
	f.matches++
	if f.returned != nil && !f.returned.add(c.id) {
		return nil, nil
	}
	p.matched++
	p.tx.Checker().Hold(&f.held, cap(f.doc)+cap(f.visible)+f.seen.size+f.batch.memory())
	if f.leaps(c.access) {
		return doc, f.walker.skipValue(p.distinctField(c.access), p.Pick != PickAny)
	}
	return doc, nil
}

// leaps reports whether a match through a, which may be nil, makes the entries with the same value needless.
func (f *fetcher) leaps(a *access) bool {
	return f.plan.Distinct != "" && a != nil && f.walker != nil && !f.sorted && f.plan.distinctField(a) >= 0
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
