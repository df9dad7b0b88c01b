package rekey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

// Applied says what Apply did.
type Applied struct {
	// Changes is empty if there was nothing to change. Then no run is recorded.
	Changes []Change
	// Already is set if the plan had been applied before, and nothing was done now.
	Already bool
	// Warnings tell of writes made during the swap, when writers should have been stopped.
	Warnings []string
}

// Apply carries out a plan, or goes on from where an earlier call stopped. If
// the data forbid it, everything is put back as it was.
func Apply(ctx context.Context, client *mongo.Client, plan *Plan, o Options) (Applied, error) {
	var result Applied
	err := withSession(ctx, client, plan, o, func(s *session) error {
		if err := s.begin(ctx); err != nil {
			return err
		}
		result.Already = s.run.Phase == applied
		switch err := s.advance(ctx); {
		case errors.Is(err, errNothingToChange):
			return s.revert(ctx)
		case isRefusal(err):
			return s.backOut(ctx, err)
		case err != nil:
			return fmt.Errorf("%w\nnothing is lost: keep writers stopped, and run apply again to go on, or undo to go back", err)
		}
		result.Changes, result.Warnings = s.run.report()
		return nil
	})
	return result, err
}

var errNothingToChange = errors.New("nothing to change")

// begin records a new run, or checks that the recorded one can go on.
func (s *session) begin(ctx context.Context) error {
	cat, err := catalog.Collections(ctx, s.db)
	if err != nil {
		return err
	}
	if s.run != nil && s.run.Phase == undoing && !s.run.anyAside(cat) {
		if err := s.revert(ctx); err != nil { // Only the tidying was left.
			return err
		}
	}
	switch {
	case s.run == nil:
		return s.record(ctx, cat)
	case s.run.Phase.command() != "apply":
		return s.run.interrupted()
	case s.run.Decisions != s.plan.decisions():
		return errors.New("the plan has been edited since apply began; take the edit back, or undo and then apply")
	}
	return nil
}

func (s *session) record(ctx context.Context, cat catalog.List) (err error) {
	if _, err := s.replaceable(ctx, cat, s.plan.Request, s.plan.Collection); err != nil {
		return err
	}
	r := &run{Plan: s.plan.ID, Decisions: s.plan.decisions(), Collection: s.plan.Collection, Phase: copying}
	for _, c := range cat {
		if strings.HasPrefix(c.Name, r.prefix(originalKind)) {
			return fmt.Errorf("%q is an original kept by this plan, but %q has no record of it; "+
				"rename it back or drop it by hand", c.Name, stateCollection)
		}
	}
	if r.TTLs, err = s.findTTLs(ctx, cat, s.plan.collections()); err != nil {
		return err
	}
	s.run, s.state.Runs = r, append(s.state.Runs, r)
	return s.save(ctx)
}

// advance takes the run from its phase to applied.
func (s *session) advance(ctx context.Context) error {
	if s.run.Phase == copying || s.run.Phase == swapping {
		s.notef("every writer to database %q must be stopped until apply ends", s.name)
		for _, step := range []func(context.Context) error{s.suspendTTLs, s.copyAll, s.swapAll, s.verifyAll} {
			if err := step(ctx); err != nil {
				return err
			}
		}
	}
	if s.run.Phase != verified {
		return nil
	}
	if err := s.restoreTTLs(ctx); err != nil {
		return err
	}
	return s.enter(ctx, applied)
}

// backOut undoes the run after a refusal, which it returns.
func (s *session) backOut(ctx context.Context, cause error) error {
	if err := s.undo(ctx); err != nil {
		return fmt.Errorf("%w\nnothing is lost, but the rekey is half done and could not be undone: %w", cause, err)
	}
	return fmt.Errorf("%w\nnothing was changed", cause)
}

// copyAll sees to it that the mapping is stored, and that each part that is not
// yet set aside has a shadow that reflects it.
func (s *session) copyAll(ctx context.Context) (err error) {
	if err := s.dropAll(ctx, []string{mappingKind, shadowKind}, s.run.inUse()...); err != nil {
		return err
	}
	cat, err := catalog.Collections(ctx, s.db)
	if err != nil {
		return err
	}
	stale, err := s.staleParts(ctx, cat)
	if err != nil {
		return err
	}
	ids := newTable()
	defer func() { err = cmp.Or(err, ids.close()) }()
	if s.run.Mapping == "" {
		err = s.prepare(ctx, cat, ids)
		stale = s.run.Parts
	} else if len(stale) > 0 {
		err = s.loadMapping(ctx, s.run, ids)
	}
	if err != nil {
		return err
	}
	for _, p := range stale {
		if err := s.buildShadow(ctx, cat, p, ids); err != nil {
			return err
		}
	}
	return nil
}

// inUse returns the names of the mapping and the shadows that are whole.
func (r *run) inUse() []string {
	names := []string{r.Mapping}
	for _, p := range r.Parts {
		names = append(names, p.Shadow)
	}
	return names
}

// staleParts returns the parts that need a shadow. One that was written to since
// an earlier attempt copied it needs another, and loses the one it has.
func (s *session) staleParts(ctx context.Context, cat catalog.List) ([]*part, error) {
	var stale []*part
	for _, p := range s.run.Parts {
		if cat.Has(p.Original) {
			continue
		}
		if cat.Has(p.Shadow) {
			same, err := s.matches(ctx, cat, p, p.Collection, p.Before)
			if err != nil {
				return nil, err
			}
			if same {
				continue
			}
			if err := s.drop(ctx, p.Shadow); err != nil {
				return nil, err
			}
		}
		stale = append(stale, p)
	}
	return stale, nil
}

// prepare makes the mapping, checks the plan against the database as it is now,
// and stores the mapping and the list of parts.
func (s *session) prepare(ctx context.Context, cat catalog.List, ids *table) error {
	counts, err := s.mapIDs(ctx, s.plan.Request, ids)
	if err != nil {
		return err
	}
	if counts.Changed() > 0 && s.plan.IDs.seemApplied(counts) {
		return refusef("the plan seems to have been applied and finished, and does not cover the %s of another type that %q has now; "+
			"to change those too, plan again", console.Count(counts.Changed(), "id"), s.plan.Collection)
	}
	found, err := s.survey(ctx, cat, s.plan.Request, ids)
	if err != nil {
		return err
	}
	if err := s.plan.checkCurrent(found, s.Options); err != nil {
		return err
	}
	var parts []*part
	for _, name := range s.plan.touched(counts, found) {
		parts = append(parts, &part{Change: Change{Collection: name}, Original: s.run.prefix(originalKind) + name})
	}
	if len(parts) == 0 {
		return errNothingToChange
	}
	mapping := s.run.prefix(mappingKind) + s.attempt
	if err := s.storeMapping(ctx, mapping, ids); err != nil {
		return err
	}
	s.run.Mapping, s.run.IDs, s.run.Parts = mapping, ids.count, parts
	return s.save(ctx)
}

func (r *run) report() (changes []Change, warnings []string) {
	for _, p := range r.Parts {
		changes = append(changes, p.Change)
		if p.LateWrites {
			warnings = append(warnings, fmt.Sprintf("%q was written to after its swap; "+
				"check those writes for old ids, and know that undo will refuse", p.Collection))
		}
		if p.StrayWrites {
			warnings = append(warnings, p.strayWrites().Error())
		}
	}
	return changes, warnings
}

func (p *part) strayWrites() error {
	return fmt.Errorf("%q was written to just before its swap, and those writes are only in %q; "+
		"carry them over and drop that collection before finish", p.Collection, p.Original)
}
