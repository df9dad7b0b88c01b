//go:build peers

package rekey

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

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
	uri := peer.ReplicaSet(t, "one", "--setParameter", "enableTestCommands=1").URI()
	// These would disturb the others.
	runInTurn(t, uri, readerCases, map[string]func(*fixture){
		"election during validation": electionDuringValidation, "a refused guard": refusedGuard,
	})
	testCrashes(t, uri, *stride)
	testCutoverCrashes(t, uri, min(*stride, 5))
	runCases(t, uri, cutoverCases, rangeCases, kindCases)
	for _, name := range []string{"writes during the copy", "writes while following", "changes of schema"} {
		runCases(t, uri, map[string]func(*fixture){name: onlineCases[name]})
	}
}

func runInTurn(t *testing.T, uri string, tables ...map[string]func(*fixture)) {
	for _, cases := range tables {
		for name, test := range cases {
			t.Run(name, func(t *testing.T) { test(newFixture(t, uri)) })
		}
	}
}

// withRoles returns a database as root sees it, and as a user with readWrite and dbAdmin does.
func withRoles(t *testing.T, server *peer.Server) (root, limited *fixture) {
	createUser := func(f *fixture, name string, roles ...any) string {
		f.must(f.connect(options.Client()).Database("admin").RunCommand(t.Context(),
			bson.D{{Key: "createUser", Value: name}, {Key: "pwd", Value: "secret"}, {Key: "roles", Value: roles}},
		).Err())
		return "mongodb://" + name + ":secret@" + server.Addr
	}
	f := newFixture(t, createUser(&fixture{T: t, uri: server.URI()}, "root", "root"))
	uri := createUser(f, "ann", bson.M{"role": "readWrite", "db": f.home}, bson.M{"role": "dbAdmin", "db": f.home})
	limited = &fixture{T: t, uri: uri}
	limited.server = newServer(limited.connect(options.Client()), f.home, Options{})
	limited.db = limited.database("")
	return f, limited
}

// The two roles that the manual names are enough, though they cannot see others' commands or the members' states.
// Nor can they see which transaction holds up a cut-over, so it is waited for.
func TestPeerRoles(t *testing.T) {
	t.Parallel()
	keyFile := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(keyFile, []byte("sharedByTheMembers"), 0o600); err != nil {
		t.Fatal(err)
	}
	f, limited := withRoles(t, peer.ReplicaSet(t, "one", "--keyFile", keyFile))
	plan := f.shop()
	reader := limited.newReader("orders")
	r := limited.start(limited.at(renamingOnto("orders"), reader.begin), plan, Options{MaxLag: time.Second})
	r.awaitReady()
	f.do(insert("orders", `{_id: 4, user: "ann@example.com"}`))
	reader.outlast(r)
	limited.steps(plan, undo)

	f.do(`{collMod: "users", validator: {nick: {$exists: true}}}`)
	plan = f.plan(Request{Collection: "users", KeepAs: "was"})
	limited.steps(plan, apply, undo, apply, finish)
}

// An error of the server's own during the check of a validator leaves the run to be resumed.
func electionDuringValidation(f *fixture) {
	plan := f.shop()
	f.do(`{collMod: "orders", validator: {user: {$exists: true}}}`)
	client := f.watched(func(name string, cmd rawbson.Doc) {
		if name == "aggregate" && strings.Contains(cmd.String(), "$nor") {
			f.failOnce(name, mongoerr.Interrupted)
		}
	})
	f.wantError(apply(f.Context(), client, plan, alone), "run apply again to go on")
	f.steps(plan, apply, finish)
}

// A guard that the server refuses after the swap does not leave the fence up.
func refusedGuard(f *fixture) {
	f.insert("users", `{_id: "ann@example.com"}`)
	plan := f.plan(Request{Collection: "users"})
	guarding := func(name string, cmd rawbson.Doc) bool {
		return name == "collMod" && strings.Contains(cmd.String(), "an old id is refused")
	}
	r := f.follow(f.at(guarding, func() { f.failOnce("collMod", mongoerr.BadValue) }), plan)
	f.must(r.tryCutover(time.Minute))
	f.must(r.wait())
	if len(r.result.Warnings) != 1 || !strings.Contains(r.result.Warnings[0], `not refused in "users"`) {
		f.Errorf("warnings: %q", r.result.Warnings)
	}
	f.do(insert("users", `{}`))
	f.steps(plan, finish)
}

// failOnce has the server fail the next command of a name.
func (f *fixture) failOnce(name string, code mongoerr.Code) {
	f.must(f.database("admin").RunCommand(f.Context(), bson.D{
		{Key: "configureFailPoint", Value: "failCommand"}, {Key: "mode", Value: bson.M{"times": 1}},
		{Key: "data", Value: bson.M{"failCommands": bson.A{name}, "errorCode": code}},
	}).Err())
}
