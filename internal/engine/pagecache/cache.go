// Package pagecache keeps the much-read parts of tables in memory, as plain sorted arrays.
//
// A step through Pebble's levels takes ten times as long as one through an array, and so does a lookup.
// A page also has no dead versions, and its entries can be counted without a look at them.
//
// The cache holds only the present. A reader gives the time of its snapshot, and gets what has not changed
// since then. Everything else it reads from the store, which stays the only truth. A writer tells the cache of
// each commit before that becomes visible. Pages are loaded in the background; see load.go.
package pagecache

import (
	"bytes"
	"slices"
	"sync"
)

const (
	// maxEdits is how many writes a page notes before it is dropped.
	maxEdits = 32
	// A reader folds them in, which copies the page, if it meets one or if there are manyEdits.
	manyEdits = maxEdits / 2
)

// A Time orders commits. A snapshot's time is that of a commit which it sees. It may see later ones too.
type Time uint64

// A TableID names a table. Only its keys that come before the byte FF are cached.
type TableID uint32

// A Cache is safe for concurrent use.
type Cache struct {
	limit int64

	mu     sync.RWMutex
	tables map[TableID]*table
	size   int64
	due    []TableID // the tables that have earned a load
	load   *Load     // the one that is running
	loader bool      // a caller has been told to run loads, and has not yet found that none is due
}

// New returns an empty cache that keeps at most about limit bytes.
func New(limit int64) *Cache { return &Cache{limit: limit, tables: map[TableID]*table{}} }

// Size returns how many bytes the cache holds.
func (c *Cache) Size() int64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.size
}

// Clear empties the cache.
func (c *Cache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tables, c.size = map[TableID]*table{}, 0
}

// Find returns the stretch that has key, or with before set the keys just before it, for a snapshot of the given time.
func (c *Cache) Find(id TableID, key []byte, before bool, at Time) Stretch {
	found, edits := c.find(id, key, before, at)
	if found.Page == nil {
		return found
	}
	found.trim(key, edits)
	if len(edits) >= manyEdits || !found.Has(key, before) {
		found = c.fold(id, found.Page, edits).whole()
	}
	found.Page.markUsed()
	return found
}

// find returns a gap, or a whole page with the edits that it does not show.
func (c *Cache) find(id TableID, key []byte, before bool, at Time) (Stretch, []edit) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	t := c.tables[id]
	if t == nil {
		return Stretch{}, nil
	}
	i := t.search(key)
	if before && i > 0 && bytes.Equal(t.segments[i].start, key) {
		i--
	}
	switch p := t.segments[i].page; {
	case p != nil && p.lastChange() <= at:
		return p.whole(), p.edits
	case before:
		return Stretch{Start: t.gapStart(i), End: key}, nil
	}
	return Stretch{Start: key, End: t.gapEnd(i)}, nil
}

// Get returns the value that key has in a snapshot of the given time, or nil if it has none. It never changes.
func (c *Cache) Get(id TableID, key []byte, at Time) (value []byte, known bool) {
	var p *Page
	c.mu.RLock()
	if t := c.tables[id]; t != nil {
		p = t.segments[t.search(key)].page
	}
	if p == nil || p.since > at {
		c.mu.RUnlock()
		return nil, false
	}
	edits := p.edits
	c.mu.RUnlock()
	p.markUsed()
	if len(edits) >= manyEdits {
		c.fold(id, p, edits).markUsed()
	}
	return p.valueAt(key, at, edits)
}

// fold returns p with its edits, and puts that in its place.
func (c *Cache) fold(id TableID, p *Page, edits []edit) *Page {
	folded := p.with(edits)
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tables[id]
	if t == nil {
		return folded
	}
	i := t.search(p.start)
	s := &t.segments[i]
	switch {
	case s.page != p: // Another reader has been quicker, or it was dropped.
	case folded.oversized():
		c.drop(s) // A load will cut it up.
	default:
		for _, e := range p.edits[len(edits):] {
			folded.edits, folded.editBytes = append(folded.edits, e), folded.editBytes+e.size()
		}
		c.size += folded.size() - p.size()
		s.page = folded
		c.joinEmpty(t, i)
	}
	return folded
}

// joinEmpty makes one page of the ith and its neighbours, as far as they are empty. Otherwise a queue would
// leave ever more of them for its readers to pass.
func (c *Cache) joinEmpty(t *table, i int) {
	isEmpty := func(i int) bool {
		p := t.segments[i].page
		return p != nil && p.Len() == 0 && len(p.edits) == 0
	}
	for first := i; first >= max(i-1, 0); first-- {
		if !isEmpty(first) || !isEmpty(first+1) {
			continue
		}
		a, b := t.segments[first].page, t.segments[first+1].page
		none := newBuilder(0, 0)
		joined := none.page(a.start, b.end, max(a.since, b.since))
		c.size += joined.size() - a.size() - b.size()
		t.segments[first].page = joined
		t.segments = slices.Delete(t.segments, first+1, first+2)
	}
}

func (c *Cache) drop(s *segment) {
	c.size -= s.page.size()
	s.page, s.dropped = nil, true
}
