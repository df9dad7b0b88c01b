package plan

import (
	"bytes"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/extsort"
)

// A seenSet keeps a document that has several entries from being returned twice.
// Once it is full, ids that it has not seen are put off, and come sorted at the end.
type seenSet struct {
	ids      map[string]struct{}
	size     int
	overflow *extsort.Sorter
	previous []byte
}

const (
	seenMemory   = 64 << 20
	seenOverhead = 48 // bytes that the map needs beside each id
)

// add reports whether the document is to be returned now.
func (s *seenSet) add(id []byte, p *Plan, ordered bool) (bool, error) {
	if _, seen := s.ids[string(id)]; seen {
		return false, nil
	}
	if s.size < seenMemory {
		if s.ids == nil {
			s.ids = map[string]struct{}{}
		}
		s.ids[string(id)] = struct{}{}
		s.size += len(id) + seenOverhead
		return true, nil
	}
	if ordered {
		return false, mongoerr.New(mongoerr.ExceededMemoryLimit,
			"too many documents to read in order from the multikey index %s; add a limit, or hint another index",
			p.accesses[0].index.Name)
	}
	if s.overflow == nil {
		s.overflow = extsort.New(extsort.Options{Dir: p.tx.SpillDir()})
	}
	return false, s.overflow.Add(id, nil)
}

func (s *seenSet) nextDeferred() ([]byte, error) {
	for s.overflow != nil {
		id, _, ok, err := s.overflow.Next()
		if !ok {
			return nil, err
		}
		if !bytes.Equal(id, s.previous) {
			s.previous = append(s.previous[:0], id...)
			return id, nil
		}
	}
	return nil, nil
}

func (s *seenSet) close() error {
	overflow := s.overflow
	*s = seenSet{}
	if overflow == nil {
		return nil
	}
	return overflow.Close()
}

// returnedIDs are those of the documents that the routes of a race have returned. While only
// one has, they are just listed, which costs far less than a map.
type returnedIDs struct {
	list   []byte
	ends   []int32
	set    map[string]struct{} // nil until another route runs
	size   int                 // as a set
	frozen bool                // one route is left, so no more need be noted
}

// add reports whether id is new.
func (r *returnedIDs) add(id []byte) bool {
	if _, seen := r.set[string(id)]; seen || r.frozen {
		return !seen
	}
	r.size += len(id) + seenOverhead
	if r.set != nil {
		r.set[string(id)] = struct{}{}
		return true
	}
	r.list = append(r.list, id...)
	r.ends = append(r.ends, int32(len(r.list)))
	return true
}

// share must come before a second route runs.
func (r *returnedIDs) share() {
	if r.set != nil {
		return
	}
	r.set = make(map[string]struct{}, len(r.ends))
	var start int32
	for _, end := range r.ends {
		r.set[string(r.list[start:end])] = struct{}{}
		start = end
	}
	r.list, r.ends = nil, nil
}

func (r *returnedIDs) freeze() {
	r.list, r.ends, r.frozen = nil, nil, true
	if r.set == nil {
		r.size = 0
	}
}
