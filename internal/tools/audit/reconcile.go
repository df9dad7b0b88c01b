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
	ids, differing tally
	surplus        int64 // documents beyond the first of each id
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
	case bytes.Equal(appendFolded(nil, x), appendFolded(nil, y)):
		return 3
	}
	return 0
}

// A group follows the ledger's entries that loosely match each other.
type group struct {
	key   []byte
	ids   []variant // the different ids among them
	first uint64    // the hash of the first document with the latest id

	repeated, differs bool // of the latest id
	idKey, valueKey   []byte
}

type variant struct {
	exact []byte
	value rawbson.Value
}

// maxVariants bounds the spellings of one id that references are compared with.
const maxVariants = 1024

// reconcile reads the ledger, counting duplicates and following references.
func (a *auditor) reconcile(ctx context.Context) error {
	const batch = 1 << 14
	bar := a.Progress.Documents("comparing ids", a.ledger.entries)
	defer bar.Clear()
	var g group
	for n := 1; ; n++ {
		e, ok, err := a.ledger.next()
		if !ok {
			return err
		}
		if !bytes.Equal(e.group, g.key) {
			g.key, g.ids = append(g.key[:0], e.group...), g.ids[:0]
		}
		if e.role == roleID {
			g.addID(a.collections[e.collection], e)
		} else {
			g.follow(a.links[e.detail>>links.PositionBits], e, links.Position(e.detail%(1<<links.PositionBits)))
		}
		if n%batch == 0 {
			bar.Add(batch)
			if err := context.Cause(ctx); err != nil {
				return err
			}
		}
	}
}

func (g *group) addID(c *collection, e entry) {
	n := len(g.ids)
	if n > 0 && bytes.Equal(g.ids[n-1].exact, e.exact) {
		g.addCopy(&c.duplicates, e)
		return
	}
	if n > 0 {
		near := &c.nearDuplicates
		near.count++
		near.by[difference(g.ids[0].value, e.value)]++
		if len(near.pairs) < maxExamples {
			near.pairs = append(near.pairs, [2]rawbson.Value{example(g.ids[0].value), example(e.value)})
		}
	}
	n = min(n, maxVariants-1)
	g.ids = slices.Grow(g.ids[:n], 1)[:n+1] // The variant there keeps its buffers.
	v := &g.ids[n]
	v.exact = append(v.exact[:0], e.exact...)
	v.value = rawbson.Value{Type: e.value.Type, Data: append(v.value.Data[:0], e.value.Data...)}
	g.first, g.repeated, g.differs = e.detail, false, false
}

func (g *group) addCopy(d *duplicates, e entry) {
	d.surplus++
	if !g.repeated {
		g.repeated = true
		d.ids.add(e.value)
		d.Identical++
	}
	if !g.differs && e.detail != g.first {
		g.differs = true
		d.Identical--
		d.Differing++
		d.differing.add(e.value)
	}
}

// follow counts a reference as good, of the wrong type, or dangling.
func (g *group) follow(l *link, e entry, at links.Position) {
	i := slices.IndexFunc(g.ids, func(id variant) bool { return bytes.Equal(id.exact, e.exact) })
	good := i >= 0
	if !good && len(g.ids) > 0 {
		g.valueKey = links.AppendKey(g.valueKey[:0], e.value)
		i = slices.IndexFunc(g.ids, func(id variant) bool {
			g.idKey = links.AppendKey(g.idKey[:0], id.value)
			return bytes.Equal(g.idKey, g.valueKey)
		})
	}
	if i < 0 {
		if blank := l.evidence.AddMiss(e.value); !blank {
			l.dangling.add(e.value)
		}
		return
	}
	id := g.ids[i].value
	if !good && l.evidence.Form != links.MapKey { // A key can only be text.
		l.wrongType.add(e.value)
		l.idType = id.Type
	}
	l.evidence.AddMatch(e.value, id, at)
}
