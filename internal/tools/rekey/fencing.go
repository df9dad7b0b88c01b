package rekey

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/rekey/feed"
	"github.com/dozen/dozen/internal/tools/rekey/fence"
)

// eachPart does something for all parts at once, and waits for all.
func (s *session) eachPart(do func(*part) error) error {
	var group errgroup.Group
	for _, p := range s.run.Parts {
		group.Go(func() error { return do(p) })
	}
	return group.Wait()
}

func setRules(ns namespace, rules fence.Rules) *rawbson.Builder {
	cmd := command("collMod", ns.Collection)
	cmd.Elements(rules.Options())
	return cmd
}

// limited gives a command the time that is left until a deadline.
func limited(cmd *rawbson.Builder, deadline time.Time) *rawbson.Builder {
	cmd.Int("maxTimeMS", max(time.Until(deadline).Milliseconds(), 1))
	return cmd
}

// modifyAll runs a collMod with some options on each source, by a deadline. Even with none, it waits for
// the transactions that have used the source, and holds back those that would.
func (s *session) modifyAll(ctx context.Context, options rawbson.Doc, deadline time.Time) error {
	return s.eachPart(func(p *part) error {
		return s.repeat(ctx, min(time.Until(deadline), s.patience), isPassing, func() error {
			cmd := command("collMod", p.Collection)
			cmd.Elements(options)
			return s.writeSealed(ctx, p.Database, s.seal(limited(cmd, deadline)))
		})
	})
}

// raiseFences fences every source by a deadline. MongoDB lists a validation level for good once it has been
// set. So where a collMod can be called off, one that changes nothing finds out first whether a transaction is
// in the way.
func (s *session) raiseFences(ctx context.Context, deadline time.Time) error {
	if !s.sharded() {
		if err := s.modifyAll(ctx, rawbson.Empty(), deadline); err != nil {
			return err
		}
	}
	return s.modifyAll(ctx, fence.Closed().Options(), deadline)
}

// noteFence takes an event about the schema of a twin's source. If that is the raising of a fence, it tells
// whether the fence has replaced other rules than those that were known.
func (t *twin) noteFence(e feed.Event) {
	before := e.Get("stateBeforeChange", "collectionOptions")
	if !isFencing(e) || before.Type != rawbson.TypeDocument {
		return
	}
	if rules, _ := fence.Split(before.Doc()); !rules.Equal(t.ownRules()) && !rules.Equal(fence.Closed()) {
		rules.Validator = slices.Clone(rules.Validator)
		t.overwritten = &rules
	}
}

func isFencing(e feed.Event) bool {
	return e.Get("operationDescription", "validator").Identical(rawbson.Document(fence.Closed().Validator))
}

// restoreRules gives each source back the rules that its owner set in the instant before a fence,
// once that has been lifted.
func (f *follower) restoreRules(ctx context.Context) error {
	for _, t := range f.twins {
		if t.overwritten == nil {
			continue
		}
		err := f.persist(ctx, func() error { return f.write(ctx, t.Database, setRules(t.live(), *t.overwritten)) })
		if err != nil {
			return err
		}
		t.overwritten = nil
	}
	return nil
}

// liftFences gives the sources their own validators back. If mayBeRising, a command that raises a fence may
// still be running.
func (s *session) liftFences(ctx context.Context, mayBeRising bool) error {
	lift := func() error {
		if mayBeRising {
			if err := s.awaitPredecessors(ctx); err != nil {
				return err
			}
		}
		listed, err := s.listParts(ctx)
		if err != nil {
			return err
		}
		return s.eachPart(func(p *part) error {
			c, ok := listed.get(p.live())
			rules, _ := fence.Split(c.Options)
			// The listing has the rules of one shard. A validator that its owner has set meanwhile stays.
			isFenced := rules.Equal(fence.Closed()) || s.sharded() && rules.Equal(p.ownRules())
			if !ok || !isFenced || s.run.isAside(listed, p) {
				return nil
			}
			// Renewing the lock would wait for a majority, and the primary alone can let writers in.
			_, err := s.send(ctx, p.Database, s.seal(setRules(p.live(), p.ownRules())))
			return err
		})
	}
	err := s.urgently(ctx, fenceIsWaiting, func() error { return s.persist(ctx, lift) })
	if err != nil || s.run.Phase != fenced {
		return err
	}
	return s.enter(ctx, following)
}

// removeGuards takes the validators against old ids off the collections of an online run. Whatever else
// has been added since the cut-over stays.
func (s *session) removeGuards(ctx context.Context) error {
	if s.run.Online == nil {
		return nil
	}
	listed, err := s.listParts(ctx)
	if err != nil {
		return err
	}
	for _, p := range s.run.Parts {
		c, _ := listed.get(p.live())
		now, _ := fence.Split(c.Options)
		if rules := p.unguarded(now); !rules.Equal(now) {
			if err := s.write(ctx, p.Database, setRules(p.live(), rules)); err != nil {
				return err
			}
		}
	}
	return nil
}

// unguarded returns the present rules of a swapped part, without its guard.
func (p *part) unguarded(now fence.Rules) fence.Rules {
	own := p.ownRules()
	guarded := own.With(p.Online.Guard, p.Online.SomeFailGuard)
	if now.Equal(fence.Closed()) || now.Equal(guarded) {
		return own
	}
	// A collMod that sets only the validator keeps the level, which was loosened for the guard's sake.
	if now.Level == guarded.Level && own.Level == fence.None().Level {
		now.Level = own.Level
	}
	return now.Without(p.Online.Guard)
}
