package pagecache

import (
	"bytes"
	"slices"
)

// A Commit tells the cache of the writes of one commit. Readers wait until it ends.
type Commit struct {
	cache *Cache
	at    Time

	id    TableID
	table *table // that of id, or nil
}

// BeginCommit starts on a commit that is not visible yet, and later than all before it.
// It returns false if the cache need not be told, and then there is nothing to end.
func (c *Cache) BeginCommit(at Time) (Commit, bool) {
	c.mu.Lock()
	if len(c.tables) == 0 {
		c.mu.Unlock()
		return Commit{}, false
	}
	return Commit{cache: c, at: at, table: c.tables[0]}, true
}

// End ends the commit.
func (w *Commit) End() { w.cache.mu.Unlock() }

// Set notes the new value of a key. It copies both.
func (w *Commit) Set(id TableID, key, value []byte) {
	if value == nil {
		value = []byte{}
	}
	w.write(id, write{edit: edit{w.at, key, value}})
}

// Delete notes that a key is gone.
func (w *Commit) Delete(id TableID, key []byte) { w.write(id, write{edit: edit{at: w.at, key: key}}) }

// Change notes that a key has a new value, without saying which.
func (w *Commit) Change(id TableID, key []byte) {
	w.write(id, write{edit: edit{at: w.at, key: key}, unknown: true})
}

// DeleteTable notes that all keys of a table are gone.
func (w *Commit) DeleteTable(id TableID) {
	c := w.cache
	if t := c.tables[id]; t != nil {
		for _, s := range t.segments {
			if s.page != nil {
				c.size -= s.page.size()
			}
		}
		delete(c.tables, id)
	}
	w.table = c.tables[w.id]
}

// A write is an edit whose bytes are still the writer's.
type write struct {
	edit
	unknown bool // the value is
}

// kept returns the edit in memory of its own.
func (e edit) kept() edit {
	both := slices.Concat(e.key, e.value)
	e.key = both[:len(e.key):len(e.key)]
	if e.value != nil {
		e.value = both[len(e.key):len(both):len(both)]
	}
	return e
}

func (w *Commit) write(id TableID, change write) {
	c := w.cache
	if id != w.id {
		w.id, w.table = id, c.tables[id]
	}
	if w.table == nil {
		return
	}
	if l := c.load; l != nil && l.table == w.table &&
		bytes.Compare(change.key, l.Start) >= 0 && bytes.Compare(change.key, l.End) < 0 {
		l.note(change)
		return
	}
	c.edit(w.table, change)
}

// edit gives a write to its page, if there is one. It drops a page that is written more than it is read.
func (c *Cache) edit(t *table, w write) {
	s := &t.segments[t.search(w.key)]
	p := s.page
	switch {
	case p == nil:
	case w.unknown || len(p.edits) == maxEdits || p.editBytes+w.size() > pageBytes || c.size+int64(w.size()) > c.limit:
		t.credit -= loadTime(p.Len(), len(p.data))
		c.drop(s)
	default:
		p.edits, p.editBytes = append(p.edits, w.kept()), p.editBytes+w.size()
		c.size += int64(w.size())
	}
}
