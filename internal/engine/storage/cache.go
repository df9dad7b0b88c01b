package storage

import (
	"bytes"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// A writerCache is what the writers of a collection share, so as not to read it each time.
type writerCache struct {
	loaded atomic.Bool
	size   CollectionSize // once it is loaded, guarded by Store.committing
	capped cappedBatch    // belongs to the writer whose turn it is; see takeTurn

	mu     sync.Mutex
	maxKey []byte // no document's key is above this, so an ascending insert needs no lookup

	landmarks atomic.Pointer[landmarks] // for readers; nil until the collection is sampled
}

// load fills the cache of collection t. Every writer calls it before its first change.
func (c *writerCache) load(s *Store, t table) error {
	if c.loaded.Load() {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loaded.Load() {
		return nil
	}
	sizeKey := t.key(nil, sizeMark)
	stored, err := s.get(s.db, nil, sizeKey)
	if stored != nil && err == nil {
		c.size, err = parseSize(stored)
	}
	if err != nil {
		return err
	}
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: t.key(nil), UpperBound: sizeKey})
	if err != nil {
		return err
	}
	if it.Last() {
		c.maxKey = bytes.Clone(it.Key())
	}
	err = s.health.readError(errors.Join(it.Error(), it.Close()))
	c.loaded.Store(err == nil)
	return err
}

// raiseMaxKey reports whether key is above every key that the collection has been offered, and so free.
func (c *writerCache) raiseMaxKey(key []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if bytes.Compare(key, c.maxKey) <= 0 {
		return false
	}
	c.maxKey = append(c.maxKey[:0], key...)
	return true
}
