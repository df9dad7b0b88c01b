package rekey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// Undo puts back the documents and indexes as they were before Apply, whether
// or not that ended. If that would lose a write made since, it changes nothing
// and fails. It reports false if the plan was not applied.
func Undo(ctx context.Context, client *mongo.Client, plan *Plan, o Options) (undone bool, err error) {
	if err := stopFollower(ctx, client, plan, o); err != nil {
		return false, err
	}
	err = withSession(ctx, client, plan, o, func(s *session) error {
		if s.run == nil {
			done, err := s.looksFinished(ctx)
			if done && plan.IDs.Changed() > 0 {
				return errors.New("cannot undo: the ids have been changed and no originals are kept, as after finish")
			}
			return err
		}
		if s.run.Phase == finishing {
			return fmt.Errorf("cannot undo once finish has begun: %w", s.run.interrupted())
		}
		undone = true
		if s.run.Online != nil {
			return s.undoOnline(ctx)
		}
		if err := s.checkUnreferenced(ctx); err != nil {
			return err
		}
		return s.undo(ctx)
	})
	return undone && err == nil, err
}

func (s *session) undo(ctx context.Context) error {
	listed, err := s.listParts(ctx)
	if err != nil {
		return err
	}
	var objections []string
	for _, p := range s.run.Parts {
		objection, err := s.objectionToUndo(ctx, listed, p)
		if err != nil {
			return err
		}
		if objection != "" {
			objections = append(objections, objection)
		}
	}
	if len(objections) > 0 {
		return errors.New("cannot undo: " + strings.Join(objections, "\nalso, "))
	}
	return s.revert(ctx)
}

// objectionToUndo says how putting a part's original back would lose a write, or
// would not restore what was there. It returns "" if all is well.
func (s *session) objectionToUndo(ctx context.Context, listed listing, p *part) (string, error) {
	expect := func(ns namespace, want fingerprint, objection string) (string, error) {
		if same, err := s.matches(ctx, listed, p, ns, want, nil); same || err != nil {
			return "", err
		}
		return fmt.Sprintf("%q %s", p, objection), nil
	}
	const changed = "has changed since apply, and undoing would lose that"
	switch phase := s.run.Phase; {
	case phase == verified || phase == applied:
		if objection, err := expect(p.live(), p.After, changed); objection != "" || err != nil {
			return objection, err
		}
		return expect(p.original(), p.Before,
			fmt.Sprintf("has lost its original documents: %q has been changed or dropped", p.Original))
	case !listed.has(p.original()) && phase == swapping && s.run.anyAside(listed):
		return expect(p.live(), p.Before,
			"has changed in the middle of the swap, and may hold new ids; run apply to go on")
	case !listed.has(p.original()) || !listed.has(p.live()):
		return "", nil
	case listed.has(p.shadow()):
		return "", s.checkVacant(ctx, p)
	}
	return expect(p.live(), p.After, changed+"; to undo all the same, first rename it to something else")
}

// checkUnreferenced fails if a collection that undoing does not put back has come
// to hold a minted id, which would then refer to nothing, with the mapping gone.
func (s *session) checkUnreferenced(ctx context.Context) (err error) {
	listed, err := s.listParts(ctx)
	if err != nil || s.run.Phase == undoing || !s.run.anyAside(listed) || !listed.has(s.run.mapping()) {
		return err
	}
	var b rawbson.Builder
	minted, err := s.loadMapping(ctx, func(t *links.Table, p links.Pair) links.Pair {
		if t.KeepsValue(p) {
			return nil
		}
		return links.MakePair(&b, p.New(), p.Old())
	})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, minted.Close()) }()
	if minted.Len() == 0 {
		return nil
	}
	found := s.newSurvey(s.plan, minted)
	for _, p := range s.run.Parts {
		found.standIns[p.live()] = ""
	}
	if err := found.run(ctx); err != nil {
		return err
	}
	if holders := slices.DeleteFunc(found.fields, func(f Field) bool { return f.Matches == 0 }); len(holders) > 0 {
		return fmt.Errorf("cannot undo: the collection %q has changed since apply, "+
			"and the new ids in %s would refer to nothing", qualifiedName(holders[0].namespace()), listFields(holders))
	}
	return nil
}

// revert renames the originals back, and removes every trace of the run.
func (s *session) revert(ctx context.Context) error {
	if err := s.enter(ctx, undoing); err != nil {
		return err
	}
	listed, err := s.listParts(ctx)
	if err != nil {
		return err
	}
	for _, p := range slices.Backward(s.run.Parts) {
		if s.run.isAside(listed, p) {
			if err := s.rename(ctx, p.original(), p.Collection, true); err != nil {
				return err
			}
		}
	}
	kinds := []string{mappingKind, shadowKind}
	if s.run.Online != nil { // Its originals are mirrors, and its sources' TTL indexes were never suspended.
		kinds = append(kinds, originalKind, markerKind)
	} else if err := s.restoreTTLs(ctx); err != nil {
		return err
	}
	if err := s.dropAll(ctx, kinds); err != nil {
		return err
	}
	return s.forget(ctx)
}

// looksFinished tells a finished plan from one that was never applied or was undone. Neither leaves a record.
func (s *session) looksFinished(ctx context.Context) (bool, error) {
	now, err := s.readIDs(ctx, s.plan, func(rawbson.Doc, rawbson.Value, rawbson.Value) error { return nil })
	if err != nil {
		return false, err
	}
	isReplaced := !s.plan.isFor(now.source, now.counts) && now.counts.Kept > s.plan.IDs.Kept
	return now.counts.Changed() == 0 || isReplaced, nil
}
