package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/tools/audit/report"
)

func email(i int) string { return fmt.Sprintf(`"reader%d@example.org"`, i) }

// commands returns, for each collection with findings, the different commands that they advise.
func commands(r *report.Report) map[string]string {
	found := map[string]string{}
	for _, c := range r.Collections {
		for _, f := range c.Findings {
			_, command, _ := strings.Cut(f.Advice, "\ndozen rekey plan ")
			if !strings.Contains(found[c.Name], command) || command == "" {
				found[c.Name] += command
			}
		}
	}
	return found
}

func TestAFamilyHasOnePlan(t *testing.T) {
	const users = "-c users --keep-as email -o users.plan.json"
	members := func(user func(int) string) string {
		return madeIDs(20, func(i int) string { return fmt.Sprintf("{org: %d, user: %s}", i%3, user(i)) })
	}
	withOldID := func(field string) string {
		return lines(20, func(i int) string { return fmt.Sprintf("{_id: %s, %s: %s}", oid(i), field, email(i)) })
	}
	for name, c := range map[string]struct {
		data data
		want map[string]string
	}{
		"whole and compound ids": {
			data{"users": madeIDs(30, email), "avatars": madeIDs(30, email), "profiles": madeIDs(5, email),
				"members": members(email)},
			map[string]string{"users": users, "avatars": users, "profiles": users, "members": users},
		},
		"a follower with orphans": {
			data{"users": madeIDs(30, email), "prefs": madeIDs(40, email)},
			map[string]string{"users": users, "prefs": users},
		},
		"only references say which leads": {
			data{"desks": madeIDs(9, email), "mailboxes": madeIDs(9, email), "mail": "{mailboxId: " + email(1) + "}"},
			map[string]string{
				"desks":     "-c mailboxes --keep-as email -o mailboxes.plan.json",
				"mailboxes": "-c mailboxes --keep-as email -o mailboxes.plan.json",
			},
		},
		"numbers and a name": {
			data{"users": ids("1", "2", "3"), "user_settings": ids("1", "2", `"3"`), "rooms": ids("1", "2", `"3"`)},
			map[string]string{
				"user_settings": "-c users --keep-as legacyId -o users.plan.json",
				"rooms":         "-c rooms --keep-as legacyId -o rooms.plan.json",
			},
		},
		"a slight overlap": {
			data{"users": madeIDs(30, email), "Users": madeIDs(30, func(i int) string { return email(i + 27) })},
			map[string]string{"Users": "-c Users --keep-as email -o Users.plan.json",
				"users": strings.Replace(users, ".plan", "-2.plan", 1)},
		},
		"a leader with sound ids": {
			data{"users": madeIDs(30, oid), "profiles": ids(oid(1), `"`+hexID(2)+`"`), "members": members(oid)},
			map[string]string{"profiles": "-c profiles -o profiles.plan.json", "members": ""},
		},
		"a kept id": {data{"users": withOldID("email"), "profiles": madeIDs(18, email)},
			map[string]string{"profiles": ""}},
		"a kept legacy id": {data{"desks": withOldID("legacyId"), "notes": madeIDs(18, email)},
			map[string]string{"notes": ""}},
		"a copy that is no kept id": {
			data{"users": madeIDs(20, email), "employees": withOldID("email")}, map[string]string{"users": users},
		},
	} {
		if got := commands(c.data.audit(t, Options{})); !maps.Equal(got, c.want) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

func TestOneCollectionOfAFamily(t *testing.T) {
	db := dozentest.New(t)
	insert(t, db.Collection("users"), lines(30, func(i int) string { return "{_id: " + email(i) + ", email: true}" }))
	insert(t, db.Collection("profiles"), madeIDs(20, email))
	r := auditStore(t, db, Options{Collection: "profiles"})
	if got := commands(r)["profiles"]; !strings.Contains(got, "-c users --keep-as legacyId") {
		t.Errorf("got %q", got)
	}
	if got := r.Collections[0].Follows; got != "users" {
		t.Errorf("it follows %q", got)
	}
}

// referencesOf lists the references of a collection as place>target=good/dangling.
func referencesOf(r *report.Report, collection string) string {
	var found []string
	i := slices.IndexFunc(r.Collections, func(c report.Collection) bool { return c.Name == collection })
	for _, ref := range r.Collections[i].References {
		found = append(found, fmt.Sprintf("%s>%s=%d/%d", ref.Place(), ref.Target, ref.Good, ref.Dangling))
	}
	return strings.Join(found, " ")
}

func TestASiblingTellsTargetsApart(t *testing.T) {
	number := func(i int) string { return fmt.Sprint(i + 1) }
	other := func(i int) string { return oid(500 + i) }
	for _, c := range []struct {
		project, ticket func(int) string
		doc, want       string // The document has an id and a kind.
	}{
		{number, number, `{on: %s, onType: %q}`,
			"on (where onType is Project)>projects=5/0 on (where onType is Ticket)>tickets=20/1"},
		{oid, other, `{on: %s, onType: %q}`,
			"on (where onType is Project)>projects=5/0 on (where onType is Ticket)>tickets=20/1"},
		{
			number, number, `{parent: {id: %s, kind: %q}}`,
			"parent.id (where kind is Project)>projects=5/0 parent.id (where kind is Ticket)>tickets=20/1",
		},
		{number, number, `{amount: %s, type: %q}`, ""},
		{number, number, `{staffId: %s, module: %q}`, ""},
		{number, number, `{ticketId: %s, ticketType: "Big%s"}`, "ticketId>tickets=25/1"},
	} {
		d := data{
			"projects": madeIDs(5, c.project), "tickets": madeIDs(20, c.ticket),
			"notes": lines(5, func(i int) string { return fmt.Sprintf(c.doc, c.project(i), "Project") }) +
				lines(21, func(i int) string { return fmt.Sprintf(c.doc, c.ticket(i), "Ticket") }),
		}
		for _, o := range []Options{{}, {Collection: "notes"}} {
			if got := referencesOf(d.audit(t, o), "notes"); got != c.want {
				t.Errorf("%s:\n got %s\nwant %s", c.doc, got, c.want)
			}
		}
	}
}

func TestARoleAmongCountersProvesNoFault(t *testing.T) {
	number := func(i int) string { return fmt.Sprint(i + 1) }
	for _, c := range []struct{ target, field, want string }{
		{"customers", "staffId", ""},
		{"customers", "managerId", ""},
		{"customers", "custId", "custId>customers=20/1"},
		{"users", "managerId", "managerId>users=20/1"},
	} {
		d := data{
			c.target: madeIDs(20, number),
			"sales":  lines(21, func(i int) string { return fmt.Sprintf(`{%s: %d}`, c.field, i+1) }),
		}
		if got := referencesOf(d.audit(t, Options{}), "sales"); got != c.want {
			t.Errorf("%s beside %s: got %q, want %q", c.field, c.target, got, c.want)
		}
	}
}

func TestPersonalIDsInKeys(t *testing.T) {
	given := strings.Fields("Maria John Anna Peter Laura")
	family := strings.Fields("Lopez Smith Meyer Jones Brown Clark")
	name := func(i int) string { return fmt.Sprintf(`"%s %s"`, given[i%5], family[i%6]) }
	escaped := func(i int) string { return strings.ReplaceAll(email(i), ".", "\uff0e") }
	for _, c := range []struct {
		id, value func(int) string
		doc, want string
	}{
		{email, email, `{acl: {%s: "rw", everybody: "r"}}`, "acl (its keys)>users=20/1"},
		{email, escaped, `{acl: {%s: "rw"}}`, "acl (its keys)>users=20/1"},
		{email, func(i int) string { return strings.ReplaceAll(email(i), ".", ",") }, `{a: {%s: 1}}`,
			"a (its keys)>users=20/1"},
		{name, name, `{acl: {%s: "rw"}}`, "acl (its keys)>users=20/1"},
		{name, name, `{_id: {n: 1, a: %s}}`, "_id.a>users=20/1"},
		{oid, oid, `{votes: {VOTER: %s}}`, "votes.*>users=20/1"},
	} {
		d := data{"users": madeIDs(20, c.id), "docs": lines(21, func(i int) string {
			return strings.ReplaceAll(fmt.Sprintf(c.doc, c.value(i)), "VOTER", fmt.Sprintf("qq%c", 'a'+i))
		})}
		if got := referencesOf(d.audit(t, Options{}), "docs"); got != c.want {
			t.Errorf("%s: got %s, want %s", fmt.Sprintf(c.doc, c.value(0)), got, c.want)
		}
	}
}

// Each tenant has its own users and orders, with the same numbers as all the others.
func TestWorkIsLinearInCollections(t *testing.T) {
	allocations := func(tenants int) float64 {
		d := data{}
		for i := range tenants {
			d[fmt.Sprintf("t%d_users", i)] = ids("1", "2")
			d[fmt.Sprintf("t%d_orders", i)] = fmt.Sprintf("{_id: %s, userId: 1, shop: %s}", oid(i), oid(0))
		}
		in := Input{Paths: []string{d.write(t)}}
		return testing.AllocsPerRun(1, func() {
			if _, err := Files(t.Context(), in, Options{}); err != nil {
				t.Fatal(err)
			}
		})
	}
	if few, many := allocations(40), allocations(160); many > 5*few {
		t.Errorf("%.0f allocations for 80 collections, and %.0f for 320", few, many)
	}
}
