package storage

import (
	"encoding/binary"
	"errors"
	"log/slog"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/engine/index"
)

// The tests that go through package command must live outside this package, which it imports.

const MaxSublevels = maxSublevels

func Create(files vfs.FS, dir string, log *slog.Logger) (*Store, error) {
	return create(files, dir, Options{Logger: log})
}

func OpenExisting(files vfs.FS, dir string, log *slog.Logger) (*Store, error) {
	return openExisting(files, dir, Options{Logger: log})
}

func (s *Store) BackupTo(files vfs.FS, dir string) error { return s.backup(nil, files, dir) }

func (s *Store) Pebble() *pebble.DB { return s.db }

// Options returns options with the store's own logger and listener.
func (s *Store) Options() *pebble.Options { return s.pebbleOptions() }

// Failed is closed once the store refuses writes.
func (s *Store) Failed() <-chan struct{} { return s.health.writable.Done() }

func (ix *Index) Bounds() (start, end []byte) { return ix.table.key(nil), ix.table.key(nil, sizeMark) }

// Leftovers counts the keys that belong to no collection or index in the catalog.
func (s *Store) Leftovers() (n int, err error) {
	var live []table
	for _, c := range s.Collections() {
		for _, ix := range c.Indexes {
			live = append(live, ix.table)
		}
	}
	it, err := s.db.NewIter(nil)
	if err != nil {
		return 0, err
	}
	for it.First(); it.Valid(); it.Next() {
		t, rest := table(binary.BigEndian.Uint32(it.Key())), it.Key()[tableSize:]
		if t == catalogTable && len(rest) > 0 && rest[0] == pendingMark ||
			t != catalogTable && t < firstReservedTable && !slices.Contains(live, t) {
			n++
		}
	}
	return n, errors.Join(it.Error(), it.Close())
}

// AddIndexUnchecked builds an index as releases did that had no index.MaxEntriesSize.
func (tx *Tx) AddIndexUnchecked(c *Collection, spec *index.Spec) error {
	ix, err := tx.newIndex(spec)
	if err != nil {
		return err
	}
	ix.Multikey, err = tx.eachExpectedEntry(c, ix, nil, func(key, value []byte) error {
		tx.set(key, value)
		return nil
	})
	c = c.clone()
	c.Indexes = append(c.Indexes, ix)
	tx.publish(c)
	return err
}
