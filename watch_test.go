package dozen_test

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

type streamOptions = *options.ChangeStreamOptionsBuilder

func watch(t *testing.T, c *mongo.Collection, o streamOptions, stages ...bson.M) *mongo.ChangeStream {
	t.Helper()
	stream, err := c.Watch(t.Context(), append([]bson.M{}, stages...), o)
	noError(t, err)
	return stream
}

// nextEvent waits for an event, and checks its type unless that is "".
func nextEvent(t *testing.T, stream *mongo.ChangeStream, kind string) bson.Raw {
	t.Helper()
	if !stream.Next(t.Context()) {
		t.Fatalf("the stream ended with %v; want %s", stream.Err(), kind)
	}
	if got, _ := stream.Current.Lookup("operationType").StringValueOK(); kind != "" && got != kind {
		t.Fatalf("got %.300s; want %s", stream.Current, kind)
	}
	return bytes.Clone(stream.Current)
}

func tokenOf(event bson.Raw) bson.Raw { return event.Lookup("_id").Document() }

func wantInserts(t *testing.T, stream *mongo.ChangeStream, ids ...int32) (last bson.Raw) {
	t.Helper()
	for _, id := range ids {
		last = nextEvent(t, stream, "insert")
		if got := last.Lookup("documentKey", "_id").Int32(); got != id {
			t.Fatalf("got the insert of %d, want %d", got, id)
		}
	}
	return last
}

func insertIDs(t *testing.T, c *mongo.Collection, padding int, ids ...int32) {
	t.Helper()
	var docs []bson.M
	for _, id := range ids {
		docs = append(docs, bson.M{"_id": id, "pad": strings.Repeat("x", padding)})
	}
	_, err := c.InsertMany(t.Context(), docs)
	noError(t, err)
}

func wantRefusedStart(t *testing.T, c *mongo.Collection, o streamOptions, code mongoerr.Code) {
	t.Helper()
	if _, err := c.Watch(t.Context(), mongo.Pipeline{}, o); !mongoerr.Received(err, code) {
		t.Fatalf("got %v, want %v", err, code)
	}
}

func operationTime(t *testing.T, c *mongo.Collection) *bson.Timestamp {
	t.Helper()
	var reply struct {
		Time bson.Timestamp `bson:"operationTime"`
	}
	noError(t, c.Database().RunCommand(t.Context(), bson.M{"ping": 1}).Decode(&reply))
	return &reply.Time
}

func adminCommand(t *testing.T, c *mongo.Collection, command bson.D) {
	t.Helper()
	noError(t, c.Database().Client().Database("admin").RunCommand(t.Context(), command).Err())
}

func TestWatchResumesAfterARestart(t *testing.T) {
	dir := t.TempDir()
	db, books := openBooks(t, dir)
	stream := watch(t, books, options.ChangeStream())
	opening := bytes.Clone(stream.ResumeToken())
	insertIDs(t, books, 0, 1, 2, 3)
	first := wantInserts(t, stream, 1)
	noError(t, db.Close())

	db, books = openBooks(t, dir) // Nobody watches this write.
	insertIDs(t, books, 0, 4)
	noError(t, db.Close())

	_, books = openBooks(t, dir)
	second := wantInserts(t, watch(t, books, options.ChangeStream().SetResumeAfter(tokenOf(first))), 2)
	wantInserts(t, watch(t, books, options.ChangeStream().SetStartAfter(bson.Raw(opening))), 1, 2, 3, 4)
	seconds, increment := second.Lookup("clusterTime").Timestamp()
	at := &bson.Timestamp{T: seconds, I: increment}
	wantInserts(t, watch(t, books, options.ChangeStream().SetStartAtOperationTime(at)), 2, 3, 4)

	other := dozentest.New(t).Collection("books")
	wantRefusedStart(t, other, options.ChangeStream().SetResumeAfter(tokenOf(first)), mongoerr.ChangeStreamFatalError)
	wantRefusedStart(t, other, options.ChangeStream().SetResumeAfter(bson.Raw(opening)),
		mongoerr.ChangeStreamFatalError)
}

func TestFirstWatchReachesBackOnlyAsFarAsItCan(t *testing.T) {
	dir := t.TempDir()
	db, books := openBooks(t, dir)
	insertIDs(t, books, 0, 1)
	beforeRestart := operationTime(t, books)
	noError(t, db.Close())

	_, books = openBooks(t, dir)
	insertIDs(t, books, 0, 2)
	early := operationTime(t, books)
	for id := range int32(8) {
		insertIDs(t, books, 1<<20, 10+id)
	}
	late := operationTime(t, books)
	insertIDs(t, books, 0, 3)
	for _, lost := range []*bson.Timestamp{beforeRestart, early} {
		wantRefusedStart(t, books, options.ChangeStream().SetStartAtOperationTime(lost),
			mongoerr.ChangeStreamHistoryLost)
	}
	wantInserts(t, watch(t, books, options.ChangeStream().SetStartAtOperationTime(late)), 17, 3)
}

func TestHistoryIsBounded(t *testing.T) {
	_, books := openBooks(t, t.TempDir())
	adminCommand(t, books, bson.D{{Key: "replSetResizeOplog", Value: 1}, {Key: "size", Value: 1}})
	reading, idle := watch(t, books, options.ChangeStream()), watch(t, books, options.ChangeStream())
	var tokens []bson.Raw
	for id := range int32(30) {
		insertIDs(t, books, 100<<10, id)
		tokens = append(tokens, tokenOf(wantInserts(t, reading, id)))
	}
	wantRefusedStart(t, books, options.ChangeStream().SetResumeAfter(tokens[10]), mongoerr.ChangeStreamHistoryLost)
	wantInserts(t, watch(t, books, options.ChangeStream().SetResumeAfter(tokens[20])), 21)
	if idle.Next(t.Context()) || !mongoerr.Received(idle.Err(), mongoerr.ChangeStreamHistoryLost) {
		t.Errorf("a stream that had fallen behind gave %v", idle.Err())
	}

	for id := range int32(15) { // The store stops keeping a history that nobody reads.
		insertIDs(t, books, 100<<10, 100+id)
	}
	if reading.Next(t.Context()) || !mongoerr.Received(reading.Err(), mongoerr.ChangeStreamHistoryLost) {
		t.Errorf("a stream that had stopped reading gave %v", reading.Err())
	}
	reading = watch(t, books, options.ChangeStream())
	insertIDs(t, books, 0, 200)
	wantInserts(t, reading, 200)
}

func TestCompactClearsTheHistory(t *testing.T) {
	const personal = "ann.k7q2z@example.org"
	dir := t.TempDir()
	db, books := openBooks(t, dir)
	stream := watch(t, books, options.ChangeStream())
	_, err := books.InsertOne(t.Context(), bson.M{"_id": personal})
	noError(t, err)
	_, err = books.DeleteOne(t.Context(), bson.M{})
	noError(t, err)
	inserted, deleted := nextEvent(t, stream, "insert"), nextEvent(t, stream, "delete")
	noError(t, books.Database().RunCommand(t.Context(), bson.M{"compact": "books"}).Err())

	now := operationTime(t, books)
	insertIDs(t, books, 0, 1)
	wantInserts(t, stream, 1)
	wantInserts(t, watch(t, books, options.ChangeStream().SetResumeAfter(tokenOf(deleted))), 1)
	wantInserts(t, watch(t, books, options.ChangeStream().SetStartAtOperationTime(now)), 1)
	wantRefusedStart(t, books, options.ChangeStream().SetResumeAfter(tokenOf(inserted)),
		mongoerr.ChangeStreamHistoryLost)
	noError(t, db.Close())
	noError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte("k7q2z")) {
			t.Errorf("%s still has the id", path)
		}
		return err
	}))
}

func TestMovingACollectionToAnotherDatabaseIsOneEvent(t *testing.T) {
	_, books := openBooks(t, t.TempDir())
	insertIDs(t, books, 0, 1, 2)
	moved := books.Database().Client().Database("archive").Collection("books")
	source, err := books.Database().Watch(t.Context(), bson.A{})
	noError(t, err)
	target, err := moved.Database().Watch(t.Context(), bson.A{})
	noError(t, err)
	adminCommand(t, books, bson.D{
		{Key: "renameCollection", Value: books.Database().Name() + ".books"}, {Key: "to", Value: "archive.books"},
	})
	insertIDs(t, moved, 0, 3)
	nextEvent(t, source, "rename")
	nextEvent(t, target, "rename")
	wantInserts(t, target, 3)
}

func TestBackupHasNoHistory(t *testing.T) {
	db, books := openBooks(t, t.TempDir())
	stream := watch(t, books, options.ChangeStream())
	insertIDs(t, books, 0, 1, 2)
	token, backup := tokenOf(wantInserts(t, stream, 1)), t.TempDir()
	noError(t, db.Backup(t.Context(), backup))
	_, books = openBooks(t, backup)
	wantRefusedStart(t, books, options.ChangeStream().SetResumeAfter(token), mongoerr.ChangeStreamHistoryLost)
}

func TestWatchAcrossAnInvalidation(t *testing.T) {
	c := dozentest.New(t).Collection("c")
	insertIDs(t, c, 0, 1)
	stream := watch(t, c, options.ChangeStream())
	noError(t, c.Drop(t.Context()))
	insertIDs(t, c, 0, 2)
	dropped, invalidated := nextEvent(t, stream, "drop"), nextEvent(t, stream, "invalidate")
	if stream.Next(t.Context()) || stream.Err() != nil {
		t.Errorf("the stream went on, or ended with %v", stream.Err())
	}
	nextEvent(t, watch(t, c, options.ChangeStream().SetResumeAfter(tokenOf(dropped))), "invalidate")
	wantRefusedStart(t, c, options.ChangeStream().SetResumeAfter(tokenOf(invalidated)), mongoerr.InvalidResumeToken)
	wantInserts(t, watch(t, c, options.ChangeStream().SetStartAfter(tokenOf(invalidated))), 2)
}

func TestWatchSeesAFailedOutUndone(t *testing.T) {
	db := dozentest.New(t)
	source, target := db.Collection("source"), db.Collection("target")
	insertIDs(t, source, 1<<20, 1, 2)
	insertIDs(t, target, 0, 7)
	stream, err := db.Watch(t.Context(), mongo.Pipeline{})
	noError(t, err)
	_, err = source.Aggregate(t.Context(), []bson.M{{"$set": bson.M{"_id": 1}}, {"$out": "target"}})
	if !mongo.IsDuplicateKeyError(err) {
		t.Fatalf("got %v, want a duplicate key", err)
	}
	inserted, dropped := wantInserts(t, stream, 1), nextEvent(t, stream, "drop")
	if !inserted.Lookup("ns").Equal(dropped.Lookup("ns")) {
		t.Errorf("inserted into %s, and dropped %s", inserted.Lookup("ns"), dropped.Lookup("ns"))
	}
	noError(t, target.FindOne(t.Context(), bson.M{"_id": 7}).Err())
}

func TestWatchSplitsALargeEvent(t *testing.T) {
	db := dozentest.New(t)
	images := options.CreateCollection().SetChangeStreamPreAndPostImages(bson.M{"enabled": true})
	noError(t, db.CreateCollection(t.Context(), "c", images))
	c := db.Collection("c")
	insertIDs(t, c, 9<<20, 1)
	before := func() streamOptions { return options.ChangeStream().SetFullDocumentBeforeChange(options.Required) }
	splitting := bson.M{"$changeStreamSplitLargeEvent": bson.M{}}
	whole, split := watch(t, c, before()), watch(t, c, before(), splitting)
	_, err := c.UpdateByID(t.Context(), 1, bson.M{"$set": bson.M{"pad": strings.Repeat("y", 9<<20)}})
	noError(t, err)
	insertIDs(t, c, 0, 2)

	if whole.Next(t.Context()) || !mongoerr.Received(whole.Err(), mongoerr.BSONObjectTooLarge) {
		t.Errorf("without the stage: got %v", whole.Err())
	}
	first, second := nextEvent(t, split, "update"), nextEvent(t, split, "")
	if place := second.Lookup("splitEvent").Document(); place.Lookup("fragment").Int32() != 2 ||
		place.Lookup("of").Int32() != 2 {
		t.Errorf("the second fragment has %s", place)
	}
	resumed := watch(t, c, before().SetResumeAfter(tokenOf(first)), splitting)
	if !bytes.Equal(nextEvent(t, resumed, ""), second) {
		t.Error("a stream that resumed after the first fragment did not give the second")
	}
	wantInserts(t, watch(t, c, before().SetResumeAfter(tokenOf(second)), splitting), 2)
}

// Each transaction writes the next number to a counter and to a log, so the order of commits is known.
func TestWatchSeesTransactionsWholeAndInOrder(t *testing.T) {
	const writers, each = 4, 25
	db := dozentest.New(t)
	counter, log := db.Collection("counter"), db.Collection("log")
	insertIDs(t, counter, 0, 0)
	noError(t, db.CreateCollection(t.Context(), log.Name()))
	stream, err := db.Watch(t.Context(), mongo.Pipeline{})
	noError(t, err)
	step := func(ctx context.Context) (any, error) {
		var last struct{ N int32 }
		if err := counter.FindOneAndUpdate(ctx, bson.M{}, bson.M{"$inc": bson.M{"n": 1}}).Decode(&last); err != nil {
			return nil, err
		}
		return log.InsertOne(ctx, bson.M{"_id": last.N})
	}
	together(writers, func(int) {
		err := db.Client().UseSession(t.Context(), func(ctx context.Context) (err error) {
			for i := 0; i < each && err == nil; i++ {
				_, err = mongo.SessionFromContext(ctx).WithTransaction(ctx, step)
			}
			return err
		})
		if err != nil {
			t.Error(err)
		}
	})
	for n := range int32(writers * each) {
		update := nextEvent(t, stream, "update")
		noError(t, stream.Close(t.Context())) // Resume in the middle of the transaction.
		stream, err = db.Watch(t.Context(), mongo.Pipeline{}, options.ChangeStream().SetResumeAfter(tokenOf(update)))
		noError(t, err)
		insert := wantInserts(t, stream, n)
		for _, field := range []string{"clusterTime", "lsid", "txnNumber"} {
			if update.Lookup(field).IsZero() || !update.Lookup(field).Equal(insert.Lookup(field)) {
				t.Fatalf("%s and %s differ in %s", update, insert, field)
			}
		}
	}
}

func TestCloseEndsAWaitingWatcher(t *testing.T) {
	db, books := openBooks(t, t.TempDir())
	stream := watch(t, books, options.ChangeStream().SetMaxAwaitTime(time.Hour))
	ended := make(chan bool)
	go func() { ended <- stream.Next(t.Context()) }()
	noError(t, db.Close())
	if <-ended || stream.Err() == nil {
		t.Error("the stream gave no error")
	}
}
