package shard

import (
	"context"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

// A Cluster changes how collections are sharded.
type Cluster struct {
	Client *mongo.Client
	// Run runs a command that changes something. It may add fields, and try again.
	Run func(ctx context.Context, database string, command bson.D) error
}

type member struct {
	Name     string   `bson:"_id"`
	Zones    []string `bson:"tags"`
	Draining bool     `bson:"draining"`
}

type chunk struct {
	Min   bson.Raw `bson:"min"`
	Max   bson.Raw `bson:"max"`
	Shard string   `bson:"shard"`
}

func compare(a, b bson.Raw) int {
	return sortkey.Compare(rawbson.Document(rawbson.Doc(a)), rawbson.Document(rawbson.Doc(b)))
}

func within(key, low, high bson.Raw) bool { return compare(low, key) <= 0 && compare(key, high) < 0 }

// Count returns the number of shards.
func Count(ctx context.Context, client *mongo.Client) (int, error) {
	members, err := find[member](ctx, config(client, "shards"), bson.M{})
	return len(members), err
}

// SplitPoint returns the place of a document in the key's order. Only the server can hash a value,
// so from a hashed field on it has MinKey.
func (l *Layout) SplitPoint(doc rawbson.Doc) bson.Raw {
	var point rawbson.Builder
	isKnown := true
	for _, path := range l.Fields() {
		isKnown = isKnown && path != l.HashedField()
		v := rawbson.Value{Type: rawbson.TypeMinKey}
		if isKnown {
			v = valueAt(doc, path)
		}
		point.Value(path, v)
	}
	return bson.Raw(point.Doc())
}

func valueAt(doc rawbson.Doc, path string) rawbson.Value {
	v := rawbson.Document(doc)
	for name := range strings.SplitSeq(path, ".") {
		if v.Type != rawbson.TypeDocument {
			return rawbson.Null()
		}
		v = v.Doc().Get(name)
	}
	return v.OrNull()
}

// Shard gives an empty collection a layout, and spreads its chunks so that documents like those
// of a sample will fall evenly on the shards. The sample holds results of [Layout.SplitPoint].
func (c Cluster) Shard(ctx context.Context, namespace string, l *Layout, sample []bson.Raw) error {
	if err := c.SetZones(ctx, namespace, l.Zones); err != nil {
		return err
	}
	err := c.Run(ctx, "admin", bson.D{
		{Key: "shardCollection", Value: namespace}, {Key: "key", Value: l.Key}, {Key: "unique", Value: l.Unique},
		{Key: "collation", Value: bson.M{"locale": "simple"}},
	})
	if err == nil {
		err = c.setBalancing(ctx, namespace, l)
	}
	if err != nil || l.HashedField() == l.Fields()[0] { // The server spreads those by itself.
		return err
	}
	return c.spread(ctx, namespace, l, sample)
}

// SetZones gives a namespace some zones.
func (c Cluster) SetZones(ctx context.Context, namespace string, zones []Zone) error {
	for _, zone := range zones {
		if err := c.setZone(ctx, namespace, zone, zone.Name); err != nil {
			return err
		}
	}
	return nil
}

// ClearZones takes a namespace's zones away. Nothing can be renamed onto one that has any.
func (c Cluster) ClearZones(ctx context.Context, namespace string) error {
	zones, err := Zones(ctx, c.Client, namespace)
	for i := 0; err == nil && i < len(zones); i++ {
		err = c.setZone(ctx, namespace, zones[i], nil)
	}
	return err
}

func (c Cluster) setZone(ctx context.Context, namespace string, zone Zone, name any) error {
	return c.Run(ctx, "admin", bson.D{
		{Key: "updateZoneKeyRange", Value: namespace},
		{Key: "min", Value: zone.Min}, {Key: "max", Value: zone.Max}, {Key: "zone", Value: name},
	})
}

func (c Cluster) setBalancing(ctx context.Context, namespace string, l *Layout) error {
	if l.NoBalance { // There is no command for it: sh.disableBalancing does the same.
		update := bson.M{"q": bson.M{"_id": namespace}, "u": bson.M{"$set": bson.M{"noBalance": true}}}
		err := c.Run(ctx, "config", bson.D{
			{Key: "update", Value: "collections"}, {Key: "updates", Value: bson.A{update}},
			{Key: "writeConcern", Value: bson.M{"w": "majority"}},
		})
		if err != nil {
			return err
		}
	}
	if l.ChunkSize == 0 {
		return nil
	}
	return c.Run(ctx, "admin", bson.D{
		{Key: "configureCollectionBalancing", Value: namespace}, {Key: "chunkSize", Value: l.ChunkSize >> 20},
	})
}

// spread divides each chunk among the shards that may hold it. There is one for each zone and each gap.
func (c Cluster) spread(ctx context.Context, namespace string, l *Layout, sample []bson.Raw) error {
	var collection struct {
		UUID bson.Binary `bson:"uuid"`
	}
	if err := config(c.Client, "collections").FindOne(ctx, bson.M{"_id": namespace}).Decode(&collection); err != nil {
		return err
	}
	chunks, err := find[chunk](ctx, config(c.Client, "chunks"), bson.M{"uuid": collection.UUID})
	if err != nil {
		return err
	}
	members, err := find[member](ctx, config(c.Client, "shards"), bson.M{})
	if err != nil {
		return err
	}
	slices.SortFunc(sample, compare)
	for _, whole := range chunks {
		inside := slices.DeleteFunc(slices.Clone(sample), func(point bson.Raw) bool {
			return !within(point, whole.Min, whole.Max)
		})
		if err := c.divide(ctx, namespace, whole, inside, l.otherShardsFor(whole, members)); err != nil {
			return err
		}
	}
	return nil
}

// otherShardsFor returns the shards that may hold a chunk, except the one that does.
func (l *Layout) otherShardsFor(c chunk, members []member) (names []string) {
	zone := slices.IndexFunc(l.Zones, func(z Zone) bool { return within(c.Min, z.Min, z.Max) })
	for _, m := range members {
		if m.Name != c.Shard && !m.Draining && (zone < 0 || slices.Contains(m.Zones, l.Zones[zone].Name)) {
			names = append(names, m.Name)
		}
	}
	return names
}

// divide cuts an equal share of a sorted sample off the top of a chunk for each of some shards.
func (c Cluster) divide(ctx context.Context, namespace string, rest chunk, sample []bson.Raw, shards []string) error {
	for i, shard := range shards {
		cut := len(sample) * (len(shards) - i) / (len(shards) + 1)
		if cut == 0 || compare(sample[cut], sample[0]) == 0 || compare(sample[cut], rest.Max) == 0 {
			continue
		}
		err := c.Run(ctx, "admin", bson.D{{Key: "split", Value: namespace}, {Key: "middle", Value: sample[cut]}})
		if err == nil {
			err = c.Run(ctx, "admin", bson.D{
				{Key: "moveChunk", Value: namespace}, {Key: "bounds", Value: bson.A{sample[cut], rest.Max}},
				{Key: "to", Value: shard},
			})
		}
		if err != nil {
			return err
		}
		rest.Max = sample[cut]
	}
	return nil
}

// IsBusy reports whether a command was turned away by another that changes the same collection or shard.
func IsBusy(err error) bool {
	return mongoerr.Received(err, mongoerr.ConflictingOperationInProgress, mongoerr.LockBusy, mongoerr.LockTimeout,
		mongoerr.IndexBuildInProgress, mongoerr.StaleConfig)
}
