package storage

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// syncDelay is how long a committed write may wait for its fsync to start. It
// leaves half of the promised 100 ms to the disk.
const syncDelay = 50 * time.Millisecond

// A journal is the file system as Pebble sees it, with the syncs of its
// write-ahead log deferred.
//
// Pebble keeps an unsynced commit inside the process, where kill -9 loses it. So
// every commit asks for a sync, which makes Pebble write to the log, and the
// journal answers at once. The real fsync follows on a timer, when a writer asks
// for it, and when the log is closed.
//
// Pebble panics after an error from its log. So such an error stops the store
// through health, which every commit checks, and Pebble never learns of it.
type journal struct {
	vfs.FS
	health *health

	written atomic.Uint64 // counts writes to the log
	armed   atomic.Bool   // the timer is running
	timer   *time.Timer

	mu     sync.Mutex // held during an fsync, so that waiting writers share the next
	log    vfs.File   // Pebble closes one log before it makes the next
	synced uint64     // how many writes are on the disk
}

func newJournal(fs vfs.FS, h *health) *journal {
	j := &journal{FS: fs, health: h}
	j.timer = time.AfterFunc(syncDelay, func() {
		j.armed.Store(false)
		j.sync()
	})
	return j
}

func (j *journal) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := j.FS.Create(name, category)
	if err != nil || !strings.HasSuffix(name, ".log") {
		return f, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.log = f
	return &logFile{File: f, journal: j}, nil
}

func (j *journal) Unwrap() vfs.FS { return j.FS }

// sync returns once all that was written before the call is on the disk, or the store has failed.
func (j *journal) sync() {
	wanted := j.written.Load()
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.synced < wanted {
		j.syncLocked()
	}
}

func (j *journal) syncLocked() {
	covered := j.written.Load()
	if j.log != nil && j.health.check() == nil {
		if err := j.log.SyncData(); err != nil {
			j.health.fail(err)
		}
	}
	j.synced = covered
}

func (j *journal) stop() { j.timer.Stop() }

type logFile struct {
	vfs.File
	journal *journal
}

func (f *logFile) Write(p []byte) (int, error) {
	j := f.journal
	if j.health.check() != nil {
		return len(p), nil
	}
	if _, err := f.File.Write(p); err != nil {
		j.health.fail(err)
	}
	j.written.Add(1)
	if j.armed.CompareAndSwap(false, true) {
		j.timer.Reset(syncDelay)
	}
	return len(p), nil
}

func (*logFile) Sync() error                { return nil }
func (*logFile) SyncData() error            { return nil }
func (*logFile) SyncTo(int64) (bool, error) { return false, nil }

// Preallocate does nothing: it would make a store of a few documents take tens of megabytes.
func (*logFile) Preallocate(_, _ int64) error { return nil }

func (f *logFile) Close() error {
	j := f.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	j.syncLocked()
	j.log = nil
	if err := f.File.Close(); err != nil {
		j.health.fail(err)
	}
	return nil
}
