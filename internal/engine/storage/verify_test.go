package storage_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

type entry struct{ key, value []byte }

func entries(t *testing.T, db *pebble.DB, ix *storage.Index) (all []entry) {
	start, end := ix.Bounds()
	it, err := db.NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: end})
	check(t, err)
	for it.First(); it.Valid(); it.Next() {
		all = append(all, entry{bytes.Clone(it.Key()), bytes.Clone(it.Value())})
	}
	check(t, it.Close())
	return all
}

// Each case changes the entries of one index behind the store's back, as a fault of its own might.
func TestVerifyFindsWrongEntries(t *testing.T) {
	remove := func(i int) func([]entry) []entry {
		return func(e []entry) []entry { return slices.Delete(e, (len(e)+i)%len(e), (len(e)+i)%len(e)+1) }
	}
	add := func(i int) func([]entry) []entry {
		return func(e []entry) []entry {
			near := e[(len(e)+i)%len(e)]
			return append(e, entry{append(bytes.Clone(near.key), 0), near.value})
		}
	}
	swap := func(e []entry) []entry {
		e[0].value, e[1].value = e[1].value, e[0].value
		return e
	}
	store := func(doc []byte) func([]entry) []entry {
		return func(e []entry) []entry {
			e[0].value = doc
			return e
		}
	}
	for _, c := range []struct {
		index  string
		change func([]entry) []entry
		want   string
	}{
		{"u", remove(0), "1 entries are missing from index u"},
		{"tags", remove(-1), "1 entries are missing from index tags"},
		{"u", add(0), "1 entries of index u belong to no document"},
		{"tags", add(-1), "1 entries of index tags belong to no document"},
		{"u", swap, "2 entries are missing from index u"},
		{"_id_", swap, "2 documents break the _id rules or are stored under another id"},
		{"_id_", remove(2), "there are 4 documents"},
		{"_id_", store(awkward.Doc(`{"u":"user0","_id":0}`)), "1 documents break the _id rules"},
		{"_id_", store(awkward.Doc(`{"_id":[0]}`)), "1 documents break the _id rules"},
		{"_id_", store(awkward.Doc(`{}`)), "1 documents break the _id rules"},
		{"_id_", store([]byte("\x09\x00\x00\x00\x02")), "1 documents are not valid BSON"},
		{"_id_", store(awkward.Doc(`{"_id":0,"u":"user9","tags":[0,0],"pad":""}`)),
			"1 entries are missing from index u"},
		{"_id_", store(awkward.Doc(`{"_id":0,"u":["0"],"tags":[0,0],"pad":"xxxx"}`)), "there are 5 documents"},
		{"_id_", store(awkward.Doc(`{"_id":0,"u":[],"tags":[0,0],"pad":"xxxxx"}`)), "1 fields of index u hold arrays"},
	} {
		r := newRig(t, vfs.NewMem())
		r.insert(t, "a", 0, 5, 0)
		r.do(t, createTwoIndexes)
		check(t, faults(r.store))

		db, ix := r.store.Pebble(), r.store.Collections()[0].Index(c.index)
		changed := c.change(entries(t, db, ix))
		start, end := ix.Bounds()
		err := db.DeleteRange(start, end, pebble.NoSync)
		for _, e := range changed {
			err = errors.Join(err, db.Set(e.key, e.value, pebble.NoSync))
		}
		check(t, err)

		reply := r.do(t, `{"validate":"a"}`)
		found := reply.Get("errors").String()
		if reply.Get("valid").Bool() || !strings.Contains(found, c.want) || strings.Contains(found, "user") {
			t.Errorf("index %s: got %s, want %q and no stored value", c.index, found, c.want)
		}
	}
}
