package rekey

import (
	"cmp"
	"context"
	"hash/maphash"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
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
	for _, t := range f.twins { // Nothing has been written since the copy, and no id has been added.
		if err := f.verifyFresh(ctx, t); err != nil {
			return err
		}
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
	written := &checksum{seed: maphash.MakeSeed()}
	err = f.copyDocuments(ctx, t.source, t.rewriter, shadow, func(before, after rawbson.Doc) error {
		written.add(after)
		return cmp.Or(f.learn(t, before, after), mirror.add(ctx, before))
	})
	if err != nil {
		return err
	}
	t.Change = t.rewriter.Change
	if !shadow.hasSkipped.Load() {
		t.written = written
	}
	return mirror.flush(ctx)
}

// A checksum stands for some documents, in any order.
type checksum struct {
	seed maphash.Seed
	sum  uint64
}

func (c *checksum) add(doc rawbson.Doc) { c.sum += maphash.Bytes(c.seed, doc) }

// verifyFresh verifies copies that have just been filled, without rewriting anything again. The shadow must hold what
// was written to it, and every link that the mirror has. What the mirror and the source differ in is queued.
// If that fails, the twin is left to [follower.verifyTwin].
func (f *follower) verifyFresh(ctx context.Context, t *twin) (err error) {
	if t.written == nil {
		return nil
	}
	f.notef("verifying %q", t.part)
	check, err := f.found.newLinkCheck(t.live())
	if err != nil {
		return err
	}
	c, read := newComparison(), checksum{seed: t.written.seed}
	defer func() { err = cmp.Or(err, check.sorter.Close(), c.sorter.Close()) }()
	source := f.readingOf("comparing", t.live())
	if err := f.scanRanges(ctx, source, inTurn(c.adder(t, sourceID, expected))); err != nil {
		return err
	}
	err = f.readCopies(ctx, t, check, c.adder(t, sourceID, present), func(doc rawbson.Doc) error {
		read.add(doc)
		return nil
	})
	if err != nil || read != *t.written {
		return err
	}
	links, err := check.conclude(t.live())
	if isRefusal(err) {
		return nil
	}
	t.Links, t.isVerified = links, true
	return cmp.Or(err, c.differences(f.recheck.Push))
}

// verifyTwin reads a twin's source and copies in full, unless they are verified, mends what differs, and checks
// every link. The copies stand still meanwhile, so they agree with each other however the source changes, unless the
// copy has left something out. Then it takes a second round.
func (f *follower) verifyTwin(ctx context.Context, t *twin) error {
	var cut error
	for range 2 {
		if !t.isVerified {
			f.notef("verifying %q", t.part)
			var err error
			if cut, err = f.compareWithLinks(ctx, t); err != nil {
				return err
			}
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

// compareWithLinks is [follower.compare], and also returns the verdict on the links.
func (f *follower) compareWithLinks(ctx context.Context, t *twin) (cut, err error) {
	check, err := f.found.newLinkCheck(t.live())
	if err != nil {
		return nil, err
	}
	if err = f.compare(ctx, t, check); err == nil {
		t.Links, cut = check.conclude(t.live())
	}
	return cut, cmp.Or(err, check.sorter.Close())
}
