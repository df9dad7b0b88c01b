package aggregate

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// What a group costs beyond its key, its _id and its accumulators.
const groupOverhead = 160

// A table is one run of a [grouping].
//
// Groups accumulate in memory until that is full. From then on they stand still,
// and each further document goes to a sorter under its group's key. Reading the
// sorter back finishes those groups one at a time, each with its documents in
// their original order. The other groups follow in the order in which they began.
type table struct {
	*grouping
	index    map[string]int // into groups
	groups   []*group       // nil once returned
	size     int
	overflow *sortedDocs // nil until memory is full
	returned int         // how many of groups next has passed
	out      rawbson.Builder
}

func (g *grouping) open(_ Database, in rawbson.Stream) rawbson.Stream {
	return later(in, func() (rawbson.Stream, error) {
		t := &table{grouping: g, index: map[string]int{}}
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

func (t *table) add(doc rawbson.Doc) error {
	key, err := t.key.eval(doc)
	if err != nil {
		return err
	}
	if t.overflow != nil {
		return t.overflow.add(key, t.key.id(), doc)
	}
	g, err := t.groupOf(key)
	if err != nil {
		return err
	}
	t.size -= g.size
	err = g.add(doc)
	if t.size += g.size; err != nil || t.size <= t.options.spillAt() {
		return err
	}
	if !t.options.AllowDiskUse {
		return mongoerr.New(mongoerr.QueryExceededMemoryLimitNoDiskUseAllowed,
			"Exceeded memory limit for $group, but didn't allow external sort. Pass allowDiskUse:true to opt in.")
	}
	small := t.options
	small.memoryLimit = max(t.options.memory()/4, 1)
	t.overflow = &sortedDocs{sorter: small.newSorter(0), check: t.options.Scope.Checker()}
	return nil
}

// groupOf returns the group of the document whose key was just evaluated.
func (t *table) groupOf(key []byte) (*group, error) {
	if i, ok := t.index[string(key)]; ok {
		return t.groups[i], nil
	}
	g, err := t.outputs.newGroup(t.key.id())
	if err != nil {
		return nil, err
	}
	t.index[string(key)] = len(t.groups)
	t.groups = append(t.groups, g)
	t.size += groupOverhead + len(key) + len(g.id.Data)
	return g, nil
}

func (t *table) Next() (rawbson.Doc, error) {
	g, err := t.nextGroup()
	if g == nil || err != nil {
		return nil, err
	}
	return t.outputs.result(&t.out, g)
}

func (t *table) nextGroup() (g *group, err error) {
	if t.overflow != nil && t.overflow.more {
		if i, ok := t.index[string(t.overflow.key)]; ok {
			g, t.groups[i] = t.groups[i], nil
		} else if g, err = t.outputs.newGroup(t.overflow.value); err != nil {
			return nil, err
		}
		_, err = t.overflow.feedTies(g)
		return g, err
	}
	for ; g == nil && t.returned < len(t.groups); t.returned++ {
		g, t.groups[t.returned] = t.groups[t.returned], nil
	}
	return g, nil
}

func (t *table) Close() error {
	overflow := t.overflow
	if t.index, t.groups, t.overflow = nil, nil, nil; overflow == nil {
		return nil
	}
	return overflow.sorter.Close()
}
