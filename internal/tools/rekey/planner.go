package rekey

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// MakePlan reads a database, and returns a plan and the changes that its decided places would make.
// It writes nothing. If it fails after it has taken the answers, it returns the plan too.
func MakePlan(
	ctx context.Context, client *mongo.Client, r Request, answers Answers, o Options,
) (_ *Plan, _ []Change, err error) {
	if err := r.check(); err != nil {
		return nil, nil, err
	}
	s := newServer(client, r.Database, o)
	if err := s.describe(ctx); err != nil {
		return nil, nil, err
	}
	current, err := s.readState(ctx, "")
	if err != nil {
		return nil, nil, err
	}
	if err := current.checkSettled(""); err != nil {
		return nil, nil, err
	}
	plan := &Plan{Version: planVersion, ID: newToken(), Request: r}
	mapped, err := s.mapIDs(ctx, plan)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = cmp.Or(err, mapped.table.Close()) }()
	plan.Source, plan.IDs = mapped.source, mapped.counts

	found := s.newSurvey(plan, mapped.table)
	found.answers = answers
	if err := found.run(ctx); err != nil {
		return nil, nil, err
	}
	plan.Fields = found.fields
	if err := plan.take(answers); err != nil {
		return nil, nil, err
	}
	prove(plan.Fields)
	if err := plan.askAbout(ctx, answers); err != nil {
		return plan, nil, err
	}
	plan.followReferents()
	if plan.Dependents, err = found.dependents(ctx); err != nil {
		return plan, nil, err
	}
	if err := found.shardKeys(ctx, answers.HashShardKeys); err != nil {
		return plan, nil, err
	}
	changes, err := found.rehearse(ctx)
	return plan, changes, err
}

// rehearse rewrites every document that the plan touches, and stores none.
func (s *survey) rehearse(ctx context.Context) ([]Change, error) {
	var changes []Change
	for _, ns := range s.plan.touched(s.ids.Changes(), s.fields) {
		c, err := s.replaceable(ctx, s.listing, s.plan.Request, ns)
		if err != nil {
			return nil, err
		}
		r, err := s.newRewriter(ns)
		if err != nil {
			return nil, err
		}
		if key := s.plan.shardKey(ns); key != nil {
			if err := r.rezone(s.plan, key.layout); err != nil {
				return nil, err
			}
			key.rezoned = r.zoning != nil
			if _, err := s.plan.shadowBlueprint(blueprint{Layout: key.layout}, r); err != nil {
				return nil, err
			}
		}
		r.rehearsal = true
		if err := s.rewrite(ctx, "checking", c, r, func(_, _ rawbson.Doc) error { return nil }); err != nil {
			return nil, err
		}
		changes = append(changes, r.Change)
	}
	return changes, nil
}

// unanswered returns the fields found now about which the plan has no valid decision: it
// does not list them, or the proof that decided them no longer holds.
func (p *Plan) unanswered(found []Field) []Field {
	planned := fieldsByPlace(p.Fields)
	for i, f := range found {
		if entry := planned[f.place()]; entry != nil && entry.isAnswer() {
			found[i].Rewrite = entry.Rewrite
		}
	}
	prove(found)
	return slices.DeleteFunc(slices.Clone(found), func(f Field) bool {
		entry := planned[f.place()]
		return !f.holdsOldIDs() || p.obstacle(f) != "" ||
			entry != nil && f.Rewrite != nil && f.rewrites() == entry.rewrites()
	})
}

// couldList reports whether the dozen that made the plan looked for such a place.
func (p *Plan) couldList(f Field) bool {
	return p.Version > firstPlanVersion ||
		f.Database == "" && f.Form != links.Text && f.Path != "" && f.Matches > f.Loose &&
			f.place().Sibling != links.RefSibling
}

// checkSpelling refuses an entry that a person has added for a place that does not exist.
func (p *Plan) checkSpelling(found []Field) error {
	index := fieldsByPlace(found)
	for _, f := range p.Fields {
		if f.rewrites() && f.Counts == (links.Counts{}) && index[f.place()] == nil {
			return refusef("the plan rewrites %q, where no value matches an id; check its spelling", f)
		}
	}
	return nil
}

// checkDecided refuses a plan that has undecided places.
func (p *Plan) checkDecided() error {
	var undecided []Field
	for _, f := range p.Undecided() {
		undecided = append(undecided, *f)
	}
	if len(undecided) == 0 {
		return nil
	}
	return fmt.Errorf(`the plan is undecided about %s; set each "rewrite" to true or false in the plan, `+
		"or plan again with --rewrite and --leave\nnothing was changed", listFields(undecided))
}
