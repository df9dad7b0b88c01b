package links

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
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

// However the documents are shared out, a search finds and counts the same. With too many names, it takes turns.
func TestSharedSearch(t *testing.T) {
	ids := NewTable(Matching{})
	var b rawbson.Builder
	for _, id := range awkward.Value(`["a@x.org", "b@x.org", 7]`).Doc().Values() {
		if err := ids.Add(MakePair(&b, id, rawbson.Null())); err != nil {
			t.Fatal(err)
		}
	}
	if err := ids.Seal(nil); err != nil {
		t.Fatal(err)
	}
	for _, size := range []int{60, maxNamesInParent + 1} {
		var docs []rawbson.Doc
		for i := range size {
			name := strings.Map(func(digit rune) rune { return digit - '0' + 'g' }, strconv.Itoa(i))
			docs = append(docs, awkward.Value(fmt.Sprintf(
				`{"by": %q, "on": 7, "onType": %q, "seats": {"q%s": "a@x.org"}, "say": "see b@x.org"}`,
				[]string{"a@x.org", "B@x.org", "7", "c@x.org"}[i%4], []string{"User", "Team", "Team"}[i%3], name,
			)).Doc())
		}
		search := func(visitors int) (found []string) {
			s := Search{IDs: ids, Target: "users", Names: NewNames("users", "teams")}
			result, err := s.SharedCollection(Namespace{Collection: "c"}, dealing(docs, visitors))
			if err != nil || result.Documents != int64(size) {
				t.Fatalf("%d documents, %v", result.Documents, err)
			}
			for _, tally := range result.Tallies {
				found = append(found, fmt.Sprint(tally.Place, tally.Counts, tally.evidence, s.Suggests(tally)))
			}
			return found
		}
		if got, want := search(3), search(1); !slices.Equal(got, want) || len(want) < 6 {
			t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

// dealing gives documents to some visitors in turn.
func dealing(docs []rawbson.Doc, count int) SharedScan {
	return func(newVisitor func() func(rawbson.Doc) error) (err error) {
		var visitors []func(rawbson.Doc) error
		for range count {
			visitors = append(visitors, newVisitor())
		}
		for i := 0; err == nil && i < len(docs); i++ {
			err = visitors[i%count](docs[i])
		}
		return err
	}
}
