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
	if tx.snapshot == nil {
		return nil, false
	}
	value, known = tx.store.cache.pages.Get(pagecache.TableID(t), key, tx.snapshot.time)
	if !known {
		tx.store.notePageMiss(t, key, seekCost)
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
	var it *pebble.Iterator
	var start, end []byte
	var err error
	s.committing.Lock()
	load := s.cache.pages.NextLoad(pagecache.Time(s.Now()))
	if load != nil {
		start, end = table(load.Table).key(nil, load.Start...), table(load.Table).key(nil, load.End...)
		it, err = s.db.NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: end})
	}
	s.committing.Unlock()
	switch {
	case load == nil:
		return false
	case err != nil:
		load.Finish(false)
		return true
	}
	for it.First(); it.Valid() && load.Add(it.Key()[tableSize:], it.Value()); {
		it.Next()
	}
	load.Finish(!it.Valid() && it.Error() == nil)
	if it.Valid() {
		end = it.Key()
	}
	s.noteSteps(stepsOf(it), start, end)
	_ = it.Close() // It would only repeat the error.
	return true
}

// close waits for the loader, which must have been told to stop.
func (l *pageLoader) close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.done.Wait()
}
