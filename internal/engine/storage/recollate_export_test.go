package storage

import (
	"bytes"
	"errors"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// ForgeOlderTables makes a collection look as if another release had stored it, in whose tables
// strength 2 told cases apart: it has the keys of strength 3, and its catalog entry says 2.
func (s *Store) ForgeOlderTables(ns Namespace) error {
	strength := func(n int32) []byte {
		doc := rawbson.Field("strength", rawbson.Int32(n))
		return doc[4 : len(doc)-1]
	}
	return s.forgeEntry(ns, strength(3), strength(2))
}

// ForgeOlderStemmer is like ForgeOlderTables, for a text index. The names of the languages must be equally long.
func (s *Store) ForgeOlderStemmer(ns Namespace, was, is string) error {
	return s.forgeEntry(ns, []byte(was), []byte(is))
}

func (s *Store) forgeEntry(ns Namespace, was, is []byte) error {
	tx, err := s.Alter(nil, ns)
	if err != nil {
		return err
	}
	c := tx.Collection(ns)
	entry := bytes.ReplaceAll(c.entry(), was, is)
	entry = bytes.Replace(entry, []byte(c.ordering()), bytes.Repeat([]byte("x"), len(c.ordering())), 1)
	tx.set(c.table.entryKey(), entry)
	return errors.Join(tx.Commit(), tx.Close())
}
