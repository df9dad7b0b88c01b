package rekey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/rekey/fence"
)

// A cut-over has these steps. None reads more than what was written in the last moments.
//
//  1. Each source gets a validator that refuses every document. That waits for the transactions that have used it.
//  2. The copies catch up, and the schemas are checked. Up to here the fence can be lifted again.
//  3. Each shadow, which has been fenced all along, is renamed onto its source.
//  4. What no validator stops, such as a delete, may have reached a source between 2 and 3. It is carried over
//     from the change stream. See late.go.
//  5. Each collection gets its own validator back, with the guard against old ids beside it.

// A declined is why a cut-over did not happen, when following can go on.
type declined struct{ error }

func (d declined) Unwrap() error { return d.error }

// serve answers a request for a cut-over.
func (f *follower) serve(ctx context.Context, asked request) error {
	if taken, err := f.claim(ctx, asked, true); !taken || err != nil {
		return err
	}
	err := f.cutOver(ctx, asked)
	if cause, ok := errors.AsType[declined](err); ok {
		f.notef("no cut-over: %v; still following", cause)
		return f.answer(ctx, bson.M{"request.id": asked.ID}, cause)
	}
	if err == nil || f.run.Phase != following {
		return err
	}
	// The request waits for the copies to be ready again.
	_, unclaimed := f.claim(ctx, asked, false)
	if errors.Is(err, errIndexesChanged) {
		return unclaimed
	}
	return cmp.Or(err, unclaimed)
}

func (f *follower) cutOver(ctx context.Context, asked request) error {
	limit := asked.Limit
	if err := f.approach(ctx, limit); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // Ctrl-C must not leave the fence up.
	if err := f.enter(ctx, fenced); err != nil {
		return err
	}
	started := time.Now()
	deadline := started.Add(limit)
	if err := f.raiseFences(ctx, deadline); err != nil {
		if mongoerr.Received(err, mongoerr.MaxTimeMSExpired) {
			err = fmt.Errorf("the fence was not up within the time limit of %v; a transaction may be open", limit)
		}
		return cmp.Or(f.liftFences(ctx, true), error(declined{err}))
	}

	// A write that is abandoned may still arrive. So the work goes on past the limit, and only the fence does not.
	checked := make(chan error, 1)
	go func() { checked <- f.drainFenced(ctx) }()
	select {
	case err := <-checked:
		if err != nil {
			return cmp.Or(f.liftFences(ctx, false), err)
		}
	case <-time.After(time.Until(deadline)):
		late := fmt.Errorf("the copies did not catch up within the time limit of %v", limit)
		err := f.liftFences(ctx, false)
		if err == nil {
			err = f.answer(ctx, bson.M{"request.id": asked.ID}, late)
		}
		unfinished := <-checked
		if errors.As(unfinished, new(schemaDiffers)) { // The fence has gone from under it.
			unfinished = nil
		}
		return cmp.Or(err, unfinished, error(declined{late}))
	}

	f.run.Online.Committed, f.run.Online.Drained, f.run.Online.Carried = true, f.drained, f.carried
	if err := f.enter(ctx, swapping); err != nil {
		return err
	}
	return f.completeSwap(ctx, f, started)
}

// approach does all that can be done before the fence, and leaves as little as possible to catch up.
func (f *follower) approach(ctx context.Context, limit time.Duration) error {
	obstacle, err := f.settle(ctx)
	if err == nil && obstacle != nil {
		err = declined{obstacle}
	}
	if err == nil {
		err = f.awaitTransactions(ctx, limit)
	}
	if err == nil {
		_, err = f.catchUp(ctx)
	}
	if err == nil && f.schemaTouched { // The fence would overwrite a new validator, and none would know of it.
		err = f.followSchema(ctx)
	}
	if err != nil {
		return err
	}
	f.run.Online.Unguarded = nil
	for _, t := range f.twins {
		guard, unguarded, err := f.guard.Validator(f.plan.rewritten(t.live()), f.plan.Collection, t.rewriter.rekeys)
		if err != nil {
			return err
		}
		t.Online.Guard, t.Online.SomeFailGuard = guard, t.isUnsettled
		for _, field := range f.plan.Fields {
			if slices.Contains(unguarded, field.place()) {
				f.run.Online.Unguarded = append(f.run.Online.Unguarded, field.String())
			}
		}
	}
	return nil
}

// awaitTransactions waits, on a sharded cluster, until no transaction has been open for long. There a collMod
// cannot be called off, and would hold writers up for as long as a transaction holds it up.
func (s *session) awaitTransactions(ctx context.Context, limit time.Duration) error {
	if !s.sharded() {
		return nil
	}
	var scope rawbson.Builder
	scope.Bool("allUsers", true)
	isOld := field("transaction.timeOpenMicros", field("$gt", rawbson.Int64(limit.Microseconds()/4)))
	pipeline := rawbson.ArrayOf(field("$currentOp", rawbson.Document(scope.Doc())), field("$match", isOld))
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		cmd := bareCommand("aggregate")
		cmd.Value("pipeline", pipeline)
		cmd.Document("cursor", nil)
		open := false
		err := s.each(ctx, "admin", cmd, func(rawbson.Doc) error {
			open = true
			return nil
		})
		if mongoerr.Received(err, mongoerr.Unauthorized) {
			return nil
		}
		if err := cmp.Or(err, ctx.Err()); err != nil || !open {
			return err
		}
		_ = sleep(ctx, followInterval) // The next command fails if ctx has ended.
	}
	return declined{fmt.Errorf("a transaction stayed open beyond the time limit of %v, so no fence was raised", limit)}
}

// A schemaDiffers is a change of schema that is found behind the fence.
type schemaDiffers struct{ error }

func (d schemaDiffers) Unwrap() error { return d.error }

// drainFenced makes the copies like their sources, and fails if they cannot take their places.
func (f *follower) drainFenced(ctx context.Context) error {
	if _, err := f.catchUp(ctx); err != nil {
		return err
	}
	// Nothing is out of date any more, so each obstacle is firm.
	if obstacle := f.obstacleAfter(0); obstacle != nil {
		return declined{obstacle}
	}
	err := f.persist(ctx, func() error {
		listed, err := f.listParts(ctx)
		for i := 0; err == nil && i < len(f.twins); i++ {
			_, err = f.checkSchema(ctx, listed, f.twins[i], fence.Closed())
		}
		return cmp.Or(err, f.whichCreated(listed))
	})
	if err != nil {
		return schemaDiffers{err}
	}
	return nil
}

// recoverCutover ends a cut-over that was interrupted: backward if the swap has not begun, and else forward.
func (s *session) recoverCutover(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	switch s.run.Phase {
	case fenced:
		s.notef("lifting the fence of a cut-over that was interrupted")
		return s.liftFences(ctx, true)
	case swapping, verified:
		s.notef("completing a cut-over that was interrupted")
		return s.completeSwap(ctx, nil, time.Time{})
	}
	return nil
}

// completeSwap takes a run from swapping to applied. After a crash there is no follower, and no time of fencing.
func (s *session) completeSwap(ctx context.Context, f *follower, fencedAt time.Time) error {
	if s.run.Phase == swapping {
		if err := s.swapOnline(ctx, f); err != nil {
			return err
		}
		if err := s.enter(ctx, verified); err != nil {
			return err
		}
	}
	err := s.eachPart(func(p *part) error {
		guarded := s.seal(setRules(p.live(), p.ownRules().With(p.Online.Guard, p.Online.SomeFailGuard)))
		return s.persist(ctx, func() error { return s.writeSealed(ctx, p.Database, guarded) })
	})
	if err != nil {
		return err
	}
	if !fencedAt.IsZero() {
		s.run.Online.Pause = time.Since(fencedAt)
	}
	if err := s.persist(ctx, func() error { return s.restoreTTLs(ctx) }); err != nil {
		return err
	}
	if err := s.persist(ctx, func() error { return s.dropAll(ctx, []string{markerKind}) }); err != nil {
		return err
	}
	return s.enter(ctx, applied)
}

// renameShadows puts each shadow in the place of its source, unless it is there. If the server refuses the very
// first, the cut-over is declined.
func (s *session) renameShadows(ctx context.Context) error {
	for i, p := range s.run.Parts {
		err := s.persist(ctx, func() error {
			listed, err := s.list(ctx, p.live())
			if err != nil || listed.uuid(p.live()) == p.Online.Shadow {
				return err
			}
			return s.rename(ctx, p.shadow(), p.Collection, true)
		})
		if err == nil {
			continue
		}
		listed, unknown := s.list(ctx, p.live())
		switch {
		case unknown == nil && listed.uuid(p.live()) == p.Online.Shadow: // An earlier try has got there first.
		case unknown != nil || i > 0 || isPassing(err) || errors.Is(err, errLockLost):
			return err
		default:
			s.run.Online.Committed = false
			return cmp.Or(s.restoreZones(ctx, p), s.enter(ctx, fenced), s.liftFences(ctx, false), error(declined{err}))
		}
	}
	return nil
}

// restoreZones gives a source back the zones that were cleared for its swap.
func (s *session) restoreZones(ctx context.Context, p *part) error {
	if p.Online.Blueprint.Layout == nil {
		return nil
	}
	return s.cluster().SetZones(ctx, s.fullName(p.live()), p.Online.Blueprint.Layout.Zones)
}
