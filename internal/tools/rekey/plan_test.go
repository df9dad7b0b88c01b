package rekey

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// decides checks the fields of a plan, each as a mark, its spelling, and "MATCHES/DANGLING". The mark is + for
// rewrite, - for leave, and for an undecided place ?+ or ?- with the suggestion.
func (f *fixture) decides(plan *Plan, want ...string) {
	f.Helper()
	var got []string
	marks, spelled := map[bool]string{true: "+", false: "-"}, spell(plan.Fields)
	for _, field := range plan.Fields {
		mark := marks[field.rewrites()]
		if field.Rewrite == nil {
			mark = "?" + marks[field.Suggest]
		}
		got = append(got, fmt.Sprintf("%s %s %d/%d", mark, spelled[field.place()], field.Matches, field.Dangling))
	}
	f.same(got, want)
}

func (f *fixture) depends(plan *Plan, want ...string) {
	f.Helper()
	var got []string
	for _, d := range plan.Dependents {
		got = append(got, d.String())
	}
	f.same(got, want)
}

func (f *fixture) refusesPlan(r Request, text string) {
	f.Helper()
	_, err := f.tryPlan(r, asSuggested)
	f.wantError(err, text)
}

// planCases test MakePlan, on the embedded store and on mongod.
var planCases = map[string]func(*fixture){
	"indexes that depend on the old values are named": func(f *fixture) {
		f.shop()
		f.do(`{createIndexes: "orders", indexes: [{key: {user: 1, qty: 1}, name: "both"}, {key: {user: 1},
			name: "plain"},
			{key: {qty: 1}, name: "some", partialFilterExpression: {user: {$exists: true}}},
			{key: {qty: 1, until: 1}, name: "apart"}, {key: {"votes.secret": 1}, name: "votes.secret_1"}]}`)
		plan := f.plan(Request{Collection: "users"})
		slices.SortFunc(plan.Dependents, func(a, b Dependent) int { return strings.Compare(a.Name, b.Name) })
		f.depends(plan, "the compound index both of orders", "the partial index some of orders",
			"the index v****.******_* of orders")
	},
	"legacy UUIDs keep their values": func(f *fixture) {
		const uuid = "00112233-4455-6677-8899-aabbccddeeff"
		for order, legacy := range map[links.UUIDOrder]string{
			links.CSharpOrder: "MyIRAFVEd2aImaq7zN3u/w==", links.JavaOrder: "d2ZVRDMiEQD/7t3Mu6qZiA==",
			links.PythonOrder: "ABEiM0RVZneImaq7zN3u/w==",
		} {
			f := newFixture(f.T, f.uri)
			f.insert("users", `{_id: BinData(3, "`+legacy+`")}`)
			f.insert("orders", `{_id: 1, a: BinData(3, "`+legacy+`"), b: "`+uuid+`"}`)
			f.refusesPlan(Request{Collection: "users", To: ToUUID}, "--legacy-uuid")
			f.refusesPlan(Request{Collection: "users", To: ToString}, "--legacy-uuid")
			f.steps(f.planWith(Request{Collection: "users", To: ToUUID, LegacyUUID: order}, Answers{}), apply, finish)
			f.holds(f.everything(), "users document", `{_id: UUID("`+uuid+`")}`)
			f.holds(f.everything(), "orders document", `{_id: 1, a: UUID("`+uuid+`"), b: UUID("`+uuid+`")}`)
		}
	},
	"two ids would become one": func(f *fixture) {
		f.insert("a", `{_id: "507f1f77bcf86cd799439011"}, {_id: ObjectId("507f1f77bcf86cd799439011")}`)
		f.insert("b", `{_id: "507f1f77bcf86cd799439011"}, {_id: "507F1F77BCF86CD799439011"}`)
		f.insert("c", `{_id: 7}, {_id: "7"}`)
		for _, r := range []Request{
			{Collection: "a"}, {Collection: "a", To: ToString}, {Collection: "b"}, {Collection: "c", To: ToString},
		} {
			f.refusesPlan(r, "would become one")
		}
	},
	"a document would pass 16 MiB": func(f *fixture) {
		const overhead, growth = 24, 8 // of {_id: 1, pad: ""}, and from an int to an ObjectId
		for name, size := range map[string]int{
			"fits": rawbson.MaxSize - growth, "grows": rawbson.MaxSize - growth + 1,
		} {
			_, err := f.db.Collection(name).InsertOne(f.Context(),
				bson.D{{Key: "_id", Value: 1}, {Key: "pad", Value: strings.Repeat("x", size-overhead)}})
			f.must(err)
		}
		f.refusesPlan(Request{Collection: "grows"}, "16777217 bytes, past the limit")
		f.do(`{drop: "grows"}`)
		f.steps(f.plan(Request{Collection: "fits"}), apply)
	},
	"the keep-as field holds something else": func(f *fixture) {
		f.insert("users", `{_id: "ann@example.com", same: "ann@example.com", other: null},
			{same: "new@example.com", taken: "ann@example.com", twice: 1}, {twice: 1.0}`)
		for _, field := range []string{"other", "taken", "twice"} {
			f.refusesPlan(Request{Collection: "users", KeepAs: field}, "already holds something else")
		}
		f.do(`{createIndexes: "users", indexes: [{key: {same: 1}, name: "same_1"}]}`)
		f.steps(f.plan(Request{Collection: "users", KeepAs: "same"}), apply)
	},
	"an empty timestamp": func(f *fixture) {
		f.insert("a", `{_id: Timestamp(0, 0)}`)
		f.refusesPlan(Request{Collection: "a", KeepAs: "was"}, "cannot be copied faithfully")
		f.insert("b", `{_id: 1}`)
		f.do(`{update: "b", updates: [{q: {}, u: {$set: {t: Timestamp(0, 0)}}}]}`)
		f.refusesPlan(Request{Collection: "b"}, `Timestamp(0, 0) in "t"`)
	},
	"secret tokens": func(f *fixture) {
		f.insert("password_resets", `{_id: "k8Zq2LmW9xTb4RvN7cYd"}`)
		f.refusesPlan(Request{Collection: "password_resets"}, "secret tokens")
		f.plan(Request{Collection: "password_resets", To: ToUUID})
		f.plan(Request{Collection: "password_resets", AllowGuessable: true})
	},
	"bad requests": func(f *fixture) {
		f.insert("users", `{_id: 1}`)
		for text, r := range map[string]Request{
			"there is no collection":       {Collection: "user"},
			"belongs to the server":        {Collection: "system.views"},
			"want objectid, string":        {Collection: "users", To: "int"},
			"want a top-level field":       {Collection: "users", KeepAs: "a.b"},
			"needs --to objectid":          {Collection: "users", To: ToUUID, TimeFrom: "at"},
			"a date of birth":              {Collection: "users", TimeFrom: "birthDate"},
			"no document that gets a new ": {Collection: "users", TimeFrom: "at"},
		} {
			f.refusesPlan(r, text)
		}
		for _, path := range []string{"userdob", "bornOn", "profile.bday", "Geburtsdatum", "date_naissance"} {
			f.refusesPlan(Request{Collection: "users", TimeFrom: path}, "a date of birth")
		}
		_, err := f.tryPlan(Request{Collection: "users"}, leaving("nothing"))
		f.wantError(err, "no such collection or field")
	},
}

const goodPlan = `{"version": 1, "id": "0123abcd", "database": "d", "collection": "c", "to": "uuid", "keepAs": "was",
	"fields": [{"collection": "c", "path": "boss", "form": "value", "rewrite": true}]}`

func TestReadPlanRefuses(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{`"version": 1`, `"version": 3, "more": 1`, "use a newer dozen"},
		{`"version": 1,`, ``, `no valid "version"`},
		{`true`, `yes`, "line 2"},
		{`true`, `"no"`, "rewrite"},
		{`"rewrite"`, `"rewite"`, `unknown field "rewite"`},
		{`0123abcd`, `0123abcd.`, `"id" must be`},
		{`"value"`, `"values"`, `"form" of value, dbref, key or text`},
		{`"boss"`, `"_id.a"`, "the _id that the plan replaces"},
		{`"boss"`, `"was"`, "--keep-as field"},
		{`true}`, `true}, {"collection": "c", "path": "boss", "form": "value"}`, "listed twice"},
	} {
		_, err := ReadPlan(strings.NewReader(strings.Replace(goodPlan, c.from, c.to, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %q", c.to, err, c.want)
		}
	}
}

func TestReadPlanWithAByteOrderMark(t *testing.T) {
	if plan, err := ReadPlan(strings.NewReader("\ufeff" + goodPlan)); err != nil || !plan.Fields[0].rewrites() {
		t.Errorf("got %+v, %v", plan, err)
	}
}

func FuzzReadPlan(f *testing.F) {
	f.Add(goodPlan)
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := ReadPlan(strings.NewReader(text))
		if err != nil {
			return
		}
		var file bytes.Buffer
		if err := plan.Write(&file); err != nil {
			t.Fatal(err)
		}
		written := file.String()
		again, err := ReadPlan(&file)
		if err == nil {
			err = again.Write(&file)
		}
		if err != nil || file.String() != written {
			t.Errorf("%s came back as %s, %v", written, &file, err)
		}
	})
}
