package storage_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// withNote returns doc with a field after its id.
func withNote(doc rawbson.Doc, note string) rawbson.Doc {
	var b rawbson.Builder
	for name, value := range doc.All() {
		b.Element(name, value)
		if string(name) == "_id" {
			b.String("note", note)
		}
	}
	return b.Doc()
}

func TestAnUpdateOfAnOutdatedVersionIsNotStoredAsAPatch(t *testing.T) {
	t.Parallel()
	const documents = 8 // By chance, any one may be stored whole.
	r := newRig(t, vfs.NewMem())
	r.insert(t, "a", 0, documents, 50_000)
	c := r.store.Collections()[0]
	for n := range int32(documents) {
		id := c.AppendIDKey(nil, rawbson.Int32(n))
		tx, err := r.store.Write(nil, c.Namespace)
		check(t, err)
		old, err := tx.Get(nil, c, id)
		check(t, err)
		check(t, tx.Update(c, old, withNote(old, "the first"), nil))
		if n%2 == 0 {
			check(t, tx.Flush())
		}
		want := withNote(old, "the one that stays")
		check(t, errors.Join(tx.Update(c, old, want, nil), tx.Commit()))
		got, err := tx.Get(nil, c, id)
		check(t, errors.Join(err, tx.Close()))
		if !bytes.Equal(got, want) {
			t.Errorf("document %d is not the one that was stored last", n)
		}
	}
}
