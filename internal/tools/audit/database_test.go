package audit

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen"
	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

func insert(t *testing.T, c *mongo.Collection, text string) {
	t.Helper()
	var docs []bson.Raw
	for line := range strings.Lines(text) {
		doc, err := extjson.ParseDoc([]byte(line))
		if err != nil {
			t.Fatal(err)
		}
		docs = append(docs, bson.Raw(doc))
	}
	if _, err := c.InsertMany(t.Context(), docs); err != nil {
		t.Fatal(err)
	}
}

func auditStore(t *testing.T, db *mongo.Database, o Options) *report.Report {
	t.Helper()
	r, err := Database(t.Context(), db, "memory", o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestDatabase(t *testing.T) {
	db := dozentest.New(t)
	insert(t, db.Collection("users"), madeIDs(40, email))
	insert(t, db.Collection("orders"), lines(30, func(i int) string {
		return fmt.Sprintf(`{_id: %d, user: "reader%d@example.org", via: {$ref: "dropped", $id: 1}}`, i, i+12)
	}))
	insert(t, db.Collection("_rekey.state"), ids("null"))

	const broken = "orders/broken-reference=2 orders/broken-reference=30"
	if got := brief(auditStore(t, db, Options{})); got != broken+" users/personal-id=40" {
		t.Errorf("got %q", got)
	}
	r := auditStore(t, db, Options{Collection: "orders"})
	if got := brief(r); got != broken || strings.Contains(fmt.Sprint(r.Collections[0].Findings), "eader") {
		t.Errorf("one collection: got %+v", r.Collections)
	}
	c := auditStore(t, db, Options{Collection: "users", Sample: 10}).Collections[0]
	if c.Documents != 40 || c.Sampled != 10 {
		t.Errorf("a sample: got %+v", c)
	}
	if _, err := Database(t.Context(), db, "memory", Options{Collection: "dropped"}); err == nil {
		t.Error("a missing collection was audited")
	}
}

func TestCosts(t *testing.T) {
	db := dozentest.New(t)
	insert(t, db.Collection("a"), madeIDs(30, func(i int) string { return `"` + hexID(i) + `"` }))
	insert(t, db.Collection("b"), lines(30, func(i int) string {
		at := (1_700_000_000 + i*600) * 1000
		return fmt.Sprintf(`{_id: %s, sku: %d, createdAt: new Date(%d), paidAt: new Date(%d)}`, oid(i), i, at+450,
			at+60_000)
	}))
	insert(t, db.Collection("c"), madeIDs(30, oid))
	for name, index := range map[string]*options.IndexOptionsBuilder{
		"a": nil, "b": options.Index().SetUnique(true), "c": options.Index().SetUnique(true).SetSparse(true),
	} {
		model := mongo.IndexModel{Keys: bson.D{{Key: "sku", Value: 1}}, Options: index}
		if _, err := db.Collection(name).Indexes().CreateOne(t.Context(), model); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ name, want string }{
		{"a", "in 2 indexes: 87 against 36"},
		{"b", "a second unique index and a repeated creation time: "},
		{"b", "pays for both; createdAt only repeats the time in the ObjectId."},
	} {
		f := finding(t, auditStore(t, db, Options{Collection: c.name}), "id-cost")
		if got := f.Summary + ": " + strings.Join(f.Evidence, "; ") + "."; !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q in it", c.name, got, c.want)
		}
	}
	if got := auditStore(t, db, Options{Collection: "c"}).Collections[0].Findings; len(got) > 0 {
		t.Errorf("plain ObjectIds: got %+v", got)
	}
}

func TestOnlyAClusteredCollectionHasItsIDInEveryIndex(t *testing.T) {
	indexes := []rawbson.Doc{awkward.Doc(`{"key": {"_id": 1}}`), awkward.Doc(`{"key": {"a": 1}}`),
		awkward.Doc(`{"key": {"b": 1, "_id": 1}}`)}
	for clustered, want := range map[bool]int{false: 3, true: 4} {
		c := collection{origin: origin{indexes: indexes, clustered: clustered}}
		if got := c.copiesOfID(); got != want {
			t.Errorf("clustered %v: %d copies, want %d", clustered, got, want)
		}
	}
}

// watching returns a client's options that call act before each command.
func watching(act func(command string)) *options.ClientOptions {
	return options.Client().SetMonitor(&event.CommandMonitor{
		Started: func(_ context.Context, e *event.CommandStartedEvent) { act(e.CommandName) },
	})
}

func must[T any](t *testing.T) func(T, error) T {
	return func(result T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
}

// After users is read, one user comes to stay, and another comes and goes with an order.
func TestWritesDuringAnAuditLeaveNoDanglingReference(t *testing.T) {
	store := must[*dozen.DB](t)(dozen.OpenMemory())
	defer func() { _ = store.Close() }()
	db := must[*mongo.Client](t)(store.Connect()).Database("shop")
	order := func(i int) string { return fmt.Sprintf("{_id: %d, userId: %s}", i, oid(i)) }
	insert(t, db.Collection("users"), madeIDs(20, oid))
	insert(t, db.Collection("orders"), lines(21, order))
	finds := 0
	watched := must[*mongo.Client](t)(store.Connect(watching(func(name string) {
		if name != "find" {
			return
		}
		finds++
		switch finds {
		case 3:
			insert(t, db.Collection("users"), ids(oid(30)))
			insert(t, db.Collection("orders"), order(30)+"\n"+order(31))
		case 4:
			must[*mongo.DeleteResult](t)(db.Collection("orders").DeleteOne(t.Context(), bson.M{"_id": 31}))
		}
	})))
	if got := referencesOf(auditStore(t, watched.Database("shop"), Options{}), "orders"); got != "userId>users=21/1" {
		t.Errorf("got %s", got)
	}
}

func TestACollectionThatIsDroppedMeanwhileEndsNoAudit(t *testing.T) {
	store := must[*dozen.DB](t)(dozen.OpenMemory())
	defer func() { _ = store.Close() }()
	db := must[*mongo.Client](t)(store.Connect()).Database("shop")
	insert(t, db.Collection("scratch"), madeIDs(300, oid))
	insert(t, db.Collection("users"), madeIDs(20, email))
	watched := must[*mongo.Client](t)(store.Connect(watching(func(name string) {
		if name != "getMore" {
			return
		}
		if err := db.Collection("scratch").Drop(t.Context()); err != nil {
			t.Error(err)
		}
	})))
	r := auditStore(t, watched.Database("shop"), Options{})
	if brief(r) != "users/personal-id=20" || !strings.Contains(fmt.Sprint(r.Collections[0].Notes), "dropped") {
		t.Errorf("got %+v", r)
	}
}

func TestTheNameInADBRefIsData(t *testing.T) {
	db := dozentest.New(t)
	insert(t, db.Collection("notes"), `{by: {$ref: "zqvwxjk", $id: 1}, on: {$ref: "old_posts", $id: 1}}`)
	if got := referencesOf(auditStore(t, db, Options{}), "notes"); got != "by>*******=0/1 on>old_posts=0/1" {
		t.Errorf("got %s", got)
	}
}

// A server reads a collection that is not clustered in about the order of insertion.
func TestCounterWithGapsIsKnownByItsOrder(t *testing.T) {
	for _, clustered := range []bool{false, true} {
		c := newCollection(origin{clustered: clustered}, 0, time.Time{})
		for i := range int64(300) {
			id := rawbson.Int(i*8 + i*i%7)
			c.observe(id, rawbson.Field("_id", id))
		}
		c.finish()
		if c.pattern.counter == clustered {
			t.Errorf("clustered %v: counter is %v", clustered, c.pattern.counter)
		}
	}
}
