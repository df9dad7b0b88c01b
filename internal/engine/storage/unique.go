package storage

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
)

// An index with prepareUnique has the entries of an ordinary one, and may hold duplicates, but takes no new ones.
// Writers claim its keys without the id, as if it were unique. No entry has such a key.

// claimPrepared is [Tx.claimUnique] for an index that may have prepareUnique. One that is being built takes all.
func (tx *Tx) claimPrepared(c *Collection, ix *Index, doc rawbson.Doc, keys, olds *index.Keys) error {
	if !ix.PrepareUnique || tx.isPrivate(c) {
		return nil
	}
	for key := range keys.Without(olds) {
		stored := ix.table.key(nil, key...)
		if _, err := tx.claimIn(c, stored); err != nil {
			return err
		}
		switch taken, err := tx.hasEntryWith(stored); {
		case err != nil:
			return err
		case taken:
			return duplicate(c, ix, doc, key)
		}
	}
	return nil
}

// hasEntryWith reports whether an entry that starts with key is stored or about to be.
func (tx *Tx) hasEntryWith(key []byte) (taken bool, err error) {
	if err := tx.indexShortBatch(); err != nil {
		return false, err
	}
	if tx.batchKeys[string(key)] {
		return true, nil
	}
	bounds := &pebble.IterOptions{LowerBound: key, UpperBound: append(slices.Clip(key), sizeMark)}
	var it *pebble.Iterator
	if tx.long {
		it, err = tx.newIter(bounds)
	} else {
		it, err = tx.store.db.NewIter(bounds)
	}
	if err != nil {
		return false, err
	}
	for it.First(); it.Valid() && !taken; it.Next() {
		set, inBatch := tx.batchKeys[string(it.Key())]
		taken = set || !inBatch
	}
	return taken, tx.store.health.readError(it.Close())
}

func (tx *Tx) indexShortBatch() error {
	if tx.long {
		return nil // Its iterators show its own changes.
	}
	return tx.indexBatch()
}

// notePrepared records for hasEntryWith that the batch adds an entry with the key, or removes one.
func (tx *Tx) notePrepared(ix *Index, key []byte, added bool) {
	if ix.PrepareUnique && !tx.long {
		tx.batchKeys[string(ix.table.key(nil, key...))] = added
	}
}

// Duplicates calls f with the id of each document that shares a key of ix with another.
// Those with one key come together, and first is set for the first of them.
func (tx *Tx) Duplicates(c *Collection, ix *Index, f func(id rawbson.Value, first bool) error) (err error) {
	tx.Pin()
	defer func() { err = errors.Join(err, tx.Refresh()) }()
	var key, earlier []byte // the last key, and the id that came with it if it has had only one
	report := func(id []byte, first bool) error {
		doc, err := tx.Get(nil, c, id)
		if doc == nil {
			return cmp.Or(err, errDamagedEntry)
		}
		return f(doc.Get(idrule.Field), first)
	}
	return tx.each(ix, func(s *Scanner) error {
		id, err := s.ID()
		if err != nil {
			return err
		}
		if next := s.Key()[:len(s.Key())-len(id)]; !bytes.Equal(next, key) {
			key, earlier = append(key[:0], next...), append(earlier[:0], id...)
			return nil
		}
		if len(earlier) > 0 {
			if err := report(earlier, true); err != nil {
				return err
			}
			earlier = earlier[:0]
		}
		return report(id, false)
	})
}

// Rebuild returns c with the index of spec's name built anew to that specification, for [Tx.Modify] to publish.
// The collection's writers go on until the last moment, and are then excluded.
func (tx *Tx) Rebuild(c *Collection, spec *index.Spec) (*Collection, error) {
	c = c.clone()
	i := slices.Index(c.Indexes, c.Index(spec.Name))
	old := c.Indexes[i]
	rebuilt, err := tx.newIndex(spec)
	if err != nil {
		return nil, err
	}
	c.Indexes[i] = rebuilt
	if err := tx.buildBesideWriters(c, c.Indexes[i:i+1]); err != nil {
		return nil, err
	}
	deleteTable(tx.writes(), old.table)
	return c, nil
}
