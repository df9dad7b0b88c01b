package plan_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// lattice returns a database whose collection c has a point at every tenth of a degree up to [10, 10].
func lattice(t *testing.T, key string) *mongo.Database {
	db := dozentest.New(t)
	var docs []string
	for n := range 10_000 {
		docs = append(docs, fmt.Sprintf(`{"_id":%d,"k":%d,"l":[%v,%v]}`, n, n%3, float64(n/100)/10, float64(n%100)/10))
	}
	run(t, db, `{"insert":"c","documents":[`+strings.Join(docs, ",")+`]}`)
	run(t, db, `{"createIndexes":"c","indexes":[{"name":"i","key":`+key+`}]}`)
	return db
}

func TestGeoPlansReadLittle(t *testing.T) {
	const near, disc = `{"$nearSphere":[5.01,5.02]}`, `{"$geoWithin":{"$centerSphere":[[5.01,5.02],0.003]}}`
	for _, c := range []struct{ key, other, nearStage string }{
		{`{"l":"2dsphere"}`, "", "GEO_NEAR_2DSPHERE"},
		{`{"l":"2d"}`, "", "GEO_NEAR_2D"},
		{`{"l":"2dsphere","k":1}`, `,"k":1`, "GEO_NEAR_2DSPHERE"},
		{`{"k":1,"l":"2dsphere"}`, `,"k":{"$gt":0}`, "GEO_NEAR_2DSPHERE"},
	} {
		db := lattice(t, c.key)
		for condition, stages := range map[string]string{near: c.nearStage + " i FETCH", disc: "FETCH"} {
			got := summary(run(t, db, `{"explain":{"find":"c","limit":10,"filter":{"l":`+condition+c.other+`}}}`))
			var returned, keys, docs int
			_, err := fmt.Sscanf(got, "LIMIT "+stages+" IXSCAN i %d %d %d", &returned, &keys, &docs)
			if err != nil || returned == 0 || keys > 1000 || docs > returned+2 {
				t.Errorf("%s with %s: %s", condition, c.key, got)
			}
		}
	}
}

// The long ids make the queue of the search outgrow its memory.
func TestNearSortsOnDiskWhatDoesNotFitInMemory(t *testing.T) {
	t.Parallel()
	db := dozentest.New(t)
	run(t, db, `{"createIndexes":"c","indexes":[{"name":"i","key":{"l":"2d"},"bits":1}]}`)
	var docs []any
	var want []string
	const count = 72 // whose ids take a little more than the search may hold
	for n := range count {
		x := n * 37 % count
		places := [][]int{{x, 1}}
		if n%10 == 0 {
			places = append(places, []int{-99, -99})
		}
		id := strconv.Itoa(n) + strings.Repeat("x", 500_000)
		docs = append(docs, bson.M{"_id": id, "x": x, "l": places})
		want = append(want, strconv.Itoa(n))
	}
	if _, err := db.Collection("c").InsertMany(t.Context(), docs); err != nil {
		t.Fatal(err)
	}
	reply := run(t, db, `{"find":"c","filter":{"l":{"$near":[0,0]}},"projection":{"_id":0,"x":1}}`)
	if got := texts(reply, "cursor.firstBatch.x"); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestNearInATransactionAndAcrossBatches(t *testing.T) {
	db := lattice(t, `{"l":"2dsphere"}`)
	session, err := db.Client().StartSession()
	if err != nil {
		t.Fatal(err)
	}
	defer session.EndSession(t.Context())
	if err := session.StartTransaction(); err != nil {
		t.Fatal(err)
	}
	ctx, c := mongo.NewSessionContext(t.Context(), session), db.Collection("c")
	near := bson.Raw(awkward.Doc(`{"l":{"$nearSphere":[-1,-1.05]}}`))
	// Each document moves away, into the part that the search has yet to read.
	moved, err := c.UpdateMany(ctx, near, bson.M{"$inc": bson.M{"l.0": 1}})
	if err != nil || moved.MatchedCount != 10_000 {
		t.Fatalf("update: %v, %v", moved, err)
	}
	var found []struct{ L []float64 }
	cursor, err := c.Find(ctx, near)
	if err == nil {
		err = cursor.All(ctx, &found)
	}
	if err != nil || len(found) != 10_000 || !slices.Equal(found[0].L, []float64{1, 0}) {
		t.Fatalf("found %d: %v", len(found), err)
	}
	if outside, err := c.FindOne(t.Context(), near).Raw(); err != nil || outside.Lookup("l", "0").AsInt64() != 0 {
		t.Errorf("outside the transaction: %v, %v", outside, err)
	}
}

func Test2dIndexReachesAcrossTheAntimeridian(t *testing.T) {
	db := dozentest.New(t)
	run(t, db, `{"createIndexes":"c","indexes":[{"name":"i","key":{"l":"2d"}}]}`)
	run(t, db, `{"insert":"c","documents":[{"_id":1,"l":[179,0]},{"_id":2,"l":[0,0]}]}`)
	for _, condition := range []string{
		`{"$nearSphere":[-179,0],"$maxDistance":0.1}`, `{"$geoWithin":{"$centerSphere":[[-179,0],0.1]}}`,
	} {
		got := texts(run(t, db, `{"find":"c","filter":{"l":`+condition+`}}`), "cursor.firstBatch._id")
		if !slices.Equal(got, []string{"1"}) {
			t.Errorf("%s: %v", condition, got)
		}
	}
}

func Test2dsphereIndexIsOfVersion3(t *testing.T) {
	db := dozentest.New(t)
	run(t, db, `{"createIndexes":"c","indexes":[{"name":"i","key":{"l":"2dsphere"}}]}`)
	got := texts(run(t, db, `{"listIndexes":"c"}`), "cursor.firstBatch.2dsphereIndexVersion")
	if !slices.Equal(got, []string{"3"}) {
		t.Errorf("got %v", got)
	}
}

func TestUniqueGeoIndexComparesCells(t *testing.T) {
	db := dozentest.New(t)
	run(t, db, `{"createIndexes":"c","indexes":[{"name":"i","key":{"l":"2dsphere"},"unique":true}]}`)
	for _, c := range []struct {
		y         float64
		duplicate bool
	}{{20, false}, {20.0001, true}, {21, false}} {
		line := fmt.Sprintf(`{"l":{"type":"LineString","coordinates":[[10,%v],[11,%[1]v]]}}`, c.y)
		_, err := db.Collection("c").InsertOne(t.Context(), bson.Raw(awkward.Doc(line)))
		if mongo.IsDuplicateKeyError(err) != c.duplicate {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestRecordIDIsTheKeyOfTheID(t *testing.T) {
	reply := run(t, filled(t), `{"find":"c","limit":2,"projection":{"n":1},"showRecordId":true}`)
	docs := reply.Get("cursor").Doc().Get("firstBatch").Doc().Values()
	first, second := docs[0].Doc().Get("$recordId"), docs[1].Doc().Get("$recordId")
	if docs[0].Doc().Len() != 3 || first.Type != rawbson.TypeBinary || first.Identical(second) {
		t.Errorf("got %s", reply)
	}
}
