package command_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen"
	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

const textAndWildcard = `{"createIndexes":"c","indexes":[{"key":{"t":"text"},"name":"t"},{"key":{"$**":1},"name":"w"}]}`

func counted(t *testing.T, db *mongo.Database, filter string) int64 {
	t.Helper()
	n, _ := do(t, db, `{"count":"c","query":`+filter+`}`).Get("n").AsInt64()
	return n
}

func TestTextAndWildcardIndexesReadLittle(t *testing.T) {
	db := dozentest.New(t)
	var docs []string
	for n := range 100 {
		dogs := strings.Repeat(" dog", n%3)
		docs = append(docs, fmt.Sprintf(`{"t":"cat w%d%s","a":{"n":%[1]d},"list":[%[1]d]}`, n, dogs))
	}
	do(t, db, `{"insert":"c","documents":[`+strings.Join(docs, ",")+`]}`)
	do(t, db, textAndWildcard)
	const best = `"sort":{"s":{"$meta":"textScore"}},"limit":3`
	for _, c := range []struct {
		command, stage string
		keys, docs     int64
	}{
		{`"find":"c","filter":{"$text":{"$search":"w7 w8"}}`, "TEXT_MATCH", 2, 2},
		{`"find":"c","filter":{"$text":{"$search":"cat"}},` + best, "TEXT_MATCH", 3, 3},
		{`"find":"c","filter":{"$text":{"$search":"cat dog"}},` + best, "TEXT_OR", 166, 3},
		{`"count":"c","query":{"$text":{"$search":"dog"}}`, "TEXT_MATCH", 66, 0},
		// The arrays at another path cost this one neither a bound nor its order.
		{`"find":"c","filter":{"a.n":{"$gt":10,"$lt":15}}`, "$_path", 4, 4},
		{`"find":"c","filter":{"a.n":{"$gt":10}},"sort":{"a.n":-1},"limit":2`, "backward", 2, 2},
		{`"find":"c","filter":{"list.0":5}`, "$_path", 1, 1},
	} {
		reply := do(t, db, `{"explain":{`+c.command+`},"verbosity":"executionStats"}`)
		stats := reply.Get("executionStats").Doc()
		keys, _ := stats.Get("totalKeysExamined").AsInt64()
		docs, _ := stats.Get("totalDocsExamined").AsInt64()
		if keys != c.keys || docs != c.docs || !strings.Contains(string(reply), c.stage) {
			t.Errorf("%s: read %d keys and %d documents, want %d and %d with %s",
				c.command, keys, docs, c.keys, c.docs, c.stage)
		}
	}
}

// beginTransaction returns a session that has started a transaction, and that ends with the test.
func beginTransaction(t *testing.T, db *mongo.Database) *mongo.Session {
	t.Helper()
	session, err := db.Client().StartSession()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.EndSession(context.Background()) })
	if err := session.StartTransaction(); err != nil {
		t.Fatal(err)
	}
	return session
}

func TestTextAndWildcardIndexesInATransaction(t *testing.T) {
	db := dozentest.New(t)
	do(t, db, textAndWildcard)
	session := beginTransaction(t, db)
	inside := mongo.NewSessionContext(t.Context(), session)
	if _, err := db.Collection("c").InsertOne(inside, bson.M{"t": "cats", "a": bson.A{1, 9}}); err != nil {
		t.Fatal(err)
	}
	filters := []string{`{"$text":{"$search":"cat"}}`, `{"a":{"$gt":5,"$lt":2}}`}
	for _, filter := range filters {
		n, err := db.Collection("c").CountDocuments(inside, bson.Raw(awkward.Doc(filter)))
		if outside := counted(t, db, filter); n != 1 || outside != 0 || err != nil {
			t.Errorf("%s: %d inside, %d outside, %v", filter, n, outside, err)
		}
	}
	if err := session.CommitTransaction(inside); err != nil {
		t.Fatal(err)
	}
	for _, filter := range filters {
		if n := counted(t, db, filter); n != 1 {
			t.Errorf("%s: %d after the commit", filter, n)
		}
	}
}

func TestTextAndWildcardIndexesAreBuiltBesideWritersAndKept(t *testing.T) {
	const size = 2000
	dir := t.TempDir()
	withStore(t, dir, func(db *mongo.Database) {
		do(t, db, `{"insert":"c","documents":[`+strings.Repeat(`{"t":"old cats","a":1},`, size-1)+`{"t":"cat","a":1}]}`)
		var writer sync.WaitGroup
		writer.Go(func() {
			for range 50 {
				const change = `{"update":"c","updates":[{"q":{"a":1},"u":{"t":"new dogs","a":[2,{"b":3}]}}]}`
				if _, err := try(t, db, change); err != nil {
					t.Error(err)
				}
			}
		})
		do(t, db, textAndWildcard)
		writer.Wait()
	})
	withStore(t, dir, func(db *mongo.Database) {
		if reply := do(t, db, `{"validate":"c"}`); !reply.Get("valid").Truthy() {
			t.Errorf("validate: %s", reply)
		}
		cats := counted(t, db, `{"$text":{"$search":"cat"}}`)
		dogs := counted(t, db, `{"$text":{"$search":"dog"},"a.b":3}`)
		if nested := counted(t, db, `{"a.1.b":3}`); cats != size-50 || dogs != 50 || nested != 50 {
			t.Errorf("found %d cats, %d dogs and %d arrays", cats, dogs, nested)
		}
	})
}

func withStore(t *testing.T, dir string, use func(*mongo.Database)) {
	store, err := dozen.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := store.Close(); err != nil {
			t.Error(err)
		}
	}()
	client, err := store.Connect()
	if err != nil {
		t.Fatal(err)
	}
	use(client.Database("test"))
}

func TestRecordIDIsTheKeyOfTheID(t *testing.T) {
	db := dozentest.New(t)
	do(t, db, `{"insert":"c","documents":[{"_id":2},{"_id":1}]}`)
	ids := do(t, db, `{"find":"c","projection":{"_id":0,"r":{"$meta":"recordId"}}}`).
		Get("cursor").Doc().Get("firstBatch").Doc().Values()
	first, second := ids[0].Doc().Get("r"), ids[1].Doc().Get("r")
	if first.Type != rawbson.TypeBinary || first.Identical(second) {
		t.Errorf("got %s and %s", first, second)
	}
}

func TestScoreIsNeverSilentlyMissing(t *testing.T) {
	db := dozentest.New(t)
	do(t, db, textAndWildcard)
	do(t, db, `{"insert":"c","documents":[{"t":"cat"}]}`)
	const search, score = `{"$text":{"$search":"cat"}}`, `{"$meta":"textScore"}`
	reply := do(t, db, `{"aggregate":"c","cursor":{},"pipeline":[{"$match":`+search+`},{"$redact":"$$DESCEND"},
		{"$match":{"$expr":{"$gt":[`+score+`,1]}}}]}`)
	if reply.Get("cursor").Doc().Get("firstBatch").Doc().Len() != 1 {
		t.Errorf("the pipeline gave %s", reply)
	}
	_, err := try(t, db, `{"update":"c","updates":[{"q":`+search+`,"u":[{"$set":{"s":`+score+`}}]}]}`)
	if !isRefusal(err, mongoerr.MetadataUnavailable, "text score") {
		t.Errorf("the update gave %v", err)
	}
}

func TestTextIndexIsNoHint(t *testing.T) {
	db := dozentest.New(t)
	do(t, db, textAndWildcard)
	if _, err := try(t, db, `{"find":"c","hint":"t"}`); !isRefusal(err, mongoerr.NoQueryExecutionPlans, "hinted") {
		t.Errorf("got %v", err)
	}
}

func TestHashedIndexExpiresNothing(t *testing.T) {
	t.Parallel()
	db := dozentest.New(t)
	do(t, db.Client().Database("admin"), `{"setParameter":1,"ttlMonitorSleepSecs":1}`)
	// The indexes take their turns in order, so the first has had one when the second has deleted its document.
	do(t, db, `{"createIndexes":"c","indexes":[{"key":{"h":"hashed"},"name":"h","expireAfterSeconds":1},
		{"key":{"at":1},"name":"at","expireAfterSeconds":1}]}`)
	const old = `{"$date":"2001-01-01T00:00:00Z"}`
	do(t, db, `{"insert":"c","documents":[{"_id":1,"h":`+old+`},{"_id":2,"at":`+old+`}]}`)
	deadline := time.Now().Add(time.Minute)
	for do(t, db, `{"count":"c","query":{"_id":2}}`).Get("n").Int32() == 1 && time.Now().Before(deadline) {
		time.Sleep(20 * time.Millisecond)
	}
	if got := found(t, db, `,"projection":{"_id":1}`); got != `[ { _id: 1 } ]` {
		t.Errorf("got %s, want only the document of the hashed index", got)
	}
}
