package rekey

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/rekey/feed"
	"github.com/dozen/dozen/internal/tools/rekey/fence"
)

const (
	// The limits of the ids that are read again in one go.
	refreshCount = 2_000
	refreshSize  = 1 << 20

	outPrefix = "tmp.agg_out." // begins the name under which $out fills a collection

	defaultMaxObstacles = 10_000
	// firmTries is how often a document must have been refused, with no change to it in between, before that is
	// believed. The first refusal may come from a copy that is a moment out of date.
	firmTries = 3
)

// A follower keeps the copies of an online run like their sources. It is for one goroutine at a time.
type follower struct {
	*session
	found  *survey
	twins  []*twin
	memory *memory
	guard  *fence.Guard

	// dirty has the ids of both kinds whose documents are to be read again, also of collections that are no
	// parts. The entries in recheck are to be added to it.
	dirty                 map[namespace][2]idSet
	dirtyCount, dirtySize int
	recheck               *extsort.Queue
	// obstacles are the documents that cannot be copied as they are, by their entries. The copies lack them.
	obstacles map[string]*obstacle
	// overflow has the entries of those that found no room there. When unique keys move among many documents,
	// each is refused only until the one that held its key has been written. isRetrying says that all have been.
	overflow   *extsort.Queue
	isRetrying bool
	unsaved    []rawbson.Value // the pairs that the stored mapping lacks

	carried       int64
	drained       bson.Timestamp // the time up to which every event has been carried over
	searchedMore  bool           // the survey has counted more documents since its places were checked
	schemaTouched bool           // an event tells of a change to a collection that the plan names
}

type obstacle struct {
	cause error
	tries int
}

func (s *session) newFollower(found *survey) *follower {
	return &follower{
		session: s, found: found, memory: newMemory(), guard: fence.NewGuard(s.plan.To.bsonType()),
		dirty: map[namespace][2]idSet{}, recheck: extsort.NewQueue(refreshSize), obstacles: map[string]*obstacle{},
		overflow: extsort.NewQueue(refreshSize),
	}
}

func (f *follower) close() error {
	return errors.Join(f.memory.entries.Close(), f.recheck.Close(), f.overflow.Close())
}

// twin returns the twin of a collection, or nil.
func (f *follower) twin(ns namespace) *twin {
	if i := slices.IndexFunc(f.twins, func(t *twin) bool { return t.live() == ns }); i >= 0 {
		return f.twins[i]
	}
	return nil
}

// catchUp carries over every write that was acknowledged before the call, and returns how long that took.
// It does not change the run, which may be stored meanwhile.
func (f *follower) catchUp(ctx context.Context) (lag time.Duration, err error) {
	started := time.Now()
	through, err := f.changes.Drain(ctx, func(database string, e feed.Event) error { return f.note(ctx, database, e) })
	if err != nil {
		return 0, err
	}
	f.drained = through
	markDirty := func(ns namespace, id rawbson.Value) error { return f.markDirty(ctx, ns, sourceID, id) }
	for more := true; more; {
		if err = f.flushAll(ctx); err == nil {
			more, err = f.unmatched.takeSuspects(markDirty)
		}
		if err != nil {
			return 0, err
		}
	}
	if f.searchedMore {
		f.searchedMore = false
		f.found.gather()
		if unanswered := f.unanswered(f.found); slices.ContainsFunc(unanswered, f.plan.couldList) {
			return 0, f.unlessCreated(ctx, f.stale(unanswered))
		}
	}
	return time.Since(started), nil
}

// note takes an event.
func (f *follower) note(ctx context.Context, database string, e feed.Event) error {
	if at := e.Time(); at.After(f.readAfter) {
		f.readAfter = at
	}
	ns := f.namespaceOf(database, e.Collection())
	t := f.twin(ns)
	switch {
	case catalog.IsInternal(ns.Collection):
		return nil
	case e.ID().Missing():
		if t != nil {
			t.noteFence(e)
		}
		return f.noteSchema(ctx, ns, f.namespaceOf(database, e.Get("to", "coll").TextOrEmpty()))
	case t != nil:
		f.carried++
		delete(f.obstacles, string(t.entry(sourceID, e.ID())))
	case e.Operation() == "delete":
		return nil
	case strings.HasPrefix(ns.Collection, outPrefix): // It is searched when it gets its name.
		return nil
	}
	return f.markDirty(ctx, ns, sourceID, e.ID())
}

// noteSchema takes an event about a whole collection, which may have been renamed to another.
func (f *follower) noteSchema(ctx context.Context, ns, to namespace) error {
	named := f.plan.collections()
	if slices.Contains(named, ns) || slices.Contains(named, to) {
		f.schemaTouched = true
		return nil
	}
	if to.Collection == "" || catalog.IsInternal(to.Collection) {
		return nil
	}
	return f.search(ctx, to, []rawbson.Value{{}}) // Its documents may have come with no events, as from $out.
}

// search looks for ids in some documents of a collection that is no part.
func (f *follower) search(ctx context.Context, ns namespace, filters []rawbson.Value) error {
	count, err := f.found.counter(ns)
	if err != nil {
		return err
	}
	f.searchedMore = true
	return f.persist(ctx, func() error { return f.readAll(ctx, ns, filters, count) })
}

func (f *follower) markDirty(ctx context.Context, ns namespace, kind idKind, id rawbson.Value) error {
	if f.dirty[ns][kind] == nil {
		f.dirty[ns] = [2]idSet{{}, {}}
	}
	if f.dirty[ns][kind].add(id) {
		f.dirtyCount++
		f.dirtySize += len(id.Data)
	}
	if f.dirtyCount < refreshCount && f.dirtySize < refreshSize {
		return nil
	}
	return f.flush(ctx)
}

// flush writes the dirty documents again. The plan's collection comes first, since the others need its new ids.
func (f *follower) flush(ctx context.Context) error {
	for _, t := range f.twins {
		if ids, ok := f.dirty[t.live()]; ok {
			if err := f.refresh(ctx, t, ids); err != nil {
				return err
			}
			delete(f.dirty, t.live())
		}
	}
	for ns, ids := range f.dirty {
		if err := f.search(ctx, ns, f.filters(ns, ids[sourceID])); err != nil {
			return err
		}
	}
	clear(f.dirty)
	f.dirtyCount, f.dirtySize = 0, 0
	return nil
}

// flushAll leaves nothing to be written but the obstacles, each of which it has tried again.
func (f *follower) flushAll(ctx context.Context) error {
	if err := f.flushRechecks(ctx, false); err != nil {
		return err
	}
	for _, e := range slices.Sorted(maps.Keys(f.obstacles)) {
		f.obstacles[e].tries++
		if err := f.recheck.Push([]byte(e)); err != nil {
			return err
		}
	}
	if err := f.requeueOverflow(); err != nil {
		return err
	}
	f.isRetrying = true
	defer func() { f.isRetrying = false }()
	return f.flushRechecks(ctx, false)
}

func (f *follower) requeueOverflow() error {
	for {
		e, ok, err := f.overflow.Pop()
		if !ok || err != nil {
			return err
		}
		if err := f.recheck.Push(e); err != nil {
			return err
		}
	}
}

// flushRechecks writes the dirty documents and those in the queue, which that may add to.
// If it is paced, the throttle applies.
func (f *follower) flushRechecks(ctx context.Context, paced bool) error {
	for {
		record, ok, err := f.recheck.Pop()
		switch e := entry(record); {
		case err != nil:
		case !ok && f.dirtyCount == 0:
			return nil
		case !ok:
			err = f.flush(ctx)
		default:
			if limit := f.throttle.batchLimit(refreshCount / 2); paced && f.dirtyCount >= limit {
				if err := cmp.Or(f.throttle.wait(ctx, f.twins[e.twin()].into, limit), f.flush(ctx)); err != nil {
					return err
				}
			}
			err = f.markDirty(ctx, f.twins[e.twin()].live(), e.kind(), e.id())
		}
		if err != nil {
			return err
		}
	}
}

// settle catches up with documents and schemas, until it is known whether each obstacle lasts.
// It returns one that does.
func (f *follower) settle(ctx context.Context) (obstacle, err error) {
	for range firmTries {
		if _, err := f.catchUp(ctx); err != nil {
			return nil, err
		}
		if err := f.followSchema(ctx); err != nil || len(f.obstacles) == 0 {
			return nil, err
		}
	}
	return f.firmObstacle(), nil
}

func (f *follower) firmObstacle() error { return f.obstacleAfter(firmTries) }

// obstacleAfter returns why some document cannot be copied, if that has been tried often enough.
func (f *follower) obstacleAfter(tries int) error {
	for _, e := range slices.Sorted(maps.Keys(f.obstacles)) {
		if f.obstacles[e].tries >= tries {
			return f.obstacles[e].cause
		}
	}
	return nil
}
