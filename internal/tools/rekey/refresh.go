package rekey

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

const (
	refreshMemory = 8 << 20 // of documents; more are refreshed in halves
	// A delete on all shards can miss a document that the balancer is moving, so a copy that reads back wrong
	// gets more tries.
	refreshTries = 5
)

var errTooLarge = errors.New("too many bytes for one refresh")

// A version is a document as it was read, and what becomes of it.
type version struct {
	before, after rawbson.Doc
	changed       bool
	refusal       error // why it cannot be copied, if so
}

func (v *version) id() rawbson.Value { return v.before.Get("_id") }

// refresh makes a twin's copies of some documents like their sources as they are now, or absent if those are.
// It deletes them all and then inserts, so that they can exchange unique keys, or move between shards.
func (f *follower) refresh(ctx context.Context, t *twin, ids [2]idSet) error {
	sources := ids[sourceID].sorted()
	attempts := 0
	err := f.persist(ctx, func() error {
		attempts++
		if attempts > 1 { // A write whose reply was lost must not overtake its repetition.
			if err := f.awaitPredecessors(ctx); err != nil {
				return err
			}
		}
		versions, err := f.readVersions(ctx, t, ids, len(sources) > 1)
		if err != nil {
			return err
		}
		return f.writeVersions(ctx, t, ids, versions)
	})
	if !errors.Is(err, errTooLarge) {
		return err
	}
	for half := range slices.Chunk(sources, (len(sources)+1)/2) {
		some := [2]idSet{{}, {}}
		for _, id := range half {
			some[sourceID].add(id)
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
		err := f.each(ctx, t.Database, f.find(t.from, ids[sourceID].filter()), func(doc rawbson.Doc) error {
			size += len(doc)
			if limited && size > refreshMemory {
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
		if v.refusal = f.admit(t, v.before); v.refusal != nil && !isRefusal(v.refusal) {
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
		v.after = v.after.Clone()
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
		if err := f.memory.entries.Each(hash, f.recheck.Push); err != nil {
			return err
		}
	}
	return ids.Extend(pair)
}

// writeVersions puts what was read in the place of all that the copies hold under some ids.
func (f *follower) writeVersions(ctx context.Context, t *twin, ids [2]idSet, versions []*version) error {
	if len(f.unsaved) > 0 {
		if err := f.extendMapping(ctx, f.unsaved); err != nil {
			return err
		}
		f.unsaved = nil
	}
	if err := t.validate(ctx, versions); err != nil {
		return err
	}
	err := f.replace(ctx, t, t.into, ids[shadowID], versions, func(v *version) rawbson.Doc { return v.after })
	if err == nil && t.from != t.original() {
		err = f.replace(ctx, t, t.original(), ids[sourceID], versions, func(v *version) rawbson.Doc { return v.before })
	}
	if err == nil {
		err = f.checkLinks(t, versions)
	}
	if err != nil {
		return err
	}
	return f.recordObstacles(t, ids[sourceID], versions)
}

// validate refuses the versions that a rule of their collection would no longer accept.
func (t *twin) validate(ctx context.Context, versions []*version) error {
	var err error
	for _, v := range versions {
		if err == nil && v.refusal == nil && v.changed {
			err = t.validator.add(ctx, v.before, v.after)
		}
	}
	switch err = cmp.Or(err, t.validator.flush(ctx)); {
	case !isRefusal(err):
		return err
	case len(versions) == 1:
		versions[0].refusal = err
		return nil
	}
	half := len(versions) / 2
	return cmp.Or(t.validate(ctx, versions[:half]), t.validate(ctx, versions[half:]))
}

// replace deletes some ids from a collection, inserts a form of each version that is not refused, and reads
// the result back. It refuses the versions that a unique index does.
func (f *follower) replace(
	ctx context.Context, t *twin, ns namespace, ids idSet, versions []*version, form func(*version) rawbson.Doc,
) error {
	if len(ids) == 0 {
		return nil
	}
	for range refreshTries {
		if err := f.deleteIDs(ctx, ns, ids); err != nil {
			return err
		}
		want, err := f.insertVersions(ctx, t, ns, versions, form)
		if err != nil {
			return err
		}
		var got []rawbson.Doc
		err = f.each(ctx, ns.Database, f.findWritten(ns, ids), func(doc rawbson.Doc) error {
			got = append(got, doc.Clone())
			return nil
		})
		byBytes := func(a, b rawbson.Doc) int { return bytes.Compare(a, b) }
		slices.SortFunc(got, byBytes)
		slices.SortFunc(want, byBytes)
		if err != nil || slices.CompareFunc(got, want, byBytes) == 0 {
			return err
		}
	}
	return refusef("%q cannot be copied faithfully: documents that were written to %q read back otherwise",
		t.part, ns.Collection)
}

// findWritten starts a query for documents that this process has just written.
func (f *follower) findWritten(ns namespace, ids idSet) *rawbson.Builder {
	cmd := command("find", ns.Collection)
	cmd.Value("filter", ids.filter())
	cmd.Value("readConcern", field("level", rawbson.String("local")))
	return cmd
}

func (s *session) deleteIDs(ctx context.Context, ns namespace, ids idSet) error {
	var statement rawbson.Builder
	statement.Value("q", ids.filter())
	statement.Int32("limit", 0)
	cmd := command("delete", ns.Collection)
	cmd.Value("deletes", rawbson.ArrayOf(rawbson.Document(statement.Doc())))
	return s.writeDocuments(ctx, ns.Database, s.seal(cmd))
}

// insertVersions returns the documents that the collection has taken.
func (f *follower) insertVersions(
	ctx context.Context, t *twin, ns namespace, versions []*version, form func(*version) rawbson.Doc,
) (taken []rawbson.Doc, err error) {
	rest := slices.DeleteFunc(slices.Clone(versions), func(v *version) bool { return v.refusal != nil })
	for len(rest) > 0 {
		var docs batch
		for docs.count < len(rest) && docs.hasRoomFor(len(form(rest[docs.count]))) {
			docs.add(form(rest[docs.count]))
		}
		sent := rest[:docs.count]
		err := f.writeDocuments(ctx, ns.Database, f.seal(insertCommand(ns, docs.take(), true)))
		positions, only := duplicatesIn(err)
		if !only {
			return nil, err
		}
		for _, i := range positions {
			sent[i].refusal = refusef("two documents of %q would become equal under a unique index; one has the _id %s",
				t.part, masked(sent[i].id()))
		}
		for _, v := range sent {
			if v.refusal == nil {
				taken = append(taken, form(v))
			}
		}
		rest = rest[len(sent):]
	}
	return taken, nil
}

// checkLinks proves of the versions that were written what the comparison proves of a whole collection.
func (f *follower) checkLinks(t *twin, versions []*version) (err error) {
	check, err := f.found.newLinkCheck(t.live())
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, check.sorter.Close()) }()
	for _, v := range versions {
		if v.refusal != nil {
			continue
		}
		if err := cmp.Or(check.addOriginal(v.before), check.addRewritten(v.after)); err != nil {
			return err
		}
	}
	_, err = check.conclude(t.live())
	return err
}

func (f *follower) recordObstacles(t *twin, ids idSet, versions []*version) error {
	refused := map[string]*obstacle{}
	for _, v := range versions {
		if v.refusal == nil {
			continue
		}
		e := string(t.entry(sourceID, v.id()))
		refused[e] = cmp.Or(f.obstacles[e], new(obstacle))
		refused[e].cause = v.refusal
	}
	for _, id := range ids {
		delete(f.obstacles, string(t.entry(sourceID, id)))
	}
	for e, o := range refused {
		f.obstacles[e] = o
		if len(f.obstacles) > maxObstacles {
			return fmt.Errorf("more than %d documents cannot be copied; for example, %w", maxObstacles, o.cause)
		}
	}
	return nil
}
