package audit

import (
	"bytes"
	"context"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/tools/audit/report"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// duplicates counts the ids that more than one document has.
type duplicates struct {
	ids     tally
	surplus int64 // documents beyond the first of each id
	report.Copies
}

// nearDuplicates counts the ids that loosely match an earlier one.
type nearDuplicates struct {
	count int64
	by    [len(differences)]int64
	pairs [][2]rawbson.Value
}

var differences = [...]string{"type", "spaces", "Unicode form", "case"}

// difference returns the index in differences of what tells two loosely matching ids apart.
func difference(a, b rawbson.Value) int {
	if a.Type == rawbson.TypeDocument && b.Type == rawbson.TypeDocument {
		for x, y := a.Doc().Iter(), b.Doc().Iter(); x.Next() && y.Next(); {
			if !sortkey.Equal(x.Value, y.Value) {
				return difference(x.Value, y.Value)
			}
		}
	}
	if !a.IsText() || !b.IsText() {
		return 0
	}
	x, y := withoutSpaces(a.TextBytes()), withoutSpaces(b.TextBytes())
	switch {
	case bytes.Equal(x, y):
		return 1
	case bytes.Equal(norm.NFKC.Bytes(x), norm.NFKC.Bytes(y)):
		return 2
	case bytes.Equal(links.AppendFolded(nil, x), links.AppendFolded(nil, y)):
		return 3
	}
	return 0
}

// copies follows the documents that have one id.
type copies struct {
	first             uint64 // the hash of the first document
	repeated, differs bool
}

// add counts a further document, which has a hash.
func (c *copies) add(d *duplicates, id rawbson.Value, hash uint64) {
	d.surplus++
	if !c.repeated {
		c.repeated = true
		d.ids.add(id)
		d.Identical++
	}
	if !c.differs && hash != c.first {
		c.differs = true
		d.Identical--
		d.Differing++
	}
}

// A group follows the join's entries that loosely match each other.
type group struct {
	key    []byte
	ids    []spelling // the different ids among them
	latest copies

	idKey, valueKey []byte
}

type spelling struct {
	exact []byte
	value rawbson.Value
}

// maxSpellings bounds the spellings of one id that references are compared with.
const maxSpellings = 1024

// reconcile reads the join, counting duplicates and following references.
func (a *auditor) reconcile(ctx context.Context) error {
	const batch = 1 << 14
	var entries int64
	for _, w := range a.workers {
		entries += w.entries
	}
	bar := a.Progress.Documents("comparing ids", entries)
	defer bar.Clear()
	var g group
	for n := 1; ; n++ {
		e, ok, err := a.join.next()
		if !ok {
			return err
		}
		if !bytes.Equal(e.group, g.key) {
			g.key, g.ids = append(g.key[:0], e.group...), g.ids[:0]
		}
		if err := a.count(&g, e); err != nil {
			return err
		}
		if n%batch == 0 {
			bar.Add(batch)
			if err := context.Cause(ctx); err != nil {
				return err
			}
		}
	}
}

// count adds an entry to its group, and notes it if it is a suspect.
func (a *auditor) count(g *group, e entry) error {
	if e.role == roleReference {
		l := a.links[e.detail>>links.PositionBits]
		if g.dangles(l, e, links.Position(e.detail%(1<<links.PositionBits))) {
			l.dangling.add(e.value)
			return a.addSuspect(l.number, e)
		}
		return nil
	}
	c := a.collections[e.collection]
	if n := len(g.ids); n == 0 || !bytes.Equal(g.ids[n-1].exact, e.exact) {
		g.addID(c, e)
		return nil
	}
	isFirstRepeat := !g.latest.repeated
	g.latest.add(&c.duplicates, e.value, e.detail)
	if isFirstRepeat {
		return a.addSuspect(uint64(c.number), e)
	}
	return nil
}

// addID adds an id that the group does not have yet.
func (g *group) addID(c *collection, e entry) {
	n := len(g.ids)
	if n > 0 {
		near := &c.nearDuplicates
		near.count++
		near.by[difference(g.ids[0].value, e.value)]++
		if len(near.pairs) < maxExamples {
			near.pairs = append(near.pairs, [2]rawbson.Value{example(g.ids[0].value), example(e.value)})
		}
	}
	n = min(n, maxSpellings-1)
	g.ids = slices.Grow(g.ids[:n], 1)[:n+1] // The spelling there keeps its buffers.
	v := &g.ids[n]
	v.exact = append(v.exact[:0], e.exact...)
	v.value = rawbson.Value{Type: e.value.Type, Data: append(v.value.Data[:0], e.value.Data...)}
	g.latest = copies{first: e.detail}
}

// dangles reports whether a reference meets no id. Otherwise it counts it as good or of the wrong type.
func (g *group) dangles(l *link, e entry, at links.Position) bool {
	i := slices.IndexFunc(g.ids, func(id spelling) bool { return bytes.Equal(id.exact, e.exact) })
	good := i >= 0
	if !good && len(g.ids) > 0 {
		g.valueKey = links.AppendKey(g.valueKey[:0], e.value)
		i = slices.IndexFunc(g.ids, func(id spelling) bool {
			g.idKey = links.AppendKey(g.idKey[:0], id.value)
			return bytes.Equal(g.idKey, g.valueKey)
		})
	}
	if i < 0 {
		if len(g.ids) > 0 {
			l.misspelled++
		}
		blank := l.evidence.AddMiss(e.value)
		return !blank && (len(g.ids) > 0 || l.evidence.Form == links.DBRef || !l.target.isNoReference(e.value))
	}
	id := g.ids[i].value
	if !good && l.evidence.Form != links.MapKey { // A key can only be text.
		l.wrongType.add(e.value)
		l.idType = id.Type
	}
	l.evidence.AddMatch(e.value, id, at)
	return false
}
