package rekey

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// isAside reports whether a part's documents, as they were before the rekey, are only in its original.
func (r *run) isAside(listed listing, p *part) bool {
	if r.Online == nil {
		return listed.has(p.original())
	}
	live, _ := listed.get(p.live())
	return r.Online.Committed && listed.has(p.original()) && live.UUID != p.Online.Source
}

// anyAside reports whether any part has been swapped, or is being swapped.
func (r *run) anyAside(listed listing) bool {
	return slices.ContainsFunc(r.Parts, func(p *part) bool { return r.isAside(listed, p) })
}

// swapAll puts every shadow in its collection's place, unless a collection is
// no longer as it was copied.
func (s *session) swapAll(ctx context.Context) error {
	listed, err := s.listParts(ctx)
	if err != nil {
		return err
	}
	for _, p := range s.run.Parts {
		if listed.has(p.original()) || s.Exclusive { // Nobody else can have written to a store that this process holds.
			continue
		}
		same, err := s.matches(ctx, listed, p, p.live(), p.Before, nil)
		if err != nil {
			return err
		}
		if !same {
			return changedDuringCopy(p.live())
		}
	}
	if err := s.enter(ctx, swapping); err != nil {
		return err
	}
	for _, p := range s.run.Parts {
		if err := s.swap(ctx, listed, p); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) swap(ctx context.Context, listed listing, p *part) error {
	if !listed.has(p.original()) {
		if err := s.rename(ctx, p.live(), p.Original, false); err != nil {
			return err
		}
	} else if !listed.has(p.shadow()) {
		return nil
	}
	err := s.rename(ctx, p.shadow(), p.Collection, false)
	if !mongoerr.Received(err, mongoerr.NamespaceExists) {
		return err
	}
	if err := s.checkVacant(ctx, p); err != nil {
		return err
	}
	return s.rename(ctx, p.shadow(), p.Collection, true)
}

// checkVacant fails if there are documents under a part's name while both its
// original and its shadow are elsewhere. An application that starts between the
// two renames makes the collection anew; if it is empty, it may be replaced.
func (s *session) checkVacant(ctx context.Context, p *part) error {
	cmd := command("find", p.Collection)
	cmd.Int32("limit", 1)
	return s.each(ctx, p.Database, cmd, func(rawbson.Doc) error {
		return fmt.Errorf("a writer made a new %q in the middle of the swap, while its documents are in %q; "+
			"rename the new one to something else, and carry its documents over afterwards", p, p.Original)
	})
}

// verifyAll reads every swapped collection and its original. If a write reached
// an original just before its swap, it refuses, so that the swap is undone;
// unless that would lose later writes, and then both are recorded.
func (s *session) verifyAll(ctx context.Context, found *survey) error {
	listed, err := s.listParts(ctx)
	if err != nil {
		return err
	}
	var stray *part
	late := false
	for _, p := range s.run.Parts {
		if err := s.verify(ctx, listed, found, p); err != nil {
			return err
		}
		late = late || p.LateWrites
		if p.StrayWrites {
			stray = p
		}
	}
	if stray != nil && !late {
		return changedDuringCopy(stray.live())
	}
	return s.enter(ctx, verified)
}

// verify compares a part and its original with their fingerprints and, if nobody wrote to either, checks its links.
func (s *session) verify(ctx context.Context, listed listing, found *survey, p *part) (err error) {
	if !listed.has(p.live()) {
		return refusef("the copy of %q has been dropped", p)
	}
	check, err := found.newLinkCheck(p.live())
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, check.sorter.Close()) }()
	asCopied, err := s.matches(ctx, listed, p, p.original(), p.Before, check.workers((*linkCheck).addOriginal))
	if err != nil {
		return err
	}
	asWritten, err := s.matches(ctx, listed, p, p.live(), p.After, check.workers((*linkCheck).addRewritten))
	if err != nil {
		return err
	}
	p.StrayWrites, p.LateWrites = !asCopied, !asWritten
	if asCopied && asWritten {
		p.Links, err = check.conclude(p.live())
	}
	return err
}
