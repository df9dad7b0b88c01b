package audit

import (
	"encoding/binary"
	"slices"

	"github.com/dozen/dozen/internal/extsort"
)

// An idIndex tells which collections hold some values, in time that does not depend on the
// number of collections. It keeps a hash of each id in a spool, and reads that once for all questions.
type idIndex struct {
	spool   *extsort.Spool
	holders map[question][]*collection
	record  [idRecordSize]byte
}

// A question asks which collections have an id with a hash.
type question struct {
	hash  uint64
	among scope
}

// A scope is the number of one collection, or a class of collections.
type scope int32

const (
	allCollections scope = -1 - iota
	personalCollections
)

const (
	idRecordSize = 8 + 4 // a hash, and the number of a collection
	maxHolders   = 64    // of one value
)

func newIDIndex() *idIndex {
	const memory = 4 << 20
	return &idIndex{spool: extsort.NewSpool(memory), holders: map[question][]*collection{}}
}

func (x *idIndex) add(c *collection, hash uint64) error {
	binary.LittleEndian.PutUint64(x.record[:], hash)
	binary.LittleEndian.PutUint32(x.record[8:], c.number)
	return x.spool.Append(x.record[:])
}

// ask notes a question for [idIndex.answer].
func (x *idIndex) ask(q question) { x.holders[q] = nil }

// answer fills in the holders for each question.
func (x *idIndex) answer(collections []*collection) (err error) {
	asked := extsort.NewBloomFilter(len(x.holders))
	for q := range x.holders {
		asked.Add(q.hash)
	}
	const step = idRecordSize << 16
	var records []byte
	for start, size := int64(0), x.spool.Size(); start < size; start += step {
		records, err = x.spool.Read(records, start, min(start+step, size))
		if err != nil {
			return err
		}
		for record := range slices.Chunk(records, idRecordSize) {
			if hash := binary.LittleEndian.Uint64(record); asked.MayContain(hash) {
				x.addHolder(hash, collections[binary.LittleEndian.Uint32(record[8:])])
			}
		}
	}
	return nil
}

func (x *idIndex) addHolder(hash uint64, c *collection) {
	scopes := []scope{scope(c.number), allCollections, personalCollections}
	if !c.isPersonal() {
		scopes = scopes[:2]
	}
	for _, among := range scopes {
		q := question{hash, among}
		if holders, asked := x.holders[q]; asked && len(holders) < maxHolders && !slices.Contains(holders, c) {
			x.holders[q] = append(holders, c)
		}
	}
}
