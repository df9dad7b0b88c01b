package admin

import (
	"log/slog"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/testkit/peer"
	"github.com/dozen/dozen/internal/tools/lib/target"
)

// The codes are those of a one-node mongod 7.0 replica set.
func TestServeAsReplicaSet(t *testing.T) {
	uri := start(t, ServeConfig{Location: target.Memory, Listen: "127.0.0.1:0", ReplicaSet: "rs0"})
	if !strings.HasSuffix(uri, "/?replicaSet=rs0") {
		t.Fatalf("printed %s", uri)
	}
	admin := peer.Connect(t, uri).Database("admin")
	const index = `{"createIndexes":"c","indexes":[{"key":{"a":1},"name":"a"}],"commitQuorum":`
	for command, code := range map[string]mongoerr.Code{
		`{"replSetGetStatus":1}`:   0,
		`{"replSetGetConfig":1}`:   0,
		`{"replSetInitiate":{}}`:   mongoerr.AlreadyInitialized,
		index + `"votingMembers"}`: 0,
		index + `2}`:               mongoerr.UnsatisfiableCommitQuorum,
		index + `"tag"}`:           mongoerr.UnknownReplWriteConcern,

		`{"insert":"c","documents":[{}],"writeConcern":{"w":2}}`:     mongoerr.UnsatisfiableWriteConcern,
		`{"insert":"c","documents":[{}],"writeConcern":{"w":"tag"}}`: mongoerr.UnknownReplWriteConcern,
	} {
		err := admin.RunCommand(t.Context(), bson.Raw(awkward.Doc(command))).Err()
		if code == 0 && err != nil || code != 0 && !mongoerr.Received(err, code) {
			t.Errorf("%s: got %v, want code %d", command, err, code)
		}
	}
	if n, err := admin.Collection("c").CountDocuments(t.Context(), bson.D{}); n != 2 || err != nil {
		t.Errorf("got %d, %v; want both writes, in spite of their concerns", n, err)
	}
}

func TestReplicaSetRefusesToReadAnOplog(t *testing.T) {
	uri := start(t, ServeConfig{Location: target.Memory, Listen: "127.0.0.1:0", ReplicaSet: "rs0"})
	oplog := peer.Connect(t, uri).Database("local").Collection("oplog.rs")
	if err := oplog.FindOne(t.Context(), bson.D{}).Err(); !mongoerr.Received(err, mongoerr.NotImplemented) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestReplicaSetAnnouncesTheAdvertisedAddress(t *testing.T) {
	const forwarded = "db.invalid:1"
	dir := t.TempDir()
	start(t, ServeConfig{Location: dir, Listen: "127.0.0.1:0", ReplicaSet: "rs0", Advertise: forwarded})
	store := target.New(dir) // The other commands go straight to the server.
	client, err := store.Existing(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var hello struct{ Primary string }
	err = client.Database("admin").RunCommand(t.Context(), bson.M{"hello": 1}).Decode(&hello)
	if closeErr := store.Close(); hello.Primary != forwarded || err != nil || closeErr != nil {
		t.Errorf("the primary is %q: %v, %v", hello.Primary, err, closeErr)
	}
}

func TestReplicaSetOptionsAreChecked(t *testing.T) {
	for words, c := range map[string]ServeConfig{
		"needs --replica-set": {Advertise: "db:1"},
		"HOST:PORT":           {ReplicaSet: "rs0", Advertise: "db"},
		"only a name":         {ReplicaSet: "rs0/db:1"},
	} {
		c.Location, c.Listen, c.Log = target.Memory, "127.0.0.1:0", slog.New(slog.DiscardHandler)
		if err := Serve(t.Context(), c, func(string) { t.Fatal("it served") }); !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want an error with %q", err, words)
		}
	}
}
