package storage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/cockroachdb/pebble/v2"
)

// DiskSize estimates the bytes that ix takes in files; for the index on _id, that
// is the documents. Recent writes, which are only in the log, are not counted.
func (s *Store) DiskSize(ix *Index) (int64, error) {
	r, err := s.readable()
	if err != nil {
		return 0, err
	}
	start, end := ix.table.bounds()
	size, err := r.db.EstimateDiskUsage(start, end)
	return int64(size), r.health.readError(err)
}

// Compact rewrites all of the store's files, so that nothing that was deleted
// stays in any of them, except what an open cursor or transaction can still see.
// It first clears the history, which has deleted documents too.
func (s *Store) Compact(ctx context.Context) error {
	if err := cmp.Or(s.health.check(), ctx.Err()); err != nil {
		return err
	}
	if err := s.clearHistory(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.health.writable, cancel)()
	err := errors.Join(s.eraseResults(), s.dropSnapshots())
	if err == nil {
		err = s.rewriteTables(ctx)
	}
	if err == nil && s.journal != nil {
		err = s.renewManifest(ctx)
	}
	return cmp.Or(s.health.check(), err)
}

// outerKeys returns a key below and one above all that are ever stored.
func outerKeys() (below, above []byte) { return []byte{0}, table(math.MaxUint32).key(nil) }

// rewriteTables does more than Pebble's Compact, which moves or skips a table that
// overlaps no other, with whatever deleted keys it holds. So it deletes keys that
// cannot exist, to make overlaps. The outer keys do for a small store. A table that
// is still there afterwards gets a key inside it: its first, and a zero.
func (s *Store) rewriteTables(ctx context.Context) error {
	const rounds = 10 // Two are enough, unless background work takes the deletions away first.
	if err := s.checkpoint(); err != nil {
		return err
	}
	// A compaction that began before may be writing new tables with what a snapshot then needed.
	if err := s.compactor.awaitRunning(ctx); err != nil {
		return err
	}
	below, above := outerKeys()
	old, err := s.tableFiles()
	keys := [][]byte{below, above}
	for round := 0; err == nil && len(old) > 0; round++ {
		if round == rounds {
			return fmt.Errorf("compaction could not rewrite %d of the store's tables; try again", len(old))
		}
		if err := s.flushDeletes(keys...); err != nil {
			return err
		}
		if err := s.db.Compact(ctx, below, above, false); err != nil {
			return cmp.Or(ctx.Err(), explain(err))
		}
		var live map[string]pebble.TableInfo
		live, err = s.tableFiles()
		keys = keys[:2]
		for name, t := range old {
			first := t.Smallest.UserKey
			if _, stays := live[name]; !stays || bytes.Equal(first, t.Largest.UserKey) {
				delete(old, name) // Nothing lies inside a table of one key.
			} else if len(first) >= tableSize { // Any shorter is the outer key below.
				keys = append(keys, append(bytes.Clone(first), 0))
			}
		}
	}
	return err
}

// renewManifest replaces the manifest, which has the first and last key of every
// table since it began. Pebble starts a new one once it is mostly history, as it
// is after a few flushes.
func (s *Store) renewManifest(ctx context.Context) error {
	below, _ := outerKeys()
	for before := s.disk.manifests.Load(); s.disk.manifests.Load() == before; {
		if err := cmp.Or(ctx.Err(), s.flushDeletes(below)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) flushDeletes(keys ...[]byte) error {
	b := s.db.NewBatch()
	for _, key := range keys {
		_ = b.Delete(key, nil)
	}
	if err := errors.Join(s.commit(b), b.Close()); err != nil {
		return err
	}
	return s.checkpoint()
}

// checkpoint moves all commits into tables, so that no log has them any more.
func (s *Store) checkpoint() error {
	if s.journal == nil {
		return s.db.Flush()
	}
	return s.journal.checkpoint()
}
