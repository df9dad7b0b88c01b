package capped_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func raw(text string) bson.Raw { return bson.Raw(awkward.Doc(text)) }

// newLog returns a capped collection of at most so many documents, with the given ids in it.
func newLog(t *testing.T, most int64, ids ...int32) *mongo.Collection {
	db := dozentest.New(t)
	limits := options.CreateCollection().SetCapped(true).SetSizeInBytes(1 << 30).SetMaxDocuments(most)
	check(t, db.CreateCollection(t.Context(), "log", limits))
	log := db.Collection("log")
	check(t, insert(t, log, ids...))
	return log
}

func insert(t *testing.T, log *mongo.Collection, ids ...int32) error {
	var docs []bson.M
	for _, id := range ids {
		docs = append(docs, bson.M{"_id": id})
	}
	_, err := log.InsertMany(t.Context(), docs)
	return err
}

func tail(t *testing.T, log *mongo.Collection, filter string, o *options.FindOptionsBuilder) *mongo.Cursor {
	cursor, err := log.Find(t.Context(), raw(filter), options.Find().SetCursorType(options.Tailable), o)
	check(t, err)
	return cursor
}

// drain returns the ids that a cursor has for now.
func drain(t *testing.T, cursor *mongo.Cursor) (ids []int32) {
	for cursor.TryNext(t.Context()) {
		ids = append(ids, cursor.Current.Lookup("_id").Int32())
	}
	return ids
}

func expect(t *testing.T, cursor *mongo.Cursor, want ...int32) {
	t.Helper()
	if got := drain(t, cursor); !slices.Equal(got, want) || cursor.Err() != nil {
		t.Fatalf("got %v, %v; want %v", got, cursor.Err(), want)
	}
}

func TestTailGoesOnWhereItStopped(t *testing.T) {
	log := newLog(t, 4, 9, 7, 2, 5)
	cursor := tail(t, log, `{"_id":{"$mod":[2,1]}}`, options.Find().SetSkip(1).SetLimit(4).SetBatchSize(1))
	expect(t, cursor, 7, 5)
	check(t, insert(t, log, 4, 6, 8)) // These do not match, but keep the cursor ahead of the eviction.
	expect(t, cursor)
	check(t, insert(t, log, 3, 1, 11))
	expect(t, cursor, 3, 1)
	if cursor.ID() != 0 {
		t.Error("the cursor is open past its limit")
	}
}

func TestTailFailsOnceItsPlaceIsGone(t *testing.T) {
	for command, want := range map[string]mongoerr.Code{
		`{"insert":"log","documents":[{},{}]}`:                   mongoerr.CappedPositionLost,
		`{"delete":"log","deletes":[{"q":{"_id":1},"limit":1}]}`: mongoerr.CappedPositionLost,
		`{"drop":"log"}`:                        mongoerr.QueryPlanKilled,
		`{"convertToCapped":"log","size":4096}`: mongoerr.QueryPlanKilled,
	} {
		log := newLog(t, 2, 2, 1)
		cursor := tail(t, log, "{}", nil)
		expect(t, cursor, 2, 1)
		check(t, log.Database().RunCommand(t.Context(), raw(command)).Err())
		if got := drain(t, cursor); got != nil || !mongoerr.Received(cursor.Err(), want) {
			t.Errorf("after %s: got %v, %v; want %v", command, got, cursor.Err(), want)
		}
	}
}

func TestTailTakesNoOtherHint(t *testing.T) {
	hinted := options.Find().SetCursorType(options.Tailable).SetHint("_id_")
	if _, err := newLog(t, 2, 1).Find(t.Context(), bson.D{}, hinted); !mongoerr.Received(err, mongoerr.BadValue) {
		t.Errorf("got %v, want BadValue", err)
	}
}

func TestTailShowsTheRecordIDsOfAnyFind(t *testing.T) {
	log := newLog(t, 2, 2, 1)
	batch := func(tailable string) string {
		find := raw(`{"find":"log","showRecordId":true,"tailable":` + tailable + `}`)
		reply, err := log.Database().RunCommand(t.Context(), find).Raw()
		check(t, err)
		return reply.Lookup("cursor", "firstBatch").String()
	}
	if got, want := batch("true"), batch("false"); got != want || !strings.Contains(got, "$recordId") {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestConversionKeepsTheHighestIDs(t *testing.T) {
	plain := dozentest.New(t).Collection("plain")
	check(t, insert(t, plain, 3, 1, 2))
	check(t, plain.Database().RunCommand(t.Context(), raw(`{"convertToCapped":"plain","size":30}`)).Err())
	expect(t, tail(t, plain, "{}", nil), 2, 3)
}

// writeTogether has each of four writers insert 300 descending ids, a few at a time.
func writeTogether(t *testing.T, log *mongo.Collection) (writers *sync.WaitGroup) {
	writers = new(sync.WaitGroup)
	for w := range int32(4) {
		writers.Go(func() {
			var ids []int32
			for i := range int32(300) {
				ids = append(ids, 1000*(w+1)-i)
			}
			for batch := range slices.Chunk(ids, 1+int(w*w)) {
				if err := insert(t, log, batch...); err != nil {
					t.Error(err)
				}
			}
		})
	}
	return writers
}

func TestTailMissesNothingOfConcurrentWriters(t *testing.T) {
	log := newLog(t, 5000, 0)
	cursor := tail(t, log, "{}", options.Find().SetCursorType(options.TailableAwait).SetBatchSize(7))
	defer writeTogether(t, log).Wait()
	var followed []int32
	for len(followed) < 1201 && cursor.Next(t.Context()) {
		followed = append(followed, cursor.Current.Lookup("_id").Int32())
	}
	check(t, cursor.Err())
	all, err := log.Find(t.Context(), bson.D{})
	check(t, err)
	expect(t, all, followed...)
}

func TestConcurrentWritersEvictInTheOrderOfTheChangeStream(t *testing.T) {
	const most = 5
	log := newLog(t, most, 0)
	changes, err := log.Watch(t.Context(), mongo.Pipeline{})
	check(t, err)
	writeTogether(t, log).Wait()
	kept := []int32{0}
	for range 1200 + 1201 - most {
		if !changes.Next(t.Context()) {
			t.Fatal(changes.Err())
		}
		id := changes.Current.Lookup("documentKey", "_id").Int32()
		switch kind := changes.Current.Lookup("operationType").StringValue(); {
		case kind == "insert" && len(kept) <= most:
			kept = append(kept, id)
		case kind == "delete" && len(kept) > most && kept[0] == id:
			kept = kept[1:]
		default:
			t.Fatalf("%s of %d with %v", kind, id, kept)
		}
	}
	expect(t, tail(t, log, "{}", nil), kept...)
}
