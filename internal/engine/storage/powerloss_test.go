package storage_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/storedir"
)

// A crashSite is a disk in memory that calls a function before each operation
// that may change it. That operation and all others wait meanwhile.
type crashSite struct {
	vfs.FS
	mem *vfs.MemFS

	mu      sync.Mutex
	before  func()
	rng     *rand.Rand
	removed []string
}

func newCrashSite(mem *vfs.MemFS) *crashSite {
	s := &crashSite{mem: mem, rng: rand.New(rand.NewPCG(1, 2))}
	s.FS = errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsRead {
			return nil
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if op.Kind == errorfs.OpRemove && !strings.Contains(op.Path, "marker") {
			s.removed = append(s.removed, op.Path)
		}
		if op.Kind == errorfs.OpCreate { // A log that held no whole record leaves its name to the next.
			s.removed = slices.DeleteFunc(s.removed, func(path string) bool { return path == op.Path })
		}
		if s.before != nil {
			s.before()
		}
		return nil
	}))
	return s
}

// watch calls f before each change that work makes, and once after the last.
func (s *crashSite) watch(f, work func()) {
	s.mu.Lock()
	s.before = f
	s.mu.Unlock()
	work()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = nil
	f()
}

// crash returns the disk after a power loss in which the given percentage of the
// unsynced blocks and names survives. 100 is the death of the process alone.
func (s *crashSite) crash(percent int) *vfs.MemFS {
	clone := s.mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: s.rng})
	// CrashClone undoes every unsynced removal. A disk may keep them and nothing else, which is the worst case.
	for _, path := range s.removed {
		if percent == 0 || s.rng.IntN(100) < percent {
			_ = clone.Remove(path) // It may be gone already.
		}
	}
	return clone
}

// survivals returns the percentages to try at the nth operation.
func survivals(n int) []int {
	all := []int{0, 100, 50}
	if long {
		return append(all, 10, 90)
	}
	stride := byMode(7, 1, 1) // It has no factor in common with len(all).
	if (n-1)%stride != 0 {
		return nil
	}
	return all[n%3:][:1]
}

func TestPowerLossAtEveryOperation(t *testing.T) {
	for name, steps := range map[string][]step{"mixed": mixedSteps(), "large": largeSteps(), "kinds": kindSteps()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, site := newWorkload(t, steps), newCrashSite(vfs.NewCrashableMem())
			r := newRig(t, site)
			var p progress
			operations, crashes := 0, 0
			site.watch(func() {
				operations++
				for _, percent := range survivals(operations) {
					least := p.durable.Load()
					if percent == 100 {
						least = p.acknowledged.Load()
					}
					crashes++
					if err := w.expectRecovered(site.crash(percent), least, p.begun.Load()); err != nil {
						t.Errorf("operation %d, in step %d, with %d%% surviving: %v",
							operations, p.begun.Load(), percent, err)
					}
				}
			}, func() { check(t, errors.Join(w.play(r, &p), r.close())) })
			all := p.begun.Load()
			check(t, w.expectRecovered(site.crash(0), all, all))
			t.Logf("%d crashes at %d operations", crashes, operations)
		})
	}
}

func TestPowerLossDuringRecovery(t *testing.T) {
	t.Parallel()
	first := newCrashSite(vfs.NewCrashableMem())
	r := newRig(t, first)
	r.insert(t, "a", 0, 20, 10)
	r.do(t, `{"fsync":1}`)
	w := workload{states: []string{r.mustState(t)}}
	for i := 20; i < 120; i++ { // The crash tears these.
		r.insert(t, "a", i, i+1, 100)
		w.states = append(w.states, r.mustState(t))
	}
	var second *crashSite
	first.watch(func() { second = newCrashSite(first.crash(50)) }, func() {})

	operations := 0
	second.watch(func() {
		operations++
		for _, percent := range survivals(operations) {
			if err := w.expectRecovered(second.crash(percent), 0, 100); err != nil {
				t.Errorf("operation %d, with %d%% surviving: %v", operations, percent, err)
			}
		}
	}, func() { check(t, w.expectRecovered(second, 0, 100)) })
}

// A write without a write concern needs nothing more from anybody to reach the
// disk. TestJournalSyncsInTime shows how soon.
func TestIdleStoreSyncsByItself(t *testing.T) {
	t.Parallel()
	mem := vfs.NewCrashableMem()
	r := newRig(t, mem)
	r.insert(t, "a", 0, 1, 0)
	for want := r.mustState(t); ; time.Sleep(20 * time.Millisecond) {
		state, err := recovered(mem.CrashClone(vfs.CrashCloneCfg{}))
		check(t, err)
		if state == want {
			return
		}
	}
}

// materialize copies a directory to the real disk, where OpenDir can judge it.
func materialize(t *testing.T, files vfs.FS, from, to string) {
	names, err := files.List(from)
	if err != nil {
		return // The crash took the directory.
	}
	check(t, os.MkdirAll(to, 0o700))
	for _, name := range names {
		if path := files.PathJoin(from, name); name == storedir.DataDir {
			materialize(t, files, path, filepath.Join(to, name))
		} else {
			check(t, os.WriteFile(filepath.Join(to, name), readFile(t, files, path), 0o600))
		}
	}
}

// crashesOf returns real directories with what dir holds after a crash at each operation of work.
func crashesOf(t *testing.T, dir string, work func(vfs.FS)) (dirs []string) {
	site, root := newCrashSite(vfs.NewCrashableMem()), t.TempDir()
	var clones []vfs.FS
	operations := 0
	site.watch(func() {
		operations++
		for _, percent := range survivals(operations) {
			clones = append(clones, site.crash(percent))
		}
	}, func() { work(site) })
	for i, clone := range append(clones, site.mem.CrashClone(vfs.CrashCloneCfg{})) {
		dirs = append(dirs, filepath.Join(root, fmt.Sprint(i)))
		materialize(t, clone, dir, dirs[i])
	}
	return dirs
}

func TestPowerLossWhileMakingAStore(t *testing.T) {
	t.Parallel()
	const dir = "new/parents/store"
	var made *storage.Store
	dirs := crashesOf(t, dir, func(files vfs.FS) {
		var err error
		made, err = storage.Create(files, dir, quiet)
		check(t, err)
	})
	check(t, made.Close())
	if exists, err := storedir.Exists(dirs[len(dirs)-1]); !exists || err != nil {
		t.Errorf("a power loss right after it was made left no store: %v", err)
	}
	for _, dir := range dirs {
		s, err := storage.OpenDir(dir, storage.Options{Logger: quiet})
		if err == nil {
			err = errors.Join(faults(s), s.Close())
		}
		if exists, _ := storedir.Exists(dir); err != nil || !exists {
			t.Errorf("crash %s: got %v, want a store", filepath.Base(dir), err)
		}
	}
}

func TestPowerLossDuringBackup(t *testing.T) {
	t.Parallel()
	r := newRig(t, vfs.NewMem())
	for _, s := range mixedSteps()[:3] {
		check(t, s.run(r))
	}
	want := r.mustState(t)
	dirs := crashesOf(t, "backup", func(files vfs.FS) { check(t, r.store.BackupTo(files, "backup")) })
	for i, dir := range dirs {
		if exists, _ := storedir.Exists(dir); !exists && i < len(dirs)-1 {
			continue // Nobody can take it for a backup.
		}
		if got, err := recovered(rootedAt(t, dir)); got != want || err != nil {
			t.Errorf("crash %d left a store with %q, %v; want %q", i, got, err, want)
		}
	}
}

// rootedAt returns a copy in memory of the real store in dir.
func rootedAt(t *testing.T, dir string) vfs.FS {
	files := vfs.NewMem()
	_, err := vfs.Clone(vfs.Default, files, filepath.Join(dir, storedir.DataDir), dataDir)
	check(t, err)
	return files
}

func TestDurableWriteIsOnTheDiskAtItsAcknowledgement(t *testing.T) {
	mem := vfs.NewCrashableMem()
	r := newRig(t, mem)
	for i, concern := range []string{`{"j":true}`, `{"w":"majority"}`, `{"fsync":true}`, `{"w":1,"j":1}`} {
		r.insert(t, "earlier", i, i+1, 0)
		r.do(t, `{"insert":"a","documents":[{}],"writeConcern":%s}`, concern)
		got, err := recovered(mem.CrashClone(vfs.CrashCloneCfg{}))
		if want := r.mustState(t); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", concern, got, err, want)
		}
	}
}
