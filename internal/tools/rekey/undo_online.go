package rekey

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/rekey/fence"
)

// undoOnline removes the copies of an online run. After the cut-over it first puts the mirrors in the
// collections' places, unless that would lose a write.
func (s *session) undoOnline(ctx context.Context) error {
	// A swap that has begun is completed first, since only that carries its late writes over.
	if err := s.recoverCutover(ctx); err != nil && !errors.As(err, new(declined)) {
		if s.run.Phase != swapping || isPassing(err) {
			return err
		}
		s.notef("the swap cannot be completed: %v", err)
	}
	if s.run.Online.Committed && s.run.Phase != undoing {
		if err := s.checkUnreferenced(ctx); err != nil {
			return err
		}
		if err := s.prepareMirrors(ctx); err != nil {
			return err
		}
	}
	return s.revert(ctx)
}

// prepareMirrors makes the mirror of each swapped part all that its source was, and opens the other sources.
// It fails if a part has changed since its swap.
func (s *session) prepareMirrors(ctx context.Context) (err error) {
	listed, err := s.listParts(ctx)
	if err != nil {
		return err
	}
	ids, err := s.loadMapping(ctx, asStored)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, ids.Close()) }()
	found, err := s.surveyOriginals(ctx, listed, ids)
	if err != nil {
		return err
	}
	for _, p := range s.run.Parts {
		if listed.uuid(p.live()) == p.Online.Source {
			continue
		}
		if !listed.has(p.original()) {
			return fmt.Errorf("cannot undo: %q has lost its original documents: %q has been dropped", p, p.Original)
		}
		if same, err := s.isAsSwapped(ctx, listed, found, p); !same || err != nil {
			return cmp.Or(err,
				fmt.Errorf("cannot undo: %q has changed since the cut-over, and undoing would lose that", p))
		}
	}
	for _, p := range s.run.Parts {
		if err := s.prepareMirror(ctx, listed, p); err != nil {
			return err
		}
	}
	return s.liftFences(ctx, false)
}

func (s *session) prepareMirror(ctx context.Context, listed listing, p *part) error {
	if !s.run.isAside(listed, p) {
		return s.restoreZones(ctx, p)
	}
	if err := s.setIndexes(ctx, p.original(), p.Online.Blueprint); err != nil || p.ownRules().Equal(fence.None()) {
		return err
	}
	return s.write(ctx, p.Database, setRules(p.original(), p.ownRules()))
}

// isAsSwapped reports whether a swapped part is still what the plan makes of its mirror.
func (s *session) isAsSwapped(ctx context.Context, listed listing, found *survey, p *part) (bool, error) {
	r, err := found.newRewriter(p.live())
	if err != nil {
		return false, err
	}
	b, err := s.plan.shadowBlueprint(p.Online.Blueprint, r)
	if err != nil {
		return false, err
	}
	live, _ := listed.get(p.live())
	rules, options := fence.Split(live.Options)
	if _, want := fence.Split(b.Options); !bytes.Equal(options, want) || !p.unguarded(rules).Equal(p.ownRules()) {
		return false, nil
	}
	want := fingerprint{Shape: s.run.shape(p, live.Options, b.Indexes)}
	err = s.scanRanges(ctx, s.readingOf("verifying", p.original()), inTurn(func(doc rawbson.Doc) error {
		if after := r.preview(doc); after != nil {
			want.add(after)
		}
		return nil
	}))
	if err != nil {
		return false, err
	}
	return s.matches(ctx, listed, p, p.live(), want, nil)
}
