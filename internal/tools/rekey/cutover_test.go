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
		f.follow(f.at(renamingOnto("orders"), func() {
			_, err := f.db.Collection("users").InsertOne(f.Context(), bson.M{"nick": "early"})
			if err == nil || !strings.Contains(err.Error(), "run 'dozen rekey cutover PLAN' again") {
				f.Errorf("a fenced writer is not told what to run: %v", err)
			}
		}), plan).cutOver()
	},
	"old ids are refused until finish": func(f *fixture) {
		f.do(`{create: "users", validator: {nick: {$exists: true}}}`)
		plan := f.town()
		f.follow(f.client, plan).cutOver()
		const id = "507f1f77bcf86cd799439012"
		old := []string{
			insert("users", `{_id: "eve@example.com", nick: "eve"}`),
			insert("users", `{nick: "e", boss: "ann@example.com"}`),
			insert("orders", `{user: "ann@example.com"}`), insert("orders", `{seen: [1, "ann@example.com"]}`),
			insert("orders", `{lines: [{by: {$ref: "users", $id: "ann@example.com"}}]}`),
			insert("orders", `{votes: {"ann@example.com": 1}}`),
			update("orders", `{_id: 3}`, `{$set: {user: "ann@example.com"}}`),
			insert("profiles", `{_id: "bob@example.com"}`),
			insert("members", `{_id: {org: 2, user: "bob@example.com"}}`),
			insert("log", `{what: "user:bob@example.com"}`), insert("notes", `{on: "bob@example.com", onType: "User"}`),
		}
		f.invalid(old...)
		f.invalid(insert("users", `{lacks: "a nick"}`))
		f.do(insert("users", `{nick: "new", boss: null, was: "new@example.com"}`),
			insert("orders", `{user: ObjectId("`+id+`"), votes: {"`+id+`": 1},
				lines: [{by: {$ref: "bots", $id: "b@x"}}]}`),
			update("orders", `{user: "gone@example.com"}`, `{$set: {qty: 5}}`),
			insert("log", `{what: "user:`+id+`"}, {what: "login"}`),
			insert("notes", `{on: "bob@example.com", onType: "Order"}`))
		f.steps(plan, finish)
		f.do(old...)
		f.invalid(insert("users", `{lacks: "a nick"}`))
	},
	"a document with a dangling old id accepts no more": func(f *fixture) {
		plan := f.town()
		f.insert("log", `{_id: 2, what: "user:gone@example.com"}`)
		r := f.follow(f.client, plan)
		f.insert("orders", `{_id: 4, seen: ["gone@example.com"], votes: {"gone@example.com": 1},
			lines: [7, {by: {$ref: "users", $id: "gone@example.com"}}]}`)
		f.insert("notes", `{_id: 3, on: "gone@example.com", onType: "User"}`)
		r.cutOver()
		f.invalid(insert("orders", `{user: "gone@example.com"}`),
			update("orders", `{_id: 2}`, `{$set: {user: ["gone@example.com", "ann@example.com"]}}`),
			update("orders", `{_id: 2}`, `{$set: {seen: ["gone@example.com"]}}`),
			update("orders", `{_id: 4}`, `{$push: {seen: "ann@example.com"}}`),
			update("orders", `{_id: 4}`, `{$set: {votes: {"gone@example.com": 1, "ann@example.com": 1}}}`),
			update("orders", `{_id: 4}`, `{$push: {lines: {by: {$ref: "users", $id: "ann@example.com"}}}}`),
			update("log", `{_id: 2}`, `{$set: {what: ["user:gone@example.com", "user:ann@example.com"]}}`),
			update("notes", `{_id: 3}`, `{$set: {on: ["gone@example.com", "ann@example.com"]}}`))
		f.do(update("orders", `{_id: 2}`, `{$set: {qty: 5}}`),
			update("orders", `{_id: 4}`, `{$push: {seen: ObjectId("507f1f77bcf86cd799439012")}, $unset: {votes: 1}}`),
			update("orders", `{_id: 4}`, `{$push: {lines: {by: {$ref: "bots", $id: "b@x"}}}}`),
			update("log", `{_id: 2}`, `{$set: {n: 1}}`), update("notes", `{_id: 3}`, `{$set: {n: 1}}`))
	},
	"finish keeps the mapping while an old id that got past the guard needs it": func(f *fixture) {
		plan := f.town()
		f.insert("orders", `{_id: "unlisted", user: "gone@example.com"}`)
		f.follow(f.client, plan).cutOver()
		mapping := f.mapping(plan)
		f.do(update("orders", `{_id: 2}`, `{$set: {user: "ann@example.com"}}`),
			update("orders", `{_id: "unlisted"}`, `{$set: {user: "bob@example.com"}}`))
		f.refuses(finish, plan, "old ids were written to orders.user (2 values)")
		f.same(f.mapping(plan), mapping)
		f.invalid(insert("orders", `{user: "ann@example.com"}`))
		f.do(update("orders", `{_id: 2}`, `{$set: {user: null}}`), remove("orders", `{_id: "unlisted"}`))
		f.steps(plan, finish)
	},
	"finish can be forced past such an id": func(f *fixture) {
		plan := f.shop()
		f.follow(f.client, plan).cutOver()
		f.do(update("orders", `{_id: 2}`, `{$set: {user: "ann@example.com"}}`))
		forced := alone
		forced.Force = true
		finished, err := Finish(f.Context(), f.client, plan, forced)
		f.must(err)
		const want = "orders.user, where they were ambiguous or written after apply (1 value)"
		if !slices.Contains(finished.Remains, want) {
			f.Errorf("got %q", finished.Remains)
		}
	},
	"a validator cannot confirm a guess at a dangling old id": func(f *fixture) {
		plan := f.town()
		f.insert("profiles", `{_id: "gone@example.com"}`)
		f.insert("orders", `{_id: 4155550123, user: "gone@example.com"}`)
		r := f.follow(f.client, plan)
		r.cutOver()
		f.same(slices.Sorted(slices.Values(r.result.Online.Unlisted)), []string{"orders", "profiles"})
		// A right guess and a wrong one fare alike.
		f.do(update("orders", `{_id: 2}`, `{$set: {user: "other@example.com"}}`),
			update("orders", `{_id: 2}`, `{$set: {user: "gone@example.com"}}`),
			update("profiles", `{_id: "gone@example.com"}`, `{$set: {n: 1}}`),
			`{delete: "profiles", deletes: [{q: {_id: "gone@example.com"}, limit: 1}]}`,
			`{delete: "orders", deletes: [{q: {_id: 4155550123}, limit: 1}]}`)
		f.invalid(insert("profiles", `{_id: "gone@example.com"}`), insert("profiles", `{_id: "other@example.com"}`),
			insert("orders", `{_id: 4155550123, user: "gone@example.com"}`))
		f.optionsLack("example")
	},
	"an id before another in a text stays out of the validator": func(f *fixture) {
		f.insert("users", `{_id: "+14155550123"}, {_id: "+14155550199"}`)
		f.insert("chats", `{_id: 1, between: "+14155550123:+14155550199"}`)
		r := f.follow(f.client, f.planWith(Request{Collection: "users"}, rewriting("chats")))
		r.cutOver()
		f.optionsLack("415555")
		f.same(r.result.Online.Unguarded, []string{"chats.between"})
	},
	"too many dangling old ids are reported": func(f *fixture) {
		plan := f.shop()
		f.insert("orders", strings.Repeat(`{user: "gone@example.com"},`, maxDangling))
		f.insert("orders", `{_id: "last", user: "gone@example.com"}`)
		r := f.follow(f.client, plan)
		r.cutOver()
		f.same(r.result.Online.Unlisted, []string{"orders"})
		f.do(update("orders", `{_id: 2}`, `{$set: {qty: 5}}`), update("orders", `{_id: "last"}`, `{$set: {qty: 5}}`))
	},
	"a validator that is set just before the fence is kept": func(f *fixture) {
		plan := f.shop()
		fencing := func(name string, cmd rawbson.Doc) bool {
			return name == "collMod" && cmd.First().Text() == "orders" && !cmd.Get("validator").Missing()
		}
		r := f.follow(f.at(fencing, func() { f.write(`{collMod: "orders", validator: {qty: {$ne: 0}}}`) }), plan)
		r.cutOver()
		f.invalid(insert("orders", `{qty: 0}`))
	},
	"a wait beyond the point of no return is explained": func(f *fixture) {
		plan := f.shop()
		release := make(chan struct{})
		r := f.follow(f.at(renamingOnto("orders"), func() { <-release }), plan)
		explained := Options{Notef: func(format string, args ...any) {
			if fmt.Sprintf(format, args...) == swapIsWaiting {
				r.awaitNote(swapIsWaiting)
				close(release)
			}
		}}
		r.withLeastLimit(func(limit time.Duration) error {
			_, err := Cutover(f.Context(), f.client, plan, explained, limit)
			return err
		})
		f.must(r.wait())
	},
	"old ids of other kinds are refused": func(f *fixture) {
		const (
			oid    = `ObjectId("507f1f77bcf86cd799439011")`
			uuid   = `UUID("3b241101-e2bb-4255-8caf-4136c566a962")`
			legacy = `BinData(3, "OyQRAeK7QlWMr0E2xWapYg==")`
		)
		for _, c := range []struct {
			request                Request
			id, doc, old, accepted string
			unguarded              []string
		}{
			{
				Request{To: ToObjectID}, `7`,
				`{a: {on: 7, kind: "User"}, seats: {"7": 7}, key: "user:7", say: "see user #7"}`,
				`{a: {on: 8, kind: "User"}}|{a: [{on: 8.0, kind: "User"}]}|{seats: {"8": null}}|{key: "user:8"}`,
				`{a: {on: 8, kind: "Team"}, key: "team:8", say: "see user #8", count: 8}`, []string{"refs.say"},
			},
			{
				Request{To: ToObjectID}, `"ann@example.com"`, `{key: "user\u0000ann@example.com"}`,
				`{key: "user\u0000bob@example.com"}`, `{key: "user"}`, nil,
			},
			{Request{To: ToString}, oid, `{by: ` + oid + `}`, `{by: ` + oid + `}`, `{by: "any text"}`, nil},
			{Request{To: ToUUID}, `{k: "ann"}`, `{by: {k: "ann"}}`, `{by: {k: 1}}`, `{by: ` + uuid + `}`, nil},
			{
				Request{To: ToUUID, LegacyUUID: "python"}, legacy, `{by: ` + legacy + `}`,
				`{by: ` + legacy + `}`, `{by: ` + uuid + `}`, nil,
			},
		} {
			f := newFixture(f.T, f.uri)
			f.insert("users", `{_id: `+c.id+`}`)
			f.insert("refs", c.doc)
			c.request.Collection = "users"
			r := f.follow(f.client, f.planWith(c.request, rewriting("refs")))
			r.cutOver()
			f.invalid(insert("users", `{_id: `+c.id+`}`))
			for old := range strings.SplitSeq(c.old, "|") {
				f.invalid(insert("refs", old))
			}
			f.write(insert("refs", c.accepted))
			f.same(r.result.Online.Unguarded, c.unguarded)
		}
	},
	"finish leaves a validator that was added beside the guard": func(f *fixture) {
		plan := f.shop()
		f.follow(f.client, plan).cutOver()
		listed, err := f.list(f.Context())
		f.must(err)
		orders, _ := listed.get(namespace{Collection: "orders"})
		both := bson.M{"$and": bson.A{bson.Raw(orders.Options.Get("validator").Doc()), bson.M{"qty": bson.M{"$ne": 0}}}}
		collMod := bson.D{{Key: "collMod", Value: "orders"}, {Key: "validator", Value: both}}
		f.must(f.db.RunCommand(f.Context(), collMod).Err())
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
			insert("orders", `{_id: 4, user: "eve@example.com"}`),
			insert("users", `{_id: "eve@example.com", nick: "eve"}`),
		}
		for _, write := range writes {
			f.must(f.attempt(mongo.NewSessionContext(f.Context(), session), write))
		}
		f.wantError(r.tryCutover(300*time.Millisecond), "time limit")
		if listed := strings.Join(f.everything(), "\n"); strings.Contains(listed, "\nusers options {\"") {
			f.Errorf("the declined cut-over has left a trace:\n%s", listed)
		}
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
			if name == "collMod" && !cmd.Get("validator").Missing() {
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
		early := func() { _, err = Cutover(f.Context(), f.client, plan, Options{}, time.Minute) }
		f.follow(f.at(copyingInto("users"), early), plan).cutOver()
		f.wantError(err, "have not caught up")
		again, err := Cutover(f.Context(), f.client, plan, Options{}, time.Minute)
		r := f.start(f.client, plan, Options{})
		if err != nil || r.wait() != nil || !again.Already || !r.result.Already {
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
	const writes = 22 // a few more than a cut-over of two collections has
	ways := []func(*fixture, *Plan){
		func(f *fixture, plan *Plan) { // cutover, and then apply if that has only lifted the fence
			impatient := Options{lease: 200 * time.Millisecond}
			if _, err := Cutover(f.Context(), f.client, plan, impatient, time.Minute); err != nil {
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
		reading := func(name string, _ rawbson.Doc) bool { return name == "getMore" && isReady.Load() }
		r := f.follow(f.at(reading, func() { f.write(append(writes, `{compact: "users"}`)...) }), plan)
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
		const secondRename = 11
		f.dieInCutover(plan, secondRename)
		write := remove("orders", `{_id: 2}`)
		f.do(write, `{compact: "users"}`)
		r := f.start(f.client, plan, Options{})
		err := r.wait()
		if err != nil || len(r.result.Warnings) != 1 || !strings.Contains(r.result.Warnings[0], `"users"`) {
			t.Errorf("got %q, %v", r.result.Warnings, err)
		}
		f.likeOffline(plan, (*fixture).shop, write)
	})
}

// optionsLack checks that the options of no collection, and so no validator, hold a text.
func (f *fixture) optionsLack(text string) {
	f.Helper()
	for _, line := range f.everything() {
		if strings.Fields(line)[1] == "options" && strings.Contains(line, text) {
			f.Errorf("a validator gives an id away: %s", line)
		}
	}
}
