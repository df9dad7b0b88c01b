package rekey

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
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

func (s *session) raiseFences(ctx context.Context, deadline time.Time) error {
	return s.eachPart(func(p *part) error {
		return s.repeat(ctx, time.Until(deadline), isPassing, func() error {
			cmd := setRules(p.live(), fence.Closed())
			cmd.Int("maxTimeMS", max(time.Until(deadline).Milliseconds(), 1))
			return s.writeSealed(ctx, p.Database, s.seal(cmd))
		})
	})
}

// liftFences gives the sources their own validators back. If mayBeRising, a command that raises a fence may
// still be running.
func (s *session) liftFences(ctx context.Context, mayBeRising bool) error {
	err := s.persist(ctx, func() error {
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
	})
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
