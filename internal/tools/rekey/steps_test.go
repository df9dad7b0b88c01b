package rekey

import (
	"context"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// stepCases test Apply, Undo and Finish, on the embedded store and on mongod.
var stepCases = map[string]func(*fixture){
	"every kind of reference": func(f *fixture) {
		plan := f.shop()
		f.steps(plan, apply)
		got := f.outcome(plan)
		f.holds(got, "users document", `
			{_id: {for: "ann@example.com"}, nick: "ann", login: "ann@example.com", boss: null, was: "ann@example.com"},
			{_id: {for: "bob@example.com"}, nick: "bob", login: "bob@example.com", boss: {for: "ann@example.com"},
			was: "bob@example.com"},
			{_id: ObjectId("507f1f77bcf86cd799439011"), nick: "cy", boss: {for: "ann@example.com"},
			was: "507f1f77bcf86cd799439011"},
			{_id: ObjectId("507f1f77bcf86cd799439012"), nick: "di"}`)
		f.holds(got, "orders document", `
			{_id: 1, user: {for: "ann@example.com"}, seen: [{for: "bob@example.com"},
			ObjectId("507f1f77bcf86cd799439012")], qty: NumberLong(2)},
			{_id: 2, user: "gone@example.com", lines: [{by: {$ref: "users", $id: {for: "bob@example.com"}}}],
			until: ISODate("2100-01-01")},
			{_id: 3, user: ObjectId("507f1f77bcf86cd799439011"), votes: {"<ann@example.com>": 1}}`)
		f.holds(got, "users index", `{v: 2, key: {nick: 1}, name: "nick", unique: true},
			{v: 2, key: {was: 1}, name: "was_1", unique: true, partialFilterExpression: {was: {$exists: true}}}`)
		f.holds(got, "orders index", `{v: 2, key: {until: 1}, name: "until", expireAfterSeconds: 60}`)
		f.insert("users", `{nick: "no old id"}, {nick: "nor here"}`)
	},
	"awkward documents stay byte for byte": func(f *fixture) {
		const rest = `a: 1, a: 2.0, "": -0.0, "x.y": NaN, $z: {$w: [[], {}]}, in: {t: Timestamp(0, 0)}, r: /a/i,
			d: NumberDecimal("1.10")`
		f.insert("users", `{_id: "ann@example.com", `+rest+`}`)
		f.insert("notes", `{_id: 1, "a.b": "ann@example.com", a: {b: "x"}, u: "ann@example.com", u: "ann@example.com"}`)
		plan := f.planWith(Request{Collection: "users"}, rewriting("notes"))
		f.steps(plan, apply)
		f.holds(f.outcome(plan), "users document", `{_id: {for: "ann@example.com"}, `+rest+`}`)
		f.holds(f.outcome(plan), "notes document",
			`{_id: 1, "a.b": {for: "ann@example.com"}, a: {b: "x"}, u: {for: "ann@example.com"},
				u: {for: "ann@example.com"}}`)
	},
	"to string": func(f *fixture) {
		f.insert("items", `{_id: ObjectId("507f1f77bcf86cd799439011")}, {_id: 7}, {_id: "x"}, {_id: 1.5},
			{_id: UUID("3b241101-e2bb-4255-8caf-4136c566a962")}`)
		f.insert("carts", `{_id: 1, items: [ObjectId("507f1f77bcf86cd799439011"), 7.0, "7", "x", 1.5]}`)
		plan := f.planWith(Request{Collection: "items", To: ToString}, rewriting("carts.items"))
		f.steps(plan, apply)
		f.holds(f.outcome(plan), "items document",
			`{_id: "507f1f77bcf86cd799439011"}, {_id: "7"}, {_id: "x"}, {_id: {for: 1.5}},
			{_id: "3b241101-e2bb-4255-8caf-4136c566a962"}`)
		f.holds(f.outcome(plan), "carts document",
			`{_id: 1, items: ["507f1f77bcf86cd799439011", "7", "7", "x", {for: 1.5}]}`)
	},
	"to uuid, from compound ids and ids that differ only in type": func(f *fixture) {
		f.insert("items", `{_id: "3B241101-e2bb-4255-8caf-4136c566a962"}, {_id: {k: 1}}, {_id: 7}, {_id: "7"},
			{_id: null}`)
		f.insert("carts", `{_id: 1, items: [{k: 1.0}, 7, "7", null, "3b241101-e2bb-4255-8caf-4136c566a962"]}`)
		plan := f.planWith(Request{Collection: "items", To: ToUUID}, rewriting("carts.items"))
		f.steps(plan, apply)
		f.holds(f.outcome(plan), "carts document",
			`{_id: 1, items: [{for: {k: 1}}, {for: 7}, {for: "7"}, null,
				UUID("3b241101-e2bb-4255-8caf-4136c566a962")]}`)
	},
	"new ObjectIds are dated, and counters keep their order": func(f *fixture) {
		f.insert("items", `{_id: 1, m: {at: ISODate("2020-01-01")}}, {_id: 2, m: {at: "2020-01-01"}}, {_id: 3,
			m: {at: ISODate("1960-01-01")}}`)
		plan := f.plan(Request{Collection: "items", TimeFrom: "m.at"})
		f.steps(plan, apply)
		lines := f.mapping(plan)
		var ids []string
		for _, line := range lines {
			_, id, _ := strings.Cut(line, `"$oid":"`)
			ids = append(ids, id)
		}
		if plan.IDs.Undated != 1 || !slices.IsSorted(ids) || ids[0][:8] != "5e0be100" || ids[1][:8] != "5e0be100" ||
			ids[2] < "6" {
			f.Errorf("%d undated; mapping %q", plan.IDs.Undated, lines)
		}
	},
	"only references change": func(f *fixture) {
		f.insert("users", `{_id: ObjectId("507f1f77bcf86cd799439011")}`)
		f.insert("orders", `{_id: 1, user: 'ObjectId("507f1f77bcf86cd799439011")'}`)
		plan := f.plan(Request{Collection: "users"})
		f.steps(plan, apply, undo, undo, apply, finish, finish)
		f.holds(f.everything(), "orders document", `{_id: 1, user: ObjectId("507f1f77bcf86cd799439011")}`)
	},
	"with no id to keep, there is no index for it": func(f *fixture) {
		f.insert("users", `{_id: "7", was: 1}, {_id: "8", was: 1, managerId: 7}`)
		f.steps(f.plan(Request{Collection: "users", To: ToString, KeepAs: "was"}), apply, finish)
		f.holds(f.everything(), "users document", `{_id: "7", was: 1}, {_id: "8", was: 1, managerId: "7"}`)
		f.holds(f.everything(), "users index", ``)
	},
	"a partial index that would stop covering its documents": func(f *fixture) {
		plan := f.shop()
		index := func(filter string) {
			f.do(`{createIndexes: "orders", indexes: [{key: {user: 1}, name: "one", unique: true,
				partialFilterExpression: ` + filter + `}]}`)
		}
		for _, filter := range []string{`{user: {$type: "string"}}`, `{$or: [{qty: 9}, {user: "ann@example.com"}]}`} {
			index(filter)
			f.refusesPlan(plan.Request, `the partial index "one" of "orders"`)
			f.refuses(apply, plan, `the partial index "one" of "orders"`)
			f.do(`{dropIndexes: "orders", index: "one"}`)
		}
		index(`{user: {$type: ["string", "objectId"]}}`)
		f.steps(plan, apply)
	},
	"a step that is repeated changes nothing": func(f *fixture) {
		plan := f.shop()
		f.refuses(finish, plan, "has not been applied")
		for _, s := range []step{undo, apply, finish} {
			f.steps(plan, s)
			want := f.everything()
			f.steps(plan, s)
			f.same(f.everything(), want)
		}
		want := f.everything()
		f.steps(plan, apply)
		f.same(f.everything(), want)
		f.refuses(undo, plan, "no originals are kept")
	},
	"a finished plan leaves later ids alone": func(f *fixture) {
		plan := f.shop()
		f.steps(plan, apply, finish)
		f.insert("users", `{_id: "gone@example.com", nick: "back"}`)
		f.refuses(apply, plan, "applied and finished")
		f.refuses(undo, plan, "no originals are kept")
		f.steps(plan, finish)
		f.do(`{delete: "users", deletes: [{q: {}, limit: 0}]}`)
		f.insert("users", `{_id: "a", nick: "a"}, {_id: "b", nick: "b"}, {_id: "c", nick: "c"}, {nick: "d"}`)
		f.refuses(apply, plan, "applied and finished")
	},
	"a plan can be rehearsed on a copy": func(f *fixture) {
		plan, rehearsal := f.shop(), newFixture(f.T, f.uri)
		rehearsal.shop()
		moved := *plan
		moved.Database = rehearsal.home
		rehearsal.steps(&moved, apply, finish)
		f.steps(plan, apply, finish)
	},
	"undo refuses when another collection has a new id": func(f *fixture) {
		plan := f.shop()
		f.steps(plan, apply)
		f.do(`{aggregate: "users", pipeline: [{$project: {_id: "$nick", author: "$_id"}}, {$out: "reviews"}],
			cursor: {}}`)
		f.refuses(undo, plan, `"reviews" has changed since apply`)
		f.do(`{delete: "reviews", deletes: [{q: {_id: {$in: ["ann", "bob"]}}, limit: 0}]}`)
		f.steps(plan, undo) // The other two ids keep their digits.
	},
	"every write asks for a majority, and TTL indexes are suspended at the swap": func(f *fixture) {
		plan := f.shop()
		writes := strings.Fields("insert findAndModify create createIndexes collMod renameCollection drop")
		client := f.watched(func(name string, cmd rawbson.Doc) {
			if slices.Contains(writes, name) && cmd.Get("writeConcern").String() != `{ w: "majority" }` {
				f.Errorf("%s has the write concern %v", name, cmd.Get("writeConcern"))
			}
			if name == "renameCollection" && slices.ContainsFunc(f.everything(), func(line string) bool {
				return strings.Contains(line, `"expireAfterSeconds":{"$numberInt":"60"}`)
			}) {
				f.Error("a TTL index is active")
			}
		})
		f.must(apply(f.Context(), client, plan, alone))
	},
	"an edited plan is obeyed": func(f *fixture) {
		plan := f.shop()
		for i, field := range plan.Fields {
			plan.Fields[i].Rewrite = new(field.Path == "login")
		}
		before := f.everything()
		f.steps(plan, apply)
		got := strings.Join(f.outcome(plan), "\n")
		if !strings.Contains(got, `"login":{"for":"bob@example.com"},"boss":"ann@example.com"`) ||
			!strings.Contains(got, before[0]) {
			f.Error(got)
		}
		plan.Fields[0].Rewrite = new(true)
		f.refuses(apply, plan, "edited since apply began")
		f.steps(plan, undo)
		f.same(f.everything(), before)
	},
	"a stale or misspelt plan is refused": func(f *fixture) {
		plan := f.shop()
		f.insert("users", `{_id: "eve@example.com"}`)
		f.insert("reviews", `{_id: 1, author: "eve@example.com"}`)
		f.refuses(apply, plan, `no valid decision about "reviews.author"`)
		plan.Fields = append(plan.Fields, Field{Collection: "reviews", Path: "author", Rewrite: new(true)},
			Field{Collection: "reviews", Path: "writer", Rewrite: new(true)})
		f.refuses(apply, plan, `"reviews.writer", where no value matches`)
		plan.Fields = plan.Fields[:len(plan.Fields)-1]
		f.steps(plan, apply)
		f.holds(f.outcome(plan), "reviews document", `{_id: 1, author: {for: "eve@example.com"}}`)
	},
	"a place that appears after the plan stops it": func(f *fixture) {
		plan := f.shop()
		for _, doc := range []string{
			`{_id: "ann@example.com"}`, `{a: {$ref: "users", $id: "ann@example.com"}}`, `{a: "see bob@example.com"}`,
			`{a: {"ann@example.com": 1}}`, `{a: "ANN@example.com"}`,
		} {
			f.insert("later", doc)
			f.refuses(apply, plan, `no valid decision about "later.`)
			f.do(`{drop: "later"}`)
		}
		f.dieBefore(apply, plan, "createIndexes", 2)
		f.insert("later", `{a: "ann@example.com"}`)
		f.wantError(f.try(apply, plan), `no valid decision about "later.a"`)
	},
	"a proof that no longer holds stops it": func(f *fixture) {
		f.insert("users", `{_id: ObjectId("507f1f77bcf86cd799439011")}, {_id: "ann@example.com"}`)
		f.insert("orders", `{_id: 1, x: ObjectId("507f1f77bcf86cd799439011")}`)
		plan := f.planWith(Request{Collection: "users", To: ToUUID}, Answers{})
		f.insert("orders", `{_id: 2, x: "ann@example.com"}`)
		f.refuses(apply, plan, `no valid decision about "orders.x"`)
	},
	"a plan of format 1 is applied, and tells of what it could not list": func(f *fixture) {
		f.insert("users", `{_id: "ann@example.com"}`)
		f.insert("notes", `{_id: 1, on: "ann@example.com", onType: "User", text: "by ann@example.com"}`)
		plan, err := ReadPlan(strings.NewReader(`{"version": 1, "id": "0123abcd", "database": "` + f.home + `",
			"collection": "users", "to": "objectid", "ids": {"new": 1}, "skipDatabases": ["*"],
			"fields": [{"collection": "notes", "path": "on", "form": "value", "rewrite": true, "matches": 1}]}`))
		f.must(err)
		result, err := Apply(f.Context(), f.client, plan, alone)
		if err != nil || result.Links != 1 || len(result.Warnings) != 1 ||
			!strings.Contains(result.Warnings[0], "notes.text") {
			f.Fatalf("%+v, %v", result, err)
		}
		f.steps(plan, finish)
		f.insert("users", `{_id: "a"}, {_id: "b"}`)
		f.refuses(apply, plan, "applied and finished")
	},
	"verification finds a link that leads elsewhere": func(f *fixture) {
		for _, collection := range []string{"users", "orders"} {
			f := newFixture(f.T, f.uri)
			plan := f.shop()
			before := f.everything()
			f.dieBefore(apply, plan, "renameCollection", 1)
			f.spoilShadow(plan, collection)
			f.wantError(f.try(apply, plan), "verification failed")
			f.same(f.everything(), before)
		}
	},
	"finish searches for old ids": func(f *fixture) {
		plan := f.shop()
		f.steps(plan, apply)
		f.insert("later", `{a: "to bob@example.com"}`)
		finished, err := Finish(f.Context(), f.client, plan, alone)
		f.must(err)
		f.same(finished.Remains, []string{
			"later.a, which is not in the plan (1 value)", "users.login, which was left alone (2 values)",
			"users.was, the --keep-as field (3 values)",
		})
	},
	"finish names another plan's originals": func(f *fixture) {
		users, orders := f.shop(), f.plan(Request{Collection: "orders"})
		f.steps(orders, apply)
		f.steps(users, apply)
		finished, err := Finish(f.Context(), f.client, users, alone)
		f.must(err)
		var out strings.Builder
		f.must(finished.Summarize(&out, "dozen guard"))
		if !strings.Contains(out.String(), "the originals kept by the rekey of orders") {
			f.Error(&out)
		}
	},
	"references that would collide under a unique index": func(f *fixture) {
		f.insert("users", `{_id: "ann@example.com"}, {_id: "507f1f77bcf86cd799439011"}`)
		f.insert("carts", `{_id: 1, note: "ann@example.com", user: "507f1f77bcf86cd799439011"},
			{_id: 2, note: "ann@example.com", user: ObjectId("507f1f77bcf86cd799439011")}`)
		f.do(`{createIndexes: "carts", indexes: [{key: {note: 1, user: 1}, name: "one", unique: true}]}`)
		f.refuses(apply, f.planWith(Request{Collection: "users"}, leaving("carts.note")), "equal under a unique index")
	},
	"a write before the swap stops it": func(f *fixture) {
		for _, c := range []struct {
			before string
			n      int
			write  string
		}{
			{"create", 1, `{insert: "users", documents: [{_id: "eve@example.com", nick: "eve"}]}`},
			{"create", 1, `{delete: "users", deletes: [{q: {nick: "di"}, limit: 1}]}`},
			{"createIndexes", 2, `{update: "users", updates: [{q: {nick: "ann"}, u: {$set: {nick: "Ann"}}}]}`},
			{"createIndexes", 2, `{createIndexes: "users", indexes: [{key: {boss: 1}, name: "boss"}]}`},
			{"renameCollection", 3, `{insert: "orders", documents: [{_id: 4}]}`},
		} {
			f, calm := newFixture(f.T, f.uri), newFixture(f.T, f.uri)
			client := f.interfering(c.before, c.n, func() { f.do(c.write) })
			f.wantError(apply(f.Context(), client, f.shop(), Options{lease: alone.lease}), "changed during the copy")
			calm.shop()
			calm.do(c.write)
			f.same(f.everything(), calm.everything())
		}
	},
	"writes on both sides of the swap are kept and reported": func(f *fixture) {
		plan := f.shop()
		client := f.interfering("renameCollection", 3, func() {
			f.insert("users", `{_id: 1, nick: "late"}`)
			f.insert("orders", `{_id: "stray"}`)
		})
		result, err := Apply(f.Context(), client, plan, alone)
		if err != nil || len(result.Warnings) != 2 {
			f.Fatalf("%q, %v", result.Warnings, err)
		}
		f.refuses(undo, plan, "has changed since apply")
		f.refuses(finish, plan, "those writes are only in")
		f.do(`{drop: "_rekey.` + plan.ID + `.old.orders"}`)
		f.steps(plan, finish)
	},
	"a write after a kill is copied again": func(f *fixture) {
		plan := f.shop()
		f.dieBefore(apply, plan, "renameCollection", 3)
		f.refuses(finish, plan, "cannot finish yet")
		f.insert("orders", `{_id: 4, user: "bob@example.com"}`)
		f.refuses(undo, plan, "in the middle of the swap")
		f.steps(plan, apply)
		got := strings.Join(f.outcome(plan), "\n")
		if !strings.Contains(got, `"4"},"user":{"for":"bob@example.com"}}`) {
			f.Error(got)
		}
	},
	"a collection made between the renames": func(f *fixture) {
		plan := f.shop()
		f.dieBefore(apply, plan, "renameCollection", 2)
		f.insert("users", `{_id: "eve@example.com"}`)
		f.refuses(apply, plan, "a writer made a new")
		f.refuses(undo, plan, "a writer made a new")
		f.do(`{delete: "users", deletes: [{q: {}, limit: 0}]}`)
		f.steps(plan, apply)
		if n, err := f.count(f.Context(), plan.target()); n != 4 || err != nil {
			f.Errorf("%d users, %v", n, err)
		}
	},
	"undo refuses after a change": func(f *fixture) {
		plan := f.shop()
		f.steps(plan, apply)
		for _, c := range [][2]string{
			{`{insert: "orders", documents: [{_id: 9}]}`, `{delete: "orders", deletes: [{q: {_id: 9}, limit: 1}]}`},
			{`{createIndexes: "users", indexes: [{key: {boss: 1}, name: "boss"}]}`,
				`{dropIndexes: "users", index: "boss"}`},
		} {
			f.do(c[0])
			f.refuses(undo, plan, "has changed since apply")
			f.do(c[1])
		}
		f.do(`{drop: "_rekey.` + plan.ID + `.old.orders"}`)
		f.refuses(undo, plan, `"orders" has lost its original documents`)
	},
	"originals outlive a lost or newer state": func(f *fixture) {
		plan := f.shop()
		f.steps(plan, apply)
		f.do(`{update: "_rekey.state", updates: [{q: {}, u: {$set: {version: 4}}}]}`)
		f.refuses(finish, plan, "format version 4")
		f.do(`{drop: "_rekey.state"}`)
		f.refuses(apply, plan, "has no record of it")
	},
	"two plans": func(f *fixture) {
		users := f.shop()
		again, orders := f.plan(Request{Collection: "users", To: ToUUID}), f.plan(Request{Collection: "orders"})
		before := f.everything()
		f.dieBefore(apply, users, "createIndexes", 1)
		f.refuses(apply, orders, "was interrupted")
		f.steps(users, apply)
		for _, s := range []step{apply, undo, finish} {
			f.refuses(s, again, "rekeyed by another plan")
		}
		f.steps(orders, apply)
		f.refuses(undo, users, "has changed since apply")
		f.steps(orders, undo)
		f.steps(users, undo)
		f.same(f.everything(), before)
	},
	"a second run is refused while the first is alive": func(f *fixture) {
		plan, shared := f.shop(), Options{lease: 3 * time.Second}
		var second error
		client := f.interfering("create", 1, func() { second = apply(f.Context(), f.client, plan, shared) })
		f.must(apply(f.Context(), client, plan, shared))
		f.wantError(second, "another rekey is running")
	},
	"a dead run's lock runs out": func(f *fixture) {
		plan := f.shop()
		f.die(apply, plan, 30)
		f.must(apply(f.Context(), f.client, plan, Options{lease: 300 * time.Millisecond}))
	},
	"a run that was taken for dead writes no more": func(f *fixture) {
		plan := f.shop()
		var want []string
		client := f.interfering("listIndexes", 1, func() {
			f.steps(plan, apply)
			want = f.everything()
		})
		f.wantError(apply(f.Context(), client, plan, alone), errLockLost.Error())
		f.same(f.everything(), want)
	},
	"a run waits for a dead run's last command": func(f *fixture) {
		plan := f.shop()
		f.insert("slow", strings.Repeat("{},", 200))
		lookup := func(as string) bson.M {
			return bson.M{"$lookup": bson.M{"from": "slow", "pipeline": bson.A{}, "as": as}}
		}
		slow := bson.D{{Key: "aggregate", Value: "slow"},
			{Key: "comment", Value: (&session{server: f.server}).comment()},
			{Key: "cursor", Value: bson.M{}}, {Key: "maxTimeMS", Value: 20_000}, {Key: "pipeline", Value: bson.A{
				lookup("a"), bson.M{"$unwind": "$a"}, lookup("b"), bson.M{"$unwind": "$b"},
				lookup("c"), bson.M{"$unwind": "$c"}, bson.M{"$count": "n"},
			}}}
		go f.db.RunCommand(context.Background(), slow)
		opid := f.awaitOp(slow[1].Value.(string))
		waited := false
		o := Options{Exclusive: true, Notef: func(format string, _ ...any) {
			if strings.Contains(format, "last command") {
				current, err := f.readState(f.Context(), "")
				waited = err == nil && len(current.Runs) == 0
				kill := bareCommand("killOp")
				kill.Value("op", opid)
				_, err = f.call(f.Context(), "admin", kill)
				f.must(err)
			}
		}}
		f.must(apply(f.Context(), f.client, plan, o))
		if !waited {
			f.Error("apply did not wait")
		}
	},
}

// spoilShadow stands for a fault in the copy. It exchanges the nicks of two users, or two references
// of an order, in a shadow, and records the fingerprint that such a copy would have.
func (f *fixture) spoilShadow(plan *Plan, collection string) {
	f.must(withSession(f.Context(), f.client, plan, alone, func(s *session) error {
		p := s.run.part(namespace{Collection: collection})
		if collection == "users" {
			f.do(`{update: "` + p.Shadow + `", updates: [{q: {nick: "ann"}, u: {$set: {nick: "_"}}},
				{q: {nick: "bob"}, u: {$set: {nick: "ann"}}}, {q: {nick: "_"}, u: {$set: {nick: "bob"}}}]}`)
		} else {
			f.do(`{update: "` + p.Shadow + `", updates: [{q: {_id: 1},
				u: [{$set: {user: {$first: "$seen"}, seen: ["$user", {$last: "$seen"}]}}]}]}`)
		}
		listed, err := s.listParts(f.Context())
		f.must(err)
		p.After, err = s.fingerprint(f.Context(), listed, p, p.shadow(), nil)
		f.must(err)
		return s.save(f.Context())
	}))
}

// awaitOp returns the opid of the command with a comment, once it is running.
func (f *fixture) awaitOp(comment string) rawbson.Value {
	for range 1000 {
		cmd := bareCommand("currentOp")
		cmd.String("command.comment", comment)
		reply, err := f.call(f.Context(), "admin", cmd)
		f.must(err)
		if op := reply.Get("inprog").Doc().First(); !op.Missing() {
			return op.Doc().Get("opid")
		}
		f.must(sleep(f.Context(), 5*time.Millisecond))
	}
	f.Fatal("the command never began")
	return rawbson.Value{}
}
