package storage

import (
	"hash/maphash"
	"runtime"
	"sync/atomic"
)

const (
	sieveBitsPerKey = 16
	sieveFirstWords = 64
	sieveGrowth     = 8
	// sieveMemory bounds the sieves of one store. One of them can hold about 10 million keys.
	sieveMemory = 48 << 20
)

// A sieve remembers, approximately, every key that was ever put in a table which
// it has known from its first entry. That spares a load of random ids or unique
// keys nearly all its lookups. It is a chain of ever larger Bloom filters, each
// with all the bits of a key in one word. A nil sieve knows nothing.
type sieve struct {
	seed    maphash.Seed
	filters [][]uint64 // nil once it has given up for want of memory
	room    int        // keys that the last filter can still take
	budget  *atomic.Int64
}

// newSieve returns a sieve whose bytes are counted in used until they are collected.
func newSieve(used *atomic.Int64) *sieve {
	s := &sieve{seed: maphash.MakeSeed(), budget: used}
	s.grow(sieveFirstWords)
	return s
}

func (s *sieve) grow(words int) {
	size, used := int64(words)*8, s.budget
	if used.Add(size) > sieveMemory {
		used.Add(-size)
		s.filters = nil
		return
	}
	filter := make([]uint64, words)
	runtime.AddCleanup(&filter[0], func(size int64) { used.Add(-size) }, size)
	s.filters, s.room = append(s.filters, filter), words*64/sieveBitsPerKey
}

// place returns a number that chooses the word of a key, and its five bits there.
func (s *sieve) place(key []byte) (word, bits uint64) {
	h := maphash.Bytes(s.seed, key)
	for range 5 {
		bits, h = bits|1<<(h&63), h>>6
	}
	return h, bits
}

func (s *sieve) add(key []byte) {
	if s == nil || s.filters == nil {
		return
	}
	word, bits := s.place(key)
	last := s.filters[len(s.filters)-1]
	last[word&uint64(len(last)-1)] |= bits
	if s.room--; s.room == 0 {
		s.grow(len(last) * sieveGrowth)
	}
}

// lacks reports whether key is certainly not in the table.
func (s *sieve) lacks(key []byte) bool {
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
