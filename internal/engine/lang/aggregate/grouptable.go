package aggregate

import (
	"bytes"
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/extsort"
)

// What a group costs beyond its key, its _id and its accumulators.
const groupOverhead = 160

// A groupTable is one run of a [grouping].
//
// Groups accumulate in memory until that is full. From then on they stand still,
// and each further document goes to a sorter under its group's key. Reading the
// sorter back finishes those groups one at a time, each with its documents in
// their original order. The other groups follow in the order in which they began.
type groupTable struct {
	*grouping
	index    extsort.Dictionary // numbers the groups by their keys
	groups   []*group           // nil once returned
	size     int
	spillAt  int
	overflow *sortedDocs // nil until memory is full
	returned int         // how many of groups next has passed
	out      rawbson.Builder
}

func (g *grouping) open(_ Database, in rawbson.Stream) rawbson.Stream {
	return lazyStream(in, func() (rawbson.Stream, error) {
		t := &groupTable{grouping: g, spillAt: g.options.spillAt()}
		err := rawbson.ForEach(in, t.add)
		if err == nil && t.overflow != nil {
			err = t.overflow.advance()
			t.size += t.overflow.sorter.Memory()
		}
		if err != nil {
			return nil, cmp.Or(err, t.Close())
		}
		return g.options.holding(t.size, t), nil
	})
}

func (t *groupTable) add(doc rawbson.Doc) error {
	key, err := t.key.eval(doc)
	if err != nil {
		return err
	}
	if t.overflow != nil {
		return t.spill(key, doc)
	}
	g, err := t.groupOf(key)
	if err != nil {
		return err
	}
	t.size -= g.size
	err = g.add(doc)
	t.size += g.size
	if err != nil || t.size <= t.spillAt {
		return err
	}
	if !t.options.AllowDiskUse {
		return mongoerr.New(mongoerr.QueryExceededMemoryLimitNoDiskUseAllowed,
			"Exceeded memory limit for $group, but didn't allow external sort. Pass allowDiskUse:true to opt in.")
	}
	small := t.options
	small.memoryLimit = max(t.options.memory()/4, 1)
	t.overflow = small.newSortedDocs()
	return nil
}

// spill puts off the document whose key was just evaluated. If that depends only
// on the document's fields, the _id is left out, and made again by spilledID.
func (t *groupTable) spill(key []byte, doc rawbson.Doc) error {
	if t.trimmer == nil {
		return t.overflow.add(key, t.key.id(), doc)
	}
	return t.overflow.add(key, rawbson.Value{}, t.trimmer.Trim(doc))
}

// spilledID returns the _id for the current document of the overflow.
func (t *groupTable) spilledID() (rawbson.Value, error) {
	if t.trimmer == nil {
		return t.overflow.value, nil
	}
	t.overflow.meta.Restore(t.overflow.saved)
	if _, err := t.key.eval(t.overflow.doc); err != nil {
		return rawbson.Value{}, err
	}
	return t.key.id(), nil
}

// groupOf returns the group of the document whose key was just evaluated.
func (t *groupTable) groupOf(key []byte) (*group, error) {
	if i, fresh := t.index.Add(key); !fresh {
		return t.groups[i], nil
	}
	g, err := t.outputs.newGroup(t.key.id())
	if err != nil {
		return nil, err
	}
	t.groups = append(t.groups, g)
	t.size += groupOverhead + len(key) + len(g.id.Data)
	return g, nil
}

func (t *groupTable) Next() (rawbson.Doc, error) {
	g, err := t.nextGroup()
	if g == nil || err != nil {
		return nil, err
	}
	return t.outputs.result(&t.out, g)
}

func (t *groupTable) nextGroup() (g *group, err error) {
	if t.overflow != nil && t.overflow.more {
		if g, err = t.takeSpilledGroup(); err != nil {
			return nil, err
		}
		return g, t.overflow.addTies(g)
	}
	for ; g == nil && t.returned < len(t.groups); t.returned++ {
		g, t.groups[t.returned] = t.groups[t.returned], nil
	}
	return g, nil
}

// takeSpilledGroup returns the group of the overflow's current document, which may have begun in memory.
func (t *groupTable) takeSpilledGroup() (*group, error) {
	if i, ok := t.index.Find(t.overflow.key); ok {
		g := t.groups[i]
		t.groups[i] = nil
		return g, nil
	}
	id, err := t.spilledID()
	if err != nil {
		return nil, err
	}
	return t.outputs.newGroup(id)
}

func (t *groupTable) Close() error {
	t.index, t.groups = extsort.Dictionary{}, nil
	overflow := t.overflow
	if overflow == nil {
		return nil
	}
	t.overflow = nil
	return overflow.sorter.Close()
}

// sortedDocs sorts documents by the value that groups them. In the sorter each is
//
//	the document, its metadata if any is read, the value's type, the value
type sortedDocs struct {
	sorter  *extsort.Sorter
	check   *interrupt.Checker
	meta    *expr.Meta
	scratch []byte

	// What advance found.
	more  bool
	key   []byte
	value rawbson.Value
	doc   rawbson.Doc
	saved []byte // its metadata
}

func (o Options) newSortedDocs() *sortedDocs {
	return &sortedDocs{sorter: o.newSorter(0), check: o.Scope.Checker(), meta: o.Scope.Meta()}
}

func (s *sortedDocs) add(key []byte, value rawbson.Value, doc rawbson.Doc) error {
	s.scratch = s.meta.Append(append(s.scratch[:0], doc...))
	s.scratch = append(s.scratch, byte(value.Type))
	s.scratch = append(s.scratch, value.Data...)
	return s.sorter.Add(key, s.scratch)
}

func (s *sortedDocs) advance() (err error) {
	var record []byte
	s.key, record, s.more, err = s.sorter.Next()
	if !s.more {
		return err
	}
	s.doc, record, _ = rawbson.Split(record)
	if s.meta != nil {
		s.saved, record, _ = rawbson.Split(record)
	}
	s.value = rawbson.Value{Type: rawbson.Type(record[0]), Data: record[1:]}
	return s.check.CheckAfter(len(s.doc))
}

// addOne adds the current document to g, and goes on to the next.
func (s *sortedDocs) addOne(g *group) error {
	s.meta.Restore(s.saved)
	if err := g.add(s.doc); err != nil {
		return err
	}
	return s.advance()
}

// addTies adds to g the current document and the others with its key.
func (s *sortedDocs) addTies(g *group) (err error) {
	s.scratch = append(s.scratch[:0], s.key...)
	for err == nil && s.more && bytes.Equal(s.key, s.scratch) {
		err = s.addOne(g)
	}
	return err
}
