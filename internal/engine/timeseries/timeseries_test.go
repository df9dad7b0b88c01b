package timeseries_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen"
	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

const create = `{"create":%q,"timeseries":{"timeField":"t","metaField":"m"}}`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func try(t *testing.T, db *mongo.Database, format string, args ...any) (rawbson.Doc, error) {
	reply, err := db.RunCommand(t.Context(), bson.Raw(awkward.Doc(fmt.Sprintf(format, args...)))).Raw()
	return rawbson.Doc(reply), err
}

func do(t *testing.T, db *mongo.Database, format string, args ...any) rawbson.Doc {
	t.Helper()
	reply, err := try(t, db, format, args...)
	check(t, err)
	return reply
}

func date(seconds int64) string { return fmt.Sprintf(`{"$date":{"$numberLong":"%d"}}`, seconds*1000) }

// newSeries returns a database whose series "c" has a measurement each minute, from each of ten sensors in turn.
func newSeries(t *testing.T, n int64) *mongo.Database {
	db := dozentest.New(t)
	do(t, db, create, "c")
	var docs []string
	for i := range n {
		docs = append(docs, fmt.Sprintf(`{"t":%s,"m":%d,"v":%d}`, date(60*i), i%10, i))
	}
	do(t, db, `{"insert":"c","documents":[%s]}`, strings.Join(docs, ","))
	return db
}

func readAll(t *testing.T, coll *mongo.Collection) (docs []bson.Raw) {
	cursor, err := coll.Find(t.Context(), bson.D{})
	check(t, err)
	check(t, cursor.All(t.Context(), &docs))
	return docs
}

func TestQueriesByTimeAndMetaReadOnlyWhatTheyReturn(t *testing.T) {
	db := newSeries(t, 1000)
	hour := fmt.Sprintf(`"t":{"$gte":%s,"$lt":%s}`, date(3600), date(7200))
	for options, want := range map[string]int32{
		`"filter":{` + hour + `}`:                    60,
		`"filter":{"m":3}`:                           100,
		`"filter":{"m":3,` + hour + `}`:              6,
		`"sort":{"t":-1},"limit":2`:                  2,
		`"filter":{"m":3},"sort":{"t":-1},"limit":1`: 1,
	} {
		stats := do(t, db, `{"explain":{"find":"c",%s}}`, options).Get("executionStats").Doc()
		if stats.Get("nReturned").Int32() != want || stats.Get("totalDocsExamined").Int32() != want {
			t.Errorf("%s: got %s, want %d documents", options, stats, want)
		}
	}
}

func TestBucketsCopyASeriesOnce(t *testing.T) {
	db := newSeries(t, 1000)
	do(t, db, create, "d")
	buckets := readAll(t, db.Collection("system.buckets.c"))
	if len(buckets) != 170 {
		t.Fatalf("got %d buckets, want one for each sensor and hour", len(buckets))
	}
	_, err := db.Collection("system.buckets.d").InsertMany(t.Context(), buckets)
	check(t, err)
	for _, name := range []string{"system.buckets.c", "system.buckets.d"} {
		if _, err := db.Collection(name).InsertOne(t.Context(), buckets[5]); !mongo.IsDuplicateKeyError(err) {
			t.Errorf("a bucket again into %s: got %v, want a duplicate key", name, err)
		}
	}
	got, want := readAll(t, db.Collection("d")), readAll(t, db.Collection("c"))
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("the copy has %d measurements, which are not the %d of the original", len(got), len(want))
	}
}

func TestAutomaticIndexGivesWayToThatOfMongoDB7(t *testing.T) {
	for collation, want := range map[string]int{``: 1, `,"collation":{"locale":"simple"}`: 0} {
		db := dozentest.New(t)
		do(t, db, `{"create":"c","timeseries":{"timeField":"t","metaField":"m"},"collation":{"locale":"en"}}`)
		do(t, db, `{"createIndexes":"c","indexes":[{"key":{"m":1,"t":1},"name":"m_1_t_1"%s}]}`, collation)
		listed := do(t, db, `{"listIndexes":"c"}`).Get("cursor").Doc().Get("firstBatch")
		if listed.Doc().Len() != 1 || strings.Count(listed.String(), `"en"`) != want {
			t.Errorf("with %q: got %s", collation, listed)
		}
	}
}

func TestMongodumpIsNotToldOfACollatedAutomaticIndex(t *testing.T) {
	store, err := dozen.OpenMemory()
	check(t, err)
	defer func() { check(t, store.Close()) }()
	for app, want := range map[string]int{"mongodump": 1, "shop": 2} {
		client, err := store.Connect(options.Client().SetAppName(app))
		check(t, err)
		db := client.Database(app)
		do(t, db, `{"create":"c","timeseries":{"timeField":"t","metaField":"m"},"collation":{"locale":"en"}}`)
		do(t, db, `{"createIndexes":"c","indexes":[{"key":{"m":1,"t":-1},"name":"own"}]}`)
		listed := do(t, db, `{"listIndexes":"c"}`).Get("cursor").Doc().Get("firstBatch")
		if listed.Doc().Len() != want || !strings.Contains(listed.String(), `"own"`) {
			t.Errorf("%s got %s", app, listed)
		}
	}
}

func TestRefusedBucketLeavesNothing(t *testing.T) {
	db := newSeries(t, 1)
	do(t, db, `{"createIndexes":"c","indexes":[{"key":{"v":1},"name":"v"}]}`)
	_, err := try(t, db, `{"insert":"system.buckets.c","documents":[{"_id":{"$oid":"000000000000000000000001"},
		"control":{"version":1},"data":{"t":{"0":%s,"1":%[1]s},"v":{"0":1,"1":%q}}}]}`,
		date(0), strings.Repeat("x", 2<<20))
	if n := len(readAll(t, db.Collection("c"))); !mongoerr.Received(err, mongoerr.KeyTooLong) || n != 1 {
		t.Errorf("got %v and %d measurements, want KeyTooLong and 1", err, n)
	}
}

func TestMeasurementMustFitABucket(t *testing.T) {
	db := newSeries(t, 1)
	insert := func(size int) error {
		_, err := db.Collection("c").InsertOne(t.Context(), bson.M{"t": time.Now(), "text": strings.Repeat("x", size)})
		return err
	}
	check(t, insert(5<<20))
	if err := insert(6 << 20); !mongoerr.Received(err, mongoerr.BSONObjectTooLarge) {
		t.Errorf("got %v, want BSONObjectTooLarge", err)
	}
	if n := len(readAll(t, db.Collection("system.buckets.c"))); n != 2 {
		t.Errorf("got %d buckets, want 2", n)
	}
}

func TestSeriesCountsMeasurementsNotBuckets(t *testing.T) {
	db := newSeries(t, 30)
	updated := do(t, db, `{"update":"c","updates":[{"q":{"m":1},"u":{"$set":{"m":"a"}},"multi":true}]}`)
	stats := do(t, db, `{"collStats":"c"}`)
	if updated.Get("nModified").Int32() != 3 || stats.Get("count").Int32() != 30 ||
		stats.Get("timeseries").Doc().Get("bucketsNs").Text() != db.Name()+".system.buckets.c" {
		t.Errorf("got %s and %s, want 3 modified of 30", updated, stats)
	}
}

func TestMeasurementsAndClusteredDocumentsExpireSingly(t *testing.T) {
	db, now := dozentest.New(t), time.Now().Unix()
	do(t, db.Client().Database("admin"), `{"setParameter":1,"ttlMonitorSleepSecs":1}`)
	do(t, db, `{"create":"k","clusteredIndex":{"key":{"_id":1},"unique":true},"expireAfterSeconds":600}`)
	do(t, db, create, "c")
	do(t, db, `{"collMod":"c","expireAfterSeconds":600}`)
	for name, field := range map[string]string{"c": "t", "k": "_id"} {
		do(t, db, `{"insert":%q,"documents":[{%q:%s},{%[2]q:%[4]s,"new":1}]}`, name, field, date(now-700), date(now))
	}
	deadline := time.Now().Add(time.Minute)
	for _, name := range []string{"c", "k"} {
		for len(readAll(t, db.Collection(name))) == 2 && time.Now().Before(deadline) {
			time.Sleep(20 * time.Millisecond)
		}
		if left := readAll(t, db.Collection(name)); len(left) != 1 || left[0].Lookup("new").IsZero() {
			t.Errorf("%s has %v, want only the new document", name, left)
		}
	}
}

func TestChangeStreamsLeaveOutASeries(t *testing.T) {
	db := newSeries(t, 1)
	if _, err := db.Collection("c").Watch(t.Context(), mongo.Pipeline{}); !mongoerr.Received(err,
		mongoerr.CommandNotSupportedOnView) {
		t.Errorf("got %v, want CommandNotSupportedOnView", err)
	}
	changes, err := db.Watch(t.Context(), mongo.Pipeline{})
	check(t, err)
	do(t, db, `{"insert":"c","documents":[{"t":%s}]}`, date(1))
	do(t, db, `{"delete":"c","deletes":[{"q":{},"limit":0}]}`)
	do(t, db, `{"insert":"other","documents":[{}]}`)
	if !changes.Next(t.Context()) || changes.Current.Lookup("ns", "coll").StringValue() != "other" {
		t.Errorf("got %s, %v; want the insert into other", changes.Current, changes.Err())
	}
}
