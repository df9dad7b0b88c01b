package rekey

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/rekey/feed"
)

// A lateWrites carries over the writes that passed the fence and reached a source after the last catch-up:
// deletes, expiries, and writes that bypass validation. The source has been dropped by then. So each event is
// replayed on the mirror, and the new collection is refreshed from that, while it is still fenced.
type lateWrites struct {
	*session
	// follower is nil after a crash, until a write needs it. Making one reads every document.
	follower *follower
	isOwn    bool            // it was made here
	deleted  map[*part]idSet // the deletes that have yet to be replayed
	touched  []entry         // no more than a batch; they are refreshed once the mirror has them
}

// swapOnline renames the shadows and carries the late writes over.
func (s *session) swapOnline(ctx context.Context, f *follower) (err error) {
	late := &lateWrites{session: s, follower: f, deleted: map[*part]idSet{}}
	defer func() { err = cmp.Or(err, late.close()) }()
	if f == nil {
		if err := late.checkHistory(ctx); err != nil {
			return err
		}
	}
	if err := s.renameShadows(ctx); err != nil {
		return err
	}
	err = late.drain(ctx, func(database string, e feed.Event) error { return late.replay(ctx, database, e) })
	if err != nil || late.follower == nil {
		return err
	}
	if err := late.flush(ctx); err != nil {
		return err
	}
	if err := late.follower.flushAll(ctx); err != nil {
		return err
	}
	for e := range late.follower.obstacles {
		late.follower.twins[entry(e).twin()].StrayWrites = true
	}
	return nil
}

func (l *lateWrites) close() error {
	if !l.isOwn {
		return nil
	}
	return errors.Join(l.follower.close(), l.follower.found.ids.Close())
}

// drain visits the events since the last catch-up.
func (l *lateWrites) drain(ctx context.Context, visit func(string, feed.Event) error) error {
	changes, err := l.openFeed(ctx, l.run.Online.Drained)
	if err != nil {
		return err
	}
	_, err = changes.Drain(ctx, visit)
	return cmp.Or(err, changes.Close())
}

// checkHistory deals with a crash so long ago that the events since are gone. The sources that are still there
// can be compared with their copies instead.
func (l *lateWrites) checkHistory(ctx context.Context) error {
	ignore := func(string, feed.Event) error { return nil }
	if err := l.drain(ctx, ignore); !errors.Is(err, feed.ErrHistoryLost) {
		return err
	}
	l.notef("%v; comparing the copies with their collections, and copying again what differs", feed.ErrHistoryLost)
	if err := cmp.Or(l.followFromNow(ctx), l.closeFeed()); err != nil {
		return err
	}
	if err := l.needFollower(ctx); err != nil {
		return err
	}
	for _, t := range l.follower.twins {
		if t.from == t.original() {
			l.warnf("the cut-over was interrupted for so long that a delete in %q at the moment of its swap "+
				"may have been lost", t.part)
		} else if err := l.follower.compare(ctx, t, nil); err != nil {
			return err
		}
	}
	if err := l.follower.flushAll(ctx); err != nil {
		return err
	}
	l.run.Online.Drained = l.readAfter
	return l.save(ctx)
}

// needFollower makes a follower after a crash, from the mapping and the mirrors.
func (l *lateWrites) needFollower(ctx context.Context) error {
	if l.follower != nil {
		return nil
	}
	listed, err := l.listParts(ctx)
	if err != nil {
		return err
	}
	ids, err := l.loadMapping(ctx, asStored)
	if err != nil {
		return err
	}
	found, err := l.surveyOriginals(ctx, listed, ids)
	f := l.newFollower(found)
	l.follower, l.isOwn = f, true
	if err != nil {
		return err
	}
	for _, p := range l.run.Parts {
		source, _ := listed.get(p.live())
		source.Options = p.Online.Blueprint.Options
		t, err := f.addTwin(ctx, p, source)
		if err != nil {
			return err
		}
		if l.run.isAside(listed, p) {
			t.turnToMirror()
		}
		err = f.scanRanges(ctx, f.readingOf("reading", t.original()), inTurn(func(doc rawbson.Doc) error {
			if after := t.rewriter.preview(doc); after != nil {
				return f.learn(t, doc, after)
			}
			return nil
		}))
		if err != nil {
			return err
		}
		t.isRemembered = true
	}
	return nil
}

func (t *twin) turnToMirror() { t.from, t.into = t.original(), t.live() }

// replay takes an event. Those of the new collections, which have the sources' names, are passed over.
func (l *lateWrites) replay(ctx context.Context, database string, e feed.Event) error {
	p := l.run.part(l.namespaceOf(database, e.Collection()))
	if uuid := e.Get("collectionUUID"); p == nil || !uuid.IsUUID() || uuid.UUIDText() != p.Online.Source {
		return nil
	}
	if e.ID().Missing() {
		if operation := e.Operation(); operation != "drop" && !changesNothing(e) {
			l.warnf("%q had a change of schema (%s) at the moment of its swap; make that change again", p, operation)
		}
		return nil
	}
	if err := l.needFollower(ctx); err != nil {
		return err
	}
	l.run.Online.Carried++
	if err := l.replayWrite(ctx, p, e); err != nil {
		return err
	}
	l.touched = append(l.touched, l.follower.twin(p.live()).entry(sourceID, e.ID()))
	if len(l.touched) < refreshCount {
		return nil
	}
	return l.flush(ctx)
}

// changesNothing reports whether an event is that of a collMod with no options, as the last before the swap is.
func changesNothing(e feed.Event) bool {
	options := e.Get("operationDescription")
	return e.Operation() == "modify" && (options.Type != rawbson.TypeDocument || options.Doc().IsEmpty())
}

func (l *lateWrites) replayWrite(ctx context.Context, p *part, e feed.Event) error {
	if e.Operation() != "update" {
		if l.deleted[p] == nil {
			l.deleted[p] = idSet{}
		}
		l.deleted[p].add(e.ID())
	}
	if e.Operation() == "delete" {
		return nil
	}
	if err := l.flushDeletes(ctx); err != nil {
		return err
	}
	cmd := updateCommand(p.original(), e)
	if e.Operation() != "update" {
		cmd = insertCommand(p.original(), rawbson.ArrayOf(e.Get("fullDocument")), false)
	}
	err := errors.New("it names a field with a dot")
	if cmd != nil {
		sealed := l.seal(cmd)
		err = l.persist(ctx, func() error { return l.writeSealed(ctx, p.Database, sealed) })
	}
	if _, onlyRepeated := duplicatesIn(err); onlyRepeated {
		return nil
	}
	if isPassing(err) || errors.Is(err, errLockLost) {
		return err
	}
	l.warnf("a write to %q (_id %s) bypassed the fence at the moment of the swap, and could not be carried over: %v",
		p, masked(e.ID()), err)
	return nil
}

// updateCommand returns the command that does what an update event describes, or nil if no command can.
func updateCommand(ns namespace, e feed.Event) *rawbson.Builder {
	described := func(name string) rawbson.Doc {
		if v := e.Get("updateDescription", name); v.IsContainer() {
			return v.Doc()
		}
		return nil
	}
	for _, path := range described("disambiguatedPaths").All() {
		if slices.ContainsFunc(path.Doc().Values(), hasDot) {
			return nil
		}
	}
	var truncate, unset rawbson.Builder
	for _, array := range described("truncatedArrays").All() {
		truncate.StartDoc(array.Doc().Get("field").Text())
		truncate.Value("$each", rawbson.ArrayOf())
		truncate.Value("$slice", array.Doc().Get("newSize"))
		truncate.End()
	}
	for _, path := range described("removedFields").All() {
		unset.Bool(path.Text(), true)
	}
	cmd := command("update", ns.Collection)
	cmd.StartArray("updates")
	add := func(operator string, fields rawbson.Doc) {
		cmd.StartDoc("")
		cmd.Value("q", field("_id", field("$eq", e.ID())))
		cmd.StartDoc("u")
		cmd.Document(operator, fields)
		cmd.End()
		cmd.Bool("multi", true) // so that it needs no shard key
		cmd.End()
	}
	add("$push", truncate.Doc())
	add("$unset", unset.Doc())
	add("$set", described("updatedFields"))
	cmd.End()
	return cmd
}

func hasDot(name rawbson.Value) bool { return name.IsText() && slices.Contains(name.TextBytes(), '.') }

func (l *lateWrites) flushDeletes(ctx context.Context) error {
	for p, ids := range l.deleted {
		filters := l.follower.filters(p.live(), ids)
		if err := l.persist(ctx, func() error { return l.deleteAll(ctx, p.original(), filters) }); err != nil {
			return err
		}
	}
	clear(l.deleted)
	return nil
}

// flush brings the mirrors up to date, and marks the documents that have changed in them.
func (l *lateWrites) flush(ctx context.Context) error {
	f := l.follower
	if err := l.flushDeletes(ctx); err != nil {
		return err
	}
	for _, t := range f.twins {
		t.turnToMirror()
	}
	for _, e := range l.touched {
		if err := f.markDirty(ctx, f.twins[e.twin()].live(), sourceID, e.id()); err != nil {
			return err
		}
	}
	l.touched = l.touched[:0]
	return nil
}
