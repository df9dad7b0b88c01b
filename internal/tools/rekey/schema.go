package rekey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/rekey/fence"
)

// missingFrom returns those of some indexes that others do not have.
func missingFrom(others, specs []rawbson.Doc) []rawbson.Doc {
	shape := func(spec rawbson.Doc) [32]byte { return new(run).shape(new(part), nil, []rawbson.Doc{spec}) }
	return slices.DeleteFunc(slices.Clone(specs), func(spec rawbson.Doc) bool {
		return slices.ContainsFunc(others, func(other rawbson.Doc) bool { return shape(other) == shape(spec) })
	})
}

func sameIndexes(a, b []rawbson.Doc) bool { return len(a) == len(b) && len(missingFrom(a, b)) == 0 }

// setIndexes gives a collection the indexes of a blueprint, and no others.
func (s *session) setIndexes(ctx context.Context, ns namespace, b blueprint) error {
	specs, err := s.indexes(ctx, ns)
	if err != nil {
		return err
	}
	for _, spec := range missingFrom(b.Indexes, specs) {
		cmd := command("dropIndexes", ns.Collection)
		cmd.String("index", indexName(spec))
		if err := s.write(ctx, ns.Database, cmd); err != nil {
			return err
		}
	}
	return s.createIndexes(ctx, ns, b.Options, missingFrom(specs, b.Indexes))
}

// buildIndexes gives a twin's shadow all its indexes.
func (f *follower) buildIndexes(ctx context.Context, t *twin) error {
	b, err := f.shadowOf(t, t.Online.Blueprint)
	if err == nil {
		err = f.setIndexes(ctx, t.shadow(), b)
	}
	if !mongoerr.Received(err, mongoerr.DuplicateKey) {
		return err
	}
	t.Online = nil
	return cmp.Or(f.save(ctx), error(startOver{fmt.Sprintf("%q has a new unique index", t.part)}))
}

// errIndexesChanged says that the source of a twin has other indexes than its blueprint.
var errIndexesChanged = errors.New("the indexes have changed")

// checkSchema returns the blueprint of a twin's source, and an error unless that is as it was stored.
// The source must have the given rules.
func (f *follower) checkSchema(ctx context.Context, listed listing, t *twin, want fence.Rules) (blueprint, error) {
	c, ok := listed.get(t.live())
	if !ok {
		return blueprint{}, startOver{fmt.Sprintf("%q has been dropped or renamed", t.part)}
	}
	now, err := f.blueprintOf(ctx, c, t.live())
	if err != nil {
		return now, err
	}
	reason := t.whyUnusable(listed, now)
	rules, _ := fence.Split(now.Options)
	isPartial := func(spec rawbson.Doc) bool { return mentions(spec.Get("partialFilterExpression"), t.rewriter.places) }
	switch known := t.Online.Blueprint.Indexes; {
	case reason != "":
	case !rules.Equal(want):
		reason = "has another validator"
	case slices.ContainsFunc(missingFrom(known, now.Indexes), isPartial):
		reason = "has a new partial index"
	case !sameIndexes(known, now.Indexes):
		return now, errIndexesChanged
	default:
		return now, nil
	}
	return now, startOver{fmt.Sprintf("%q %s", t.part, reason)}
}

// whichCreated starts over if a collection that the plan rewrites has come to be since the parts were settled.
func (s *session) whichCreated(listed listing) error {
	for _, ns := range s.plan.collections() {
		if listed.has(ns) && s.run.part(ns) == nil && !s.passedOver[ns] {
			return startOver{fmt.Sprintf("%q has been created", qualifiedName(ns))}
		}
	}
	return nil
}

// unlessCreated returns a refusal of the plan, unless that may come of a collection that has yet to become a part.
func (s *session) unlessCreated(ctx context.Context, refusal error) error {
	listed, err := s.listParts(ctx)
	if err != nil {
		return err
	}
	return cmp.Or(s.whichCreated(listed), refusal)
}

// followSchema carries changes of indexes over. For any other change of a collection it starts over.
func (f *follower) followSchema(ctx context.Context) error {
	return f.persist(ctx, func() error {
		if err := f.restoreRules(ctx); err != nil {
			return err
		}
		listed, err := f.listParts(ctx)
		if err != nil {
			return err
		}
		if err := f.whichCreated(listed); err != nil {
			return err
		}
		for _, t := range f.twins {
			now, err := f.checkSchema(ctx, listed, t, t.ownRules())
			if errors.Is(err, errIndexesChanged) {
				f.notef("the indexes of %q have changed; doing the same to its copy", t.part)
				for _, o := range f.obstacles {
					o.tries = 0
				}
				if err = f.adopt(ctx, t, now); err == nil {
					t.validator, err = f.newValidator(ctx, t.source, t.rewriter)
				}
			}
			if err == nil {
				err = f.buildIndexes(ctx, t)
			}
			if err != nil {
				return err
			}
		}
		f.schemaTouched = false
		return nil
	})
}
