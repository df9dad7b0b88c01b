package rekey

import (
	"context"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

// An online run leaves it to the shadow's index to keep the --keep-as field unique. On shards that index cannot
// be unique. So there the shadow is asked for repeats: once in full, and then for each value that is written.

func (f *follower) lacksUniqueKeep(t *twin) bool {
	return t.rewriter.keeps() && !canBeUnique(t.Online.Blueprint.Layout, f.plan.KeepAs)
}

// eachRepeatOfKept visits the ids of a twin's rewritten documents whose --keep-as field fits a condition, and
// is the same in another.
func (f *follower) eachRepeatOfKept(
	ctx context.Context, t *twin, condition rawbson.Value, visit func(id rawbson.Value) error,
) error {
	var group rawbson.Builder
	group.String("_id", "$"+f.plan.KeepAs)
	group.Value("ids", field("$push", rawbson.String("$_id")))
	cmd := aggregateCommand(t.into,
		field("$match", field(f.plan.KeepAs, condition)),
		field("$group", rawbson.Document(group.Doc())),
		field("$match", field("ids.1", field("$exists", rawbson.Bool(true)))),
		field("$unwind", rawbson.String("$ids")),
	)
	return f.each(ctx, t.Database, cmd, func(doc rawbson.Doc) error { return visit(doc.Get("ids")) })
}

// queueRepeatsOfKept queues all such documents to be written again, and so to be refused if they still are.
func (f *follower) queueRepeatsOfKept(ctx context.Context, t *twin) error {
	if !f.lacksUniqueKeep(t) {
		return nil
	}
	return f.persist(ctx, func() error {
		return f.eachRepeatOfKept(ctx, t, field("$exists", rawbson.Bool(true)), func(id rawbson.Value) error {
			return f.recheck.Push(t.entry(shadowID, id))
		})
	})
}

// refuseRepeatsOfKept refuses those of some written versions that a unique index would have. The copies keep them.
func (f *follower) refuseRepeatsOfKept(ctx context.Context, t *twin, versions []*version) error {
	if !f.lacksUniqueKeep(t) {
		return nil
	}
	kept, byID := idSet{}, map[string]*version{}
	for _, v := range versions {
		if v.refusal != nil {
			continue
		}
		if held := v.after.Get(f.plan.KeepAs); !held.Missing() && held.Type != rawbson.TypeRegex {
			kept.add(held)
			byID[string(sortkey.Append(nil, v.after.First().Value))] = v
		}
	}
	if len(kept) == 0 {
		return nil
	}
	var isKept rawbson.Builder
	isKept.Value("$in", rawbson.ArrayOf(kept.sorted()...))
	isKept.Bool("$exists", true) // A null does not stand for a missing field.
	return f.eachRepeatOfKept(ctx, t, rawbson.Document(isKept.Doc()), func(id rawbson.Value) error {
		if v := byID[string(sortkey.Append(nil, id))]; v != nil {
			v.refusal = refusef("--keep-as %q: two documents of %q would hold the same there; one has the _id %s",
				f.plan.KeepAs, t.part, masked(v.id()))
		}
		return nil
	})
}
