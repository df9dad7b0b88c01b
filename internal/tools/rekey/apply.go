package rekey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/tools/lib/links"
)

// Applied says what Apply did.
type Applied struct {
	// Changes is empty if there was nothing to change. Then no run is recorded.
	Changes []Change
	// Links counts the rewritten references that were shown to lead to the documents that they led to before.
	Links int64
	// Already is set if the plan had been applied before, and nothing was done now.
	Already bool
	// Warnings tell of writes made during the swap, and of places that keep old ids though nobody said so.
	Warnings []string
	// Online is nil unless the plan was applied while writers went on.
	Online *CutoverReport
}

// Apply carries out a plan, or goes on from where an earlier call stopped. If
// the data forbid it, everything is put back as it was.
func Apply(ctx context.Context, client *mongo.Client, plan *Plan, o Options) (Applied, error) {
	var result Applied
	if err := cmp.Or(plan.checkDecided(), plan.checkDatabase()); err != nil {
		return result, err
	}
	err := withSession(ctx, client, plan, o, func(s *session) error {
		if err := s.begin(ctx, nil); err != nil {
			return err
		}
		already := s.run.Phase == applied
		switch err := s.advance(ctx); {
		case errors.Is(err, errNothingToChange):
			return s.revert(ctx)
		case isRefusal(err):
			return s.backOut(ctx, err)
		case err != nil:
			return fmt.Errorf("%w\nnothing is lost: keep writers stopped, and run apply again to go on, "+
				"or undo to go back", err)
		}
		result = s.run.report()
		result.Already = already
		return nil
	})
	return result, err
}

var errNothingToChange = errors.New("nothing to change")

// begin records a new run, which is online unless that is nil, or checks that the recorded one can go on.
func (s *session) begin(ctx context.Context, online *onlineRun) error {
	if s.run != nil && s.run.Phase == undoing {
		listed, err := s.listParts(ctx)
		if err == nil && !s.run.anyAside(listed) {
			err = s.revert(ctx) // Only the tidying was left.
		}
		if err != nil {
			return err
		}
	}
	switch {
	case s.run == nil:
		return s.record(ctx, online)
	case s.run.Phase.command() != "apply", s.run.Phase != applied && (online == nil) != (s.run.Online == nil):
		return s.run.interrupted()
	case s.run.Decisions != s.plan.decisions():
		return errors.New("the plan has been edited since apply began; take the edit back, or undo and then apply")
	}
	return nil
}

func (s *session) record(ctx context.Context, online *onlineRun) error {
	listed, err := s.list(ctx, s.plan.collections()...)
	if err != nil {
		return err
	}
	if _, err := s.replaceable(ctx, listed, s.plan.Request, s.plan.target()); err != nil {
		return err
	}
	r := &run{
		Plan: s.plan.ID, Decisions: s.plan.decisions(), Collection: s.plan.Collection, Phase: copying, Loose: true,
		Online: online,
	}
	for _, list := range listed {
		for _, c := range list {
			if strings.HasPrefix(c.Name, r.prefix(originalKind)) {
				return fmt.Errorf("%q is an original kept by this plan, but %q has no record of it; "+
					"rename it back or drop it by hand", c.Name, stateCollection)
			}
		}
	}
	if online == nil {
		if r.TTLs, err = s.findTTLs(ctx, listed, s.plan.collections()); err != nil {
			return err
		}
	}
	s.run, s.state.Runs = r, append(s.state.Runs, r)
	return s.save(ctx)
}

// advance takes the run from its phase to applied.
func (s *session) advance(ctx context.Context) error {
	if s.run.Phase == copying || s.run.Phase == swapping {
		if err := s.replaceAll(ctx); err != nil {
			return err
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

// replaceAll searches, copies, swaps and verifies. It does not repeat what an earlier attempt has stored.
func (s *session) replaceAll(ctx context.Context) (err error) {
	s.notef("every writer to %s must be stopped until apply ends", s.plan.describeDatabases())
	if err := s.suspendTTLs(ctx); err != nil {
		return err
	}
	if err := s.dropAll(ctx, []string{mappingKind, shadowKind}, s.run.inUse()...); err != nil {
		return err
	}
	ids, err := s.mapping(ctx)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, ids.Close()) }()
	found, err := s.checkPlan(ctx, ids)
	if err != nil {
		return err
	}
	if s.run.Mapping == "" {
		if err := s.storeParts(ctx, found); err != nil {
			return err
		}
	}
	for _, p := range s.run.Parts {
		if err := s.ensureShadow(ctx, found, p); err != nil {
			return err
		}
	}
	if err := s.swapAll(ctx); err != nil {
		return err
	}
	return s.verifyAll(ctx, found)
}

// inUse returns the names of the mapping and the shadows that are whole.
func (r *run) inUse() []string {
	names := []string{r.Mapping}
	for _, p := range r.Parts {
		names = append(names, p.Shadow)
	}
	return names
}

// mapping returns the run's mapping, and makes one if none is stored.
func (s *session) mapping(ctx context.Context) (*links.Table, error) {
	if s.run.Mapping != "" {
		return s.loadMapping(ctx, asStored)
	}
	mapped, err := s.mapIDs(ctx, s.plan)
	if err != nil {
		return nil, err
	}
	s.run.Loose = true
	switch {
	case s.plan.isFor(mapped.source, mapped.counts):
		return mapped.table, nil
	case mapped.counts.Changed() == 0:
		err = errNothingToChange
	default:
		err = refusef("the plan has been applied and finished, or %q has been replaced by a collection "+
			"with other ids; to rekey the ids that it has now, plan again", s.plan.Collection)
	}
	return nil, errors.Join(err, mapped.table.Close())
}

// checkPlan searches the data as it was before any swap, and refuses if a place there has no decision in the plan.
func (s *session) checkPlan(ctx context.Context, ids *links.Table) (*survey, error) {
	listed, err := s.listParts(ctx)
	if err != nil {
		return nil, err
	}
	found, err := s.surveyOriginals(ctx, listed, ids)
	if err != nil {
		return nil, err
	}
	if err := s.checkAnswered(found, s.run.anyAside(listed)); err != nil || s.run.Mapping != "" {
		return found, err
	}
	return found, s.plan.checkSpelling(found.fields)
}

func (s *session) surveyOriginals(ctx context.Context, listed listing, ids *links.Table) (*survey, error) {
	found := s.newSurvey(s.plan, ids)
	found.unmatched = s.unmatched
	for _, p := range s.run.Parts {
		if s.run.isAside(listed, p) {
			found.standIns[p.live()] = p.Original
		}
	}
	return found, found.run(ctx)
}

// checkAnswered refuses the places of a survey that have no decision. If it is too late for that, it records them.
func (s *session) checkAnswered(found *survey, isSwapping bool) error {
	unanswered := s.unanswered(found)
	// In the middle of a swap the only safe way is forward, and a run of format 1 goes on as it began.
	canStop := !isSwapping && s.run.Loose
	if canStop && slices.ContainsFunc(unanswered, s.plan.couldList) {
		return s.stale(unanswered)
	}
	s.run.Unanswered = nil
	for _, f := range unanswered {
		s.run.Unanswered = append(s.run.Unanswered, f.String())
	}
	return nil
}

func (s *session) unanswered(found *survey) []Field {
	unanswered := s.plan.unanswered(found.fields)
	if s.run.Mapping != "" { // The parts are settled, so a collection that is not among them cannot be rewritten.
		for _, f := range found.fields {
			if f.rewrites() && f.Changes > 0 && s.run.part(f.namespace()) == nil {
				unanswered = append(unanswered, f)
			}
		}
	}
	return unanswered
}

func (s *session) stale(unanswered []Field) error {
	remedy := "plan again"
	if s.run.Online != nil && s.run.Mapping != "" {
		remedy = `if that is data, give it an entry with "rewrite": false and no "proof"; ` +
			"otherwise undo, and plan again"
	}
	return refusef("the plan is stale: it has no valid decision about %s; %s", listFields(unanswered), remedy)
}

// storeParts stores the mapping, and the list of the collections that change.
func (s *session) storeParts(ctx context.Context, found *survey) error {
	var parts []*part
	for _, ns := range s.plan.touched(found.ids.Changes(), found.fields) {
		parts = append(parts, s.run.newPart(ns))
	}
	if len(parts) == 0 {
		return errNothingToChange
	}
	if err := s.storeMapping(ctx, found.ids); err != nil {
		return err
	}
	s.run.Parts = parts
	return s.save(ctx)
}

func (r *run) newPart(ns namespace) *part {
	return &part{
		Change:   Change{Database: ns.Database, Collection: ns.Collection},
		Original: r.prefix(originalKind) + ns.Collection,
	}
}

func (r *run) report() Applied {
	var result Applied
	if r.Online != nil {
		result.Online, result.Warnings = &r.Online.CutoverReport, slices.Clone(r.Online.Warnings)
	}
	for _, p := range r.Parts {
		result.Changes = append(result.Changes, p.Change)
		result.Links += p.Links
		if p.LateWrites {
			result.Warnings = append(result.Warnings, fmt.Sprintf("%q was written to after its swap, so its links are "+
				"not verified; check those writes for old ids, and know that undo will refuse", p))
		}
		if p.StrayWrites {
			result.Warnings = append(result.Warnings, p.strayWrites().Error())
		}
	}
	for _, place := range r.Unanswered {
		result.Warnings = append(result.Warnings, fmt.Sprintf("%q may hold old ids, and the plan has no decision "+
			"about it; if they are references, undo and plan again", place))
	}
	return result
}

func (p *part) strayWrites() error {
	return fmt.Errorf("%q was written to just before its swap, and those writes are only in %q; "+
		"carry them over and drop that collection before finish", p, p.Original)
}
