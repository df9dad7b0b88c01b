package storage

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/batchrepr"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// syncDelay is how long a committed write may wait for its fsync to start. It
// leaves half of the promised 100 ms to the disk.
const syncDelay = 50 * time.Millisecond

// A journal is a disk with the syncs of Pebble's write-ahead log deferred.
//
// Pebble keeps an unsynced commit inside the process, where kill -9 loses it. So
// a commit asks for a sync, which makes Pebble write to the log, and the journal
// answers at once. The real fsync follows on a timer, when a writer asks for it,
// and when the log is closed.
type journal struct {
	*disk

	written atomic.Uint64 // counts writes to the log
	synced  atomic.Uint64 // how many of them are on the disk
	armed   atomic.Bool   // the timer is running
	awaited atomic.Bool   // a writer has waited for the disk since the log was last padded
	timer   *time.Timer

	// Writers wait here rather than for mu, which a newcomer could take first and
	// hold through another fsync.
	queue   sync.Cond
	syncing bool // one of them is running an fsync for all

	mu      sync.Mutex // held during an fsync
	log     *file      // the current log; Pebble closes one before it makes the next
	durable filePrefix // the part of log that is on the disk but not yet in the sync record
}

func newJournal(d *disk) *journal {
	j := &journal{disk: d}
	j.queue.L = new(sync.Mutex)
	j.timer = time.AfterFunc(syncDelay, func() {
		j.armed.Store(false)
		j.sync()
		j.mu.Lock()
		defer j.mu.Unlock()
		j.recordSyncedLocked()
	})
	return j
}

func (j *journal) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if !isLog(path) {
		return j.disk.Create(path, category)
	}
	f := &logFile{file: j.create(path, category), journal: j}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.log = f.file
	return f, nil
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

// noteWrite makes sure that a sync follows a write to the log.
func (j *journal) noteWrite() {
	j.written.Add(1)
	if j.armed.CompareAndSwap(false, true) {
		j.timer.Reset(syncDelay)
	}
}

// sync returns once all that was written before the call is on the disk, or the store is frozen.
func (j *journal) sync() {
	wanted := j.written.Load()
	j.queue.L.Lock()
	defer j.queue.L.Unlock()
	for j.synced.Load() < wanted {
		if j.syncing {
			j.queue.Wait()
			continue
		}
		j.syncing = true
		j.queue.L.Unlock()
		j.mu.Lock()
		j.syncLocked()
		j.mu.Unlock()
		j.queue.L.Lock()
		j.syncing = false
		j.queue.Broadcast()
	}
}

// syncLocked syncs in a frozen store too, for the writes that were acknowledged before it froze.
func (j *journal) syncLocked() {
	covered := j.written.Load()
	if j.log != nil && j.log.onDisk {
		j.durable = j.log.written()
		if err := j.log.File.SyncData(); err != nil {
			j.health.freeze(err)
		}
	}
	j.synced.Store(covered)
}

// recordSyncedLocked is apart from syncLocked so that no writer waits for it.
func (j *journal) recordSyncedLocked() {
	if j.durable.size >= batchrepr.HeaderLen { // A shorter log holds no commit, and is not worth protecting.
		j.recordSynced(j.durable)
	}
	j.durable = filePrefix{}
}

func (j *journal) close() error {
	j.timer.Stop()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.log, j.durable = nil, filePrefix{}
	return j.syncRecord.close()
}
