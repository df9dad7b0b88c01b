package rekey

import (
	"fmt"
	"strings"
)

var users = Request{Collection: "users"}

// asks checks what a plan without answers says, and that it cannot be applied.
func (f *fixture) asks(r Request, want ...string) {
	f.Helper()
	plan := f.planWith(r, Answers{})
	f.decides(plan, want...)
	f.refuses(apply, plan, "the plan is undecided")
}

// carries applies a plan with some answers, and checks the documents of collections, given in pairs.
func (f *fixture) carries(r Request, answers Answers, want ...string) {
	f.Helper()
	plan := f.planWith(r, answers)
	f.steps(plan, apply)
	for ; len(want) > 0; want = want[2:] {
		f.holds(f.outcome(plan), want[0]+" document", want[1])
	}
	f.steps(plan, undo)
}

const (
	oid1 = `ObjectId("507f1f77bcf86cd799439011")`
	oid2 = `ObjectId("507f1f77bcf86cd799439012")`
)

// linkCases test each kind of link, and what only looks like one, on the embedded store and on mongod.
var linkCases = map[string]func(*fixture){
	"equal values wait for an answer, whatever their names": func(f *fixture) {
		f.insert("users", `{_id: "a@example.com"}, {_id: 7}`)
		f.insert("mail", `{_id: "m", to: "a@example.com", userId: 7, besitzer: 7, n: 8}`)
		f.asks(users, "?- mail.besitzer 1/0", "?- mail.to 1/0", "?+ mail.userId 1/0")
		f.carries(users, rewriting("mail.besitzer"),
			"mail", `{_id: "m", to: "a@example.com", userId: 7, besitzer: {for: 7}, n: 8}`)
		f.carries(users, Answers{Rewrite: []string{"mail"}, Leave: []string{"mail.to"}},
			"mail", `{_id: "m", to: "a@example.com", userId: {for: 7}, besitzer: {for: 7}, n: 8}`)
		_, err := f.tryPlan(users, Answers{Rewrite: []string{"mail.to"}, Leave: []string{"mail.to"}})
		f.wantError(err, "both --rewrite and --leave")
	},
	"a number that would become text may be data too": func(f *fixture) {
		f.insert("levels", `{_id: 40}`)
		f.insert("devices", `{_id: "d", battery: 40}`)
		f.asks(Request{Collection: "levels", To: ToString}, "?- devices.battery 1/0")
	},
	"one match among many is a place": func(f *fixture) {
		f.insert("users", `{_id: "a@example.com"}`)
		f.insert("log", strings.Repeat(`{x: "other"},`, 50)+`{x: "a@example.com"}`)
		f.asks(users, "?- log.x 1/50")
	},
	"proofs need no answer": func(f *fixture) {
		f.insert("users", `{_id: `+oid1+`}, {_id: "3b241101-e2bb-4255-8caf-4136c566a962"}, {_id: 7}`)
		f.insert("x", `{_id: "x", a: `+oid1+`, b: "507f1f77bcf86cd799439011", c: {$ref: "users", $id: 7},
			d: "3b241101-e2bb-4255-8caf-4136c566a962", e: {"507f1f77bcf86cd799439011": true}}`)
		r := Request{Collection: "users", To: ToUUID}
		f.decides(f.planWith(r, Answers{}), "+ x.a 1/0", "+ x.b 1/0", "+ x.c 1/0", "+ x.d 1/0", "+ x.e 1/0")
		f.carries(r, Answers{}, "x",
			`{_id: "x", a: {for: `+oid1+`}, b: {for: `+oid1+`}, c: {$ref: "users", $id: {for: 7}},
			d: UUID("3b241101-e2bb-4255-8caf-4136c566a962"), e: {"<507f1f77bcf86cd799439011>": true}}`)
	},
	"an ObjectId that another collection has is no proof": func(f *fixture) {
		f.insert("users", `{_id: `+oid1+`}`)
		f.insert("profiles", `{_id: `+oid1+`}`)
		f.insert("posts", `{_id: 1, user: `+oid1+`}`)
		f.asks(Request{Collection: "users", To: ToUUID}, "?+ posts.user 1/0", "?+ profiles._id 1/0")
		toString := Request{Collection: "users", To: ToString}
		f.decides(f.planWith(toString, Answers{}), "+ posts.user 1/0", "+ profiles._id 1/0")
		f.decides(f.planWith(toString, Answers{Leave: []string{"profiles"}}), "?+ posts.user 1/0", "- profiles._id 1/0")
	},
	"collections that share an id change together": func(f *fixture) {
		f.insert("users", `{_id: "a@example.com"}`)
		f.insert("profiles", `{_id: "a@example.com", bio: "x"}, {_id: "gone@example.com"}`)
		f.insert("members", `{_id: {org: 1, user: "a@example.com"}}`)
		f.insert("visits", `{_id: "a@example.com/2024"}`)
		f.insert("refs", `{_id: 1, r: [{$ref: "profiles", $id: "a@example.com"}, {$ref: "refs", $id: "a@example.com"},
			{$ref: "members", $id: {org: 1, user: "a@example.com"}}, {$ref: "visits", $id: "a@example.com/2024"}]}`)
		f.asks(users, "?+ members._id.user 1/0", "?+ profiles._id 1/1", "?+ refs.r[$ref=profiles] 1/0",
			"?+ refs.r.$id[$ref=visits] 1/0", "?+ refs.r.$id.user[$ref=members] 1/0", "?+ visits._id 1/0")
		const a = `{for: "a@example.com"}`
		f.carries(users, rewriting("profiles._id", "members._id.user", "visits"),
			"profiles", `{_id: `+a+`, bio: "x"}, {_id: "gone@example.com"}`, "members", `{_id: {org: 1, user: `+a+`}}`,
			"visits", `{_id: "<a@example.com>/2024"}`,
			"refs", `{_id: 1, r: [{$ref: "profiles", $id: `+a+`}, {$ref: "refs", $id: "a@example.com"},
				{$ref: "members", $id: {org: 1, user: `+a+`}}, {$ref: "visits", $id: "<a@example.com>/2024"}]}`)
		f.decides(f.planWith(users, rewriting("refs")), "- members._id.user 1/0", "- profiles._id 1/1",
			"- refs.r[$ref=profiles] 1/0", "- refs.r.$id[$ref=visits] 1/0", "- refs.r.$id.user[$ref=members] 1/0",
			"- visits._id 1/0")
		f.insert("profiles", `{_id: "A@example.com"}`)
		f.refusesPlan(users, `two ids of "profiles" would become one`)
	},
	"a kept id is never overwritten unasked": func(f *fixture) {
		f.insert("users", `{_id: `+oid1+`}, {_id: `+oid2+`}`)
		f.insert("profiles", `{_id: `+oid1+`}`)
		f.steps(f.planWith(Request{Collection: "users", To: ToUUID, KeepAs: "was"}, rewriting()), apply, finish)
		profiles := Request{Collection: "profiles", To: ToUUID}
		f.asks(profiles, "?- users.was 1/1")
		f.decides(f.planWith(profiles, Answers{Rewrite: []string{"users"}}), "?- users.was 1/1")
		f.decides(f.planWith(profiles, rewriting("users.was")), "+ users.was 1/1")
	},
	"map keys": func(f *fixture) {
		f.insert("users", `{_id: "a@example.com"}, {_id: "b_c@example.com"}`)
		f.insert("docs", `{_id: 1, acl: {"a@example．com": "rw", "b_c@example_com": {by: "a@example.com"},
			"z@example.com": 0}},
			{_id: 2, acl: {"A@example%2Ecom": "r"}, "b_c@example.com": "b_c@example.com"}`)
		f.asks(users, "?+ docs.*:key 1/0", "?+ docs.*:value 1/0", "?+ docs.acl 3/1", "?+ docs.acl.*.by 1/0")
		f.carries(users, rewriting("docs"), "docs",
			`{_id: 1, acl: {"<a@example.com>": "rw", "<b_c@example.com>": {by: {for: "a@example.com"}},
				"z@example.com": 0}},
			{_id: 2, acl: {"<a@example.com>": "r"}, "<b_c@example.com>": {for: "b_c@example.com"}}`)
		f.insert("docs", `{_id: 3, acl: {"a@example.com": 1, "A@example.com": 2}}`)
		f.refusesPlan(users, "two keys of a map")
	},
	"a path shows no key": func(f *fixture) {
		f.insert("users", `{_id: "ann"}, {_id: "bob"}, {_id: "owner"}`)
		f.insert("teams", `{_id: 1, bosses: {ann: "bob", bob: "ann", secret: "ann"}, meta: {owner: "ann"},
			seats: {"12B": "ann", "Secret Agent": "bob"}, "2faOwner": "bob"}`)
		f.insert("pets", `{owners: {secretOne: "ann", secretTwo: "bob"}, phones: {"+4915112345": "ann", x: 1}}`)
		for _, key := range []string{"secretA", "secretB", "secretC", "secretD"} {
			f.insert("pets", fmt.Sprintf(`{vets: {%s: {who: "ann"}}, mail: {from: "ann", to: "bob"}}`, key))
		}
		var paths []string
		for _, field := range f.planWith(users, Answers{}).Fields {
			paths = append(paths, field.String())
		}
		f.same(paths, strings.Fields("pets.mail.from pets.mail.to pets.owners.* pets.phones.* pets.vets.*.who "+
			"teams.2faOwner teams.bosses teams.bosses.* teams.meta teams.meta.owner teams.seats.*"))
		f.carries(users, rewriting("teams.bosses.*", "teams.meta.owner", "pets.vets.*.who"), "teams",
			`{_id: 1, bosses: {ann: {for: "bob"}, bob: {for: "ann"}, secret: {for: "ann"}}, meta: {owner: {for: "ann"}},
			seats: {"12B": "ann", "Secret Agent": "bob"}, "2faOwner": "bob"}`)
	},
	"a sibling tells the target apart": func(f *fixture) {
		f.insert("projects", `{_id: 7}`)
		f.insert("tickets", `{_id: "t"}`)
		projects := Request{Collection: "projects"}
		for _, c := range []struct{ doc, place string }{
			{`on: %s, onType: "%s"`, "notes.on[onType="},
			{`item_type: "%[2]s", item_id: [%[1]s]`, "notes.item_id[item_type="},
			{`subject: {id: %s, kind: "%s"}`, "notes.subject.id[kind="},
			{`subject: {id: %s}, subjectModel: "%s"`, "notes.subject.id[subjectModel="},
			{`target: %s, art: "%s"`, "notes.target[art="},
		} {
			docs := func(id string) string {
				return fmt.Sprintf(`{_id: "a", %s}, {_id: "b", %s}`,
					fmt.Sprintf(c.doc, id, "Project"), fmt.Sprintf(c.doc, "7", "Ticket"))
			}
			f.insert("notes", docs("7"))
			f.asks(projects, "?+ "+c.place+"Project] 1/0", "?- "+c.place+"Ticket] 1/0")
			f.carries(projects, rewriting(c.place+"Project]"), "notes", docs("{for: 7}"))
			path, _, _ := strings.Cut(c.place, "[")
			f.decides(f.planWith(projects, rewriting(path)), "+ "+c.place+"Project] 1/0", "?- "+c.place+"Ticket] 1/0")
			f.do(`{drop: "notes"}`)
		}
		f.insert("notes", `{projectId: 7, type: "ticket", n: 7}, {projectId: 7, type: "other"}, {on: 7}`)
		plan := f.planWith(projects, rewriting("notes"))
		f.decides(plan, "+ notes.n 1/0", "+ notes.on 1/0", "+ notes.projectId 2/0")
		f.insert("notes", `{on: 7, onType: "Ticket"}`)
		f.refuses(apply, plan, "notes.on[onType=Ticket]")
	},
	"siblings with short or unusual kinds": func(f *fixture) {
		f.insert("projects", `{_id: 7}`)
		f.insert("tickets", `{_id: "t"}`)
		f.insert("a", `{on: 7, t: "P"}, {on: 7, t: "T"}`)
		f.insert("b", `{targetId: 7, action: "project.created"}, {targetId: 7, action: "ticket.closed"}`)
		f.insert("c", `{ziel: 7, art: "Project"}, {ziel: 7, art: "Ticket"}`)
		f.insert("d", `{x: 7, y: "one"}, {x: 7, y: "two"}`)
		f.insert("e", `{r: ["proj:7", "tkt:7"]}`)
		f.decides(f.planWith(Request{Collection: "projects"}, Answers{Rewrite: []string{"c.ziel", "d.x[y=one]"}}),
			"?+ a.on[t=P] 1/0", "?- a.on[t=T] 1/0",
			"?+ b.targetId[action=project.created] 1/0", "?- b.targetId[action=ticket.closed] 1/0",
			"+ c.ziel[art=Project] 1/0", "+ c.ziel[art=Ticket] 1/0", "+ d.x[y=one] 1/0", "?- d.x[y=two] 1/0",
			"?+ e.r[$prefix=projects] 1/0", "?- e.r[$prefix=tickets] 1/0")
	},
	"a sibling of another field, or one that holds data, divides nothing": func(f *fixture) {
		f.insert("users", `{_id: "a@example.com"}`)
		f.insert("posts", `{_id: 1, subject: "a@example.com", type: "secret", from: "a@example.com", title: "Users"},
			{_id: 2, from: "a@example.com", title: "A secret plan"}`)
		f.insert("likes", `{by: "a@example.com", owner: "a@example.com", targetType: "Post"},
			{by: "a@example.com", owner: "a@example.com", targetType: "User"}`)
		f.decides(f.planWith(users, rewriting("likes", "posts.subject")),
			"+ likes.by 2/0", "+ likes.owner 2/0", "- posts.from 2/0", "+ posts.subject 1/0")
	},
	"ids inside keys and URLs": func(f *fixture) {
		f.insert("users", `{_id: "a@example.com"}, {_id: 7}`)
		docs := func(a, encoded, seven string) string {
			return fmt.Sprintf(`{_id: "d", m: {"user:%[1]s": "%[1]s/x", "user:%[3]s": true, "user_%[3]s": true},
				line_7: true, s: ["/u/%[2]s?q=100%%25", "org1_%[1]s", "avatars/%[1]s.png"]}`, a, encoded, seven)
		}
		f.insert("docs", docs("a@example.com", "a%40example.com", "7"))
		f.carries(users, rewriting("docs"), "docs", docs("<a@example.com>", "<a@example.com>", "<7>"))
	},
	"case, spaces and Unicode form": func(f *fixture) {
		f.insert("users", `{_id: "zoë@example.com"}, {_id: "b@example.com"}, {_id: "B@example.com"}`)
		f.insert("t", `{_id: 1, by: ["ZOË@example.com", " zoe\u0308@example.com ", "b@example.com", "b@EXAMPLE.com"]}`)
		if got := f.plan(users).Fields[0].Counts; got.Matches != 3 || got.Loose != 2 || got.Ambiguous != 1 {
			f.Errorf("got %+v", got)
		}
		f.carries(users, rewriting("t.by"), "t",
			`{_id: 1, by: [{for: "zoë@example.com"}, {for: "zoë@example.com"}, {for: "b@example.com"},
				"b@EXAMPLE.com"]}`)
	},
	"distinctive ids inside text": func(f *fixture) {
		f.insert("users", `{_id: "a@example.com"}, {_id: "+1 415 555 0123"}`)
		docs := func(a, phone string) string {
			return fmt.Sprintf(`{_id: 1, s: ["user:%[1]s", "%[1]s,%[1]s.", "请联系%[1]s谢谢", "user_%[1]s", "tel:%[2]s;",
				"ba@example.com", "jo.a@example.com", "a@example.com.au"]}`, a, phone)
		}
		f.insert("log", docs("a@example.com", "+1 415 555 0123"))
		if got := f.plan(users).Fields[0].Counts; got.Matches != 6 || got.Ambiguous != 2 {
			f.Errorf("got %+v", got)
		}
		f.carries(users, rewriting("log.s"), "log", docs("<a@example.com>", "<+1 415 555 0123>"))
	},
	"numbers inside text": func(f *fixture) {
		f.insert("projects", `{_id: 7, title: "Project 7"}, {_id: 12}`)
		f.insert("tickets", `{_id: "t"}`)
		docs := func(seven, twelve string) string {
			return fmt.Sprintf(`{_id: "l", url: "/projects/%[1]s/tickets/12", path: ",%[1]s,%[2]s,",
				key: "%[1]s:2024-12-12",
				note: "see project %[2]s", street: "7 Main Street", at: "2024-12-12T12:12:12Z"}`, seven, twelve)
		}
		f.insert("log", docs("7", "12"))
		projects := Request{Collection: "projects"}
		f.asks(projects, "?- log.key 1/0", "?+ log.note 1/0", "?- log.path 2/0",
			"?+ log.url[$prefix=projects] 1/0", "?- log.url[$prefix=tickets] 1/0")
		f.carries(projects, Answers{Rewrite: []string{"log"}, Leave: []string{"log.url[$prefix=tickets]"}},
			"log", docs("<7>", "<12>"))
	},
	"other databases": func(f *fixture) {
		to, from, apart := newFixture(f.T, f.uri), newFixture(f.T, f.uri), newFixture(f.T, f.uri)
		f.insert("users", `{_id: `+oid1+`, bill: {$ref: "bills", $id: 1, $db: "`+to.home+`"}}`)
		to.insert("c", `{_id: 1, user: `+oid1+`}`)
		from.insert("c", `{_id: 1, user: {$ref: "users", $id: `+oid1+`, $db: "`+f.home+`"}}`)
		apart.insert("c", `{_id: 1, user: `+oid1+`, own: {$ref: "users", $id: `+oid1+`}}`)
		apart.insert("users", `{_id: 1}`)
		marks := func(plan *Plan) string {
			index := fieldsByPlace(plan.Fields)
			var text strings.Builder
			for _, other := range []*fixture{to, from, apart} {
				for place, field := range index {
					if place.Database == other.home {
						fmt.Fprint(&text, field.Rewrite != nil)
					}
				}
				text.WriteString(";")
			}
			return text.String()
		}
		r := Request{Collection: "users", To: ToUUID, SkipDatabases: []string{}}
		if got := marks(f.planWith(r, Answers{})); got != "false;true;;" {
			f.Errorf("decided: %s", got)
		}
		r.AlsoDatabases = []string{apart.home}
		plan := f.planWith(r, rewriting(to.home+"/c.user", apart.home+"/c"))
		before := apart.everything()
		f.steps(plan, apply, undo)
		f.same(apart.everything(), before)
		result, err := Apply(f.Context(), f.client, plan, alone)
		if err != nil || result.Links != 3 {
			f.Fatalf("%+v, %v", result, err)
		}
		plan.AlsoDatabases = append(plan.AlsoDatabases, "dropped")
		f.steps(plan, finish)
		id := strings.TrimSuffix(strings.Fields(to.everything()[0])[2][len(`{"_id":{"$numberInt":"1"},"user":`):], "}")
		for _, other := range []*fixture{f, from, apart} {
			lines := strings.Join(other.everything(), "\n")
			if !strings.Contains(lines, id) || strings.Contains(lines, "_rekey") {
				f.Errorf("%s is not in:\n%s", id, lines)
			}
		}
		plan.Database = to.home
		f.refuses(apply, plan, "also rewrites other databases")
	},
}
