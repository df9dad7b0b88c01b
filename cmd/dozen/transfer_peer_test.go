//go:build peers

package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/testkit/peer"
)

// toolOutput runs dozen or a peer, which must succeed, and returns its standard output.
func toolOutput(t testing.TB, stdin []byte, program string, args ...string) []byte {
	t.Helper()
	cmd := exec.Command(peer.Program(t, program), args...)
	cmd.Stdin = bytes.NewReader(stdin)
	return output(t, cmd)
}

func wantSameOutput(t *testing.T, what string, got, want []byte) {
	t.Helper()
	if len(want) == 0 || !bytes.Equal(got, want) {
		t.Errorf("%s: got\n%q\nwant\n%q", what, got, want)
	}
}

// TestPeerTransfer takes every awkward value through what MongoDB's tools write, into both kinds of store.
func TestPeerTransfer(t *testing.T) {
	uri := peer.Mongod(t).URI()
	var docs []any
	var stored []byte
	for i, v := range append(awkward.Values(), rawbson.Timestamp(1, 0), rawbson.String("<\u2028\x01\b\"\\>")) {
		var b rawbson.Builder
		b.Value("_id", rawbson.ObjectID([12]byte{0: 0x65, 11: byte(i)}))
		b.Value("v", v)
		docs, stored = append(docs, bson.Raw(b.Doc())), append(stored, b.Doc()...)
	}
	if _, err := peer.Connect(t, uri).Database("test").Collection("values").InsertMany(t.Context(), docs); err != nil {
		t.Fatal(err)
	}
	theirs := func(program string, args ...string) []byte {
		return toolOutput(t, nil, program, append(args, "--quiet", "--uri", uri, "-d", "test", "-c", "values")...)
	}
	relaxed, canonical := theirs("mongoexport"), theirs("mongoexport", "--jsonFormat", "canonical")
	ids := theirs("mongoexport", "--fields", "_id")
	folder := filepath.Join(t.TempDir(), "dump")
	theirs("mongodump", "--gzip", "--out", folder)

	for name, store := range map[string]string{"embedded": filepath.Join(t.TempDir(), "store"), "mongod": uri} {
		t.Run(name, func(t *testing.T) {
			through := func(input []byte, path string, exportArgs ...string) []byte {
				toolOutput(t, input, "dozen", "import", "--store", store, "-d", "copy", "-c", "c", "--drop", path)
				export := []string{"export", "--store", store, "-d", "copy", "-c", "c"}
				return toolOutput(t, nil, "dozen", append(export, exportArgs...)...)
			}
			wantSameOutput(t, "relaxed", through(relaxed, "-"), relaxed)
			wantSameOutput(t, "pretty array", through(theirs("mongoexport", "--jsonArray", "--pretty"), "-"), relaxed)
			wantSameOutput(t, "canonical", through(canonical, "-", "--canonical"), canonical)
			wantSameOutput(t, "CSV", through(theirs("mongoexport", "--type", "csv", "--fields", "_id"), "-"), ids)
			archive := theirs("mongodump", "--archive", "--gzip")
			wantSameOutput(t, "archive", through(archive, "-", "--format", "bson"), stored)
			wantSameOutput(t, "folder", through(nil, folder, "--format", "bson"), stored)
		})
	}
}

// TestPeerImportOfShellText reads what mongosh prints.
func TestPeerImportOfShellText(t *testing.T) {
	const values = `[{_id: ObjectId("65920080aabbccddee000001"), n: Long("9007199254740993"), d: Decimal128("1.10"),
		at: new Date(1), far: new Date(4e14), u: UUID("00112233-4455-6677-8899-aabbccddeeff"),
		b: BinData(128, "AAA="), re: /a[/]/im, ts: Timestamp({t: 1, i: 2}), ref: DBRef("c", 1, "d"),
		keys: [MinKey(), MaxKey()], code: Code("f"), inf: -Infinity,
		"odd key": "it's \"quoted\"\x01", long: "a line of some length, and then another\n".repeat(4)}]`
	shell := func(script string) []byte {
		return output(t, peer.Mongosh(t, "--nodb", "--eval", script))
	}
	through := func(input []byte) []byte {
		store := filepath.Join(t.TempDir(), "store")
		toolOutput(t, input, "dozen", "import", "--store", store, "-c", "c")
		return toolOutput(t, nil, "dozen", "export", "--store", store, "-c", "c", "--canonical")
	}
	canonical := shell("EJSON.stringify(" + values + ", {relaxed: false})")
	wantSameOutput(t, "mongosh", through(shell(values)), through(canonical))
}

// BenchmarkTransfer times whole processes: dozen with its own store beside mongoimport and mongoexport with mongod.
func BenchmarkTransfer(b *testing.B) {
	uri, dir := peer.Mongod(b).URI(), b.TempDir()
	in, out := filepath.Join(dir, "in.json"), filepath.Join(dir, "out.json")
	// A customer is 200 bytes of BSON.
	const customer = `{"_id":{"$oid":"65920080%016x"},"name":"Customer %07[1]d","email":"user%07[1]d@example.com",` +
		`"age":%d,"score":%d.25,"joined":{"$date":"2024-01-31T09:30:00.123Z"},"tags":["new","web"],` +
		`"address":{"city":"London","zip":"%05d"}}`
	writeLines(b, in, *benchDocuments, customer, func(n int) []any { return []any{n, n % 90, n % 1000, n % 100000} })
	spent := map[string]time.Duration{}
	timed := func(name, program string, args ...string) {
		start := time.Now()
		toolOutput(b, nil, program, args...)
		spent[name] += time.Since(start)
	}
	runs := 0
	for ; b.Loop(); runs++ {
		store, collection := filepath.Join(b.TempDir(), "store"), fmt.Sprint("c", runs)
		timed("import", "dozen", "import", "--store", store, "-c", collection, in)
		timed("export", "dozen", "export", "--store", store, "-c", collection, "-o", out)
		timed("mongoimport", "mongoimport", "--quiet", "--uri", uri, "-d", "test", "-c", collection, in)
		timed("mongoexport", "mongoexport", "--quiet", "--uri", uri, "-d", "test", "-c", collection, "-o", out)
	}
	for name, d := range spent {
		b.ReportMetric(float64(runs**benchDocuments)/d.Seconds(), name+"-docs/s")
	}
	b.ReportMetric(spent["mongoimport"].Seconds()/spent["import"].Seconds(), "x-mongoimport")
	b.ReportMetric(spent["mongoexport"].Seconds()/spent["export"].Seconds(), "x-mongoexport")
}
