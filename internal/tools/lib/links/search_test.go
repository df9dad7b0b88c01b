package links

import (
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// FuzzSearch checks that the pieces found in a text or a key are in order and lie inside it,
// and that a finder visits as many matches as its search counted.
func FuzzSearch(f *testing.F) {
	for _, seed := range []string{"user:a@x.org", "/users/7/a%40x.org%", "+1 415,+1 415", "请ann谢 (b)(b)", "a@x．org"} {
		f.Add(seed)
	}
	ids := NewTable(Matching{})
	var b rawbson.Builder
	for _, id := range awkward.Value(`["a@x.org", 7, "+1 415", "ann", "(b)"]`).Doc().Values() {
		if err := ids.Add(MakePair(&b, id, rawbson.Null())); err != nil {
			f.Fatal(err)
		}
	}
	if err := ids.Seal(nil); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		doc := rawbson.Field("map", rawbson.Document(rawbson.Field(text, rawbson.String(text))))
		if rawbson.Validate(doc, rawbson.MaxDepth) != nil {
			return
		}
		search := Search{IDs: ids, Target: "users", Names: NewNames("users")}
		result, err := search.Collection(Namespace{Collection: "c"}, func(visit func(rawbson.Doc) error) error {
			return visit(doc)
		})
		if err != nil {
			t.Fatal(err)
		}
		var places []Place
		var counted, visited int64
		for _, tally := range result.Tallies {
			places = append(places, tally.Place)
			counted += tally.Matches + tally.Ambiguous
		}
		selected := result.Finder.Select(places)
		ends := map[Form]int{}
		err = selected.Find(doc, func(m *Match) {
			visited++
			if m.Start < ends[m.Tally.Form] || m.Start > m.End || m.End > len(m.Site.Value.TextBytes()) {
				t.Errorf("a piece from %d to %d follows one that ends at %d", m.Start, m.End, ends[m.Tally.Form])
			}
			ends[m.Tally.Form] = m.End
		})
		if err != nil || visited != counted {
			t.Errorf("visited %d of the %d matches counted: %v", visited, counted, err)
		}
	})
}
