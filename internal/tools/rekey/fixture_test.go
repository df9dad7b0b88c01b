package rekey

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// alone suits a test in which no other run is alive. Its lease is so long that
// no background renewal adds to the commands sent. Each of its workers gets a few documents, however few there are.
var alone = Options{Exclusive: true, lease: time.Minute, workers: 3, leastShare: 1}

// A fixture is a new database on the embedded store or on a real server.
type fixture struct {
	*testing.T
	*server
	db  *mongo.Database
	uri string
}

func newFixture(t *testing.T, uri string) *fixture {
	f := &fixture{T: t, uri: uri}
	f.server = newServer(f.connect(options.Client()), "rekey_"+newToken(), Options{})
	f.db = f.database("")
	t.Cleanup(func() { f.must(f.db.Drop(context.Background())) })
	return f
}

func (f *fixture) connect(o *options.ClientOptions) *mongo.Client {
	client, err := mongo.Connect(o.ApplyURI(f.uri).SetDirect(true))
	f.must(err)
	f.Cleanup(func() { _ = client.Disconnect(context.Background()) })
	return client
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) wantError(err error, text string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		f.Fatalf("got error %v, want one with %q", err, text)
	}
	if strings.Contains(err.Error(), "@example.com") {
		f.Errorf("the error gives an id away: %v", err)
	}
}

// do runs commands written as in a shell.
func (f *fixture) do(commands ...string) {
	f.Helper()
	for _, text := range commands {
		doc, err := extjson.ParseDoc([]byte(text))
		f.must(err)
		f.must(f.db.RunCommand(f.Context(), bson.Raw(doc)).Err())
	}
}

func (f *fixture) insert(collection, docs string) {
	f.Helper()
	f.do(fmt.Sprintf("{insert: %q, documents: [%s]}", collection, docs))
}

// shop makes a small database with every kind of reference and index.
func (f *fixture) shop() *Plan {
	f.Helper()
	f.insert("users", `
		{_id: "ann@example.com", nick: "ann", login: "ann@example.com", boss: null},
		{_id: "bob@example.com", nick: "bob", login: "bob@example.com", boss: "ann@example.com"},
		{_id: "507f1f77bcf86cd799439011", nick: "cy", boss: "ann@example.com"},
		{_id: ObjectId("507f1f77bcf86cd799439012"), nick: "di"}`)
	f.insert("orders", `
		{_id: 1, user: "ann@example.com", seen: ["bob@example.com", "507f1f77bcf86cd799439012"], qty: NumberLong(2)},
		{_id: 2, user: "gone@example.com", lines: [{by: {$ref: "users", $id: "bob@example.com"}}],
			until: ISODate("2100-01-01")},
		{_id: 3, user: ObjectId("507f1f77bcf86cd799439011"), votes: {"ann@example.com": 1}}`)
	f.do(`{createIndexes: "users", indexes: [{key: {nick: 1}, name: "nick", unique: true}]}`,
		`{createIndexes: "orders", indexes: [{key: {until: 1}, name: "until", expireAfterSeconds: 60}]}`)
	return f.plan(Request{Collection: "users", KeepAs: "was"})
}

// asSuggested answers every question as the plan suggests.
var asSuggested = Answers{Ask: func(_ context.Context, q Question) (*bool, error) { return &q.Suggest, nil }}

// leaving is like asSuggested, but leaves some places alone.
func leaving(places ...string) Answers { return Answers{Leave: places, Ask: asSuggested.Ask} }

// rewriting rewrites some places, and leaves the rest alone.
func rewriting(places ...string) Answers { return Answers{Rewrite: places, LeaveRest: true} }

// tryPlan makes a plan, and reads it back from its file.
func (f *fixture) tryPlan(r Request, answers Answers) (*Plan, error) {
	r.Database, r.To = f.home, cmp.Or(r.To, ToObjectID)
	if r.SkipDatabases == nil {
		r.SkipDatabases = []string{"*"} // Other tests have theirs on the same server.
	}
	plan, _, err := MakePlan(f.Context(), f.client, r, answers, Options{workers: 3, leastShare: 1})
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	f.must(plan.Write(&file))
	if text := strings.ToLower(file.String()); strings.Contains(text, "example") || strings.Contains(text, "secret") {
		f.Errorf("the plan gives data away:\n%s", &file)
	}
	return ReadPlan(&file)
}

func (f *fixture) planWith(r Request, answers Answers) *Plan {
	f.Helper()
	plan, err := f.tryPlan(r, answers)
	f.must(err)
	return plan
}

func (f *fixture) plan(r Request) *Plan {
	f.Helper()
	return f.planWith(r, asSuggested)
}

// A step is Apply, Undo or Finish.
type step func(context.Context, *mongo.Client, *Plan, Options) error

func stepOf[T any](do func(context.Context, *mongo.Client, *Plan, Options) (T, error)) step {
	return func(ctx context.Context, client *mongo.Client, plan *Plan, o Options) error {
		_, err := do(ctx, client, plan, o)
		return err
	}
}

var apply, undo, finish = stepOf(Apply), stepOf(Undo), stepOf(Finish)

func (f *fixture) try(s step, plan *Plan) error { return s(f.Context(), f.client, plan, alone) }

func (f *fixture) steps(plan *Plan, steps ...step) {
	f.Helper()
	for _, s := range steps {
		f.must(f.try(s, plan))
	}
}

// refuses checks that a step fails and changes nothing.
func (f *fixture) refuses(s step, plan *Plan, text string) {
	f.Helper()
	before := f.everything()
	f.wantError(f.try(s, plan), text)
	f.same(f.everything(), before)
}

// watched returns a client that calls before with each command that it is about to send.
func (f *fixture) watched(before func(name string, cmd rawbson.Doc)) *mongo.Client {
	return f.connect(options.Client().SetMonitor(&event.CommandMonitor{
		Started: func(_ context.Context, e *event.CommandStartedEvent) {
			before(e.CommandName, rawbson.Doc(e.Command))
		},
	}))
}

// interfering returns a client that calls do before its nth command of a name.
func (f *fixture) interfering(name string, n int, do func()) *mongo.Client {
	return f.watched(func(sending string, _ rawbson.Doc) {
		if sending == name {
			n--
			if n == 0 {
				do()
			}
		}
	})
}

// everything returns a sorted line for each collection, index and document.
func (f *fixture) everything() []string {
	f.Helper()
	cat, err := catalog.Collections(f.Context(), f.db)
	f.must(err)
	var lines []string
	add := func(name, kind string, doc rawbson.Doc) {
		lines = append(lines, name+" "+kind+" "+string(extjson.AppendDoc(nil, doc, extjson.Canonical)))
	}
	for _, c := range cat {
		add(c.Name, "options", c.Options)
		if c.Type != "collection" {
			continue
		}
		specs, err := catalog.Indexes(f.Context(), f.db, c.Name)
		f.must(err)
		for _, spec := range specs {
			add(c.Name, "index", spec)
		}
		f.must(f.scan(f.Context(), "", namespace{Collection: c.Name}, func(doc rawbson.Doc) error {
			add(c.Name, "document", doc)
			return nil
		}))
	}
	slices.Sort(lines)
	return lines
}

// mapping returns the lines that WriteMapping writes.
func (f *fixture) mapping(plan *Plan) []string {
	f.Helper()
	var out strings.Builder
	f.must(WriteMapping(f.Context(), f.client, plan, &out))
	return slices.Sorted(strings.Lines(out.String()))
}

// outcome is like everything for an applied plan, without the run's own
// collections. Since new ids are random, each is written {"for": OLD}, or <OLD> in text.
func (f *fixture) outcome(plan *Plan) []string {
	f.Helper()
	var renames []string
	for _, line := range f.mapping(plan) {
		doc, err := extjson.ParseDoc([]byte(line))
		f.must(err)
		if p := links.Pair(doc); plan.convert(p.Old()).Missing() {
			renames = append(renames, string(extjson.AppendValue(nil, p.New(), extjson.Canonical)),
				`{"for":`+string(extjson.AppendValue(nil, p.Old(), extjson.Canonical))+`}`,
				string(links.AppendText(nil, p.New())), "<"+string(links.AppendText(nil, p.Old()))+">")
		}
	}
	var lines []string
	for _, line := range f.everything() {
		if !strings.HasPrefix(line, catalog.RekeyPrefix) {
			lines = append(lines, strings.NewReplacer(renames...).Replace(line))
		}
	}
	slices.Sort(lines)
	return lines
}

func (f *fixture) same(got, want []string) {
	f.Helper()
	if !slices.Equal(got, want) {
		f.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// holds checks the lines of a snapshot that start with prefix against documents written as in a shell.
func (f *fixture) holds(snapshot []string, prefix, docs string) {
	f.Helper()
	list, err := extjson.ParseValue([]byte("[" + docs + "]"))
	f.must(err)
	var want []string
	for _, v := range list.Doc().All() {
		want = append(want, prefix+" "+string(extjson.AppendValue(nil, v, extjson.Canonical)))
	}
	slices.Sort(want)
	isOther := func(line string) bool { return !strings.HasPrefix(line, prefix+" ") }
	f.same(slices.DeleteFunc(slices.Clone(snapshot), isOther), want)
}
