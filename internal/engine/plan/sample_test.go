package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/dozentest"
)

// insertSkewed adds n documents to a part of the collection c. The gaps between their ids keep growing.
func insertSkewed(t *testing.T, db *mongo.Database, part, n int, first int64) {
	docs := make([]bson.M, n)
	for i := range docs {
		docs[i] = bson.M{"_id": first + int64(i*i), "part": fmt.Sprint(part, 2*i/n)}
	}
	if _, err := db.Collection("c").InsertMany(t.Context(), docs); err != nil {
		t.Fatal(err)
	}
}

func TestSampleReadsLittleAndFavoursNone(t *testing.T) {
	const size, rounds = 40, 150
	command := fmt.Sprintf(`{"aggregate":"c","cursor":{},"pipeline":[{"$sample":{"size":%d}}]}`, size)
	db := dozentest.New(t)
	expectEven := func(parts int) {
		t.Helper()
		counts := map[string]int{}
		for range rounds {
			reply, ids := run(t, db, command), map[string]bool{}
			for _, id := range texts(reply, "cursor.firstBatch._id") {
				ids[id] = true
			}
			if len(ids) != size {
				t.Fatalf("got %d distinct documents, want %d", len(ids), size)
			}
			for _, part := range texts(reply, "cursor.firstBatch.part") {
				counts[part]++
			}
		}
		for _, n := range counts { // The margin is at least 8 standard deviations.
			if want := size * rounds / parts; len(counts) != parts || n < want*3/4 || n > want*5/4 {
				t.Fatalf("got %v, want %d parts with about %d each", counts, parts, want)
			}
		}
	}
	insertSkewed(t, db, 0, 2000, 0)
	expectEven(2)
	insertSkewed(t, db, 1, 2000, 1<<50)
	expectEven(4)
	insertSkewed(t, db, 2, 2000, 1<<40)
	expectEven(6)
	run(t, db, `{"delete":"c","deletes":[{"q":{"_id":{"$lt":{"$numberLong":"1125899906842624"}}},"limit":0}]}`)
	expectEven(2)
	if got, want := summary(run(t, db, `{"explain":`+command+`}`)), "SAMPLE 40 0 40"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLookupScansOnceForABatch(t *testing.T) {
	db := filled(t)
	join := func(foreign string) string {
		return `{"aggregate":"c","cursor":{"batchSize":999},"pipeline":[{"$limit":300},
			{"$lookup":{"from":"c","localField":"tags","foreignField":"` + foreign + `","as":"j"}}]}`
	}
	explained := run(t, db, `{"explain":`+join("plain")+`}`)
	if got := texts(explained, "stages.collectionScans"); fmt.Sprint(got) != "[1]" {
		t.Errorf("got %v scans, want 1", got)
	}
	var want []string
	for n := range 300 {
		want = append(want, fmt.Sprint(n), fmt.Sprint(n+1))
	}
	for _, foreign := range []string{"plain", "n", "_id"} {
		got := texts(run(t, db, join(foreign)), "cursor.firstBatch.j._id")
		if strings.Join(got, " ") != strings.Join(want, " ") {
			t.Errorf("by %s: joined %.20v", foreign, got)
		}
	}
}
