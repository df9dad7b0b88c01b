package docfile

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A sample is a file in testdata/*.txtar. The file after it, NAME.want, is its transcript.
type sample struct {
	name string
	data []byte
	want string
}

func samples(t testing.TB) []sample {
	archives, err := filepath.Glob(filepath.Join("testdata", "*.txtar"))
	if err != nil || len(archives) == 0 {
		t.Fatal("no samples", err)
	}
	var all []sample
	for _, path := range archives {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for i := 0; i < len(archive.Files); i += 2 {
			all = append(all, sample{archive.Files[i].Name, archive.Files[i].Data, string(archive.Files[i+1].Data)})
		}
	}
	return all
}

func readFile(t *testing.T, name string, data []byte, options Options) string {
	t.Helper()
	dir := t.TempDir()
	write(t, filepath.Join(dir, name), data)
	return strings.ReplaceAll(transcript(t, options, filepath.Join(dir, name)), filepath.ToSlash(dir)+"/", "")
}

func encoded(e encoding.Encoding, data []byte) []byte {
	out, _ := e.NewEncoder().Bytes(data)
	return out
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func zstdCompressed(data []byte) []byte { return zstd.EncodeTo(nil, data) }

// TestSamples reads each sample as it is, and as other systems would have saved it.
func TestSamples(t *testing.T) {
	ends := regexp.MustCompile(`\\r(\\n)?`)
	for _, s := range samples(t) {
		crlf := bytes.ReplaceAll(s.data, []byte("\n"), []byte("\r\n"))
		for variant, data := range map[string][]byte{
			"as it is": s.data,
			"CRLF":     crlf,
			"CR":       bytes.ReplaceAll(s.data, []byte("\n"), []byte("\r")),
			"BOM":      append([]byte(byteOrderMark), s.data...),
			"UTF-16":   encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), crlf),
			"UTF-16BE": encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), s.data),
			"gzip":     gzipped(s.data),
			"zstd":     zstdCompressed(s.data),
		} {
			if got := ends.ReplaceAllString(readFile(t, s.name, data, Options{}), `\n`); got != s.want {
				t.Errorf("%s, %s: got\n%swant\n%s", s.name, variant, got, s.want)
			}
		}
		piped := transcript(t, Options{Stdin: iotest.OneByteReader(bytes.NewReader(s.data))}, Stdin)
		if got := strings.ReplaceAll(piped, "stdin", s.name); got != s.want {
			t.Errorf("%s, piped: got\n%swant\n%s", s.name, got, s.want)
		}
	}
}

func TestLineEndsInsideACellAreKept(t *testing.T) {
	got := readFile(t, "f.csv", []byte("_id,s\r\n1,\"a\r\nb\nc\rd\"\r\n"), Options{})
	wantLines(t, got, `{"_id":1,"s":"a\r\nb\nc\rd"}`)
}

func TestUTF16WithoutAMarkMustBeNamed(t *testing.T) {
	data := encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), []byte("{\"a\":\"café\"}\n"))
	wantLines(t, readFile(t, "f", data, Options{}), "give --encoding utf-16le")
	wantLines(t, readFile(t, "f", data, Options{Encoding: "utf-16le"}), `f:1 {"a":"café"}`)
}

// TestSamplesAcrossWindows moves the window's edge through each sample of text.
func TestSamplesAcrossWindows(t *testing.T) {
	for _, s := range samples(t) {
		if textFormat(s.data) == formatTable || len(s.data) == 0 {
			continue
		}
		for edge := 1; edge < len(s.data); edge++ {
			source := &Source{Path: s.name, own: &Collection{}, readings: 2}
			var got []string
			r := &reading{Source: source, ctx: t.Context(), yield: func(record *Record, _ error) bool {
				got = append(got, record.Place.String()+string(record.Text))
				return true
			}}
			read := func(size int) string {
				got = nil
				r.in = &window{from: bytes.NewReader(s.data), buf: make([]byte, size), line: 1}
				r.in.more()
				if err := r.readText(jsonLinesOpening(s.data, s.name)); err != nil {
					got = append(got, err.Error())
				}
				return strings.Join(got, "\n")
			}
			if split, whole := read(edge), read(len(s.data)+1); split != whole {
				t.Fatalf("%s with an edge at %d: got\n%s\nwant\n%s", s.name, edge, split, whole)
			}
		}
	}
}

// damagedLines returns what can be left of a line that lost its start or its end,
// and other things that are no document.
func damagedLines() []string {
	const whole = `{"_id":{"$oid":"65920080aabbccddee000001"},"a":[1,{"b":"it's"},{"b":{"c":[{},{"d":1}]}},{"b":2}], ` +
		`"url":"http://x/*","e":{"f":[[{"g":1}],[]]}}`
	bad := []string{"<html>", `say "hi`, "a;b", "/* open", "[", "]", "(", "`",
		`[{"b":1},`, `[{"b":1},{"b"`, `{"b":1},{"b":2}],"c":"x`,
		strings.Repeat("\x00", 4), strings.Repeat("\x00", 4096)}
	for i := 1; i < len(whole); i++ {
		bad = append(bad, whole[:i], whole[i:])
	}
	return bad
}

// checkLines reads lines of which those that are not goodLine are damaged, and returns the transcript.
func checkLines(t *testing.T, lines []string) string {
	t.Helper()
	got := transcript(t, Options{Stdin: strings.NewReader(strings.Join(lines, "\n") + "\n")}, Stdin)
	var want, documents string
	for i, line := range lines {
		if line == goodLine {
			want += fmt.Sprintf("stdin:%d %s\n", i+1, line)
		}
	}
	for line := range strings.Lines(got) {
		if !strings.Contains(line, " rejected ") {
			documents += line
		}
	}
	if documents != want {
		t.Errorf("%.70q: got\n%.900s", lines, got)
	}
	return got
}

const goodLine = `{"ok":1}`

func TestBadLineCostsOnlyItself(t *testing.T) {
	for _, line := range damagedLines() {
		for at := range 3 {
			got := checkLines(t, slices.Insert([]string{goodLine, goodLine}, at, line))
			if strings.Count(got, "\n") != 3 || !strings.Contains(got, fmt.Sprintf("stdin:%d rejected", at+1)) {
				t.Errorf("%.70q as line %d: got\n%.500s", line, at+1, got)
			}
		}
	}
}

// TestBadLinesDoNotPairUp puts good lines between a line that leaves something open and one that might close it.
func TestBadLinesDoNotPairUp(t *testing.T) {
	for _, first := range []string{
		"[", "{", "(", `{"a":`, `{"a":[`, `{"a":[1,`, `{"a":{"b":`, `"a":[`, `[{"b":1},`, "{a:`", `/*"}`, `/*\\"}`,
	} {
		for _, second := range append(damagedLines(), `*/*"}`) {
			checkLines(t, []string{goodLine, first, goodLine, goodLine, second, goodLine})
			if first+second != `[{"b":1},]` { // That is a sound array.
				checkLines(t, []string{goodLine, first, goodLine, second, goodLine})
			}
		}
	}
}

func TestIndentedBadLineEndsBeforeAGoodOne(t *testing.T) {
	checkLines(t, []string{goodLine, goodLine, `": 1, "x": "*/*"}`, ` {"a": 1}]}`, goodLine, `"*/*"}`, goodLine})
}

// FuzzRecords checks that any input ends, and gives only valid documents and explained rejects.
func FuzzRecords(f *testing.F) {
	for _, s := range samples(f) {
		f.Add(s.data)
	}
	f.Add(archiveBytes(f))
	f.Add(gzipped(archiveBytes(f)))
	f.Fuzz(func(t *testing.T, data []byte) {
		sources, err := Find([]string{Stdin}, Options{Stdin: bytes.NewReader(data)})
		if err != nil {
			t.Fatal(err)
		}
		for record, err := range sources[0].Records(t.Context()) {
			switch {
			case err != nil:
			case record.Doc == nil && (record.Cause == "" || len(record.Text) == 0):
				t.Fatalf("%s: rejected %q because %q", record.Place, record.Text, record.Cause)
			case record.Doc != nil && rawbson.Validate(record.Doc, 2*rawbson.MaxDepth) != nil:
				t.Fatalf("%s: invalid BSON %x", record.Place, []byte(record.Doc))
			}
		}
	})
}
