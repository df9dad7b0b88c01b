package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/drivertest"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/xoptions"

	"github.com/dozen/dozen"
	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/docfile"
)

// into returns an import into db's collection c.
func into(db *mongo.Database) Import {
	return Import{
		Connect:         func(context.Context) (*mongo.Client, error) { return db.Client(), nil },
		DefaultDatabase: db.Name(), Collection: "c", Mode: Insert,
		Refused: func(docfile.Place, string) {}, Notice: func(docfile.Notice) {}, Progress: func(int64) {},
	}
}

func run(ctx context.Context, im Import, input io.Reader) (Summary, error) {
	sources, err := docfile.Find([]string{docfile.Stdin}, docfile.Options{Stdin: input})
	if err != nil {
		return Summary{}, err
	}
	return im.Run(ctx, sources)
}

func numbered(n int) io.Reader {
	var text bytes.Buffer
	for i := range n {
		fmt.Fprintf(&text, "{\"_id\":%d,\"pad\":\"%0100d\"}\n", i, 0)
	}
	return &text
}

func count(t *testing.T, db *mongo.Database) int64 {
	t.Helper()
	n, err := db.Collection("c").CountDocuments(t.Context(), bson.D{})
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestRefusalsKeepTheirLinesAcrossBatches(t *testing.T) {
	const lines = 2*batchRecords + 10
	var text, wantRejects strings.Builder
	var wantLines []int
	for line := 1; line <= lines; line++ {
		record := fmt.Sprintf("{_id: %d}\n", line)
		if n := line % batchRecords; line > 1 && n <= 1 {
			record = []string{"{oops}\n", "{_id: 1}\n"}[n]
			wantLines = append(wantLines, line)
			wantRejects.WriteString(record)
		}
		text.WriteString(record)
	}
	for _, dryRun := range []bool{true, false} {
		im := into(dozentest.New(t))
		var gotLines []int
		var rejects strings.Builder
		im.DryRun, im.Rejects = dryRun, &rejects
		im.Refused = func(place docfile.Place, _ string) { gotLines = append(gotLines, place.Line) }
		summary, err := run(t.Context(), im, strings.NewReader(text.String()))
		want := Counts{Read: lines, Inserted: lines - 4, Duplicates: 2, Rejected: 2}
		if err != nil || summary.Counts != want {
			t.Errorf("dry run %v: got %+v, %v", dryRun, summary, err)
		}
		if !slices.Equal(gotLines, wantLines) || rejects.String() != wantRejects.String() {
			t.Errorf("dry run %v: refused lines %v: %q", dryRun, gotLines, rejects.String())
		}
	}
}

func TestInterruptedImport(t *testing.T) {
	for _, drop := range []bool{false, true} {
		db := dozentest.New(t)
		if _, err := run(t.Context(), into(db), strings.NewReader(`{_id: "old"}`)); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		im := into(db)
		im.Drop, im.Progress = drop, func(int64) { cancel() }
		summary, err := run(ctx, im, numbered(30000))
		if !errors.Is(err, context.Canceled) || (summary.Inserted == 0) != drop || count(t, db) != 1+summary.Inserted {
			t.Errorf("drop %v: %+v, %v, and %d are stored", drop, summary, err, count(t, db))
		}
		if names, err := db.ListCollectionNames(t.Context(), bson.D{}); err != nil || len(names) != 1 {
			t.Errorf("drop %v: left %v, %v", drop, names, err)
		}
	}
}

func TestDropClearsUpAfterAKilledImport(t *testing.T) {
	db := dozentest.New(t)
	if _, err := db.Collection(stagingPrefix+"c").InsertOne(t.Context(), bson.D{}); err != nil {
		t.Fatal(err)
	}
	im := into(db)
	im.Drop = true
	if _, err := run(t.Context(), im, numbered(3)); err != nil || count(t, db) != 3 {
		t.Errorf("%v, and %d are stored", err, count(t, db))
	}
}

func TestMisreadInputReplacesNoDocument(t *testing.T) {
	const mostlyBad = "{_id: 1}\n{oops}\n{oops}\n"
	db := dozentest.New(t)
	im := into(db)
	im.Drop = true
	for _, input := range []io.Reader{strings.NewReader(mostlyBad), numbered(3)} {
		if _, err := run(t.Context(), im, input); err != nil {
			t.Fatal(err)
		}
	}
	for _, dryRun := range []bool{true, false} {
		im.DryRun = dryRun
		if _, err := run(t.Context(), im, strings.NewReader(mostlyBad)); err == nil || count(t, db) != 3 {
			t.Errorf("dry run %v: %v, and %d are stored", dryRun, err, count(t, db))
		}
	}
}

func TestDropWithAwkwardNames(t *testing.T) {
	db := dozentest.New(t)
	longest := strings.Repeat("n", maxNamespace-len(db.Name()+"."))
	names := []string{stagingPrefix + "c", "c", longest, longest[1:] + "m"}
	var script strings.Builder
	for _, name := range names {
		fmt.Fprintf(&script, "db.getCollection(%q).insert({_id: %[1]q})\n", name)
	}
	im := into(db)
	im.Collection, im.Drop = "", true
	if _, err := run(t.Context(), im, strings.NewReader(script.String())); err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if err := db.Collection(name).FindOne(t.Context(), bson.M{"_id": name}).Err(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDropRefusesToLoseSearchIndexes(t *testing.T) {
	for _, dryRun := range []bool{false, true} {
		cursor := bson.M{"id": int64(0), "ns": "d.c", "firstBatch": bson.A{bson.M{"name": "titles"}}}
		atlas := drivertest.NewMockDeployment(bson.D{{Key: "ok", Value: 1}, {Key: "cursor", Value: cursor}})
		settings := options.Client()
		if err := xoptions.SetInternalClientOptions(settings, "deployment", atlas); err != nil {
			t.Fatal(err)
		}
		client, err := mongo.Connect(settings)
		if err != nil {
			t.Fatal(err)
		}
		im := into(client.Database("d"))
		im.Drop, im.DryRun = true, dryRun
		_, err = run(t.Context(), im, numbered(3))
		if err == nil || !strings.Contains(err.Error(), `would lose the Atlas Search index "titles" of d.c`) {
			t.Errorf("dry run %v: got %v", dryRun, err)
		}
	}
}

func TestDocumentsAtTheLimitsComeBack(t *testing.T) {
	withID := func(id int32, v rawbson.Value) rawbson.Doc {
		var b rawbson.Builder
		b.Int32("_id", id)
		b.Value("v", v)
		return b.Doc()
	}
	deep := rawbson.Null()
	for range rawbson.MaxDepth - 1 {
		deep = wrap("v", deep)
	}
	largest := withID(2, rawbson.String(strings.Repeat("x", rawbson.MaxSize-len(withID(2, rawbson.String(""))))))
	file := slices.Concat(withID(1, deep), largest, withID(3, rawbson.Null()))
	db := dozentest.New(t)
	if summary, err := run(t.Context(), into(db), bytes.NewReader(file)); err != nil || summary.Inserted != 3 {
		t.Fatal(summary, err)
	}
	var out bytes.Buffer
	_, err := Export{Style: docfile.Style{Format: docfile.BSON}}.Run(t.Context(), db.Collection("c"), &out)
	if err != nil || !bytes.Equal(out.Bytes(), file) {
		t.Errorf("%d bytes came back as %d, %v", len(file), out.Len(), err)
	}
}

func TestEveryWriteHasTheWriteConcern(t *testing.T) {
	for want, concern := range map[string]bson.D{
		`{ w: "majority", j: true }`: {{Key: "w", Value: "majority"}, {Key: "j", Value: true}},
		`{}`:                         {{Key: "w", Value: 0}},
	} {
		db, err := dozen.OpenMemory()
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]string{}
		client, err := db.Connect(options.Client().SetMonitor(&event.CommandMonitor{
			Started: func(_ context.Context, e *event.CommandStartedEvent) {
				got[e.CommandName] = rawbson.Doc(e.Command).Get("writeConcern").Doc().String()
			},
		}))
		if err != nil {
			t.Fatal(err)
		}
		im := into(client.Database("test"))
		im.Collection, im.Drop, im.WriteConcern = "", true, concern
		const script = `db.createCollection("a"); db.b.insert({}); db.b.createIndex({x: 1})`
		_, err = run(t.Context(), im, strings.NewReader(script))
		if err = errors.Join(err, client.Disconnect(t.Context()), db.Close()); err != nil {
			t.Fatal(err)
		}
		for _, command := range []string{"create", "insert", "createIndexes", "renameCollection"} {
			if got[command] != want {
				t.Errorf("%s had the write concern %q, want %s", command, got[command], want)
			}
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestExportStopsWhenItCannotWrite(t *testing.T) {
	db := dozentest.New(t)
	if _, err := run(t.Context(), into(db), numbered(20000)); err != nil {
		t.Fatal(err)
	}
	if n, err := (Export{}).Run(t.Context(), db.Collection("c"), io.Discard); n != 20000 || err != nil {
		t.Errorf("exported %d, %v", n, err)
	}
	if _, err := (Export{}).Run(t.Context(), db.Collection("c"), fullDisk{}); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
}
