// Package feed reads the change streams of some databases, and tells when it has read all up to now.
//
// It knows that by a marker: a document that it inserts, and then waits for in the stream. The streams
// are read all the time, into queues on disk, so that their history does not run out while the caller
// is busy.
package feed

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
)

const (
	queueMemory = 4 << 20
	// A mongos hears how far an idle shard has come only when a wait ends, so its waits are short.
	shardedWait = 25 * time.Millisecond
)

// ErrHistoryLost says that the server no longer has events that a stream has yet to read.
var ErrHistoryLost = errors.New("the server's history of changes has run out")

// Config says what to read.
type Config struct {
	Client    *mongo.Client
	Databases []string
	// Markers names the collection, in each database, that takes the markers. The caller drops it.
	Markers string
	// Ignored names at least one collection whose events are not wanted. They are listed because a pattern
	// costs mongod three times as much for each write that it passes over.
	Ignored []string
	Sharded bool
	// From is the time of the first event. If it is zero, the feed begins now.
	From bson.Timestamp
	// Whole asks for the documents and updates in events. Otherwise they only name what has changed.
	Whole bool
	// Retry calls a function until it succeeds, or fails for good.
	Retry func(context.Context, func() error) error
}

// An Event is a change event, or the part of it that was asked for.
type Event rawbson.Doc

// Get returns the value at a path of fields.
func (e Event) Get(path ...string) rawbson.Value {
	v := rawbson.Document(rawbson.Doc(e))
	for _, name := range path {
		if v.Type != rawbson.TypeDocument {
			return rawbson.Value{}
		}
		v = v.Doc().Get(name)
	}
	return v
}

// Operation returns the event's operationType.
func (e Event) Operation() string { return e.Get("operationType").TextOrEmpty() }

// Collection returns the name of the collection that has changed, or "".
func (e Event) Collection() string { return e.Get("ns", "coll").TextOrEmpty() }

// ID returns the _id of the document that has changed. It is missing if the event is not about a document.
func (e Event) ID() rawbson.Value { return e.Get("documentKey", "_id") }

// A Feed has the events of some databases. It is for one goroutine, and must be closed.
type Feed struct {
	Config
	streams []*stream
	stop    context.CancelFunc
	readers sync.WaitGroup
}

// A stream is the events of one database.
type stream struct {
	db      *mongo.Database
	arrived chan struct{} // signalled when queue or err has changed

	mu    sync.Mutex
	queue *extsort.Queue
	err   error // why no more will come
}

// Open starts reading. Every write that is acknowledged after it returns has an event.
func Open(ctx context.Context, config Config) (*Feed, error) {
	f := &Feed{Config: config}
	ctx, f.stop = context.WithCancel(ctx)
	for _, name := range config.Databases {
		s := &stream{
			db:      config.Client.Database(name, options.Database().SetReadConcern(readconcern.Majority())),
			arrived: make(chan struct{}, 1), queue: extsort.NewQueue(queueMemory),
		}
		f.streams = append(f.streams, s)
		cursor, err := f.watch(ctx, s.db, nil)
		if err != nil {
			return nil, errors.Join(explain(s.db, err), f.Close())
		}
		f.readers.Go(func() { s.end(explain(s.db, f.read(ctx, s, cursor))) })
	}
	return f, nil
}

// Close stops reading, and releases the queues.
func (f *Feed) Close() (err error) {
	f.stop()
	f.readers.Wait()
	for _, s := range f.streams {
		err = errors.Join(err, s.queue.Close())
	}
	return err
}

func explain(db *mongo.Database, err error) error {
	if mongoerr.Received(err,
		mongoerr.ChangeStreamHistoryLost, mongoerr.ChangeStreamFatalError, mongoerr.CappedPositionLost) {
		return ErrHistoryLost
	}
	return fmt.Errorf("follow the changes of %q: %w", db.Name(), err)
}

func (f *Feed) watch(ctx context.Context, db *mongo.Database, after bson.Raw) (cursor *mongo.ChangeStream, err error) {
	pipeline := bson.A{bson.M{"$match": bson.M{"ns.coll": bson.M{"$nin": f.Ignored}}}}
	if !f.Whole {
		pipeline = append(pipeline, bson.M{"$project": bson.M{
			"operationType": 1, "ns": 1, "to": 1, "documentKey": 1, "clusterTime": 1,
			"operationDescription": 1, "stateBeforeChange": 1,
		}})
	}
	settings := options.ChangeStream().SetShowExpandedEvents(true)
	if f.Sharded {
		settings.SetMaxAwaitTime(shardedWait)
	}
	if after != nil {
		settings.SetResumeAfter(after)
	} else if !f.From.IsZero() {
		settings.SetStartAtOperationTime(&f.From)
	}
	err = f.Retry(ctx, func() (err error) {
		cursor, err = db.Watch(ctx, pipeline, settings)
		return err
	})
	return cursor, err
}

// read fills a stream's queue until it cannot go on. The driver resumes a cursor only once after an error.
func (f *Feed) read(ctx context.Context, s *stream, cursor *mongo.ChangeStream) error {
	for {
		err := s.readCursor(ctx, cursor)
		token := cursor.ResumeToken()
		_ = cursor.Close(ctx) // The server drops an abandoned cursor by itself.
		if ctx.Err() != nil || cursor.Err() == nil || token == nil || errors.Is(explain(s.db, err), ErrHistoryLost) {
			return err
		}
		// If the failure is one that lasts, Retry returns it.
		cause := err
		err = f.Retry(ctx, func() (err error) {
			err, cause = cause, nil
			return err
		})
		if err == nil {
			cursor, err = f.watch(ctx, s.db, token)
		}
		if err != nil {
			return err
		}
	}
}

func (s *stream) readCursor(ctx context.Context, cursor *mongo.ChangeStream) error {
	for cursor.Next(ctx) {
		s.mu.Lock()
		err := s.queue.Push(cursor.Current)
		s.mu.Unlock()
		if err != nil {
			return err
		}
		s.signal()
	}
	if err := cursor.Err(); err != nil {
		return err
	}
	return errors.New("the database has been dropped")
}

func (s *stream) end(err error) {
	s.mu.Lock()
	s.err = err
	s.mu.Unlock()
	s.signal()
}

func (s *stream) signal() {
	select {
	case s.arrived <- struct{}{}:
	default:
	}
}

// next waits for an event.
func (s *stream) next(ctx context.Context) (Event, error) {
	for {
		s.mu.Lock()
		event, ok, err := s.queue.Pop()
		if !ok && err == nil {
			err = s.err
		}
		s.mu.Unlock()
		if ok || err != nil {
			return Event(event), err
		}
		select {
		case <-s.arrived:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
