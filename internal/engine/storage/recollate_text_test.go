package storage_test

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/engine/storage"
)

func TestOpenRebuildsATextIndexOfOtherStemmers(t *testing.T) {
	r := newRig(t, vfs.NewMem())
	r.do(t, `{"createIndexes":"a","indexes":[{"key":{"t":"text"},"name":"t","default_language":"russian"}]}`)
	r.do(t, `{"insert":"a","documents":[{"_id":1,"t":"running dogs"},{"_id":2,"t":"cats"}]}`)
	check(t, r.store.ForgeOlderStemmer(storage.Namespace{DB: "db", Collection: "a"}, "russian", "english"))
	check(t, r.reopen())
	if n := r.do(t, `{"count":"a","query":{"$text":{"$search":"run"}}}`).Get("n").Int32(); n != 1 {
		t.Errorf("found %d documents by the stem, want 1", n)
	}
	check(t, faults(r.store))
	check(t, r.close())
}
