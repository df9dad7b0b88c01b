package storage

import "github.com/cockroachdb/pebble/v2"

// recordHistory adds the history of c to its batch. The caller holds s.committing.
func (s *Store) recordHistory(*pebble.Batch, *Commit) error { return nil }

// announceCommit is called once the commits up to a time are visible and in the log.
func (s *Store) announceCommit(Timestamp) {}
