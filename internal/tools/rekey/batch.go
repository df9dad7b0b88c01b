package rekey

import (
	"context"
	"errors"
	"sync/atomic"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"golang.org/x/sync/errgroup"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
)

// The limits of a batch of documents in one command. A larger document goes alone.
const (
	batchSize  = 4 << 20
	batchCount = 20_000
	// An application waits less behind small batches.
	onlineBatchCount = 2_000
)

// A batch collects documents for one command.
type batch struct {
	array rawbson.Builder
	count int
}

func (b *batch) hasRoomFor(size int) bool {
	return b.count == 0 || b.count < batchCount && b.array.Size()+size <= batchSize
}

func (b *batch) add(doc rawbson.Doc) {
	if b.count == 0 {
		b.array.ResetArray()
	}
	b.array.Document("", doc)
	b.count++
}

// take empties a batch that has documents, and returns them as an array that is
// valid until the next add.
func (b *batch) take() rawbson.Value {
	b.count = 0
	return rawbson.Array(b.array.Doc())
}

// An inserter writes documents to a collection in batches, and fills one while others are on their way.
// It must be flushed, or else waited for.
type inserter struct {
	*session
	into             namespace
	bypassValidation bool
	// skipDuplicates passes over a document that a unique index refuses. That makes a batch safe to send again.
	skipDuplicates bool
	hasSkipped     atomic.Bool
	paced          bool // the throttle applies

	batch   batch
	limit   int
	senders *errgroup.Group
	failed  context.Context // ends when a sender has failed
}

func (s *session) newInserter(into namespace) *inserter {
	in := &inserter{session: s, into: into, limit: batchCount}
	if s.run.Online != nil {
		in.limit, in.skipDuplicates = onlineBatchCount, true
	}
	in.limit = s.throttle.batchLimit(in.limit)
	in.senders, in.failed = errgroup.WithContext(context.Background())
	in.senders.SetLimit(s.writingLanes())
	return in
}

func (in *inserter) add(ctx context.Context, doc rawbson.Doc) error {
	if in.batch.count >= in.limit || in.batch.count > 0 && in.batch.array.Size()+len(doc) > in.batchSize() {
		if err := in.send(ctx); err != nil {
			return err
		}
	}
	in.batch.add(doc)
	return nil
}

// addSorted adds the documents in a sorter, of which there are at most total.
func (in *inserter) addSorted(ctx context.Context, sorted *extsort.Sorter, ns namespace, total int64) error {
	m := in.newMeter("writing", ns, total)
	defer m.bar.Clear()
	add := m.counting(func(doc rawbson.Doc) error { return in.add(ctx, doc) })
	for {
		_, doc, ok, err := sorted.Next()
		if !ok {
			return err
		}
		if err := add(doc); err != nil {
			return err
		}
	}
}

func (in *inserter) send(ctx context.Context) error {
	switch {
	case in.failed.Err() != nil:
		return in.wait()
	case in.batch.count == 0:
		return nil
	case in.paced:
		if err := in.throttle.wait(ctx, in.into, in.batch.count); err != nil {
			return err
		}
	}
	cmd := in.seal(insertCommand(in.into, in.batch.take(), in.bypassValidation))
	in.senders.Go(func() error {
		return in.persist(ctx, func() error {
			err := in.writeSealed(ctx, in.into.Database, cmd)
			if skipped, only := duplicatesIn(err); only && in.skipDuplicates {
				in.hasSkipped.CompareAndSwap(false, len(skipped) > 0)
				return nil
			}
			return err
		})
	})
	return nil
}

// wait returns the result of the inserts that are under way. It ends adding.
func (in *inserter) wait() error { return in.senders.Wait() }

func (in *inserter) flush(ctx context.Context) error {
	if err := in.send(ctx); err != nil {
		return err
	}
	return in.wait()
}

// insertCommand is unordered, so that a mongos sends to all shards at once.
func insertCommand(into namespace, docs rawbson.Value, bypassValidation bool) *rawbson.Builder {
	cmd := command("insert", into.Collection)
	cmd.Value("documents", docs)
	cmd.Bool("ordered", false)
	if bypassValidation {
		cmd.Bool("bypassDocumentValidation", true)
	}
	return cmd
}

// duplicatesIn returns the positions of the documents that an insert refused for a duplicate key,
// and whether nothing else went wrong.
func duplicatesIn(err error) (positions []int, only bool) {
	failure, ok := errors.AsType[mongo.WriteException](err)
	if !ok || failure.WriteConcernError != nil {
		return nil, err == nil
	}
	for _, refused := range failure.WriteErrors {
		if !mongoerr.Received(refused, mongoerr.DuplicateKey) {
			return nil, false
		}
		positions = append(positions, refused.Index)
	}
	return positions, true
}
