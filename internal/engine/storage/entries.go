package storage

import (
	"bytes"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
)

// maxStoredEntriesSize bounds the index entries of a document that is changed or deleted, since
// they move in one batch. Only a store from before [index.MaxEntriesSize] can hold that much.
const maxStoredEntriesSize = 1 << 30

// reindex moves the index entries of the document tx.id from those of old to
// those of doc, either of which may be nil. All checks come before any change.
func (tx *Tx) reindex(c *Collection, old, doc rawbson.Doc) error {
	indexes := c.secondary()
	oldSize, err := tx.makeKeys(&tx.oldKeys, indexes, old, tx.id, maxStoredEntriesSize)
	if err != nil {
		return err
	}
	if oldSize > maxStoredEntriesSize {
		return mongoerr.New(mongoerr.KeyTooLong, "the index entries of a stored document take more than %d MiB, "+
			"too much to change at once: drop the indexes on its arrays first", maxStoredEntriesSize>>20)
	}
	// A stored document that is past the limit already may change, as long as its entries do not grow.
	if err := tx.makeNewKeys(indexes, doc, tx.id, max(index.MaxEntriesSize, oldSize)); err != nil {
		return err
	}
	for i, ix := range indexes {
		if err := tx.claimUnique(c, ix, old == nil, doc, &tx.newKeys[i], &tx.oldKeys[i]); err != nil {
			return err
		}
	}
	for i, ix := range indexes {
		oldKeys, newKeys := &tx.oldKeys[i], &tx.newKeys[i]
		for key := range oldKeys.Without(newKeys) {
			tx.key, tx.value = ix.entry(tx.key[:0], tx.value[:0], key, tx.id, oldKeys.Hints)
			tx.delete(tx.key)
			tx.notePrepared(ix, key, false)
		}
		unchanged := oldKeys
		if ix.Hinted && !bytes.Equal(oldKeys.Hints, newKeys.Hints) { // As when 1 becomes 1.0.
			unchanged = &index.Keys{}
		}
		for key := range newKeys.Without(unchanged) {
			tx.key, tx.value = ix.entry(tx.key[:0], tx.value[:0], key, tx.id, newKeys.Hints)
			ix.bloom.add(tx.key)
			tx.set(tx.key, tx.value)
			tx.notePrepared(ix, key, true)
		}
		if newKeys.Multikey&^ix.Multikey != 0 {
			tx.markMultikey(c, i+1, newKeys.Multikey)
		}
	}
	return nil
}

// makeNewKeys puts the keys of doc in tx.newKeys, unless its entries would take more than limit bytes.
func (tx *Tx) makeNewKeys(indexes []*Index, doc rawbson.Doc, id []byte, limit int64) error {
	size, err := tx.makeKeys(&tx.newKeys, indexes, doc, id, limit)
	if size > limit {
		return index.EntriesTooLarge()
	}
	return err
}

// makeKeys puts in into the keys that doc, which may be nil, has in each index. It
// returns the size of their entries, and stops as soon as that passes limit.
func (tx *Tx) makeKeys(into *[]index.Keys, indexes []*Index, doc rawbson.Doc, id []byte, limit int64) (int64, error) {
	keys := slices.Grow((*into)[:0], len(indexes))[:len(indexes)]
	*into = keys
	for i := range keys {
		keys[i].Reset()
	}
	var size int64
	for i := 0; doc != nil && i < len(indexes) && size <= limit; i++ {
		generator, err := tx.generator(indexes[i])
		if err != nil {
			return 0, err
		}
		if err := generator.Keys(doc, &keys[i], tx.check); err != nil {
			return 0, err
		}
		size += keys[i].EntriesSize(len(id))
	}
	return size, nil
}

// generator returns this transaction's generator of keys for ix.
func (tx *Tx) generator(ix *Index) (*index.Generator, error) {
	for _, g := range tx.generators {
		if g.Spec() == ix.Spec {
			return g, nil
		}
	}
	g, err := ix.Generator()
	if err == nil {
		tx.generators = append(tx.generators, g)
	}
	return g, err
}

// claimUnique claims the keys of a unique index that a document gives up, and those that it takes, which must be free.
func (tx *Tx) claimUnique(c *Collection, ix *Index, inserting bool, doc rawbson.Doc, keys, olds *index.Keys) error {
	if !ix.Unique {
		return tx.claimPrepared(c, ix, doc, keys, olds)
	}
	for key := range olds.Without(keys) {
		tx.key = ix.table.key(tx.key[:0], key...)
		if _, err := tx.claimIn(c, tx.key); err != nil {
			return err
		}
	}
	for key := range keys.Without(olds) {
		tx.key = ix.table.key(tx.key[:0], key...)
		switch taken, err := tx.claimFree(c, ix, tx.key, inserting); {
		case err != nil:
			return err
		case taken:
			return duplicate(c, ix, doc, key)
		}
	}
	return nil
}

func duplicate(c *Collection, ix *Index, doc rawbson.Doc, key []byte) error {
	return ix.Collation.Duplicate(c.Namespace.String(), ix.Name, ix.Key, ix.Values(doc, key))
}

// markMultikey records, with the document that brings them, that index i has arrays.
func (tx *Tx) markMultikey(c *Collection, i int, arrays uint32) {
	if tx.isPrivate(c) {
		c.Indexes[i].Multikey |= arrays // Nobody else can see it yet.
		return
	}
	c = tx.Collection(c.Namespace) // An earlier document may have changed it.
	if marked := *c.Indexes[i]; arrays&^marked.Multikey != 0 {
		marked.Multikey |= arrays
		c = c.clone()
		c.Indexes[i] = &marked
		tx.edit(c.Namespace, c)
	}
}
