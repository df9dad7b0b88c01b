//go:build peers

package rekey

import (
	"flag"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/peer"
)

var stride = flag.Int("stride", 30, "on mongod, crash after one command in this many")

func TestPeerStandalone(t *testing.T) {
	t.Parallel()
	uri := peer.Mongod(t).URI()
	runCases(t, uri, planCases, linkCases, stepCases, kindCases)
	testRandomSchemas(t, uri, 8)
}

func TestPeerReplicaSet(t *testing.T) {
	t.Parallel()
	uri := peer.ReplicaSet(t, "one").URI()
	testCrashes(t, uri, *stride)
	testCutoverCrashes(t, uri, min(*stride, 5))
	runCases(t, uri, cutoverCases, rangeCases, kindCases)
	for _, name := range []string{"writes during the copy", "writes while following", "changes of schema"} {
		runCases(t, uri, map[string]func(*fixture){name: onlineCases[name]})
	}
}

// The two roles that the manual names are enough, though they cannot see others' commands.
func TestPeerRoles(t *testing.T) {
	t.Parallel()
	server := peer.Mongod(t, "--auth")
	createUser := func(f *fixture, name string, roles ...any) string {
		f.must(f.connect(options.Client()).Database("admin").RunCommand(t.Context(),
			bson.D{{Key: "createUser", Value: name}, {Key: "pwd", Value: "secret"}, {Key: "roles", Value: roles}},
		).Err())
		return "mongodb://" + name + ":secret@" + server.Addr
	}
	f := newFixture(t, createUser(&fixture{T: t, uri: server.URI()}, "root", "root"))
	plan := f.shop()
	f.do(`{collMod: "users", validator: {nick: {$exists: true}}}`)
	uri := createUser(f, "ann", bson.M{"role": "readWrite", "db": f.home}, bson.M{"role": "dbAdmin", "db": f.home})
	limited := &fixture{T: t, uri: uri}
	limited.server = newServer(limited.connect(options.Client()), f.home, Options{})
	limited.steps(plan, apply, undo, apply, finish)
}

// An error of the server's own during the check of a validator leaves the run to be resumed.
func TestPeerElectionDuringValidation(t *testing.T) {
	t.Parallel()
	f := newFixture(t, peer.ReplicaSet(t, "one", "--setParameter", "enableTestCommands=1").URI())
	plan := f.shop()
	f.do(`{collMod: "orders", validator: {user: {$exists: true}}}`)
	client := f.watched(func(name string, cmd rawbson.Doc) {
		if name == "aggregate" && strings.Contains(cmd.String(), "$nor") {
			f.must(f.database("admin").RunCommand(t.Context(), bson.D{
				{Key: "configureFailPoint", Value: "failCommand"}, {Key: "mode", Value: bson.M{"times": 1}},
				{Key: "data", Value: bson.M{"failCommands": bson.A{name}, "errorCode": mongoerr.Interrupted}},
			}).Err())
		}
	})
	f.wantError(apply(t.Context(), client, plan, alone), "run apply again to go on")
	f.steps(plan, apply, finish)
}
