package rekey

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/rekey/shard"
)

const (
	samplesPerShard = 200
	maxSample       = 10_000
	busyPatience    = 10 * time.Minute // for a migration of the balancer's to end
)

// A blueprint is all of a collection but its documents.
type blueprint struct {
	Options rawbson.Doc   `bson:"options"`
	Indexes []rawbson.Doc `bson:"indexes"`
	Layout  *shard.Layout `bson:"layout"` // nil unless it is sharded
}

func (s *server) blueprintOf(ctx context.Context, c catalog.Collection, ns namespace) (b blueprint, err error) {
	b.Options = c.Options
	if b.Indexes, err = s.indexes(ctx, ns); err == nil {
		b.Layout, err = s.layoutOf(ctx, ns)
	}
	return b, err
}

func (s *server) layoutOf(ctx context.Context, ns namespace) (*shard.Layout, error) {
	if !s.sharded() {
		return nil, nil
	}
	return shard.Read(ctx, s.database(ns.Database), ns.Collection)
}

// shadowBlueprint returns what the plan makes of the blueprint of a collection that r rewrites.
func (p *Plan) shadowBlueprint(b blueprint, r *rewriter) (blueprint, error) {
	if r.zoning != nil {
		b.Layout = r.zoning.after
	}
	if r.keeps() {
		b.Indexes = withKeepIndex(b.Indexes, p.KeepAs, b.Options.Get("collation"), canBeUnique(b.Layout, p.KeepAs))
	}
	if !p.hashes(r.live()) {
		return b, nil
	}
	if b.Layout == nil || b.Layout.HashedField() != "" {
		return b, refusef("the plan hashes the shard key of %q, which is not sharded or is hashed already", r.Change)
	}
	if zone := b.Layout.ZoneBoundBy(b.Layout.Fields()[0]); zone != "" {
		return b, refusef("the shard key of %q cannot be hashed: its zone %q is a range of values, and no range of "+
			"hashes holds the same documents", r.Change, zone)
	}
	b.Layout = b.Layout.Hashed()
	if !slices.ContainsFunc(b.Indexes, b.Layout.IsIndexedBy) {
		var spec rawbson.Builder
		spec.Document("key", rawbson.Doc(b.Layout.Key))
		spec.String("name", catalog.DefaultIndexName(rawbson.Doc(b.Layout.Key)))
		b.Indexes = append(slices.Clip(b.Indexes), spec.Doc())
	}
	return b, nil
}

// create makes an empty collection. A sharded one is spread for the documents that rewrite makes of a sample of
// the collection like, unless it returns nil.
func (s *session) create(
	ctx context.Context, ns namespace, b blueprint, like namespace, rewrite func(rawbson.Doc) rawbson.Doc,
) error {
	cmd := command("create", ns.Collection)
	cmd.Elements(b.Options)
	if err := s.write(ctx, ns.Database, cmd); err != nil {
		return err
	}
	if err := s.createIndexes(ctx, ns, b.Options, b.Indexes); err != nil || b.Layout == nil {
		return err
	}
	var sample []bson.Raw
	size := min(samplesPerShard*s.shards, maxSample)
	err := s.each(ctx, like.Database, sampleCommand(like, size), func(doc rawbson.Doc) error {
		doc = rewrite(doc)
		if doc != nil {
			sample = append(sample, b.Layout.SplitPoint(doc))
		}
		return nil
	})
	if err == nil {
		err = s.cluster().Shard(ctx, s.fullName(ns), b.Layout, sample)
	}
	if err != nil {
		return fmt.Errorf("shard the copy of %q: %w", qualifiedName(like), err)
	}
	return nil
}

func (s *session) createIndexes(ctx context.Context, ns namespace, options rawbson.Doc, specs []rawbson.Doc) error {
	if len(specs) == 0 {
		return nil
	}
	return s.persist(ctx, func() error {
		cmd, err := catalog.CreateIndexesCommand(ctx, s.database(ns.Database), ns.Collection, options, specs)
		if err != nil {
			return err
		}
		return s.write(ctx, ns.Database, cmd)
	})
}

// cluster returns the means to shard collections, under the session's lock. Those commands take no
// write concern, and wait for a majority by themselves.
func (s *session) cluster() shard.Cluster {
	return shard.Cluster{Client: s.client, Run: func(ctx context.Context, database string, fields bson.D) error {
		encoded, err := bson.Marshal(append(fields, bson.E{Key: "comment", Value: s.comment()}))
		if err != nil {
			return err
		}
		return s.repeat(ctx, busyPatience, shard.IsBusy, func() error {
			return s.writeSealed(ctx, database, encoded)
		})
	}}
}
