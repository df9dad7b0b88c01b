package links

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"iter"
	"math/bits"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/extsort"
)

// The bounds on a table's memory, whatever the number of ids.
const (
	sortMemory    = 24 << 20
	spoolMemory   = 72 << 20 // about a million pairs; each of the rest costs a read to find
	maxBucketBits = 22       // 32 MiB of offsets
	maxFilterKeys = 16 << 20 // 32 MiB of filter
)

const hashSize = 8

// A Pair is an id and what it is to become: the document {old: ID, new: ID}.
type Pair rawbson.Doc

// MakePair returns a pair that is valid until b is used again.
func MakePair(b *rawbson.Builder, oldID, newID rawbson.Value) Pair {
	b.Reset()
	b.Value("old", oldID)
	b.Value("new", newID)
	return Pair(b.Doc())
}

// Old returns the id as it is.
func (p Pair) Old() rawbson.Value { return rawbson.Doc(p).First().Value }

// New returns what the id is to become.
func (p Pair) New() rawbson.Value { return rawbson.Doc(p).Get("new") }

// Changes reports whether the two ids differ.
func (p Pair) Changes() bool { return !p.Old().Identical(p.New()) }

// A Fit is how closely a value matches an id. A greater one is closer.
type Fit uint8

// The fits.
const (
	NoFit     Fit = iota
	Ambiguous     // several ids fit equally well, and none exactly
	Loose         // it differs in case, outer spaces or Unicode form
	Collated      // the collection's collation takes it for the id
	Respelled     // it is the id in another type, as "7" is for 7
	Exact
)

// Matching says which values a [Table] takes for an id.
type Matching struct {
	Collation   *collation.Collation // that of the ids' collection
	LegacyUUIDs UUIDOrder            // if set, a legacy UUID is a spelling of the UUID that it stands for
	Strict      bool                 // nothing looser than Respelled fits
}

// A Table finds the pair of an old id, in memory or in one read of a temporary file.
// Its records, each a hash of the id's loosest key and then the pair, are sorted
// by hash, and the leading bits of a hash choose its bucket.
//
// Fill a table with Add, then Seal it, then use Find and All. It must be closed.
type Table struct {
	matching Matching
	count    int64
	compound bool  // some old id is a document
	onlyText bool  // every old id is text that spells no value of another type
	changes  bool  // some id changes
	err      error // the first failure to read

	seed       maphash.Seed
	sorter     *extsort.Sorter
	records    *extsort.Spool
	bucketBits int
	ends       []int64             // bucket i lies between ends[i] and ends[i+1]
	spilled    bool                // records are in a file
	filter     extsort.BloomFilter // spares most misses a read of that
	texts      textIndex
	late       *extsort.Multimap // the records added after Seal, if there are any

	key, otherKey, folded, bucket, joined []byte
}

// NewTable returns an empty table.
func NewTable(m Matching) *Table {
	return &Table{
		matching: m,
		onlyText: true,
		seed:     maphash.MakeSeed(),
		sorter:   extsort.New(extsort.Options{MemoryLimit: sortMemory}),
		records:  extsort.NewSpool(spoolMemory),
	}
}

// Len returns the number of pairs.
func (t *Table) Len() int64 { return t.count }

// Changes reports whether any id of a sealed table changes.
func (t *Table) Changes() bool { return t.changes }

// Err returns the first failure to read the table, which Find and All do not report themselves.
func (t *Table) Err() error { return t.err }

// Close releases the table's files.
func (t *Table) Close() error {
	err := errors.Join(t.err, t.sorter.Close(), t.records.Close())
	if t.late != nil {
		err = errors.Join(err, t.late.Close())
	}
	return err
}

// appendLooseKey appends what all values that fit one id have in common.
func (t *Table) appendLooseKey(dst []byte, v rawbson.Value) []byte {
	if v.Type != rawbson.TypeDocument && (!v.IsText() || isObjectIDText(v.TextBytes())) {
		return t.appendKey(dst, v)
	}
	t.folded = collation.AppendMapped(t.folded[:0], v, AppendFolded)
	v.Data = t.folded
	switch {
	case isRespelling(v):
		return t.appendKey(dst, v)
	case t.matching.Collation == nil && v.IsText():
		return append(dst, v.Data...) // Nothing sorts by this key, so text needs no encoding.
	}
	return t.matching.Collation.AppendKey(dst, v)
}

func (t *Table) appendKey(dst []byte, v rawbson.Value) []byte {
	return AppendKey(dst, t.matching.LegacyUUIDs.Standard(v))
}

func (t *Table) hash(v rawbson.Value) uint64 {
	t.key = t.appendLooseKey(t.key[:0], v)
	return maphash.Bytes(t.seed, t.key)
}

// KeepsValue reports whether a pair's two ids are spellings of one value.
func (t *Table) KeepsValue(p Pair) bool { return t.sameKey(t.appendKey, p.Old(), p.New()) }

func (t *Table) sameKey(appendKey func([]byte, rawbson.Value) []byte, a, b rawbson.Value) bool {
	t.key, t.otherKey = appendKey(t.key[:0], a), appendKey(t.otherKey[:0], b)
	return bytes.Equal(t.key, t.otherKey)
}

// Add copies a pair into the table.
func (t *Table) Add(p Pair) error {
	hash := t.admit(p)
	t.key = binary.BigEndian.AppendUint64(t.key[:0], hash)
	return t.sorter.Add(t.key, p)
}

// admit counts a pair, and returns its hash.
func (t *Table) admit(p Pair) uint64 {
	t.count++
	t.compound = t.compound || p.Old().Type == rawbson.TypeDocument
	hash := t.hash(p.Old())
	folded := rawbson.Value{Type: rawbson.TypeString, Data: t.folded}
	t.onlyText = t.onlyText && p.Old().IsText() && !isRespelling(p.Old()) && !isRespelling(folded)
	return hash
}

// Seal ends adding. Unless complete is nil, each pair passes through it, and what it returns is stored,
// unless that is nil. They come in a random order, in which those that one value could fit share a hash and
// are adjacent.
func (t *Table) Seal(complete func(hash uint64, p Pair) (Pair, error)) error {
	t.bucketBits = min(bits.Len64(uint64(t.count)), maxBucketBits) // Each record of a bucket costs a cache miss.
	t.ends = make([]int64, 1<<t.bucketBits+1)
	t.filter = extsort.NewBloomFilter(int(min(t.count, maxFilterKeys)))
	t.texts = newTextIndex(int(min(t.count, maxFilterKeys)))
	for {
		key, value, ok, err := t.sorter.Next()
		if err != nil {
			return err
		}
		if !ok {
			break
		}
		p := Pair(value)
		if complete != nil {
			if p, err = complete(binary.BigEndian.Uint64(key), p); err != nil {
				return err
			}
		}
		if p == nil {
			t.count--
			continue
		}
		if err := t.store(key, p); err != nil {
			return err
		}
	}
	for i := range t.ends[1:] {
		t.ends[i+1] = max(t.ends[i+1], t.ends[i]) // An empty bucket ends where it starts.
	}
	t.spilled = t.records.InMemory(0, t.records.Size()) == nil
	return t.sorter.Close()
}

func (t *Table) store(key []byte, p Pair) error {
	err := errors.Join(t.records.Append(key), t.records.Append(p))
	hash := binary.BigEndian.Uint64(key)
	t.ends[t.bucketOf(hash)+1] = t.records.Size()
	t.index(hash, p)
	return err
}

func (t *Table) index(hash uint64, p Pair) {
	t.filter.Add(hash)
	t.texts.add(t.matching.LegacyUUIDs.Standard(p.Old()))
	t.changes = t.changes || p.Changes()
}

func (t *Table) bucketOf(hash uint64) int { return int(hash >> (64 - t.bucketBits)) }

// Find returns the pair whose old id v fits best, which is valid until the next call.
// The pair is nil unless exactly one id fits that well.
func (t *Table) Find(v rawbson.Value) (best Pair, bestFit Fit) {
	if t.rulesOut(v) {
		return nil, NoFit
	}
	hash := t.hash(v)
	if t.spilled && !t.filter.MayContain(hash) {
		return nil, NoFit
	}
	bucket, tied := t.bucketOf(hash), false
	for rest := t.withLate(t.read(bucket, bucket+1), hash); len(rest) > 0; {
		recordHash := binary.BigEndian.Uint64(rest)
		var p Pair
		p, rest = splitRecord(rest)
		if recordHash != hash {
			continue
		}
		switch fit := t.fit(v, p.Old()); {
		case fit == Exact:
			return p, Exact
		case fit > bestFit:
			best, bestFit, tied = p, fit, false
		case fit == bestFit && fit != NoFit:
			tied = true
		}
	}
	if tied {
		return nil, Ambiguous
	}
	return best, bestFit
}

// rulesOut reports, without hashing, that v fits no id.
func (t *Table) rulesOut(v rawbson.Value) bool {
	if v.IsText() {
		return t.matching.Collation == nil && !t.texts.mayHold(v.TextBytes())
	}
	return t.onlyText
}

func (t *Table) fit(v, id rawbson.Value) Fit {
	switch {
	case v.Identical(id) || sortkey.Equal(v, id):
		return Exact
	case t.sameKey(t.appendKey, v, id):
		return Respelled
	case t.matching.Strict:
	case t.sameKey(t.matching.Collation.AppendKey, v, id):
		return Collated
	case t.sameKey(t.appendLooseKey, v, id):
		return Loose
	}
	return NoFit
}

// All yields every pair, each valid until the next.
func (t *Table) All() iter.Seq[Pair] {
	const bucketsPerRead = 64
	return func(yield func(Pair) bool) {
		for first, last := 0, len(t.ends)-1; first < last; first += bucketsPerRead {
			for rest := t.read(first, min(first+bucketsPerRead, last)); len(rest) > 0; {
				var p Pair
				p, rest = splitRecord(rest)
				if !yield(p) {
					return
				}
			}
		}
	}
}

// read returns the records of the buckets from first up to end.
func (t *Table) read(first, end int) []byte {
	if records := t.records.InMemory(t.ends[first], t.ends[end]); records != nil {
		return records
	}
	if t.err == nil {
		t.bucket, t.err = t.records.Read(t.bucket, t.ends[first], t.ends[end])
	}
	return t.bucket
}

func splitRecord(records []byte) (Pair, []byte) {
	doc, rest, _ := rawbson.Split(records[hashSize:])
	return Pair(doc), rest
}
