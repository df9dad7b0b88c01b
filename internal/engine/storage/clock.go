package storage

import (
	"encoding/binary"
	"errors"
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
func (s *Store) loadClock() error {
	wall := time.Now()
	s.now.Store(uint64(wall.Unix())<<32 | uint64(wall.Nanosecond()))
	value, closer, err := s.db.Get(clockTable.key(nil))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if len(value) != 8 {
		return errors.Join(errDamagedEntry, closer.Close())
	}
	s.now.Store(max(s.now.Load(), binary.BigEndian.Uint64(value)))
	return closer.Close()
}

// nextTime returns the time for the commit of b. The caller holds s.committing.
func (s *Store) nextTime(b *pebble.Batch, wall time.Time) Timestamp {
	t := max(s.Now(), Timestamp(wall.Unix())<<32) + 1
	if t > s.timeBound {
		s.timeBound = t + clockLease
		_ = b.Set(clockTable.key(nil), binary.BigEndian.AppendUint64(nil, uint64(s.timeBound)), nil)
	}
	return t
}
