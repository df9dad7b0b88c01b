package extsort

import "math/bits"

// A BloomFilter remembers 64-bit hashes approximately, to spare a look at the disk for
// a key that is not there. It is not for concurrent use.
//
// All the bits of a hash lie in one word, so that a call touches memory once. The usual
// libraries hash the key again and touch a word for each bit, which a bulk insert cannot afford.
type BloomFilter []uint64

// BloomBytesPerKey is the size at which about one absent key in 200 passes for present.
const BloomBytesPerKey = 2

// NewBloomFilter returns an empty filter with room for at least that many keys.
func NewBloomFilter(keys int) BloomFilter {
	const keysPerWord = 8 / BloomBytesPerKey
	words := max(1, (keys+keysPerWord-1)/keysPerWord)
	return make(BloomFilter, 1<<bits.Len(uint(words-1)))
}

// Add records a hash.
func (f BloomFilter) Add(hash uint64) {
	word, mask := f.locate(hash)
	f[word] |= mask
}

// MayContain reports whether hash may have been added. Its no is certain.
func (f BloomFilter) MayContain(hash uint64) bool {
	word, mask := f.locate(hash)
	return f[word]&mask == mask
}

// locate picks five bits by the low 30 bits of a hash, and their word by the rest.
func (f BloomFilter) locate(hash uint64) (word, mask uint64) {
	for range 5 {
		mask |= 1 << (hash & 63)
		hash >>= 6
	}
	return hash & uint64(len(f)-1), mask
}
