package guard

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/dozen/dozen/dozentest"
)

func TestEmbedded(t *testing.T) { runCases(t, dozentest.New(t).Client()) }

var cases = map[string]func(*fixture){
	"shapes of ids":             testShapes,
	"references":                testReferences,
	"references to UUIDs":       testUUIDReferences,
	"references that are text":  testSpelledReferences,
	"guesses are left out":      testGuesses,
	"present documents fail":    testFailures,
	"beside other validators":   testBesideOthers,
	"levels and actions":        testLevels,
	"what cannot be guarded":    testUnguardable,
	"a write during the search": testWriteDuringSearch,
}

const (
	address = `"ann@example.com"`
	zeroID  = `ObjectId("000000000000000000000000")`
	nilUUID = `UUID("00000000-0000-0000-0000-000000000000")`
)

func testShapes(f *fixture) {
	alwaysBad := []string{`""`, `"null"`, `" Undefined "`, `"[object Object]"`, `null`, `NaN`, zeroID, nilUUID,
		`"000000000000000000000000"`, `"00000000-0000-0000-0000-000000000000"`}
	for i, c := range []struct{ present, good, bad []string }{
		{[]string{"#1"}, []string{"#2"}, []string{address, "%2", "7", "@1"}},
		{[]string{"@1"}, []string{"@2"},
			[]string{"~2", "#1", `BinData(3, "MTIzNDU2Nzg5MDEyMzQ1Ng==")`, `BinData(0, "YQ==")`}},
		{[]string{"1", "NumberLong(2)"}, []string{"3.0", "0", `NumberLong("9007199254740993")`},
			[]string{`"4"`, "4.5"}},
		{[]string{"1.5"}, []string{"2"}, []string{`"4"`}},
		{[]string{"~1"}, []string{"~2"}, []string{address, "%1", `"x"`, `"507F1F77-BCF8-4CD7-9943-901000000001"`,
			`"507f1f77-bcf8-4cd7-9943-901000000001\n"`}},
		{[]string{"%1"}, []string{"%2"}, []string{address, "#2", `"x"`}},
		{[]string{`"d41d8cd98f00b204e9800998ecf8427e"`}, []string{`"a41d8cd98f00b204e9800998ecf8427e"`},
			[]string{"%1"}},
		{[]string{`"sku-1"`, "~1"}, []string{`"Any other"`, `"nullable"`, `"lib@v1.2.3"`},
			[]string{address, `"mailto:a@example.org"`, "%1", `"ObjectId('507f1f77bcf86cd799439011')"`, "7"}},
		{[]string{address}, []string{`"bob@example.org"`}, []string{"%1", `"bob"`}},
		{[]string{`ISODate("2020-01-01")`}, []string{`ISODate("2021-01-01")`}, []string{`"2021-01-01"`}},
		{[]string{`{org: 1, user: #1, plan: "none"}`, `{org: null, user: #2}`}, []string{`{org: 2, user: #3, more: 1}`},
			[]string{`{org: 1, user: %1}`, `{org: 1}`, `{org: 1, user: null}`, `{org: "1", user: #1}`}},
	} {
		name := fmt.Sprint("c", i)
		each := func(check func(string, ...string), ids []string) {
			for _, id := range ids {
				check(name, "{_id: "+id+"}")
			}
		}
		each(f.accepts, c.present)
		f.install(Request{Collection: name})
		each(f.accepts, c.good)
		each(f.refuses, append(c.bad, alwaysBad...))
	}
}

func testReferences(f *fixture) {
	f.accepts("users", `{_id: #1}`, `{_id: #2, boss: #1}`)
	f.accepts("projects", `{_id: 1}`)
	f.accepts("profiles", `{_id: #1}`)
	f.accepts("orders",
		`{user: #1, seen: [#1, #2], lines: [{by: {id: #2}}], owner: {$ref: "users", $id: #1}, seats: {"12": #1}}`,
		`{user: null, any: {$ref: "users", $id: #1}}`, `{any: "nobody", log: "by 507f1f77bcf86cd799439011 today"}`)
	f.accepts("notes", `{on: #1, onType: "User"}`, `{on: 1, onType: "Project"}`)
	f.wantText(f.install(Request{}), "orders.log:text")

	f.accepts("orders", `{}`, `{user: #9, seen: [], lines: null, owner: null}`,
		`{seen: [null, #3], lines: [{}, {by: 1}]}`,
		`{owner: {$ref: "projects", $id: 1}}`, `{owner: {$ref: "users", $id: 1, $db: "other"}}`, `{any: "x", log: ""}`)
	f.accepts("notes", `{on: 2, onType: "Project"}`, `{on: #2, onType: "User"}`, `{on: "x", onType: "New"}`)
	for _, bad := range []string{address, "%1", zeroID, `""`, "7"} {
		f.refuses("users", `{boss: `+bad+`}`)
		f.refuses("profiles", `{_id: `+bad+`}`)
		f.refuses("notes", `{on: `+bad+`, onType: "User"}`)
		f.refuses("orders", `{user: `+bad+`}`, `{seen: [#1, `+bad+`]}`, `{lines: [{}, {by: {id: `+bad+`}}]}`,
			`{owner: `+bad+`}`, `{owner: {$ref: "users", $id: `+bad+`}}`, `{any: [{$ref: "users", $id: `+bad+`}]}`,
			`{seats: {"13": `+bad+`}}`)
	}
	if err := f.try(`{update: "orders", updates: [{q: {}, u: {$push: {seen: %1}}}]}`); err == nil {
		f.Error("an update wrote an ObjectId as text")
	}
}

func testUUIDReferences(f *fixture) {
	f.accepts("users", `{_id: @1}`)
	f.accepts("orders", `{lines: [{users: [@1]}]}`)
	f.install(Request{})
	f.accepts("orders", `{lines: [{users: [@2, null]}]}`, `{}`)
	f.refuses("orders", `{lines: [{users: [@1, ~1]}]}`, `{lines: [{users: [@1, `+nilUUID+`]}]}`,
		`{lines: [{users: [@1, BinData(3, "MTIzNDU2Nzg5MDEyMzQ1Ng==")]}]}`)
	f.remove("users")
	f.wantValidators("orders \"\"\nusers \"\"\n")
}

func testSpelledReferences(f *fixture) {
	f.accepts("users", `{_id: #1}`)
	f.accepts("orders", `{userId: %1}`)
	f.install(Request{})
	f.accepts("orders", `{userId: %2}`)
	f.refuses("orders", `{userId: #1}`, `{userId: "undefined"}`)
}

func testGuesses(f *fixture) {
	f.accepts("users", `{_id: 1}`, `{_id: 2}`)
	f.accepts("orders", `{userId: 1, quantity: 2}`)
	f.do(`{create: "carts"}`)
	f.wantText(f.install(Request{}), "orders.quantity", "add: --include orders.userId\n")
	f.accepts("orders", `{quantity: 0.5}`)

	f.install(Request{Include: []string{"orders.userId", "carts.user"}})
	f.refuses("orders", `{userId: "1"}`)
	f.refuses("carts", `{user: "1"}`)
	installed := f.validators()
	f.install(Request{})
	f.wantValidators(installed)

	f.install(Request{Leave: []string{"orders", "carts.user"}})
	f.accepts("orders", `{userId: "1"}`)
	f.accepts("carts", `{user: "1"}`)
	f.wantRefusal(Request{Include: []string{"order.userId"}}, "want COLLECTION.PATH")
	f.wantRefusal(Request{Leave: []string{"orders.userID"}}, "no such place")
	f.wantRefusal(Request{Leave: []string{"users._id"}}, "no such place")
}

func testFailures(f *fixture) {
	f.accepts("users", `{_id: #1}`, `{_id: #2}`)
	f.accepts("orders", `{user: #1}`, `{user: #2}`, `{user: %1}`, `{user: ""}`)
	f.wantRefusal(Request{}, "2 documents would fail, since orders.user is not an ObjectId")
	f.wantText(f.install(Request{Leave: []string{"orders.user"}}), "--leave names it")
	for i, odd := range []string{address, "%1", `"null"`, "7"} {
		name := fmt.Sprint("c", i)
		f.accepts(name, `{_id: "a"}`, `{_id: "b"}`, `{_id: `+odd+`}`)
		f.wantRefusal(Request{Collection: name}, "1 document would fail")
	}
}

func testBesideOthers(f *fixture) {
	for i, own := range []string{
		`{}`, `{n: {$gte: NumberLong(0)}}`, `{$and: [{n: {$gte: 0}}]}`, `{$and: [{n: {$gte: 0}}, {}]}`,
		`{$jsonSchema: {title: "Mine", properties: {n: {minimum: 0}}}, $nor: [{n: 5}]}`,
	} {
		name := fmt.Sprint("c", i)
		f.do(fmt.Sprintf(`{create: %q, validator: %s}`, name, own))
		f.accepts(name, `{user: #1, team: @1, n: 1}`)
	}
	f.accepts("users", `{_id: #1}`)
	f.accepts("teams", `{_id: @1}`)
	before := f.validators()
	f.install(Request{Collection: "teams"})
	ofTeams := f.validators()
	f.install(Request{})
	for _, name := range []string{"users", "teams"} {
		if _, changed, err := f.tryInstall(Request{Collection: name}); err != nil || changed != nil {
			f.Errorf("again for %s: changed %v, error %v", name, changed, err)
		}
	}
	f.refuses("c4", `{n: -1}`, `{n: 5}`, `{user: 1}`, `{team: 1}`)
	f.remove("users")
	f.wantValidators(ofTeams)
	f.install(Request{})
	f.remove("teams")
	f.refuses("c1", `{user: 1, n: 1}`)
	f.remove("users")
	f.wantValidators(before)

	// A condition that has been written into the guard's own document stays, and the collection may be gone.
	f.do(`{collMod: "c0", validator: {$jsonSchema: {title: "dozen guard of gone", required: ["x"]}, n: 1}}`)
	f.remove("gone")
	f.accepts("c0", `{n: 1}`)
	f.refuses("c0", `{n: 2}`)
}

func testLevels(f *fixture) {
	f.accepts("users", `{_id: #1}`)
	f.accepts("orders", `{user: #1}`)
	f.do(`{collMod: "orders", validator: {n: 1}, validationAction: "warn"}`)
	f.wantRefusal(Request{}, `"orders" has the validationAction "warn"`)
	f.do(`{collMod: "orders", validationAction: "error", validationLevel: "off"}`)
	f.wantRefusal(Request{}, `"orders" has the validationLevel "off"`)
	f.do(`{collMod: "orders", validationLevel: "moderate"}`)
	before := f.options("orders").String()
	summary, _, err := f.tryInstall(Request{})
	f.must(err)
	f.wantText(summary, `"orders" keeps its validationLevel "moderate"`)
	f.refuses("orders", `{user: 1, n: 1}`)
	f.remove("users")
	if after := f.options("orders").String(); after != before {
		f.Errorf("the options are %s, want %s", after, before)
	}
}

func testUnguardable(f *fixture) {
	f.wantRefusal(Request{}, "there is no collection")
	f.do(`{create: "users"}`)
	f.wantRefusal(Request{}, "has no id")
	f.accepts("users", `{_id: #1}`)
	f.do(`{create: "view", viewOn: "users", pipeline: []}`)
	f.wantRefusal(Request{Collection: "view"}, "cannot have a validator")
	f.do(`{create: "series", timeseries: {timeField: "t"}}`)
	f.accepts("series", `{t: ISODate("2020-01-01"), user: #1}`)
	f.wantRefusal(Request{Include: []string{"series.user"}}, "a time series cannot")
	f.wantText(f.install(Request{}), "series.user")
	f.do(`{create: "_rekey.0123.old.users"}`)
	f.wantRefusal(Request{}, "finish or undo it first")
}

func testWriteDuringSearch(f *fixture) {
	f.accepts("users", `{_id: #1}`)
	f.accepts("orders", `{user: #1}`)
	g, err := f.inspect(Request{})
	f.must(err)
	f.accepts("orders", `{user: `+address+`}`)
	f.do(`{collMod: "orders", validator: {n: 1}}`)
	before := f.validators()
	_, err = g.Install(f.Context())
	f.wantError(err, "the validators are as they were")
	f.wantValidators(before)
}

// The profile must count as addresses what the validator refuses as such.
func FuzzIsAddress(f *testing.F) {
	seeds := []string{"a@b.co", "@b.co", "a@.co", "a@b.c", "a @b.co", "a@@b.co", "x a@b@c.org y", "a@1.2.3"}
	for _, seed := range seeds {
		f.Add(seed)
	}
	pattern, unusual := regexp.MustCompile(addressPattern), regexp.MustCompile(`[^ -~]`)
	f.Fuzz(func(t *testing.T, text string) {
		if got := isAddress([]byte(text)); got != pattern.MatchString(text) && !unusual.MatchString(text) {
			t.Errorf("isAddress(%q) = %v", text, got)
		}
	})
}

func FuzzParsePlace(f *testing.F) {
	for _, seed := range []string{"a.x", "a.b.c", "a.on[onType=User]", "a.x:dbref", "a.[=]", "a.:key"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spelling string) {
		if p, ok := parsePlace(spelling, []string{"a", "a.b"}); ok && p.Path == "" {
			t.Errorf("%q gives a place without a path", spelling)
		}
	})
}
