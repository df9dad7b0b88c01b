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
	runCases(t, uri, planCases, linkCases, stepCases, serverCases)
	testRandomSchemas(t, uri, 8)
}

func TestPeerCrashesOnReplicaSet(t *testing.T) {
	t.Parallel()
	testCrashes(t, peer.ReplicaSet(t, "one").URI(), *stride)
}

func TestPeerMongos(t *testing.T) {
	t.Parallel()
	f := newFixture(t, peer.Cluster(t, "shard").URI())
	plan := f.shop()
	before := f.everything()
	f.steps(plan, apply, undo)
	f.same(f.everything(), before)

	f.must(f.database("admin").RunCommand(t.Context(),
		bson.D{{Key: "shardCollection", Value: f.home + ".orders"}, {Key: "key", Value: bson.M{"_id": 1}}},
	).Err())
	f.refusesPlan(Request{Collection: "orders"}, "is sharded")
	f.refuses(apply, plan, "is sharded")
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

// serverCases need what the embedded store lacks.
var serverCases = map[string]func(*fixture){
	"views, capped and time-series collections": func(f *fixture) {
		f.insert("users", `{_id: "ann@example.com"}`)
		f.do(`{create: "view", viewOn: "users"}`, `{create: "log", capped: true, size: 4096}`,
			`{create: "series", timeseries: {timeField: "at"}}`)
		f.refusesPlan(Request{Collection: "view"}, "is a view")
		f.refusesPlan(Request{Collection: "log"}, "is capped")
		f.refusesPlan(Request{Collection: "series"}, "is a time-series collection")
		f.insert("series", `{at: ISODate("2020-01-01"), user: "ann@example.com"}`)
		f.refusesPlan(Request{Collection: "users"}, `plan with --leave "series"`)
		plan := f.planWith(Request{Collection: "users"}, leaving("series"))
		plan.Fields[0].Rewrite = new(true)
		f.refuses(apply, plan, "is a time-series collection")
		plan.Fields[0].Rewrite = new(false)
		f.steps(plan, apply)
	},
	"validators that would refuse": func(f *fixture) {
		f.insert("users", `{_id: "ann@example.com"}`)
		f.insert("orders", `{_id: 1, user: "ann@example.com"}`)
		plan := f.plan(Request{Collection: "users", KeepAs: "email"})
		for _, c := range [][2]string{
			{"users", `{$jsonSchema: {properties: {_id: {bsonType: "string"}}}}`},
			{"users", `{$jsonSchema: {properties: {_id: {}}, additionalProperties: false}}`},
			{"orders", `{user: /@/}`},
			{"orders", `{$expr: {$strLenCP: "$user"}}`},
		} {
			f.do(`{collMod: "` + c[0] + `", validator: ` + c[1] + `}`)
			f.refusesPlan(plan.Request, `the validator of "`+c[0]+`"`)
			f.refuses(apply, plan, `the validator of "`+c[0]+`"`)
			f.do(`{collMod: "` + c[0] + `", validator: {}}`)
		}
		f.do(`{collMod: "orders", validator: {user: /@/}, validationAction: "warn"}`)
		f.steps(plan, apply)
	},
	"ids compare as the collation says, and the kept ones too": func(f *fixture) {
		f.do(`{create: "users", collation: {locale: "en", strength: 1}}`)
		f.insert("users", `{_id: "José"}`)
		f.insert("orders", `{_id: 1, user: "jose"}`)
		plan := f.plan(Request{Collection: "users", KeepAs: "name"})
		f.steps(plan, apply)
		f.holds(f.outcome(plan), "orders document", `{_id: 1, user: {for: "José"}}`)
		_, err := f.db.Collection("users").InsertOne(f.Context(), bson.M{"name": "JOSE"})
		f.wantError(err, "E11000")
	},
	"views and validators are named": func(f *fixture) {
		f.insert("users", `{_id: "ann@example.com"}`)
		f.insert("orders", `{_id: 1, user: "ann@example.com"}`)
		f.do(`{collMod: "orders", validator: {user: {$exists: true}}}`, `{create: "apart", viewOn: "other"}`,
			`{create: "anns", viewOn: "orders", pipeline: [{$match: {user: "ann@example.com"}}]}`,
			`{create: "joined", viewOn: "other", pipeline: [{$lookup: {from: "anns", pipeline: [], as: "a"}}]}`)
		f.depends(f.plan(Request{Collection: "users"}), "the view anns", "the view joined", "the validator of orders")
	},
	"options and indexes are kept": func(f *fixture) {
		f.do(`{create: "users", collation: {locale: "en", strength: 2}}`,
			`{create: "orders", clusteredIndex: {key: {_id: 1}, unique: true, name: "mine"}}`)
		f.insert("users", `{_id: "ann@example.com", name: "Ann"}, {_id: "invalid@example.com"}`)
		f.insert("orders", `{_id: 1, user: "ann@example.com"}`)
		f.do(`{collMod: "users", validator: {name: {$exists: true}}, validationLevel: "moderate"}`,
			`{createIndexes: "users", indexes: [{key: {name: 1}, name: "name", unique: true, hidden: true},
				{key: {name: -1}, name: "bytes", collation: {locale: "simple"}}]}`,
			`{createIndexes: "orders", indexes: [{key: {note: "text"}, name: "text"}, {key: {at: "2dsphere"},
				name: "geo"},
				{key: {"$**": 1}, name: "all"}, {key: {user: "hashed"}, name: "hashed"}]}`)
		shapes := func() (lines []string) {
			for _, line := range f.everything() {
				if !strings.Contains(line, " document ") {
					lines = append(lines, line)
				}
			}
			return lines
		}
		before := shapes()
		f.steps(f.plan(Request{Collection: "users"}), apply, finish)
		f.same(shapes(), before)
	},
}
