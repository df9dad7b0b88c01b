package storage_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/engine/storage"
)

// crashedStore returns the files of a small store that was killed with data in
// tables, a range deletion among them, and in its log.
func crashedStore(t *testing.T) (files snapshot, state string) {
	mem := vfs.NewCrashableMem()
	r := newRig(t, mem)
	r.insert(t, "a", 0, 4, 0)
	r.insert(t, "gone", 0, 1, 0)
	r.do(t, `{"createIndexes":"a","indexes":[{"key":{"u":1},"name":"u","unique":true}]}`)
	r.do(t, `{"drop":"gone"}`)
	check(t, r.reopen())
	r.insert(t, "a", 4, 5, 0)
	r.insert(t, "a", 5, 6, 0)
	for {
		files = killed(t, mem)
		logs := files.named(".wal")
		if len(logs) == 1 &&
			strings.Contains(string(files["SYNCED"]), fmt.Sprint(logs[0], " ", len(files[logs[0]]), " ")) {
			return files, r.mustState(t)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (s snapshot) named(part string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(name string) bool {
		return !strings.Contains(name, part) || strings.HasPrefix(name, "marker") != (part == "marker")
	})
}

func (s snapshot) with(name string, content []byte) snapshot {
	changed := maps.Clone(s)
	changed[name] = content
	if content == nil {
		delete(changed, name)
	}
	return changed
}

func (s snapshot) flipped(name string, offset int, bits byte) snapshot {
	content := slices.Clone(s[name])
	content[offset] ^= bits
	return s.with(name, content)
}

// noticed opens a damaged store, fails if it gives a wrong answer, and reports whether Open or a check complains.
func noticed(t *testing.T, files snapshot, want string) (bool, error) {
	r := &rig{files: files.restore(t)}
	if err := r.open(); err != nil {
		if !errors.Is(err, storage.ErrDamaged) {
			return true, fmt.Errorf("the error of Open does not say that it is damaged: %w", err)
		}
		return true, nil
	}
	defer func() { _ = r.close() }() // It may report the damage.
	found := faults(r.store) != nil
	if got, err := r.state(); err == nil && got != want {
		return false, fmt.Errorf("it served %s, want %s", got, want)
	}
	if _, err := r.run(insertion("a", 2, 3, 0)); err == nil {
		return false, errors.New("it took a duplicate id") // as it might with a damaged bloom filter
	}
	return found, nil
}

// flips returns the offsets to damage in a file: all, or a sample with every byte of a table's footer.
func flips(name string, size int) (offsets []int) {
	const footerSize = 53
	for i := range size {
		inFooter := i >= size-footerSize && strings.HasSuffix(name, ".sst")
		if i%byMode(97, 7, 1) == 0 || inFooter && !testing.Short() {
			offsets = append(offsets, i)
		}
	}
	return offsets
}

func TestFlippedBytesAreReported(t *testing.T) {
	t.Parallel()
	files, want := crashedStore(t)
	if found, err := noticed(t, files, want); found || err != nil {
		t.Fatalf("the sound store got a complaint: %v", err)
	}
	masks, tried := []byte{0x01}, 0
	if long {
		masks = append(masks, 0x02, 0x80, 0xFF)
	}
	for _, kind := range []string{".sst", ".wal", "MANIFEST"} {
		if len(files.named(kind)) == 0 {
			t.Fatalf("the store has no %s file", kind)
		}
		for _, name := range files.named(kind) {
			for _, offset := range flips(name, len(files[name])) {
				for _, bits := range masks {
					tried++
					if found, err := noticed(t, files.flipped(name, offset, bits), want); !found || err != nil {
						t.Errorf("%s, byte %d of %d, bits %#x: noticed: %v, error: %v",
							name, offset, len(files[name]), bits, found, err)
					}
				}
			}
		}
	}
	t.Logf("%d flips", tried)
}

func TestFilesWithoutDataCannotStopAStoreFromOpening(t *testing.T) {
	t.Parallel()
	crashed, want := crashedStore(t)
	r := &rig{files: crashed.restore(t)}
	check(t, r.open())
	check(t, r.close())
	closed := takeSnapshot(t, r.files)
	for how, files := range map[string]snapshot{"crashed": crashed, "closed": closed} {
		names := slices.Concat(files.named("OPTIONS"), files.named("marker"), []string{"SYNCED", "LOCK"})
		names = append(names, files.named(".log")...) // Pebble makes a log of its own, which stays empty.
		for _, name := range names {
			for damage, content := range map[string][]byte{
				"missing":   nil,
				"empty":     {},
				"cut short": files[name][:len(files[name])/2],
				"zeroed":    make([]byte, len(files[name])),
				"garbled":   []byte(strings.Repeat("\xff[Options\n=", 100)),
				"replaced":  []byte("[Options]\n  comparer=another\n"),
			} {
				if got, err := recovered(files.with(name, content).restore(t)); err != nil || got != want {
					t.Errorf("%s store, %s %s: got %q and error %v, want %q", how, name, damage, got, err, want)
				}
			}
		}
	}
}

func TestOpenRefusesIncompleteFilesAndChangesNothing(t *testing.T) {
	t.Parallel()
	files, _ := crashedStore(t)
	cases := map[string]snapshot{}
	for _, name := range slices.Concat(files.named(".sst"), files.named(".wal"), files.named("MANIFEST")) {
		cases[name+" missing"] = files.with(name, nil)
		for _, size := range []int{0, len(files[name]) / 2, len(files[name]) - 1} {
			cases[fmt.Sprint(name, " cut to ", size)] = files.with(name, files[name][:size])
		}
		if !strings.HasSuffix(name, ".sst") {
			cases[name+" flipped"] = files.flipped(name, len(files[name])-1, 1)
		}
	}
	for _, name := range files.named("marker") {
		cases["a marker missing, beside two manifests: "+name] = files.with(name, nil).with("MANIFEST-000999", []byte{})
	}
	for what, before := range cases {
		r := &rig{files: before.restore(t)}
		err := r.open()
		name, _, _ := strings.Cut(strings.Fields(what)[0], ".")
		if !errors.Is(err, storage.ErrDamaged) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v, want ErrDamaged with the name", what, err)
		}
		check(t, r.close())
		if !maps.EqualFunc(before, takeSnapshot(t, r.files), slices.Equal) {
			t.Errorf("%s: the files changed", what)
		}
	}
}

func TestDeletingTheSyncRecordSalvagesTheStartOfALog(t *testing.T) {
	files, _ := crashedStore(t)
	log := files.named(".wal")[0]
	r := &rig{files: files.flipped(log, len(files[log])-1, 1).with("SYNCED", nil).restore(t)}
	check(t, r.open())
	if n, _ := r.do(t, `{"count":"a"}`).Get("n").AsInt64(); n != 5 {
		t.Errorf("got %d documents, want all 5 but the last", n)
	}
	check(t, errors.Join(faults(r.store), r.close()))
}

func TestCheckReadsPastTheCache(t *testing.T) {
	mem := vfs.NewMem()
	r := newRig(t, mem)
	r.insert(t, "a", 0, 10, 0)
	check(t, r.flush())
	check(t, faults(r.store))
	for _, kind := range []string{".sst", "MANIFEST"} {
		name := takeSnapshot(t, mem).named(kind)[0]
		content, err := mem.UnsafeGetFileDataBuffer(mem.PathJoin(dataDir, name))
		check(t, err)
		content[10]++
		if err := faults(r.store); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want a fault in %s", err, name)
		}
	}
}

func TestDamageMetByACompactionLeavesTheRestReadable(t *testing.T) {
	t.Parallel()
	r := newRig(t, vfs.NewMem())
	r.insert(t, "bad", 0, 2000, 100)
	r.insert(t, "good", 0, 2000, 100)
	check(t, r.close())
	files := takeSnapshot(t, r.files)
	table := files.named(".sst")[0]
	r = &rig{files: files.flipped(table, len(files[table])/4, 1).restore(t)}
	check(t, r.open())
	cursor := r.do(t, `{"find":"good","batchSize":1}`).Get("cursor").Doc().Get("id").Int64()

	var err error
	for i := 0; err == nil; i++ {
		if _, err = r.run(insertion("good", -i-1, -i, 0)); err == nil {
			check(t, r.flush())
		}
	}
	if !strings.Contains(err.Error(), table+" is damaged") {
		t.Errorf("a write got %v, want the name of the damaged file", err)
	}
	rest := r.do(t, `{"getMore":{"$numberLong":"%d"},"collection":"good"}`, cursor).Get("cursor").Doc().Get("nextBatch")
	if n := rest.Doc().Len(); n != 1999 {
		t.Errorf("the open cursor gave %d more documents, want 1999", n)
	}
	r.do(t, `{"find":"good","batchSize":5000}`)
	_, err = r.try(`{"find":"bad","batchSize":5000}`)
	if err == nil || !strings.Contains(err.Error(), table+" is damaged") {
		t.Errorf("a read got %v, want the name of the damaged file", err)
	}
	if err := r.store.BackupTo(vfs.NewMem(), "backup"); err == nil {
		t.Error("a backup left out the damaged block and did not say so")
	}
	wantCode(t, r.close(), mongoerr.InternalError)
}

// Pebble tries for ever to gather the statistics of a table that it cannot read.
func TestUnreadableTableDoesNotSpin(t *testing.T) {
	t.Parallel()
	r := newRig(t, vfs.NewMem())
	r.insert(t, "a", 0, 1, 0)
	check(t, r.reopen())
	r.insert(t, "a", 1, 2, 0)
	check(t, r.close())
	files := takeSnapshot(t, r.files)
	table := files.named(".sst")[1]
	d := newFaultyDisk(files.flipped(table, len(files[table])-1, 1).restore(t))
	var opens atomic.Int64
	d.fail(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpOpen && strings.HasSuffix(op.Path, table) {
			opens.Add(1)
		}
		return nil
	})
	r = &rig{files: d}
	began := time.Now()
	check(t, r.open())
	<-r.store.Failed()
	time.Sleep(100 * time.Millisecond)
	check(t, r.close())
	if n, elapsed := opens.Load(), time.Since(began); n > 10+elapsed.Milliseconds()/2 {
		t.Errorf("the table was opened %d times in %v", n, elapsed)
	}
}
