package rekey

import (
	"context"
	"fmt"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
)

// anyAside reports whether any original has been renamed out of its place.
func (r *run) anyAside(cat catalog.List) bool {
	return slices.ContainsFunc(r.Parts, func(p *part) bool { return cat.Has(p.Original) })
}

// swapAll puts every shadow in its collection's place, unless a collection is
// no longer as it was copied.
func (s *session) swapAll(ctx context.Context) error {
	cat, err := catalog.Collections(ctx, s.db)
	if err != nil {
		return err
	}
	for _, p := range s.run.Parts {
		if cat.Has(p.Original) {
			continue
		}
		same, err := s.matches(ctx, cat, p, p.Collection, p.Before)
		if err != nil {
			return err
		}
		if !same {
			return changedDuringCopy(p.Collection)
		}
	}
	if err := s.enter(ctx, swapping); err != nil {
		return err
	}
	for _, p := range s.run.Parts {
		if err := s.swap(ctx, cat, p); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) swap(ctx context.Context, cat catalog.List, p *part) error {
	if !cat.Has(p.Original) {
		if err := s.rename(ctx, p.Collection, p.Original, false); err != nil {
			return err
		}
	} else if !cat.Has(p.Shadow) {
		return nil
	}
	err := s.rename(ctx, p.Shadow, p.Collection, false)
	if !mongoerr.Received(err, mongoerr.NamespaceExists) {
		return err
	}
	if err := s.checkVacant(ctx, p); err != nil {
		return err
	}
	return s.rename(ctx, p.Shadow, p.Collection, true)
}

// checkVacant fails if there are documents under a part's name while both its
// original and its shadow are elsewhere. An application that starts between the
// two renames makes the collection anew; if it is empty, it may be replaced.
func (s *session) checkVacant(ctx context.Context, p *part) error {
	cmd := command("find", p.Collection)
	cmd.Int32("limit", 1)
	return s.each(ctx, cmd, func(rawbson.Doc) error {
		return fmt.Errorf("a writer made a new %q in the middle of the swap, while its documents are in %q; "+
			"rename the new one to something else, and carry its documents over afterwards", p.Collection, p.Original)
	})
}

// verifyAll reads every swapped collection and its original. If a write reached
// an original just before its swap, it refuses, so that the swap is undone;
// unless that would lose later writes, and then both are recorded.
func (s *session) verifyAll(ctx context.Context) error {
	cat, err := catalog.Collections(ctx, s.db)
	if err != nil {
		return err
	}
	var stray *part
	late := false
	for _, p := range s.run.Parts {
		if !cat.Has(p.Collection) {
			return refusef("the copy of %q has been dropped", p.Collection)
		}
		asCopied, err := s.matches(ctx, cat, p, p.Original, p.Before)
		if err != nil {
			return err
		}
		asWritten, err := s.matches(ctx, cat, p, p.Collection, p.After)
		if err != nil {
			return err
		}
		p.StrayWrites, p.LateWrites = !asCopied, !asWritten
		if late = late || p.LateWrites; p.StrayWrites {
			stray = p
		}
	}
	if stray != nil && !late {
		return changedDuringCopy(stray.Collection)
	}
	return s.enter(ctx, verified)
}
