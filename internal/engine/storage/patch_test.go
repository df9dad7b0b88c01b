package storage

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// withChange returns doc with one field, at any depth, added, removed or replaced.
func withChange(rng *rand.Rand, doc rawbson.Doc) rawbson.Doc {
	var b rawbson.Builder
	at, i := rng.IntN(doc.Len()+1), 0
	for name, v := range doc.All() {
		switch choice := rng.IntN(4); {
		case i != at:
		case v.Type == rawbson.TypeDocument:
			v = rawbson.Document(withChange(rng, v.Doc()))
		case choice == 0:
			b.String(fmt.Sprint("new", rng.Int()), "added")
		case choice == 1 && len(v.Data) < 100:
			v = rawbson.Value{}
		case len(v.Data) < 100:
			v = rawbson.String(strings.Repeat("y", rng.IntN(50)))
		}
		b.Element(name, v)
		i++
	}
	if at == i {
		b.Int(fmt.Sprint("last", rng.Int()), 1)
	}
	return b.Doc()
}

func largeDocument(depth int) rawbson.Doc {
	var b rawbson.Builder
	for i := range 3 {
		b.Int(fmt.Sprint("n", i), int64(i))
		b.String(fmt.Sprint("text", i), strings.Repeat(fmt.Sprint(depth, i), 1000))
		if depth > 0 {
			b.Document(fmt.Sprint("inner", i), largeDocument(depth-1))
		}
	}
	return b.Doc()
}

// merge gives Pebble's merger the versions of a key, from the oldest or from the newest.
func merge(t *testing.T, versions [][]byte, fromOldest bool) []byte {
	versions = slices.Clone(versions)
	add := pebble.ValueMerger.MergeNewer
	if !fromOldest {
		slices.Reverse(versions)
		add = pebble.ValueMerger.MergeOlder
	}
	m, err := patchMerger().Merge(nil, versions[0])
	for _, version := range versions[1:] {
		if err == nil {
			err = add(m, version)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	merged, _, err := m.Finish(false)
	if err != nil {
		t.Fatal(err)
	}
	return merged
}

func TestPatchesRebuildTheDocumentInAnyGrouping(t *testing.T) {
	rng := rand.New(rand.NewPCG(20, 1))
	doc := largeDocument(2)
	versions, wholes := [][]byte{doc}, 0
	const changes = 600
	for i := range changes {
		next := withChange(rng, doc)
		if patch := makePatch(doc, next); patch != nil {
			versions = append(versions, patch)
		} else {
			versions = [][]byte{next}
			wholes++
		}
		doc = next
		if from := rng.IntN(len(versions)); rng.IntN(4) == 0 { // as a compaction does
			to := from + 1 + rng.IntN(len(versions)-from)
			versions = slices.Replace(versions, from, to, merge(t, versions[from:to], false))
		}
		if !bytes.Equal(merge(t, versions, i%2 == 0), doc) {
			t.Fatalf("change %d gives another document", i)
		}
	}
	if wholes == 0 || wholes > 4*changes/patchesPerCopy {
		t.Errorf("%d of %d small changes were stored whole", wholes, changes)
	}
}

func FuzzApplyPatches(f *testing.F) {
	f.Add([]byte("0123456789"), []byte{5, 7, 2, 4, 'a', 'b'})
	f.Fuzz(func(t *testing.T, doc, patches []byte) {
		if got, err := applyPatches(doc, patches); err == nil && len(patches) == 0 && !bytes.Equal(got, doc) {
			t.Errorf("no patches turned %x into %x", doc, got)
		}
	})
}
