package storage

import (
	"encoding/binary"
	"runtime"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/engine/pagecache"
)

// A pageLoader fills the store's cache of pages in the background.
type pageLoader struct {
	mu     sync.Mutex
	closed bool
	done   sync.WaitGroup
}

// notePages tells the cache of pages what b is about to change. The caller holds s.committing.
func (s *Store) notePages(b *pebble.Batch, at Timestamp) {
	commit, wanted := s.cache.pages.BeginCommit(pagecache.Time(at))
	if !wanted {
		return
	}
	defer commit.End()
	for unread := b.Reader(); ; {
		kind, key, value, ok, _ := unread.Next()
		if !ok {
			return
		}
		id, key := pagecache.TableID(binary.BigEndian.Uint32(key)), key[tableSize:]
		switch kind {
		case pebble.InternalKeyKindSet:
			commit.Set(id, key, value)
		case pebble.InternalKeyKindDelete:
			commit.Delete(id, key)
		case pebble.InternalKeyKindRangeDelete: // No such range leaves its table.
			commit.DeleteTable(id)
		default:
			commit.Change(id, key)
		}
	}
}

// cachedValue returns the value of a key of t, or nil, if the cache knows it for the transaction.
func (tx *Tx) cachedValue(t table, key []byte) (value []byte, known bool) {
	s := tx.store
	switch {
	case tx.snapshot != nil:
		value, known = s.cache.pages.Get(pagecache.TableID(t), key, tx.snapshot.time)
		if !known {
			s.notePageMiss(t, key, seekCost)
		}
	case tx.changes == nil:
		// ReadOne gains too little to earn a load. But the pages that there are have taken the place of its blocks.
		value, known = s.cache.pages.Get(pagecache.TableID(t), key, pagecache.Time(s.Now()))
	}
	return value, known
}

// notePageMiss is told that a reader has spent some time in Pebble, from a key of t on.
func (s *Store) notePageMiss(t table, key []byte, spent time.Duration) {
	if !s.cache.pages.Missed(pagecache.TableID(t), key, spent) {
		return
	}
	l := &s.loader
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	l.done.Go(func() {
		for s.health.open.Err() == nil && s.loadPages() {
			s.cache.makeRoomForPages()
			runtime.Gosched()
		}
	})
}

// loadPages runs one load, if any is due. It leaves a failure to the reader that meets it too.
func (s *Store) loadPages() bool {
	load, it, err := s.beginLoad()
	switch {
	case load == nil:
		return false
	case err != nil:
		load.Finish(false, 0)
		return true
	}
	for it.First(); it.Valid() && load.Add(it.Key()[tableSize:], it.Value()); {
		it.Next()
	}
	taken := stepsOf(it)
	load.Finish(!it.Valid() && it.Error() == nil, steps{dead: taken.dead}.cost())
	start, end := loadBounds(load)
	if it.Valid() {
		end = it.Key()
	}
	s.noteSteps(taken, start, end)
	_ = it.Close() // It would only repeat the error.
	return true
}

// beginLoad returns the load that is due, or nil, and an iterator over its entries as they are at its time.
func (s *Store) beginLoad() (*pagecache.Load, *pebble.Iterator, error) {
	s.committing.Lock()
	defer s.committing.Unlock()
	if s.health.frozen() != nil { // Pebble may have a commit that failed, and so is later than Now.
		return nil, nil, nil
	}
	load := s.cache.pages.NextLoad(pagecache.Time(s.Now()))
	if load == nil {
		return nil, nil, nil
	}
	start, end := loadBounds(load)
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: end})
	return load, it, err
}

func loadBounds(l *pagecache.Load) (start, end []byte) {
	return table(l.Table).key(nil, l.Start...), table(l.Table).key(nil, l.End...)
}

// close waits for the loader, which must have been told to stop.
func (l *pageLoader) close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.done.Wait()
}
