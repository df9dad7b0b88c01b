package catalog

import (
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/drivertest"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/xoptions"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

func parse(t *testing.T, text string) (doc bson.D) {
	t.Helper()
	if err := bson.UnmarshalExtJSON([]byte(text), false, &doc); err != nil {
		t.Fatal(err)
	}
	return doc
}

// answering returns a database on a mock server that gives these replies, in order.
func answering(t *testing.T, replies ...string) *mongo.Database {
	t.Helper()
	server := drivertest.NewMockDeployment()
	for _, reply := range replies {
		server.AddResponses(parse(t, reply))
	}
	settings := options.Client()
	if err := xoptions.SetInternalClientOptions(settings, "deployment", server); err != nil {
		t.Fatal(err)
	}
	client, err := mongo.Connect(settings)
	if err != nil {
		t.Fatal(err)
	}
	return client.Database("d")
}

func cursorOf(docs string) string {
	return `{"ok": 1, "cursor": {"id": {"$numberLong": "0"}, "ns": "d.c", "firstBatch": [` + docs + `]}}`
}

const unauthorized = `{"ok": 0, "code": 13, "errmsg": "not authorized"}`

func TestCollectionsOfARestrictedUser(t *testing.T) {
	db := answering(t, unauthorized,
		cursorOf(`{"name": "b", "type": "collection"}, {"name": "a", "type": "collection"}`),
		cursorOf(`{"name": "_id_", "collation": {"locale": "en"}}`), unauthorized)
	list, err := Collections(t.Context(), db)
	if err != nil || len(list) != 2 {
		t.Fatal(list, err)
	}
	if a := list[0]; a.Name != "a" || !a.Restricted || a.Options != nil {
		t.Errorf("got %+v", a)
	}
	if b := list[1]; b.Options.String() != `{ collation: { locale: "en" } }` {
		t.Errorf("got %+v", b)
	}
}

func TestCommitQuorum(t *testing.T) {
	for hello, want := range map[string]rawbson.Value{
		`"maxWireVersion": 21`:                                      {},
		`"maxWireVersion": 8, "setName": "s"`:                       {},
		`"maxWireVersion": 21, "setName": "s"`:                      rawbson.String("majority"),
		`"maxWireVersion": 21, "msg": "isdbgrid"`:                   rawbson.String("majority"),
		`"maxWireVersion": 21, "setName": "s", "arbiters": ["a:1"]`: rawbson.Int32(1),
	} {
		command, err := CreateIndexesCommand(t.Context(), answering(t, `{"ok": 1, `+hello+`}`), "c", nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := command.Doc().Get("commitQuorum"); !got.Identical(want) {
			t.Errorf("%s: got %v, want %v", hello, got, want)
		}
	}
}

func TestListedIndexKeepsTheSimpleCollation(t *testing.T) {
	collated := rawbson.Field("collation", rawbson.Document(rawbson.Field("locale", rawbson.String("en"))))
	specs := []rawbson.Doc{rawbson.Field("ns", rawbson.String("d.c")), collated}
	command, err := CreateIndexesCommand(t.Context(), dozentest.New(t), "c", collated, specs)
	if err != nil {
		t.Fatal(err)
	}
	const want = `{ createIndexes: "c", indexes: ` +
		`[ { collation: { locale: "simple" } }, { collation: { locale: "en" } } ] }`
	if got := command.Doc().String(); got != want {
		t.Errorf("got %s", got)
	}
}

func TestSearchIndexes(t *testing.T) {
	atlas := answering(t, cursorOf(`{"name": "default", "type": "search", "latestDefinition": {"mappings": {}}}`))
	indexes, err := SearchIndexes(t.Context(), atlas, "c")
	if err != nil || len(indexes) != 1 || indexes[0].Name != "default" || indexes[0].Definition.Len() != 1 {
		t.Errorf("on Atlas: %+v, %v", indexes, err)
	}
	for _, db := range []*mongo.Database{dozentest.New(t), answering(t, `{"ok": 0, "code": 31082}`)} {
		if indexes, err := SearchIndexes(t.Context(), db, "c"); err != nil || indexes != nil {
			t.Errorf("without search: %+v, %v", indexes, err)
		}
	}
	if _, err := SearchIndexes(t.Context(), answering(t, `{"ok": 0, "code": 125}`), "c"); err == nil {
		t.Error("a search service that is down was taken for none")
	}
}
