package rekey

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Each case has a store of its own, since finish clears the history of a whole store.
func TestOnline(t *testing.T) {
	t.Parallel()
	for _, cases := range []map[string]func(*fixture){onlineCases, cutoverCases, rangeCases, kindCases} {
		for name, test := range cases {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(newFixture(t, embedded(t)))
			})
		}
	}
}

// onlineCases test the copy and the following, on the embedded store and on a replica set.
var onlineCases = map[string]func(*fixture){
	"writes during the copy": func(f *fixture) {
		plan := f.town()
		writes := withoutPauses(townWrites())
		f.follow(f.at(copyingInto("users"), func() { f.write(writes...) }), plan).cutOver()
		f.likeOffline(plan, (*fixture).town, writes...)
	},
	"writes while following": func(f *fixture) {
		plan := f.town()
		var caught catchUps
		r := f.follow(f.watched(caught.watch), plan)
		for _, write := range townWrites() {
			if write == "" {
				caught.await(r)
			} else {
				f.do(write)
			}
		}
		r.cutOver()
		f.likeOffline(plan, (*fixture).town, withoutPauses(townWrites())...)
	},
	"writes while nothing follows": func(f *fixture) {
		plan := f.town()
		f.follow(f.client, plan).stop()
		mapping := f.storedMapping(plan)
		f.refuses(apply, plan, "apply --online")
		f.refuses(finish, plan, "cannot finish yet")
		_, err := Cutover(f.Context(), f.client, plan, Options{}, time.Minute)
		f.wantError(err, "apply --online is not running")
		writes := withoutPauses(townWrites())
		f.do(writes...)
		f.follow(f.client, plan).cutOver()
		f.same(f.storedMapping(plan)[:len(mapping)], mapping)
		f.likeOffline(plan, (*fixture).town, writes...)
	},
	"a word that becomes an id, as a key and in a text": func(f *fixture) {
		setUp := func(f *fixture) *Plan {
			f.insert("users", `{_id: "annabel"}, {_id: "robert"}`)
			f.insert("docs", `{_id: 1, acl: {annabel: 1, robert: 2}, path: "/users/annabel/x"}`)
			return f.planWith(Request{Collection: "users"}, rewriting("docs"))
		}
		plan := setUp(f)
		var caught catchUps
		r := f.follow(f.watched(caught.watch), plan)
		writes := []string{
			insert("docs", `{_id: 2, acl: {carol: 1}}, {_id: 3, path: "/users/carol/x"}`),
			insert("users", `{_id: "carol"}`),
		}
		f.do(writes[0])
		caught.await(r)
		f.do(writes[1])
		r.cutOver()
		f.likeOffline(plan, setUp, writes...)
	},
	"an id that comes back in another case, under a collation": func(f *fixture) {
		f.do(`{create: "users", collation: {locale: "en", strength: 2}}`)
		f.insert("users", `{_id: "Ann@example.com", n: 1}`)
		f.insert("orders", `{_id: 1, user: "Ann@example.com"}`)
		plan := f.plan(Request{Collection: "users"})
		r := f.follow(f.client, plan)
		f.do(remove("users", `{}`), insert("users", `{_id: "ann@example.com", n: 2}`))
		r.cutOver()
		var order struct{ User bson.ObjectID }
		f.must(f.db.Collection("orders").FindOne(f.Context(), bson.M{}).Decode(&order))
		f.must(f.db.Collection("users").FindOne(f.Context(), bson.M{"_id": order.User, "n": 2}).Err())
	},
	"a document expires": func(f *fixture) {
		f.must(f.database("admin").RunCommand(f.Context(),
			bson.D{{Key: "setParameter", Value: 1}, {Key: "ttlMonitorSleepSecs", Value: 1}}).Err())
		plan := f.shop()
		r := f.follow(f.client, plan)
		awaitExpiry := func() {
			f.insert("orders", `{_id: 4, until: ISODate("2000-01-01")}`)
			for f.db.Collection("orders").FindOne(f.Context(), bson.M{"_id": 4}).Err() == nil {
				f.must(sleep(f.Context(), 20*time.Millisecond))
			}
		}
		awaitExpiry()
		r.cutOver()
		f.likeOffline(plan, (*fixture).shop)
		awaitExpiry()
	},
	"large documents": func(f *fixture) {
		plan := f.shop()
		r := f.follow(f.client, plan)
		for n := range 4 {
			doc := bson.M{"_id": 10 + n, "user": "ann@example.com", "pad": make([]byte, defaultRefreshMemory/3)}
			_, err := f.db.Collection("orders").InsertOne(f.Context(), doc)
			f.must(err)
		}
		r.cutOver()
		n, err := f.db.Collection("orders").CountDocuments(f.Context(), bson.M{"user": bson.M{"$type": "objectId"}})
		if n != 6 || err != nil {
			f.Errorf("%d orders refer to an ObjectId, want 6: %v", n, err)
		}
	},
	"references in another database": func(f *fixture) {
		other := newFixture(f.T, f.uri)
		f.insert("users", `{_id: "ann@example.com"}`)
		other.insert("bills", `{_id: 1, user: "ann@example.com"}`)
		plan := f.planWith(Request{Collection: "users", AlsoDatabases: []string{other.home}},
			rewriting(other.home+"/bills"))
		r := f.follow(f.client, plan)
		other.insert("bills", `{_id: 2, user: "eve@example.com"}`)
		f.insert("users", `{_id: "eve@example.com"}`)
		r.cutOver()
		f.steps(plan, finish)
		left := contents(other.everything())
		if len(left) != 2 || strings.Count(strings.Join(left, ""), "$oid") != 2 {
			f.Errorf("got %q", left)
		}
	},
	"changes of schema": func(f *fixture) {
		for name, writes := range map[string][]string{
			"indexes": {
				`{createIndexes: "orders", indexes: [{key: {user: 1, qty: 1}, name: "pair", unique: true}]}`,
				`{dropIndexes: "users", index: "nick"}`, insert("users", `{_id: "twin@example.com", nick: "ann"}`),
				`{collMod: "orders", index: {name: "until", expireAfterSeconds: 99}}`,
			},
			"a drop":      {`{drop: "orders"}`},
			"a new start": {`{drop: "orders"}`, insert("orders", `{_id: 9, user: "bob@example.com"}`)},
			"$out":        {`{aggregate: "orders", pipeline: [{$match: {_id: 1}}, {$out: "orders"}], cursor: {}}`},
			"options":     {`{collMod: "users", changeStreamPreAndPostImages: {enabled: true}}`},
		} {
			f.Run(name, func(t *testing.T) {
				t.Parallel()
				for _, duringCopy := range []bool{true, false} {
					f := newFixture(t, f.uri)
					plan, client := f.shop(), f.client
					if duringCopy {
						client = f.at(copyingInto("orders"), func() { f.write(writes...) })
					}
					r := f.follow(client, plan)
					if !duringCopy {
						f.do(writes...)
					}
					r.cutOver()
					f.likeOffline(plan, (*fixture).shop, writes...)
				}
			})
		}
	},
	"a collection that is created as the search begins": func(f *fixture) {
		plan := f.shop()
		f.do(`{drop: "orders"}`)
		f.follow(f.client, plan).stop()
		write := insert("orders", `{_id: 9, user: "bob@example.com"}`)
		dropsOldMarkers := func(name string, _ rawbson.Doc) bool { return name == "drop" }
		f.follow(f.at(dropsOldMarkers, func() { f.write(write) }), plan).cutOver()
		f.likeOffline(plan, (*fixture).shop, `{drop: "orders"}`, write)
	},
	"a place that appears stops it, until it has an answer": func(f *fixture) {
		target := insert("users", `{_id: "eve@example.com", nick: "eve"}`)
		for _, c := range []struct{ collection, path, write, later string }{
			{"orders", "buyer", insert("orders", `{_id: 7, buyer: "ann@example.com"}`), ""},
			{"later", "by", insert("later", `{_id: 7, by: "ann@example.com"}`), ""},
			{"made", "by", `{aggregate: "users", pipeline: [{$project: {_id: "$nick", by: "$login"}}, {$out: "made"}],
				cursor: {}}`, ""},
			{"orders", "buyer", insert("orders", `{_id: 7, buyer: "eve@example.com"}`), target},
			{"later", "by", insert("later", `{_id: 7, by: [" EVE@example.com"]}`), target},
		} {
			f := newFixture(f.T, f.uri)
			plan := f.shop()
			var caught catchUps
			r := f.follow(f.watched(caught.watch), plan)
			f.do(c.write)
			if c.later != "" {
				caught.await(r)
				f.do(c.later)
			}
			f.wantError(r.wait(), fmt.Sprintf(`no valid decision about "%s.%s"`, c.collection, c.path))
			plan.Fields = append(plan.Fields, Field{Collection: c.collection, Path: c.path, Rewrite: new(false)})
			f.follow(f.client, plan).cutOver()
		}
	},
	"a place that appears during the copy is found, with or without the feed": func(f *fixture) {
		for padding, wantFeeds := range map[int]int32{1: 2, 10 * searchesPerCopy: 1} {
			for _, collection := range []string{"users", "orders", "other", "later"} {
				f := newFixture(f.T, f.uri)
				f.insert("other", strings.Repeat("{},", padding))
				plan := f.shop()
				var feeds atomic.Int32
				var written atomic.Bool
				client := f.watched(func(name string, cmd rawbson.Doc) {
					if strings.Contains(cmd.String(), "$changeStream: { showExpandedEvents: true }") {
						feeds.Add(1)
					} else if copyingInto("users")(name, cmd) && !written.Swap(true) {
						f.write(insert(collection, `{buyer: "bob@example.com"}`))
					}
				})
				f.wantError(f.start(client, plan, Options{}).wait(), `decision about "`+collection+`.buyer"`)
				if feeds.Load() != wantFeeds {
					f.Errorf("beside %d other documents, %d feeds were opened", padding, feeds.Load())
				}
			}
		}
	},
	"a document that cannot be copied holds the cut-over up": func(f *fixture) {
		plan := f.town()
		r := f.follow(f.client, plan)
		for _, c := range [][3]string{
			{"users", `{_id: ObjectId("507f1f77bcf86cd799439011"), nick: "x"}`, "would become one"},
			{"profiles", `{_id: "ANN@example.com", nick: "x"}`, "would become one"},
			{"users", `{_id: ObjectId("507f1f77bcf86cd799439098"), nick: "x", was: "ann@example.com"}`, "unique index"},
			{"orders", `{_id: 8, nick: "x", votes: {"ann@example.com": 1, "ANN@example.com": 2}}`, "two keys of a map"},
		} {
			f.insert(c[0], c[1])
			f.wantError(r.tryCutover(time.Minute), c[2])
			f.do(remove(c[0], `{nick: "x"}`))
		}
		r.cutOver()
		f.likeOffline(plan, (*fixture).town)
	},
	"a refusal before it is ready changes nothing": func(f *fixture) {
		f.insert("users", `{_id: "507f1f77bcf86cd799439011"}`)
		f.insert("carts", `{_id: 1, user: "507f1f77bcf86cd799439011"},
			{_id: 2, user: ObjectId("507f1f77bcf86cd799439011")}`)
		f.do(`{createIndexes: "carts", indexes: [{key: {user: 1}, name: "one", unique: true}]}`)
		plan, before := f.plan(Request{Collection: "users"}), f.everything()
		f.wantError(f.start(f.client, plan, Options{}).wait(), "equal under a unique index")
		f.same(f.everything(), before)
	},
	"the comparison mends a copy that was tampered with": func(f *fixture) {
		plan := f.shop()
		f.follow(f.client, plan).stop()
		current, err := f.readState(f.Context(), "")
		f.must(err)
		for _, p := range current.run(plan.ID).Parts {
			for _, name := range []string{p.Shadow, p.Original} {
				f.do(bypassing(update(name, `{}`, `{$set: {spoilt: 1}}`)), bypassing(insert(name, `{_id: "stray"}`)),
					remove(name, `{$or: [{_id: 3}, {nick: "bob"}]}`))
			}
		}
		f.follow(f.client, plan).cutOver()
		f.likeOffline(plan, (*fixture).shop)
	},
	"a copy that is spoilt before it is verified is mended": func(f *fixture) {
		for _, kind := range []string{shadowKind, originalKind} {
			f := newFixture(f.T, f.uri)
			plan := f.shop()
			spoil := func() {
				current, err := f.readState(f.Context(), "")
				f.must(err)
				users := current.run(plan.ID).Parts[0]
				name := map[string]string{shadowKind: users.Shadow, originalKind: users.Original}[kind]
				f.write(bypassing(update(name, `{nick: "di"}`, `{$set: {spoilt: 1}}`)))
			}
			f.follow(f.at(copyingInto("orders"), spoil), plan).cutOver()
			f.likeOffline(plan, (*fixture).shop)
			f.steps(plan, undo)
		}
	},
	"undo stops apply, and leaves no trace": func(f *fixture) {
		plan, before := f.town(), f.everything()
		r := f.follow(f.client, plan)
		f.must(undo(f.Context(), f.client, plan, Options{}))
		f.wantError(r.wait(), "stopped by dozen rekey undo")
		f.same(f.everything(), before)
	},
}

// rangeCases test the copier that both modes share.
var rangeCases = map[string]func(*fixture){
	"ranges cover ids of every type once": func(f *fixture) {
		var docs []string
		for n := range 40 {
			for _, id := range []string{`%d`, `%d.5`, `"%d"`, `{n: %d}`, `{$ref: "a", $id: %d}`, `Timestamp(%d, 1)`} {
				docs = append(docs, "{_id: "+fmt.Sprintf(id, n)+"}")
			}
		}
		docs = append(docs, `{_id: null}`, `{_id: MinKey}`, `{_id: MaxKey}`, `{_id: NaN}`, `{_id: true}`, `{_id: "$x"}`)
		f.insert("things", strings.Join(docs, ","))
		var finds atomic.Int32
		s := newServer(f.watched(func(name string, _ rawbson.Doc) {
			if name == "find" {
				finds.Add(1)
			}
		}), f.home, Options{leastRange: 1})
		seen := idSet{}
		things := pass{of: namespace{Collection: "things"}, lanes: 4}
		f.must(s.scanRanges(f.Context(), things, inTurn(func(doc rawbson.Doc) error {
			if !seen.add(doc.Get("_id")) {
				f.Errorf("%v came twice", doc)
			}
			return nil
		})))
		if len(seen) != len(docs) || finds.Load() != 4 {
			f.Errorf("saw %d of %d documents, in %d ranges", len(seen), len(docs), finds.Load())
		}
	},
	"a limit on the rate makes small batches": func(f *fixture) {
		plan := f.shop()
		client := f.watched(func(name string, cmd rawbson.Doc) {
			if copyingInto("users")(name, cmd) && cmd.Get("documents").Doc().Len() > 2 {
				f.Errorf("a batch has more than a tenth of a second's documents: %v", cmd)
			}
		})
		f.must(apply(f.Context(), client, plan, Options{MaxRate: 20, lease: alone.lease}))
	},
}
