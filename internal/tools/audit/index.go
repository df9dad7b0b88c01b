package audit

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/dozen/dozen/internal/extsort"
)

// An idIndex tells which collections hold some values, in time that does not depend on the
// number of collections. It keeps a hash of each id in a spool, and reads that once for all questions.
type idIndex struct {
	spool   *extsort.Spool
	holders map[question][]*collection
	adding  sync.Mutex
}

// A question asks which collections have an id with a hash.
type question struct {
	hash   uint64
	among  scope
	number uint32 // of the collection or the database that the scope means
}

// A scope is a class of collections.
type scope uint8

const (
	oneCollection scope = iota
	oneDatabase
	allDatabases
	personalInDatabase
)

const (
	idRecordSize = 8 + 4 // a hash, and the number of a collection
	maxHolders   = 64    // of one value
)

func newIDIndex() *idIndex {
	const memory = 4 << 20
	return &idIndex{spool: extsort.NewSpool(memory), holders: map[question][]*collection{}}
}

func appendIDRecord(records []byte, c *collection, hash uint64) []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(records, hash), c.number)
}

// add takes what appendIDRecord made. It is safe for concurrent use.
func (x *idIndex) add(records []byte) error {
	x.adding.Lock()
	defer x.adding.Unlock()
	return x.spool.Append(records)
}

// ask notes a question for [idIndex.answer].
func (x *idIndex) ask(q question) { x.holders[q] = nil }

// answer fills in the holders for each question.
func (x *idIndex) answer(collections []*collection) (err error) {
	if len(x.holders) == 0 {
		return nil
	}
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
	questions := []question{
		{hash, oneCollection, c.number}, {hash, oneDatabase, c.databaseNumber}, {hash, allDatabases, 0},
		{hash, personalInDatabase, c.databaseNumber},
	}
	if !c.isPersonal() {
		questions = questions[:len(questions)-1]
	}
	for _, q := range questions {
		if holders, asked := x.holders[q]; asked && len(holders) < maxHolders && !slices.Contains(holders, c) {
			x.holders[q] = append(holders, c)
		}
	}
}
