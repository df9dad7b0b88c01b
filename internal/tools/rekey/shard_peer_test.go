//go:build peers

package rekey

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/peer"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

func TestPeerShards(t *testing.T) {
	t.Parallel()
	uri := peer.Cluster(t, "a", "b").URI()
	// A cut-over on a cluster waits for every transaction there, so these go first and alone.
	runInTurn(t, uri, map[string]func(*fixture){"a transaction at the first rename": transactionOnShards})
	runCases(t, uri, shardCases)
}

// Only a newer mongos can tell which transaction is in the way.
func transactionOnShards(f *fixture) {
	if _, err := f.call(f.Context(), "admin", bareCommand("lockInfo")); err != nil {
		awaitedAt("users")(f)
	} else {
		abortedAt("users")(f)
	}
}

// shardCases need a cluster with the shards a and b.
var shardCases = map[string]func(*fixture){
	"unsharded collections": func(f *fixture) {
		plan := f.shop()
		before := f.everything()
		f.steps(plan, apply, undo)
		f.same(f.everything(), before)
	},
	"a validator before the fence": cutoverCases["a validator that is set just before the fence is kept"],
	"offline": func(f *fixture) {
		plan := f.shardedShop(Answers{})
		before := slices.Concat(f.everything(), f.sharding())
		f.must(apply(f.Context(), f.client, plan, Options{Exclusive: true, leastRange: 10}))
		f.checkShardedShop(`{ _id: 1 }`)
		f.steps(plan, undo)
		f.same(slices.Concat(f.everything(), f.sharding()), before)
	},
	"online, with a hashed key": func(f *fixture) {
		plan := f.shardedShop(Answers{HashShardKeys: []string{"users"}})
		before := slices.Concat(contents(f.everything()), f.sharding())
		late := insert("orders", `{_id: "late", region: "eu", user: "u1@example.com", n: 1000}`)
		f.do(late)
		r := f.start(f.at(renamingOnto("orders"), func() { f.write(remove("orders", `{_id: "late"}`)) }), plan,
			Options{leastRange: 10})
		r.awaitReady()
		// No fence is raised while a transaction would hold it up.
		f.must(f.client.UseSession(f.Context(), func(ctx context.Context) error {
			f.must(mongo.SessionFromContext(ctx).StartTransaction())
			f.must(f.attempt(ctx, insert("users", `{}`)))
			f.wantError(r.tryCutover(400*time.Millisecond), "time limit")
			return mongo.SessionFromContext(ctx).AbortTransaction(ctx)
		}))
		// No index keeps the --keep-as field unique here.
		f.insert("users", `{nick: "rival", was: "u1@example.com"}`)
		f.wantError(r.tryCutover(time.Minute), `--keep-as "was": two documents`)
		f.do(remove("users", `{nick: "rival"}`))
		r.cutOver()
		f.checkShardedShop(`{ _id: "hashed" }`)
		f.steps(plan, undo)
		f.same(slices.Concat(contents(f.everything()), f.sharding()), before)
	},
	"the same _id on two shards": func(f *fixture) {
		plan := f.shardedShop(Answers{})
		r := f.follow(f.client, plan)
		f.insert("orders", `{_id: "twice", region: "eu", n: -1}, {_id: "twice", region: "us", n: -2}`)
		f.wantError(r.tryCutover(time.Minute), "on two shards")
		r.stop()
		f.steps(plan, undo)
		f.refusesPlan(Request{Collection: "orders"}, "on two shards")
		f.refusesPlan(Request{Collection: "users"}, "on two shards")
		f.refuses(apply, plan, "on two shards")
	},
	"a zone of old ids": func(f *fixture) {
		f.insert("users", `{_id: 10}, {_id: 20}, {_id: 30}, {_id: 40}`)
		f.admin(`{addShardToZone: "a", zone: "eu"}`, `{addShardToZone: "b", zone: "us"}`,
			`{shardCollection: "DB.users", key: {_id: 1}}`,
			`{updateZoneKeyRange: "DB.users", min: {_id: 0}, max: {_id: 15}, zone: "eu"}`,
			`{updateZoneKeyRange: "DB.users", min: {_id: 15}, max: {_id: MaxKey}, zone: "us"}`)
		f.refusesPlan(Request{Collection: "users", To: ToUUID}, `the zone "eu" of "users" is a range of old ids`)
		r := f.follow(f.client, f.plan(Request{Collection: "users"}))
		f.insert("users", `{_id: 50}, {_id: 11}`)
		f.wantError(r.tryCutover(time.Minute), `the zone "eu" of "users"`)
		f.do(remove("users", `{_id: 11}`))
		r.cutOver()
		if a, b := f.countsByShard("users"); a != 1 || b != 4 {
			f.Errorf("the shards have %d and %d users", a, b)
		}
	},
}

// admin runs commands written as in a shell, where DB is the fixture's database.
func (f *fixture) admin(commands ...string) {
	f.Helper()
	for _, text := range commands {
		doc, err := extjson.ParseDoc([]byte(strings.ReplaceAll(text, "DB.", f.home+".")))
		f.must(err)
		f.must(f.database("admin").RunCommand(f.Context(), bson.Raw(doc)).Err())
	}
}

const shardedUsers = 200

// shardedShop shards users by their ids, and orders by a region and a reference. Each region has a shard.
func (f *fixture) shardedShop(answers Answers) *Plan {
	f.Helper()
	zone := func(name string) string {
		return fmt.Sprintf(`{updateZoneKeyRange: "DB.orders", min: {region: %q, user: MinKey},
			max: {region: %[1]q, user: MaxKey}, zone: %[1]q}`, name)
	}
	f.do(`{createIndexes: "orders", indexes: [{key: {region: 1, user: 1, n: 1}, name: "one", unique: true}]}`)
	f.admin(`{addShardToZone: "a", zone: "eu"}`, `{addShardToZone: "b", zone: "us"}`, zone("eu"), zone("us"),
		`{shardCollection: "DB.users", key: {_id: 1}}`, `{shardCollection: "DB.orders", key: {region: 1, user: 1}}`)
	var users, orders []string
	for n := range shardedUsers {
		users = append(users, fmt.Sprintf(`{_id: "u%d@example.com", n: %[1]d}`, n))
		orders = append(orders, fmt.Sprintf(`{_id: %d, region: %q, user: "u%[1]d@example.com", n: %[1]d}`,
			n, []string{"eu", "us"}[n%2]))
	}
	f.insert("users", strings.Join(users, ","))
	f.insert("orders", strings.Join(orders, ","))

	answers.Rewrite = []string{"orders.user"}
	request := Request{
		Database: f.home, Collection: "users", To: ToObjectID, KeepAs: "was", SkipDatabases: []string{"*"},
	}
	plan, changes, err := MakePlan(f.Context(), f.client, request, answers, Options{})
	f.must(err)
	var summary bytes.Buffer
	f.must(plan.Summarize(&summary, changes))
	offers := strings.Contains(summary.String(), "one shard") &&
		strings.Contains(summary.String(), "--hash-shard-key users")
	if offers != (answers.HashShardKeys == nil) || !strings.Contains(summary.String(), "cannot be unique") {
		f.Errorf("the summary is\n%s", &summary)
	}
	return plan
}

// sharding returns a line for each sharded collection and each zone of the database.
func (f *fixture) sharding() (lines []string) {
	f.Helper()
	inHome := rawbson.Regex("^"+f.home+`\.`, "")
	for collection, name := range map[string]string{"collections": "_id", "tags": "ns"} {
		query := f.find(namespace{Collection: collection}, field(name, inHome))
		f.must(f.each(f.Context(), "config", query, func(doc rawbson.Doc) error {
			line := strings.TrimPrefix(doc.Get(name).Text(), f.home+".")
			for _, part := range []string{"key", "tag", "min", "max"} {
				if v := doc.Get(part); !v.Missing() {
					line += " " + v.String()
				}
			}
			lines = append(lines, line)
			return nil
		}))
	}
	slices.Sort(lines)
	return lines
}

func (f *fixture) countsByShard(collection string) (a, b int) {
	f.Helper()
	var stats struct {
		Shards map[string]struct{ Count int }
	}
	f.must(f.db.RunCommand(f.Context(), bson.M{"collStats": collection}).Decode(&stats))
	return stats.Shards["a"].Count, stats.Shards["b"].Count
}

func (f *fixture) checkShardedShop(usersKey string) {
	f.Helper()
	isOwn := func(line string) bool { return strings.HasPrefix(line, "_rekey.") }
	f.same(slices.DeleteFunc(f.sharding(), isOwn), []string{
		`orders "eu" { region: "eu", user: MinKey } { region: "eu", user: MaxKey }`,
		`orders "us" { region: "us", user: MinKey } { region: "us", user: MaxKey }`,
		`orders { region: 1, user: 1 }`, `users ` + usersKey,
	})
	for _, collection := range []string{"users", "orders"} {
		if a, b := f.countsByShard(collection); a+b != shardedUsers || min(a, b) < shardedUsers/4 {
			f.Errorf("the shards have %d and %d of %s", a, b, collection)
		}
	}
	ids := map[int64]rawbson.Value{}
	for _, collection := range []string{"users", "orders"} {
		f.must(f.scan(f.Context(), "", namespace{Collection: collection}, func(doc rawbson.Doc) error {
			n, _ := doc.Get("n").AsInt64()
			if collection == "users" {
				ids[n] = doc.Get("_id").Clone()
			} else if user := doc.Get("user"); user.Type != rawbson.TypeObjectID || !user.Identical(ids[n]) {
				f.Errorf("%v does not lead to %v", doc, ids[n])
			}
			return nil
		}))
	}
	f.wantError(f.attempt(f.Context(), insert("orders", `{region: "eu", n: 0, user: `+ids[0].String()+`}`)), "E11000")
}
