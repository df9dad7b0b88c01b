package plan

import (
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"math"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/geo"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/extsort"
)

const (
	// crowded is how many keys make a cell worth splitting.
	crowded = 24
	// nearMemory bounds the queue of a search, and apart from that the ids that it remembers.
	nearMemory = 32 << 20
	// leadOverhead is about what a lead takes beside its key.
	leadOverhead = 64
)

// A lead is something that a nearest-first search has yet to look at.
type lead struct {
	distance float64 // exact if it is measured; otherwise nothing in it is nearer
	kind     leadKind
	cell     geo.Cell
	key      []byte // the id of a document, or the fields before a cell in the keys of the index
}

type leadKind uint8

const (
	cellLead     leadKind = iota
	entryLead             // a document that has not been read
	measuredLead          // a document whose distance is known
)

func (l *lead) compare(other *lead) int {
	if l.distance != other.distance {
		return cmp.Compare(l.distance, other.distance)
	}
	return cmp.Or(cmp.Compare(l.kind, other.kind), bytes.Compare(l.key, other.key))
}

// A leadQueue is a heap with the nearest lead on top.
type leadQueue []*lead

func (q leadQueue) Len() int           { return len(q) }
func (q leadQueue) Less(i, j int) bool { return q[i].compare(q[j]) < 0 }
func (q leadQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *leadQueue) Push(l any)        { *q = append(*q, l.(*lead)) }

func (q *leadQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

// A nearSearch yields the entries of a geospatial index by the distance of their documents, then by id.
// It always follows the nearest lead: it splits a crowded cell, lists the entries of any other, and reads the
// document of an entry. So it reads little more than it yields, and its queue holds only the rim of what it has
// searched. If that outgrows memory, as with a million documents in one place, it sorts all the rest on disk.
type nearSearch struct {
	*nearSource
	plan   *Plan
	walker *walker
	begun  bool

	// A cell that is much larger than wideSize is taken to be crowded if it is within wideReach. See probe.
	wideSize  uint64
	wideReach float64

	queue      leadQueue
	queueSize  int
	sorter     *extsort.Sorter // takes the measured leads once the queue is too large
	sorting    bool            // the queue is empty, and the sorter is being read
	read       map[string]struct{}
	readSize   int
	held       int
	cellRange  [1]storage.Range
	found      []cellEntry
	foundIDs   []byte
	current    lead
	doc        rawbson.Doc
	location   rawbson.Value // in doc
	hasCurrent bool
}

// A cellEntry is an entry of a cell that may yet prove to be crowded.
type cellEntry struct {
	key uint64
	id  []byte
}

func (s *nearSearch) next() (bool, error) {
	if !s.begun {
		s.begun = true
		if err := s.begin(); err != nil {
			return false, err
		}
	}
	for {
		l, err := s.pop()
		if l == nil {
			return false, err
		}
		due, err := s.follow(l)
		if err != nil {
			return false, err
		}
		if due && (!s.hasCurrent || s.current.compare(l) < 0) { // Otherwise another of its entries has yielded it.
			s.yield(l)
			return true, nil
		}
	}
}

func (s *nearSearch) yield(l *lead) {
	s.current, s.hasCurrent = *l, true
	s.plan.docsExamined-- // The fetcher counts it.
	if s.plan.meta.Wants(expr.GeoNearDistance) {
		s.plan.meta.Set(expr.GeoNearDistance, rawbson.Double(l.distance))
	}
	s.plan.meta.Set(expr.GeoNearPoint, s.location)
	size := s.queueSize + s.readSize + cap(s.doc)
	if s.sorting {
		size += s.sorter.Memory()
	}
	s.plan.tx.Checker().Hold(&s.held, size)
}

// follow looks at a lead, and reports whether it is the next document, which is then in s.doc.
func (s *nearSearch) follow(l *lead) (due bool, err error) {
	if l.kind == cellLead {
		return false, s.searchCell(l)
	}
	measured := l.kind == measuredLead
	if measured && s.sorter != nil && !s.sorting {
		return false, s.push(l)
	}
	if wanted, err := s.measure(l); !wanted {
		return false, err
	}
	if measured || s.sorter == nil && (len(s.queue) == 0 || l.compare(s.queue[0]) < 0) {
		return true, nil
	}
	return false, s.push(l)
}

// measure reads the document of a lead, unless another entry has led to it,
// and reports whether it is at a wanted distance.
func (s *nearSearch) measure(l *lead) (wanted bool, err error) {
	if l.kind == entryLead && s.walker.access.index.Multikey != 0 && !s.firstRead(l.key) {
		return false, nil
	}
	doc, err := s.plan.get(s.doc[:0], l.key)
	if errors.Is(err, errDeleted) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	s.plan.docsExamined++
	s.doc, l.kind = doc, measuredLead
	s.location, l.distance = s.near.Closest(doc, s.path)
	wanted = !s.location.Missing() && l.distance >= s.near.Min && l.distance <= s.near.Max
	return wanted, s.plan.tx.Checker().CheckAfter(len(doc))
}

// firstRead reports whether a document is not among those that were read lately, and makes it one.
func (s *nearSearch) firstRead(id []byte) bool {
	if _, read := s.read[string(id)]; read {
		return false
	}
	if s.read == nil || s.readSize > nearMemory {
		s.read, s.readSize = map[string]struct{}{}, 0
	}
	s.read[string(id)] = struct{}{}
	s.readSize += len(id) + seenOverhead
	return true
}

func (s *nearSearch) push(l *lead) error {
	if s.sorter == nil && s.queueSize > nearMemory {
		s.sorter = extsort.New(extsort.Options{MemoryLimit: nearMemory, Dir: s.plan.tx.SpillDir()})
	}
	if s.sorter != nil && l.kind == entryLead {
		if wanted, err := s.measure(l); !wanted || err != nil {
			return err
		}
	}
	if s.sorter != nil && l.kind == measuredLead {
		// The bits of a number that is not negative sort as it does.
		return s.sorter.Add(append(binary.BigEndian.AppendUint64(nil, math.Float64bits(l.distance)), l.key...), nil)
	}
	heap.Push(&s.queue, l)
	s.queueSize += len(l.key) + leadOverhead
	return nil
}

// pop returns the nearest lead, or nil if there is none.
func (s *nearSearch) pop() (*lead, error) {
	if len(s.queue) > 0 {
		l := heap.Pop(&s.queue).(*lead)
		s.queueSize -= len(l.key) + leadOverhead
		return l, nil
	}
	if s.sorter == nil {
		return nil, nil
	}
	s.sorting = true
	key, _, ok, err := s.sorter.Next()
	if !ok {
		return nil, err
	}
	const distanceSize = 8
	return &lead{kind: measuredLead, key: bytes.Clone(key[distanceSize:])}, nil
}

func (s *nearSearch) ID() ([]byte, error)  { return s.current.key, nil }
func (s *nearSearch) fetched() rawbson.Doc { return s.doc }

func (s *nearSearch) Close() error {
	s.plan.tx.Checker().Hold(&s.held, 0)
	err := s.walker.Close()
	if s.sorter != nil {
		err = errors.Join(err, s.sorter.Close())
	}
	return err
}
