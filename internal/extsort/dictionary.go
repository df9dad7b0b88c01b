package extsort

import (
	"bytes"
	"hash/maphash"
	"slices"
)

// A Dictionary numbers distinct keys from 0, in the order in which they are added. Unlike a map of strings, it
// allocates nothing for each key and gives the garbage collector nothing to trace. It is held in memory, and
// takes up to 4 GiB of keys. The zero value is empty.
type Dictionary struct {
	keys  []byte
	ends  []uint32 // of each key
	slots []slot   // a hash table with linear probing, at most half full; its length is a power of two
	seed  maphash.Seed
}

const leastGrowth = 256 // bytes of keys

type slot struct {
	hash uint32
	rank uint32 // the key's number plus one, or 0 in a free slot
}

// Len returns the number of keys.
func (d *Dictionary) Len() int { return len(d.ends) }

// Memory returns about how many bytes the dictionary holds.
func (d *Dictionary) Memory() int { return len(d.keys) + 4*len(d.ends) + 8*len(d.slots) }

// Key returns the key with the number n. The caller must not change it.
func (d *Dictionary) Key(n int) []byte {
	var start uint32
	if n > 0 {
		start = d.ends[n-1]
	}
	return d.keys[start:d.ends[n]]
}

// Find returns the number of a key, if it has one.
func (d *Dictionary) Find(key []byte) (n int, found bool) {
	if len(d.ends) == 0 {
		return 0, false
	}
	s := d.slotFor(key, d.hash(key))
	return int(s.rank) - 1, s.rank != 0
}

// Add returns the number of a key, and reports whether the key is new. It copies a new one.
func (d *Dictionary) Add(key []byte) (n int, added bool) {
	if 2*len(d.ends) >= len(d.slots) {
		d.grow()
	}
	hash := d.hash(key)
	s := d.slotFor(key, hash)
	if s.rank != 0 {
		return int(s.rank) - 1, false
	}
	if len(key) > cap(d.keys)-len(d.keys) { // Doubling copies less than append would.
		d.keys = slices.Grow(d.keys, max(len(key), len(d.keys), leastGrowth))
	}
	d.keys = append(d.keys, key...)
	d.ends = append(d.ends, uint32(len(d.keys)))
	*s = slot{hash, uint32(len(d.ends))}
	return len(d.ends) - 1, true
}

func (d *Dictionary) hash(key []byte) uint32 { return uint32(maphash.Bytes(d.seed, key)) }

// slotFor returns the slot that has the key, or else the one that is to take it.
func (d *Dictionary) slotFor(key []byte, hash uint32) *slot {
	mask := uint32(len(d.slots) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		s := &d.slots[i]
		if s.rank == 0 || s.hash == hash && bytes.Equal(key, d.Key(int(s.rank)-1)) {
			return s
		}
	}
}

func (d *Dictionary) grow() {
	const firstSlots = 32
	old := d.slots
	if old == nil {
		d.seed = maphash.MakeSeed()
	}
	d.slots = make([]slot, max(2*len(old), firstSlots))
	d.ends = slices.Grow(d.ends, len(d.slots)/2-len(d.ends))
	mask := uint32(len(d.slots) - 1)
	for _, s := range old {
		if s.rank == 0 {
			continue
		}
		i := s.hash & mask
		for d.slots[i].rank != 0 {
			i = (i + 1) & mask
		}
		d.slots[i] = s
	}
}
