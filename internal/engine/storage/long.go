package storage

import (
	"bytes"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

// A long transaction stays in memory until it commits.
const (
	maxLongSize      = 128 << 20 // of one
	maxLongSizeTotal = 512 << 20 // of all that are open
	longOverhead     = 32 << 10  // the bytes of an empty one
	changeOverhead   = 96        // the bytes that describe a change
	entryOverhead    = 64        // the bytes that index and claim an entry of the batch
)

// Begin starts the long transaction of a session. It sees the store as it is now, with its own
// changes. Commands use it through [Tx.Statement], and only its own Commit makes anything visible.
func (s *Store) Begin(session rawbson.Doc, txnNumber int64) (*Tx, error) {
	s, err := s.readable()
	if err != nil {
		return nil, err
	}
	s.cache.noteUse()
	tx := &Tx{store: s, reader: s.db}
	tx.changes = &changes{long: true, batch: s.db.NewIndexedBatch(), session: session, txnNumber: txnNumber}
	tx.lastTime = s.Now()
	tx.open.Store(true)
	s.claims.begin(&tx.claimant)
	if err := errors.Join(tx.openView(), tx.checkSize()); err != nil {
		return nil, errors.Join(err, tx.Close())
	}
	return tx, nil
}

// Statement returns one command's handle on a long transaction. Its Flush and Commit do
// nothing, and its Close closes only its own scanners. One statement may run at a time.
func (tx *Tx) Statement(check *interrupt.Checker) *Tx {
	return &Tx{
		store: tx.store, check: check, catalog: tx.catalog, reader: tx.reader, view: tx.view,
		parent: tx, changes: tx.changes,
	}
}

// IsLong reports whether tx belongs to a session, and so sees its own changes at once.
func (tx *Tx) IsLong() bool { return tx.changes != nil && tx.long }

// Join lets a long transaction write to ns. It fails if the collection was altered since the start.
// As on mongod, one that was made since then is not seen: a write makes another, and so fails at the commit.
func (tx *Tx) Join(ns Namespace) error {
	if err := tx.store.health.check(); err != nil || tx.hasLocked(ns) {
		return err
	}
	if err := tx.lock(ns, false); err != nil {
		return err
	}
	then, now := tx.catalog[ns], (*tx.store.catalog.Load())[ns]
	if then != nil && (now == nil || then.table != now.table || then.revision != now.revision) {
		return writeConflict()
	}
	return nil
}

// checkUnchanged compares the value of key at the start of a long transaction with its latest one.
// It stands in for the claim table once that has forgotten what was written since the start.
func (tx *Tx) checkUnchanged(key []byte) error {
	then, err := tx.get(nil, key)
	if err != nil {
		return err
	}
	now, err := tx.store.get(tx.store.db, nil, key)
	if err == nil && !bytes.Equal(then, now) {
		return writeConflict()
	}
	return err
}

// checkSize bounds the memory of long transactions.
func (tx *Tx) checkSize() error {
	if !tx.long {
		return nil
	}
	size := int64(tx.weight())
	size += longOverhead + int64(len(tx.log))*changeOverhead + int64(tx.batch.Count())*entryOverhead
	total := tx.store.longSize.Add(size - tx.size)
	tx.size = size
	switch {
	case size > maxLongSize:
		return mongoerr.New(mongoerr.TransactionTooLargeForCache, "the transaction is too large: its old and new "+
			"documents and index entries take more than %d MiB; split it into smaller ones", maxLongSize>>20)
	case total > maxLongSizeTotal:
		return mongoerr.New(mongoerr.WriteConflict, "open transactions take more than %d MiB together; "+
			"retry once others have ended", maxLongSizeTotal>>20)
	}
	return nil
}

// prepareLong readies a long transaction for its commit.
func (tx *Tx) prepareLong() error {
	tx.open.Store(false)
	for ns := range tx.edited {
		if tx.catalog[ns] != nil {
			continue
		}
		if err := tx.claimName(ns); err != nil {
			return err
		}
	}
	return tx.closeView()
}

// openView fixes what a long transaction reads, and the catalog that goes with it.
//
// The view is an iterator that all others are cloned from. Unlike a snapshot it can have a batch
// laid over it. It keeps Pebble's current memtables in memory, so it suits no idle cursor.
func (tx *Tx) openView() (err error) {
	tx.store.publishing.RLock()
	defer tx.store.publishing.RUnlock()
	tx.catalog = *tx.store.catalog.Load()
	tx.view, err = tx.batch.NewIter(&pebble.IterOptions{UseL6Filters: true})
	return err
}

func (tx *Tx) closeView() error {
	view := tx.view
	tx.view = nil
	if view == nil {
		return nil
	}
	return tx.store.health.readError(view.Close())
}

func (tx *Tx) getFromView(dst, key []byte) ([]byte, error) {
	tx.view.SetOptions(&pebble.IterOptions{UseL6Filters: true}) // This brings in the batch's latest changes.
	if !tx.view.SeekPrefixGE(key) {
		return nil, tx.store.health.readError(tx.view.Error())
	}
	value, err := tx.view.ValueAndErr()
	return append(dst, value...), tx.store.health.readError(err)
}

func (tx *Tx) newIter(options *pebble.IterOptions) (*pebble.Iterator, error) {
	if tx.view == nil {
		return tx.reader.NewIter(options)
	}
	return tx.view.Clone(pebble.CloneOptions{IterOptions: options, RefreshBatchView: true})
}
