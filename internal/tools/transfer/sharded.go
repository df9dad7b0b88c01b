package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/target"
	"github.com/dozen/dozen/internal/tools/rekey/shard"
)

// sampleSize is how many old documents show where the new ones will fall.
const sampleSize = 2000

// readLayout finds out how the collection that d replaces is sharded, and refuses if d cannot be sharded like it.
func (s *store) readLayout(ctx context.Context, d *destination) error {
	server, err := s.describeServer(ctx)
	if err != nil || !server.Sharded {
		return err
	}
	old, err := s.present(ctx, d)
	if err != nil || old.Type == "" || old.Type == "view" {
		return err
	}
	return target.Retry(ctx, func() error {
		db := s.client.Database(d.database)
		sharded, err := shard.IsSharded(ctx, db, d.name)
		switch {
		case !sharded:
		case old.Type == "timeseries" || d.isTimeSeries():
			err = fmt.Errorf("--drop would leave %s unsharded, since it cannot shard a time series; "+
				"drop it, make and shard it again, and import without --drop", d)
		default:
			d.layout, err = shard.Read(ctx, db, d.name)
		}
		return err
	})
}

// cluster returns the means to shard. Those commands take no write concern, and wait for a majority by themselves.
func (s *store) cluster() shard.Cluster { return shard.Cluster{Client: s.client, Run: s.runWhenIdle} }

// runWhenIdle sends a command again while a migration keeps the shards busy.
func (s *store) runWhenIdle(ctx context.Context, database string, command bson.D) error {
	const patience, pause = 10 * time.Minute, 200 * time.Millisecond
	deadline := time.Now().Add(patience)
	for {
		err := target.Retry(ctx, func() error { return s.client.Database(database).RunCommand(ctx, command).Err() })
		if !shard.IsBusy(err) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// shardEmpty shards d's staging collection before it is loaded, and spreads it for documents like the old ones.
func (s *store) shardEmpty(ctx context.Context, d *destination) error {
	if d.layout == nil {
		return nil
	}
	var sample []bson.Raw
	err := target.Retry(ctx, func() (err error) {
		sample, err = s.sampleKeys(ctx, d)
		return err
	})
	if err != nil {
		return fmt.Errorf("sample the shard key of %s: %w", d, err)
	}
	return s.shardStaging(ctx, d, sample)
}

// shardLoaded shards d's staging collection afterwards, and leaves it to the balancer to spread. That is
// for the modes that upsert by _id, which a collection with another shard key refuses.
func (s *store) shardLoaded(ctx context.Context, d *destination) error {
	if d.layout == nil {
		return nil
	}
	return s.shardStaging(ctx, d, nil)
}

func (s *store) shardStaging(ctx context.Context, d *destination, sample []bson.Raw) error {
	err := s.indexShardKey(ctx, d)
	if err == nil {
		err = s.cluster().Shard(ctx, d.database+"."+d.staging, d.layout, sample)
	}
	if err != nil {
		return fmt.Errorf("shard the replacement of %s as that is: %w", d, err)
	}
	return nil
}

// indexShardKey builds an index for the shard key. The input's own comes first, as another could keep it out.
func (s *store) indexShardKey(ctx context.Context, d *destination) error {
	for _, from := range d.from {
		if i := slices.IndexFunc(from.Indexes, d.layout.IsIndexedBy); i >= 0 {
			return s.createIndexes(ctx, d, from, from.Indexes[i:i+1])
		}
	}
	if slices.Equal(d.layout.Fields(), []string{"_id"}) && d.layout.HashedField() == "" {
		return nil
	}
	key := rawbson.Doc(d.layout.Key)
	var spec rawbson.Builder
	spec.Document("key", key)
	spec.String("name", catalog.DefaultIndexName(key))
	if d.layout.Unique {
		spec.Bool("unique", true)
	}
	return s.buildIndexes(ctx, d.database, d.staging, d.options(), spec.Doc())
}

func (s *store) sampleKeys(ctx context.Context, d *destination) (keys []bson.Raw, err error) {
	pipeline := mongo.Pipeline{{{Key: "$sample", Value: bson.M{"size": sampleSize}}}}
	cursor, err := s.client.Database(d.database).Collection(d.name).Aggregate(ctx, pipeline)
	if err != nil {
		return nil, err
	}
	for cursor.Next(ctx) {
		keys = append(keys, d.layout.SplitPoint(rawbson.Doc(cursor.Current)))
	}
	return keys, errors.Join(cursor.Err(), cursor.Close(ctx))
}

// replaceSharded renames d's staging collection, which brings its own zones. Nothing can be renamed
// onto a name that has any, so the old ones go first, and come back after a failure.
func (s *store) replaceSharded(ctx context.Context, d *destination) error {
	err := s.cluster().ClearZones(ctx, d.String())
	if err == nil {
		err = s.renameStaging(ctx, d)
	}
	if err == nil || d.renamed {
		return err
	}
	soon, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if zonesErr := s.cluster().SetZones(soon, d.String(), d.layout.Zones); zonesErr != nil {
		err = errors.Join(err, fmt.Errorf("could not give %s its zones back: %w", d, zonesErr))
	}
	return err
}
