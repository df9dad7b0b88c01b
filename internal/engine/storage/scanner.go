package storage

import (
	"bytes"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Range holds the index keys from Start up to but not including End. A nil
// Start or End is the start or end of the index.
type Range struct{ Start, End []byte }

// A Scanner walks ranges of one index. What it returns is valid until it moves,
// and until [Tx.Pause]. In a transaction that writes, it does not see changes
// made after its first step.
type Scanner struct {
	tx      *Tx
	index   *Index
	ranges  []Range // those not finished, the current one first (last, in reverse)
	reverse bool

	it         *pebble.Iterator
	inside     bool   // it stands in the current range
	resume     []byte // where it stood when it was paused
	skip       []byte // where the next step goes, if not empty
	start, end []byte // the bounds of it
	origin     []byte // where it began
}

// Scan returns a scanner over ranges, which must be in ascending order and apart.
func (tx *Tx) Scan(ix *Index, ranges []Range, reverse bool) *Scanner {
	s := &Scanner{tx: tx, index: ix, ranges: ranges, reverse: reverse}
	tx.scanners = append(tx.scanners, s)
	return s
}

// Continue gives a scanner other ranges in place of any that it has left. It goes on with the same
// view of the index, so a caller can make its ranges one at a time.
func (s *Scanner) Continue(ranges []Range) { s.ranges, s.inside, s.resume = ranges, false, nil }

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
	for len(s.ranges) > 0 {
		if !s.inside {
			if err := s.enter(); err != nil {
				return false, err
			}
		} else {
			s.step()
		}
		if s.it.Valid() {
			return true, nil
		}
		if err := s.it.Error(); err != nil {
			return false, s.tx.store.health.readError(err)
		}
		s.leave()
	}
	return false, nil
}

func (s *Scanner) step() {
	switch {
	case len(s.skip) > 0 && s.reverse:
		s.it.SeekLT(s.skip)
	case len(s.skip) > 0:
		s.it.SeekGE(s.skip)
	case s.reverse:
		s.it.Prev()
	default:
		s.it.Next()
	}
	s.skip = s.skip[:0]
}

// SkipTo lets the next step leap over the keys before key, or in reverse over key and those after it.
// It only saves work: some of them may still come.
func (s *Scanner) SkipTo(key []byte) { s.skip = s.index.table.key(s.skip[:0], key...) }

// Key returns bytes that start with the current entry's key.
func (s *Scanner) Key() []byte { return s.it.Key()[tableSize:] }

// enter moves to the first entry of the current range that was not yet returned.
func (s *Scanner) enter() error {
	r := s.ranges[0]
	if s.reverse {
		r = s.ranges[len(s.ranges)-1]
	}
	if s.index.insertions {
		var err error
		if r, err = s.tx.insertionRange(s.index.table, r.Start); err != nil {
			return err
		}
	}
	if r.End == nil {
		r.End = []byte{sizeMark}
	}
	s.start, s.end = s.index.table.key(s.start[:0], r.Start...), s.index.table.key(s.end[:0], r.End...)
	if s.it != nil {
		s.it.SetBounds(s.start, s.end)
	} else if err := s.open(); err != nil {
		return err
	}
	switch {
	case s.resume != nil && s.reverse:
		s.it.SeekLT(s.resume)
	case s.resume != nil:
		s.it.SeekGE(append(s.resume, 0))
	case s.reverse:
		s.it.Last()
	default:
		s.it.First()
	}
	s.inside = true
	s.resume, s.skip = nil, s.skip[:0]
	return nil
}

func (s *Scanner) open() (err error) {
	origin := s.start
	switch {
	case s.resume != nil:
		origin = s.resume
	case s.reverse:
		origin = s.end
	}
	s.origin = append(s.origin[:0], origin...)
	s.it, err = s.tx.newIter(&pebble.IterOptions{LowerBound: s.start, UpperBound: s.end})
	return err
}

// reportDeadSteps tells the sweeper if most of the way that the iterator has come held nothing.
func (s *Scanner) reportDeadSteps() {
	taken := stepsOf(s.it)
	if !taken.mostlyDead() {
		return
	}
	reached := s.end
	switch {
	case s.it.Valid():
		reached = s.it.Key()
	case s.reverse:
		reached = s.start
	}
	first, last := s.origin, reached
	if s.reverse {
		first, last = reached, s.origin
	}
	s.tx.store.noteDeadSteps(taken.dead, first, last)
}

func (s *Scanner) leave() {
	s.inside = false
	if s.reverse {
		s.ranges = s.ranges[:len(s.ranges)-1]
	} else {
		s.ranges = s.ranges[1:]
	}
}

// ID returns the id key of the current entry's document.
func (s *Scanner) ID() ([]byte, error) { return s.index.entryID(s.it.Key(), s.it.Value()) }

// Doc returns the current document of a scan of the index on _id.
func (s *Scanner) Doc() rawbson.Doc { return s.it.Value() }

func (s *Scanner) pause() error {
	if s.it == nil {
		return nil
	}
	s.reportDeadSteps()
	if s.inside {
		s.resume = bytes.Clone(s.it.Key())
	}
	it := s.it
	s.it, s.inside = nil, false
	return it.Close()
}

// Close releases the scanner. It may be called again.
func (s *Scanner) Close() error {
	if i := slices.Index(s.tx.scanners, s); i >= 0 {
		s.tx.scanners = slices.Delete(s.tx.scanners, i, i+1)
	}
	s.ranges, s.inside = nil, false
	return s.pause()
}

// each calls f for every entry of ix.
func (tx *Tx) each(ix *Index, f func(*Scanner) error) error {
	s := tx.Scan(ix, []Range{{}}, false)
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
