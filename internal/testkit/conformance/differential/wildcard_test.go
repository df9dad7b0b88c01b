package differential

import (
	"fmt"
	"testing"
)

// TestWildcardIndexesChangeNoAnswer is TestIndexesChangeNoAnswer for wildcard indexes.
func TestWildcardIndexesChangeNoAnswer(t *testing.T) {
	seed := setting(t, "DOZEN_SEED", 1)
	for n := range setting(t, "DOZEN_ROUNDS", 10) {
		t.Run(fmt.Sprintf("seed %d, round %d", seed, n), func(t *testing.T) {
			g := filterGenerator{NewGenerator(seed, n)}
			w := emptyTwins(t, g, n%4 == 3)
			w.paths = []string{g.Pick("a", "c"), g.Path(), g.Path(), "a.a", "b.0", "a.0.b"}
			w.index = `{"a.a":1}` // which the questions sort by
			w.fill(g.wildcardIndex() + "," + collationField(w.pickCollation()))
			for range 60 {
				w.ask()
			}
		})
	}
}

// wildcardIndex returns the key and the options of a wildcard index.
func (g filterGenerator) wildcardIndex() string {
	return fmt.Sprintf(g.Pick(
		`"key":{"$**":%s}`,
		`"key":{"$**":%s}`,
		`"key":{"a.$**":%s}`,
		`"key":{"$**":%s},"partialFilterExpression":{"a":{"$exists":true}}`,
		`"key":{"$**":%s},"wildcardProjection":{"a.a":1,"b":1,"c.b":1}`,
		`"key":{"$**":%s},"wildcardProjection":{"a.b":0,"b.0":0,"_id":1}`,
		`"key":{"c":-1,"$**":%s},"wildcardProjection":{"c":0}`,
		`"key":{"a.$**":%s,"c":1}`,
	), g.Pick("1", "-1"))
}
