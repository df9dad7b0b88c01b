package storage

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// A shortcut spares a small commit the trip to the goroutine that writes Pebble's
// log. That wakes a second thread, and is a fifth of a single write over TCP.
//
// When nobody else is committing and Pebble has nothing buffered but what is in the
// file already, the next record's bytes and place are known. The writer then commits
// without a sync and writes that record itself. Pebble offers the same bytes later,
// and the log checks and skips them. So the file is the one Pebble alone would make.
//
// Every commit of a store on disk must go through it.
type shortcut struct {
	log      atomic.Pointer[logFile]
	alone    sync.RWMutex // shared by the commits that take the long way
	buffered atomic.Bool  // Pebble may hold records that the file lacks
}

func (s *shortcut) commit(db *pebble.DB, b *pebble.Batch, how *pebble.WriteOptions) error {
	if !how.Sync || b.Empty() || b.Len() > logBlockSize || !s.alone.TryLock() {
		s.alone.RLock()
		defer s.alone.RUnlock()
		if !how.Sync {
			s.buffered.Store(true)
		}
		return b.Commit(how)
	}
	defer s.alone.Unlock()
	log := s.log.Load()
	offset := log.written().size
	if s.buffered.Swap(false) || !fitsBlock(offset, b.Len()) {
		return b.Commit(pebble.Sync)
	}
	if err := b.Commit(pebble.NoSync); err != nil || log.writeEarly(offset, b.Repr()) {
		return err
	}
	return db.LogData(nil, pebble.Sync)
}

// Pebble's log is made of blocks, and a batch that fits in what is left of one is a single record:
//
//	checksum (4 bytes)   length of the batch (2)   wholeRecord (1)   number of the log (4)   batch
//
// Numbers are little-endian. The checksum is a masked CRC-32C of all after the length.
// This layout goes with the FormatMajorVersion in store.go.
const (
	logBlockSize     = 32 << 10
	recordHeaderSize = 11
	wholeRecord      = 5
	checksumMask     = 0xa282ead8
)

func fitsBlock(offset int64, batchSize int) bool {
	return int(offset%logBlockSize)+recordHeaderSize+batchSize <= logBlockSize
}

func appendRecord(dst []byte, log uint32, batch []byte, crc *crc32.Table) []byte {
	start, le := len(dst), binary.LittleEndian
	dst = le.AppendUint16(le.AppendUint32(dst, 0), uint16(len(batch)))
	summed := len(dst)
	dst = append(le.AppendUint32(append(dst, wholeRecord), log), batch...)
	le.PutUint32(dst[start:], bits.RotateLeft32(crc32.Checksum(dst[summed:], crc), -15)+checksumMask)
	return dst
}
