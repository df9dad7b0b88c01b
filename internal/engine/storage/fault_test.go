package storage_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A site is one kind of operation on one kind of file.
type site struct {
	op   errorfs.OpKind
	file string // its name without digits
}

func siteOf(op errorfs.Op) site {
	return site{op.Kind, strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, path.Base(op.Path))}
}

func isWrite(kind errorfs.OpKind) bool { return kind.ReadOrWrite() == errorfs.OpIsWrite }

// needsSpace reports whether an operation fails on a full disk.
func needsSpace(kind errorfs.OpKind) bool {
	return kind == errorfs.OpCreate || kind == errorfs.OpFileWrite || kind == errorfs.OpFileWriteAt
}

// A faultyDisk is a disk in memory that fails the operations that its rule picks.
type faultyDisk struct {
	vfs.FS
	mem  *vfs.MemFS
	rule atomic.Pointer[func(errorfs.Op) error]
}

func newFaultyDisk(mem *vfs.MemFS) *faultyDisk {
	d := &faultyDisk{mem: mem}
	d.heal()
	d.FS = errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if err := (*d.rule.Load())(op); err != nil {
			return &fs.PathError{Op: "use", Path: op.Path, Err: err}
		}
		return nil
	}))
	return d
}

func (d *faultyDisk) fail(rule func(errorfs.Op) error) { d.rule.Store(&rule) }
func (d *faultyDisk) heal()                            { d.fail(func(errorfs.Op) error { return nil }) }

func fullDisk(op errorfs.Op) error {
	if needsSpace(op.Kind) {
		return syscall.ENOSPC
	}
	return nil
}

// A fault is an error at the nth operation of a site. EIO comes once. After ENOSPC the disk stays full.
type fault struct {
	site
	n     int64
	errno syscall.Errno
}

// faultsOf returns the faults that w can meet: all, or some for each site.
func faultsOf(t *testing.T, w workload) (all []fault) {
	var mu sync.Mutex
	counts := map[site]int64{}
	d := newFaultyDisk(vfs.NewMem())
	r := newRig(t, d)
	d.fail(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		counts[siteOf(op)]++
		return nil
	})
	check(t, errors.Join(w.play(r, &progress{}), r.close()))
	for s, count := range counts {
		samples := int64(byMode(1, 4, int(count)))
		stride := (count + samples - 1) / samples
		for n := count; n > 0; n -= stride {
			all = append(all, fault{s, n, syscall.EIO})
			if needsSpace(s.op) {
				all = append(all, fault{s, n, syscall.ENOSPC})
			}
		}
	}
	return all
}

func TestFaultAtEveryKindOfOperation(t *testing.T) {
	t.Parallel()
	workloads := []workload{newWorkload(t, mixedSteps())}
	if long {
		workloads = append(workloads, newWorkload(t, largeSteps()))
	}
	for _, w := range workloads {
		all := faultsOf(t, w)
		for _, f := range all {
			if err := f.try(t, w); err != nil {
				t.Errorf("%v at operation %d of kind %d on %s: %v", f.errno, f.n, f.op, f.file, err)
			}
		}
		t.Logf("%d faults", len(all))
	}
}

func (f fault) try(t *testing.T, w workload) error {
	d := newFaultyDisk(vfs.NewCrashableMem())
	r := newRig(t, d)
	var seen atomic.Int64
	d.fail(func(op errorfs.Op) error {
		if siteOf(op) == f.site && seen.Add(1) == f.n {
			return f.errno
		}
		if f.errno == syscall.ENOSPC && seen.Load() >= f.n {
			return fullDisk(op)
		}
		return nil
	})
	var p progress
	failure := w.play(r, &p)
	least, most := p.acknowledged.Load(), p.begun.Load()
	if errors.Is(failure, storage.ErrDamaged) ||
		f.errno == syscall.ENOSPC && failure != nil && !mongoerr.Is(failure, mongoerr.OutOfDiskSpace) {
		return fmt.Errorf("wrong error: %w", failure)
	}
	if r.store != nil && failure != nil {
		state, err := r.state()
		if err == nil {
			err = w.expect(state, least, most)
		}
		if err != nil {
			return fmt.Errorf("reading after the failure: %w", err)
		}
	}
	failure = errors.Join(failure, r.close())
	if failure == nil && seen.Load() >= f.n && isWrite(f.op) && f.op != errorfs.OpRemove {
		return errors.New("nobody was told")
	}
	if err := w.expectRecovered(d.mem.CrashClone(vfs.CrashCloneCfg{}), p.durable.Load(), most); err != nil {
		return fmt.Errorf("after a power loss too: %w", err)
	}
	return w.expectRecovered(d.mem, least, most)
}

func wantCode(t *testing.T, err error, code mongoerr.Code) {
	t.Helper()
	if !mongoerr.Is(err, code) {
		t.Errorf("got %v, want %v", err, code)
	}
}

func TestFailedWriteIsNeverServed(t *testing.T) {
	d := newFaultyDisk(vfs.NewMem())
	r := newRig(t, d)
	r.insert(t, "a", 0, 3, 0)
	want := r.mustState(t)

	writing, proceed := make(chan struct{}), make(chan struct{})
	d.fail(func(op errorfs.Op) error {
		if op.Kind != errorfs.OpFileWriteAt || !strings.HasSuffix(op.Path, ".wal") {
			return nil
		}
		close(writing)
		<-proceed
		return syscall.ENOSPC
	})
	result := make(chan error)
	go func() {
		_, err := r.run(insertion("a", 3, 6, 0))
		result <- err
	}()
	<-writing
	cursor := r.do(t, `{"find":"a","batchSize":1}`).Get("cursor").Doc().Get("id").Int64()
	close(proceed)
	wantCode(t, <-result, mongoerr.OutOfDiskSpace)
	d.heal()

	_, err := r.try(`{"getMore":{"$numberLong":"%d"},"collection":"a"}`, cursor)
	wantCode(t, err, mongoerr.OutOfDiskSpace)
	_, err = r.run(insertion("a", 6, 7, 0))
	wantCode(t, err, mongoerr.OutOfDiskSpace)
	if got := r.mustState(t); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	r.do(t, `{"collStats":"a"}`)
	wantCode(t, r.close(), mongoerr.OutOfDiskSpace)
}

// flood has writers fill a store until each gets an error, and returns how many documents were acknowledged.
func flood(t *testing.T, r *rig, padding int) (wait func() int64) {
	var acknowledged atomic.Int64
	var writers sync.WaitGroup
	for w := range 3 {
		writers.Go(func() {
			for i := 0; ; i++ {
				if _, err := r.run(insertion(fmt.Sprint("c", w), i, i+1, padding)); err != nil {
					wantCode(t, err, mongoerr.OutOfDiskSpace)
					return
				}
				acknowledged.Add(1)
			}
		})
	}
	return func() int64 {
		writers.Wait()
		return acknowledged.Load()
	}
}

func TestFailedFlushReleasesStalledWriters(t *testing.T) {
	t.Parallel()
	d := newFaultyDisk(vfs.NewMem())
	r := newRig(t, d)
	proceed := make(chan struct{})
	d.fail(func(op errorfs.Op) error {
		if siteOf(op) != (site{errorfs.OpFileWrite, ".sst"}) {
			return nil
		}
		<-proceed
		return syscall.ENOSPC
	})
	wait := flood(t, r, 1<<20)
	awaitGoroutine("sync.Cond.Wait", "maybeInduceWriteStall")
	close(proceed)
	acknowledged := wait()
	wantCode(t, r.close(), mongoerr.OutOfDiskSpace)

	d.heal()
	check(t, r.open())
	stored, _ := r.do(t, `{"dbStats":1}`).Get("objects").AsInt64()
	if stored < acknowledged || stored > acknowledged+3 {
		t.Errorf("%d documents are stored, but %d were acknowledged", stored, acknowledged)
	}
}

func TestFailedCompactionReleasesStalledWriters(t *testing.T) {
	t.Parallel()
	d := newFaultyDisk(vfs.NewMem())
	proceed := make(chan struct{})
	files := &stuckCompactions{FS: d, proceed: proceed}
	r := newRig(t, files)
	for i := 0; r.store.Pebble().Metrics().Levels[0].Sublevels < storage.MaxSublevels; i++ {
		r.insert(t, "c0", -i-1, -i, 0)
		check(t, r.flush())
	}
	want := r.mustState(t)
	wait := flood(t, r, 0)
	awaitGoroutine("sleep", "(*Store).waitForRoom")
	close(proceed)
	if n := wait(); n > 0 {
		t.Errorf("%d writes got past a compaction that was far behind", n)
	}
	if got := r.mustState(t); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	wantCode(t, r.close(), mongoerr.OutOfDiskSpace)
	if n := files.attempts.Load(); n > 4 {
		t.Errorf("the compaction was tried %d times", n)
	}
}

// stuckCompactions makes compactions wait, and then find the disk full.
type stuckCompactions struct {
	vfs.FS
	proceed  chan struct{}
	attempts atomic.Int64
}

func (s *stuckCompactions) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if category != "pebble-compaction" {
		return s.FS.Create(name, category)
	}
	s.attempts.Add(1)
	<-s.proceed
	return nil, syscall.ENOSPC
}

// awaitGoroutine returns once a goroutine is in the given state inside the given function.
func awaitGoroutine(state, function string) {
	for stacks := make([]byte, 1<<20); ; time.Sleep(20 * time.Millisecond) {
		for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
			if strings.Contains(stack, "["+state) && strings.Contains(stack, function) {
				return
			}
		}
	}
}

func TestReadsWorkOnAFullDisk(t *testing.T) {
	for _, crashed := range []bool{false, true} {
		mem := vfs.NewCrashableMem()
		r := newRig(t, mem)
		r.insert(t, "a", 0, 100, 10)
		check(t, r.flush())
		r.insert(t, "a", 100, 200, 10)
		want := r.mustState(t)
		if !crashed {
			check(t, r.close())
		}
		before := killed(t, mem)

		d := newFaultyDisk(before.restore(t))
		d.fail(fullDisk)
		full := &rig{files: d}
		check(t, full.open())
		cursor := full.do(t, `{"find":"a","batchSize":1}`).Get("cursor").Doc().Get("id").Int64()
		full.do(t, `{"getMore":{"$numberLong":"%d"},"collection":"a"}`, cursor)
		if got := full.mustState(t); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		check(t, faults(full.store))
		_, err := full.run(insertion("a", 200, 201, 0))
		wantCode(t, err, mongoerr.OutOfDiskSpace)
		check(t, full.close())
		if !maps.EqualFunc(before, takeSnapshot(t, d.mem), slices.Equal) {
			t.Error("the files changed")
		}
	}
}

// Pebble reports some failures only through its logger, in words that may quote keys.
func TestPebbleTextsStayOutOfLogsAndErrors(t *testing.T) {
	for _, report := range []func(*pebble.Options){
		func(o *pebble.Options) { o.Logger.Fatalf("bad key %s", "ada@example.com") },
		func(o *pebble.Options) { o.EventListener.BackgroundError(errors.New("bad key ada@example.com")) },
	} {
		r := newRig(t, vfs.NewMem())
		r.insert(t, "a", 0, 1, 0)
		report(r.store.Options())
		_, err := r.run(insertion("a", 1, 2, 0))
		wantCode(t, err, mongoerr.InternalError)
		if told := fmt.Sprint(err, r.close(), r.log.String()); strings.Contains(told, "ada@") || r.log.String() == "" {
			t.Errorf("got %s, want a failure logged without the key", told)
		}
	}
}

func TestFailedBackupLeavesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, vfs.NewMem())
	r.insert(t, "a", 0, 10, 0)
	for n := int64(1); ; n++ {
		d := newFaultyDisk(vfs.NewMem())
		var seen atomic.Int64
		d.fail(func(op errorfs.Op) error {
			if needsSpace(op.Kind) && seen.Add(1) >= n {
				return syscall.ENOSPC
			}
			return nil
		})
		err := r.store.BackupTo(d, "backup")
		if seen.Load() < n {
			check(t, err)
			break
		}
		if names, _ := d.List("backup"); !errors.Is(err, syscall.ENOSPC) || len(names) > 0 {
			t.Errorf("with the disk full at write %d: got %v and files %v", n, err, names)
		}
	}
	r.insert(t, "a", 10, 11, 0)
}
