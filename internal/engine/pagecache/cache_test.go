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

	wasted time.Duration // by each load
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
		compare := func(n uint32, key []byte) int { return slices.Compare(keyOf(n), key) }
		i, _ := slices.BinarySearchFunc(s.keys, key, compare)
		return i
	}
	for _, n := range s.keys[from(l.Start):from(l.End)] {
		if !l.Add(keyOf(n), keyOf(n)) {
			l.Finish(false, s.wasted)
			return
		}
		s.loads++
	}
	l.Finish(true, s.wasted)
}

// first returns the first key, and how many stretches a reader passes to get there.
func (s *store) first() (n uint32, passed int) {
	for key := []byte(nil); ; passed++ {
		found := s.Find(someTable, key, false, s.now)
		switch p := found.Page; {
		case p == nil:
			s.miss(key, leastCredit)
			return s.keys[0], passed
		case p.Search(key) < p.Search(found.End):
			key, _ = p.Entry(p.Search(key))
			return binary.BigEndian.Uint32(key), passed
		}
		key = found.End
	}
}

func TestAQueueLeavesNoTrailOfEmptyPages(t *testing.T) {
	const waiting = 2000
	s := newStore(10<<20, waiting)
	for next := uint32(waiting); next < 50_000; next++ {
		s.write(next, true)
		head, passed := s.first()
		if head != next-waiting || passed > 3 {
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

// loaded returns a store whose keys are all in pages.
func loaded(keys uint32) *store {
	s := newStore(10<<20, keys)
	s.miss(nil, time.Second)
	return s
}

func TestAPageIsCopiedOnlyForAReaderThatMeetsAnEdit(t *testing.T) {
	for _, c := range []struct {
		key            []byte
		before, copied bool
		first, last    uint32
	}{
		{key: keyOf(9), first: 0, last: 9},
		{key: keyOf(10), before: true, first: 0, last: 9},
		{key: keyOf(11), first: 11, last: 19},
		{key: keyOf(20), before: true, first: 11, last: 19},
		{key: keyOf(50), first: 21, last: 99},
		{key: keyOf(10), copied: true, first: 0, last: 99},
		{key: append(keyOf(20), 0), before: true, copied: true, first: 0, last: 99},
	} {
		s := loaded(100)
		unedited := s.Find(someTable, nil, false, s.now).Page
		s.write(20, false)
		s.write(10, false)
		found := s.Find(someTable, c.key, c.before, s.now)
		p := found.Page
		first, _ := p.Entry(p.Search(found.Start))
		last, _ := p.Entry(p.Search(found.End) - 1)
		if !slices.Equal(first, keyOf(c.first)) || !slices.Equal(last, keyOf(c.last)) || c.copied != (p != unedited) {
			t.Errorf("%+v: got the keys from %x to %x, copied: %t", c, first, last, p != unedited)
		}
	}
}

func TestAPageThatIsReadBetweenItsEditsStays(t *testing.T) {
	s := loaded(100)
	for i := range 3 * maxEdits {
		s.write(10, true)
		if s.Find(someTable, keyOf(50), false, s.now).Page == nil {
			t.Fatalf("the page is gone after %d writes", i+1)
		}
	}
}

func TestLoadsPayForTheDeadVersionsThatTheyPass(t *testing.T) {
	const keys, reads = 10, 1000
	s := newStore(10<<20, keys)
	s.wasted = 100 * leastCredit
	for range reads {
		s.miss(nil, leastCredit)
		for range maxEdits + 1 {
			s.write(0, true)
		}
	}
	if spent := time.Duration(s.loads/keys) * s.wasted; spent == 0 || spent > reads*leastCredit+s.wasted {
		t.Errorf("loads wasted %v, and the reads took %v", spent, reads*leastCredit)
	}
}

func TestAnOldSnapshotSeldomStartsTheLoader(t *testing.T) {
	const reads = 100
	s := newStore(100<<20, 2000*pageEntries)
	s.miss(nil, time.Minute)
	searches := 0
	for range reads {
		if s.Missed(someTable, nil, leastCredit) {
			searches++
			if s.NextLoad(s.now) != nil {
				t.Fatal("a table that is cached whole has a load")
			}
		}
	}
	if searches == 0 || searches > reads/2 {
		t.Errorf("%d reads had all pages searched %d times", reads, searches)
	}
}

func TestOnlyPagesThatAreReadOutlastDropUnused(t *testing.T) {
	s := loaded(3 * pageEntries)
	s.Get(someTable, keyOf(0), s.now)
	s.Find(someTable, keyOf(pageEntries), false, s.now)
	s.DropUnused()
	for page, want := range []bool{true, true, false} {
		if _, known := s.Get(someTable, keyOf(uint32(page)*pageEntries), s.now); known != want {
			t.Errorf("page %d is cached: %t", page, known)
		}
	}
	s.DropUnused()
	s.DropUnused()
	if s.Size() != 0 || len(s.tables) != 0 {
		t.Errorf("an unread cache keeps %d bytes and %d tables", s.Size(), len(s.tables))
	}
}

func TestALoadThatCannotCatchUpShowsNothing(t *testing.T) {
	const changed = 500
	for name, writes := range map[string]func(Commit){
		"a large value": func(w Commit) { w.Set(someTable, keyOf(changed), make([]byte, 8<<10)) },
		"a patch":       func(w Commit) { w.Change(someTable, keyOf(changed)) },
		"a drop":        func(w Commit) { w.DeleteTable(someTable) },
		"many writes": func(w Commit) {
			for range 2 * maxLoadWrites {
				w.Delete(someTable, keyOf(0))
			}
			w.Delete(someTable, keyOf(changed))
		},
	} {
		s := newStore(10<<20, 1000)
		s.Missed(someTable, nil, time.Second)
		l := s.NextLoad(s.now)
		commit, _ := s.BeginCommit(s.now + 1)
		writes(commit)
		commit.End()
		s.run(l)
		if value, known := s.Get(someTable, keyOf(changed), s.now+1); known {
			t.Errorf("after %s the cache has %x", name, value)
		}
		s.DropUnused()
		if s.Size() != 0 {
			t.Errorf("after %s the cache counts %d bytes that it does not have", name, s.Size())
		}
	}
}

func TestJoinedPagesHideNoEntryFromAnOldSnapshot(t *testing.T) {
	s := loaded(2 * pageEntries)
	const last = 2*pageEntries - 1
	for n := range uint32(last + 1) {
		s.write(n, false)
		s.Find(someTable, keyOf(n), false, s.now)
	}
	if pages := len(s.tables[someTable].segments) - 1; pages != 1 {
		t.Errorf("an empty table has %d pages", pages)
	}
	if value, known := s.Get(someTable, keyOf(last), s.now-1); known {
		t.Errorf("before its deletion, the last key is said to have had %x", value)
	}
}

func TestAPageThatGrowsIsCutUp(t *testing.T) {
	s := loaded(1)
	for n := range uint32(10 * pageEntries) {
		s.write(n, true)
		switch p := s.Find(someTable, keyOf(n), false, s.now).Page; {
		case p == nil:
			s.miss(keyOf(n), time.Second)
		case p.Len() > 3*pageEntries:
			t.Fatalf("a page has %d entries", p.Len())
		}
	}
}
