package storage

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

// neverFlushed is a size of memtable that the records in a store's logs do not come near. Memtables start small.
const neverFlushed = 2<<30 - 1<<20

// Writable reports whether the store takes writes. One that has stopped has logged why.
func (s *Store) Writable() bool { return s.health.check() == nil }

// readable returns the store to read from: s, or its fallback once s is frozen.
//
// The memory of a frozen store may hold writes that never reached its files. The fallback
// opens those files a second time, for reading only, and so shows what the next Open will:
// every acknowledged write, and of those that failed only the ones that are stored after all.
func (s *Store) readable() (*Store, error) {
	lost := s.health.frozen()
	switch {
	case lost == nil:
		return s, nil
	case s.journal == nil:
		return nil, lost
	}
	s.fallbackMu.Lock()
	defer s.fallbackMu.Unlock()
	if s.fallback == nil {
		opened, err := s.openFallback()
		if err != nil {
			return nil, errors.Join(lost, err)
		}
		s.fallback = opened
	}
	return s.fallback, nil
}

// visibleCatalog returns the catalog that a reader would get now.
func (s *Store) visibleCatalog() catalog {
	if r, err := s.readable(); err == nil {
		s = r
	}
	return *s.catalog.Load()
}

func (s *Store) openFallback() (_ *Store, err error) {
	s.disk.waitForChanges()
	logs, err := s.disk.listLogs()
	if err != nil {
		return nil, err
	}
	r := newStore(s.health.log, s.cache.blocks.MaxSize())
	r.spillDir = s.spillDir
	r.health.failure.Store(s.health.failure.Load())
	opts := r.pebbleOptions()
	// The frozen disk would drop a flush, so what is replayed must stay in memory.
	opts.MemTableSize, opts.FlushDelayDeleteRange = neverFlushed, 0
	opts.FS, opts.ReadOnly, opts.ErrorIfNotExists = s.disk, len(logs) == 0, true
	r.db, err = pebble.Open(s.disk.dir, opts)
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	if len(logs) > 0 {
		if _, err := s.disk.replay(r.db, logs); err != nil {
			return nil, errors.Join(explain(err), r.Close())
		}
	}
	r.loadClock()
	if err := r.loadCatalog(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Resume reports whether a transaction that was paused may go on. It may not if
// its snapshot could hold a write that has failed since, or if it is a statement of a long one that has ended.
func (tx *Tx) Resume() error {
	if tx.parent != nil && tx.parent.changes == nil {
		return mongoerr.New(mongoerr.CursorKilled, "the transaction of the cursor has ended")
	}
	if lost := tx.store.health.frozen(); lost != nil && tx.store.wrote.Load() {
		return lost
	}
	return nil
}
