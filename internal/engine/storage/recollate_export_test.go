package storage

import (
	"bytes"
	"errors"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// ForgeOlderTables makes a collection look as if another release had stored it, in whose tables
// strength 2 told cases apart: it has the keys of strength 3, and its catalog entry says 2.
func (s *Store) ForgeOlderTables(ns Namespace) error {
	tx, err := s.Alter(nil, ns)
	if err != nil {
		return err
	}
	strength := func(n int32) []byte {
		doc := rawbson.Field("strength", rawbson.Int32(n))
		return doc[4 : len(doc)-1]
	}
	c := tx.Collection(ns)
	entry := bytes.ReplaceAll(c.entry(), strength(3), strength(2))
	entry = bytes.Replace(entry, []byte(c.ordering()), bytes.Repeat([]byte("x"), len(c.ordering())), 1)
	tx.set(c.table.entryKey(), entry)
	return errors.Join(tx.Commit(), tx.Close())
}
