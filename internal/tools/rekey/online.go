package rekey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/rekey/feed"
	"github.com/dozen/dozen/internal/tools/rekey/shard"
)

// An online run differs from an offline one in three ways.
//
// It swaps with one rename, which drops the source. Between two renames the collection would be absent: an
// update would match nothing, and be acknowledged. So the original that undo needs is a second copy, a mirror.
//
// It keeps both copies up with the source. An event only says which document to read again, so events may be
// repeated, merged, or overtaken by the copy. See refresh.go.
//
// It stores no place in the change stream. After a crash it compares the copies with their sources, which it
// does once in any case, and writes again what differs. See build.go and compare.go.

const (
	followInterval = 250 * time.Millisecond
	readyLag       = 2 * time.Second
)

// An onlineRun is what an online run stores beside the rest.
type onlineRun struct {
	CutoverReport `bson:",inline"`
	// Committed says that the swap has begun. The copies then have every write up to Drained.
	Committed bool           `bson:"committed"`
	Drained   bson.Timestamp `bson:"drained"`
	Warnings  []string       `bson:"warnings"`
}

// A CutoverReport tells how an online rekey went.
type CutoverReport struct {
	Carried int64         `bson:"carried"` // the changes that were followed
	Pause   time.Duration `bson:"pause"`   // for how long writers were fenced; 0 if a crash came between
	// Unguarded are the places in which no validator can tell an old id from data.
	Unguarded []string `bson:"unguarded"`
	// Unlisted are the collections whose guards do not list all the documents that have dangling old ids.
	Unlisted []string `bson:"unlisted"`
}

// An onlinePart is what a part of an online run stores beside the rest.
type onlinePart struct {
	// The UUIDs of the three collections.
	Source string `bson:"source"`
	Shadow string `bson:"shadow"`
	Mirror string `bson:"mirror"`
	// Blueprint is the source's, with its own validator.
	Blueprint blueprint `bson:"blueprint"`
	// Zones is its layout with the bounds that the shadow was given, if those differ.
	Zones *shard.Layout `bson:"zones"`
	// Guard is the validator against old ids. SomeFailGuard says that documents with dangling ones may be there.
	Guard         rawbson.Doc `bson:"guard"`
	SomeFailGuard bool        `bson:"someFailGuard"`
}

// A startOver is an error after which following begins anew, with the copies that can still be used.
type startOver struct{ reason string }

func (e startOver) Error() string { return e.reason }

// ApplyOnline carries out a plan while writers go on, or goes on from where an earlier call stopped. It calls
// ready when the copies have caught up, and keeps them so. It returns once [Cutover] has made them live.
func ApplyOnline(
	ctx context.Context, client *mongo.Client, plan *Plan, o Options, ready func(lag time.Duration) error,
) (Applied, error) {
	var result Applied
	if err := cmp.Or(plan.checkDecided(), plan.checkDatabase()); err != nil {
		return result, err
	}
	o.patience = cmp.Or(o.patience, defaultPatience)
	err := withSession(ctx, client, plan, o, func(s *session) error {
		s.reports = true
		isNew := s.run == nil
		if err := s.checkOnline(); err != nil {
			return err
		}
		if err := s.persist(ctx, func() error { return s.begin(ctx, new(onlineRun)) }); err != nil {
			return err
		}
		already := s.run.Phase == applied
		switch err := s.followUntilCutover(ctx, ready); {
		case errors.Is(err, errNothingToChange):
			return s.revert(ctx)
		case isRefusal(err) && s.run.Phase == copying && (isNew || s.run.Mapping == ""):
			return cmp.Or(s.revert(ctx), fmt.Errorf("%w\nnothing was changed", err))
		case errors.Is(err, errStopped):
			return err
		case err != nil:
			if s.run.Phase == following {
				_ = s.answer(ctx, bson.M{"request.stop": false}, err) // Otherwise cutover finds that the lock is free.
			}
			return fmt.Errorf("%w\n%s", err, s.run.wayOut())
		}
		result = s.run.report()
		result.Already = already
		return nil
	})
	return result, err
}

// wayOut says where an online run stands after a failure.
func (r *run) wayOut() string {
	if r.Phase == copying || r.Phase == following {
		return "the application is not affected, and the copies are kept: " +
			"run apply --online again to go on, or undo to remove them"
	}
	return "WRITERS MAY STILL BE FENCED: run cutover again, which lifts the fence or completes the swap"
}

// followUntilCutover takes the run from its phase to applied.
func (s *session) followUntilCutover(ctx context.Context, ready func(time.Duration) error) error {
	requests := make(chan request)
	ctx, stop := context.WithCancelCause(ctx)
	var listener sync.WaitGroup
	listener.Go(func() { s.listen(ctx, requests, stop) })
	defer listener.Wait()
	defer stop(nil)

	if s.run.Mapping != "" && !s.run.Online.Committed && s.run.Phase != applied {
		s.notef("going on without the history of changes since the last apply: " +
			"it compares the copies with their collections, and copies again what differs")
	}
	for {
		err := s.recoverCutover(ctx)
		if errors.As(err, new(declined)) {
			s.notef("no cut-over: %v", err)
			err = nil
		}
		if err == nil && s.run.Phase != applied {
			err = s.answer(ctx, bson.M{"request.taken": true}, errors.New("it was interrupted"))
		}
		if err == nil && s.run.Phase != applied {
			err = s.follow(ctx, requests, ready)
		}
		switch {
		case err == nil:
			return nil
		case errors.Is(context.Cause(ctx), errStopped):
			return errStopped
		case ctx.Err() != nil || !s.canStartOver(err):
			return err
		}
		s.notef("%v; comparing the copies with their collections, and copying again what differs", err)
		if err := cmp.Or(sleep(ctx, followInterval), s.persist(ctx, func() error { return s.renew(ctx) })); err != nil {
			return err
		}
	}
}

// canStartOver reports whether a new look at the collections gets past a failure.
func (s *session) canStartOver(err error) bool {
	wasDropped := mongoerr.Received(err, mongoerr.NamespaceNotFound) && !s.run.Online.Committed
	return wasDropped || isPassing(err) || errors.Is(err, feed.ErrHistoryLost) || errors.As(err, new(startOver))
}

// follow makes the copies or mends them, verifies them, and keeps them up until a cut-over succeeds.
func (s *session) follow(ctx context.Context, requests <-chan request, ready func(time.Duration) error) (err error) {
	if err := s.awaitPredecessors(ctx); err != nil {
		return err
	}
	s.unmatched = newUnmatched()
	defer func() {
		err = cmp.Or(err, s.closeFeed(), s.unmatched.close())
		s.unmatched = nil
	}()
	if err := s.followFromNow(ctx); err != nil {
		return err
	}
	ids, err := s.mapping(ctx)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, ids.Close()) }()
	found, err := s.settleParts(ctx, ids)
	if err != nil {
		return err
	}
	f := s.newFollower(found)
	defer func() { err = cmp.Or(err, f.close()) }()
	if err := f.build(ctx); err != nil {
		return err
	}
	return f.keepUp(ctx, requests, ready)
}

// followFromNow opens the session's feed. Whatever has happened so far is to be read from the collections themselves.
func (s *session) followFromNow(ctx context.Context) (err error) {
	if s.changes, err = s.openFeed(ctx, bson.Timestamp{}); err != nil {
		return err
	}
	s.readAfter, err = s.changes.Drain(ctx, func(string, feed.Event) error { return nil })
	return err
}

func (s *session) closeFeed() (err error) {
	if s.changes != nil {
		err = s.changes.Close()
	}
	s.changes = nil
	return err
}

// openFeed follows the databases in which the plan rewrites something: from now, or in full from a time.
func (s *session) openFeed(ctx context.Context, from bson.Timestamp) (*feed.Feed, error) {
	var databases []string
	own := append(s.run.inUse(), stateCollection, s.mappingName())
	for _, ns := range s.plan.collections() {
		p := s.run.newPart(ns)
		own = append(own, p.Original, s.shadowName(p))
		if name := s.database(ns.Database).Name(); !slices.Contains(databases, name) {
			databases = append(databases, name)
		}
	}
	return feed.Open(ctx, feed.Config{
		Client: s.client, Databases: databases, Markers: s.run.prefix(markerKind) + s.attempt,
		Ignored: slices.DeleteFunc(own, func(name string) bool { return name == "" }),
		Sharded: s.sharded(), From: from, Whole: !from.IsZero(), Retry: s.persist,
	})
}

// namespaceOf names a collection as a plan does.
func (s *server) namespaceOf(database, collection string) namespace {
	if database == s.home {
		database = ""
	}
	return namespace{Database: database, Collection: collection}
}

// keepUp carries changes over, and cuts over when it is asked to.
func (f *follower) keepUp(ctx context.Context, requests <-chan request, ready func(time.Duration) error) error {
	var told time.Time
	for isReady := false; ; {
		carried := f.carried
		lag, err := f.catchUp(ctx)
		if err == nil && f.schemaTouched {
			err = f.followSchema(ctx)
		}
		// On a slow server even one batch takes long, but no more can be gained.
		if err == nil && !isReady && (lag < readyLag || f.carried-carried < refreshCount) {
			isReady = true
			f.noteShardedDeletes()
			if err = f.enter(ctx, following); err == nil {
				err = ready(lag)
			}
		}
		if err != nil {
			return err
		}
		if time.Since(told) >= reportInterval {
			told = time.Now()
			f.reportLag(lag)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followInterval):
		case asked := <-requests:
			if err := f.serve(ctx, asked); err != nil || f.run.Phase == applied {
				return err
			}
		}
	}
}

func (f *follower) reportLag(lag time.Duration) {
	f.notef("following: lag %v; %s carried over", lag.Round(time.Millisecond), console.Count(f.carried, "change"))
	if err := f.firmObstacle(); err != nil {
		f.notef("no cut-over is possible until this is mended: %v", err)
	}
}
