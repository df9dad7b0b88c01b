package rekey

import (
	"context"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"golang.org/x/sync/errgroup"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

const (
	defaultLeastRange = 2_000 // documents
	// shardBatchSize is about how many bytes a mongos asks of a shard at once. Left alone it asks for 16 MiB,
	// while the other shards of that range wait.
	shardBatchSize  = 128 << 10
	samplesPerRange = 64
)

// scan visits every document of a collection, in the order in which they are stored, and shows its progress.
func (s *server) scan(ctx context.Context, doing string, ns namespace, visit func(rawbson.Doc) error) error {
	return s.scanWith(ctx, doing, ns, inTurn(visit))
}

// scanWith is like scan, for some workers. It has one cursor, which a mongos fills from all shards at once, and
// needs nothing of the documents' ids.
func (s *server) scanWith(ctx context.Context, doing string, ns namespace, workers []worker) error {
	total := int64(console.UnknownTotal)
	if (s.Progress != nil || s.reports) && !strings.Contains(ns.Collection, mappingKind) {
		if n, err := s.count(ctx, ns); err == nil {
			total = n
		}
	}
	m := s.newMeter(doing, ns, total)
	defer m.bar.Clear()
	return s.eachBatch(ctx, ns.Database, command("find", ns.Collection), newPool(workers, m).take)
}

// count estimates the number of documents in a collection.
func (s *server) count(ctx context.Context, ns namespace) (int64, error) {
	reply, err := s.call(ctx, ns.Database, command("count", ns.Collection))
	n, _ := reply.Get("n").AsInt64()
	return n, err
}

// An idRange holds the ids from one up to another, across all types. A missing bound is open.
type idRange struct {
	from, to rawbson.Value
	skipFrom bool
}

// A pass is a reading of a whole collection by ranges of its ids.
type pass struct {
	doing   string
	of      namespace
	lanes   int  // the most ranges, which are read at once
	onlyIDs bool // the other fields are left out

	shardBatch int64 // in documents; 0 leaves it to the server
}

// readingOf returns a pass during which nothing is written.
func (s *server) readingOf(doing string, ns namespace) pass {
	return pass{doing: doing, of: ns, lanes: s.readingLanes()}
}

// scanRanges gives every document of a collection to one of some workers, in no order.
// It refuses an _id that is on two shards.
func (s *server) scanRanges(ctx context.Context, p pass, workers []worker) error {
	var total int64
	var ranges []idRange
	err := s.persist(ctx, func() (err error) {
		if total, err = s.count(ctx, p.of); err != nil {
			return err
		}
		var size int64
		ranges, size, err = s.split(ctx, p.of, int(min(int64(p.lanes), total/s.leastRange)))
		if s.shards > 1 && size > 0 {
			p.shardBatch = shardBatchSize/size + 1
		}
		return err
	})
	if err != nil {
		return err
	}
	m := s.newMeter(p.doing, p.of, total)
	defer m.bar.Clear()
	shared := newPool(workers, m)
	readers, ctx := errgroup.WithContext(ctx)
	for _, r := range ranges {
		readers.Go(func() error { return s.readRange(ctx, p, r, shared.take) })
	}
	return readers.Wait()
}

// split divides a collection into about n ranges of equal size. The server sorts the sample, by its collation.
// If there is a sample, it also returns the mean size of a document.
func (s *server) split(ctx context.Context, ns namespace, n int) (_ []idRange, meanSize int64, err error) {
	ranges := []idRange{{}}
	if n < 2 {
		return ranges, 0, nil
	}
	var seen, total int64
	sizes := field("size", field("$bsonSize", rawbson.String("$$ROOT")))
	byID := field("_id", rawbson.Int32(1))
	cmd := sampleCommand(ns, n*samplesPerRange, field("$project", sizes), field("$sort", byID))
	err = s.each(ctx, ns.Database, cmd, func(doc rawbson.Doc) error {
		if seen > 0 && seen%samplesPerRange == 0 {
			bound := doc.Get("_id").Clone()
			ranges[len(ranges)-1].to = bound
			ranges = append(ranges, idRange{from: bound})
		}
		size, _ := doc.Get("size").AsInt64()
		seen++
		total += size
		return nil
	})
	return ranges, total / max(seen, 1), err
}

func sampleCommand(ns namespace, size int, stages ...rawbson.Value) *rawbson.Builder {
	sample := field("$sample", field("size", rawbson.Int(int64(size))))
	return aggregateCommand(ns, slices.Insert(stages, 0, sample)...)
}

func aggregateCommand(ns namespace, stages ...rawbson.Value) *rawbson.Builder {
	cmd := command("aggregate", ns.Collection)
	cmd.Value("pipeline", rawbson.ArrayOf(stages...))
	cmd.Bool("allowDiskUse", true)
	cmd.Document("cursor", nil)
	return cmd
}

// filter selects the range with $expr, since a plain $gte would stay within the type of its bound.
func (r idRange) filter() rawbson.Value {
	var conditions []rawbson.Value
	add := func(operator string, bound rawbson.Value) {
		if !bound.Missing() {
			operands := rawbson.ArrayOf(rawbson.String("$_id"), field("$literal", bound))
			conditions = append(conditions, field(operator, operands))
		}
	}
	if r.skipFrom {
		add("$gt", r.from)
	} else {
		add("$gte", r.from)
	}
	add("$lt", r.to)
	if len(conditions) == 0 {
		return rawbson.Value{}
	}
	return field("$expr", field("$and", rawbson.ArrayOf(conditions...)))
}

// readRange visits the batches of a range. If the cursor is lost, it goes on after the last of them.
func (s *server) readRange(ctx context.Context, p pass, r idRange, visit func(docs []byte) error) error {
	ns := p.of
	var refused error
	err := s.persist(ctx, func() error {
		cmd := s.find(ns, r.filter())
		if s.sharded() || s.patience > 0 {
			cmd.Value("sort", field("_id", rawbson.Int32(1)))
		}
		if p.shardBatch > 0 {
			cmd.Int("batchSize", p.shardBatch)
		}
		if p.onlyIDs {
			cmd.Value("projection", field("_id", rawbson.Int32(1)))
		}
		err := s.eachBatch(ctx, ns.Database, cmd, func(docs []byte) error {
			docs, last, err := s.withoutRepeats(ctx, ns, r, docs)
			if err != nil {
				return err
			}
			r.from, r.skipFrom = last.Clone(), true
			refused = visit(docs)
			return refused
		})
		if refused != nil {
			return nil //nolint:nilerr // It is returned below, where it is not tried again.
		}
		return err
	})
	if refused != nil {
		return refused
	}
	return err
}

// withoutRepeats returns the next batch of a range, and its last id. A document that moves between shards
// as it is read may come twice, and the second is taken out. Two documents with one id are refused.
func (s *server) withoutRepeats(
	ctx context.Context, ns namespace, r idRange, docs []byte,
) (_ []byte, last rawbson.Value, err error) {
	if r.skipFrom {
		last = r.from
	}
	for offset := 0; offset < len(docs); {
		doc, _, _ := rawbson.Split(docs[offset:])
		id := doc.Get("_id")
		if !s.sharded() || last.Missing() || !sortkey.Equal(id, last) {
			last, offset = id, offset+len(doc)
			continue
		}
		if err := s.checkSingle(ctx, ns, id); err != nil {
			return nil, last, err
		}
		docs = slices.Delete(docs, offset, offset+len(doc))
	}
	return docs, last, nil
}

func (s *server) checkSingle(ctx context.Context, ns namespace, id rawbson.Value) error {
	found := 0
	return s.each(ctx, ns.Database, s.find(ns, field("_id", field("$eq", id))), func(rawbson.Doc) error {
		found++
		if found > 1 {
			return onTwoShards(ns, id)
		}
		return nil
	})
}

func onTwoShards(ns namespace, id rawbson.Value) error {
	return refusef("%q has the same _id (%s) on two shards: its shard key is not _id, and each shard keeps only its "+
		"own ids unique; nothing can tell which document is meant, so delete one or give it another id",
		qualifiedName(ns), masked(id))
}

// find starts a query. While changes are followed, it reads all that the events have told of, and nothing
// that an election could roll back without an event.
func (s *server) find(ns namespace, filter rawbson.Value) *rawbson.Builder {
	cmd := command("find", ns.Collection)
	cmd.Value("filter", filter)
	if s.readAfter != (bson.Timestamp{}) {
		cmd.StartDoc("readConcern")
		cmd.String("level", "majority")
		cmd.Value("afterClusterTime", rawbson.Timestamp(s.readAfter.T, s.readAfter.I))
		cmd.End()
	}
	return cmd
}
