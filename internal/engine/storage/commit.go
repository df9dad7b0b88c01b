package storage

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
)

const (
	// flushSize is how many bytes a short transaction gathers before [Tx.FlushIfLarge] commits them.
	flushSize = 1 << 20
	// flushEntries is the same for entries, which take a commit longer than their bytes do.
	flushEntries = 4096
	// busyShare divides both once others have written meanwhile, since they wait for each commit.
	busyShare = 64
)

// changes is the part of a Tx that only a writer has.
type changes struct {
	claimant
	locks     []heldLock
	exclusive bool      // its namespaces have no other writers
	lastTime  Timestamp // of the store when the transaction began or last flushed
	refreshed Timestamp // of the store when it last began to read
	busy      bool      // others have committed since it began
	courtesy  courtesy
	sinceLook int // the bytes that it has committed since it last left room for others

	long      bool
	session   rawbson.Doc
	txnNumber int64
	size      int64 // its share of Store.longSize

	// These describe what the next flush commits.
	batch       *pebble.Batch
	log         []Change
	images      []byte  // holds the Before and Details of the documents in log
	unkept      int     // the bytes of outdated documents that images leaves out
	edited      catalog // nil for a collection that is dropped
	sizeChanges []sizeChange
	receipt     Receipt // the last, which may still grow
	receipted   int     // how much of log has receipts
	// batchKeys has the keys that the first batchIndexed bytes of the batch set (true) or delete.
	batchKeys    map[string]bool
	batchIndexed int

	lookups *pebble.Iterator // for checks of uniqueness
	// building has the tables that are not in the catalog yet. Close deletes them.
	building []table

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

// The methods of a batch fail only past 4 GiB, which the limits on documents and transactions rule out.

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

// Flush makes the changes so far visible, all at once, and frees their documents for other writers.
// Until Commit, a crash may undo them, all at once. In a long transaction it does nothing.
func (tx *Tx) Flush() error {
	if tx.long {
		return nil
	}
	return tx.flush(false)
}

// weight returns the bytes that the batch writes and outdates.
func (tx *Tx) weight() int { return tx.batch.Len() + len(tx.images) + tx.unkept }

// FlushIfLarge keeps the memory of a long run of changes bounded, and lets in a writer that waits for one of them.
func (tx *Tx) FlushIfLarge() error {
	if tx.long || tx.batch == nil {
		return nil
	}
	size, entries := tx.weight(), int(tx.batch.Count())
	tx.busy = tx.busy || tx.store.Now() != tx.lastTime
	if tx.busy {
		size, entries = size*busyShare, entries*busyShare
	}
	if size < flushSize && entries < flushEntries && !tx.wanted.Load() {
		return nil
	}
	tx.sinceLook += tx.batch.Len()
	if err := tx.Commit(); err != nil || !tx.busy {
		return err
	}
	tx.courtesy.offerCore()
	if tx.sinceLook < flushSize {
		return nil
	}
	tx.sinceLook = 0
	return tx.store.leaveRoom(tx.check)
}

// Commit is like Flush, but once it returns the changes survive the death of the process, and
// so does all that they rest on. They reach the disk within 100 ms, or at [Store.Sync].
// A long transaction can only be closed afterwards.
func (tx *Tx) Commit() error {
	if tx.parent != nil {
		return nil
	}
	if tx.long {
		if err := tx.prepareLong(); err != nil {
			return err
		}
	}
	if tx.hasChanges() {
		return tx.flush(true)
	}
	return errors.Join(tx.flush(false), tx.store.writeLog())
}

// Time returns the time of the transaction's last commit, or of its start.
func (tx *Tx) Time() Timestamp { return tx.lastTime }

func (tx *Tx) hasChanges() bool { return tx.batch != nil && !tx.batch.Empty() || len(tx.edited) > 0 }

// flush is the one way by which changes enter the store. With writeNow, they are in the log before they are visible.
func (tx *Tx) flush(writeNow bool) error {
	s := tx.store
	if !tx.hasChanges() {
		s.claims.release(&tx.claimant, false)
		return nil
	}
	err := s.waitForRoom() // It may wait, so it comes before any lock that others need.
	if err == nil {
		err = tx.apply(writeNow)
	}
	s.claims.release(&tx.claimant, err == nil)
	if err == nil {
		s.announceCommit()
	}
	return errors.Join(err, tx.resetBatch(), s.past.trim())
}

// apply completes the batch with what depends on the order of commits, and makes it visible.
func (tx *Tx) apply(writeNow bool) error {
	s, b := tx.store, tx.writes()
	tx.storeReceipt()
	s.committing.Lock()
	defer s.committing.Unlock()
	next, err := tx.storeCatalog()
	if err != nil {
		return err
	}
	for _, build := range s.builds {
		build.noteChanges(b)
	}
	tx.storeSizes()
	commit := &s.pending
	*commit = Commit{Wall: time.Now(), Session: tx.session, TxnNumber: tx.txnNumber, Changes: tx.log}
	defer func() { *commit = Commit{} }()
	times := 1
	if !tx.long {
		times = max(len(tx.log), 1)
	}
	commit.Time, tx.lastTime = s.nextTimes(b, commit.Wall, times)
	tx.keepPast(commit)
	if len(tx.log) > 0 {
		s.recordHistory(b, commit)
	}
	s.notePages(b, tx.lastTime)
	if next != nil {
		s.publishing.Lock()
		defer s.publishing.Unlock()
	}
	if err := s.submit(b, writeNow); err != nil {
		s.cache.pages.Clear()
		return err
	}
	if next != nil {
		s.catalog.Store(next)
		tx.catalog = *next
	}
	for _, change := range tx.sizeChanges {
		change.collection.cache.size = change.CollectionSize
	}
	s.now.Store(uint64(tx.lastTime))
	return nil
}

// storeCatalog adds the edited collections to the batch. It returns the next catalog, or nil if there are none.
func (tx *Tx) storeCatalog() (*catalog, error) {
	if len(tx.edited) == 0 {
		return nil, nil
	}
	next, err := tx.store.catalog.Load().with(tx.edited)
	if err != nil {
		return nil, err
	}
	for ns := range tx.edited {
		if c := next[ns]; c != nil {
			tx.set(c.table.entryKey(), c.entry())
		}
	}
	tx.set(catalogTable.key(nil), table(tx.store.lastTable.Load()).key(nil))
	return &next, nil
}

// storeSizes turns the changes of size into the new sizes, and adds them to the batch.
func (tx *Tx) storeSizes() {
	tx.sizeChanges = slices.DeleteFunc(tx.sizeChanges, sizeChange.isZero)
	for i := range tx.sizeChanges {
		change := &tx.sizeChanges[i]
		change.Documents += change.collection.cache.size.Documents
		change.Bytes += change.collection.cache.size.Bytes
		tx.key, tx.value = change.collection.table.key(tx.key[:0], sizeMark), change.append(tx.value[:0])
		tx.set(tx.key, tx.value)
	}
}

// writeLog returns once every visible commit is in the log.
func (s *Store) writeLog() error {
	if s.journal == nil {
		return nil
	}
	s.journal.write()
	return s.health.frozen()
}

// commit applies a batch that changes no document, and that nobody waits to see in the log.
func (s *Store) commit(b *pebble.Batch) error {
	if err := s.waitForRoom(); err != nil {
		return err
	}
	return s.submit(b, false)
}

// submit makes b visible, by way of the journal if there is one.
func (s *Store) submit(b *pebble.Batch, writeNow bool) error {
	if !s.wrote.Load() {
		s.wrote.Store(true)
	}
	if s.journal != nil {
		return s.journal.commit(b, writeNow)
	}
	return cmp.Or(b.Commit(pebble.NoSync), s.health.frozen())
}

// resetBatch drops the batch and all that describes it.
func (tx *Tx) resetBatch() error {
	err := tx.closeLookups()
	if tx.batch != nil {
		err = errors.Join(err, tx.batch.Close())
	}
	clear(tx.batchKeys)
	clear(tx.sizeChanges)
	clear(tx.log)
	tx.batch, tx.edited = nil, nil
	tx.sizeChanges, tx.batchIndexed = tx.sizeChanges[:0], 0
	tx.log, tx.images, tx.unkept = tx.log[:0], tx.images[:0], 0
	tx.receipt, tx.receipted = Receipt{}, 0
	return err
}

func (tx *Tx) endWriting() error {
	s, c := tx.store, tx.changes
	err := errors.Join(tx.closeView(), tx.resetBatch())
	s.claims.release(&c.claimant, false)
	s.claims.end(&c.claimant)
	for _, t := range c.building {
		err = errors.Join(err, s.discard(t))
	}
	for _, l := range c.locks {
		s.locks.unlock(l)
	}
	tx.changes = nil
	if c.long { // Its statements may outlive it, in cursors.
		s.longSize.Add(-c.size)
		*c = changes{long: true}
		return err
	}
	clear(c.generators)
	c.locks, c.generators = c.locks[:0], c.generators[:0]
	c.building, c.exclusive, c.busy, c.refreshed = nil, false, false, 0
	changesPool.Put(c)
	return err
}

// discard deletes a table that was being built.
func (s *Store) discard(t table) error {
	b := s.db.NewBatch()
	deleteTable(b, t)
	_ = b.Delete(t.pendingKey(), nil)
	return errors.Join(s.commit(b), b.Close())
}
