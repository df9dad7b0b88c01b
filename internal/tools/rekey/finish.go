package rekey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/console"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// Finished says what Finish did.
type Finished struct {
	Already   bool // nothing of the plan was left
	Compacted bool // the store is the embedded one, and its files no longer hold the originals
	Unguarded bool // the run was online, and its validators against old ids have been taken off
	// Remains tells of each place in which a search found old ids. It is nil if there could be no search.
	Remains []string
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
			result.Already, err = s.looksFinished(ctx)
			if err == nil && !result.Already {
				return errors.New("nothing to finish: the plan has not been applied")
			}
			return err
		}
		if err := s.checkFinishable(ctx); err != nil {
			return err
		}
		if s.run.Phase == applied {
			if s.run.Remains, err = s.findRemains(ctx); err != nil {
				return err
			}
		}
		result.Remains = s.run.Remains
		if err := s.enter(ctx, finishing); err != nil {
			return err
		}
		if err := s.removeGuards(ctx); err != nil {
			return err
		}
		result.Unguarded = s.run.Online != nil
		if err := s.dropAll(ctx, []string{mappingKind, shadowKind, originalKind, markerKind}); err != nil {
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
	listed, err := s.listParts(ctx)
	if err != nil {
		return err
	}
	for _, p := range s.run.Parts {
		switch {
		case !listed.has(p.original()):
		case p.StrayWrites:
			return fmt.Errorf("cannot finish: %w", p.strayWrites())
		case !listed.has(p.live()):
			return fmt.Errorf("cannot finish: %q is gone, so %q may be the only copy; "+
				"drop that by hand if it is not wanted", p, p.Original)
		}
	}
	return nil
}

// findRemains searches for old ids, while the mapping is still there to tell them. It returns nil if that is damaged.
// It fails if it finds references that only the mapping can mend, and that were believed to be refused.
func (s *session) findRemains(ctx context.Context) (remains []string, err error) {
	s.run.Loose = true
	ids, err := s.loadMapping(ctx, func(_ *links.Table, p links.Pair) links.Pair {
		if !p.Changes() {
			return nil
		}
		return p
	})
	if isRefusal(err) {
		s.notef("no search for old ids is possible: %v", err)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, ids.Close()) }()
	found := s.newSurvey(s.plan, ids)
	if err := found.run(ctx); err != nil {
		return nil, err
	}
	planned, spelled := fieldsByPlace(s.plan.Fields), spell(found.fields)
	remains = []string{}
	var slipped []string
	for _, f := range found.fields {
		why := "which is not in the plan"
		switch entry := planned[f.place()]; {
		case !f.holdsOldIDs():
			continue
		case s.plan.obstacle(f) != "":
			why = "the --keep-as field"
		case entry != nil && !entry.rewrites():
			why = "which was left alone"
		case entry != nil:
			why = "where they were ambiguous or written after apply"
			if f.Changes > 0 && s.run.guards(entry) {
				slipped = append(slipped, fmt.Sprintf("%s (%s)", spelled[f.place()], console.Count(f.Changes, "value")))
			}
		}
		count := console.Count(f.Changes+f.Ambiguous, "value")
		remains = append(remains, fmt.Sprintf("%s, %s (%s)", spelled[f.place()], why, count))
	}
	if len(slipped) > 0 && !s.Force {
		return nil, fmt.Errorf("cannot finish: old ids were written to %s after the cut-over, and only the mapping "+
			"tells their new ids; get it with 'dozen rekey apply --mapping FILE PLAN' and replace them, "+
			"or give --force", console.List(slipped))
	}
	return remains, nil
}

// guards reports whether the run's validators are meant to keep all old ids out of a place that it has rewritten.
// In a text they know only those that follow a usual prefix.
func (r *run) guards(f *Field) bool {
	return r.Online != nil && f.Form != links.Text && !slices.Contains(r.Online.Unguarded, f.String())
}

// compact rewrites the embedded store's files, in which dropped documents
// linger. There, compacting any collection compacts the whole store.
func (s *session) compact(ctx context.Context) (bool, error) {
	embedded, err := catalog.IsEmbedded(ctx, s.database(""))
	if !embedded {
		return false, err
	}
	_, err = s.call(ctx, "", command("compact", stateCollection))
	return err == nil, err
}
