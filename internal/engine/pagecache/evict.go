package pagecache

import "math/rand/v2"

// DropUnused drops the pages that have not been read since the last call, or since room was last made.
func (c *Cache) DropUnused() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropUnused(func() bool { return false })
}

// evict frees a share of the cache. It spares the pages that have been read since it last came by, if it can.
func (c *Cache) evict() {
	enough := func() bool { return c.room() >= c.limit/evictedShare }
	for !enough() && c.size > 0 {
		c.dropUnused(enough)
	}
}

// dropUnused comes by each page once, until it has done enough. It also forgets the tables that have no page.
func (c *Cache) dropUnused(enough func() bool) {
	for id, t := range c.tables {
		first := rand.IntN(len(t.segments))
		for n := 0; n < len(t.segments) && !enough(); n++ {
			if s := &t.segments[(first+n)%len(t.segments)]; s.page != nil && !s.page.used.Swap(false) {
				c.drop(s)
			}
		}
		if !t.joinGaps() && !t.due {
			delete(c.tables, id)
		}
	}
}
