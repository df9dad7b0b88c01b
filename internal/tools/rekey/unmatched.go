package rekey

import (
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/extsort"
)

// An unmatched remembers the documents in which a search has met a value that looks like an id and fits none, in
// a place that holds no ids so far. If such an id is inserted later, the plan needs a decision about that place.
// It lies in a temporary file, whose records are
//
//	collection's number (4 bytes) | BSON type of the document's id | its bytes
type unmatched struct {
	mu          sync.Mutex
	collections []namespace
	holders     *extsort.Multimap // by the value's hash
	suspects    *extsort.Queue    // the holders that are to be searched again
	record      []byte
}

func newUnmatched() *unmatched {
	return &unmatched{holders: extsort.NewMultimap(refreshSize), suspects: extsort.NewQueue(refreshSize)}
}

func (u *unmatched) close() error { return errors.Join(u.holders.Close(), u.suspects.Close()) }

// recorder returns the [links.Search.Unmatched] of a collection.
func (u *unmatched) recorder(ns namespace) func(uint64, rawbson.Value) error {
	if !slices.Contains(u.collections, ns) {
		u.collections = append(u.collections, ns)
	}
	number := uint32(slices.Index(u.collections, ns))
	return func(hash uint64, id rawbson.Value) error {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.record = append(append(binary.BigEndian.AppendUint32(u.record[:0], number), byte(id.Type)), id.Data...)
		return u.holders.Add(hash, u.record)
	}
}

// suspect queues the documents that hold the value with a hash.
func (u *unmatched) suspect(hash uint64) error { return u.holders.Each(hash, u.suspects.Push) }

// takeSuspects visits the queued documents until none is left, and reports whether there was any.
func (u *unmatched) takeSuspects(visit func(namespace, rawbson.Value) error) (found bool, err error) {
	for ; ; found = true {
		record, ok, err := u.suspects.Pop()
		if !ok || err != nil {
			return found, err
		}
		id := rawbson.Value{Type: rawbson.Type(record[4]), Data: record[5:]}
		if err := visit(u.collections[binary.BigEndian.Uint32(record)], id); err != nil {
			return true, err
		}
	}
}
