package storage

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Fetcher reads documents by their id keys. In a snapshot it is faster than [Tx.Get]: it copies
// none, and what the cache lacks it finds several times as fast if the keys ascend.
type Fetcher struct {
	tx         *Tx
	collection *Collection
	scanner    *Scanner // lends its iterator, which Tx.Pause closes
	used       bool
}

// Fetcher returns a fetcher of the documents of c.
func (tx *Tx) Fetcher(c *Collection) Fetcher { return Fetcher{tx: tx, collection: c} }

// Get returns the document with the given id key, or nil. It either appends it to dst, or
// lends it until the next call and until [Tx.Pause].
func (f *Fetcher) Get(dst, id []byte) (doc rawbson.Doc, lent bool, err error) {
	tx := f.tx
	table := f.collection.table
	if doc, known := tx.cachedValue(table, id); known {
		return doc, true, nil
	}
	if !f.used || tx.snapshot == nil { // An iterator costs more than one Get.
		f.used = true
		doc, err = tx.getStored(dst, f.collection, id)
		return doc, false, err
	}
	if f.scanner == nil {
		f.scanner = tx.scanStored(f.collection.Indexes[0], Range{})
	}
	s := f.scanner
	if s.it == nil {
		s.start, s.end = table.bounds()
		if err := s.openIterator(); err != nil {
			return nil, false, err
		}
	}
	tx.key = table.key(tx.key[:0], id...)
	if !s.it.SeekPrefixGE(tx.key) {
		return nil, false, tx.store.health.readError(s.it.Error())
	}
	doc, err = s.it.ValueAndErr()
	return doc, true, tx.store.health.readError(err)
}

// Close releases the fetcher. It may be called again.
func (f *Fetcher) Close() error {
	if f.scanner == nil {
		return nil
	}
	return f.scanner.Close()
}
