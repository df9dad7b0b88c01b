package rekey

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"hash/maphash"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
)

// build takes the copies of every part from whatever they are to verified.
func (f *follower) build(ctx context.Context) error {
	for _, p := range f.run.Parts {
		c, ok := f.found.listing.get(p.live())
		if !ok {
			return startOver{"a collection has been dropped or renamed"}
		}
		t, err := f.addTwin(ctx, p, c)
		if err == nil {
			err = f.prepare(ctx, f.found.listing, t)
		}
		if err != nil {
			return err
		}
	}
	if err := f.fillAll(ctx); err != nil {
		return err
	}
	if err := f.flushRechecks(ctx, true); err != nil {
		return err
	}
	if _, err := f.catchUp(ctx); err != nil {
		return err
	}
	if err := f.followSchema(ctx); err != nil {
		return err
	}
	for _, t := range f.twins {
		if err := f.verifyTwin(ctx, t); err != nil {
			return err
		}
		if err := f.findAllDangling(ctx, t); err != nil {
			return err
		}
	}
	return f.save(ctx)
}

// searchesPerCopy is about how many documents a server can read for what it costs to pass over the events of
// one document's copies.
const searchesPerCopy = 8

// fillAll fills the copies. A change stream reads the copy's own writes too, if only to pass over them, and that
// costs MongoDB as much as making them. So the feed is closed meanwhile, unless searching the other collections
// again would cost more. What is written to a part in that time is copied, or found by the comparison that follows.
func (f *follower) fillAll(ctx context.Context) error {
	var copied, others int64
	for ns, documents := range f.found.documents {
		if t := f.twin(ns); t == nil {
			others += documents
		} else if t.isNew {
			copied += documents
		}
	}
	looksAway := others < searchesPerCopy*copied
	if looksAway {
		if err := f.closeFeed(); err != nil {
			return err
		}
	}
	for _, t := range f.twins {
		if err := f.fill(ctx, t); err != nil {
			return err
		}
	}
	if err := f.awaitPredecessors(ctx); err != nil || !looksAway {
		return err
	}
	if err := f.followFromNow(ctx); err != nil {
		return err
	}
	return f.searchOthers(ctx)
}

// searchOthers searches the collections that are no parts again, in the databases that are followed.
func (f *follower) searchOthers(ctx context.Context) error {
	var listed listing
	err := f.persist(ctx, func() (err error) {
		listed, err = f.listParts(ctx)
		return err
	})
	if err != nil {
		return err
	}
	for database, list := range listed {
		for _, c := range list {
			ns := namespace{Database: database, Collection: c.Name}
			if !isSearchable(c) || f.twin(ns) != nil || strings.HasPrefix(c.Name, outPrefix) {
				continue
			}
			f.searchedMore = true
			if err := f.persist(ctx, func() error { return f.found.searchCollection(ctx, ns) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// fill copies a twin's source if its copies are empty, and otherwise queues what they lack.
// Either way the follower then remembers each document.
func (f *follower) fill(ctx context.Context, t *twin) (err error) {
	defer func() { t.isRemembered = true }()
	if !t.isNew {
		return f.compare(ctx, t, nil)
	}
	f.notef("copying %q", t.part)
	if f.changes == nil { // No event will tell of what has been written since the survey.
		t.rewriter.search, f.searchedMore = f.found.source(t.live()).finder, true
		defer func() { t.rewriter.search = nil }()
	}
	shadow, mirror := f.newInserter(t.shadow()), f.newInserter(t.original())
	shadow.bypassValidation = true
	defer func() { err = cmp.Or(err, mirror.wait()) }()
	err = f.copyDocuments(ctx, t.source, t.rewriter, shadow, func(before, after rawbson.Doc) error {
		return cmp.Or(f.learn(t, before, after), mirror.add(ctx, before))
	})
	if err != nil {
		return err
	}
	return mirror.flush(ctx)
}

// verifyTwin reads a twin's source and copies in full, mends what differs, and checks every link. The copies stand
// still meanwhile, so they agree with each other however the source changes, unless the copy has left something
// out. Then it takes a second round.
func (f *follower) verifyTwin(ctx context.Context, t *twin) error {
	f.notef("verifying %q", t.part)
	var cut error
	for range 2 {
		check, err := f.found.newLinkCheck(t.live())
		if err != nil {
			return err
		}
		if err = f.compare(ctx, t, check); err == nil {
			t.Links, cut = check.conclude(t.live())
		}
		if err := cmp.Or(err, check.sorter.Close()); err != nil {
			return err
		}
		if err := f.queueRepeatsOfKept(ctx, t); err != nil {
			return err
		}
		if err := f.flushRechecks(ctx, true); err != nil {
			return err
		}
		obstacle, err := f.settle(ctx)
		if err := cmp.Or(err, obstacle); err != nil || cut == nil {
			return err
		}
	}
	return cut
}

// A comparison finds the documents that a twin's copies lack, and those that they have too many, by sorting
// hashes. Its keys are a document's hash, the idKind of the copy, and whether it is present or expected.
type comparison struct {
	sorter *extsort.Sorter
	seed   maphash.Seed
	key    []byte
}

func (c *comparison) add(in idKind, reading byte, doc rawbson.Doc, e entry) error {
	c.key = append(binary.BigEndian.AppendUint64(c.key[:0], maphash.Bytes(c.seed, doc)), byte(in), reading)
	return c.sorter.Add(c.key, e)
}

// differences visits the entries of the documents that are not both present and expected.
func (c *comparison) differences(visit func(entry []byte) error) error {
	var unmatched []byte // the entry of the last record, if that is present and has yet to be expected
	for {
		key, e, ok, err := c.sorter.Next()
		if err != nil {
			return err
		}
		last := len(key) - 1
		if ok && key[last] == expected && len(unmatched) > 0 && bytes.Equal(key[:last], c.key) {
			unmatched = unmatched[:0]
			continue
		}
		if len(unmatched) > 0 {
			err, unmatched = visit(unmatched), unmatched[:0]
		}
		switch {
		case !ok || err != nil:
			return err
		case key[last] == present:
			c.key, unmatched = append(c.key[:0], key[:last]...), append(unmatched, e...)
		default:
			if err := visit(e); err != nil {
				return err
			}
		}
	}
}

// compare queues each document in which a twin's copies differ from what its source makes them now. Unless check
// is nil, it is given the mirror and the shadow.
func (f *follower) compare(ctx context.Context, t *twin, check *linkCheck) (err error) {
	c := comparison{sorter: extsort.New(extsort.Options{MemoryLimit: sortMemory}), seed: maphash.MakeSeed()}
	defer func() { err = cmp.Or(err, c.sorter.Close()) }()
	r := t.rewriter
	r.Documents, r.IDs, r.References = 0, 0, 0
	err = f.rewrite(ctx, "comparing", t.source, r, func(before, after rawbson.Doc) error {
		if !t.isRemembered {
			if err := f.learn(t, before, after); err != nil {
				return err
			}
		}
		e := t.entry(sourceID, before.First().Value)
		return cmp.Or(c.add(sourceID, expected, before, e), c.add(shadowID, expected, after, e))
	})
	if err != nil {
		return err
	}
	t.Change = r.Change
	read := func(kind idKind, ns namespace, checkDocument func(*linkCheck, rawbson.Doc) error) error {
		add := func(doc rawbson.Doc) error { return c.add(kind, present, doc, t.entry(kind, doc.First().Value)) }
		return f.scanRanges(ctx, f.readingOf("verifying", ns), f.newWorkers(func() worker {
			if check == nil {
				return inTurn(add)[0]
			}
			w := check.workers(checkDocument)()
			return worker{w.prepare, func(docs []byte) error { return cmp.Or(w.commit(docs), visitAll(docs, add)) }}
		}))
	}
	if err := read(sourceID, t.original(), (*linkCheck).addOriginal); err != nil {
		return err
	}
	if err := read(shadowID, t.shadow(), (*linkCheck).addRewritten); err != nil {
		return err
	}
	return c.differences(f.recheck.Push)
}
