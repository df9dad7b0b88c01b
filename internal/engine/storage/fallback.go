package storage

import (
	"errors"
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

// A fallback serves the reads of a frozen store, whose memory may hold writes that
// never reached its files. It opens those files a second time, for reading only,
// and so shows what the next Open will: every acknowledged write, and of those
// that failed only the ones that are stored after all.
type fallback struct {
	mu    sync.Mutex
	store *Store // nil until it is needed
}

// Writable reports whether the store takes writes. One that has stopped has logged why.
func (s *Store) Writable() bool { return s.health.check() == nil }

// readable returns the store to read from.
func (s *Store) readable() (*Store, error) {
	lost := s.health.frozen()
	switch {
	case lost == nil:
		return s, nil
	case s.journal == nil:
		return nil, lost
	}
	s.fallback.mu.Lock()
	defer s.fallback.mu.Unlock()
	if s.fallback.store == nil {
		opened, err := s.openFallback()
		if err != nil {
			return nil, errors.Join(lost, err)
		}
		s.fallback.store = opened
	}
	return s.fallback.store, nil
}

// visibleCatalog returns the catalog that a reader would get now.
func (s *Store) visibleCatalog() catalog {
	if r, err := s.readable(); err == nil {
		s = r
	}
	return *s.catalog.Load()
}

func (s *Store) openFallback() (_ *Store, err error) {
	s.journal.waitForChanges()
	r := &Store{health: newHealth(s.health.log), spillDir: s.spillDir}
	r.health.refusal.Store(s.health.refusal.Load())
	opts := r.pebbleOptions()
	opts.FS, opts.ReadOnly = s.journal.disk, true
	if r.db, err = pebble.Open(s.journal.dir, opts); err != nil {
		return nil, err
	}
	if err := r.loadCatalog(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (v *fallback) close() error {
	if v.store == nil {
		return nil
	}
	return v.store.Close()
}

// Resume reports whether a transaction that was paused may go on. It may not if
// its snapshot could hold a write that has failed since.
func (tx *Tx) Resume() error {
	if lost := tx.store.health.frozen(); lost != nil && tx.store.wrote.Load() {
		return lost
	}
	return nil
}
