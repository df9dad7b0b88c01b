package audit

import (
	"bytes"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/tools/audit/report"
)

// auditCluster audits a store whose collections are named DATABASE.COLLECTION.
func auditCluster(t *testing.T, collections data) *report.Report {
	t.Helper()
	client := dozentest.New(t).Client()
	for name, docs := range collections {
		database, collection, _ := strings.Cut(name, ".")
		insert(t, client.Database(database).Collection(collection), docs)
	}
	var dbs []*mongo.Database
	for _, name := range must[[]string](t)(DatabaseNames(t.Context(), client)) {
		dbs = append(dbs, client.Database(name))
	}
	return must[*report.Report](t)(Databases(t.Context(), dbs, "memory", Options{}))
}

// linksOf lists the links of a report as collection>target=good/dangling, and collection=leader.
func linksOf(r *report.Report) string {
	var found []string
	for _, c := range r.Collections {
		name := report.Qualified(c.Database, c.Name)
		if c.Follows != "" {
			found = append(found, name+"="+report.Qualified(c.FollowsDatabase, c.Follows))
		}
		for _, ref := range c.References {
			found = append(found, fmt.Sprintf("%s>%s=%d/%d", name, ref.QualifiedTarget(), ref.Good, ref.Dangling))
		}
	}
	return strings.Join(found, " ")
}

func referring(n int, field string, id func(int) string) string {
	return lines(n, func(i int) string { return fmt.Sprintf("{_id: %d, %s: %s}", 1000+i, field, id(i)) })
}

func TestLinksBetweenDatabases(t *testing.T) {
	number := func(i int) string { return fmt.Sprint(i + 1) }
	dbref := func(i int) string { return fmt.Sprintf(`{$ref: "users", $id: %d, $db: "auth"}`, i+1) }
	for name, c := range map[string]struct {
		data data
		want string
	}{
		"distinctive ids": {data{"auth.users": madeIDs(20, oid), "shop.orders": referring(21, "buyer", oid)},
			"shop.orders>auth.users=20/1"},
		"numbers match by chance": {
			data{"auth.users": madeIDs(20, number), "shop.orders": referring(21, "userId", number)}, ""},
		"a DBRef": {data{"auth.users": madeIDs(20, number), "shop.orders": referring(21, "by", dbref)},
			"shop.orders>auth.users=20/1"},
		"a family": {data{"auth.users": madeIDs(20, email), "site.profiles": madeIDs(9, email)},
			"site.profiles=auth.users"},
		"a copy hides nothing": {
			data{"live.users": madeIDs(15, oid), "live.orders": referring(20, "userId", oid),
				"copy.users": madeIDs(20, oid), "copy.profiles": madeIDs(20, oid)},
			"copy.profiles=users live.orders>users=15/5"},
		"a follower at hand is not the target": {
			data{"auth.users": madeIDs(20, oid), "shop.carts": madeIDs(17, oid),
				"shop.orders": referring(20, "userId", oid)},
			"shop.carts=auth.users shop.orders>auth.users=20/0"},
		"the server's own": {data{"admin.keys": madeIDs(20, oid), "shop.orders": referring(21, "key", oid)}, ""},
	} {
		if got := linksOf(auditCluster(t, c.data)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestAdviceNamesTheOtherDatabases(t *testing.T) {
	r := auditCluster(t, data{
		"auth.users": madeIDs(20, email), "shop.orders": referring(20, "user", email), "site.prefs": madeIDs(9, email),
	})
	const command = "-d auth -c users --keep-as email --also-db shop --also-db site -o users.plan.json"
	if got := commands(r); !maps.Equal(got, map[string]string{"users": command, "prefs": command}) {
		t.Errorf("got %q", got)
	}
}

// More tenants have each id than the index keeps holders of one.
func TestEachTenantIsAuditedAsIfAlone(t *testing.T) {
	const tenants = maxHolders + 6
	all := data{}
	for i := range tenants {
		all[fmt.Sprintf("t%d.plans", i)] = madeIDs(10, oid)
		all[fmt.Sprintf("t%d.orders", i)] = referring(11, "chosen", oid)
	}
	if got := linksOf(auditCluster(t, all)); strings.Count(got, "orders>plans=10/1") != tenants {
		t.Errorf("got %s", got)
	}
}

// A document that is kept holds the whole batch that it was read in.
func TestNoBatchIsKept(t *testing.T) {
	c := newCollection(origin{}, 0, time.Time{})
	doc := awkward.Doc(`{"_id": "a", "user": "reader@example.org"}`).Clone()
	batch := weak.Make(&doc[0])
	c.observe(doc.Get("_id"), doc)
	c.finish()
	runtime.GC()
	if batch.Value() != nil {
		t.Error("the collection holds its last document")
	}
	runtime.KeepAlive(c)
}

func TestKindsOfCollection(t *testing.T) {
	db := dozentest.New(t)
	series := options.CreateCollection().SetTimeSeriesOptions(options.TimeSeries().SetTimeField("at"))
	capped := options.CreateCollection().SetCapped(true).SetSizeInBytes(1 << 20).SetMaxDocuments(15)
	for name, o := range map[string]*options.CreateCollectionOptionsBuilder{"readings": series, "events": capped} {
		if err := db.CreateCollection(t.Context(), name, o); err != nil {
			t.Fatal(err)
		}
	}
	if err := db.CreateView(t.Context(), "recent", "events", bson.A{}); err != nil {
		t.Fatal(err)
	}
	insert(t, db.Collection("readings"), "{_id: 1, at: new Date(1)}\n{_id: 1, at: new Date(2)}")
	insert(t, db.Collection("events"), madeIDs(20, oid))
	insert(t, db.Collection("alerts"), referring(20, "eventId", oid))
	r := auditStore(t, db, Options{})
	if brief(r) != "" || len(r.Collections) != 2 || len(r.Notes) != 2 {
		t.Fatalf("got %+v", r)
	}
	if got := r.Collections[0].References; len(got) != 1 || got[0].Good != 15 || got[0].Expired != 5 {
		t.Errorf("references to a capped collection: got %+v", got)
	}
}

func TestDetachedIDs(t *testing.T) {
	keeping := func(field string, old func(int) string) string {
		return lines(20, func(i int) string { return fmt.Sprintf("{_id: %s, %s: %s}", oid(500+i), field, old(i)) })
	}
	number := func(i int) string { return fmt.Sprint(i + 1) }
	for name, c := range map[string]struct {
		data data
		want int64
	}{
		"a kept address":   {data{"users": keeping("email", email), "profiles": madeIDs(18, email)}, 18},
		"a kept number":    {data{"users": keeping("legacyId", number), "user_prefs": madeIDs(18, number)}, 18},
		"a kept ObjectId":  {data{"users": keeping("old_id", oid), "notes": madeIDs(18, oid)}, 18},
		"other numbers":    {data{"users": keeping("legacyId", number), "rooms": madeIDs(18, number)}, 0},
		"mostly strangers": {data{"users": keeping("email", email), "bounces": madeIDs(90, email)}, 0},
		"a sound family":   {data{"users": madeIDs(20, email), "profiles": madeIDs(18, email)}, 0},
		"a value that repeats": {data{
			"users": keeping("invitedFrom", func(i int) string { return email(i % 3) }), "senders": madeIDs(3, email),
		}, 0},
	} {
		var got int64
		for _, collection := range c.data.audit(t, Options{}).Collections {
			for _, f := range collection.Findings {
				if f.Rule == "detached-id" && f.Followed == "users" {
					got += f.Count
				}
			}
		}
		if got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestTheBaselineRemembersAFamily(t *testing.T) {
	var saved bytes.Buffer
	before := data{"users": madeIDs(30, oid), "profiles": madeIDs(20, oid)}
	if err := before.audit(t, Options{}).WriteJSON(&saved); err != nil {
		t.Fatal(err)
	}
	o := Options{Baseline: must[*report.Baseline](t)(report.ReadBaseline(&saved))}
	for want, users := range map[string]string{
		"":                        madeIDs(2, oid),
		"profiles/detached-id=20": madeIDs(30, func(i int) string { return oid(500 + i) }),
	} {
		if got := brief(data{"users": users, "profiles": before["profiles"]}.audit(t, o)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheBaselineTellsMaskedFieldsApart(t *testing.T) {
	const first, second = "zqv", "xkw"
	orders := func(faulty string) data {
		return data{"users": madeIDs(20, oid), "orders": lines(20, func(i int) string {
			ids := map[string]string{first: oid(i), second: oid(19 - i)}
			if i == 0 {
				ids[faulty] = oid(99)
			}
			return fmt.Sprintf("{_id: %d, by: {%s: %s, %s: %s}}", i, first, ids[first], second, ids[second])
		})}
	}
	var saved bytes.Buffer
	if err := orders(first).audit(t, Options{}).WriteJSON(&saved); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(saved.String(), first) {
		t.Fatalf("the field is not masked in %s", &saved)
	}
	o := Options{Baseline: must[*report.Baseline](t)(report.ReadBaseline(&saved))}
	for faulty, want := range map[string]report.Comparison{first: {Known: 1}, second: {New: 1, Gone: 1}} {
		if got := *orders(faulty).audit(t, o).Baseline; got != want {
			t.Errorf("with a fault in %s: got %+v, want %+v", faulty, got, want)
		}
	}
}

func TestUnfinishedRekey(t *testing.T) {
	r := auditCluster(t, data{
		"shop._rekey.state": `{_id: "state", runs: [{plan: "aa", collection: "users", phase: "swapping"}, 7, ` +
			`{plan: "bb", collection: "items", phase: "following"}]}`,
		"shop._rekey.aa.old.users": madeIDs(3, email), "shop.items": madeIDs(3, oid),
		"bank._rekey.aa.old.a.b": madeIDs(3, oid), "bank.a.b": madeIDs(3, oid),
	})
	var got []string
	for _, c := range r.Collections {
		for _, f := range c.Findings {
			got = append(got, fmt.Sprint(c.Name, " ", f.Rule, " ", f.Plan, " ", strings.Fields(f.Advice)[3]))
		}
	}
	want := []string{"a.b unfinished-rekey aa apply", "items unfinished-rekey bb cutover",
		"users unfinished-rekey aa apply"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
