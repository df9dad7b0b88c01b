package storage

import (
	"errors"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

// A Tx is the one way to the data, for one goroutine at a time.
//
// One from [Store.Read] sees a snapshot, and one from [Store.ReadOne] a single document.
// One from [Store.Write] holds its namespaces against other writers and gathers changes,
// which become visible, to itself too, all at once at each Flush or Commit.
type Tx struct {
	store    *Store
	check    *interrupt.Checker
	catalog  catalog
	reader   pebble.Reader
	snapshot *pebble.Snapshot
	scanners []*Scanner
	key      []byte // scratch

	*changes // nil unless it writes
}

// Read starts a transaction that sees the store as it is now.
func (s *Store) Read(check *interrupt.Checker) (*Tx, error) {
	s, err := s.readable()
	if err != nil {
		return nil, err
	}
	s.publishing.RLock()
	defer s.publishing.RUnlock()
	snapshot := s.db.NewSnapshot()
	return &Tx{store: s, check: check, catalog: *s.catalog.Load(), reader: snapshot, snapshot: snapshot}, nil
}

// ReadOne is a cheaper Read for a transaction whose only read is one Get, which
// needs no snapshot to be consistent.
func (s *Store) ReadOne(check *interrupt.Checker) (*Tx, error) {
	s, err := s.readable()
	if err != nil {
		return nil, err
	}
	return &Tx{store: s, check: check, catalog: *s.catalog.Load(), reader: s.db}, nil
}

// Write starts a transaction that may read and change the given namespaces, once
// their other writers have ended.
func (s *Store) Write(check *interrupt.Checker, namespaces ...Namespace) (*Tx, error) {
	tx := &Tx{store: s, check: check, reader: s.db, changes: changesPool.Get().(*changes)}
	if len(namespaces) > 1 { // One order for all writers rules out deadlock.
		namespaces = slices.Compact(slices.SortedFunc(slices.Values(namespaces), Namespace.compare))
	}
	for _, ns := range namespaces {
		l, err := s.locks.lock(check, ns)
		if err != nil {
			return nil, errors.Join(err, tx.Close())
		}
		tx.locks = append(tx.locks, l)
	}
	if err := s.health.check(); err != nil {
		return nil, errors.Join(err, tx.Close())
	}
	tx.catalog = *s.catalog.Load()
	return tx, nil
}

// Collection returns the collection with the given name as it is now, or nil.
func (s *Store) Collection(ns Namespace) *Collection { return s.visibleCatalog()[ns] }

// Collections returns every collection as it is now, in order of name.
func (s *Store) Collections() []*Collection {
	return slices.SortedFunc(maps.Values(s.visibleCatalog()), func(a, b *Collection) int {
		return a.Namespace.compare(b.Namespace)
	})
}

// Checker returns what tells the transaction's long loops to stop.
func (tx *Tx) Checker() *interrupt.Checker { return tx.check }

// SpillDir is [Store.SpillDir].
func (tx *Tx) SpillDir() string { return tx.store.spillDir }

// Collection returns the collection with the given name, or nil.
func (tx *Tx) Collection(ns Namespace) *Collection {
	if tx.changes != nil {
		if c, changed := tx.edited[ns]; changed {
			return c
		}
	}
	return tx.catalog[ns]
}

// Get appends to dst the document with the given id key. It returns nil if there is none.
func (tx *Tx) Get(dst []byte, c *Collection, id []byte) (rawbson.Doc, error) {
	if tx.snapshot == nil && tx.changes == nil { // Another collection may have taken the name since ReadOne.
		tx.store.publishing.RLock()
		defer tx.store.publishing.RUnlock()
		c = (*tx.store.catalog.Load())[c.Namespace]
		if c == nil {
			return nil, nil
		}
	}
	tx.key = c.table.key(slices.Grow(tx.key[:0], tableSize+len(id)), id...)
	return tx.get(dst, tx.key)
}

func (tx *Tx) get(dst, key []byte) ([]byte, error) {
	value, closer, err := tx.reader.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, tx.store.health.readError(err)
	}
	return append(dst, value...), closer.Close()
}

// Size returns the size of c, without a scan.
func (tx *Tx) Size(c *Collection) (CollectionSize, error) {
	value, err := tx.get(nil, c.table.key(nil, sizeMark))
	if value == nil {
		return CollectionSize{}, err
	}
	return parseSize(value)
}

// Pause lets go of the memory that open scanners pin, for a cursor that waits for
// its client. They go on from where they were, in the same snapshot.
func (tx *Tx) Pause() error {
	var err error
	for _, s := range tx.scanners {
		err = errors.Join(err, s.pause())
	}
	return err
}

// Close ends the transaction and drops what it has not flushed. It may be called again.
func (tx *Tx) Close() error {
	var err error
	for len(tx.scanners) > 0 {
		err = errors.Join(err, tx.scanners[0].Close())
	}
	if tx.snapshot != nil {
		err = errors.Join(err, tx.snapshot.Close())
		tx.snapshot = nil
	}
	if tx.changes != nil {
		err = errors.Join(err, tx.endWriting())
	}
	return err
}
