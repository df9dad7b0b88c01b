package docfile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

func written(t testing.TB, docs []rawbson.Doc, style Style) []byte {
	t.Helper()
	var out bytes.Buffer
	n, err := Write(t.Context(), &out, func(yield func(rawbson.Doc, error) bool) {
		for _, doc := range docs {
			if !yield(doc, nil) {
				return
			}
		}
	}, style)
	if err != nil || n != int64(len(docs)) {
		t.Fatalf("wrote %d of %d: %v", n, len(docs), err)
	}
	return out.Bytes()
}

func readBack(t *testing.T, file []byte) []rawbson.Doc {
	t.Helper()
	sources, err := Find([]string{Stdin}, Options{Stdin: bytes.NewReader(file)})
	if err != nil {
		t.Fatal(err)
	}
	var got []rawbson.Doc
	for record, err := range sources[0].Records(t.Context()) {
		if err != nil || record.Doc == nil {
			t.Fatalf("%q: %v %+v", file, err, record)
		}
		got = append(got, record.Doc.Clone())
	}
	return got
}

func wantRoundTrip(t *testing.T, style Style, docs ...rawbson.Doc) {
	t.Helper()
	file := written(t, docs, style)
	got := readBack(t, file)
	if !slices.EqualFunc(got, docs, func(a, b rawbson.Doc) bool { return bytes.Equal(a, b) }) {
		t.Errorf("%s: %v\nwas written as %q\nand came back as %v", style.Format, docs, file, got)
	}
}

func withID(v rawbson.Value) rawbson.Doc { return rawbson.Field("_id", v) }

func trickyTexts() []string {
	const hex = "65920080aabbccddee000001"
	return []string{
		"=1+1", "+14155550123", "-5", "@x", "\tx", " =x", "'=x", "''=x", "'", "'a", "a;=b", "a,\"b\"\r\nc",
		"007", "7", "'7", " 7", " ", "6.5E+23", "true", "null", "_id",
		hex, "'" + hex, "'" + hex + "'", `"` + hex + `"`, "ObjectId(" + hex + ")", "ObjectId(1)",
		`{"a":1}`, `{"$numberLong":"1"}`, `{"$literal":1}`, "NumberLong(1)", "2024-01-31T09:30:00Z",
	}
}

func TestEveryValueComesBack(t *testing.T) {
	var docs []rawbson.Doc
	for _, v := range awkward.Values() {
		docs = append(docs, rawbson.Field("v", v))
	}
	for _, format := range []Format{JSONLines, JSONArray, BSON} {
		wantRoundTrip(t, Style{Format: format, Mode: extjson.Canonical}, docs...)
		wantRoundTrip(t, Style{Format: format})
	}
}

func TestIDsKeepTheirTypeThroughCSV(t *testing.T) {
	values := awkward.Values()
	for _, text := range trickyTexts() {
		values = append(values, rawbson.String(text))
	}
	var all []rawbson.Doc
	for _, v := range values {
		wantRoundTrip(t, Style{Format: CSV}, withID(v))
		all = append(all, withID(v))
	}
	wantRoundTrip(t, Style{Format: CSV}, all...)
}

func TestTextPaddedWithZerosComesBackFromCSV(t *testing.T) {
	for _, zeros := range []int{1, 3, 40, 300} {
		wantRoundTrip(t, Style{Format: CSV}, awkward.Doc(`{"_id":1,"name":"Ann`+strings.Repeat(`\u0000`, zeros)+`"}`))
	}
}

func TestCSVColumns(t *testing.T) {
	docs := []rawbson.Doc{
		awkward.Doc(`{"_id":1,"a":{"b":1.5,"c":{"0":"x"}},"tags":[{"n":1},{"n":2}],"p.q":true}`),
		awkward.Doc(`{"_id":2,"a":"flat","=late":"=1+1"}`),
	}
	check := func(want string, fields ...string) {
		if got := string(written(t, docs, Style{Format: CSV, Fields: fields})); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
	check(`_id,a,a.b,a.c,tags,p\.q,'=late
1,,1.5,"{""0"":""x""}","[{""n"":1},{""n"":2}]",true,
2,flat,,,,,'=1+1
`)
	check("tags[1].n,tags.0.n,tags.n,none\n2,1,\"[1,2]\",\n,,,\n", "tags[1].n", "tags.0.n", "tags.n", "none")
	wantRoundTrip(t, Style{Format: CSV}, docs...)
}

// FuzzCSVText checks that any text comes back as an id, and in a column of text, and that no cell is a formula.
func FuzzCSVText(f *testing.F) {
	for _, text := range trickyTexts() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		row := func(id, v string) rawbson.Doc {
			var b rawbson.Builder
			b.String("_id", id)
			b.String("v", v)
			return b.Doc()
		}
		wantRoundTrip(t, Style{Format: CSV}, row("first", "words"), row(text, "more"), row("last", text))
		wantRoundTrip(t, Style{Format: CSV}, row("only", text))
		wantRoundTrip(t, Style{Format: CSV}, withID(rawbson.String(text)))
		cell := afterLine(written(t, []rawbson.Doc{rawbson.Field("v", rawbson.String(text))}, Style{Format: CSV}))
		cell = bytes.TrimPrefix(cell, []byte(`"`))
		if bytes.ContainsAny(cell[:1], "=+-@\t\r") {
			t.Errorf("%q is a formula", cell)
		}
	})
}

func TestOutputReplacesOnlyOnCommit(t *testing.T) {
	for _, name := range []string{"out.json", "out.json.gz", "out.json.zst"} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		write(t, path, []byte("{old: 1}"))
		for _, commit := range []bool{false, true} {
			out, err := Create(path)
			if err != nil {
				t.Fatal(err)
			}
			_, err = out.Write([]byte("{new: 1}"))
			want, end := `{"old":1}`, out.Discard
			if commit {
				want, end = `{"new":1}`, out.Commit
			}
			if err = errors.Join(err, end()); err != nil {
				t.Fatal(err)
			}
			wantLines(t, transcript(t, Options{}, path), want)
			if entries, _ := os.ReadDir(dir); len(entries) != 1 {
				t.Errorf("left %v", entries)
			}
		}
	}
}

func TestOutputKeepsPermissions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "shared.json")
	write(t, path, nil)
	if err := os.Chmod(path, 0o666); err != nil {
		t.Fatal(err)
	}
	out, err := Create(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := out.Commit(); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o666 {
		t.Errorf("got %v, %v", info, err)
	}
}

func BenchmarkRecords(b *testing.B) {
	docs := slices.Repeat([]rawbson.Doc{awkward.Doc(`{"_id":{"$oid":"65920080aabbccddee000001"},
		"name":"Customer 0000001",
		"email":"user0000001@example.com","age":36,"score":54.93,"joined":{"$date":"2024-01-31T09:30:00.123Z"},
		"tags":["new","web"],"address":{"city":"London","zip":"01581"}}`)}, 50000)
	for _, format := range []Format{JSONLines, CSV, BSON} {
		path := filepath.Join(b.TempDir(), "customers")
		write(b, path, written(b, docs, Style{Format: format}))
		sources, err := Find([]string{path}, Options{})
		if err != nil {
			b.Fatal(err)
		}
		b.Run(string(format), func(b *testing.B) {
			for b.Loop() {
				for _, err := range sources[0].Records(b.Context()) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric(float64(b.N*len(docs))/b.Elapsed().Seconds(), "docs/s")
		})
	}
}
