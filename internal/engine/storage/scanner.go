package storage

import (
	"bytes"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/pagecache"
)

// A Range holds the index keys from Start up to but not including End. A nil
// Start or End is the start or end of the index.
type Range struct{ Start, End []byte }

// A Scanner walks ranges of one index. What it returns is valid until it moves,
// and until [Tx.Pause]. In a transaction that writes, it does not see changes
// made after its first step.
//
// It reads each range in stretches, from the cache of pages or else from Pebble; see stretch.go.
type Scanner struct {
	tx       *Tx
	index    *Index
	ranges   []Range // those not begun
	reverse  bool
	uncached bool // it reads only from Pebble

	key, value []byte // of the current entry; key is nil if it stands on none
	rest       Range  // of the current range: this stretch and all after it
	inside     bool   // it is in a stretch, and not between two
	bound      []byte // where it will leave that
	skip       []byte // where the next step goes, if not empty

	cached     pagecache.Stretch // the last that it has read from a page
	next, left int               // in the page: the entry to come, and how many of the stretch are left

	snapshot   *sharedSnapshot // what it reads until it is paused, unless the transaction has none
	it         *pebble.Iterator
	iterating  bool   // the stretch is that of it
	start, end []byte // the bounds of it
	origin     []byte // where it began
}

// Scan returns a scanner over ranges, which must be in ascending order and apart.
func (tx *Tx) Scan(ix *Index, ranges []Range, reverse bool) *Scanner {
	s := &Scanner{tx: tx, index: ix, ranges: ranges, reverse: reverse, uncached: ix.insertions}
	tx.scanners = append(tx.scanners, s)
	return s
}

// Continue gives a scanner other ranges in place of any that it has left. It goes on with the same
// view of the index, so a caller can make its ranges one at a time.
func (s *Scanner) Continue(ranges []Range) {
	s.leaveStretch()
	s.ranges, s.rest.End, s.skip = ranges, s.rest.End[:0], s.skip[:0]
}

// Next moves to the next entry and reports whether there is one.
func (s *Scanner) Next() (bool, error) {
	if err := s.tx.check.Check(); err != nil {
		return false, err
	}
	// A writer that waits for one of this transaction's documents should not wait for the rest of its search.
	if tx := s.tx; tx.changes != nil && !tx.long && tx.wanted.Load() {
		if err := tx.Commit(); err != nil {
			return false, err
		}
	}
	if s.left > 0 && len(s.skip) == 0 {
		s.stepInPage(1)
		return true, nil
	}
	return s.advance()
}

// Skip is like n calls of Next, and returns how many of them would have found an entry.
// Where the index is in the cache, it takes a few hundred entries at a time.
func (s *Scanner) Skip(n int64) (skipped int64, err error) {
	for skipped < n {
		if found, err := s.Next(); !found {
			return skipped, err
		}
		skipped++
		if more := min(int64(s.left), n-skipped); more > 0 {
			s.stepInPage(int(more))
			skipped += more
		}
	}
	return skipped, nil
}

// SkipTo lets the next step leap over the keys before key, or in reverse over key and those after it.
// It only saves work: some of them may still come.
func (s *Scanner) SkipTo(key []byte) { s.skip = append(s.skip[:0], key...) }

// Key returns bytes that start with the current entry's key.
func (s *Scanner) Key() []byte { return s.key }

// ID returns the id key of the current entry's document.
func (s *Scanner) ID() ([]byte, error) { return s.index.entryID(s.key, s.value) }

// Doc returns the current document of a scan of the index on _id.
func (s *Scanner) Doc() rawbson.Doc { return s.value }

func (s *Scanner) pause() error {
	err := s.closeIterator()
	if s.snapshot != nil {
		err = errors.Join(err, s.snapshot.release())
	}
	s.cached, s.snapshot = pagecache.Stretch{}, nil
	return err
}

// Close releases the scanner. It may be called again.
func (s *Scanner) Close() error {
	if i := slices.Index(s.tx.scanners, s); i >= 0 {
		s.tx.scanners = slices.Delete(s.tx.scanners, i, i+1)
	}
	err := s.pause()
	s.Continue(nil)
	return err
}

// scanStored is like Scan, but passes the cache by. It is for what reads a table once, or checks the files.
func (tx *Tx) scanStored(ix *Index, r Range) *Scanner {
	s := tx.Scan(ix, []Range{r}, false)
	s.uncached = true
	return s
}

// each calls f for every stored entry of ix.
func (tx *Tx) each(ix *Index, f func(*Scanner) error) error {
	s := tx.scanStored(ix, Range{})
	for {
		found, err := s.Next()
		if found {
			err = f(s)
		}
		if !found || err != nil {
			return errors.Join(err, s.Close())
		}
	}
}

func (r Range) isEmpty() bool { return bytes.Compare(r.Start, r.End) >= 0 }
