//go:build peers

package audit

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/testkit/peer"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

func admin(t *testing.T, client *mongo.Client, text string) {
	t.Helper()
	command, err := extjson.ParseDoc([]byte(text))
	if err == nil {
		err = client.Database("admin").RunCommand(t.Context(), bson.Raw(command)).Err()
	}
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
}

func TestPeerDuplicatesAcrossShards(t *testing.T) {
	client := peer.Connect(t, peer.Cluster(t, "east", "west").URI())
	admin(t, client, `{enableSharding: "shop", primaryShard: "east"}`)
	admin(t, client, `{shardCollection: "shop.orders", key: {region: 1}}`)
	admin(t, client, `{split: "shop.orders", middle: {region: 1}}`)
	admin(t, client, `{moveChunk: "shop.orders", find: {region: 1}, to: "west"}`)

	// Each shard holds 100 ids, and three of them are on both.
	db := client.Database("shop")
	insert(t, db.Collection("orders"), lines(200,
		func(i int) string { return fmt.Sprintf("{_id: %s, region: %d}", oid(i-i/100*3), i/100) }))
	if err := db.CreateView(t.Context(), "recent", "orders", mongo.Pipeline{}); err != nil {
		t.Fatal(err)
	}
	r := auditStore(t, db, Options{})
	f := finding(t, r, "duplicate-id")
	if brief(r) != "orders/duplicate-id=3" || f.Differing != 3 || !strings.Contains(fmt.Sprint(f.Evidence), "shard") ||
		len(r.Notes) != 1 {
		t.Errorf("got %+v", r)
	}
	if c := auditStore(t, db, Options{Sample: 50}).Collections[0]; c.Documents != 200 || c.Sampled != 50 {
		t.Errorf("a sample: got %+v", c)
	}
}

func TestPeerLiveDatabase(t *testing.T) {
	uri := peer.Mongod(t, "--auth").URI()
	as := func(user string) *options.ClientOptions {
		return options.Client().ApplyURI(uri).SetAuth(options.Credential{Username: user, Password: "pw"})
	}
	connect := func(settings ...*options.ClientOptions) *mongo.Client {
		client := must[*mongo.Client](t)(mongo.Connect(settings...))
		t.Cleanup(func() { _ = client.Disconnect(context.WithoutCancel(t.Context())) })
		return client
	}
	admin(t, peer.Connect(t, uri), `{createUser: "root", pwd: "pw", roles: ["root"]}`)
	root := connect(as("root"))
	db := root.Database("shop")
	caseless := options.CreateCollection().SetCollation(&options.Collation{Locale: "en", Strength: 2})
	if err := db.CreateCollection(t.Context(), "users", caseless); err != nil {
		t.Fatal(err)
	}
	insert(t, db.Collection("users"), madeIDs(200, func(i int) string { return fmt.Sprintf(`"user%d"`, i) }))
	insert(t, db.Collection("orders"), lines(20, func(i int) string {
		return fmt.Sprintf(`{userId: "%s%d", by: {$ref: "users", $id: "user1"}}`, []string{"User", "user", "user"}[i%3],
			i*11)
	}))
	const references = "userId>users=19/1 by>users=20/0"

	t.Run("a document is deleted and inserted again", func(t *testing.T) {
		moved := false
		client := connect(as("root"), watching(func(command string) {
			if command == "getMore" && !moved {
				moved = true
				must[*mongo.DeleteResult](t)(db.Collection("users").DeleteOne(t.Context(), bson.M{"_id": "user0"}))
				insert(t, db.Collection("users"), `{_id: "user0", again: true}`)
			}
		}))
		r := auditStore(t, client.Database("shop"), Options{})
		if brief(r) != "orders/broken-reference=1" || referencesOf(r, "orders") != references ||
			r.Collections[1].Documents != 201 {
			t.Errorf("got %+v", r)
		}
	})
	t.Run("a user may list a database and not read it", func(t *testing.T) {
		insert(t, root.Database("bank").Collection("accounts"), madeIDs(20, email))
		admin(t, root, `{createUser: "watcher", pwd: "pw", roles: ["clusterMonitor", {role: "read", db: "shop"}]}`)
		client := connect(as("watcher"))
		dbs := []*mongo.Database{client.Database("bank"), client.Database("shop")}
		r := must[*report.Report](t)(Databases(t.Context(), dbs, "a server", Options{}))
		if len(r.Collections) != 2 || r.Denied != 1 || !r.IsIncomplete() || !strings.Contains(r.Notes[1], "bank") {
			t.Errorf("got %+v", r)
		}
	})
	for user, c := range map[string]struct{ privileges, want string }{
		"one":  {`orders find`, ""},
		"two":  {`orders find users find`, references},
		"drop": {`orders find users insert`, ""},
	} {
		var privileges []string
		for pair := range slices.Chunk(strings.Fields(c.privileges), 2) {
			privileges = append(privileges,
				fmt.Sprintf(`{resource: {db: "shop", collection: %q}, actions: [%q]}`, pair[0], pair[1]))
		}
		admin(t, root, fmt.Sprintf(`{createRole: %q, privileges: [%s], roles: []}`, user,
			strings.Join(privileges, ",")))
		admin(t, root, fmt.Sprintf(`{createUser: %q, pwd: "pw", roles: [%[1]q]}`, user))
		r := auditStore(t, connect(as(user)).Database("shop"), Options{Collection: "orders"})
		if got := referencesOf(r, "orders"); got != c.want {
			t.Errorf("with %s: got %q, want %q", c.privileges, got, c.want)
		}
	}
}

func TestPeerHostileIDsStayTextInABrowser(t *testing.T) {
	hostile := []string{`<script>document.title='x'</script>`, `'><img src=x onerror=alert(1)>`,
		`</code></dd><h1>{{.}}&amp;`}
	var docs string
	for _, id := range hostile {
		docs += ids(strconv.Quote(id), strconv.Quote(id))
	}
	r := data{"<svg onload=alert(1)>": docs, "users": madeIDs(100, oid)}.audit(t, Options{Reveal: true})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := r.WriteHTML(w); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()

	flags := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(peer.Program(t, "chromium")),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.WSURLReadTimeout(time.Minute))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, flags...)
	defer stopBrowser()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	if _, err := chromedp.Run(ctx, chromedp.Navigate(server.URL)); err != nil {
		t.Fatal(err)
	}
	type page struct {
		Examples                                []string
		Injected, Headings, Loaded, Bars, Highs int
		Overflows                               bool
	}
	got, err := chromedp.Run(ctx, chromedp.Evaluate[page](`({
		Examples: [...document.querySelectorAll("dd code")].map(e => e.textContent),
		Injected: document.querySelectorAll("script, img, svg, [onerror], [onload]").length,
		Headings: document.querySelectorAll("h1").length,
		Loaded: performance.getEntriesByType("resource").filter(e => !e.name.endsWith("favicon.ico")).length,
		Bars: [...document.querySelectorAll(".timeline i")].filter(e => e.offsetHeight > 10).length,
		Highs: document.querySelectorAll("article.high").length,
		Overflows: document.documentElement.scrollWidth > innerWidth,
	})`))
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range hostile {
		if !slices.Contains(got.Examples, strconv.Quote(id)) {
			t.Errorf("%s is not among the examples", id)
		}
	}
	if got.Injected != 0 || got.Headings != 1 || got.Loaded != 0 || got.Overflows ||
		got.Bars != len(r.Collections[1].Timeline.Buckets) || got.Highs != r.Count(report.High) {
		t.Errorf("got %+v", got)
	}
}
