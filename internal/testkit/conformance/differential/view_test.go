//go:build peers

package differential

import (
	"fmt"
	"slices"
	"testing"
)

func TestPeerViews(t *testing.T) {
	comparison{rounds: 2, generate: func(g *Generator) round {
		g.Avoid("$undefined", "$minKey", "$maxKey", "$symbol", "$code") // See TestPeerPipelines.
		stages := stageGenerator{g}
		r := round{setup: []string{g.Insert("c", 8), g.Insert("f", 6), `{"create":"v","viewOn":"c"}`,
			`{"create":"w","viewOn":"v"}`}}
		for range 15 {
			r.commands = append(r.commands,
				fmt.Sprintf(`{"collMod":%q,"pipeline":[%s]}`, g.Pick("v", "w"), g.List(0, 2, stages.viewStage)))
			for range 4 {
				r.commands = append(r.commands, stages.readView())
			}
		}
		return r
	}, rewordings: []rewording{stageByStage}, tolerate: func(_, dozen, mongod string) bool {
		return slices.Equal(withSortedFields(dozen), withSortedFields(mongod))
	}}.run(t)
}

// viewStage returns a stage that never moves a field, since a later sort of whole documents would notice that.
func (g stageGenerator) viewStage() string {
	return g.fill(`{"$match":<filter>}`, `{"$match":<filter>}`, `{"$skip":<n>}`, `{"$limit":<n>}`,
		`{"$unwind":"$<path>"}`, `{"$project":{"a":1,"b":<expression>}}`,
		`{"$replaceWith":{"a":<expression>,"b":"$b"}}`,
		`{"$group":{"_id":<expression>,"a":<accumulator>}}`+total,
		`{"$lookup":{"from":"f","localField":"<field>","foreignField":"<field>","as":"z"}}`)
}

// readView returns a command that reads the view w.
func (g stageGenerator) readView() string {
	onOther := func(stage string) string { return `{"aggregate":"f","cursor":{},"pipeline":[` + stage + `]}` }
	return g.fill(`{"find":"w","filter":<filter>}`,
		`{"find":"w","skip":<n>,"limit":<n>,"projection":{"<path>":<bool>}}`,
		`{"count":"w","query":<filter>}`, `{"distinct":"w","key":"_id","query":<filter>}`,
		`{"aggregate":"w","cursor":{},"pipeline":[`+g.stages(0)+`]}`,
		onOther(`{"$lookup":{"from":"w","localField":"<field>","foreignField":"<field>","as":"j"}}`),
		onOther(`{"$unionWith":{"coll":"w","pipeline":[{"$match":<filter>}]}}`))
}
