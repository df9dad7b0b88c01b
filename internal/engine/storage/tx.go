package storage

import (
	"cmp"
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
//
// One from [Store.Write] or [Store.Alter] is short: it serves one command. It gathers changes,
// which become visible, to itself too, all at once at each Flush or Commit. One from
// [Store.Begin] is long: it serves a session, and commits once.
type Tx struct {
	store    *Store
	check    *interrupt.Checker
	catalog  catalog
	reader   pebble.Reader
	snapshot *sharedSnapshot
	view     *pebble.Iterator // takes the place of reader in a long transaction; see openView
	parent   *Tx              // the long transaction, in one of its statements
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
	s.cache.noteUse()
	tx := &Tx{store: s, check: check}
	tx.openSnapshot()
	return tx, nil
}

// ReadOne is a cheaper Read for a transaction whose only read is one Get, which
// needs no snapshot to be consistent.
func (s *Store) ReadOne(check *interrupt.Checker) (*Tx, error) {
	s, err := s.readable()
	if err != nil {
		return nil, err
	}
	s.cache.noteUse()
	return &Tx{store: s, check: check, catalog: *s.catalog.Load(), reader: s.db}, nil
}

// Write starts a short transaction that may make the collection ns and change its documents.
// It reads the latest of each document, so it must call [Tx.Pin] before it scans.
func (s *Store) Write(check *interrupt.Checker, ns Namespace) (*Tx, error) {
	tx := s.newShort(check)
	err := tx.lock(ns, false)
	if err == nil {
		err = cmp.Or(s.health.check(), tx.Refresh())
	}
	if err != nil {
		return nil, errors.Join(err, tx.Close())
	}
	return tx, nil
}

// Alter starts a short transaction that may change the given namespaces in the catalog, once others
// that do have ended. Their writers go on until it calls [Tx.Exclude], as it must before such a change.
func (s *Store) Alter(check *interrupt.Checker, namespaces ...Namespace) (*Tx, error) {
	tx := s.newShort(check)
	// One order for all rules out deadlock.
	for _, ns := range slices.Compact(slices.SortedFunc(slices.Values(namespaces), Namespace.compare)) {
		if err := tx.lock(ns, true); err != nil {
			return nil, errors.Join(err, tx.Close())
		}
	}
	if err := s.health.check(); err != nil {
		return nil, errors.Join(err, tx.Close())
	}
	tx.catalog = *s.catalog.Load()
	return tx, nil
}

func (s *Store) newShort(check *interrupt.Checker) *Tx {
	s.cache.noteUse()
	tx := &Tx{store: s, check: check, reader: s.db, changes: changesPool.Get().(*changes)}
	tx.lastTime = s.Now()
	return tx
}

// Refresh lets a short transaction see what has been committed by now, and undoes [Tx.Pin].
// What it has read before must not be passed to Replace afterwards. In a long one it does nothing.
func (tx *Tx) Refresh() error {
	if tx.long {
		return nil
	}
	tx.refreshed = tx.store.Now()
	tx.store.claims.begin(&tx.claimant)
	tx.catalog = *tx.store.catalog.Load()
	return errors.Join(tx.closeSnapshot(), tx.closeLookups())
}

// Pin makes a short transaction read the store as it is now, so that indexes and documents agree.
func (tx *Tx) Pin() {
	if !tx.long && tx.snapshot == nil {
		tx.openSnapshot()
	}
}

// openSnapshot fixes what the transaction reads, and the catalog that goes with it.
func (tx *Tx) openSnapshot() {
	tx.store.publishing.RLock()
	defer tx.store.publishing.RUnlock()
	tx.catalog, tx.snapshot = *tx.store.catalog.Load(), tx.store.newSnapshot()
	tx.reader = tx.snapshot.Snapshot
}

func (tx *Tx) closeSnapshot() error {
	snapshot := tx.snapshot
	if snapshot == nil {
		return nil
	}
	tx.snapshot, tx.reader = nil, tx.store.db
	return snapshot.release()
}

// Collection returns the collection with the given name as it is now, or nil.
func (s *Store) Collection(ns Namespace) *Collection { return collectionOrNil(s.visibleCatalog()[ns]) }

// Collections returns every collection as it is now, in order of name.
func (s *Store) Collections() []*Collection {
	all := slices.SortedFunc(maps.Values(s.visibleCatalog()), func(a, b *Collection) int {
		return a.Namespace.compare(b.Namespace)
	})
	return slices.DeleteFunc(all, (*Collection).IsView)
}

// Checker returns what tells the transaction's long loops to stop.
func (tx *Tx) Checker() *interrupt.Checker { return tx.check }

// SpillDir is [Store.SpillDir].
func (tx *Tx) SpillDir() string { return tx.store.spillDir }

// Collection returns the collection with the given name, or nil.
func (tx *Tx) Collection(ns Namespace) *Collection { return collectionOrNil(tx.entry(ns)) }

// entry returns the collection or the view with the given name, or nil.
func (tx *Tx) entry(ns Namespace) *Collection {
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
	switch doc, known := tx.cachedValue(c.table, id); {
	case doc != nil && known:
		return append(dst, doc...), nil
	case known:
		return nil, nil
	}
	return tx.getStored(dst, c, id)
}

func (tx *Tx) getStored(dst []byte, c *Collection, id []byte) (rawbson.Doc, error) {
	tx.key = c.table.key(slices.Grow(tx.key[:0], tableSize+len(id)), id...)
	return tx.get(dst, tx.key)
}

// Latest returns the last committed version of doc, or nil if it has been deleted.
func (tx *Tx) Latest(c *Collection, doc rawbson.Doc) (rawbson.Doc, error) {
	tx.key = c.appendKeyOf(c.table.key(tx.key[:0]), doc)
	return tx.store.get(tx.store.db, nil, tx.key)
}

func (tx *Tx) get(dst, key []byte) ([]byte, error) {
	if tx.view != nil {
		return tx.getFromView(dst, key)
	}
	return tx.store.get(tx.reader, dst, key)
}

func (s *Store) get(from pebble.Reader, dst, key []byte) ([]byte, error) {
	value, closer, err := from.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, s.health.readError(err)
	}
	return append(dst, value...), closer.Close()
}

// Size returns the size of c, without a scan.
func (tx *Tx) Size(c *Collection) (size CollectionSize, err error) {
	value, err := tx.get(nil, c.table.key(nil, sizeMark))
	if value != nil && err == nil {
		size, err = parseSize(value)
	}
	if tx.IsLong() {
		own := tx.sizeChange(c)
		size.Documents += own.Documents
		size.Bytes += own.Bytes
	}
	return size, err
}

// Pause lets go of the memory that open scanners pin, for a cursor that waits for
// its client. They go on from where they were, in the same snapshot.
func (tx *Tx) Pause() error {
	tx.store.cache.noteUse()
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
	err = errors.Join(err, tx.closeSnapshot())
	if tx.changes != nil && tx.parent == nil {
		err = errors.Join(err, tx.endWriting())
	}
	return err
}
