package pagecache

import (
	"encoding/binary"
	"slices"
	"testing"
	"time"
)

// A store is one table whose keys are numbers, with the cache that it keeps up to date.
// Package storage tests the two together, beside writers.
type store struct {
	*Cache
	keys  []uint32 // ascending
	now   Time
	loads int // of entries
}

const someTable TableID = 7

func keyOf(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }

func newStore(limit int64, keys uint32) *store {
	s := &store{Cache: New(limit)}
	for n := range keys {
		s.keys = append(s.keys, n)
	}
	return s
}

func (s *store) write(n uint32, exists bool) {
	s.now++
	if commit, wanted := s.BeginCommit(s.now); wanted {
		if exists {
			commit.Set(someTable, keyOf(n), keyOf(n))
		} else {
			commit.Delete(someTable, keyOf(n))
		}
		commit.End()
	}
	switch i, found := slices.BinarySearch(s.keys, n); {
	case exists && !found:
		s.keys = slices.Insert(s.keys, i, n)
	case found && !exists:
		s.keys = slices.Delete(s.keys, i, i+1)
	}
}

// miss reports a read of the store, and runs the loads that are then due.
func (s *store) miss(key []byte, spent time.Duration) {
	if !s.Missed(someTable, key, spent) {
		return
	}
	for l := s.NextLoad(s.now); l != nil; l = s.NextLoad(s.now) {
		s.run(l)
	}
}

func (s *store) run(l *Load) {
	from := func(key []byte) int {
		i, _ := slices.BinarySearchFunc(s.keys, key, func(n uint32, key []byte) int { return slices.Compare(keyOf(n), key) })
		return i
	}
	for _, n := range s.keys[from(l.Start):from(l.End)] {
		if !l.Add(keyOf(n), keyOf(n)) {
			l.Finish(false)
			return
		}
		s.loads++
	}
	l.Finish(true)
}

// first returns the first key, and how many stretches a reader passes to get there.
func (s *store) first() (n uint32, passed int) {
	for key := []byte(nil); ; passed++ {
		p, _ := s.Find(someTable, key, false, s.now)
		switch {
		case p == nil:
			s.miss(key, leastCredit)
			return s.keys[0], passed
		case p.Len() > 0:
			key, _ = p.Entry(0)
			return binary.BigEndian.Uint32(key), passed
		}
		key = p.End()
	}
}

func TestAQueueLeavesNoTrailOfEmptyPages(t *testing.T) {
	const waiting = 2000
	s := newStore(10<<20, waiting)
	for next := uint32(waiting); next < 50_000; next++ {
		s.write(next, true)
		head, passed := s.first()
		if head != next-waiting || passed > 2 {
			t.Fatalf("got %d after %d pages; want %d at once", head, passed, next-waiting)
		}
		s.write(head, false)
	}
	if segments := len(s.tables[someTable].segments); segments > 2*waiting/pageEntries+4 {
		t.Errorf("the table has %d segments", segments)
	}
}

func TestWritesDuringALoadReachItsPages(t *testing.T) {
	s := newStore(10<<20, 1000)
	s.Missed(someTable, nil, time.Second)
	l, before := s.NextLoad(s.now), s.now
	view := store{keys: slices.Clone(s.keys)}
	s.write(500, false)
	s.write(5000, true)
	view.run(l)
	for n, want := range map[uint32]bool{499: true, 500: false, 5000: true} {
		if value, known := s.Get(someTable, keyOf(n), s.now); !known || want != (value != nil) {
			t.Errorf("for %d got %x, %t; want it known, and present: %t", n, value, known, want)
		}
	}
	if _, known := s.Get(someTable, keyOf(500), before); known {
		t.Error("an older snapshot is shown a later write")
	}
}

func TestLoadsThatDoNotLastCostLessThanTheReads(t *testing.T) {
	const keys, reads, readTime = 20_000, 20_000, 2 * time.Microsecond
	for name, c := range map[string]struct {
		limit  int64
		writes uint32 // for each read
	}{"a table far larger than the cache": {limit: 50 << 10}, "a table that is mostly written": {10 << 20, 40}} {
		s := newStore(c.limit, keys)
		for i := range uint32(reads) {
			n := i * 7919 % keys
			if _, known := s.Get(someTable, keyOf(n), s.now); !known {
				s.miss(keyOf(n), readTime)
			}
			for w := range c.writes {
				s.write((n*31+w)%keys, true)
			}
		}
		if spent := loadTime(s.loads, 8*s.loads); s.loads == 0 || spent > reads*readTime {
			t.Errorf("%s: loads took about %v, and the reads would take %v", name, spent, reads*readTime)
		}
	}
}
