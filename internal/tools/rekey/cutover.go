package rekey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/tools/rekey/fence"
)

// A cut-over has these steps. None reads more than what was written in the last moments.
//
//  1. Each source gets a validator that refuses every document. That waits for the transactions that have used it.
//  2. The copies catch up, and the schemas are checked. Transactions that have begun meanwhile are waited for.
//  3. Each shadow, which has been fenced all along, is renamed onto its source. Until the first has been, the
//     time limit holds, and the fence can be lifted again.
//  4. What no validator stops, such as a delete, may have reached a source between 2 and 3. It is carried over
//     from the change stream. See late.go.
//  5. Each collection gets its own validator back, with the guard against old ids beside it.

// DefaultLimit is the usual time limit of a cut-over.
const DefaultLimit = 5 * time.Second

// A declined is why a cut-over did not happen, when following can go on.
type declined struct{ error }

func (d declined) Unwrap() error { return d.error }

// noteShardedDeletes says what step 4 cannot mend. A delete that meets the source on one shard and the shadow on
// another may match nothing, and then leaves no event.
func (f *follower) noteShardedDeletes() {
	for _, t := range f.twins {
		if t.Online.Blueprint.Layout != nil {
			f.notef("%q is sharded, so a delete at the instant of its swap can miss its document: "+
				"stop deletes for the cut-over, or repeat those that delete nothing", t.part)
		}
	}
}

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
	if errors.Is(err, errIndexesChanged) || errors.Is(err, errRulesOverwritten) {
		return unclaimed
	}
	return cmp.Or(err, unclaimed)
}

func (f *follower) cutOver(ctx context.Context, asked request) error {
	defer func() { f.window = window{} }()
	if err := f.approach(ctx, asked.Limit); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // Ctrl-C must not leave the fence up.
	if err := f.enter(ctx, fenced); err != nil {
		return err
	}
	now := time.Now()
	f.window = window{fenced: now, deadline: now.Add(asked.Limit)}
	if err := f.raiseFences(ctx, f.window.deadline); err != nil {
		return f.decline(ctx, "the fence was not up", err)
	}
	if err := f.drainBy(ctx, asked, f.window.deadline); err != nil {
		return err
	}
	if err := cmp.Or(f.makeGuards(), f.awaitReaders(ctx)); err != nil {
		return f.decline(ctx, "the swap could not begin", err)
	}
	f.run.Online.Committed, f.run.Online.Drained, f.run.Online.Carried = true, f.drained, f.carried
	if err := f.enter(ctx, swapping); err != nil {
		return err
	}
	return f.completeSwap(ctx, f)
}

// decline lifts the fence after a step has failed. If that ran out of time, what is the result.
func (s *session) decline(ctx context.Context, what string, cause error) error {
	if isHeldUp(cause) {
		cause = fmt.Errorf("%s within the time limit; a transaction may have been in the way", what)
	}
	return cmp.Or(s.liftFences(ctx, true), error(declined{cause}))
}

// drainBy is [follower.drainFenced] with a deadline. If it fails, it has lifted the fence.
func (f *follower) drainBy(ctx context.Context, asked request, deadline time.Time) error {
	// A write that is abandoned may still arrive. So the work goes on past the limit, and only the fence does not.
	checked := make(chan error, 1)
	go func() { checked <- f.drainFenced(ctx) }()
	select {
	case err := <-checked:
		if err != nil {
			return cmp.Or(f.liftFences(ctx, false), f.restoreRules(ctx), err)
		}
		return nil
	case <-time.After(time.Until(deadline)):
	}
	late := fmt.Errorf("the copies did not catch up within the time limit of %v", asked.Limit)
	err := f.liftFences(ctx, false)
	if err == nil {
		err = f.answer(ctx, bson.M{"request.id": asked.ID}, late)
	}
	unfinished := <-checked
	if errors.As(unfinished, new(schemaDiffers)) { // The fence has gone from under it.
		unfinished = nil
	}
	return cmp.Or(err, f.restoreRules(ctx), unfinished, error(declined{late}))
}

// approach does all that can be done before the fence, and leaves as little as possible to catch up.
func (f *follower) approach(ctx context.Context, limit time.Duration) error {
	obstacle, err := f.settle(ctx)
	if err == nil && obstacle != nil {
		err = declined{obstacle}
	}
	if err == nil && f.sharded() {
		err = f.awaitTransactions(ctx, time.Now().Add(limit))
	}
	if errors.Is(err, errTransactionOpen) {
		err = fmt.Errorf("a transaction stayed open beyond the time limit of %v, so no fence was raised", limit)
		return declined{err}
	}
	if err == nil {
		_, err = f.catchUp(ctx)
	}
	if err == nil && f.schemaTouched {
		err = f.followSchema(ctx)
	}
	return err
}

// makeGuards puts into the run the validators that refuse old ids after the swap.
func (f *follower) makeGuards() error {
	report := &f.run.Online.CutoverReport
	report.Unguarded, report.Unlisted = nil, nil
	for _, t := range f.twins {
		guard, unguarded, err := f.guardOf(t)
		if err == nil {
			guard, err = f.guard.Excusing(guard, f.plan.rewritten(t.live()), f.plan.Collection, t.dangling.hashes())
		}
		if err != nil {
			return err
		}
		t.Online.Guard, t.Online.SomeFailGuard = guard, t.isUnsettled
		if t.dangling.hasMore {
			report.Unlisted = append(report.Unlisted, t.String())
		}
		for _, field := range f.plan.Fields {
			if slices.Contains(unguarded, field.place()) {
				report.Unguarded = append(report.Unguarded, field.String())
			}
		}
	}
	return nil
}

// A schemaDiffers is a change of schema that is found behind the fence.
type schemaDiffers struct{ error }

func (d schemaDiffers) Unwrap() error { return d.error }

var errRulesOverwritten = errors.New("a validator was set in the instant before the fence")

// drainFenced makes the copies like their sources, and fails if they cannot take their places.
func (f *follower) drainFenced(ctx context.Context) error {
	if _, err := f.catchUp(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(f.twins, func(t *twin) bool { return t.overwritten != nil }) {
		return schemaDiffers{errRulesOverwritten}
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
