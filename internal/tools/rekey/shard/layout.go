// Package shard reads how a collection is sharded, and shards an empty collection in the same way.
// It talks to a mongos.
package shard

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

const hashed = "hashed"

// A Layout is how a collection is sharded, apart from where its chunks lie at the moment.
type Layout struct {
	Key       bson.Raw `bson:"key"`
	Unique    bool     `bson:"unique"`
	NoBalance bool     `bson:"noBalance"`
	ChunkSize int64    `bson:"maxChunkSizeBytes"` // 0 for the cluster's default
	Zones     []Zone   `bson:"zones"`
}

// A Zone is a range of the shard key that must lie on certain shards.
type Zone struct {
	Name string   `bson:"tag"`
	Min  bson.Raw `bson:"min"`
	Max  bson.Raw `bson:"max"`
}

// IsSharded reports whether a collection or a time series is sharded.
func IsSharded(ctx context.Context, db *mongo.Database, collection string) (bool, error) {
	stats, err := db.RunCommand(ctx, bson.D{{Key: "collStats", Value: collection}}).Raw()
	return err == nil && rawbson.Doc(stats).Get("sharded").Truthy(), describe(collection, err)
}

// Read returns the layout of a collection, or nil if it is not sharded. Only for a sharded one
// does it read the config database, which needs a role of its own.
func Read(ctx context.Context, db *mongo.Database, collection string) (*Layout, error) {
	sharded, err := IsSharded(ctx, db, collection)
	if !sharded {
		return nil, err
	}
	namespace, layout := db.Name()+"."+collection, new(Layout)
	err = config(db.Client(), "collections").FindOne(ctx, bson.M{"_id": namespace}).Decode(layout)
	if err == nil {
		layout.Zones, err = Zones(ctx, db.Client(), namespace)
	}
	return layout, describe(collection, err)
}

func describe(collection string, err error) error {
	switch {
	case err == nil:
		return nil
	case mongoerr.Received(err, mongoerr.Unauthorized):
		return fmt.Errorf("read how %q is sharded, which needs the role clusterManager: %w", collection, err)
	}
	return fmt.Errorf("read how %q is sharded: %w", collection, err)
}

// Zones returns the zones of a namespace, in order.
func Zones(ctx context.Context, client *mongo.Client, namespace string) ([]Zone, error) {
	zones, err := find[Zone](ctx, config(client, "tags"), bson.M{"ns": namespace})
	slices.SortFunc(zones, func(a, b Zone) int { return compare(a.Min, b.Min) })
	return zones, err
}

func config(client *mongo.Client, collection string) *mongo.Collection {
	return client.Database("config").Collection(collection)
}

func find[T any](ctx context.Context, collection *mongo.Collection, filter bson.M) (found []T, err error) {
	cursor, err := collection.Find(ctx, filter)
	if err == nil {
		err = cursor.All(ctx, &found)
	}
	return found, err
}

// Equal reports whether two layouts, either of which may be nil, place documents alike.
func (l *Layout) Equal(other *Layout) bool {
	if l == nil || other == nil {
		return l == other
	}
	return bytes.Equal(l.Key, other.Key) && l.Unique == other.Unique &&
		slices.EqualFunc(l.Zones, other.Zones, func(a, b Zone) bool {
			return a.Name == b.Name && compare(a.Min, b.Min) == 0 && compare(a.Max, b.Max) == 0
		})
}

// Fields returns the paths of the shard key.
func (l *Layout) Fields() (paths []string) {
	for name := range rawbson.Doc(l.Key).All() {
		paths = append(paths, string(name))
	}
	return paths
}

// HashedField returns the path that the key hashes, or "".
func (l *Layout) HashedField() string {
	for name, v := range rawbson.Doc(l.Key).All() {
		if v.TextOrEmpty() == hashed {
			return string(name)
		}
	}
	return ""
}

// Hashed returns the layout with the first field of its key hashed. Such a key cannot be unique itself.
func (l *Layout) Hashed() *Layout {
	var key rawbson.Builder
	for name, v := range rawbson.Doc(l.Key).All() {
		if string(name) == l.Fields()[0] {
			v = rawbson.String(hashed)
		}
		key.Element(name, v)
	}
	changed := *l
	changed.Key, changed.Unique = bson.Raw(key.Doc()), false
	return &changed
}

// ZoneBoundBy returns a zone that begins or ends at some value of a field of the key, or "".
// The bounds of a hashed field are hashes, and so suit any values.
func (l *Layout) ZoneBoundBy(path string) string {
	for _, zone := range l.Zones {
		for _, bound := range []bson.Raw{zone.Min, zone.Max} {
			t := rawbson.Doc(bound).Get(path).Type
			if t != rawbson.TypeMinKey && t != rawbson.TypeMaxKey && path != l.HashedField() {
				return zone.Name
			}
		}
	}
	return ""
}

// ZoneOf returns the name of the zone that holds a document, or "". A hashed field counts as MinKey.
func (l *Layout) ZoneOf(doc rawbson.Doc) string {
	point := l.SplitPoint(doc)
	next, _ := slices.BinarySearchFunc(l.Zones, point, func(z Zone, point bson.Raw) int {
		return cmp.Or(compare(z.Min, point), -1)
	})
	if next > 0 && compare(point, l.Zones[next-1].Max) < 0 {
		return l.Zones[next-1].Name
	}
	return ""
}

// WithZones returns the layout with other zones, and the name of one that is empty or overlaps another, or "".
func (l *Layout) WithZones(zones []Zone) (_ *Layout, misfit string) {
	changed := *l
	changed.Zones = slices.SortedFunc(slices.Values(zones), func(a, b Zone) int { return compare(a.Min, b.Min) })
	for i, z := range changed.Zones {
		if compare(z.Min, z.Max) >= 0 || i > 0 && compare(z.Min, changed.Zones[i-1].Max) < 0 {
			return &changed, z.Name
		}
	}
	return &changed, ""
}

// IsIndexedBy reports whether an index can serve as that of the shard key.
func (l *Layout) IsIndexedBy(spec rawbson.Doc) bool {
	isPartial := spec.Get("sparse").Truthy() || !spec.Get("partialFilterExpression").Missing()
	if isPartial || !spec.Get("collation").Missing() {
		return false
	}
	fields := spec.Get("key").Doc().Iter()
	for name, v := range rawbson.Doc(l.Key).All() {
		if !fields.Next() || !bytes.Equal(fields.Name, name) || !sortkey.Equal(fields.Value, v) {
			return false
		}
	}
	return !l.Unique || spec.Get("unique").Truthy() && !fields.Next()
}
