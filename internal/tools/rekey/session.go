package rekey

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/rekey/feed"
)

// A session holds a database's lock, and so may write to it.
type session struct {
	*server
	plan    *Plan
	attempt string
	state   state
	run     *run // the plan's, or nil if it has not begun

	// passedOver has the collections that an online run's plan rewrites, and that no copy can replace.
	passedOver map[namespace]bool
	// These are set while an online run is followed.
	changes   *feed.Feed
	unmatched *unmatched
	window    window // of the latest cut-over

	throttle throttle
	renewed  atomic.Pointer[time.Time] // when the last renewal of the lock was sent
}

// withSession calls work while holding the lock.
func withSession(ctx context.Context, client *mongo.Client, plan *Plan, o Options, work func(*session) error) error {
	if err := plan.check(); err != nil {
		return err
	}
	s := &session{server: newServer(client, plan.Database, o), plan: plan, attempt: newToken()}
	s.throttle.server = s.server
	if err := s.persist(ctx, func() error { return s.describe(ctx) }); err != nil {
		return err
	}
	if err := s.persist(ctx, func() error { return s.acquire(ctx) }); err != nil {
		return err
	}
	s.run = s.state.run(plan.ID)
	if s.run != nil && s.run.Online != nil {
		s.patience = cmp.Or(s.patience, defaultPatience)
	}

	var renewer sync.WaitGroup
	stop := make(chan struct{})
	renewer.Go(func() { s.keepAlive(ctx, stop) })
	err := cmp.Or(s.state.checkSettled(plan.ID), s.checkSameCollection())
	if err == nil {
		err = s.persist(ctx, func() error { return s.awaitPredecessors(ctx) })
	}
	if err == nil {
		err = work(s)
	}
	close(stop)
	renewer.Wait()
	return cmp.Or(err, s.release(ctx))
}

// checkSameCollection refuses a plan whose collection has another plan's run,
// or whose run has another collection.
func (s *session) checkSameCollection() error {
	for _, r := range s.state.Runs {
		switch {
		case r == s.run && r.Collection != s.plan.Collection:
			return refusef("the plan has been edited: it was applied to %q, and now names %q",
				r.Collection, s.plan.Collection)
		case r != s.run && r.Collection == s.plan.Collection:
			return refusef(`%q was rekeyed by another plan, whose "id" is %s; finish or undo that one first`,
				r.Collection, r.Plan)
		}
	}
	return nil
}

// save stores the runs.
func (s *session) save(ctx context.Context) error {
	return s.persist(ctx, func() error {
		return s.whileHeld(ctx, renewal(bson.M{"version": stateVersion, "runs": s.state.Runs}))
	})
}

// enter stores the run's new phase.
func (s *session) enter(ctx context.Context, p phase) error {
	s.run.Phase = p
	return s.save(ctx)
}

// forget removes the run from the state.
func (s *session) forget(ctx context.Context) error {
	s.state.Runs = slices.DeleteFunc(s.state.Runs, func(r *run) bool { return r == s.run })
	s.run = nil
	return s.save(ctx)
}

// comment marks the session's writes, for awaitPredecessors to find.
func (s *session) comment() string { return "dozen rekey " + s.home }

// durable makes a command wait until a majority has its write.
func (s *server) durable(cmd *rawbson.Builder) *rawbson.Builder {
	cmd.StartDoc("writeConcern")
	cmd.String("w", "majority")
	if s.WriteTimeout > 0 {
		cmd.Int("wtimeout", s.WriteTimeout.Milliseconds())
	}
	cmd.End()
	return cmd
}

// write runs a command that changes something. Renewing the lock first stops a
// process that was suspended, and taken for dead, from doing harm when it wakes.
func (s *session) write(ctx context.Context, database string, cmd *rawbson.Builder) error {
	if err := s.renew(ctx); err != nil {
		return err
	}
	_, err := s.send(ctx, database, s.seal(cmd))
	return err
}

// seal ends a command that changes something.
func (s *session) seal(cmd *rawbson.Builder) rawbson.Doc {
	cmd.String("comment", s.comment())
	return s.durable(cmd).Doc()
}

// writeSealed is like write, for the many commands that are sent in a hurry. It renews the lock
// only if that may be about to run out.
func (s *session) writeSealed(ctx context.Context, database string, sealed rawbson.Doc) error {
	if last := s.renewed.Load(); last == nil || time.Since(*last) > s.lease/2 {
		if err := s.renew(ctx); err != nil {
			return err
		}
	}
	_, err := s.send(ctx, database, sealed)
	return err
}

// listParts lists the databases in which the run has collections.
func (s *session) listParts(ctx context.Context) (listing, error) {
	var collections []namespace
	for _, p := range s.run.Parts {
		collections = append(collections, p.live())
	}
	if s.run.Online != nil {
		collections = append(collections, s.plan.collections()...)
	}
	return s.list(ctx, collections...)
}

func (s *session) drop(ctx context.Context, ns namespace) error {
	err := s.write(ctx, ns.Database, command("drop", ns.Collection))
	if mongoerr.Received(err, mongoerr.NamespaceNotFound) {
		return nil
	}
	return err
}

// dropAll drops the run's collections of the given kinds, except those in keep.
func (s *session) dropAll(ctx context.Context, kinds []string, keep ...string) error {
	listed, err := s.listParts(ctx)
	if err != nil {
		return err
	}
	for _, database := range slices.Sorted(maps.Keys(listed)) {
		for _, c := range listed[database] {
			isOfKind := func(kind string) bool { return strings.HasPrefix(c.Name, s.run.prefix(kind)) }
			if !slices.ContainsFunc(kinds, isOfKind) || slices.Contains(keep, c.Name) {
				continue
			}
			if err := s.drop(ctx, namespace{Database: database, Collection: c.Name}); err != nil {
				return err
			}
		}
	}
	return nil
}

// rename gives a collection another name in its database.
func (s *session) rename(ctx context.Context, from namespace, to string, dropTarget bool) error {
	cmd, err := s.prepareRename(ctx, from, to, dropTarget)
	if err != nil {
		return err
	}
	return s.write(ctx, "admin", cmd)
}

// prepareRename clears the way for a rename, and returns its command.
func (s *session) prepareRename(
	ctx context.Context, from namespace, to string, dropTarget bool,
) (*rawbson.Builder, error) {
	target := s.fullName(namespace{Database: from.Database, Collection: to})
	if s.sharded() {
		// Whoever may not read the zones cannot have sharded collections in the plan.
		if err := s.cluster().ClearZones(ctx, target); err != nil && !mongoerr.Received(err, mongoerr.Unauthorized) {
			return nil, err
		}
	}
	cmd := command("renameCollection", s.fullName(from))
	cmd.String("to", target)
	cmd.Bool("dropTarget", dropTarget)
	return cmd, nil
}
