package storage

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/engine/index"
)

// flushSize is how many bytes a transaction gathers before [Tx.FlushIfLarge] flushes them.
const flushSize = 1 << 20

// changes is the part of a Tx that only a writer has.
type changes struct {
	locks       []*namespaceLock
	batch       *pebble.Batch
	edited      catalog // collections changed since the last flush; nil if dropped
	sizeChanges []sizeChange
	// batchKeys has the keys that the first batchIndexed bytes of the batch set (true) or delete.
	batchKeys    map[string]bool
	batchIndexed int
	lookups      *pebble.Iterator // for checks of uniqueness, until the next flush
	// building has the tables that are not in the catalog yet. Close deletes them.
	building []table
	unlogged bool // a flush has not been handed to the operating system

	generators       []*index.Generator
	oldKeys, newKeys []index.Keys // scratch: the keys of a document in each index
	id, value        []byte       // scratch
}

// A sizeChange is the change in a collection's size since the last flush.
type sizeChange struct {
	collection *Collection
	CollectionSize
}

func (c sizeChange) isZero() bool { return c.CollectionSize == CollectionSize{} }

var changesPool = sync.Pool{New: func() any { return &changes{batchKeys: map[string]bool{}} }}

// The methods of an unindexed batch cannot fail.

func (tx *Tx) set(key, value []byte) { _ = tx.writes().Set(key, value, nil) }
func (tx *Tx) delete(key []byte)     { _ = tx.writes().Delete(key, nil) }

func deleteTable(b *pebble.Batch, t table) {
	start, end := t.bounds()
	_ = b.DeleteRange(start, end, nil)
}

func (tx *Tx) writes() *pebble.Batch {
	if tx.batch == nil {
		tx.batch = tx.store.db.NewBatch()
	}
	return tx.batch
}

// Flush makes the changes so far visible, all at once. Until Commit, a crash may
// undo them, all at once.
func (tx *Tx) Flush() error { return tx.flush(pebble.NoSync) }

// FlushIfLarge keeps the memory of a long run of changes bounded.
func (tx *Tx) FlushIfLarge() error {
	if tx.batch == nil || tx.batch.Len() < flushSize {
		return nil
	}
	return tx.Flush()
}

// Commit is like Flush, but once it returns the changes survive the death of the
// process. They reach the disk within 100 ms, or at [Store.Sync].
func (tx *Tx) Commit() error {
	if tx.store.journal == nil {
		return tx.Flush()
	}
	if tx.unlogged && tx.batch == nil {
		_ = tx.writes().LogData(nil, nil) // Pebble ignores an empty batch.
	}
	return tx.flush(pebble.Sync)
}

func (tx *Tx) flush(how *pebble.WriteOptions) error {
	if tx.batch == nil {
		return nil
	}
	tx.sizeChanges = slices.DeleteFunc(tx.sizeChanges, sizeChange.isZero)
	for i := range tx.sizeChanges {
		change := &tx.sizeChanges[i]
		change.Documents += change.collection.cache.size.Documents
		change.Bytes += change.collection.cache.size.Bytes
		tx.key, tx.value = change.collection.table.key(tx.key[:0], sizeMark), change.append(tx.value[:0])
		tx.set(tx.key, tx.value)
	}
	err := tx.apply(how)
	if err == nil {
		for _, change := range tx.sizeChanges {
			change.collection.cache.size = change.CollectionSize
		}
		tx.unlogged = !how.Sync
	}
	return errors.Join(err, tx.resetBatch())
}

func (tx *Tx) apply(how *pebble.WriteOptions) error {
	s := tx.store
	if len(tx.edited) == 0 {
		return s.commit(tx.batch, how)
	}
	if err := s.waitForRoom(); err != nil { // It may wait, and readers must not wait with it.
		return err
	}
	s.publishing.Lock()
	defer s.publishing.Unlock()
	next, err := s.catalog.Load().with(tx.edited)
	if err != nil {
		return err
	}
	tx.set(catalogTable.key(nil), table(s.lastTable.Load()).key(nil))
	if err := s.commitNow(tx.batch, how); err != nil {
		return err
	}
	s.catalog.Store(&next)
	tx.catalog = next
	return nil
}

func (s *Store) commit(b *pebble.Batch, how *pebble.WriteOptions) error {
	if err := s.waitForRoom(); err != nil {
		return err
	}
	return s.commitNow(b, how)
}

// commitNow checks the store's health afterwards because Pebble does not return the errors of a commit.
func (s *Store) commitNow(b *pebble.Batch, how *pebble.WriteOptions) error {
	if !s.wrote.Load() {
		s.wrote.Store(true)
	}
	return cmp.Or(b.Commit(how), s.health.frozen())
}

// resetBatch drops the batch and all that describes it.
func (tx *Tx) resetBatch() error {
	var err error
	if tx.batch != nil {
		err = tx.batch.Close()
	}
	if tx.lookups != nil {
		err = errors.Join(err, tx.lookups.Close())
	}
	clear(tx.batchKeys)
	clear(tx.sizeChanges)
	tx.batch, tx.lookups, tx.edited = nil, nil, nil
	tx.sizeChanges, tx.batchIndexed = tx.sizeChanges[:0], 0
	return err
}

func (tx *Tx) endWriting() error {
	err := tx.resetBatch()
	for _, t := range tx.building {
		err = errors.Join(err, tx.store.discard(t))
	}
	for _, l := range tx.locks {
		tx.store.locks.unlock(l)
	}
	c := tx.changes
	clear(c.generators)
	c.locks, c.generators = c.locks[:0], c.generators[:0]
	c.building, c.unlogged = nil, false
	tx.changes = nil
	changesPool.Put(c)
	return err
}

// discard deletes a table that was being built.
func (s *Store) discard(t table) error {
	b := s.db.NewBatch()
	deleteTable(b, t)
	_ = b.Delete(t.pendingKey(), nil)
	return errors.Join(s.commit(b, pebble.NoSync), b.Close())
}
