package storage

import (
	"context"
	"math"
)

// DiskSize estimates the bytes that ix takes in files; for the index on _id, that
// is the documents. Recent writes, which are only in the log, are not counted.
func (s *Store) DiskSize(ix *Index) (int64, error) {
	start, end := ix.table.bounds()
	size, err := s.db.EstimateDiskUsage(start, end)
	return int64(size), err
}

// Compact rewrites the store's files without what has been deleted, except what
// an open cursor can still see.
func (s *Store) Compact(ctx context.Context) error {
	if err := s.health.check(); err != nil {
		return err
	}
	if err := s.db.Flush(); err != nil {
		return err
	}
	if err := s.db.Compact(ctx, catalogTable.key(nil), table(math.MaxUint32).key(nil), false); err != nil {
		return err
	}
	return s.health.check()
}
