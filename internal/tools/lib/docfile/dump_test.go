package docfile

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// testdata/dump and testdata/shop.archive hold one replica set, as mongodump 100.13 --oplog wrote it.

func archiveBytes(t testing.TB) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", "shop.archive"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func wantLines(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%.2000s", want, got)
		}
	}
}

func TestDumpAndArchiveAgree(t *testing.T) {
	places := regexp.MustCompile(`(?m)^(notice: )?testdata\S*:( byte \d+)? `)
	read := func(name string) string {
		text := transcript(t, Options{}, filepath.Join("testdata", name))
		lines := strings.Split(places.ReplaceAllString(text, "$1"), "\n")
		slices.Sort(lines)
		return strings.Join(lines, "\n")
	}
	folder := read("dump")
	if archive := read("shop.archive"); folder != archive {
		t.Errorf("the folder gave%s\nand the archive%s", folder, archive)
	}
	wantLines(t, folder, `shop.users {"_id":"b","name":"Bob"}`, `shop.a/b c {"_id":2}`, "collection shop.empty",
		`name: "name_1", unique: true`, "collection shop.log { capped: true", `collection shop.names { viewOn: "users"`,
		"notice: skipped the admin database", "notice: skipped the oplog")
	if strings.Contains(folder, "admin.") || strings.Contains(folder, "loss") {
		t.Error(folder)
	}
}

func TestPartsOfADump(t *testing.T) {
	shop := filepath.Join("testdata", "dump", "shop")
	wantLines(t, transcript(t, Options{}, shop), "collection shop.users")
	wantLines(t, readFile(t, "misnamed.bson", archiveBytes(t), Options{}), "collection shop.users")
	pair := []string{filepath.Join(shop, "users.bson.gz"), filepath.Join(shop, "users.metadata.json.gz")}
	sources, err := Find(pair, Options{})
	if err != nil || len(sources) != 1 {
		t.Fatal(sources, err)
	}
	if c := sources[0].Collections()[0]; c.Database != "" || c.Name != "users" || len(c.Indexes) != 3 {
		t.Errorf("a file of a dump gave %+v", c)
	}
}

func TestLargeMetadata(t *testing.T) {
	t.Chdir(t.TempDir())
	long := strings.Repeat("x", 3*windowSize)
	write(t, "db/c.bson", nil)
	write(t, "db/c.metadata.json.gz", gzipped([]byte(`{"options":{"validator":{"a":"`+long+`"}},"indexes":[{}]}`)))
	write(t, "db/v.metadata.json", []byte(`{"options":{"viewOn":"c","pipeline":[{"$match":{"a":"`+long+`"}}]}}`))
	sources, err := Find([]string{"db"}, Options{})
	if err != nil || len(sources) != 2 {
		t.Fatal(sources, err)
	}
	for _, source := range sources {
		if c := source.Collections(); len(c) != 1 || len(c[0].Options) < len(long) {
			t.Errorf("%s has lost its options", source.Name())
		}
	}
}

func TestFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"a.JSON": "{a: 1}", "sub/b.csv": "b\n2\n", "c": "{c: 3}", "README.md": "{d: 4}", "notes.txt": "words",
		".hidden.json": "{e: 5}", "db/lost.metadata.json": `{"indexes":[]}`, "photo.metadata.json": "{f: 6}",
	} {
		write(t, filepath.Join("in", name), []byte(content))
	}
	const want = `notice: in/README.md: skipped: not a file of documents
loss: in/db/lost.metadata.json: no documents: lost.bson is missing
notice: in/notes.txt: skipped: not a file of documents
in/a.JSON:1 {"a":1}
in/c:1 {"c":3}
in/photo.metadata.json:1 {"f":6}
in/sub/b.csv:2 {"b":2}
`
	if got := transcript(t, Options{}, "in"); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestEveryCutOfAnArchiveIsNoticed(t *testing.T) {
	archive := archiveBytes(t)
	whole := transcript(t, Options{Stdin: bytes.NewReader(archive)}, Stdin)
	for n := len(archiveMagic); n < len(archive); n += 3 {
		// Only a cut between the blocks of skipped collections loses nothing.
		got := transcript(t, Options{Stdin: bytes.NewReader(archive[:n])}, Stdin)
		if !strings.Contains(got, "is cut off") && got != whole {
			t.Fatalf("cut at %d:\n%s", n, got)
		}
	}
}

func TestDamage(t *testing.T) {
	archive, doc := archiveBytes(t), []byte(awkward.Doc(`{"_id":1,"ok":true}`))
	badBool := slices.Concat(doc[:len(doc)-2], []byte{7, 0})
	widened, _ := charmap.CodePage437.NewDecoder().Bytes(archive)
	lines := gzipped([]byte(strings.Repeat("{a: 1}\n", 3)))
	for name, c := range map[string]struct {
		data  []byte
		wants []string
	}{
		"cut BSON": {
			slices.Concat(doc, doc[:9]),
			[]string{`byte 0 {"_id":1`, "byte 19: the file is cut off: it ends after 9 of a document's 19"},
		},
		"bad value": {
			slices.Concat(badBool, doc),
			[]string{"byte 0 rejected", "a bool is 7", `byte 19 {"_id":1`},
		},
		"bad length": {slices.Concat(doc, []byte("\xff\xff\xff\x7f.")), []string{"byte 19: the file is damaged"}},
		"changed archive": {
			bytes.Replace(archive, []byte("Bob"), []byte("Rob"), 1),
			[]string{`"shop.users" do not match their checksum`},
		},
		"redirected": {
			encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), widened),
			[]string{"re-encoded as UTF-16"},
		},
		"cut gzip": {lines[:len(lines)-4], []string{`f:3 {"a":1}`, "f:4: the file is cut off: its gzip data"}},
		"bomb": {
			zstdCompressed(bytes.Repeat([]byte(" "), freeExpansion+4*windowSize)),
			[]string{"expands to more than"},
		},
		"layers":        {gzipped(gzipped(gzipped(doc))), []string{"times over"}},
		"zip":           {[]byte("PK\x03\x04\x00\x00"), []string{"a zip archive"}},
		"cut line":      {[]byte(`{"a":1}` + "\n" + `{"a":`), []string{"f:2: the file is cut off"}},
		"bad last line": {[]byte(`{"a":1}` + "\n" + `{not json`), []string{"f:2 rejected"}},
		"cut row":       {[]byte("a,b,c\n1,2,3\n4,5"), []string{`"c":3`, "f:3: the file is cut off"}},
		"Latin-1 CSV": {
			[]byte("a,b\n1,caf\xe9\n"),
			[]string{"error: f:2: the text is not UTF-8; name its encoding"},
		},
		"one bad row":  {[]byte("a,b\n1,caf\xe9\n2,café\n"), []string{"f:2 rejected", `"b":"café"`}},
		"Latin-1 JSON": {[]byte("{\"a\":\"caf\xe9\"}\n"), []string{"f:1 rejected", "--encoding"}},
	} {
		t.Run(name, func(t *testing.T) { wantLines(t, readFile(t, "f", c.data, Options{}), c.wants...) })
	}
}

func TestNamedEncodings(t *testing.T) {
	for _, c := range []struct{ encoding, text, want string }{
		{"windows-1252", "a,b\n1,caf\xe9\n", `"b":"café"`},
		{"windows-1252", "a,b\n1,café\n", `"b":"café"`},
		{"shift_jis", "a,b\n1," + strings.Repeat("\x82\xa0", 5000) + "\n", `"b":"` + strings.Repeat("あ", 5000) + `"`},
		{"shift_jis", "a,b\n1,\x82\xa0\n2,\xff\xfd\n", "error: f:3: the text is not shift_jis"},
		{"shift_jis", "{a: 1}\n{a: '\xff'}\n", "error: f:2: the text is not shift_jis"},
		{"utf-8", "a,b\n1,caf\xe9\n", "error: f:2: the text is not UTF-8"},
	} {
		wantLines(t, readFile(t, "f", []byte(c.text), Options{Encoding: c.encoding}), c.want)
	}
}

func TestLengthThatLooksLikeMagic(t *testing.T) {
	for _, size := range []int{0x088b1f, 0xfeff, '{', 3 * windowSize} {
		doc := rawbson.Field("a", rawbson.String(strings.Repeat("x", size-13)))
		wantLines(t, readFile(t, "f", doc, Options{}), `f: byte 0 {"a":"xxx`)
	}
}

func TestOversizeRecordIsRejectedAlone(t *testing.T) {
	text := `{"a":"` + strings.Repeat("x", rawbson.MaxSize) + "\"}\n{\"ok\":1}\n"
	wantLines(t, readFile(t, "f", []byte(text), Options{}), "larger than the limit of 16 MiB", `f:2 {"ok":1}`)
}
