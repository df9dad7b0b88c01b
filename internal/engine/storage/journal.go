package storage

import (
	"cmp"
	"encoding/binary"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// logSize is the size at which a log is sealed, and another begun.
	logSize = 16 << 20
	// logBufferSize is how many bytes of commits that nobody waits for may be held back.
	logBufferSize = 32 << 10
)

// A journal is the store's write-ahead log. Pebble's own is off: it keeps an unsynced commit
// inside the process, where kill -9 loses it, and a synced one wakes a second thread,
// which is a fifth of a small write over TCP.
//
// Each commit is a numbered record, and stores its number under positionTable. So Pebble's
// tables tell which records they hold: Open replays the others, and a log without any is removed.
// See logfile.go for the layout, logsync.go for the syncs, and recovery.go for the replay.
type journal struct {
	disk *disk
	db   *pebble.DB
	// beforeWrite, unless it is nil, is called before the first log is made.
	beforeWrite func() error

	// ordering makes the order of the records that in which Pebble applies them.
	ordering   sync.Mutex
	lastRecord uint64

	mu      sync.Mutex
	logs    []*logFile // oldest first
	current *logFile   // the last of them, or nil if that is sealed
	buffer  []byte     // the records that are still to be written to current

	written atomic.Uint64 // counts the writes to logs
	synced  atomic.Uint64 // how many of them are on the disk
	awaited atomic.Bool   // a writer has waited for the disk since the log was last padded
	armed   atomic.Bool   // the timer is running
	timer   *time.Timer

	// Writers wait here rather than for diskMu, which a newcomer could take first and
	// hold through another fsync.
	queue   sync.Cond
	syncing bool // one of them is running an fsync for all

	diskMu sync.Mutex // held while logs are synced, removed or closed
	closed bool
}

func newJournal(d *disk, db *pebble.DB) *journal {
	j := &journal{disk: d, db: db}
	j.queue.L = new(sync.Mutex)
	j.timer = time.AfterFunc(syncDelay, j.syncInBackground)
	return j
}

// commit logs b and then applies it. With writeNow, the operating system has it first,
// and so it survives the death of the process. Without, it may wait for the next [journal.write].
func (j *journal) commit(b *pebble.Batch, writeNow bool) error {
	j.ordering.Lock()
	defer j.ordering.Unlock()
	j.lastRecord++
	var key [tableSize]byte
	var number [8]byte
	_ = b.Set(positionTable.key(key[:0]), binary.BigEndian.AppendUint64(number[:0], j.lastRecord), nil)
	j.append(b.Repr(), writeNow)
	if err := j.disk.health.frozen(); err != nil {
		return err
	}
	// Pebble does not return the errors of a commit; see health.Fatalf.
	return cmp.Or(b.Commit(pebble.NoSync), j.disk.health.frozen())
}

func (j *journal) append(batch []byte, writeNow bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.current == nil || j.current.written.size >= logSize {
		j.sealLocked()
		j.disk.change(j.startLog)
	}
	if j.current == nil {
		return // The store is frozen.
	}
	j.current.lastRecord = j.lastRecord
	j.buffer = appendRecordHeader(j.buffer, batch, j.disk.syncRecord.crc)
	if len(batch) > logBufferSize {
		j.writeBuffer()
		j.writeToLog(batch)
	} else {
		j.buffer = append(j.buffer, batch...)
	}
	if writeNow || len(j.buffer) >= logBufferSize {
		j.writeBuffer()
	}
	if j.armed.CompareAndSwap(false, true) {
		j.timer.Reset(syncDelay)
	}
}

// startLog makes the log that begins with j.lastRecord.
func (j *journal) startLog() error {
	if j.beforeWrite != nil {
		if err := j.beforeWrite(); err != nil {
			return err
		}
		j.beforeWrite = nil
	}
	name := logName(j.lastRecord)
	f, err := j.disk.FS.Create(j.disk.path(name), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	j.current = &logFile{File: f, written: filePrefix{name: name}}
	j.logs = append(j.logs, j.current)
	return nil
}

// write hands every visible commit to the operating system, unless the store is frozen.
func (j *journal) write() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.writeBuffer()
}

func (j *journal) writeBuffer() {
	if len(j.buffer) > 0 {
		j.writeToLog(j.buffer)
		j.buffer = j.buffer[:0]
	}
}

func (j *journal) writeToLog(p []byte) {
	j.disk.change(func() error {
		if j.current.wantsPadding(len(p)) && j.awaited.Swap(false) {
			if err := j.current.pad(); err != nil {
				return err
			}
		}
		return j.current.write(p, j.disk.syncRecord.crc)
	})
	j.written.Add(1)
}

func (j *journal) sealLocked() {
	j.writeBuffer()
	j.current = nil
}

// checkpoint moves the commits so far into Pebble's tables, and removes their logs.
func (j *journal) checkpoint() error {
	j.ordering.Lock() // A commit that is in the sealed log must also be in the memtable.
	j.mu.Lock()
	j.sealLocked()
	j.mu.Unlock()
	j.ordering.Unlock()
	if err := j.db.Flush(); err != nil {
		return err
	}
	j.diskMu.Lock()
	defer j.diskMu.Unlock()
	return j.removeFlushed()
}
