package rekey

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
	"github.com/dozen/dozen/internal/tools/lib/links"
	"github.com/dozen/dozen/internal/tools/rekey/shard"
	"github.com/dozen/dozen/objectid"
)

// chunkSize is the size at which a document of the stored mapping,
// {_id: N, pairs: [...]}, is full.
const chunkSize = 256 << 10

func (s *session) mappingName() string { return s.run.prefix(mappingKind) + s.attempt }

// storeMapping writes a table to a new collection, and makes that the run's mapping.
func (s *session) storeMapping(ctx context.Context, ids *links.Table) (err error) {
	name := s.mappingName()
	if err := s.spreadMapping(ctx, ids.Len()); err != nil {
		return err
	}
	bar := s.Progress.Documents("storing the mapping", ids.Len())
	defer bar.Clear()
	out := s.newInserter(namespace{Collection: name})
	defer func() { err = cmp.Or(err, out.wait()) }()
	var pairs, chunk rawbson.Builder
	var number int64
	addChunk := func() error {
		chunk.Reset()
		chunk.Int64("_id", number)
		chunk.Value("pairs", rawbson.Array(pairs.Doc()))
		number++
		pairs.ResetArray()
		return out.add(ctx, chunk.Doc())
	}
	pairs.ResetArray()
	for p := range ids.All() {
		if pairs.Size()+len(p) > chunkSize {
			if err := addChunk(); err != nil {
				return err
			}
		}
		pairs.Document("", rawbson.Doc(p))
		bar.Tick()
	}
	if err := cmp.Or(ids.Err(), addChunk()); err != nil {
		return err
	}
	if err := out.flush(ctx); err != nil {
		return err
	}
	s.run.Mapping, s.run.IDs = name, ids.Len()
	return nil
}

// spreadMapping shards the collection for a mapping of many ids, if it may, so that no one shard takes it all.
func (s *session) spreadMapping(ctx context.Context, ids int64) error {
	if s.shards < 2 || ids < 10*s.leastRange {
		return nil
	}
	hashed := &shard.Layout{Key: bson.Raw(rawbson.Field("_id", rawbson.String("hashed")))}
	err := s.cluster().Shard(ctx, s.fullName(namespace{Collection: s.mappingName()}), hashed, nil)
	if mongoerr.Received(err, mongoerr.Unauthorized) {
		return nil
	}
	return err
}

// extendMapping stores more pairs, as a chunk whose _id is an ObjectId. The run's count of ids leaves them out.
func (s *session) extendMapping(ctx context.Context, pairs []rawbson.Value) error {
	var chunk rawbson.Builder
	chunk.Value("_id", rawbson.ObjectID(objectid.New()))
	chunk.Value("pairs", rawbson.ArrayOf(pairs...))
	out := s.newInserter(s.run.mapping())
	out.batch.add(chunk.Doc())
	return out.flush(ctx)
}

// scanMapping visits each pair of a run's stored mapping.
func (s *server) scanMapping(ctx context.Context, r *run, visit func(links.Pair) error) error {
	var count int64
	err := s.scan(ctx, "reading", r.mapping(), func(chunk rawbson.Doc) error {
		pairs := chunk.Get("pairs")
		if pairs.Type != rawbson.TypeArray {
			return nil
		}
		for _, v := range pairs.Doc().All() {
			if v.Type != rawbson.TypeDocument || links.Pair(v.Doc()).New().Missing() {
				continue
			}
			if chunk.Get("_id").IsNumber() {
				count++
			}
			if err := visit(links.Pair(v.Doc())); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && count != r.IDs {
		return refusef("the mapping in %q is damaged: it has %d of %d ids", r.Mapping, count, r.IDs)
	}
	return err
}

// loadMapping returns a table of what pick makes of each pair of the run's stored mapping, unless that is nil.
func (s *session) loadMapping(
	ctx context.Context, pick func(*links.Table, links.Pair) links.Pair,
) (*links.Table, error) {
	listed, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	c, ok := listed.get(s.plan.target())
	if p := s.run.part(s.plan.target()); !ok && p != nil {
		c, _ = listed.get(p.original())
	}
	order, err := collationOf(c)
	if err != nil {
		return nil, err
	}
	ids := links.NewTable(links.Matching{Collation: order, LegacyUUIDs: s.plan.LegacyUUID, Strict: !s.run.Loose})
	err = s.scanMapping(ctx, s.run, func(p links.Pair) error {
		if picked := pick(ids, p); picked != nil {
			return ids.Add(picked)
		}
		return nil
	})
	if err == nil {
		err = ids.Seal(nil)
	}
	if err != nil {
		return nil, errors.Join(err, ids.Close())
	}
	return ids, nil
}

func asStored(_ *links.Table, p links.Pair) links.Pair { return p }

// WriteMapping writes a line {"old":…,"new":…} of canonical Extended JSON for
// each id that an applied plan changed. It works until the plan is finished.
func WriteMapping(ctx context.Context, client *mongo.Client, plan *Plan, w io.Writer) error {
	s := newServer(client, plan.Database, Options{})
	current, err := s.readState(ctx, "")
	if err != nil {
		return err
	}
	r := current.run(plan.ID)
	if r == nil || r.Phase != applied {
		return errors.New("there is no mapping: the plan is not applied, or is finished")
	}
	out := bufio.NewWriter(w)
	err = s.scanMapping(ctx, r, func(p links.Pair) error {
		if !p.Changes() {
			return nil
		}
		_, err := out.Write(append(extjson.AppendDoc(out.AvailableBuffer(), rawbson.Doc(p), extjson.Canonical), '\n'))
		return err
	})
	if err := cmp.Or(err, out.Flush()); err != nil {
		return fmt.Errorf("write the mapping: %w", err)
	}
	return nil
}
