package extsort

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

const (
	firstChunkSize = 1 << 10
	maxChunkSize   = 1 << 20
	entrySize      = 16
	digitBytes     = 7
)

// A buffer holds pairs in a few large chunks, which give the garbage collector
// nothing to trace. A pair is stored, here and in a run, as
//
//	key length (uvarint), value length (uvarint), key, value
type buffer struct {
	chunks  [][]byte
	entries []entry
	size    int // of the pairs and their entries
}

type entry struct {
	digit    uint64 // the part of the key that is being compared
	position uint64 // chunk<<32 | offset, which grows with each pair added
}

func appendLengths(dst, key, value []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(key))), uint64(len(value)))
}

func (b *buffer) add(key, value []byte) {
	need := 2*binary.MaxVarintLen32 + len(key) + len(value)
	last := len(b.chunks) - 1
	if last < 0 || cap(b.chunks[last])-len(b.chunks[last]) < need {
		size := min(max(b.size, firstChunkSize), maxChunkSize)
		if need > size/8 {
			size = need // Sharing a chunk could leave much of it empty.
		}
		b.chunks = append(b.chunks, make([]byte, 0, size))
		last++
	}
	chunk := b.chunks[last]
	offset := len(chunk)
	chunk = append(append(appendLengths(chunk, key, value), key...), value...)
	b.chunks[last] = chunk
	if len(b.entries) == cap(b.entries) { // Doubling copies less than append would.
		b.entries = slices.Grow(b.entries, len(b.entries))
	}
	b.entries = append(b.entries, entry{position: uint64(last)<<32 | uint64(offset)})
	b.size += len(chunk) - offset + entrySize
}

func (b *buffer) reset() { *b = buffer{entries: b.entries[:0]} }

func (b *buffer) pair(e entry) (key, value []byte) {
	data := b.chunks[e.position>>32][uint32(e.position):]
	keyLen, n := binary.Uvarint(data)
	valueLen, m := binary.Uvarint(data[n:])
	data = data[n+m:]
	return data[:keyLen:keyLen], data[keyLen : keyLen+valueLen : keyLen+valueLen]
}

func (b *buffer) key(e entry) []byte {
	key, _ := b.pair(e)
	return key
}

// sort must come while the entries are still in the order of their positions.
func (b *buffer) sort() {
	var spare []entry
	if len(b.entries) >= minRadixSort {
		spare = make([]entry, len(b.entries))
	}
	b.sortFrom(b.entries, spare, 0)
}

// sortFrom sorts entries whose keys agree in their first depth bytes. It sorts by
// a few bytes at a time, copied into the entries, because reaching for whole
// keys at every comparison misses the cache.
func (b *buffer) sortFrom(entries, spare []entry, depth int) {
	const fewEntries, deepest = 8, 20 * digitBytes
	if len(entries) <= fewEntries || depth >= deepest {
		slices.SortFunc(entries, func(x, y entry) int {
			return cmp.Or(bytes.Compare(b.key(x)[depth:], b.key(y)[depth:]), cmp.Compare(x.position, y.position))
		})
		return
	}
	for i := range entries {
		entries[i].digit = digit(b.key(entries[i])[depth:])
	}
	if len(entries) >= minRadixSort {
		sortByDigit(entries, spare[:len(entries)])
	} else {
		slices.SortFunc(entries, byDigit)
	}
	for len(entries) > 0 {
		n := 1
		for n < len(entries) && entries[n].digit == entries[0].digit {
			n++
		}
		if n > 1 && byte(entries[0].digit) > digitBytes {
			b.sortFrom(entries[:n], spare, depth+digitBytes)
		}
		entries = entries[n:]
	}
}

func byDigit(x, y entry) int {
	if x.digit != y.digit {
		return cmp.Compare(x.digit, y.digit)
	}
	return cmp.Compare(x.position, y.position)
}

// digit packs the first digitBytes of key, then a byte with key's length, or
// one more than digitBytes if it goes on.
func digit(key []byte) uint64 {
	if len(key) > digitBytes {
		return binary.BigEndian.Uint64(key)&^0xFF | (digitBytes + 1)
	}
	var packed [8]byte
	copy(packed[:digitBytes], key)
	packed[digitBytes] = byte(len(key))
	return binary.BigEndian.Uint64(packed[:])
}

// sorted sorts the buffer and returns a source of its pairs.
func (b *buffer) sorted() source {
	b.sort()
	return &bufferReader{buffer: b, rest: b.entries}
}

type bufferReader struct {
	buffer  *buffer
	rest    []entry
	current []byte
	// Pairs are fetched a batch at a time, so that their cache misses overlap.
	batch         [64]struct{ key, value []byte }
	next, fetched int
}

func (r *bufferReader) nextKey() (key []byte, ok bool, err error) {
	if r.next == r.fetched {
		if len(r.rest) == 0 {
			return nil, false, nil
		}
		r.next, r.fetched = 0, min(len(r.batch), len(r.rest))
		for i, e := range r.rest[:r.fetched] {
			r.batch[i].key, r.batch[i].value = r.buffer.pair(e)
		}
		r.rest = r.rest[r.fetched:]
	}
	key, r.current = r.batch[r.next].key, r.batch[r.next].value
	r.next++
	return key, true, nil
}

func (r *bufferReader) value() ([]byte, error) { return r.current, nil }
