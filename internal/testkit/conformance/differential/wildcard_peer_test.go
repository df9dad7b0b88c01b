//go:build peers

package differential

import (
	"fmt"
	"testing"
)

func TestPeerWildcard(t *testing.T) {
	comparison{rounds: 2, rewordings: []rewording{withoutIndexes}, generate: func(plain *Generator) round {
		g := filterGenerator{plain}
		r := round{setup: []string{`{"createIndexes":"c","indexes":[{"name":"w",` + g.wildcardIndex() + `}]}`}}
		for id := range 24 {
			r.setup = append(r.setup, `{"insert":"c","documents":[`+g.document(id)+`]}`)
		}
		for range 100 {
			r.commands = append(r.commands,
				fmt.Sprintf(`{"find":"c","filter":%s,"projection":{"_id":1}}`, g.filter(g.Path, 1)))
		}
		return r
	}}.run(t)
}
