package command_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

func try(t *testing.T, db *mongo.Database, command string) (rawbson.Doc, error) {
	reply, err := db.RunCommand(t.Context(), bson.Raw(awkward.Doc(command))).Raw()
	return rawbson.Doc(reply), err
}

func do(t *testing.T, db *mongo.Database, command string) rawbson.Doc {
	t.Helper()
	reply, err := try(t, db, command)
	if err != nil {
		t.Fatalf("%.200s: %v", command, err)
	}
	return reply
}

func found(t *testing.T, db *mongo.Database, options string) string {
	t.Helper()
	return do(t, db, `{"find":"c"`+options+`}`).Get("cursor").Doc().Get("firstBatch").String()
}

func isRefusal(err error, code mongoerr.Code, words string) bool {
	refusal, ok := errors.AsType[mongo.ServerError](err)
	return ok && refusal.HasErrorCodeWithMessage(int(code), words)
}

func TestRefusesByName(t *testing.T) {
	db := dozentest.New(t)
	for command, name := range map[string]string{
		`{"mapReduce":"c"}`:  "map-reduce",
		`{"createUser":"u"}`: "users",
	} {
		_, err := try(t, db, command)
		refusal, ok := errors.AsType[mongo.CommandError](err)
		if !ok || refusal.Code == 0 || !strings.Contains(refusal.Message, name) {
			t.Errorf("%s: got %v, want a refusal that names %s", command, err, name)
		}
	}
	if names, err := db.ListCollectionNames(t.Context(), bson.D{}); len(names) > 0 || err != nil {
		t.Errorf("the refused commands left %v, %v", names, err)
	}
}

// The catalog would list the first of the two, and the index be built by the second.
func TestRefusesAnIndexOptionGivenTwice(t *testing.T) {
	_, err := try(t, dozentest.New(t), `{"createIndexes":"c","indexes":[
		{"key":{"a":1},"name":"a","unique":true,"unique":false}]}`)
	if !isRefusal(err, mongoerr.IDLDuplicateField, "'unique'") {
		t.Errorf("got %v", err)
	}
}

func TestUnsortedResultsComeInIDOrder(t *testing.T) {
	db := dozentest.New(t)
	do(t, db, `{"insert":"c","documents":[{"_id":"a"},{"_id":2},{"_id":1}]}`)
	if got, want := found(t, db, ""), `[ { _id: 1 }, { _id: 2 }, { _id: "a" } ]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCursorReadsOneSnapshot(t *testing.T) {
	db := dozentest.New(t)
	do(t, db, `{"insert":"c","documents":[
		{"_id":1,"a":5},{"_id":2,"a":4},{"_id":3,"a":3},{"_id":4,"a":2},{"_id":5,"a":1}]}`)
	do(t, db, `{"createIndexes":"c","indexes":[{"key":{"a":1},"name":"a"}]}`)
	cursors := map[string]*mongo.Cursor{}
	for _, sort := range []string{`{"_id":1}`, `{"a":-1}`} {
		cursor, err := db.Collection("c").Find(t.Context(), bson.D{},
			options.Find().SetBatchSize(2).SetSort(bson.Raw(awkward.Doc(sort))))
		if err != nil {
			t.Fatal(err)
		}
		cursors[sort] = cursor
	}
	do(t, db, `{"delete":"c","deletes":[{"q":{"_id":4},"limit":1}]}`)
	do(t, db, `{"update":"c","updates":[{"q":{"_id":1},"u":{"a":0}}]}`)
	for sort, cursor := range cursors {
		var docs []struct{ A int }
		if err := cursor.All(t.Context(), &docs); err != nil || fmt.Sprint(docs) != "[{5} {4} {3} {2} {1}]" {
			t.Errorf("sorted by %s: got %v, %v", sort, docs, err)
		}
	}
}

func TestCursorEnds(t *testing.T) {
	for ending, want := range map[string]mongoerr.Code{
		`{"killCursors":"c","cursors":[ID]}`: mongoerr.CursorNotFound,
		`{"drop":"c"}`:                       mongoerr.QueryPlanKilled,
	} {
		db := dozentest.New(t)
		do(t, db, `{"insert":"c","documents":[{},{},{}]}`)
		id := fmt.Sprintf(`{"$numberLong":"%s"}`, do(t, db, `{"find":"c","batchSize":1}`).Get("cursor").Doc().Get("id"))
		do(t, db, strings.ReplaceAll(ending, "ID", id))
		if _, err := try(t, db, `{"getMore":`+id+`,"collection":"c"}`); !isRefusal(err, want, "") {
			t.Errorf("getMore after %s: got %v, want %s", ending, err, want)
		}
	}
}

func TestLargeResultsComeInBatches(t *testing.T) {
	c := dozentest.New(t).Collection("c")
	for range 3 {
		if _, err := c.InsertOne(t.Context(), bson.D{{Key: "s", Value: strings.Repeat("x", 6<<20)}}); err != nil {
			t.Fatal(err)
		}
	}
	cursor, err := c.Find(t.Context(), bson.D{})
	if err != nil {
		t.Fatal(err)
	}
	first := cursor.RemainingBatchLength()
	var docs []bson.Raw
	if err := cursor.All(t.Context(), &docs); first != 2 || len(docs) != 3 || err != nil {
		t.Errorf("got %d documents, %d of them in the first batch: %v", len(docs), first, err)
	}
}

func TestTTLExpires(t *testing.T) {
	db := dozentest.New(t)
	do(t, db.Client().Database("admin"), `{"setParameter":1,"ttlMonitorSleepSecs":1}`)
	do(t, db, `{"createIndexes":"c","indexes":[{"key":{"at":1},"name":"at","expireAfterSeconds":3600,
		"partialFilterExpression":{"keep":false}}]}`)
	date := func(age time.Duration) string {
		return fmt.Sprintf(`{"$date":{"$numberLong":"%d"}}`, time.Now().Add(-age).UnixMilli())
	}
	dates := strings.NewReplacer("OLD", date(2*time.Hour), "NEW", date(time.Minute))
	do(t, db, dates.Replace(`{"insert":"c","documents":[
		{"_id":1,"keep":false,"at":OLD}, {"_id":2,"keep":false,"at":[NEW,OLD]}, {"_id":3,"keep":false,"at":NEW},
		{"_id":4,"keep":true,"at":OLD}, {"_id":5,"keep":false,"at":0}, {"_id":6,"keep":false}]}`))
	deadline := time.Now().Add(time.Minute)
	for do(t, db, `{"count":"c"}`).Get("n").Int32() == 6 && time.Now().Before(deadline) {
		time.Sleep(20 * time.Millisecond)
	}
	got, want := found(t, db, `,"projection":{"_id":1}`), `[ { _id: 3 }, { _id: 4 }, { _id: 5 }, { _id: 6 } ]`
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTransactionStopsNoOtherExpiry(t *testing.T) {
	t.Parallel()
	db := dozentest.New(t)
	admin := db.Client().Database("admin")
	do(t, admin, `{"setParameter":1,"ttlMonitorEnabled":false}`)
	for _, name := range []string{"a", "c"} {
		do(t, db, `{"createIndexes":"`+name+`","indexes":[{"key":{"at":1},"name":"at","expireAfterSeconds":1}]}`)
		do(t, db, `{"insert":"`+name+`","documents":[{"_id":1,"at":{"$date":{"$numberLong":"0"}}}]}`)
	}
	session, err := db.Client().StartSession()
	if err != nil {
		t.Fatal(err)
	}
	defer session.EndSession(t.Context())
	_, err = session.WithTransaction(t.Context(), func(ctx context.Context) (any, error) {
		result, err := db.Collection("a").UpdateByID(ctx, 1, bson.M{"$unset": bson.M{"at": 1}})
		do(t, admin, `{"setParameter":1,"ttlMonitorSleepSecs":1}`)
		do(t, admin, `{"setParameter":1,"ttlMonitorEnabled":true}`)
		for do(t, db, `{"count":"c"}`).Get("n").Int32() == 1 {
			time.Sleep(20 * time.Millisecond)
		}
		return result, err
	})
	// Had the expiry waited for the transaction's lifetime to end, it would have deleted this one too.
	if kept := do(t, db, `{"count":"a"}`).Get("n").Int32(); err != nil || kept != 1 {
		t.Errorf("%d documents are kept: %v", kept, err)
	}
}

func TestRenameKeepsUUIDAndIndexes(t *testing.T) {
	db := dozentest.New(t)
	do(t, db, `{"createIndexes":"c","indexes":[{"key":{"a":1},"name":"a","unique":true}]}`)
	do(t, db, `{"insert":"c","documents":[{"a":1}]}`)
	before := do(t, db, `{"validate":"c"}`).Get("uuid")
	do(t, db.Client().Database("admin"), `{"renameCollection":"test.c","to":"other.d"}`)
	other := db.Client().Database("other")
	_, err := try(t, other, `{"insert":"d","documents":[{"a":1}]}`)
	after := do(t, other, `{"validate":"d"}`).Get("uuid")
	if !after.Identical(before) || !isRefusal(err, mongoerr.DuplicateKey, "other.d") {
		t.Errorf("the UUID went from %s to %s, and a duplicate got %v", before, after, err)
	}
}

func TestStats(t *testing.T) {
	db := dozentest.New(t)
	do(t, db, `{"insert":"c","documents":[{"_id":1},{"_id":2,"a":1},{"_id":3}]}`) // 14, 21 and 14 bytes
	do(t, db, `{"update":"c","updates":[{"q":{"_id":1},"u":{"a":2}}]}`)
	do(t, db, `{"delete":"c","deletes":[{"q":{"_id":3},"limit":1}]}`)
	do(t, db, `{"createIndexes":"c","indexes":[{"key":{"a":1},"name":"a"}]}`)
	c, d := do(t, db, `{"collStats":"c"}`), do(t, db, `{"dbStats":1}`)
	got := fmt.Sprint(c.Get("count"), c.Get("size"), c.Get("nindexes"), c.Get("indexSizes").Doc().Get("_id_"),
		d.Get("collections"), d.Get("objects"), d.Get("dataSize"))
	if want := "2 42 2 0 1 2 42.0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestListsOnlyDatabasesWithCollections(t *testing.T) {
	db := dozentest.New(t)
	do(t, db, `{"create":"c"}`)
	do(t, db, `{"create":"d"}`)
	do(t, db.Client().Database("other"), `{"create":"c"}`)
	if names, err := db.Client().ListDatabaseNames(t.Context(), bson.D{}); fmt.Sprint(names) != "[other test]" {
		t.Errorf("got %v, %v", names, err)
	}
}

// The values are those of mongod 7.0.
func TestValidationOptionsAreKept(t *testing.T) {
	db := dozentest.New(t)
	for _, step := range []struct{ command, want string }{
		{`{"create":"c","validationAction":"warn"}`, `{"validationAction":"warn"}`},
		{`{"createIndexes":"c","indexes":[{"key":{"a":1},"name":"a"}]}`, `{"validationAction":"warn"}`},
		{
			`{"collMod":"c","validationAction":"error","index":{"name":"a","hidden":true}}`,
			`{"validationLevel":"strict","validationAction":"error"}`,
		},
		{`{"collMod":"c","validationLevel":"off"}`, `{"validationLevel":"off","validationAction":"error"}`},
	} {
		do(t, db, step.command)
		listed := do(t, db, `{"listCollections":1}`).Get("cursor").Doc().Get("firstBatch").Doc().First().Doc()
		if got := listed.Get("options"); !got.Identical(awkward.Value(step.want)) {
			t.Errorf("after %s: got %s, want %s", step.command, got, step.want)
		}
	}
}

func TestStorageOptionsAreKept(t *testing.T) {
	const engine = `{"wiredTiger":{"configString":"block_compressor=zstd"},"inMemory":{}}`
	const kept = `{"storageEngine":` + engine + `,"indexOptionDefaults":{"storageEngine":` + engine + `}}`
	const spec = `{"v":2,"key":{"a":1},"name":"a","unique":true,"storageEngine":` + engine + `}`
	dir := t.TempDir()
	for _, commands := range [][]string{
		{`{"create":"c",` + kept[1:], `{"createIndexes":"c","indexes":[` + spec + `]}`},
		{`{"aggregate":"other","pipeline":[{"$out":"c"}],"cursor":{}}`},
		{},
	} {
		withStore(t, dir, func(db *mongo.Database) {
			for _, command := range commands {
				do(t, db, command)
			}
			listed := func(command string) []rawbson.Value {
				return do(t, db, command).Get("cursor").Doc().Get("firstBatch").Doc().Values()
			}
			if got := listed(`{"listCollections":1}`)[0].Doc().Get("options"); !got.Identical(awkward.Value(kept)) {
				t.Errorf("after %q the collection has %s", commands, got)
			}
			if got := listed(`{"listIndexes":"c"}`)[1]; !got.Identical(awkward.Value(spec)) {
				t.Errorf("after %q the index is %s", commands, got)
			}
		})
	}
}

// mongod answers these as for a collection that does not exist.
func TestDollarInACollectionNameIsAlwaysRefused(t *testing.T) {
	db := dozentest.New(t)
	for _, command := range []string{
		`{"count":"a$b"}`, `{"aggregate":"a$b","pipeline":[],"cursor":{}}`, `{"drop":"a$b"}`,
		`{"listIndexes":"a$b"}`, `{"validate":"a$b"}`,
	} {
		if _, err := try(t, db, command); !isRefusal(err, mongoerr.InvalidNamespace, "a$b") {
			t.Errorf("%s: got %v", command, err)
		}
	}
}

// The filter is judged without such a branch. mongod refuses it.
func TestPartialFilterMayHaveAnImpossibleBranch(t *testing.T) {
	db := dozentest.New(t)
	do(t, db, `{"insert":"c","documents":[{"_id":1,"a":1},{"_id":2,"a":2}]}`)
	do(t, db, `{"createIndexes":"c","indexes":[{"key":{"a":1},"name":"a",
		"partialFilterExpression":{"$or":[{"a":1},{"$alwaysFalse":1}]}}]}`)
	if n, _ := do(t, db, `{"count":"c","hint":"a"}`).Get("n").AsInt64(); n != 1 {
		t.Errorf("the index holds %d documents, want 1", n)
	}
}

func TestAnswersWhatToolsAsk(t *testing.T) {
	admin := dozentest.New(t).Client().Database("admin")
	for command, field := range map[string]string{
		`{"connectionStatus":1,"showPrivileges":true}`: "authInfo",
		`{"hostInfo":1}`:       "system",
		`{"buildInfo":1}`:      "versionArray",
		`{"getCmdLineOpts":1}`: "parsed",
		`{"getParameter":1,"featureCompatibilityVersion":1}`: "featureCompatibilityVersion",
		`{"getParameter":{"allParameters":true}}`:            "enableTestCommands",
		`{"listDatabases":1,"nameOnly":true}`:                "databases",
		`{"serverStatus":1}`:                                 "opcounters",
		`{"currentOp":1}`:                                    "inprog",
	} {
		if reply := do(t, admin, command); reply.Get(field).Missing() {
			t.Errorf("%s has no %s: %s", command, field, reply)
		}
	}
}

// A rekey's undo pauses and restores TTL indexes, and compares their specifications.
func TestCollModLeavesAnOptionInItsPlace(t *testing.T) {
	db := dozentest.New(t)
	do(t, db, `{"createIndexes":"c","indexes":[{"key":{"at":1},"name":"at","expireAfterSeconds":5,"sparse":true}]}`)
	listed := func() string { return do(t, db, `{"listIndexes":"c"}`).Get("cursor").Doc().Get("firstBatch").String() }
	want := strings.Replace(listed(), "expireAfterSeconds: 5", "expireAfterSeconds: 7", 1)
	do(t, db, `{"collMod":"c","index":{"name":"at","expireAfterSeconds":7}}`)
	if got := listed(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
