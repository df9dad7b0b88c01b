package storage

import (
	"errors"
	"slices"
	"time"
)

// syncDelay is how long a committed write may wait for its fsync to start. It
// leaves half of the promised 100 ms to the disk.
const syncDelay = 50 * time.Millisecond

// sync returns once every visible commit is on the disk, or the store is frozen.
func (j *journal) sync() {
	j.write()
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
		j.diskMu.Lock()
		j.syncLogs()
		j.diskMu.Unlock()
		j.queue.L.Lock()
		j.syncing = false
		j.queue.Broadcast()
	}
}

// syncInBackground follows each commit within syncDelay. It also does what no writer should wait for.
func (j *journal) syncInBackground() {
	j.armed.Store(false)
	j.sync()
	j.diskMu.Lock()
	defer j.diskMu.Unlock()
	if !j.closed {
		j.recordSynced()
		_ = j.removeFlushed() // A log that stays does no harm, and the next call tries again.
	}
}

func (j *journal) openLogs() []*logFile {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.logs)
}

// syncLogs syncs in a frozen store too, for the writes that were acknowledged before it froze.
func (j *journal) syncLogs() {
	covered := j.written.Load()
	for _, f := range j.openLogs() {
		if err := j.syncLog(f); err != nil {
			j.disk.health.freeze(err)
		}
	}
	j.synced.Store(covered)
}

func (j *journal) syncLog(f *logFile) error {
	j.mu.Lock()
	written := f.written
	j.mu.Unlock()
	if written.size == f.synced.size {
		return nil
	}
	err := f.SyncData()
	if err == nil && f.synced.size == 0 {
		err = syncDir(j.disk.FS, j.disk.dir)
	}
	if err == nil {
		f.synced = written
	}
	return err
}

func (j *journal) recordSynced() {
	for _, f := range j.openLogs() {
		if f.recorded != f.synced {
			j.disk.recordSynced(f.synced)
			f.recorded = f.synced
		}
	}
}

// removeFlushed removes the sealed logs whose records are all in Pebble's tables.
func (j *journal) removeFlushed() error {
	j.mu.Lock()
	sealed := slices.DeleteFunc(slices.Clone(j.logs), func(f *logFile) bool { return f == j.current })
	j.mu.Unlock()
	if len(sealed) == 0 {
		return nil
	}
	flushed, err := flushedPosition(j.db)
	if err != nil {
		return j.disk.health.readError(err)
	}
	for _, f := range sealed {
		// The tables of a frozen store may never have reached the disk.
		if f.lastRecord > flushed || j.disk.health.isFrozen.Load() {
			break
		}
		j.mu.Lock()
		j.logs = j.logs[1:]
		j.mu.Unlock()
		if err := errors.Join(f.Close(), j.disk.Remove(j.disk.path(f.written.name))); err != nil {
			return err
		}
	}
	return nil
}

// close puts the logs that are left on the disk. It comes before Pebble is closed.
func (j *journal) close() (err error) {
	j.timer.Stop()
	j.write()
	j.diskMu.Lock()
	defer j.diskMu.Unlock()
	j.syncLogs()
	j.recordSynced()
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, f := range j.logs {
		err = errors.Join(err, f.Close())
	}
	j.logs, j.current, j.closed = nil, nil, true
	return err
}
