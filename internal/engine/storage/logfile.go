package storage

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A log is a file of records, one for each commit. Records are numbered from 1 over the
// life of the store, and a log is named for its first. Numbers are little-endian:
//
//	CRC-32C of the batch (4 bytes)   its length (4 bytes)   the batch, as Pebble's Repr gives it
//
// A length of zero is the end. So is a record that is cut short or does not match its checksum.
const (
	logSuffix        = ".wal"
	recordHeaderSize = 8
	// padding is how far a log is filled ahead with zeros.
	padding = 256 << 10
)

func logName(firstRecord uint64) string { return fmt.Sprintf("%012d%s", firstRecord, logSuffix) }

// parseLogName returns the number of a log's first record, or false for another file.
func parseLogName(name string) (firstRecord uint64, ok bool) {
	firstRecord, err := strconv.ParseUint(strings.TrimSuffix(name, logSuffix), 10, 64)
	return firstRecord, err == nil && name == logName(firstRecord)
}

func appendRecordHeader(dst, batch []byte, crc *crc32.Table) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, crc32.Checksum(batch, crc))
	return binary.LittleEndian.AppendUint32(dst, uint32(len(batch)))
}

// cutRecord returns the first batch of a log and what follows it. At the end the batch is nil.
func cutRecord(log []byte, crc *crc32.Table) (batch, rest []byte) {
	if len(log) < recordHeaderSize {
		return nil, nil
	}
	sum, size := binary.LittleEndian.Uint32(log), binary.LittleEndian.Uint32(log[4:])
	log = log[recordHeaderSize:]
	if size == 0 || uint64(size) > uint64(len(log)) || crc32.Checksum(log[:size], crc) != sum {
		return nil, nil
	}
	return log[:size], log[size:]
}

// A logFile is a log that this process has made.
type logFile struct {
	vfs.File

	// journal.mu guards these.
	lastRecord uint64
	written    filePrefix // what the operating system has
	padded     int64      // the file holds zeros up to here

	// journal.diskMu guards these.
	synced   filePrefix // what is on the disk
	recorded filePrefix // what the sync record says of it
}

func (f *logFile) write(p []byte, crc *crc32.Table) error {
	if _, err := f.WriteAt(p, f.written.size); err != nil {
		return err
	}
	f.written.size += int64(len(p))
	f.written.sum = crc32.Update(f.written.sum, crc, p)
	return nil
}

// wantsPadding reports whether a small write of that size would make the file grow.
func (f *logFile) wantsPadding(size int) bool {
	return size <= padding/16 && f.written.size+int64(size) > f.padded
}

// pad makes the syncs of small writes cheaper: a file that does not grow needs no
// change of the file system's own journal.
func (f *logFile) pad() error {
	f.padded = f.written.size + padding
	_, err := f.WriteAt(make([]byte, padding), f.written.size)
	return err
}
