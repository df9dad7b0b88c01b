package storage

import (
	"math"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/cockroachdb/pebble/v2"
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

// cacheSize returns how many bytes of blocks a store may keep in memory.
func (o Options) cacheSize() int64 {
	switch {
	case o.CacheSize > 0:
		return o.CacheSize
	case o.Dir == "":
		return memoryStoreCache
	}
	return min(max(availableMemory()/cacheShare, leastCache), mostCache)
}

// A blockCache fills as the store is read, and is emptied when the store is idle.
type blockCache struct {
	*pebble.Cache
	used    atomic.Bool // a transaction has begun since ReleaseIdleMemory last looked
	lastUse time.Time   // zero once the memory has been given back
}

func (c *blockCache) noteUse() {
	if !c.used.Load() {
		c.used.Store(true)
	}
}

// ReleaseIdleMemory gives the cache back to the operating system if the store has not been used for
// a while. One goroutine calls it from time to time.
func (s *Store) ReleaseIdleMemory(now time.Time) {
	c := &s.cache
	if c.used.Swap(false) {
		c.lastUse = now
	}
	if c.lastUse.IsZero() || now.Sub(c.lastUse) < idleTime {
		return
	}
	c.lastUse = time.Time{}
	if c.Size() > idleCache {
		release := c.Reserve(int(c.MaxSize())) // This evicts all.
		release()
		debug.FreeOSMemory()
	}
}
