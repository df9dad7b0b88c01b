package shell

import (
	"strings"
	"testing"
)

func TestConnectionsLeadToTheStore(t *testing.T) {
	s := newSession(t, ":memory:")
	s.expect(`db = new Mongo().getDB("seed"); void db.c.insertOne({_id: 1}); db`, "seed")
	for _, collection := range []string{
		`Mongo().getDB("seed").c`, `connect("seed").c`, `connect().getSiblingDB("seed").c`,
		`db.getMongo().getCollection("seed.c")`, `new Mongo(db.getMongo().getURI()).getDB("seed").c`,
	} {
		s.expect(collection+".findOne()", "{ _id: 1 }")
	}
	s.expect("m = new Mongo(); m.close(); [m instanceof Mongo, connect().getName()]", "[ true, 'test' ]")
}

// No statement here sends a command, so nothing is dialled.
func TestOnlyTheStoresOwnAddressIsAccepted(t *testing.T) {
	const uri = "mongodb://ada:secret@127.0.0.1:1/shop?w=2"
	const other, options = "a second connection, to ", "its own user or options"
	for _, c := range []struct{ store, input, want string }{
		{uri, `connect("` + uri + `")`, "shop"},
		{uri, `connect("localhost:1/seed")`, "seed"},
		{uri, `connect("mongodb://127.0.0.1:1")`, "test"},
		{uri, `new Mongo("127.0.0.1:1").getDB("seed")`, "seed"},
		{uri, `connect("127.0.0.1:2/seed")`, other + "127.0.0.1:2"},
		{uri, `connect("mongodb://bob:secret@127.0.0.1:1")`, other},
		{uri, `connect("mongodb://127.0.0.1:1/?w=0")`, other},
		{uri, `connect("127.0.0.1:1", "bob", "secret")`, options},
		{":memory:", `new Mongo("mongodb://bob:secret@127.0.0.1:1")`, other + "127.0.0.1:1"},
		{":memory:", `new Mongo(null, {keyVaultNamespace: "a.b"})`, options},
	} {
		got, err := newSession(t, c.store).pipe(c.input)
		refused := err != nil && strings.Contains(got, c.want) && !strings.Contains(got, "secret")
		if !refused && got != c.want {
			t.Errorf("%s on %s printed %q, want %q", c.input, c.store, got, c.want)
		}
	}
}
