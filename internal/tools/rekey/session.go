package rekey

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
)

// A session holds a database's lock, and so may write to it.
type session struct {
	*database
	plan    *Plan
	attempt string
	state   state
	run     *run // the plan's, or nil if it has not begun
}

// withSession calls work while holding the lock.
func withSession(ctx context.Context, client *mongo.Client, plan *Plan, o Options, work func(*session) error) error {
	if err := plan.check(); err != nil {
		return err
	}
	o.lease = cmp.Or(o.lease, defaultLease)
	s := &session{database: newDatabase(client, plan.Database, o), plan: plan, attempt: newToken()}
	if err := s.acquire(ctx); err != nil {
		return err
	}
	s.run = s.state.run(plan.ID)

	var renewer sync.WaitGroup
	stop := make(chan struct{})
	renewer.Go(func() { s.keepAlive(ctx, stop) })
	err := cmp.Or(s.state.checkSettled(plan.ID), s.checkSameCollection())
	if err == nil {
		err = s.awaitPredecessors(ctx)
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
			return refusef("the plan has been edited: it was applied to %q, and now names %q", r.Collection, s.plan.Collection)
		case r != s.run && r.Collection == s.plan.Collection:
			return refusef(`%q was rekeyed by another plan, whose "id" is %s; finish or undo that one first`, r.Collection, r.Plan)
		}
	}
	return nil
}

// save stores the runs.
func (s *session) save(ctx context.Context) error {
	return s.whileHeld(ctx, renewal(bson.M{"runs": s.state.Runs}))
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
func (s *session) comment() string { return "dozen rekey " + s.name }

func durable(cmd *rawbson.Builder) *rawbson.Builder {
	cmd.Document("writeConcern", rawbson.Field("w", rawbson.String("majority")))
	return cmd
}

// write runs a command that changes something. Renewing the lock first stops a
// process that was suspended, and taken for dead, from doing harm when it wakes.
func (s *session) write(ctx context.Context, db *mongo.Database, cmd *rawbson.Builder) error {
	if err := s.renew(ctx); err != nil {
		return err
	}
	cmd.String("comment", s.comment())
	_, err := call(ctx, db, durable(cmd))
	return err
}

func (s *session) drop(ctx context.Context, name string) error {
	if err := s.write(ctx, s.db, command("drop", name)); !mongoerr.Received(err, mongoerr.NamespaceNotFound) {
		return err
	}
	return nil
}

// dropAll drops the run's collections of the given kinds, except those in keep.
func (s *session) dropAll(ctx context.Context, kinds []string, keep ...string) error {
	cat, err := catalog.Collections(ctx, s.db)
	if err != nil {
		return err
	}
	for _, c := range cat {
		ours := slices.ContainsFunc(kinds, func(kind string) bool { return strings.HasPrefix(c.Name, s.run.prefix(kind)) })
		if ours && !slices.Contains(keep, c.Name) {
			if err := s.drop(ctx, c.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) rename(ctx context.Context, from, to string, dropTarget bool) error {
	cmd := command("renameCollection", s.name+"."+from)
	cmd.String("to", s.name+"."+to)
	cmd.Bool("dropTarget", dropTarget)
	return s.write(ctx, s.admin, cmd)
}

// An inserter writes documents to a collection in batches.
type inserter struct {
	*session
	collection       string
	bypassValidation bool
	batch            batch
	cmd              rawbson.Builder
}

func (in *inserter) add(ctx context.Context, doc rawbson.Doc) error {
	if !in.batch.hasRoomFor(len(doc)) {
		if err := in.flush(ctx); err != nil {
			return err
		}
	}
	in.batch.add(doc)
	return nil
}

func (in *inserter) flush(ctx context.Context) error {
	if in.batch.count == 0 {
		return nil
	}
	in.cmd.Reset()
	in.cmd.String("insert", in.collection)
	in.cmd.Value("documents", in.batch.take())
	if in.bypassValidation {
		in.cmd.Bool("bypassDocumentValidation", true)
	}
	return in.write(ctx, in.db, &in.cmd)
}
