package audit

// A bloom is a Bloom filter that sets four bits of one word for each hash. At
// ten million ids it is wrong about one in 1,000 others. Errors change no count:
// the filter only helps to choose the fields that are followed and reported.
type bloom struct {
	words []uint64
	// pending hashes are added together, so that their cache misses overlap.
	pending []uint64
}

const bloomWords = 1 << 22

func bloomBits(h uint64) uint64 { return 1<<(h>>58) | 1<<(h>>52&63) | 1<<(h>>46&63) | 1<<(h>>40&63) }

func (f *bloom) add(h uint64) {
	const batch = 512
	if f.pending = append(f.pending, h); len(f.pending) == batch {
		f.flush()
	}
}

func (f *bloom) flush() {
	for _, h := range f.pending {
		f.words[h%bloomWords] |= bloomBits(h)
	}
	f.pending = f.pending[:0]
}

func (f *bloom) mayHold(h uint64) bool {
	f.flush()
	return f.words[h%bloomWords]&bloomBits(h) == bloomBits(h)
}
