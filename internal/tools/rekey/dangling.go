package rekey

import (
	"context"
	"maps"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/tools/lib/links"
	"github.com/dozen/dozen/internal/tools/rekey/fence"
)

// maxDangling bounds the hashes in the guard of one collection. A refused writer is sent them all.
const maxDangling = 2_000

// A dangling has a hash for each of the old ids that are left in a twin's shadow, since they refer to nothing.
type dangling struct {
	byDocument map[string][]int64 // by the sort key of its id, as in an idSet
	count      int
	hasMore    bool // some found no room, or are in documents that may not be listed
}

func (d *dangling) hashes() []int64 {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(d.byDocument))...))))
}

func (d *dangling) remove(key string) {
	d.count -= len(d.byDocument[key])
	delete(d.byDocument, key)
}

// add takes a document {_id, old: [HASH, …]}.
func (d *dangling) add(doc rawbson.Doc) error {
	id := doc.Get("_id")
	key, hashes := string(sortkey.Append(nil, id)), doc.Get("old").Doc().Values()
	d.remove(key)
	if d.count+len(hashes) > maxDangling || !fence.MayList(id, time.Now()) {
		d.hasMore = true
		return nil
	}
	for _, hash := range hashes {
		d.byDocument[key] = append(d.byDocument[key], hash.Int64())
	}
	d.count += len(hashes)
	return nil
}

func (f *follower) guardOf(t *twin) (rawbson.Doc, []links.Place, error) {
	return f.guard.Validator(f.plan.rewritten(t.live()), f.plan.Collection, t.rewriter.rekeys)
}

// findAllDangling begins to keep track of a twin's dangling old ids.
func (f *follower) findAllDangling(ctx context.Context, t *twin) error {
	t.dangling = &dangling{byDocument: map[string][]int64{}}
	if !t.isUnsettled {
		return nil
	}
	return f.persist(ctx, func() error { return f.findDangling(ctx, t, rawbson.Document(rawbson.Empty())) })
}

// updateDangling looks at some versions that have been written to a twin's shadow, in the place of some ids.
func (f *follower) updateDangling(ctx context.Context, t *twin, ids idSet, versions []*version) error {
	if t.dangling == nil || t.into != t.shadow() {
		return nil
	}
	for key := range ids {
		t.dangling.remove(key)
	}
	unsettled := idSet{}
	for _, v := range versions {
		if v.refusal == nil && v.isUnsettled {
			unsettled.add(v.after.First().Value)
		}
	}
	if len(unsettled) == 0 {
		return nil
	}
	for _, filter := range f.filters(t.live(), unsettled) {
		if err := f.findDangling(ctx, t, filter); err != nil {
			return err
		}
	}
	return nil
}

// findDangling has the server make the hashes for the old ids in those of a shadow's documents that fit a filter.
func (f *follower) findDangling(ctx context.Context, t *twin, filter rawbson.Value) error {
	guard, _, err := f.guardOf(t)
	if guard == nil || err != nil {
		return err
	}
	hashes, err := bson.Marshal(f.guard.Hashes(f.plan.rewritten(t.live()), f.plan.Collection))
	if err != nil {
		return err
	}
	cmd := aggregateCommand(t.shadow(),
		field("$match", filter),
		field("$match", field("$nor", rawbson.ArrayOf(rawbson.Document(guard)))),
		field("$limit", rawbson.Int32(maxDangling+1)),
		field("$project", field("old", rawbson.Document(hashes))),
	)
	return f.each(ctx, t.Database, cmd, t.dangling.add)
}
