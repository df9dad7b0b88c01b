package storage

import (
	"math"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/cockroachdb/pebble/v2"

	"github.com/dozen/dozen/internal/engine/pagecache"
)

const (
	// cacheShare is the part of the memory that the cache of a store on disk may take.
	// Go's collector lets the process grow to about twice that.
	cacheShare = 8
	leastCache = 8 << 20
	mostCache  = min(8<<30, math.MaxInt/4)
	// memoryStoreCache is small because the tables of such a store are in memory anyway.
	memoryStoreCache = 96 << 20

	// idleTime is how long a store keeps its cache after the last transaction.
	idleTime = 30 * time.Second
	// idleCache is how much of it is too little to give back.
	idleCache = 4 << 20
	// idlePageTime is how long, at the least, a busy store keeps a page that nobody reads. The blocks
	// cannot claim its memory, although writers and lookups by id may need them more.
	idlePageTime = 2 * time.Minute
)

// availableMemory returns the least of the machine's memory, the container's limit and GOMEMLIMIT.
func availableMemory() int64 {
	available := uint64(debug.SetMemoryLimit(-1))
	for _, limit := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if n, err := limit(); err == nil { // There may be no such limit.
			available = min(available, n)
		}
	}
	return int64(available)
}

// cacheSize returns how many bytes of blocks and pages a store may keep in memory.
func (o Options) cacheSize() int64 {
	switch {
	case o.CacheSize > 0:
		return o.CacheSize
	case o.Dir == "":
		return memoryStoreCache
	}
	return min(max(availableMemory()/cacheShare, leastCache), mostCache)
}

// A memoryCache fills as the store is read, and is emptied when the store is idle. It has the
// blocks of Pebble's files, which give way to the pages that are made from them.
type memoryCache struct {
	blocks       *pebble.Cache
	pages        *pagecache.Cache
	used         atomic.Bool // a transaction has begun since ReleaseIdleMemory last looked
	lastUse      time.Time   // zero once the memory has been given back
	pagesChecked time.Time   // when the unread pages were last dropped

	mu       sync.Mutex
	reserved []func() // each gives one step back to the blocks
}

func newMemoryCache(size int64) *memoryCache {
	// Pebble takes its memtables out of the blocks too.
	pages := max(size/4, (size-maxMemTables*memTableSize)/4*3)
	return &memoryCache{blocks: pebble.NewCache(size), pages: pagecache.New(pages)}
}

func (c *memoryCache) noteUse() {
	if !c.used.Load() {
		c.used.Store(true)
	}
}

// makeRoomForPages takes as much from the blocks as the pages have now.
func (c *memoryCache) makeRoomForPages() {
	const steps = 64
	c.mu.Lock()
	defer c.mu.Unlock()
	step := c.blocks.MaxSize()/steps + 1
	wanted := int(c.pages.Size() / step)
	for len(c.reserved) < wanted {
		c.reserved = append(c.reserved, c.blocks.Reserve(int(step)))
	}
	for _, release := range c.reserved[wanted:] {
		release()
	}
	c.reserved = c.reserved[:wanted]
}

// ReleaseIdleMemory gives the cache back to the operating system if the store has not been used for
// a while, and drops the pages that have not. One goroutine calls it from time to time.
func (s *Store) ReleaseIdleMemory(now time.Time) {
	c := s.cache
	defer c.makeRoomForPages() // Writes may have dropped some.
	if c.pagesChecked.IsZero() {
		c.pagesChecked = now
	}
	if now.Sub(c.pagesChecked) >= idlePageTime {
		c.pagesChecked = now
		c.pages.DropUnused()
	}
	if c.used.Swap(false) {
		c.lastUse = now
	}
	if c.lastUse.IsZero() || now.Sub(c.lastUse) < idleTime {
		return
	}
	c.lastUse = time.Time{}
	if c.blocks.Size()+c.pages.Size() > idleCache {
		c.pages.Clear()
		release := c.blocks.Reserve(int(c.blocks.MaxSize())) // This evicts all.
		release()
		debug.FreeOSMemory()
	}
}
