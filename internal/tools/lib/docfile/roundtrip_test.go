package docfile

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// A generator makes a collection from a few names and values, so that its columns are
// sometimes of one type and sometimes mixed.
type generator struct {
	*rand.Rand
	names  []string
	values []rawbson.Value
}

func trickyNames() []string {
	return []string{
		"a", "b", "0", "1", "2fa", "q1", "_ID", "a.b", "a[0]", `a\`, "pH 7.0", "Sales[2023]",
		"400.5", "a;b", "a|b", "a, b", `"`, "a\nb", "=x", "'=x", "{a}",
		"string()", "a.string()", "date_ms()", "$oid", "$literal", "a.$oid", "Total", "é", "a(", ")",
	}
}

func trickyValues() []rawbson.Value {
	values := awkward.Values()
	texts := []string{"", "Drama|War|Epic", "1,234.50", "1,5", "1.234", "1e+06", "[1]", "Total", "NaN", "-0", "a;1,5"}
	for _, text := range append(texts, trickyTexts()...) {
		values = append(values, rawbson.String(text))
	}
	for _, f := range []float64{1e6, 1e21, 1.234, -1e-7, 123456789.123456789} {
		values = append(values, rawbson.Double(f))
	}
	return append(values, rawbson.Date(math.MaxInt64))
}

func pick[T any](r *rand.Rand, from []T, n int) []T {
	var picked []T
	for _, i := range r.Perm(len(from))[:n] {
		picked = append(picked, from[i])
	}
	return picked
}

func (g generator) value(depth int) rawbson.Value {
	switch n := g.IntN(10); {
	case n == 0 && depth < 3:
		return rawbson.ArrayOf(g.value(depth+1), g.value(depth+1))
	case n <= 2 && depth < 3:
		var b rawbson.Builder
		g.addFields(&b, depth+1)
		return rawbson.Document(b.Doc())
	}
	return g.values[g.IntN(len(g.values))]
}

func (g generator) addFields(b *rawbson.Builder, depth int) {
	for _, name := range pick(g.Rand, g.names, g.IntN(len(g.names)+1)) {
		b.Value(name, g.value(depth))
	}
}

// describe spells documents with all that the style must keep. CSV has one order for all top-level fields.
func describe(docs []rawbson.Doc, style Style) []string {
	if style.Format == CSV || style.Format == BSON {
		style.Mode = extjson.Canonical
	}
	var texts []string
	for _, doc := range docs {
		var fields []string
		for name, v := range doc.All() {
			fields = append(fields, fmt.Sprintf("%q: %s", name, extjson.AppendValue(nil, v, style.Mode)))
		}
		if style.Format == CSV {
			slices.Sort(fields)
		}
		texts = append(texts, strings.Join(fields, ", "))
	}
	return texts
}

// TestRandomDocumentsComeBack allows one change, which the standard asks of relaxed JSON: a small long is an int.
func TestRandomDocumentsComeBack(t *testing.T) {
	names, values := trickyNames(), trickyValues()
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		g := generator{r, pick(r, names, r.IntN(4)), pick(r, values, 1+r.IntN(4))}
		docs := make([]rawbson.Doc, 1+r.IntN(6))
		for i := range docs {
			var b rawbson.Builder
			b.Value("_id", g.value(2))
			g.addFields(&b, 0)
			docs[i] = b.Doc()
		}
		for _, format := range []Format{JSONLines, JSONArray, CSV, BSON} {
			for _, mode := range []extjson.Mode{extjson.Relaxed, extjson.Canonical} {
				style := Style{Format: format, Mode: mode}
				style.Lost = func(field, cause string) { t.Errorf("seed %d: lost %q: %s", seed, field, cause) }
				file := written(t, docs, style)
				got, want := describe(readBack(t, file), style), describe(docs, style)
				if !slices.Equal(got, want) {
					t.Fatalf("seed %d: wrote\n%s\ngot  %s\nwant %s", seed, file, got, want)
				}
			}
		}
	}
}

func TestCSVKeepsCommonValuesPlain(t *testing.T) {
	docs := []rawbson.Doc{
		awkward.Doc(`{"_id":1,"zip":"10001","note":"","n":20,"sum":{"$numberDecimal":"1.10"},"age":7,
			"a":{"x":1,"z":3}}`),
		awkward.Doc(`{"_id":2,"zip":"94105","note":"7","n":2.5,"age":"n/a","a":{"x":1,"y":2,"z":3}}`),
		awkward.Doc(`{"_id":3,"zip":null,"note":"ok","age":8}`),
	}
	const want = `_id,zip.string(),note,n,sum.decimal(),age,a.x,a.y,a.z
1,10001,"","20",1.10,7,1,,3
2,94105,7,2.5,,"{""$literal"":""n/a""}",1,2,3
3,"{""$literal"":null}",ok,,,8,,,
`
	if got := written(t, docs, Style{Format: CSV}); string(got) != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	wantRoundTrip(t, Style{Format: CSV}, docs...)
}

func TestSmallLongsComeBackFromCSV(t *testing.T) {
	docs := []rawbson.Doc{
		awkward.Doc(`{"_id":1,"views":{"$numberLong":"5"},"n":1,"list":[1,{"$numberLong":"2"}]}`),
		awkward.Doc(`{"_id":2,"views":{"$numberLong":"6"},"n":3000000000}`),
		awkward.Doc(`{"_id":3,"views":3000000000,"n":{"$numberLong":"7"}}`),
	}
	const want = `_id,views.long(),n,list
1,5,1,"[1,{""$numberLong"":""2""}]"
2,6,3000000000,
3,3000000000,"{""$numberLong"":""7""}",
`
	if got := written(t, docs, Style{Format: CSV}); string(got) != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	wantRoundTrip(t, Style{Format: CSV}, docs...)
}

func TestWriteNamesWhatItCannotHold(t *testing.T) {
	var b rawbson.Builder
	for _, name := range []string{"_id", " padded", "", "twice", "twice"} {
		b.Int32(name, 1)
	}
	b.String("bytes", "caf\xe9")
	b.String("sound", `\ufffd `+"\ufffd")
	wants := map[Format][]string{CSV: {" padded", "", "twice", "bytes"}, JSONLines: {"bytes"}, BSON: nil}
	for format, want := range wants {
		var lost []string
		style := Style{Format: format, Lost: func(field, _ string) { lost = append(lost, field) }}
		file := written(t, []rawbson.Doc{b.Doc(), b.Doc()}, style)
		if !slices.Equal(lost, want) || !bytes.Contains(file, []byte("caf")) {
			t.Errorf("%s: lost %q, want %q", format, lost, want)
		}
	}
}

func TestCutInTheLastCell(t *testing.T) {
	const id = "65920080aabbccddee000001"
	for _, cell := range []string{"2024-01-31T09:30:00Z", id, "ObjectId(" + id + ")", "[1]", "false"} {
		for n := 1; n <= len(cell); n++ {
			got := readFile(t, "f.csv", []byte("a,b\n1,"+cell+"\n2,"+cell[:n]), Options{})
			if strings.Contains(got, "f.csv:3: the file is cut off") != (n < len(cell)) {
				t.Errorf("%q: got\n%s", cell[:n], got)
			}
		}
	}
}
