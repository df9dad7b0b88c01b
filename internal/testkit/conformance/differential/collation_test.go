package differential

import (
	"fmt"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// collatedGenerator returns a generator whose awkward values are strings that some collations take for equal.
func collatedGenerator(g *Generator) filterGenerator {
	g.awkward = strings.Fields(`"A" "á" "Á" "B" "ab" "aB" "a-b" "aa" "å" "z" "ch" "d" "2" "02" "10" "" 2.5`)
	return filterGenerator{g}
}

// collation returns one of a few specifications, so that two often are the same.
func (g filterGenerator) collation() string {
	return g.Pick(`{"locale":"simple"}`, `{"locale":"en","strength":1}`, `{"locale":"en","strength":1}`,
		`{"locale":"en","strength":2}`, `{"locale":"da","numericOrdering":true,"alternate":"shifted"}`,
		`{"locale":"cs","strength":1,"caseLevel":true}`)
}

// maybeCollated adds a collation, or none, to the fields of an object.
func (g filterGenerator) maybeCollated(object string) string {
	if g.OneIn(2) {
		return object
	}
	return strings.TrimSuffix(object, "}") + `,"collation":` + g.collation() + "}"
}

// TestCollatedIndexesChangeNoAnswer is TestIndexesChangeNoAnswer with a collation of their own,
// or none, for the collections, the index and each question.
func TestCollatedIndexesChangeNoAnswer(t *testing.T) {
	seed := setting(t, "DOZEN_SEED", 1)
	for n := range setting(t, "DOZEN_ROUNDS", 10) {
		t.Run(fmt.Sprintf("seed %d, round %d", seed, n), func(t *testing.T) {
			w := newTwins(t, collatedGenerator(NewGenerator(seed, n)), true)
			for range 60 {
				w.ask()
			}
		})
	}
}

// pickCollation returns the simple collation unless the twins are collated.
func (w *twins) pickCollation() *collation.Collation {
	if !w.collated || w.OneIn(3) {
		return w.byDefault
	}
	c, err := collation.Parse(awkward.Doc(w.collation()))
	if err != nil {
		w.t.Fatal(err)
	}
	return c
}

func collationField(c *collation.Collation) string {
	return `"collation":` + bson.Raw(c.Doc()).String()
}
