package storage

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// syncDelay is how long a committed write may wait for its fsync to start. It
// leaves half of the promised 100 ms to the disk.
const syncDelay = 50 * time.Millisecond

// emptyLogSize is the size of the mark with which Pebble ends a log.
const emptyLogSize = 11

// A journal is a disk with the syncs of Pebble's write-ahead log deferred.
//
// Pebble keeps an unsynced commit inside the process, where kill -9 loses it. So
// every commit asks for a sync, which makes Pebble write to the log, and the
// journal answers at once. The real fsync follows on a timer, when a writer asks
// for it, and when the log is closed.
type journal struct {
	*disk

	written atomic.Uint64 // counts writes to the log
	armed   atomic.Bool   // the timer is running
	timer   *time.Timer

	mu     sync.Mutex // held during an fsync, so that waiting writers share the next
	log    *file      // Pebble closes one log before it makes the next
	synced uint64     // how many writes are on the disk
	safe   extent     // how much of log is
}

func newJournal(d *disk) *journal {
	j := &journal{disk: d}
	j.timer = time.AfterFunc(syncDelay, func() {
		j.armed.Store(false)
		j.sync()
		j.mu.Lock()
		defer j.mu.Unlock()
		j.vouchLocked()
	})
	return j
}

func (j *journal) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if !isLog(path) {
		return j.disk.Create(path, category)
	}
	f := j.create(path, category)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.log = f
	return &logFile{file: f, journal: j}, nil
}

// List freezes the store instead of failing. Pebble lists the directory at the end
// of Open, and if that fails the background work that it has started panics.
func (j *journal) List(dir string) ([]string, error) {
	names, err := j.disk.List(dir)
	if err != nil {
		j.health.freeze(err)
	}
	return names, nil
}

// sync returns once all that was written before the call is on the disk, or the store is frozen.
func (j *journal) sync() {
	wanted := j.written.Load()
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.synced < wanted {
		j.syncLocked()
	}
}

// syncLocked syncs in a frozen store too, for the writes that were acknowledged before it froze.
func (j *journal) syncLocked() {
	covered := j.written.Load()
	if j.log != nil && j.log.real {
		j.safe = j.log.written()
		if err := j.log.File.SyncData(); err != nil {
			j.health.freeze(err)
		}
	}
	j.synced = covered
}

// vouchLocked is apart from syncLocked so that no writer waits for it.
func (j *journal) vouchLocked() {
	if j.safe.size > emptyLogSize {
		j.log.vouch(j.safe)
	}
	j.safe = extent{}
}

func (j *journal) close() error {
	j.timer.Stop()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.log, j.safe = nil, extent{}
	return j.ledger.close()
}

type logFile struct {
	*file
	journal *journal
}

func (f *logFile) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	j := f.journal
	j.written.Add(1)
	if j.armed.CompareAndSwap(false, true) {
		j.timer.Reset(syncDelay)
	}
	return n, err
}

func (*logFile) Sync() error                { return nil }
func (*logFile) SyncData() error            { return nil }
func (*logFile) SyncTo(int64) (bool, error) { return false, nil }

func (f *logFile) Close() error {
	j := f.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	j.syncLocked()
	j.vouchLocked()
	j.log = nil
	return f.file.Close()
}
