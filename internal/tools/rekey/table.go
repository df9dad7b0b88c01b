package rekey

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"iter"
	"math/bits"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/extsort"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// The bounds on a table's memory, whatever the number of ids.
const (
	sortMemory    = 24 << 20
	spoolMemory   = 72 << 20 // about a million pairs; each of the rest costs a read to find
	maxBucketBits = 22       // 32 MiB of offsets
	maxFilterBits = 28       // 32 MiB of filter
)

const hashSize = 8

// A pair is the document {old: ID, new: ID}.
type pair rawbson.Doc

func (p pair) old() rawbson.Value { return rawbson.Doc(p).First().Value }
func (p pair) new() rawbson.Value { return rawbson.Doc(p).Get("new") }
func (p pair) changes() bool      { return !p.old().Identical(p.new()) }

func makePair(b *rawbson.Builder, oldID, newID rawbson.Value) pair {
	b.Reset()
	b.Value("old", oldID)
	b.Value("new", newID)
	return pair(b.Doc())
}

// A table finds the pair of an old id, in memory or in one read of a temporary file.
// Its records, each a hash of the id's [links.AppendKey] and then the pair, are
// sorted by hash, and the leading bits of a hash choose its bucket.
//
// Fill a table with add, then seal it, then use find and all. It must be closed.
type table struct {
	count    int64
	compound bool  // some old id is a document
	changes  bool  // some id changes
	err      error // the first failure to read; find and all report nothing themselves

	seed    maphash.Seed
	sorter  *extsort.Sorter
	records *extsort.Spool

	bucketBits, filterBits int
	ends                   []int64  // bucket i lies between ends[i] and ends[i+1]
	filter                 []uint64 // a bit for each hash present, which spares most misses the read

	key, otherKey, bucket []byte
}

func newTable() *table {
	return &table{
		seed:    maphash.MakeSeed(),
		sorter:  extsort.New(extsort.Options{MemoryLimit: sortMemory}),
		records: extsort.NewSpool(spoolMemory),
	}
}

func (t *table) close() error { return errors.Join(t.err, t.sorter.Close(), t.records.Close()) }

func (t *table) hash(v rawbson.Value) uint64 {
	t.key = links.AppendKey(t.key[:0], v)
	return maphash.Bytes(t.seed, t.key)
}

func (t *table) add(p pair) error {
	t.count++
	t.compound = t.compound || p.old().Type == rawbson.TypeDocument
	hash := t.hash(p.old())
	t.key = binary.BigEndian.AppendUint64(t.key[:0], hash)
	return t.sorter.Add(t.key, p)
}

// seal ends adding. Each pair passes through complete, in a random order in
// which those that share a key are adjacent, and what it returns is stored.
func (t *table) seal(complete func(hash uint64, p pair) (pair, error)) error {
	size := bits.Len64(uint64(t.count))
	t.bucketBits, t.filterBits = min(max(size-2, 0), maxBucketBits), min(size+6, maxFilterBits)
	t.ends, t.filter = make([]int64, 1<<t.bucketBits+1), make([]uint64, 1<<t.filterBits/64)
	for {
		key, value, ok, err := t.sorter.Next()
		if err != nil {
			return err
		}
		if !ok {
			break
		}
		hash := binary.BigEndian.Uint64(key)
		p, err := complete(hash, value)
		if err != nil {
			return err
		}
		if err := errors.Join(t.records.Append(key), t.records.Append(p)); err != nil {
			return err
		}
		t.changes = t.changes || p.changes()
		word, bit := t.filterBit(hash)
		*word |= bit
		t.ends[t.bucketOf(hash)+1] = t.records.Size()
	}
	for i := range t.ends[1:] {
		t.ends[i+1] = max(t.ends[i+1], t.ends[i]) // An empty bucket ends where it starts.
	}
	return t.sorter.Close()
}

func (t *table) bucketOf(hash uint64) int { return int(hash >> (64 - t.bucketBits)) }

func (t *table) filterBit(hash uint64) (word *uint64, bit uint64) {
	position := hash >> (64 - t.filterBits)
	return &t.filter[position/64], 1 << (position % 64)
}

// find returns the pair whose old id v refers to, which is valid until the next
// call, and whether v is of the right type. It returns nil if v refers to no
// id, or is of the wrong type and could mean two.
func (t *table) find(v rawbson.Value) (found pair, exact bool) {
	hash := t.hash(v)
	if word, bit := t.filterBit(hash); *word&bit == 0 {
		return nil, false
	}
	meanings, bucket := 0, t.bucketOf(hash)
	for rest := t.read(bucket, bucket+1); len(rest) > 0; {
		other := binary.BigEndian.Uint64(rest)
		var p pair
		if p, rest = splitRecord(rest); other != hash {
			continue
		}
		if sortkey.Equal(v, p.old()) {
			return p, true
		}
		if t.otherKey = links.AppendKey(t.otherKey[:0], p.old()); bytes.Equal(t.key, t.otherKey) {
			found = p
			meanings++
		}
	}
	if meanings != 1 {
		return nil, false
	}
	return found, false
}

// all yields every pair, each valid until the next.
func (t *table) all() iter.Seq[pair] {
	const bucketsPerRead = 64
	return func(yield func(pair) bool) {
		for first, last := 0, len(t.ends)-1; first < last; first += bucketsPerRead {
			for rest := t.read(first, min(first+bucketsPerRead, last)); len(rest) > 0; {
				var p pair
				if p, rest = splitRecord(rest); !yield(p) {
					return
				}
			}
		}
	}
}

// read returns the records of the buckets from first up to end.
func (t *table) read(first, end int) []byte {
	if t.err == nil {
		t.bucket, t.err = t.records.Read(t.bucket, t.ends[first], t.ends[end])
	}
	return t.bucket
}

func splitRecord(records []byte) (pair, []byte) {
	doc, rest, _ := rawbson.Split(records[hashSize:])
	return pair(doc), rest
}
