package storage

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/pagecache"
)

const (
	snapshotLifetime = 5 * time.Minute // as mongod's minSnapshotHistoryWindowInSeconds
	maxKeptSnapshots = 1000
)

// A sharedSnapshot is closed by the last of its users.
type sharedSnapshot struct {
	*pebble.Snapshot
	time  pagecache.Time // it sees the commits up to then, and perhaps later ones
	users atomic.Int32
}

func (s *sharedSnapshot) release() error {
	if s.users.Add(-1) > 0 {
		return nil
	}
	return s.Close()
}

// keptSnapshots are the states of the store that [Store.ReadAt] can return to.
type keptSnapshots struct {
	mu   sync.Mutex
	list []keptSnapshot // in order of time
}

type keptSnapshot struct {
	time     Timestamp
	lastUsed time.Time
	snapshot *sharedSnapshot
	catalog  catalog
}

// ReadAt is like [Store.Read] for the given time, or for now if that is zero, and returns
// the time. An earlier time can be read if ReadAt has read it in the last minutes, or if the [past] has it.
func (s *Store) ReadAt(check *interrupt.Checker, at Timestamp) (*Tx, Timestamp, error) {
	s, err := s.readable()
	if err != nil {
		return nil, 0, err
	}
	s.kept.mu.Lock()
	defer s.kept.mu.Unlock()
	if at == 0 || at >= s.Now() {
		now := s.keepSnapshot()
		if at > now {
			return nil, 0, mongoerr.New(mongoerr.InvalidOptions,
				"readConcern atClusterTime value must not be greater than the current clusterTime")
		}
		if at == 0 {
			at = now
		}
	}
	k := s.findKept(at)
	if k == nil {
		return nil, 0, mongoerr.New(mongoerr.SnapshotTooOld, "Read timestamp %s is no longer available: dozen keeps "+
			"the times of its latest writes, and those that a snapshot read has used in the last %v",
			at.Value(), snapshotLifetime)
	}
	k.lastUsed = time.Now()
	k.snapshot.users.Add(1)
	tx := &Tx{store: s, check: check, catalog: k.catalog, reader: k.snapshot.Snapshot, snapshot: k.snapshot}
	if len(s.kept.list) > maxKeptSnapshots {
		err = s.kept.list[0].snapshot.release()
		s.kept.list = slices.Delete(s.kept.list, 0, 1)
	}
	if err != nil {
		return nil, 0, errors.Join(err, tx.Close())
	}
	return tx, at, nil
}

// findKept returns the kept state of a time, or nil. It takes one over from the past if need be.
func (s *Store) findKept(at Timestamp) *keptSnapshot {
	i, found := slices.BinarySearchFunc(s.kept.list, at, func(k keptSnapshot, t Timestamp) int {
		return cmp.Compare(k.time, t)
	})
	if !found {
		state, ok := s.past.at(at)
		if !ok {
			return nil
		}
		taken := keptSnapshot{time: at, snapshot: state.snapshot, catalog: state.catalog}
		s.kept.list = slices.Insert(s.kept.list, i, taken)
	}
	return &s.kept.list[i]
}

// keepSnapshot makes sure that the present is kept, and returns its time.
func (s *Store) keepSnapshot() Timestamp {
	s.committing.Lock()
	defer s.committing.Unlock()
	now, list := s.Now(), s.kept.list
	if len(list) == 0 || list[len(list)-1].time != now {
		present := keptSnapshot{time: now, snapshot: s.newSnapshot(), catalog: *s.catalog.Load()}
		s.kept.list = append(s.kept.list, present)
	}
	return now
}

func (s *Store) newSnapshot() *sharedSnapshot {
	snapshot := &sharedSnapshot{time: pagecache.Time(s.Now())} // The time must be taken first.
	snapshot.Snapshot = s.db.NewSnapshot()
	snapshot.users.Store(1)
	return snapshot
}

// ExpireSnapshots lets go of the past times that nobody has read for a while.
func (s *Store) ExpireSnapshots(now time.Time) error {
	unused := func(k keptSnapshot) bool { return now.Sub(k.lastUsed) > snapshotLifetime }
	return errors.Join(s.past.expire(now), s.kept.drop(unused))
}

// dropSnapshots lets go of every earlier time, and so of the versions that only those have.
func (s *Store) dropSnapshots() error {
	return errors.Join(s.past.dropAll(), s.kept.drop(func(keptSnapshot) bool { return true }))
}

func (k *keptSnapshots) drop(doomed func(keptSnapshot) bool) (err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.list = slices.DeleteFunc(k.list, func(kept keptSnapshot) bool {
		if !doomed(kept) {
			return false
		}
		err = errors.Join(err, kept.snapshot.release())
		return true
	})
	return err
}
