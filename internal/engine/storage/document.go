package storage

import (
	"bytes"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
)

// Insert adds a document that idrule has normalized. Like Replace and Delete, it
// changes nothing if it returns an error.
func (tx *Tx) Insert(c *Collection, doc rawbson.Doc) error {
	id := doc.First().Value
	tx.id = idrule.AppendKey(tx.id[:0], id)
	if len(tx.id) > index.MaxKeySize {
		return index.KeyTooLong(idrule.IndexName, len(tx.id))
	}
	if err := tx.loadCache(c); err != nil {
		return err
	}
	tx.key = c.table.key(tx.key[:0], tx.id...)
	ascending := bytes.Compare(tx.key, c.cache.maxKey) > 0
	if !ascending {
		if taken, err := tx.exists(c.Indexes[0], tx.key); err != nil {
			return err
		} else if taken {
			return idrule.Duplicate(c.Namespace.String(), id)
		}
	}
	if err := tx.reindex(c, nil, doc); err != nil {
		return err
	}
	tx.key = c.table.key(tx.key[:0], tx.id...)
	if ascending {
		c.cache.maxKey = append(c.cache.maxKey[:0], tx.key...)
	}
	c.Indexes[0].bloom.add(tx.key)
	tx.set(tx.key, doc)
	tx.addSize(c, 1, len(doc))
	return nil
}

// Replace stores doc in place of old, which has an equal id. A nil doc deletes old.
func (tx *Tx) Replace(c *Collection, old, doc rawbson.Doc) error {
	tx.id = idrule.AppendKey(tx.id[:0], old.First().Value)
	if err := tx.loadCache(c); err != nil {
		return err
	}
	if err := tx.reindex(c, old, doc); err != nil {
		return err
	}
	tx.key = c.table.key(tx.key[:0], tx.id...)
	if doc == nil {
		tx.delete(tx.key)
		tx.addSize(c, -1, -len(old))
	} else {
		tx.set(tx.key, doc)
		tx.addSize(c, 0, len(doc)-len(old))
	}
	return nil
}

// Delete removes the stored document old.
func (tx *Tx) Delete(c *Collection, old rawbson.Doc) error { return tx.Replace(c, old, nil) }

func (tx *Tx) loadCache(c *Collection) error {
	if c.cache.loaded {
		return nil
	}
	stored, err := tx.Size(c)
	if err != nil {
		return err
	}
	s := tx.Scan(c.Indexes[0], []Range{{}}, true)
	found, err := s.Next()
	if found {
		c.cache.maxKey = bytes.Clone(s.it.Key())
	}
	err = errors.Join(err, s.Close())
	c.cache.size = stored
	c.cache.loaded = err == nil
	return err
}

func (tx *Tx) addSize(c *Collection, documents, size int) {
	i := slices.IndexFunc(tx.sizeChanges, func(s sizeChange) bool { return s.collection.table == c.table })
	if i < 0 {
		i = len(tx.sizeChanges)
		tx.sizeChanges = append(tx.sizeChanges, sizeChange{collection: c})
	}
	tx.sizeChanges[i].Documents += int64(documents)
	tx.sizeChanges[i].Bytes += int64(size)
}

// exists reports whether key is stored or about to be. It seeks with an iterator
// because Pebble's Get does not consult the bloom filters of the bottom level.
func (tx *Tx) exists(ix *Index, key []byte) (bool, error) {
	if ix.bloom.lacks(key) {
		return false, nil
	}
	if err := tx.indexBatch(); err != nil {
		return false, err
	}
	if set, inBatch := tx.batchKeys[string(key)]; inBatch {
		return set, nil
	}
	if tx.lookups == nil {
		it, err := tx.reader.NewIter(&pebble.IterOptions{UseL6Filters: true})
		if err != nil {
			return false, err
		}
		tx.lookups = it
	}
	return tx.lookups.SeekPrefixGE(key), tx.store.health.readError(tx.lookups.Error())
}

// indexBatch brings tx.batchKeys up to date with the batch. A run of ascending ids never needs it.
func (tx *Tx) indexBatch() error {
	if tx.batch == nil {
		return nil
	}
	for unread := tx.batch.Reader()[tx.batchIndexed:]; ; {
		before := len(unread)
		kind, key, _, ok, err := unread.Next()
		if !ok {
			return err
		}
		tx.batchIndexed += before - len(unread)
		tx.batchKeys[string(key)] = kind == pebble.InternalKeyKindSet
	}
}
