package storage

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/extsort"
)

const (
	sortMemory = 32 << 20
	// smallDocumentSize is so far below index.MaxEntriesSize that an index build need not
	// add up the entries of such a document.
	smallDocumentSize = 1 << 10
)

// CreateIndexes builds indexes over the documents of c. They appear together at the next flush, and
// after an error or a crash before it none does. The collection's writers go on until the last moment.
// A long transaction may index only an empty collection that it has made.
func (tx *Tx) CreateIndexes(c *Collection, specs []*index.Spec) error {
	c = c.clone()
	size, err := tx.Size(c)
	if err != nil {
		return err
	}
	for _, spec := range specs {
		ix, err := tx.newIndex(spec)
		if err != nil {
			return err
		}
		c.Indexes = append(c.Indexes, ix)
	}
	if !tx.IsNew(c) {
		if err := tx.buildBesideWriters(c, c.Indexes[len(c.Indexes)-len(specs):]); err != nil {
			return err
		}
	}
	tx.publish(c, indexCreations(specs, size)...)
	return nil
}

// buildIndex writes the entries that ix has in a snapshot. It writes them in
// order, which is fast and brings duplicates together.
func (tx *Tx) buildIndex(snapshot *Tx, c *Collection, ix *Index) (err error) {
	sorter := extsort.New(extsort.Options{MemoryLimit: sortMemory, Dir: tx.SpillDir()})
	defer func() { err = errors.Join(err, sorter.Close()) }()
	checkSize := func(doc rawbson.Doc, id []byte) error { return tx.checkEntriesSize(c, doc, id) }
	ix.Multikey, err = snapshot.eachExpectedEntry(c, ix, checkSize, sorter.Add)
	if err != nil {
		return err
	}
	var previous []byte
	for {
		key, value, more, err := sorter.Next()
		if !more {
			return err
		}
		if ix.Unique && bytes.Equal(key, previous) {
			doc, err := snapshot.Get(nil, c, value[:len(value)-ix.hintsSize()])
			if err != nil {
				return err
			}
			return duplicate(c, ix, doc, key[tableSize:])
		}
		previous = append(previous[:0], key...)
		ix.bloom.add(key)
		tx.set(key, value)
		if err := cmp.Or(tx.FlushIfLarge(), tx.check.Check()); err != nil {
			return err
		}
	}
}

func (tx *Tx) checkEntriesSize(c *Collection, doc rawbson.Doc, id []byte) error {
	if len(doc) <= smallDocumentSize {
		return nil
	}
	return tx.makeNewKeys(c.secondary(), doc, id, index.MaxEntriesSize)
}

// eachExpectedEntry calls f with the entries that the documents of c give ix, and returns what
// its Multikey should be. Each document must first pass checkDoc, if that is not nil.
func (tx *Tx) eachExpectedEntry(
	c *Collection, ix *Index, checkDoc func(doc rawbson.Doc, id []byte) error, f func(key, value []byte) error,
) (multikey uint32, err error) {
	generator, err := ix.Generator()
	if err != nil {
		return 0, err
	}
	var keys, none index.Keys
	var key, value []byte
	err = tx.each(c.Indexes[0], func(s *Scanner) error {
		if checkDoc != nil {
			if err := checkDoc(s.Doc(), s.Key()); err != nil {
				return err
			}
		}
		if err := generator.Keys(s.Doc(), &keys, tx.check); err != nil {
			return err
		}
		multikey |= keys.Multikey
		for k := range keys.Without(&none) {
			key, value = ix.entry(key[:0], value[:0], k, s.Key(), keys.Hints)
			if err := cmp.Or(f(key, value), tx.check.Check()); err != nil {
				return err
			}
		}
		return nil
	})
	return multikey, err
}
