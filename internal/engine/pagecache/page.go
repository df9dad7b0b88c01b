package pagecache

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync/atomic"
)

const (
	// A load gives a page at most pageEntries, and about pageBytes unless one entry is larger.
	pageEntries = 256
	pageBytes   = 32 << 10

	pageOverhead = 320 // bytes, with the page's segment
	editOverhead = 64
)

// A Page holds all the entries of a range of keys, in order. They never change.
type Page struct {
	start, end []byte
	since      Time // the entries have been right from then on, but for the edits

	data    []byte   // each entry's key, and then its value
	offsets []uint32 // in data: of each key and each value, and of the end
	// heads has four bytes of each key, after the shared bytes that start and end have in common.
	// A search reads those, which lie together, and few of the keys, which do not.
	heads  []uint32
	shared int

	used atomic.Bool // since dropUnused last came by

	// The cache's lock guards these.
	edits     []edit // in order of time
	editBytes int
}

// An edit is a write that a page's entries do not show yet.
type edit struct {
	at         Time
	key, value []byte // a nil value is a deletion
}

func (e edit) size() int { return editOverhead + len(e.key) + len(e.value) }

// Len returns the number of entries.
func (p *Page) Len() int { return len(p.heads) }

// Entry returns the ith entry.
func (p *Page) Entry(i int) (key, value []byte) {
	at := p.offsets[2*i : 2*i+3]
	return p.data[at[0]:at[1]:at[1]], p.data[at[1]:at[2]:at[2]]
}

// Search returns how many entries come before key, which need not be in the page's range.
func (p *Page) Search(key []byte) int {
	switch {
	case bytes.Compare(key, p.start) <= 0:
		return 0
	case bytes.Compare(key, p.end) >= 0:
		return p.Len()
	}
	i, _ := p.find(key)
	return i
}

// find is Search for a key in the page's range, and reports whether it is there.
func (p *Page) find(key []byte) (i int, found bool) {
	head := p.head(key)
	low, high := 0, p.Len()
	for low < high {
		middle := int(uint(low+high) / 2)
		before := p.heads[middle] < head
		if p.heads[middle] == head {
			stored, _ := p.Entry(middle)
			order := bytes.Compare(stored, key)
			if order == 0 {
				return middle, true
			}
			before = order < 0
		}
		if before {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, false
}

func (p *Page) head(key []byte) uint32 {
	var head [4]byte
	copy(head[:], key[p.shared:])
	return binary.BigEndian.Uint32(head[:])
}

// valueAt returns the value of key at a time, or nil. It is not known if the key has been edited since.
func (p *Page) valueAt(key []byte, at Time, edits []edit) (value []byte, known bool) {
	for _, e := range slices.Backward(edits) {
		if bytes.Equal(e.key, key) {
			return e.value, e.at <= at
		}
	}
	if i, found := p.find(key); found {
		_, value = p.Entry(i)
	}
	return value, true
}

// lastChange returns the time from which the page is right with its edits.
func (p *Page) lastChange() Time {
	if len(p.edits) > 0 {
		return p.edits[len(p.edits)-1].at
	}
	return p.since
}

func (p *Page) markUsed() {
	if !p.used.Load() { // Readers on other cores keep their copies of the page's memory.
		p.used.Store(true)
	}
}

func (p *Page) size() int64 {
	entries := cap(p.data) + 4*(cap(p.offsets)+cap(p.heads))
	return int64(pageOverhead + len(p.start) + len(p.end) + entries + p.editBytes)
}

func (p *Page) oversized() bool {
	return p.Len() > 2*pageEntries || p.Len() > 1 && len(p.data) > 2*pageBytes
}

// with returns a page that shows edits, which must not be empty.
func (p *Page) with(edits []edit) *Page {
	since, size := edits[len(edits)-1].at, len(p.data)
	for _, e := range edits {
		size += len(e.key) + len(e.value)
	}
	edits = slices.Clone(edits)
	slices.Reverse(edits) // Of those with one key, the latest then stays.
	slices.SortStableFunc(edits, func(a, b edit) int { return bytes.Compare(a.key, b.key) })
	edits = slices.CompactFunc(edits, func(a, b edit) bool { return bytes.Equal(a.key, b.key) })

	b := newBuilder(p.Len()+len(edits), size)
	copied := 0
	for _, e := range edits {
		i, found := p.find(e.key)
		b.addFrom(p, copied, i)
		if e.value != nil {
			b.add(e.key, e.value)
		}
		copied = i
		if found {
			copied++
		}
	}
	b.addFrom(p, copied, p.Len())
	return b.page(p.start, p.end, since)
}

// A builder gathers the entries of one page.
type builder struct {
	data    []byte
	offsets []uint32
}

func newBuilder(entries, size int) builder {
	return builder{data: make([]byte, 0, size), offsets: make([]uint32, 1, 2*entries+1)}
}

func (b *builder) len() int { return len(b.offsets) / 2 }

func (b *builder) add(key, value []byte) {
	b.data = append(append(b.data, key...), value...)
	b.offsets = append(b.offsets, uint32(len(b.data)-len(value)), uint32(len(b.data)))
}

// addFrom adds the entries of p from the ith up to the jth.
func (b *builder) addFrom(p *Page, i, j int) {
	offsets := p.offsets[2*i : 2*j+1]
	shift := uint32(len(b.data)) - offsets[0]
	b.data = append(b.data, p.data[offsets[0]:offsets[len(offsets)-1]]...)
	for _, offset := range offsets[1:] {
		b.offsets = append(b.offsets, offset+shift)
	}
}

// page returns a page that takes over the builder's memory.
func (b *builder) page(start, end []byte, since Time) *Page {
	p := &Page{start: start, end: end, since: since, data: b.data, offsets: b.offsets, heads: make([]uint32, b.len())}
	for p.shared < min(len(start), len(end)) && start[p.shared] == end[p.shared] {
		p.shared++
	}
	for i := range p.heads {
		key, _ := p.Entry(i)
		p.heads[i] = p.head(key)
	}
	return p
}
