package transfer

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen"
	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/docfile"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// send runs commands in Extended JSON.
func send(t *testing.T, db *mongo.Database, commands ...string) {
	t.Helper()
	for _, text := range commands {
		var command bson.D
		noError(t, bson.UnmarshalExtJSON([]byte(text), false, &command))
		if err := db.RunCommand(t.Context(), command).Err(); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
	}
}

// filled returns the commands that make c with some options, an index on a field, and two documents with that field.
func filled(options, field string) []string {
	return []string{
		`{"create": "c"` + options + `}`,
		fmt.Sprintf(`{"createIndexes": "c", "indexes": [{"key": {%q: 1}, "name": %[1]q}]}`, field),
		fmt.Sprintf(`{"insert": "c", "documents": [{"_id": 1, "t": %s, %q: 1}, {"_id": 2, "t": %[1]s, %[2]q: 2}]}`,
			`{"$date": "2100-01-01T00:00:00Z"}`, field),
	}
}

// stateOf describes a collection or a view: its kind, options, indexes and documents.
func stateOf(t *testing.T, db *mongo.Database, name string) string {
	t.Helper()
	c, err := catalog.Find(t.Context(), db, name)
	noError(t, err)
	var parts []string
	if c.Type != "" && c.Type != "view" {
		indexes, err := catalog.Indexes(t.Context(), db, name)
		noError(t, err)
		for _, spec := range indexes {
			parts = append(parts, spec.Get("name").String())
		}
	}
	cursor, err := db.Collection(name).Find(t.Context(), bson.D{})
	noError(t, err)
	for cursor.Next(t.Context()) {
		for field, v := range rawbson.Doc(cursor.Current).All() {
			parts = append(parts, fmt.Sprintf("%s=%s", field, v))
		}
	}
	noError(t, cursor.Err())
	slices.Sort(parts)
	return fmt.Sprint(c.Type, c.Options, parts)
}

// A saboteur makes a client's commands fail, by giving them a name that no server knows.
type saboteur struct {
	left    atomic.Int64 // the commands until the one that fails
	forever atomic.Bool  // all after it fail too, as if the client had been killed
}

type sabotagedConn struct {
	net.Conn
	*saboteur
}

func (s *saboteur) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	return sabotagedConn{conn, s}, err
}

func (c sabotagedConn) Write(message []byte) (int, error) {
	const nameOffset = 26 // in an OP_MSG
	if strings.Contains(string(message), "lsid") {
		if left := c.left.Add(-1); left == 0 || left < 0 && c.forever.Load() {
			message = slices.Clone(message)
			message[nameOffset] = 'X'
		}
	}
	return c.Conn.Write(message)
}

func connect(t *testing.T, opts *options.ClientOptions) *mongo.Client {
	t.Helper()
	client, err := mongo.Connect(opts)
	noError(t, err)
	t.Cleanup(func() { noError(t, client.Disconnect(context.Background())) })
	return client
}

// importDump replaces the collections of db with those of a dump.
func importDump(t *testing.T, db *mongo.Database, dir string) (lost bool, err error) {
	t.Helper()
	sources, err := docfile.Find([]string{dir}, docfile.Options{})
	noError(t, err)
	im := into(db)
	im.Database, im.Collection, im.Drop = db.Name(), "", true
	im.Notice = func(n docfile.Notice) { lost = lost || n.Loss }
	summary, err := im.Run(t.Context(), sources)
	return lost || summary.Rejected > 0, err
}

// dumpOf runs commands in db, and returns the folder of its dump.
func dumpOf(t *testing.T, db *mongo.Database, commands []string) string {
	t.Helper()
	dir := t.TempDir()
	send(t, db, commands...)
	noError(t, Dump{Dir: dir, Wrote: func(string, int64) {}}.Run(t.Context(), db))
	return dir
}

// A replacement is an import --drop over something that a rename cannot simply replace.
type replacement struct {
	name     string
	old, new []string
	atomic   bool // even a killed import leaves the old documents or the new ones in place
}

func replacements() []replacement {
	const series = `, "timeseries": {"timeField": "t", "metaField": "m"}`
	const rich = series + `, "expireAfterSeconds": 1000, "collation": {"locale": "en", "strength": 2}`
	view := []string{`{"create": "c", "viewOn": "other", "pipeline": []}`}
	return []replacement{
		{"a like time series", filled(rich, "old"), filled(rich, "new"), true},
		{"a time series with other options", filled(rich, "old"), filled(series, "new"), false},
		{"a time series by a collection", filled(series, "old"), filled("", "new"), false},
		{"a collection by a time series", filled("", "old"), filled(series, "new"), false},
		{"a collection by a view", filled("", "old"), view, false},
		{"a view by a time series", view, filled(series, "new"), false},
	}
}

// testReplacement fails every nth command of an import, once alone and once with all that follow.
func testReplacement(t *testing.T, uri string, r replacement, stride int64) {
	var s saboteur
	db := connect(t, options.Client().ApplyURI(uri)).Database(strings.ReplaceAll(r.name, " ", "_"))
	sabotaged := connect(t, options.Client().ApplyURI(uri).SetDialer(&s)).Database(db.Name())
	dump := dumpOf(t, db, r.new)
	after := stateOf(t, db, "c")
	reset := func(commands []string) string {
		noError(t, db.Drop(t.Context()))
		send(t, db, commands...)
		return stateOf(t, db, "c")
	}
	hasNewDocuments := func(state string) bool { return strings.Contains(state, "new=1 new=2") || state == after }
	for n, done := int64(1), false; !done; n += stride {
		for _, killed := range []bool{false, true} {
			before := reset(r.old)
			s.left.Store(n)
			s.forever.Store(killed)
			lost, err := importDump(t, sabotaged, dump)
			done = s.left.Load() > 0
			s.forever.Store(false)
			s.left.Store(0)
			got := stateOf(t, db, "c")
			switch {
			case done || err == nil && !lost:
				if err != nil || lost || got != after {
					t.Fatalf("command %d: %v; got %s, want %s", n, err, got, after)
				}
			case got == before, hasNewDocuments(got):
			case killed && !r.atomic && stateOf(t, db, asidePrefix+"c") == before:
			case killed && strings.HasPrefix(before, "view"): // It had no documents to lose.
			default:
				t.Fatalf("command %d, killed %v: %v; left %s, want %s", n, killed, err, got, before)
			}
		}
	}
	names, err := db.ListCollectionNames(t.Context(), bson.M{"name": bson.M{"$regex": "dozen_"}})
	if err != nil || len(names) > 0 {
		t.Errorf("left %v, %v", names, err)
	}
}

func TestFailedDropKeepsTheOldDocuments(t *testing.T) {
	stride := int64(1)
	if testing.Short() {
		stride = 7
	}
	for _, r := range replacements() {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			db, err := dozen.OpenMemory()
			noError(t, err)
			l, err := net.Listen("tcp", "127.0.0.1:0")
			noError(t, err)
			go func() { _ = db.Serve(l) }() // It ends with db.
			t.Cleanup(func() { noError(t, db.Close()) })
			testReplacement(t, "mongodb://"+l.Addr().String(), r, stride)
		})
	}
}

func TestDropKeepsWhatAKilledImportSetAside(t *testing.T) {
	r, db := replacements()[1], dozentest.New(t)
	send(t, db, r.old...)
	send(t, db, `{"insert": "`+asidePrefix+`c", "documents": [{"_id": 1}]}`)
	state := func() string { return stateOf(t, db, "c") + stateOf(t, db, asidePrefix+"c") }
	before := state()
	_, err := importDump(t, db, dumpOf(t, dozentest.New(t), r.new))
	if err == nil || !strings.Contains(err.Error(), asidePrefix+"c") || state() != before {
		t.Errorf("%v; left %s", err, state())
	}
}
