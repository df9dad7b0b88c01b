package storage

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"sync"
)

// padding is how far a log is filled ahead with zeros, which Pebble reads as its end.
const padding = 256 << 10

// A logFile is a write-ahead log, whose syncs are left to the journal.
type logFile struct {
	*file
	journal *journal
	number  uint32

	writing sync.Mutex
	early   []byte // the end of the file, which the shortcut has written and Pebble has not
	record  []byte // scratch
	padded  int64  // the file holds zeros up to here
	closed  bool
}

// logNumber returns the low bits of the number in a log's name, which each of its records repeats.
func logNumber(name string) uint32 {
	n, _ := strconv.ParseUint(strings.TrimSuffix(name, logSuffix), 10, 64) // Pebble made the name.
	return uint32(n)
}

// Write passes over the bytes that were written early.
func (f *logFile) Write(p []byte) (int, error) {
	f.writing.Lock()
	defer f.writing.Unlock()
	n := min(len(p), len(f.early))
	if !bytes.Equal(p[:n], f.early[:n]) {
		f.journal.health.freeze(errors.New("the storage engine met a fault of its own (its log took another course)"))
	}
	if f.early = f.early[:copy(f.early, f.early[n:])]; n < len(p) {
		f.append(p[n:])
	}
	return len(p), nil
}

// writeEarly writes the record of a batch that Pebble holds for the given offset.
// It reports false if Pebble has written to the file or closed it since it had that size.
func (f *logFile) writeEarly(offset int64, batch []byte) bool {
	f.writing.Lock()
	defer f.writing.Unlock()
	if f.closed || f.content.size != offset {
		return false
	}
	f.record = appendRecord(f.record[:0], f.number, batch, f.disk.ledger.crc)
	f.early = append(f.early, f.record...) // Pebble's files may overwrite what they are given.
	f.append(f.record)
	return true
}

func (f *logFile) append(p []byte) {
	f.pad(len(p))
	_, _ = f.file.Write(p) // A failure freezes the store instead.
	f.journal.noteWrite()
}

// pad makes the syncs of small writes cheaper, while writers wait for them: a file
// that does not grow needs no change of the file system's own journal.
func (f *logFile) pad(next int) {
	end := f.content.size + int64(next)
	if end <= f.padded || next > padding/16 || !f.journal.awaited.Swap(false) {
		return
	}
	f.padded = end + padding
	f.disk.change(func() error {
		_, err := f.WriteAt(make([]byte, padding), end)
		return err
	})
}

func (*logFile) Sync() error                { return nil }
func (*logFile) SyncData() error            { return nil }
func (*logFile) SyncTo(int64) (bool, error) { return false, nil }

func (f *logFile) Close() error {
	f.writing.Lock()
	f.closed = true
	f.writing.Unlock()
	j := f.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	j.syncLocked()
	j.vouchLocked()
	j.log = nil
	return f.file.Close()
}
