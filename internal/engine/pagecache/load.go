package pagecache

import (
	"bytes"
	"slices"
	"time"
)

// Readers earn a table credit with the time that they spend on it in the store, and loads use that up. While the
// cache has room a load is cheap, since it is work for an idle core that is done once. A page that writes outdate
// is paid for in full, and room that must be made costs many times over. So a table that is mostly written, or is
// far larger than the cache, wastes little on it.
const (
	loadDiscount    = 16
	evictionPenalty = 8
	leastCredit     = 50 * time.Microsecond // for a load to start
	segmentPrice    = 50 * time.Nanosecond  // for a search that finds nothing to load

	// evictedShare is the part of the cache that an eviction frees. As much again is left for edits.
	evictedShare = 16

	maxLoadPages  = 16
	maxLoadWrites = 1024 // that a load can catch up with
)

// loadTime returns about how long it takes to read so many entries and bytes from the store.
func loadTime(entries, size int) time.Duration {
	return time.Duration(entries)*150*time.Nanosecond + time.Duration(size/4)*time.Nanosecond
}

// Missed notes that a reader has spent some time in the store, from key on. If it returns true,
// the caller must have [Cache.NextLoad] called in the background until that returns nil.
func (c *Cache) Missed(id TableID, key []byte, spent time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tables[id]
	if t == nil {
		t = newTable()
		c.tables[id] = t
	}
	t.credit += spent
	t.missed = append(t.missed[:0], key...)
	if t.due || t.credit < c.price() {
		return false
	}
	t.due, c.due = true, append(c.due, id)
	idle := !c.loader
	c.loader = true
	return idle
}

func (c *Cache) room() int64 { return c.limit - c.limit/evictedShare - c.size }

// price returns the credit that a table needs for a load.
func (c *Cache) price() time.Duration {
	if c.room() > 0 {
		return leastCredit
	}
	const usualEntry = 128 // bytes
	evicted := int(c.limit / evictedShare)
	return leastCredit + evictionPenalty*loadTime(evicted/usualEntry, evicted)
}

// A Load makes pages of the entries of Table from Start on, as they were at one time.
type Load struct {
	Table      TableID
	Start, End []byte

	cache  *Cache
	table  *table
	at     Time
	room   int64
	credit time.Duration

	pages   []*Page
	next    []byte // where the page that is being built starts
	builder builder

	writes []write // those since its time; the cache's lock guards them
}

// NextLoad returns a load that is due, or nil. The caller must keep commits out until it has a view of the store,
// and give the time of the last one. It then passes the entries of that view to Add, and calls Finish.
func (c *Cache) NextLoad(now Time) *Load {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.due) > 0 {
		id := c.due[0]
		c.due = c.due[1:]
		if t := c.tables[id]; t != nil && c.beginLoad(id, t, now) {
			c.due = append(c.due, id)
			return c.load
		}
	}
	c.loader = false
	return nil
}

func (c *Cache) beginLoad(id TableID, t *table, now Time) bool {
	t.due = false
	if t.credit < c.price() {
		return false
	}
	start, end := t.gapFrom(bytes.Clone(t.missed))
	if end == nil {
		// Old snapshots miss however much is cached, and must not have every segment searched each time.
		t.credit = -time.Duration(len(t.segments)) * segmentPrice
		return false
	}
	t.due = true
	if c.room() <= 0 {
		t.credit -= c.price() - leastCredit
		c.evict()
	}
	c.load = &Load{
		Table: id, Start: start, End: end, cache: c, table: t, at: now, room: c.room(), credit: t.credit,
		next: start, builder: newBuilder(pageEntries, 0),
	}
	return true
}

// Add copies the next entry, unless it returns false to say that the load has enough.
func (l *Load) Add(key, value []byte) bool {
	b := &l.builder
	if b.len() == pageEntries || b.len() > 0 && len(b.data)+len(value) > pageBytes {
		l.endPage(bytes.Clone(key))
		if len(l.pages) == maxLoadPages || l.room <= 0 || l.credit <= 0 {
			return false
		}
	}
	b.add(key, value)
	return true
}

func (l *Load) endPage(end []byte) {
	b := &l.builder
	exact := builder{data: bytes.Clone(b.data), offsets: slices.Clone(b.offsets)}
	p := exact.page(l.next, end, l.at)
	l.pages, l.next = append(l.pages, p), end
	l.room -= p.size()
	l.credit -= loadTime(p.Len(), len(p.data)) / loadDiscount
	b.data, b.offsets = b.data[:0], b.offsets[:1]
}

// note keeps a write for the pages that are being made.
func (l *Load) note(w write) {
	const largestKept = 4 << 10
	if len(w.value) > largestKept {
		w.value, w.unknown = nil, true
	}
	if len(l.writes) <= maxLoadWrites {
		l.writes = append(l.writes, write{w.kept(), w.unknown})
	}
}

// Finish puts the load's pages into the cache. Complete says that Add has taken every entry before End.
// Wasted is the time that it has spent on dead versions, which the next load may meet again.
func (l *Load) Finish(complete bool, wasted time.Duration) {
	if complete {
		l.endPage(l.End)
	}
	var size int64
	var spent time.Duration
	for _, p := range l.pages {
		size += p.size()
		spent += loadTime(p.Len(), len(p.data))
	}
	c, t := l.cache, l.table
	c.mu.Lock()
	defer c.mu.Unlock()
	c.load = nil
	t.credit -= wasted
	if c.tables[l.Table] != t || len(l.pages) == 0 || len(l.writes) > maxLoadWrites || c.size+size > c.limit {
		t.credit = min(t.credit, 0) - spent
		return
	}
	t.credit -= spent/loadDiscount + time.Microsecond
	t.missed = append(t.missed[:0], l.next...)
	t.fill(l.pages)
	c.size += size
	for _, w := range l.writes {
		c.edit(t, w)
	}
	c.joinEmpty(t, t.search(l.Start))
}
