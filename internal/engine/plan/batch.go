package plan

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

const (
	maxBatch      = 16_384
	maxWriteBatch = 128 // A writer lets others have their documents only when it reads an entry.
	firstBatch    = 256 // for a query that is sure to read everything
	minBatch      = 64  // Fewer ids lie too far apart to gain by their order.
	batchBytes    = 2 << 20
)

// A batch holds candidates in the order of their entries. Their documents are
// fetched in the order of their ids, which is several times faster.
type batch struct {
	slots  []slot
	byID   []idOrder
	bytes  []byte // of ids and matching documents
	size   int    // how many slots it is to have
	loaded bool
	taken  int // slots, once it is loaded

	bytesPerSlot int // in the last batch
}

// A slot is a candidate in a batch.
type slot struct {
	access   *access
	id, doc  span
	matches  bool // as its entry shows
	examined bool // then doc is empty unless it matches
	answered bool // by its entry alone
}

type span struct{ start, end int32 }

// An idOrder sorts a slot by the start of its id, without a look at the bytes.
type idOrder struct {
	high, low uint64
	slot      int32
}

func (b *batch) keep(data []byte) span {
	if len(data) > cap(b.bytes)-len(b.bytes) { // Doubling copies less than append would.
		b.bytes = slices.Grow(b.bytes, max(len(data), min(len(b.bytes), batchBytes/2)))
	}
	b.bytes = append(b.bytes, data...)
	return span{int32(len(b.bytes) - len(data)), int32(len(b.bytes))}
}

func (b *batch) at(s span) []byte { return b.bytes[s.start:s.end:s.end] }

func (b *batch) memory() int {
	const perSlot = 56
	return cap(b.bytes) + cap(b.slots)*perSlot
}

// batchSize returns how many documents to fetch together, starting with one that a reaches. It grows with
// what has been read, so that a query that stops early has not read much more than it needed.
func (f *fetcher) batchSize(a *access) int {
	p := f.plan
	// Metadata and leaps go with the current entry, and a session may change what was read ahead.
	if a == nil || f.walksDocuments(a) || f.route[0].source != nil || p.meta != nil || p.tx.IsLong() ||
		p.Distinct != "" && slices.ContainsFunc(f.route, f.leaps) {
		return 1
	}
	size, most := f.fetches, min(maxBatch, int64(batchBytes/max(f.batch.bytesPerSlot, 1)))
	switch {
	case f.sorted, p.Limit == 0 && (p.CountOnly || p.Unordered):
		size = max(3*size, firstBatch)
	case f.returned != nil && !f.returned.frozen: // The steps of a race must not depend on the skip or the limit.
		size, most = size/4, maxBatch/4
	case p.Limit > 0:
		size = min(size, max(p.wanted()-p.matched, (size-p.matched)/4))
	}
	if p.Stored {
		most = min(most, maxWriteBatch)
	}
	if size < minBatch || len(f.route) == 1 && a.single() { // The entries of one key are in the order of their ids.
		return 1
	}
	return int(min(size, most))
}

func (f *fetcher) addToBatch(c candidate) error {
	b := &f.batch
	if len(b.slots) == 0 {
		b.size, b.bytes = f.batchSize(c.access), b.bytes[:0]
		b.slots = slices.Grow(b.slots, min(b.size, max(firstBatch, 4*cap(b.slots))))
	}
	answered := c.answer != nil
	b.slots = append(b.slots, slot{c.access, b.keep(c.id), b.keep(c.answer), c.matches, answered, answered})
	if len(b.slots) < b.size && len(b.bytes) < batchBytes/2 {
		return nil
	}
	return f.loadBatch()
}

// sortByID orders the slots that are to be fetched. It leaves out up to so many at the start that are sure to match.
func (b *batch) sortByID(skipped int64) {
	b.byID = slices.Grow(b.byID[:0], len(b.slots))
	for i, s := range b.slots {
		if !s.matches {
			skipped = 0
		}
		if s.examined || int64(i) < skipped {
			continue
		}
		var head [16]byte
		copy(head[:], b.at(s.id))
		b.byID = append(b.byID, idOrder{binary.BigEndian.Uint64(head[:]), binary.BigEndian.Uint64(head[8:]), int32(i)})
	}
	slices.SortFunc(b.byID, func(x, y idOrder) int {
		switch {
		case x.high != y.high:
			return cmp.Compare(x.high, y.high)
		case x.low != y.low:
			return cmp.Compare(x.low, y.low)
		}
		return bytes.Compare(b.at(b.slots[x.slot].id), b.at(b.slots[y.slot].id))
	})
}

// loadBatch examines the documents until the batch is full. It leaves one that
// is missing or makes the filter fail for its turn, which a limit may prevent.
func (f *fetcher) loadBatch() error {
	b := &f.batch
	b.sortByID(f.toSkip())
	loaded := 0
	for ; loaded < len(b.byID) && len(b.bytes) < batchBytes; loaded++ {
		s := &b.slots[b.byID[loaded].slot]
		stored, _, err := f.docs.Get(nil, b.at(s.id))
		if err == nil {
			err = f.plan.tx.Checker().CheckAfter(len(stored))
		}
		if err != nil {
			return err
		}
		if stored == nil {
			continue
		}
		doc, err := f.filter(&candidate{access: s.access, matches: s.matches}, stored)
		if doc != nil && f.plan.CountOnly && !f.sorted {
			doc = f.empty
		}
		s.doc, s.examined = b.keep(doc), err == nil
	}
	b.loaded, b.bytesPerSlot = true, len(b.bytes)/max(loaded, 1)
	return nil
}

func (f *fetcher) takeFromBatch() (rawbson.Doc, error) {
	b := &f.batch
	s := b.slots[b.taken]
	b.taken++
	if b.taken == len(b.slots) {
		b.slots, b.taken, b.loaded = b.slots[:0], 0, false
	}
	f.work += f.plan.restOfCost(s.access, s.answered)
	if !s.answered {
		f.fetches++
	}
	c := candidate{id: b.at(s.id), matches: s.matches}
	switch doc := b.at(s.doc); {
	case !s.examined:
		return f.fetch(c)
	case len(doc) > 0:
		return f.accept(c, doc)
	}
	return nil, nil
}
