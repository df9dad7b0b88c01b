// Package differential makes random documents and commands, as Extended JSON.
// Its tests, which have the build tag "peers", run them on dozen and on a real
// mongod and compare the replies.
package differential

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/testkit/awkward"
)

// A Generator makes the same text from the same seed. Its documents share a few
// field names and values, so that random paths and operands often hit something.
type Generator struct {
	*rand.Rand
	awkward []string
}

// NewGenerator returns the generator for one round under a seed.
func NewGenerator(seed, round uint64) *Generator {
	return &Generator{rand.New(rand.NewPCG(seed, round)), awkward.Texts()}
}

// Avoid keeps the awkward values whose text contains any of parts from being made.
func (g *Generator) Avoid(parts ...string) {
	g.awkward = slices.DeleteFunc(g.awkward, func(text string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
	})
}

// OneIn reports true once in n times.
func (g *Generator) OneIn(n int) bool { return g.IntN(n) == 0 }

// Pick returns one of choices.
func (g *Generator) Pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// List returns from least to most items, with commas between them.
func (g *Generator) List(least, most int, item func() string) string {
	items := make([]string, least+g.IntN(most-least+1))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, ",")
}

// Object returns an object of from least to most fields, leaving out those whose name it already has.
func (g *Generator) Object(least, most int, name, value func() string) string {
	var names, fields []string
	for range least + g.IntN(most-least+1) {
		if n := name(); !slices.Contains(names, n) {
			names = append(names, n)
			fields = append(fields, fmt.Sprintf("%q:%s", n, value()))
		}
	}
	return "{" + strings.Join(fields, ",") + "}"
}

// Field returns a field name, without quotes.
func (g *Generator) Field() string { return g.Pick("a", "a", "b", "c") }

// Path returns a dotted path, without quotes. Now and then a part is an array index.
func (g *Generator) Path() string {
	path := g.Field()
	for g.OneIn(3) {
		path += "." + g.Pick("a", "a", "b", "b", "c", "0", "1")
	}
	return path
}

// Awkward returns one of the values that break careless code.
func (g *Generator) Awkward() string { return g.Pick(g.awkward...) }

// Everyday returns one of a few small numbers and strings, or null.
func (g *Generator) Everyday() string { return g.Pick("0", "1", "1", "2", "3", `"a"`, `"b"`, "null") }

// Value returns an everyday or awkward value, or arrays and documents of those.
func (g *Generator) Value() string { return g.value(2) }

func (g *Generator) value(depth int) string {
	inner := func() string { return g.value(depth - 1) }
	switch n := g.IntN(10); {
	case n < 2 && depth > 0:
		return "[" + g.List(0, 3, inner) + "]"
	case n < 4 && depth > 0:
		return g.Object(0, 3, g.Field, inner)
	case n < 8:
		return g.Everyday()
	}
	return g.Awkward()
}

// Document returns a document with the given _id.
func (g *Generator) Document(id int) string {
	doc := fmt.Sprintf(`{"_id":%d`, id)
	for _, i := range g.Perm(3) {
		if !g.OneIn(5) {
			doc += fmt.Sprintf(`,"%c":%s`, 'a'+i, g.value(3))
		}
	}
	return doc + "}"
}

// Insert returns a command that inserts n documents. Their ids ascend from 1, so
// dozen's _id order is also mongod's insertion order.
func (g *Generator) Insert(collection string, n int) string {
	id := 0
	return fmt.Sprintf(`{"insert":%q,"documents":[%s]}`, collection,
		g.List(n, n, func() string {
			id++
			return g.Document(id)
		}))
}
