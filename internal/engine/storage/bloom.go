package storage

import (
	"hash/maphash"
	"runtime"
	"sync/atomic"
)

const (
	bloomBitsPerKey = 16
	bloomFirstWords = 64
	bloomGrowth     = 8
	// bloomMemory bounds the sieves of one store. One of them can hold about 10 million keys.
	bloomMemory = 48 << 20
)

// A scalableBloom remembers, approximately, every key that was ever put in a table which
// it has known from its first entry. That spares a load of random ids or unique
// keys nearly all its lookups. It is a chain of ever larger Bloom filters, each
// with all the bits of a key in one word. A nil scalableBloom knows nothing.
type scalableBloom struct {
	seed    maphash.Seed
	filters [][]uint64 // nil once it has given up for want of memory
	room    int        // keys that the last filter can still take
	budget  *atomic.Int64
}

// newScalableBloom returns a scalableBloom whose bytes are counted in used until they are collected.
func newScalableBloom(used *atomic.Int64) *scalableBloom {
	s := &scalableBloom{seed: maphash.MakeSeed(), budget: used}
	s.grow(bloomFirstWords)
	return s
}

func (s *scalableBloom) grow(words int) {
	size, used := int64(words)*8, s.budget
	if used.Add(size) > bloomMemory {
		used.Add(-size)
		s.filters = nil
		return
	}
	filter := make([]uint64, words)
	runtime.AddCleanup(&filter[0], func(size int64) { used.Add(-size) }, size)
	s.filters, s.room = append(s.filters, filter), words*64/bloomBitsPerKey
}

// place returns a number that chooses the word of a key, and its five bits there.
func (s *scalableBloom) place(key []byte) (word, bits uint64) {
	h := maphash.Bytes(s.seed, key)
	for range 5 {
		bits, h = bits|1<<(h&63), h>>6
	}
	return h, bits
}

func (s *scalableBloom) add(key []byte) {
	if s == nil || s.filters == nil {
		return
	}
	word, bits := s.place(key)
	last := s.filters[len(s.filters)-1]
	last[word&uint64(len(last)-1)] |= bits
	if s.room--; s.room == 0 {
		s.grow(len(last) * bloomGrowth)
	}
}

// lacks reports whether key is certainly not in the table.
func (s *scalableBloom) lacks(key []byte) bool {
	if s == nil || s.filters == nil {
		return false
	}
	word, bits := s.place(key)
	for _, filter := range s.filters {
		if filter[word&uint64(len(filter)-1)]&bits == bits {
			return false
		}
	}
	return true
}
