package pagecache

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"
)

// lastKey ends the keys that are cached. It is a string so that it is a constant.
const lastKey = "\xff"

// A table is what the cache has of one table.
type table struct {
	// segments cut all keys into ranges. The first starts at the empty key, and the last, a gap, at lastKey.
	segments []segment

	credit time.Duration // see load.go
	missed []byte        // where a reader last found no page
	due    bool          // it is in Cache.due
}

// A segment is the keys from start up to those of the next one.
type segment struct {
	head    head
	start   []byte
	page    *Page // nil in a gap
	dropped bool  // the gap is that of one page, which writes have outdated
}

// A head is the first 16 bytes of a key, which is all of most keys.
type head struct{ high, low uint64 }

func headOf(key []byte) head {
	var padded [16]byte
	copy(padded[:], key)
	return head{binary.BigEndian.Uint64(padded[:]), binary.BigEndian.Uint64(padded[8:])}
}

func newSegment(start []byte, p *Page) segment {
	return segment{head: headOf(start), start: start, page: p}
}

func newTable() *table {
	return &table{segments: []segment{newSegment(nil, nil), newSegment([]byte(lastKey), nil)}}
}

// search returns the number of the segment that has key.
func (t *table) search(key []byte) int {
	h := headOf(key)
	low, high := 1, len(t.segments)
	for low < high {
		middle := int(uint(low+high) / 2)
		if t.segments[middle].startsAfter(h, key) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low - 1
}

func (s *segment) startsAfter(h head, key []byte) bool {
	switch {
	case s.head.high != h.high:
		return s.head.high > h.high
	case s.head.low != h.low:
		return s.head.low > h.low
	}
	return bytes.Compare(s.start, key) > 0
}

// mostPassed is how many gaps one search passes. It bounds the time under the lock: the reader asks again.
const mostPassed = 64

// gapStart returns a key from which the segments before the ith have no page.
func (t *table) gapStart(i int) []byte {
	first := max(i-mostPassed, 0)
	for i > first && t.segments[i-1].page == nil {
		i--
	}
	return t.segments[i].start
}

// gapEnd returns a key up to which the segments after the ith have no page, or nil if none has.
func (t *table) gapEnd(i int) []byte {
	for n, s := range t.segments[i+1:] {
		if s.page != nil || n == mostPassed {
			return s.start
		}
	}
	return nil
}

// gapFrom returns the first range without pages from key on, or else the first of all. Its end is nil if there is none.
func (t *table) gapFrom(key []byte) (start, end []byte) {
	last, at := len(t.segments)-1, t.search(key)
	for n := range last {
		i := (at + n) % last
		if t.segments[i].page != nil {
			continue
		}
		start, end = t.segments[i].start, t.gapEnd(i)
		if end == nil {
			end = t.segments[last].start
		}
		if i == at && !t.segments[i].dropped { // Cutting the gap of one page again and again would leave tiny ones.
			start = key
		}
		return start, end
	}
	return nil, nil
}

// fill puts pages, each of which starts where the one before ends, where there were only gaps.
func (t *table) fill(pages []*Page) {
	start, end := pages[0].start, pages[len(pages)-1].end
	first, last := t.search(start), t.search(end)
	if !bytes.Equal(t.segments[first].start, start) {
		first++
	}
	filled := make([]segment, 0, len(pages)+1)
	for _, p := range pages {
		filled = append(filled, newSegment(p.start, p))
	}
	if !bytes.Equal(t.segments[last].start, end) {
		filled = append(filled, newSegment(end, nil))
		last++
	}
	t.segments = slices.Replace(t.segments, first, last, filled...)
}

// joinGaps makes one of each run of gaps, and reports whether any page is left.
func (t *table) joinGaps() bool {
	last := t.segments[len(t.segments)-1]
	bothGaps := func(a, b segment) bool { return a.page == nil && b.page == nil }
	t.segments = append(slices.CompactFunc(t.segments[:len(t.segments)-1], bothGaps), last)
	for i := range t.segments {
		t.segments[i].dropped = false
	}
	return len(t.segments) > 2 || t.segments[0].page != nil
}
