package plan

import (
	"bytes"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/extsort"
)

// A seenSet keeps a document that has several entries from being returned twice.
// Once it is full, ids that it has not seen are put off, and come sorted at the end.
type seenSet struct {
	ids      extsort.Dictionary
	size     int
	overflow *extsort.Sorter
	previous []byte
}

const (
	seenMemory   = 64 << 20
	seenOverhead = 32 // bytes that a dictionary needs beside each id
)

// add reports whether the document is to be returned now.
func (s *seenSet) add(id []byte, p *Plan, ordered bool) (bool, error) {
	if s.size < seenMemory {
		_, fresh := s.ids.Add(id)
		if fresh {
			s.size += len(id) + seenOverhead
		}
		return fresh, nil
	}
	if _, seen := s.ids.Find(id); seen {
		return false, nil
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
// one has, they are just listed, which costs less than a set.
type returnedIDs struct {
	list   []byte
	ends   []int32
	set    extsort.Dictionary
	shared bool // another route has run, so the set has taken the place of the list
	size   int  // as a set
	frozen bool // one route is left, so no more need be noted
}

// has reports whether another route has returned id.
func (r *returnedIDs) has(id []byte) bool {
	_, found := r.set.Find(id)
	return found
}

// add reports whether id is new.
func (r *returnedIDs) add(id []byte) bool {
	switch {
	case r.frozen:
		return !r.has(id)
	case r.shared:
		if _, fresh := r.set.Add(id); !fresh {
			return false
		}
	default:
		r.list = append(r.list, id...)
		r.ends = append(r.ends, int32(len(r.list)))
	}
	r.size += len(id) + seenOverhead
	return true
}

// share must come before a second route runs.
func (r *returnedIDs) share() {
	var start int32
	for _, end := range r.ends {
		r.set.Add(r.list[start:end])
		start = end
	}
	r.list, r.ends, r.shared = nil, nil, true
}

func (r *returnedIDs) freeze() {
	r.list, r.ends, r.frozen = nil, nil, true
	if !r.shared {
		r.size = 0
	}
}
