package rekey

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// The largest table outgrows its memory, and is read from a file.
func TestTableFindsEachID(t *testing.T) {
	id := func(i int) rawbson.Value { return rawbson.String(fmt.Sprint(strings.Repeat("x", 200), i)) }
	for _, size := range []int{0, 1, 5, 5000} {
		ids := newTable()
		ids.records = extsort.NewSpool(10_000)
		var b rawbson.Builder
		for i := range size {
			if err := ids.add(makePair(&b, id(i), rawbson.Int64(int64(i)))); err != nil {
				t.Fatal(err)
			}
		}
		if err := ids.seal(func(_ uint64, p pair) (pair, error) { return p, nil }); err != nil {
			t.Fatal(err)
		}
		for i := range size + 1000 {
			if p, exact := ids.find(id(i)); exact != (i < size) || exact != (p != nil) || exact && p.new().Int64() != int64(i) {
				t.Fatalf("id %d of %d: %v, %t", i, size, rawbson.Doc(p), exact)
			}
		}
		seen := map[int64]bool{}
		for p := range ids.all() {
			seen[p.new().Int64()] = true
		}
		if err := ids.close(); err != nil || len(seen) != size {
			t.Errorf("saw %d of %d: %v", len(seen), size, err)
		}
	}
}

// The search for collisions, and resuming, both rest on this.
func TestConvertKeepsTheKey(t *testing.T) {
	values := append(awkward.Values(), rawbson.String(`ObjectId("507F1F77BCF86CD799439011")`),
		rawbson.String("3B241101-e2bb-4255-8caf-4136c566a962"), rawbson.Binary(4, make([]byte, 16)))
	for _, target := range []IDType{ToObjectID, ToString, ToUUID} {
		for _, id := range values {
			next := target.convert(id)
			if next.Missing() {
				continue
			}
			if !bytes.Equal(links.AppendKey(nil, id), links.AppendKey(nil, next)) || !target.convert(next).Identical(next) {
				t.Errorf("to %s: %v becomes %v", target, id, next)
			}
		}
	}
}
