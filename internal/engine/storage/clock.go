package storage

import (
	"encoding/binary"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Timestamp is the time of a commit as MongoDB writes it: the seconds in the
// high half, and in the low half a number that ascends within the second.
type Timestamp uint64

// TimestampOf returns the time in a BSON timestamp.
func TimestampOf(v rawbson.Value) Timestamp { return Timestamp(binary.LittleEndian.Uint64(v.Data)) }

// Value returns t as a BSON timestamp.
func (t Timestamp) Value() rawbson.Value { return rawbson.Timestamp(uint32(t>>32), uint32(t)) }

// clockLease is how far the stored bound on timestamps runs ahead, so that few commits need to write it.
const clockLease = 1 << 16

// Now returns the time of the last commit that readers can see. Every later commit
// has a later time, also after the store is opened again.
func (s *Store) Now() Timestamp { return Timestamp(s.now.Load()) }

// loadClock starts the clock after every time that was given out. The stored bound covers a
// system clock that was set back. The nanoseconds cover the commits that a power loss undid.
func (s *Store) loadClock() {
	wall := time.Now()
	start := uint64(wall.Unix())<<32 | uint64(wall.Nanosecond())
	// A damaged file that hides the bound must not keep the rest of the store from being read.
	bound, _ := s.get(s.db, nil, clockTable.key(nil))
	if len(bound) == 8 {
		start = max(start, binary.BigEndian.Uint64(bound))
	}
	s.now.Store(start)
}

// nextTimes returns the first and last of n times for the commit of b. The caller holds s.committing.
func (s *Store) nextTimes(b *pebble.Batch, wall time.Time, n int) (first, last Timestamp) {
	first = max(s.Now(), Timestamp(wall.Unix())<<32) + 1
	last = first + Timestamp(n-1)
	if last > s.timeBound {
		s.timeBound = last + clockLease
		_ = b.Set(clockTable.key(nil), binary.BigEndian.AppendUint64(nil, uint64(s.timeBound)), nil)
	}
	return first, last
}
