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
	insert(t, db.Collection("orders"), lines(200, func(i int) string { return fmt.Sprintf("{_id: %s, region: %d}", oid(i-i/100*3), i/100) }))
	if err := db.CreateView(t.Context(), "recent", "orders", mongo.Pipeline{}); err != nil {
		t.Fatal(err)
	}
	r := auditStore(t, db, Options{})
	f := finding(t, r, "duplicate-id")
	if brief(r) != "orders/duplicate-id=3" || f.Differing != 3 || !strings.Contains(fmt.Sprint(f.Evidence), "shard") || len(r.Notes) != 1 {
		t.Errorf("got %+v", r)
	}
	if c := auditStore(t, db, Options{Sample: 50}).Collections[0]; c.Documents != 200 || c.Sampled != 50 {
		t.Errorf("a sample: got %+v", c)
	}
}

func TestPeerHostileIDsStayTextInABrowser(t *testing.T) {
	hostile := []string{`<script>document.title='x'</script>`, `'><img src=x onerror=alert(1)>`, `</code></dd><h1>{{.}}&amp;`}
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

	flags := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(peer.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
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
