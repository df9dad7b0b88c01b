package storage

import (
	"crypto/rand"
	"log/slog"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Pebble splits a table that overlaps many others, so here the outer keys alone would leave most untouched.
func TestCompactRewritesEveryTableOfALargeStore(t *testing.T) {
	const keys = 3000
	s := newStore(slog.New(slog.DiscardHandler), leastCache)
	opts := s.pebbleOptions()
	opts.FS, opts.DisableWAL, opts.FlushSplitBytes = vfs.NewMem(), true, 1<<10
	opts.TargetFileSizes[0], opts.LBaseMaxBytes = 1<<10, 1<<10
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var err error
	s.db, err = pebble.Open("", opts)
	must(err)
	defer func() { must(s.Close()) }()
	for range keys {
		must(s.db.Set(table(1).key(nil, []byte(rand.Text())...), []byte(rand.Text()), pebble.NoSync))
	}
	must(s.Compact(t.Context()))

	before, err := s.tableFiles()
	must(err)
	must(s.Compact(t.Context()))
	after, err := s.tableFiles()
	must(err)
	for name := range before {
		if _, stays := after[name]; stays {
			t.Errorf("%s was not rewritten", name)
		}
	}
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: table(1).key(nil), UpperBound: table(2).key(nil)})
	must(err)
	found := 0
	for it.First(); it.Valid(); it.Next() {
		found++
	}
	must(it.Close())
	if found != keys || len(before) < 20 {
		t.Errorf("%d of %d keys are left, and there were %d tables", found, keys, len(before))
	}
}
