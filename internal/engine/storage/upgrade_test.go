package storage_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/engine/command"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/storedir"
)

// releasedStore returns a copy of a store that the first release wrote, and left with a write in its log.
func releasedStore(t *testing.T) *vfs.MemFS {
	mem := vfs.NewCrashableMem()
	_, err := vfs.Clone(vfs.Default, mem, "../../../cmd/dozen/testdata/format1/dozen.db", "/", vfs.CloneSync)
	check(t, errors.Join(err, syncRoot(mem)))
	return mem
}

func syncRoot(files vfs.FS) error {
	root, err := files.OpenDir("/")
	if err != nil {
		return err
	}
	return errors.Join(root.Sync(), root.Close())
}

func openReleased(t *testing.T, files vfs.FS) *rig {
	store, err := storage.OpenExisting(files, "", quiet)
	check(t, err)
	return &rig{files: files, store: store, executor: command.New(store, nil, quiet)}
}

// sizes returns the size of every collection, once the store has passed its check.
func sizes(t *testing.T, files vfs.FS) map[string]storage.CollectionSize {
	r := openReleased(t, files)
	check(t, faults(r.store))
	tx, err := r.store.Read(nil)
	check(t, err)
	all := map[string]storage.CollectionSize{}
	for _, c := range r.store.Collections() {
		all[c.Namespace.String()], err = tx.Size(c)
		check(t, err)
	}
	check(t, errors.Join(tx.Close(), r.close()))
	return all
}

func formatOf(t *testing.T, files vfs.FS) string {
	return strings.TrimSpace(string(readFile(t, files, storedir.FormatFile)))
}

func TestReadingLeavesTheFormatAlone(t *testing.T) {
	files := releasedStore(t)
	if len(sizes(t, files)) == 0 || formatOf(t, files) != "dozen store format 1" {
		t.Errorf("got %q, want a store of format 1 with collections", formatOf(t, files))
	}
}

func TestUpgradeSurvivesACrashAtEveryOperation(t *testing.T) {
	t.Parallel()
	want := sizes(t, releasedStore(t))
	site := newCrashSite(releasedStore(t))
	var crashes []*vfs.MemFS
	operations := 0
	site.watch(func() {
		operations++
		for _, percent := range survivals(operations) {
			crashes = append(crashes, site.crash(percent))
		}
	}, func() {
		r := openReleased(t, site)
		r.insert(t, "added", 0, 1, 0)
		check(t, r.close())
	})
	for i, files := range append(crashes, site.crash(0)) {
		format, got := formatOf(t, files), sizes(t, files)
		for name, size := range want {
			if got[name] != size {
				t.Errorf("crash %d: %s has %v, want %v", i, name, got[name], size)
			}
		}
		_, added := got["db.added"]
		if added && format != "dozen store format 2" || !added && i == len(crashes) {
			t.Errorf("crash %d: got %q, and the new collection: %v", i, format, added)
		}
	}
}

func TestOldIndexesGetHintsAfterAWriteAndSurviveACrash(t *testing.T) {
	t.Parallel()
	want := sizes(t, releasedStore(t))
	site := newCrashSite(releasedStore(t))
	r := openReleased(t, site)
	check(t, r.store.AddHints(nil))
	if !r.store.LacksHints() || formatOf(t, site) != "dozen store format 1" {
		t.Fatal("a store that was only read has changed")
	}
	r.insert(t, "added", 0, 1, 0)
	check(t, r.executor.Close()) // It would do the same in its own time.
	var crashes []*vfs.MemFS
	operations := 0
	site.watch(func() {
		operations++
		for _, percent := range survivals(operations) {
			crashes = append(crashes, site.crash(percent))
		}
	}, func() {
		check(t, errors.Join(r.store.AddHints(nil), r.store.Close()))
	})
	for i, files := range append(crashes, site.crash(0)) {
		got := sizes(t, files)
		for name, size := range want {
			if got[name] != size {
				t.Errorf("crash %d: %s has %v, want %v", i, name, got[name], size)
			}
		}
		r := openReleased(t, files)
		if i == len(crashes) && r.store.LacksHints() {
			t.Error("the indexes were not upgraded")
		}
		r.insert(t, "later", 0, 1, 0)
		check(t, errors.Join(r.store.AddHints(nil), faults(r.store)))
		if leftovers, err := r.store.Leftovers(); leftovers > 0 || err != nil || r.store.LacksHints() {
			t.Errorf("crash %d: %d keys left over, %v; lacks hints: %v", i, leftovers, err, r.store.LacksHints())
		}
		check(t, r.close())
	}
}
