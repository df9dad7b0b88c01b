package links

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// The file's first line lists words. Each other line has a collation and, for each word,
// the first one that mongod 7.0 put in the same $group.
func TestCollationAgreesWithMongoDB(t *testing.T) {
	recorded, err := os.ReadFile("testdata/collations.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	lines := slices.Collect(strings.Lines(string(recorded)))
	words := awkward.Doc(lines[0]).Get("words").Doc().Values()
	for _, line := range lines[1:] {
		options := awkward.Doc(line)
		collation := NewCollation(options)
		var keys []string
		for i, first := range options.Get("firstEqual").Doc().Values() {
			keys = append(keys, string(collation.AppendKey(nil, words[i])))
			want, _ := first.AsInt64()
			if got := slices.Index(keys, keys[i]); got != int(want) {
				t.Errorf("%v: %v equals %v, want %v", options.Get("collation"), words[i], words[got], words[want])
			}
		}
	}
}

func TestCollationReachesInsideDocuments(t *testing.T) {
	collation := NewCollation(awkward.Doc(`{"collation": {"locale": "en", "strength": 2}}`))
	key := func(text string) []byte { return collation.AppendKey(nil, rawbson.Document(awkward.Doc(text))) }
	if !bytes.Equal(key(`{"a": ["x"], "n": 1}`), key(`{"a": ["X"], "n": 1.0}`)) {
		t.Error("the case of a value counts")
	}
	if bytes.Equal(key(`{"a": "x"}`), key(`{"A": "x"}`)) {
		t.Error("the case of a name does not count")
	}
}
