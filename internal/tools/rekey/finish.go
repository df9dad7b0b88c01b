package rekey

import (
	"context"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/tools/lib/catalog"
)

// Finished says what Finish did.
type Finished struct {
	Already   bool // nothing of the plan was left
	Compacted bool // the store is the embedded one, and its files no longer hold the originals
	// Others are the collections of other plans that are applied, whose originals may hold these old ids.
	Others []string
}

// Finish deletes the mapping and the originals of an applied plan, and compacts
// the embedded store. After that the plan cannot be undone.
func Finish(ctx context.Context, client *mongo.Client, plan *Plan, o Options) (Finished, error) {
	var result Finished
	err := withSession(ctx, client, plan, o, func(s *session) (err error) {
		for _, r := range s.state.Runs {
			if r != s.run {
				result.Others = append(result.Others, r.Collection)
			}
		}
		if s.run == nil {
			if result.Already, err = s.looksFinished(ctx); err == nil && !result.Already {
				return errors.New("nothing to finish: the plan has not been applied")
			}
			return err
		}
		if err := s.checkFinishable(ctx); err != nil {
			return err
		}
		if err := s.enter(ctx, finishing); err != nil {
			return err
		}
		if err := s.dropAll(ctx, []string{mappingKind, shadowKind, originalKind}); err != nil {
			return err
		}
		if result.Compacted, err = s.compact(ctx); err != nil {
			return err
		}
		return s.forget(ctx)
	})
	return result, err
}

func (s *session) checkFinishable(ctx context.Context) error {
	if s.run.Phase != applied && s.run.Phase != finishing {
		return fmt.Errorf("cannot finish yet: %w", s.run.interrupted())
	}
	cat, err := catalog.Collections(ctx, s.db)
	if err != nil {
		return err
	}
	for _, p := range s.run.Parts {
		switch {
		case !cat.Has(p.Original):
		case p.StrayWrites:
			return fmt.Errorf("cannot finish: %w", p.strayWrites())
		case !cat.Has(p.Collection):
			return fmt.Errorf("cannot finish: %q is gone, so %q may be the only copy; drop that by hand if it is not wanted",
				p.Collection, p.Original)
		}
	}
	return nil
}

// compact rewrites the embedded store's files, in which dropped documents
// linger. There, compacting any collection compacts the whole store.
func (s *session) compact(ctx context.Context) (bool, error) {
	embedded, err := catalog.IsEmbedded(ctx, s.db)
	if !embedded {
		return false, err
	}
	_, err = call(ctx, s.db, command("compact", stateCollection))
	return err == nil, err
}
