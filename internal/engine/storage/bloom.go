package storage

import (
	"hash/maphash"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dozen/dozen/internal/extsort"
)

const (
	bloomFirstKeys = 256
	bloomGrowth    = 8
	// bloomMemory bounds the filters of one store. It is enough for an index of about 10 million keys.
	bloomMemory = 48 << 20
)

// A scalableBloom is a chain of ever larger Bloom filters over every key that was ever put
// in a table. It spares a load of random ids or unique keys nearly all its lookups.
// One that is nil, or has run out of memory, rules nothing out.
type scalableBloom struct {
	mu       sync.Mutex
	seed     maphash.Seed
	filters  []extsort.BloomFilter // nil once it has run out of memory
	capacity int                   // of the last filter, in keys
	keys     int                   // in the last filter
	used     *atomic.Int64         // the bytes of all the store's filters, until they are collected
}

func newScalableBloom(used *atomic.Int64) *scalableBloom {
	b := &scalableBloom{seed: maphash.MakeSeed(), used: used}
	b.addFilter(bloomFirstKeys)
	return b
}

func (b *scalableBloom) addFilter(capacity int) {
	size, used := int64(capacity)*extsort.BloomBytesPerKey, b.used
	if used.Add(size) > bloomMemory {
		used.Add(-size)
		b.filters = nil
		return
	}
	filter := extsort.NewBloomFilter(capacity)
	runtime.AddCleanup(&filter[0], func(size int64) { used.Add(-size) }, size)
	b.filters = append(b.filters, filter)
	b.capacity, b.keys = capacity, 0
}

func (b *scalableBloom) add(key []byte) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.filters == nil {
		return
	}
	b.filters[len(b.filters)-1].Add(maphash.Bytes(b.seed, key))
	b.keys++
	if b.keys == b.capacity {
		b.addFilter(b.capacity * bloomGrowth)
	}
}

// lacks reports whether key is certainly not in the table.
func (b *scalableBloom) lacks(key []byte) bool {
	if b == nil {
		return false
	}
	hash := maphash.Bytes(b.seed, key)
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.filters != nil &&
		!slices.ContainsFunc(b.filters, func(f extsort.BloomFilter) bool { return f.MayContain(hash) })
}
