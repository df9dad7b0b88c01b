package rekey

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Each case has a store of its own, since finish clears the history of a whole store.
func TestOnline(t *testing.T) {
	t.Parallel()
	for _, cases := range []map[string]func(*fixture){onlineCases, cutoverCases, rangeCases} {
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
			insert("docs", `{_id: 2, acl: {carol: 1}}, {_id: 3, path: "/users/carol/x"}`), insert("users", `{_id: "carol"}`),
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
	"large documents": func(f *fixture) {
		plan := f.shop()
		r := f.follow(f.client, plan)
		for n := range 4 {
			doc := bson.M{"_id": 10 + n, "user": "ann@example.com", "pad": make([]byte, refreshMemory/3)}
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
		plan := f.planWith(Request{Collection: "users", AlsoDatabases: []string{other.home}}, rewriting(other.home+"/bills"))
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
	"a place that appears stops it, until it has an answer": func(f *fixture) {
		for _, c := range []struct{ collection, path, write string }{
			{"orders", "buyer", insert("orders", `{_id: 7, buyer: "ann@example.com"}`)},
			{"later", "by", insert("later", `{_id: 7, by: "ann@example.com"}`)},
			{"made", "by", `{aggregate: "users", pipeline: [{$project: {_id: "$nick", by: "$login"}}, {$out: "made"}],
				cursor: {}}`},
		} {
			f := newFixture(f.T, f.uri)
			plan := f.shop()
			r := f.follow(f.client, plan)
			f.do(c.write)
			f.wantError(r.wait(), fmt.Sprintf(`no valid decision about "%s.%s"`, c.collection, c.path))
			plan.Fields = append(plan.Fields, Field{Collection: c.collection, Path: c.path, Rewrite: new(false)})
			f.follow(f.client, plan).cutOver()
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
		f.insert("carts", `{_id: 1, user: "507f1f77bcf86cd799439011"}, {_id: 2, user: ObjectId("507f1f77bcf86cd799439011")}`)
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
	"undo stops apply, and leaves no trace": func(f *fixture) {
		plan, before := f.town(), f.everything()
		r := f.follow(f.client, plan)
		f.must(undo(f.Context(), f.client, plan, Options{}))
		f.wantError(r.wait(), "stopped by dozen rekey undo")
		f.same(f.everything(), before)
	},
}

// cutoverCases test the fence, the swap and what comes after, on the embedded store and on a replica set.
var cutoverCases = map[string]func(*fixture){
	"a write at the swap is refused or carried over": func(f *fixture) {
		plan := f.town()
		passing := []string{
			remove("orders", `{_id: 2}`), remove("profiles", `{}`),
			bypassing(insert("users", `{_id: "gone@example.com", nick: "back"}`)),
			bypassing(insert("orders", `{_id: 6, user: "gone@example.com"}`)),
			bypassing(update("orders", `{_id: 1}`, `{$set: {user: "bob@example.com", "seen.0": "ann@example.com"},
				$unset: {qty: 1}}`)),
			bypassing(update("orders", `{_id: 3}`, `{user: "ann@example.com"}`)),
		}
		r := f.follow(f.at(renamingOnto("users"), func() {
			f.invalid(insert("orders", `{_id: 7}`), update("users", `{}`, `{$set: {a: 1}}`))
			f.write(passing...)
		}), plan)
		r.cutOver()
		f.likeOffline(plan, (*fixture).town, passing...)
	},
	"a swapped collection is fenced until the others are swapped": func(f *fixture) {
		plan := f.shop()
		f.follow(f.at(renamingOnto("orders"), func() { f.invalid(insert("users", `{nick: "early"}`)) }), plan).cutOver()
	},
	"old ids are refused until finish": func(f *fixture) {
		f.do(`{create: "users", validator: {nick: {$exists: true}}}`)
		plan := f.town()
		f.follow(f.client, plan).cutOver()
		const id = "507f1f77bcf86cd799439012"
		old := []string{
			insert("users", `{_id: "eve@example.com", nick: "eve"}`), insert("users", `{nick: "e", boss: "ann@example.com"}`),
			insert("orders", `{user: "ann@example.com"}`), insert("orders", `{seen: [1, "ann@example.com"]}`),
			insert("orders", `{lines: [{by: {$ref: "users", $id: "ann@example.com"}}]}`),
			insert("orders", `{votes: {"ann@example.com": 1}}`),
			update("orders", `{_id: 3}`, `{$set: {user: "ann@example.com"}}`),
			insert("profiles", `{_id: "bob@example.com"}`), insert("members", `{_id: {org: 2, user: "bob@example.com"}}`),
			insert("log", `{what: "user:bob@example.com"}`), insert("notes", `{on: "bob@example.com", onType: "User"}`),
		}
		f.invalid(old...)
		f.invalid(insert("users", `{lacks: "a nick"}`))
		f.do(insert("users", `{nick: "new", boss: null, was: "new@example.com"}`),
			insert("orders", `{user: ObjectId("`+id+`"), votes: {"`+id+`": 1}, lines: [{by: {$ref: "bots", $id: "b@x"}}]}`),
			update("orders", `{user: "gone@example.com"}`, `{$set: {qty: 5}}`),
			insert("log", `{what: "user:`+id+`"}, {what: "login"}`),
			insert("notes", `{on: "bob@example.com", onType: "Order"}`))
		f.steps(plan, finish)
		f.do(old...)
		f.invalid(insert("users", `{lacks: "a nick"}`))
	},
	"finish leaves a validator that was added beside the guard": func(f *fixture) {
		plan := f.shop()
		f.follow(f.client, plan).cutOver()
		listed, err := f.list(f.Context())
		f.must(err)
		orders, _ := listed.get(namespace{Collection: "orders"})
		both := bson.M{"$and": bson.A{bson.Raw(orders.Options.Get("validator").Doc()), bson.M{"qty": bson.M{"$ne": 0}}}}
		f.must(f.db.RunCommand(f.Context(), bson.D{{Key: "collMod", Value: "orders"}, {Key: "validator", Value: both}}).Err())
		f.steps(plan, finish)
		f.do(insert("orders", `{user: "ann@example.com"}`))
		f.invalid(insert("orders", `{qty: 0}`))
	},
	"an open transaction is waited for, within the limit": func(f *fixture) {
		plan := f.shop()
		r := f.follow(f.client, plan)
		session, err := f.client.StartSession()
		f.must(err)
		defer session.EndSession(context.Background())
		f.must(session.StartTransaction())
		writes := []string{
			insert("orders", `{_id: 4, user: "eve@example.com"}`), insert("users", `{_id: "eve@example.com", nick: "eve"}`),
		}
		for _, write := range writes {
			f.must(f.attempt(mongo.NewSessionContext(f.Context(), session), write))
		}
		f.wantError(r.tryCutover(300*time.Millisecond), "time limit")
		writes = append(writes, insert("users", `{_id: "fay@example.com", nick: "fay"}`))
		f.do(writes[2])
		f.must(session.CommitTransaction(f.Context()))
		r.cutOver()
		f.likeOffline(plan, (*fixture).shop, writes...)
	},
	"the fence is lifted if catching up takes too long": func(f *fixture) {
		plan := f.shop()
		var isFenced atomic.Bool
		release := make(chan struct{})
		r := f.follow(f.watched(func(name string, cmd rawbson.Doc) {
			if name == "collMod" {
				isFenced.Store(true)
			} else if isFenced.Load() && name == "insert" {
				<-release
			}
		}), plan)
		declined := make(chan error)
		go func() { declined <- r.tryCutover(time.Second) }()
		for !isFenced.Load() || f.phase(plan) != following {
			f.must(sleep(f.Context(), 5*time.Millisecond))
		}
		write := insert("orders", `{_id: 4, user: "bob@example.com"}`)
		f.write(write)
		f.wantError(<-declined, "time limit")
		close(release)
		r.cutOver()
		f.likeOffline(plan, (*fixture).shop, write)
	},
	"undo after the cut-over": func(f *fixture) {
		f.do(`{create: "users"}`, `{collMod: "users", validator: {nick: {$exists: true}}}`)
		plan := f.town()
		r := f.follow(f.client, plan)
		f.do(withoutPauses(townWrites())...)
		before := slices.DeleteFunc(f.everything(), func(line string) bool { return strings.HasPrefix(line, "_rekey") })
		r.cutOver()
		f.insert("orders", `{_id: 99}`)
		f.wantError(f.try(undo, plan), `"orders" has changed since the cut-over`)
		f.do(remove("orders", `{_id: 99}`))
		f.steps(plan, undo)
		f.same(f.everything(), before)
	},
	"steps that come too early or too late": func(f *fixture) {
		plan := f.shop()
		_, err := Cutover(f.Context(), f.client, plan, Options{}, time.Minute)
		f.wantError(err, "begin one with apply --online")
		f.follow(f.at(copyingInto("users"), func() { _, err = Cutover(f.Context(), f.client, plan, Options{}, time.Minute) }),
			plan).cutOver()
		f.wantError(err, "have not caught up")
		again, err := Cutover(f.Context(), f.client, plan, Options{}, time.Minute)
		if r := f.start(f.client, plan, Options{}); err != nil || r.wait() != nil || !again.Already || !r.result.Already {
			f.Errorf("cutover: %+v, %v; apply: %+v, %v", again, err, r.result, r.err)
		}
		f.steps(plan, apply, finish)
	},
}

func (f *fixture) phase(plan *Plan) phase {
	current, err := f.readState(f.Context(), "")
	f.must(err)
	return current.run(plan.ID).Phase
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
		listed, err := s.list(f.Context())
		f.must(err)
		ns, seen := namespace{Collection: "things"}, idSet{}
		c, _ := listed.get(ns)
		f.must(s.scanRanges(f.Context(), "", c, ns, 4, func(doc rawbson.Doc) error {
			if !seen.add(doc.Get("_id")) {
				f.Errorf("%v came twice", doc)
			}
			return nil
		}))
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

func TestCutoverCrashes(t *testing.T) {
	t.Parallel()
	stride := crashStride
	if testing.Short() {
		stride *= 4
	}
	testCutoverCrashes(t, embedded(t), stride)
}

// testCutoverCrashes kills apply after each write of a cut-over (or each stride-th), and deletes a document while
// it is dead. Whichever way out is taken, no fence stays and no write is lost.
func testCutoverCrashes(t *testing.T, uri string, stride int) {
	const writes = 18 // a few more than a cut-over of two collections has
	ways := []func(*fixture, *Plan){
		func(f *fixture, plan *Plan) { // cutover, and then apply if that has only lifted the fence
			if _, err := Cutover(f.Context(), f.client, plan, Options{lease: 200 * time.Millisecond}, time.Minute); err != nil {
				f.wantError(err, "no fence is up")
				f.do(insert("users", `{_id: 0}`), remove("users", `{_id: 0}`))
				f.follow(f.client, plan).cutOver()
			}
		},
		func(f *fixture, plan *Plan) {
			r := f.start(f.client, plan, Options{})
			select {
			case <-r.ready:
				r.cutOver()
			case <-r.ended:
				f.must(r.err)
			}
		},
	}
	for n := 1 + int(time.Now().Unix())%stride; n <= writes; n += stride {
		t.Run(fmt.Sprint("write ", n), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, uri)
			plan := f.shop()
			f.dieInCutover(plan, n)
			write := remove("orders", `{_id: 2}`)
			f.do(write)
			ways[n/stride%len(ways)](f, plan)
			f.likeOffline(plan, (*fixture).shop, write)
			f.do(insert("users", `{nick: "new"}`), insert("orders", `{}`))
			f.invalid(insert("orders", `{user: "ann@example.com"}`))
		})
	}
}

// dieInCutover follows a plan, and loses its connection for good as it is about to send the nth write
// of a cut-over. The renewals of its lock do not count.
func (f *fixture) dieInCutover(plan *Plan, n int) {
	f.Helper()
	var sent atomic.Int32
	l := f.newCommandLine(func(l *line, name string, cmd rawbson.Doc) {
		text := cmd.String()
		isWrite := !cmd.Get("writeConcern").Missing() && (name != "findAndModify" || strings.Contains(text, "runs"))
		if isWrite && (sent.Load() > 0 || strings.Contains(text, `"fenced"`)) && int(sent.Add(1)) == n {
			l.isCut.Store(true)
		}
	})
	r := f.start(l.client, plan, Options{patience: time.Nanosecond})
	r.awaitReady()
	ctx, cancel := context.WithCancel(f.Context())
	asked := make(chan struct{})
	go func() {
		defer close(asked)
		_, _ = Cutover(ctx, f.client, plan, Options{}, time.Minute) // It is killed too.
	}()
	if err := r.wait(); l.isCut.Load() != (err != nil) {
		f.Errorf("died: %t, but the error is %v", l.isCut.Load(), err)
	}
	cancel()
	<-asked
}

// The embedded store forgets its history when it is compacted.
func TestHistoryRunsOut(t *testing.T) {
	t.Parallel()
	t.Run("while following", func(t *testing.T) {
		t.Parallel()
		f := newFixture(t, embedded(t))
		plan := f.town()
		writes := withoutPauses(townWrites())
		var isReady atomic.Bool
		r := f.follow(f.at(func(name string, _ rawbson.Doc) bool { return name == "getMore" && isReady.Load() }, func() {
			f.write(append(writes, `{compact: "users"}`)...)
		}), plan)
		isReady.Store(true)
		r.awaitReady()
		if !strings.Contains(r.said(), "history of changes has run out") {
			t.Errorf("apply said:\n%s", r.said())
		}
		r.cutOver()
		f.likeOffline(plan, (*fixture).town, writes...)
	})
	t.Run("after a crash between the renames", func(t *testing.T) {
		t.Parallel()
		f := newFixture(t, embedded(t))
		plan := f.shop()
		const secondRename = 7
		f.dieInCutover(plan, secondRename)
		write := remove("orders", `{_id: 2}`)
		f.do(write, `{compact: "users"}`)
		r := f.start(f.client, plan, Options{})
		if err := r.wait(); err != nil || len(r.result.Warnings) != 1 || !strings.Contains(r.result.Warnings[0], `"users"`) {
			t.Errorf("got %q, %v", r.result.Warnings, err)
		}
		f.likeOffline(plan, (*fixture).shop, write)
	})
}
