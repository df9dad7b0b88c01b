package rekey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/tools/rekey/fence"
)

// recoverCutover ends a cut-over that was interrupted: backward if the swap has not begun, and else forward.
func (s *session) recoverCutover(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	switch s.run.Phase {
	case fenced:
		s.notef("lifting the fence of a cut-over that was interrupted")
		return s.liftFences(ctx, true)
	case swapping, verified:
		s.notef("completing a cut-over that was interrupted")
		return s.completeSwap(ctx, nil)
	}
	return nil
}

// completeSwap takes a run from swapping to applied. After a crash there is no follower.
func (s *session) completeSwap(ctx context.Context, f *follower) error {
	if s.run.Phase == swapping {
		if err := s.swapOnline(ctx, f); err != nil {
			return err
		}
		if err := s.enter(ctx, verified); err != nil {
			return err
		}
	}
	if err := s.urgently(ctx, swapIsWaiting, func() error { return s.admitWriters(ctx) }); err != nil {
		return err
	}
	if !s.window.fenced.IsZero() {
		s.run.Online.Pause = time.Since(s.window.fenced)
	}
	if err := s.persist(ctx, func() error { return s.restoreTTLs(ctx) }); err != nil {
		return err
	}
	if err := s.persist(ctx, func() error { return s.dropAll(ctx, []string{markerKind}) }); err != nil {
		return err
	}
	return s.enter(ctx, applied)
}

// admitWriters gives each swapped part its own validator and its guard, in the place of the fence. If the server
// refuses a guard, it would do so at each try and the fence would stay. So then the part does without.
func (s *session) admitWriters(ctx context.Context) error {
	var warning sync.Mutex
	return s.eachPart(func(p *part) error {
		set := func(rules fence.Rules) error {
			cmd := s.seal(setRules(p.live(), rules))
			return s.persist(ctx, func() error { return s.writeSealed(ctx, p.Database, cmd) })
		}
		failed := set(p.ownRules().With(p.Online.Guard, p.Online.SomeFailGuard))
		if p.Online.Guard == nil || isPassing(failed) || !errors.As(failed, new(mongo.CommandError)) {
			return failed
		}
		if err := set(p.ownRules()); err != nil {
			return err
		}
		warning.Lock()
		defer warning.Unlock()
		s.warnf("old ids are not refused in %q, since the server did not take the validator against them: %v",
			p, failed)
		return nil
	})
}

// warnf adds a warning to an online run, unless it has that one.
func (s *session) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.run.Online.Warnings, warning) {
		s.run.Online.Warnings = append(s.run.Online.Warnings, warning)
	}
}

// renameShadows puts each shadow in the place of its source, unless it is there. If the server refuses the very
// first, or has not done it within the time limit, the cut-over is declined.
func (s *session) renameShadows(ctx context.Context) error {
	deadline := cmp.Or(s.window.deadline, time.Now().Add(DefaultLimit))
	for i, p := range s.run.Parts {
		err := s.persist(ctx, func() error {
			listed, err := s.list(ctx, p.live())
			if err != nil || listed.uuid(p.live()) == p.Online.Shadow {
				return err
			}
			cmd, err := s.prepareRename(ctx, p.shadow(), p.Collection, true)
			if err != nil {
				return err
			}
			if i == 0 && !s.sharded() {
				limited(cmd, deadline)
			}
			return s.urgently(ctx, swapIsWaiting, func() error { return s.writeSealed(ctx, "admin", s.seal(cmd)) })
		})
		if err == nil {
			continue
		}
		// It may have run out of time while it waited for a majority, and could then still be rolled back.
		unsettled := cmp.Or(s.awaitPredecessors(ctx), s.persist(ctx, func() error { return s.renew(ctx) }))
		listed, unknown := s.list(ctx, p.live())
		mayPass := isPassing(err) && !isHeldUp(err)
		switch {
		case unknown == nil && listed.uuid(p.live()) == p.Online.Shadow: // An earlier try has got there first.
		case unsettled != nil || unknown != nil || i > 0 || mayPass || errors.Is(err, errLockLost):
			return err
		default:
			s.run.Online.Committed = false
			if err := cmp.Or(s.restoreZones(ctx, p), s.enter(ctx, fenced)); err != nil {
				return err
			}
			return s.decline(ctx, "the swap could not begin", err)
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
