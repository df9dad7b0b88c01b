package aggregate

import (
	"bytes"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// The inputs of a $lookup that one query serves.
const (
	firstScanBatch = 1000 // without an index, where each query reads the whole collection
	maxJoinBatch   = 16_000
	joinBatchBytes = 4 << 20
)

// A readAhead is the input of a joiner. It holds documents back, so that one query can find what they all join.
type readAhead struct {
	rawbson.Stream
	joiner *joiner
	size   int      // of the next batch
	most   int      // that a batch may grow to
	held   [][]byte // with their metadata
	ended  bool
	err    error // what ended the input, to be returned after the held documents
}

func (r *readAhead) Next() (rawbson.Doc, error) {
	j := r.joiner
	if len(r.held) == 0 && !r.ended {
		if j.hasAll || r.size <= 1 {
			return r.passOne()
		}
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
	if len(r.held) == 0 {
		return nil, r.err
	}
	doc := j.meta.Unpack(r.held[0])
	r.held = r.held[1:]
	return doc, nil
}

// passOne returns the next document without a batch.
func (r *readAhead) passOne() (rawbson.Doc, error) {
	r.joiner.keep(nil)
	r.size = min(2, r.most)
	doc, err := r.Stream.Next()
	if doc == nil || err != nil {
		return nil, err
	}
	return doc, r.joiner.considerHashing()
}

// fill reads a batch, and gives the joiner the foreign documents for it if they fit in memory.
func (r *readAhead) fill() error {
	j := r.joiner
	var values []rawbson.Value
	size := 0
	for len(r.held) < r.size && size < joinBatchBytes {
		doc, err := r.Stream.Next()
		if doc == nil || err != nil {
			r.ended, r.err = true, err
			break
		}
		packed := bytes.Clone(j.meta.Pack(doc))
		r.held, size = append(r.held, packed), size+len(packed)
		if own := j.localValues(packed[:len(doc)]); !slices.ContainsFunc(own, matchesSpecially) {
			values = append(values, own...)
		}
	}
	j.heldBack = size
	j.keep(nil)
	if len(values) == 0 {
		return nil
	}
	if err := j.considerHashing(); j.hasAll || err != nil {
		return err
	}
	hashed, err := j.hashMatching(matchStage(equalsAny(j.foreignField, values)))
	j.keep(hashed)
	if hashed == nil {
		r.most = len(r.held) / 4
	}
	r.size = min(2*r.size, r.most)
	return err
}
