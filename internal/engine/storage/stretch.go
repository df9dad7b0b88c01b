package storage

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/engine/pagecache"
)

// A stretch is the part of a scanner's range that one page has, or that lies between pages and is read from Pebble.

// advance is Next for all but a plain step in a page.
func (s *Scanner) advance() (bool, error) {
	switch {
	case len(s.skip) > 0:
		s.leap()
	case s.iterating && s.reverse:
		s.it.Prev()
	case s.iterating:
		s.it.Next()
	}
	for {
		var err error
		switch {
		case s.left > 0:
			s.stepInPage(1)
			return true, nil
		case s.iterating && s.it.Valid():
			s.key, s.value = s.it.Key()[tableSize:], s.it.Value()
			return true, nil
		case s.iterating && s.it.Error() != nil:
			s.key = nil
			return false, s.tx.store.health.readError(s.it.Error())
		case s.inside:
			s.narrow(s.bound)
			s.leaveStretch()
		case !s.rest.isEmpty():
			err = s.enterStretch()
		case len(s.ranges) > 0:
			err = s.enterRange()
		default:
			return false, nil
		}
		if err != nil {
			return false, err
		}
	}
}

// stepInPage moves n entries on, which the stretch must have left.
func (s *Scanner) stepInPage(n int) {
	s.left -= n
	if s.reverse {
		s.next -= n
		s.key, s.value = s.cached.Page.Entry(s.next + 1)
	} else {
		s.next += n
		s.key, s.value = s.cached.Page.Entry(s.next - 1)
	}
}

// leap takes the step that SkipTo has asked for.
func (s *Scanner) leap() {
	switch {
	case s.iterating && s.isAhead(s.bound, s.skip):
		s.tx.key = s.index.table.key(s.tx.key[:0], s.skip...)
		if s.reverse {
			s.it.SeekLT(s.tx.key)
		} else {
			s.it.SeekGE(s.tx.key)
		}
	default:
		s.passCurrent()
		s.narrow(s.skip)
	}
	s.skip = s.skip[:0]
}

// isAhead reports whether the scanner gets to a later than to b.
func (s *Scanner) isAhead(a, b []byte) bool {
	if s.reverse {
		return bytes.Compare(a, b) < 0
	}
	return bytes.Compare(a, b) > 0
}

// narrow takes from s.rest what the scanner passes on its way to a bound.
func (s *Scanner) narrow(bound []byte) {
	near := &s.rest.Start
	if s.reverse {
		near = &s.rest.End
	}
	if s.isAhead(bound, *near) {
		*near = append((*near)[:0], bound...)
	}
}

// passCurrent leaves the stretch, so that the next one starts after the current entry.
func (s *Scanner) passCurrent() {
	if s.key != nil {
		s.narrow(s.key)
		if !s.reverse {
			s.rest.Start = append(s.rest.Start, 0)
		}
	}
	s.leaveStretch()
}

func (s *Scanner) leaveStretch() {
	s.key, s.value = nil, nil
	s.inside, s.iterating, s.left = false, false, 0
}

func (s *Scanner) enterRange() (err error) {
	var r Range
	if last := len(s.ranges) - 1; s.reverse {
		r, s.ranges = s.ranges[last], s.ranges[:last]
	} else {
		r, s.ranges = s.ranges[0], s.ranges[1:]
	}
	if s.index.insertions {
		r, err = s.tx.insertionRange(s.index.table, r.Start)
	}
	if r.End == nil {
		r.End = []byte{sizeMark}
	}
	s.rest.Start, s.rest.End = append(s.rest.Start[:0], r.Start...), append(s.rest.End[:0], r.End...)
	return err
}

func (s *Scanner) enterStretch() error {
	s.holdSnapshot()
	found := s.findStretch()
	start, end := s.rest.Start, s.rest.End
	if bytes.Compare(found.Start, start) > 0 {
		start = found.Start
	}
	if found.End != nil && bytes.Compare(found.End, end) < 0 {
		end = found.End
	}
	s.bound, s.inside = end, true
	if s.reverse {
		s.bound = start
	}
	if found.Page == nil {
		return s.enterPebble(start, end)
	}
	first, after := found.Page.Search(start), found.Page.Search(end)
	s.cached, s.next, s.left = found, first, after-first
	if s.reverse {
		s.next = after - 1
	}
	return nil
}

// holdSnapshot keeps the transaction's snapshot for the scanner, since a writer may refresh its own at any time.
func (s *Scanner) holdSnapshot() {
	if s.snapshot == nil && s.it == nil && s.tx.snapshot != nil {
		s.snapshot = s.tx.snapshot
		s.snapshot.users.Add(1)
	}
}

// findStretch returns the stretch in which the scanner goes on. It may reach beyond s.rest.
func (s *Scanner) findStretch() pagecache.Stretch {
	near := s.rest.Start
	if s.reverse {
		near = s.rest.End
	}
	switch {
	case s.snapshot == nil || s.uncached:
		return pagecache.Stretch{}
	case s.cached.Has(near, s.reverse):
		return s.cached
	}
	return s.tx.store.cache.pages.Find(pagecache.TableID(s.index.table), near, s.reverse, s.snapshot.time)
}

func (s *Scanner) enterPebble(start, end []byte) error {
	s.start, s.end = s.index.table.key(s.start[:0], start...), s.index.table.key(s.end[:0], end...)
	if s.it != nil {
		s.it.SetBounds(s.start, s.end)
	} else if err := s.openIterator(); err != nil {
		s.leaveStretch()
		return err
	}
	s.iterating = true
	if s.reverse {
		s.it.Last()
	} else {
		s.it.First()
	}
	return nil
}

// openIterator makes an iterator from s.start to s.end.
func (s *Scanner) openIterator() (err error) {
	origin := s.start
	if s.reverse {
		origin = s.end
	}
	s.origin = append(s.origin[:0], origin...)
	bounds := &pebble.IterOptions{LowerBound: s.start, UpperBound: s.end}
	if s.snapshot != nil {
		s.it, err = s.snapshot.NewIter(bounds)
	} else {
		s.it, err = s.tx.newIter(bounds)
	}
	return err
}

// closeIterator leaves the stretch. It reports the work in Pebble to the sweeper and to the cache, which lessen it.
func (s *Scanner) closeIterator() error {
	s.passCurrent()
	it := s.it
	if it == nil {
		return nil
	}
	reached := s.end
	switch {
	case it.Valid():
		reached = it.Key()
	case s.reverse:
		reached = s.start
	}
	first, last := s.origin, reached
	if s.reverse {
		first, last = reached, s.origin
	}
	taken := stepsOf(it)
	s.tx.store.noteSteps(taken, first, last)
	if s.snapshot != nil && !s.uncached {
		s.tx.store.notePageMiss(s.index.table, first[tableSize:], taken.cost())
	}
	s.it = nil
	return it.Close()
}
