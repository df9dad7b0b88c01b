package plan

import (
	"cmp"
	"errors"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

// fetch reads one document, unless reading its entry has done so, and examines it.
func (f *fetcher) fetch(c candidate) (rawbson.Doc, error) {
	if c.matches && f.toSkip() > 0 {
		return f.accept(c, f.empty)
	}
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
	doc, err := f.filter(&c, stored)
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
		doc = f.doc
	case lent && !f.isDrained():
		f.doc = append(f.doc[:0], doc...)
		doc = f.doc
	}
	if doc, err = f.accept(c, doc); doc == nil || err != nil {
		return nil, err
	}
	return doc, f.setMeta(c.access, doc)
}

// isDrained reports whether all the documents are read in one go, so that none need outlast a pause.
func (f *fetcher) isDrained() bool { return f.sorted || f.plan.CountOnly || f.plan.Unordered }

// filter returns the stored document of c as it is wanted, or nil if it does not match.
func (f *fetcher) filter(c *candidate, stored rawbson.Doc) (rawbson.Doc, error) {
	p := f.plan
	p.docsExamined++
	visible := stored
	if p.collection.IsTimeSeries() {
		f.visible = storage.AppendMeasurement(f.visible[:0], stored)
		visible = f.visible
	}
	switch matches, err := p.matches(c, visible); {
	case !matches:
		return nil, err
	case p.Stored:
		return stored, nil
	}
	return visible, nil
}

func (p *Plan) matches(c *candidate, doc rawbson.Doc) (bool, error) {
	switch a := c.access; {
	case p.Filter == nil:
		return true, nil
	case c.matches && !p.Stored && !p.tx.IsLong(): // A writer's document may be newer than its entry.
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
	if !f.isDrained() {
		p.tx.Checker().Hold(&f.held, cap(f.doc)+cap(f.visible)+f.seen.size+f.batch.memory())
	}
	if f.leaps(c.access) {
		return doc, f.walker.skipValue(p.distinctField(c.access), p.Pick != PickAny)
	}
	return doc, nil
}

// leaps reports whether a match through a, which may be nil, makes the entries with the same value needless.
func (f *fetcher) leaps(a *access) bool {
	return f.plan.Distinct != "" && a != nil && f.walker != nil && !f.sorted && f.plan.distinctField(a) >= 0
}
