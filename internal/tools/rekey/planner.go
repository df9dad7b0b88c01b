package rekey

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
)

// MakePlan reads a database, and returns a plan and the changes it would make.
// It writes nothing. Each entry of leave is a collection, or a collection, a dot
// and a path, that is not to be rewritten.
func MakePlan(ctx context.Context, client *mongo.Client, r Request, leave []string, o Options) (_ *Plan, _ []Change, err error) {
	if err := r.check(); err != nil {
		return nil, nil, err
	}
	d := newDatabase(client, r.Database, o)
	current, err := d.readState(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := current.checkSettled(""); err != nil {
		return nil, nil, err
	}
	cat, err := catalog.Collections(ctx, d.db)
	if err != nil {
		return nil, nil, err
	}
	if _, err := d.replaceable(ctx, cat, r, r.Collection); err != nil {
		return nil, nil, err
	}
	ids := newTable()
	defer func() { err = cmp.Or(err, ids.close()) }()
	plan := &Plan{Version: planVersion, ID: newToken(), Request: r}
	if plan.IDs, err = d.mapIDs(ctx, r, ids); err != nil {
		return nil, nil, err
	}
	if plan.Fields, err = d.survey(ctx, cat, r, ids); err != nil {
		return nil, nil, err
	}
	if err := plan.leave(leave); err != nil {
		return nil, nil, err
	}
	changes, err := d.rehearse(ctx, cat, plan, ids)
	return plan, changes, err
}

func (p *Plan) leave(names []string) error {
	for _, name := range names {
		found := false
		for i, f := range p.Fields {
			if name == f.Collection || name == f.String() {
				p.Fields[i].Rewrite, p.Fields[i].Reason, found = false, "--leave names it", true
			}
		}
		if !found {
			return fmt.Errorf("--leave %q: no such collection or field holds ids of %q", name, p.Collection)
		}
	}
	return nil
}

// touched returns the collections in which the plan changes something, given
// what was counted. Its own collection, if among them, comes first.
func (p *Plan) touched(ids IDCounts, counted []Field) []string {
	return slices.DeleteFunc(p.collections(), func(name string) bool {
		return (name != p.Collection || ids.Changed() == 0) && !slices.ContainsFunc(counted, func(f Field) bool {
			return f.Collection == name && f.Changes > 0 && p.rewrites(f)
		})
	})
}

func (p *Plan) rewrites(f Field) bool {
	i := slices.IndexFunc(p.Fields, f.same)
	return i >= 0 && p.Fields[i].Rewrite
}

// rehearse rewrites every document that the plan touches, and stores none.
func (d *database) rehearse(ctx context.Context, cat catalog.List, plan *Plan, ids *table) ([]Change, error) {
	var changes []Change
	for _, name := range plan.touched(plan.IDs, plan.Fields) {
		c, err := d.replaceable(ctx, cat, plan.Request, name)
		if err != nil {
			return nil, err
		}
		r := newRewriter(name, plan, ids)
		r.rehearsal = true
		err = d.rewrite(ctx, "checking", c, r, func(_, _ rawbson.Doc) error { return nil })
		if err != nil {
			return nil, err
		}
		changes = append(changes, r.Change)
	}
	return changes, nil
}

// checkCurrent refuses a plan that does not fit the fields found now, and tells
// of likely references that nobody can have seen in it.
func (p *Plan) checkCurrent(found []Field, o Options) error {
	var unlisted []string
	for _, f := range found {
		switch {
		case f.Changes == 0 || slices.ContainsFunc(p.Fields, f.same):
		case f.Rewrite:
			unlisted = append(unlisted, fmt.Sprintf("%q", f))
		case f.likely:
			o.notef("warning: %q may hold references, but is not in the plan, and is left alone: %s", f, f.Reason)
		}
	}
	if len(unlisted) > 0 {
		return refusef(`the plan is stale: it does not list the references in %s; plan again, `+
			`and to leave a field alone keep its entry with "rewrite": false`, strings.Join(unlisted, ", "))
	}
	for _, f := range p.Fields {
		if f.Rewrite && f.Matches+f.Dangling == 0 && !slices.ContainsFunc(found, f.same) {
			return refusef("the plan rewrites %q, where no value matches an id; check its spelling", f)
		}
	}
	return nil
}
