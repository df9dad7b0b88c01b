package plan

import (
	"bytes"
	"cmp"
	"errors"
	"math"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/extsort"
)

// Run returns the documents. They stay valid across [storage.Tx.Pause].
func (p *Plan) Run() rawbson.Stream {
	for ix := range p.indexesRead {
		ix.Usage.Queries.Add(1)
	}
	var docs rawbson.Stream = &fetcher{plan: p, pending: p.accesses, lookUp: !p.id.Missing()}
	if p.blocks() {
		var keep int64
		if p.Limit > 0 && p.Skip < math.MaxInt64-p.Limit {
			keep = p.Skip + p.Limit
		}
		options := extsort.Options{MemoryLimit: query.SortMemory, Dir: p.tx.SpillDir(), NoSpill: p.NoSpill, Keep: keep}
		docs = query.Sorted(docs, p.Sort.AppendKey, options, p.tx.Checker(), p.meta)
	}
	if p.Skip > 0 {
		docs = rawbson.SkipStream(docs, p.Skip)
	}
	if p.Limit > 0 {
		docs = rawbson.LimitStream(docs, p.Limit)
	}
	return docs
}

// A fetcher yields each document that the accesses reach and the filter accepts, once.
type fetcher struct {
	plan    *Plan
	lookUp  bool  // the plan's one id is still to be looked up
	pending route // the first is being read
	entries entries
	walker  *walker // entries, unless they are merged
	seen    seenSet
	doc     []byte
	visible []byte // doc as clients see it, in a time series
	held    int
}

func (f *fetcher) Next() (rawbson.Doc, error) {
	p := f.plan
	for {
		p.meta.Clear()
		doc, borrowed, err := f.candidate()
		if errors.Is(err, errDeleted) {
			continue
		}
		if doc == nil || err != nil {
			return nil, err
		}
		if p.matched < p.unread {
			p.matched++
			return doc, nil
		}
		p.docsExamined++
		visible, inSeries := doc, p.collection.IsTimeSeries()
		if inSeries {
			f.visible = storage.AppendMeasurement(f.visible[:0], doc)
			visible = f.visible
		}
		if p.Filter != nil {
			if matches, err := p.Filter.MatchGiven(visible, f.given()); err != nil {
				return nil, err
			} else if !matches {
				continue
			}
		}
		p.matched++
		if inSeries && !p.Stored {
			f.doc, f.visible = f.visible, f.doc
		} else if borrowed {
			f.doc = append(f.doc[:0], doc...)
		}
		p.tx.Checker().Hold(&f.held, cap(f.doc)+cap(f.visible)+f.seen.size)
		return f.doc, cmp.Or(f.setMeta(), f.skipRepeats())
	}
}

// skipRepeats skips the entries that would give distinct the value that it has just had.
func (f *fetcher) skipRepeats() error {
	if f.plan.Distinct == "" || f.walker == nil || !f.plan.tellsApart(f.walker.access.index) {
		return nil
	}
	a := f.walker.access
	for i, field := range a.index.Fields {
		if field.Path == f.plan.Distinct && field.Plugin == "" && !a.multikey(i) && !a.index.Primary() {
			return f.walker.skipValue(i)
		}
	}
	return nil
}

// candidate returns the next document to put to the filter: in f.doc, or borrowed from the scanner.
func (f *fetcher) candidate() (doc rawbson.Doc, borrowed bool, err error) {
	p := f.plan
	if p.input != nil {
		doc, err = p.input.Next()
		return doc, true, err
	}
	if f.lookUp {
		f.lookUp = false
		var key [64]byte
		f.doc, err = p.tx.Get(nil, p.collection, p.collection.AppendIDKey(key[:0], p.id))
		if f.doc != nil {
			p.idsFound++
		}
		return f.doc, false, err
	}
	for {
		a, err := f.advance()
		if err != nil {
			return nil, false, err
		}
		if a == nil {
			id, err := f.seen.nextDeferred()
			if id == nil {
				return nil, false, err
			}
			return f.fetch(id)
		}
		if len(p.accesses) == 1 && a.source == nil && a.index.Primary() {
			return f.walker.Doc(), true, nil
		}
		id, err := f.entries.ID()
		if err != nil {
			return nil, false, err
		}
		if len(p.accesses) > 1 || a.source == nil && a.index.Multikey != 0 && !a.single() {
			if fresh, err := f.seen.add(id, p); err != nil {
				return nil, false, err
			} else if !fresh {
				continue
			}
		}
		if e, ok := f.entries.(fetchingEntries); ok && e.fetched() != nil {
			return e.fetched(), true, nil
		}
		return f.fetch(id)
	}
}

// advance moves to the next entry and returns the access that it belongs to, or nil after the last.
func (f *fetcher) advance() (*access, error) {
	for len(f.pending) > 0 {
		a := f.pending[0]
		switch {
		case f.entries != nil:
		case a.source != nil:
			f.entries = a.source.open(f.plan, a)
		case a.parts != nil:
			f.entries = newMerger(f.plan.tx, a)
		default:
			f.walker = newWalker(f.plan.tx, a)
			f.entries = f.walker
		}
		found, err := f.entries.next()
		if found {
			return a, nil
		}
		err = errors.Join(err, f.entries.Close())
		f.entries, f.walker, f.pending = nil, nil, f.pending[1:]
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// errDeleted stands for a document that a session has deleted between two batches of its own cursor.
var errDeleted = errors.New("the document was deleted")

func (f *fetcher) fetch(id []byte) (rawbson.Doc, bool, error) {
	if f.plan.matched < f.plan.unread {
		return rawbson.Empty(), false, nil
	}
	doc, err := f.plan.get(f.doc[:0], id)
	f.doc = doc
	return doc, false, err
}

// get appends to dst the document that an index entry names.
func (p *Plan) get(dst, id []byte) (rawbson.Doc, error) {
	doc, err := p.tx.Get(dst, p.collection, id)
	if doc == nil && err == nil && p.tx.IsLong() {
		return nil, errDeleted
	}
	if doc == nil && err == nil {
		err = mongoerr.New(mongoerr.InternalError,
			"an index of %s has an entry for a document that is not there; run dozen check",
			p.collection.Namespace)
	}
	return doc, err
}

func (f *fetcher) Close() error {
	f.pending, f.lookUp = nil, false
	f.plan.tx.Checker().Hold(&f.held, 0)
	err := f.seen.close()
	if f.plan.input != nil {
		err = errors.Join(err, f.plan.input.Close())
	}
	if f.entries != nil {
		err = errors.Join(err, f.entries.Close())
	}
	return err
}

// A seenSet keeps a document that has several entries from being returned twice.
// Once it is full, ids that it has not seen are put off, and come sorted at the end.
type seenSet struct {
	ids      map[string]struct{}
	size     int
	overflow *extsort.Sorter
	previous []byte
}

const (
	seenMemory   = 64 << 20
	seenOverhead = 48 // bytes that the map needs beside each id
)

// add reports whether the document is to be returned now.
func (s *seenSet) add(id []byte, p *Plan) (bool, error) {
	if _, seen := s.ids[string(id)]; seen {
		return false, nil
	}
	if s.size < seenMemory {
		if s.ids == nil {
			s.ids = map[string]struct{}{}
		}
		s.ids[string(id)] = struct{}{}
		s.size += len(id) + seenOverhead
		return true, nil
	}
	if p.accesses[0].sorts {
		return false, mongoerr.New(mongoerr.ExceededMemoryLimit,
			"too many documents to read in order from the multikey index %s; add a limit, or hint another index",
			p.accesses[0].index.Name)
	}
	if s.overflow == nil {
		s.overflow = extsort.New(extsort.Options{Dir: p.tx.SpillDir()})
	}
	return false, s.overflow.Add(id, nil)
}

func (s *seenSet) nextDeferred() ([]byte, error) {
	for s.overflow != nil {
		id, _, ok, err := s.overflow.Next()
		if !ok {
			return nil, err
		}
		if !bytes.Equal(id, s.previous) {
			s.previous = append(s.previous[:0], id...)
			return id, nil
		}
	}
	return nil, nil
}

func (s *seenSet) close() error {
	overflow := s.overflow
	*s = seenSet{}
	if overflow == nil {
		return nil
	}
	return overflow.Close()
}
