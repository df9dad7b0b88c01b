//go:build peers

package differential

import (
	"fmt"
	"strings"
	"testing"
)

// queries compares n commands a round on one collection.
func queries(t *testing.T, n int, command func(filterGenerator) string) {
	comparison{rounds: 2, generate: func(g *Generator) round {
		r := round{setup: []string{filterGenerator{g}.insert(24)}}
		for range n {
			r.commands = append(r.commands, command(filterGenerator{g}))
		}
		return r
	}}.run(t)
}

func TestPeerFilters(t *testing.T) {
	queries(t, 150, func(g filterGenerator) string {
		return fmt.Sprintf(`{"find":"c","filter":%s,"projection":{"_id":1}}`, g.filter(g.Path, 2))
	})
}

func TestPeerSorts(t *testing.T) {
	queries(t, 30, func(g filterGenerator) string {
		// Few documents, since one with parallel arrays fails the whole sort.
		return fmt.Sprintf(`{"find":"c","filter":{"_id":{"$mod":[5,%d]}},"sort":%s,"projection":{"_id":1}}`,
			g.IntN(5), g.total(g.keys(g.Path, 2)))
	})
}

func TestPeerRegexes(t *testing.T) {
	comparison{rounds: 1, rewordings: []rewording{withoutShortcuts}, generate: func(g *Generator) round {
		join := func(most int, tokens ...string) (text string) {
			for range g.IntN(most + 1) {
				text += g.Pick(tokens...)
			}
			return text
		}
		id := 0
		docs := g.List(30, 30, func() string {
			id++
			return fmt.Sprintf(`{"_id":%d,"a":%q}`, id, join(5, "a", "a", "b", "A", "1", " ", "\n", "-", "é"))
		})
		r := round{setup: []string{`{"insert":"c","documents":[` + docs + `]}`}}
		tokens := strings.Fields(`a a a b b A 1 é - . . ^ $ | * + ? {2} {1,2} *? ++ \d \w \W \s \S \b \B \n \z \Z \1
			\. [ab] [^a] [a-] \p{Ll} (a) (a|b) (b*) (?:ab) (?=a) (?!b) (?<=a) (?<!b) (?>a*) (?i) (?-i) (?m) (?s)
			(?i:a|b) \Q.\E`)
		for range 150 {
			r.commands = append(r.commands,
				fmt.Sprintf(`{"find":"c","filter":{"a":{"$regex":%q,"$options":%q}},"projection":{"_id":1}}`,
					join(6, tokens...), join(2, "i", "m", "s", "x")))
		}
		return r
	}}.run(t)
}

func TestPeerDistinct(t *testing.T) {
	queries(t, 20, func(g filterGenerator) string {
		return fmt.Sprintf(`{"distinct":"c","key":%q,"query":{"_id":%d}}`, g.Path(), 1+g.IntN(24))
	})
}
