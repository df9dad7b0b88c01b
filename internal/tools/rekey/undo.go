package rekey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
)

// Undo puts back the documents and indexes as they were before Apply, whether
// or not that ended. If that would lose a write made since, it changes nothing
// and fails. It reports false if the plan was not applied.
func Undo(ctx context.Context, client *mongo.Client, plan *Plan, o Options) (undone bool, err error) {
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
		if err := s.checkUnreferenced(ctx); err != nil {
			return err
		}
		undone = true
		return s.undo(ctx)
	})
	return undone, err
}

func (s *session) undo(ctx context.Context) error {
	cat, err := catalog.Collections(ctx, s.db)
	if err != nil {
		return err
	}
	for _, p := range s.run.Parts {
		if err := s.checkUndoable(ctx, cat, p); err != nil {
			return err
		}
	}
	return s.revert(ctx)
}

// checkUndoable fails if putting a part's original back would lose a write, or
// would not restore what was there.
func (s *session) checkUndoable(ctx context.Context, cat catalog.List, p *part) error {
	expect := func(name string, want fingerprint, complaint string) error {
		same, err := s.matches(ctx, cat, p, name, want)
		if err == nil && !same {
			return fmt.Errorf("cannot undo: %q %s", name, complaint)
		}
		return err
	}
	const changed = "has changed since apply, and undoing would lose that"
	switch phase := s.run.Phase; {
	case phase == verified || phase == applied:
		if err := expect(p.Collection, p.After, changed); err != nil {
			return err
		}
		return expect(p.Original, p.Before, "has been changed or dropped, and it held the original documents")
	case !cat.Has(p.Original) && phase == swapping && s.run.anyAside(cat):
		return expect(p.Collection, p.Before, "has changed in the middle of the swap, and may hold new ids; run apply to go on")
	case !cat.Has(p.Original) || !cat.Has(p.Collection):
		return nil
	case cat.Has(p.Shadow):
		return s.checkVacant(ctx, p)
	}
	return expect(p.Collection, p.After, changed+"; to undo all the same, first rename it to something else")
}

// checkUnreferenced fails if a collection that undoing does not put back has come
// to hold a minted id, which would then refer to nothing, with the mapping gone.
func (s *session) checkUnreferenced(ctx context.Context) (err error) {
	cat, err := catalog.Collections(ctx, s.db)
	if err != nil || s.run.Phase == undoing || !s.run.anyAside(cat) || !cat.Has(s.run.Mapping) {
		return err
	}
	others := slices.DeleteFunc(cat, func(c catalog.Collection) bool {
		return catalog.IsInternal(c.Name) || slices.ContainsFunc(s.run.Parts, func(p *part) bool { return p.Collection == c.Name })
	})
	if len(others) == 0 {
		return nil
	}
	minted := newTable()
	defer func() { err = cmp.Or(err, minted.close()) }()
	if err := s.loadMinted(ctx, minted); err != nil || minted.count == 0 {
		return err
	}
	fields, err := s.survey(ctx, others, s.plan.Request, minted)
	if i := slices.IndexFunc(fields, func(f Field) bool { return f.Matches > 0 }); i >= 0 {
		return fmt.Errorf("cannot undo: %q has changed since apply, and holds new ids that would refer to nothing", fields[i])
	}
	return err
}

// revert renames the originals back, and removes every trace of the run.
func (s *session) revert(ctx context.Context) error {
	if err := s.enter(ctx, undoing); err != nil {
		return err
	}
	cat, err := catalog.Collections(ctx, s.db)
	if err != nil {
		return err
	}
	for _, p := range slices.Backward(s.run.Parts) {
		if cat.Has(p.Original) {
			if err := s.rename(ctx, p.Original, p.Collection, true); err != nil {
				return err
			}
		}
	}
	if err := s.restoreTTLs(ctx); err != nil {
		return err
	}
	if err := s.dropAll(ctx, []string{mappingKind, shadowKind}); err != nil {
		return err
	}
	return s.forget(ctx)
}

// looksFinished tells a finished plan from one that was never applied or was
// undone. Neither leaves a record, so it goes by the types of the ids.
func (s *session) looksFinished(ctx context.Context) (bool, error) {
	cat, err := catalog.Collections(ctx, s.db)
	if err != nil {
		return false, err
	}
	if _, err := s.replaceable(ctx, cat, s.plan.Request, s.plan.Collection); err != nil {
		return false, err
	}
	var now IDCounts
	err = s.scan(ctx, "reading ids of", s.plan.Collection, func(doc rawbson.Doc) error {
		id := doc.Get("_id")
		now.add(id, s.plan.To.convert(id))
		return nil
	})
	return err == nil && (now.Changed() == 0 || s.plan.IDs.seemApplied(now)), err
}
