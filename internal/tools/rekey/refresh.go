package rekey

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

const (
	defaultRefreshMemory = 8 << 20
	// A delete on all shards can miss a document that the balancer is moving, so a copy that reads back wrong
	// gets more tries.
	refreshTries = 5
)

var errTooLarge = errors.New("too many bytes for one refresh")

// A version is a document as it was read, and what becomes of it.
type version struct {
	before, after rawbson.Doc
	changed       bool
	isUnsettled   bool  // some value in it fits no id exactly
	refusal       error // why it cannot be copied, if so
}

func (v *version) id() rawbson.Value { return v.before.Get("_id") }

// refresh makes a twin's copies of some documents like their sources as they are now, or absent if those are.
// It deletes them all and then inserts, so that they can exchange unique keys, or move between shards.
func (f *follower) refresh(ctx context.Context, t *twin, ids [2]idSet) error {
	var asked []entry // before their counterparts are added
	for _, kind := range []idKind{sourceID, shadowID} {
		for _, id := range ids[kind].sorted() {
			asked = append(asked, t.entry(kind, id))
		}
	}
	attempts := 0
	err := f.persist(ctx, func() error {
		attempts++
		if attempts > 1 { // A write whose reply was lost must not overtake its repetition.
			if err := f.awaitPredecessors(ctx); err != nil {
				return err
			}
		}
		versions, err := f.readVersions(ctx, t, ids, len(asked) > 1)
		if err != nil {
			return err
		}
		return f.writeVersions(ctx, t, ids, versions)
	})
	if !errors.Is(err, errTooLarge) {
		return err
	}
	for half := range slices.Chunk(asked, (len(asked)+1)/2) {
		some := [2]idSet{{}, {}}
		for _, e := range half {
			some[e.kind()].add(e.id())
		}
		if err := f.refresh(ctx, t, some); err != nil {
			return err
		}
	}
	return nil
}

// readVersions reads and rewrites the documents with some ids. It adds to those every id that is tied to them.
func (f *follower) readVersions(ctx context.Context, t *twin, ids [2]idSet, limited bool) ([]*version, error) {
	if err := f.memory.complete(t, ids); err != nil {
		return nil, err
	}
	for {
		var versions []*version
		asked, size := len(ids[sourceID]), 0
		err := f.readAll(ctx, t.from, f.filters(t.live(), ids[sourceID]), func(doc rawbson.Doc) error {
			size += len(doc)
			if limited && size > f.refreshMemory {
				return errTooLarge
			}
			versions = append(versions, &version{before: doc.Clone()})
			return nil
		})
		if err == nil {
			err = f.rewriteVersions(t, versions)
		}
		if err != nil {
			return nil, err
		}
		for _, v := range versions {
			ids[sourceID].add(v.id()) // Under a collation it may be spelled otherwise.
		}
		if err := f.memory.complete(t, ids); err != nil || len(ids[sourceID]) == asked {
			return versions, err
		}
	}
}

func (f *follower) rewriteVersions(t *twin, versions []*version) error {
	for _, v := range versions {
		v.refusal = f.admit(t, v.before)
		if v.refusal != nil && !isRefusal(v.refusal) {
			return v.refusal
		}
	}
	count, err := f.found.counter(t.live())
	if err != nil {
		return err
	}
	f.searchedMore = true
	for _, v := range versions {
		if v.refusal != nil {
			continue
		}
		v.after, v.changed, v.refusal = t.rewriter.document(v.before)
		if isRefusal(v.refusal) {
			continue
		}
		v.after, v.isUnsettled = v.after.Clone(), len(t.rewriter.unsettled) > 0
		if v.refusal != nil {
			return v.refusal
		}
		if err := cmp.Or(f.learn(t, v.before, v.after), count(v.before)); err != nil {
			return err
		}
	}
	refuseRivals(t, versions)
	return nil
}

// learn takes note of a document that the twin's rewriter has just rewritten.
func (f *follower) learn(t *twin, before, after rawbson.Doc) error {
	oldID, newID := before.First().Value, after.First().Value
	if t.rewriter.rekeys && !oldID.Identical(newID) {
		f.guard.AddID(oldID)
	}
	return f.memory.remember(t, oldID, newID)
}

// refuseRivals refuses each document whose id another has, before or after. Shards would not object to that.
func refuseRivals(t *twin, versions []*version) {
	before, after := idSet{}, idSet{}
	for _, v := range versions {
		switch {
		case v.refusal != nil:
		case !before.add(v.id()):
			v.refusal = onTwoShards(t.live(), v.id())
		case !after.add(v.after.First().Value):
			v.refusal = refusef("two ids of %q would become one, of which one is %s; merge or delete one of "+
				"the documents", t.part, masked(v.id()))
		}
	}
}

// admit gives a document of the plan's collection a new id, unless it has one, and queues the documents
// that may have been waiting for it. An id stays in the mapping when its document is deleted, so that it
// gets the same new one if it comes back.
func (f *follower) admit(t *twin, doc rawbson.Doc) (err error) {
	if !t.rewriter.rekeys {
		return nil
	}
	ids, id := f.found.ids, doc.Get("_id")
	known, fit := ids.Find(id)
	next := f.plan.convert(id)
	switch {
	case fit == links.Exact:
		return ids.Err()
	case !next.Missing():
	case fit == links.Collated: // To the collection it is the same id, spelled anew.
		next = known.New()
	default:
		if err := f.plan.checkMintable(id); err != nil {
			return err
		}
		if f.plan.TimeFrom != "" {
			next = creationTime(doc, f.plan.TimeFrom)
		}
		if next, err = f.plan.To.mint(next); err != nil {
			return err
		}
	}
	pair := links.MakePair(new(rawbson.Builder), id, next)
	f.unsaved = append(f.unsaved, rawbson.Document(rawbson.Doc(pair)))
	for _, hash := range ids.Hashes(id) {
		err := f.memory.entries.Each(hash, f.recheck.Push)
		if err == nil && f.unmatched != nil && pair.Changes() {
			err = f.unmatched.suspect(hash)
		}
		if err != nil {
			return err
		}
	}
	return ids.Extend(pair)
}
