package links

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// The largest table outgrows its memory, and is read from a file.
func TestTableFindsEachID(t *testing.T) {
	id := func(i int) rawbson.Value { return rawbson.String(fmt.Sprint(strings.Repeat("x", 200), i)) }
	for _, size := range []int{0, 1, 5, 5000} {
		ids := NewTable(Matching{})
		ids.records = extsort.NewSpool(10_000)
		var b rawbson.Builder
		for i := range size {
			if err := ids.Add(MakePair(&b, id(i), rawbson.Int64(int64(i)))); err != nil {
				t.Fatal(err)
			}
		}
		if err := ids.Seal(nil); err != nil {
			t.Fatal(err)
		}
		for i := range size + 1000 {
			p, fit := ids.Find(id(i))
			exact := fit == Exact
			if exact != (i < size) || exact != (p != nil) || exact && p.New().Int64() != int64(i) {
				t.Fatalf("id %d of %d: %v, %t", i, size, rawbson.Doc(p), exact)
			}
		}
		seen := map[int64]bool{}
		for p := range ids.All() {
			seen[p.New().Int64()] = true
		}
		if err := ids.Close(); err != nil || len(seen) != size {
			t.Errorf("saw %d of %d: %v", len(seen), size, err)
		}
	}
}

func TestTableFits(t *testing.T) {
	ids := NewTable(Matching{LegacyUUIDs: JavaOrder})
	var b rawbson.Builder
	for _, id := range awkward.Value(`["ann@x.org", "Bo@x.org", "bo@x.org", "zoë@x.org", 7, {"k": "A"},
		{"$binary": {"base64": "d2ZVRDMiEQD/7t3Mu6qZiA==", "subType": "03"}}]`).Doc().Values() {
		if err := ids.Add(MakePair(&b, id, id)); err != nil {
			t.Fatal(err)
		}
	}
	if err := ids.Seal(nil); err != nil {
		t.Fatal(err)
	}
	for value, want := range map[string]Fit{
		`"ann@x.org"`: Exact, `" ANN@x.org\t"`: Loose, `"a nn@x.org"`: NoFit, `"ann＠x.org"`: Loose,
		`"bo@x.org"`: Exact, `"BO@x.org"`: Ambiguous, `"zoe\u0308@x.org"`: Loose, `"zoe@x.org"`: NoFit,
		`7.0`: Exact, `"7"`: Respelled, `" 7"`: Loose, `"07"`: NoFit, `{"k": "a"}`: Loose,
		`"00112233-4455-6677-8899-aabbccddeeff"`: Respelled,
	} {
		if pair, fit := ids.Find(awkward.Value(value)); fit != want || (pair != nil) != (want > Ambiguous) {
			t.Errorf("%s fits %v as %d, want %d", value, rawbson.Doc(pair), fit, want)
		}
	}
}
