package feed

import (
	"context"
	"fmt"
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Time returns the event's cluster time.
func (e Event) Time() bson.Timestamp { return timestampOf(e.Get("clusterTime")) }

func timestampOf(v rawbson.Value) (t bson.Timestamp) {
	if v.Type == rawbson.TypeTimestamp {
		t.T, t.I = v.Timestamp()
	}
	return t
}

// Drain visits, in order for each database, the events of all writes that were acknowledged before the call.
// It returns a time up to which it has visited every event. An event belongs to the visitor.
func (f *Feed) Drain(ctx context.Context, visit func(database string, e Event) error) (bson.Timestamp, error) {
	marker := bson.NewObjectID()
	var through, latest bson.Timestamp
	for _, s := range f.streams {
		err := f.Retry(ctx, func() (err error) {
			latest, err = f.mark(ctx, s.db, marker)
			return err
		})
		if err != nil {
			return through, fmt.Errorf("write a marker in %q: %w", s.db.Name(), err)
		}
	}
	if f.Sharded {
		f.wakeIdleShards(ctx, latest)
	}
	for _, s := range f.streams {
		at, err := f.drainTo(ctx, s, rawbson.ObjectID(marker), visit)
		if err != nil {
			return through, err
		}
		if through.IsZero() { // The first marker is the oldest.
			through = at
		}
	}
	return through, nil
}

// mark inserts a marker, and returns a time that is not before it, if the server keeps one.
func (f *Feed) mark(ctx context.Context, db *mongo.Database, marker bson.ObjectID) (bson.Timestamp, error) {
	reply, err := db.RunCommand(ctx, bson.D{
		{Key: "insert", Value: f.Markers}, {Key: "documents", Value: bson.A{bson.M{"_id": marker}}},
		{Key: "writeConcern", Value: bson.M{"w": "majority"}},
	}).Raw()
	if mongoerr.Received(err, mongoerr.DuplicateKey) && rawbson.Doc(reply).Get("writeConcernError").Missing() {
		err = nil // Only the reply to an earlier try was lost.
	}
	return timestampOf(rawbson.Doc(reply).Get("operationTime")), err
}

func (f *Feed) drainTo(
	ctx context.Context, s *stream, marker rawbson.Value, visit func(string, Event) error,
) (bson.Timestamp, error) {
	for {
		e, err := s.next(ctx)
		switch {
		case err != nil:
		case e.Collection() != f.Markers:
			err = visit(s.db.Name(), e)
		case e.ID().Identical(marker):
			return e.Time(), nil
		}
		if err != nil {
			return bson.Timestamp{}, err
		}
	}
}

// wakeIdleShards hastens a marker. A mongos passes an event on only when every shard, and the config
// server, has written something later, which an idle one does every ten seconds. But a read that must
// come after a time makes it write at once. A change stream is the one read that goes to every shard.
// A failure costs only time.
func (f *Feed) wakeIdleShards(ctx context.Context, after bson.Timestamp) {
	var readers sync.WaitGroup
	read := func(db *mongo.Database, command bson.D) {
		concern := bson.E{Key: "readConcern", Value: bson.M{"level": "majority", "afterClusterTime": after}}
		readers.Go(func() {
			if cursor, err := db.RunCommandCursor(ctx, append(command, concern)); err == nil {
				_ = cursor.Close(ctx) // The server drops an abandoned cursor by itself.
			}
		})
	}
	read(f.streams[0].db, bson.D{
		{Key: "aggregate", Value: f.Markers}, {Key: "pipeline", Value: bson.A{bson.M{"$changeStream": bson.M{}}}},
		{Key: "cursor", Value: bson.M{"batchSize": 0}},
	})
	read(f.Client.Database("config"), bson.D{{Key: "find", Value: "collections"}, {Key: "limit", Value: 1}})
	readers.Wait()
}
