//go:build peers

package differential

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestPeerProjections(t *testing.T) {
	comparison{rounds: 4, generate: func(g *Generator) round {
		r := round{setup: []string{g.Insert("c", 8)}}
		for range 60 {
			r.commands = append(r.commands, stageGenerator{g}.find())
		}
		return r
	}}.run(t)
}

func TestPeerPipelines(t *testing.T) {
	comparison{rounds: 4, generate: func(g *Generator) round {
		// mongod has two engines for these stages. They disagree about undefined, and
		// one of them changes the type of the other four.
		g.Avoid("$undefined", "$minKey", "$maxKey", "$symbol", "$code")
		r := round{setup: []string{g.Insert("c", 8), g.Insert("f", 6)}}
		for range 60 {
			r.commands = append(r.commands,
				fmt.Sprintf(`{"aggregate":"c","cursor":{},"pipeline":[%s]}`, stageGenerator{g}.stages(2)))
		}
		return r
	}, tolerate: onlyFieldOrder, rewordings: []rewording{stageByStage}}.run(t)
}

// onlyFieldOrder excuses the order of fields after several changes. On mongod a
// removed field keeps its place, and an overwritten one may be optimized away.
func onlyFieldOrder(command, dozen, mongod string) bool {
	rewritesTwice := strings.Contains(command, `},{"$`) || strings.Contains(command, "includeArrayIndex")
	return rewritesTwice && slices.Equal(withSortedFields(dozen), withSortedFields(mongod))
}

// withSortedFields returns the documents of a reply with their fields in the order of their names.
func withSortedFields(reply string) []string {
	var parsed struct{ Ordered, Unordered []any }
	if err := json.Unmarshal([]byte(reply), &parsed); err != nil || !strings.HasPrefix(reply, `{"ok":1`) {
		return []string{reply}
	}
	var docs []string
	for _, doc := range slices.Concat(parsed.Ordered, parsed.Unordered) {
		docs = append(docs, fmt.Sprintf("%#v", doc))
	}
	slices.Sort(docs[len(parsed.Ordered):])
	return docs
}

// A stageGenerator makes projections and pipelines whose results are fully
// determined. Their filters and expressions are simple: other tests vary those.
type stageGenerator struct{ *Generator }

// fill replaces each <word> in a template by something random of that kind.
func (g stageGenerator) fill(templates ...string) string {
	before, rest, found := strings.Cut(g.Pick(templates...), "<")
	if !found {
		return before
	}
	kind, after, _ := strings.Cut(rest, ">")
	return before + g.make(kind) + g.fill(after)
}

func (g stageGenerator) make(kind string) string {
	switch kind {
	case "field":
		return g.Field()
	case "path":
		return g.Path()
	case "value":
		return g.Everyday()
	case "n":
		return g.Pick("1", "2", "3", "5")
	case "signed":
		return g.Pick("0", "1", "2", "-1", "-2")
	case "bool":
		return g.Pick("true", "false")
	case "order":
		return g.Pick("1", "-1")
	case "filter":
		return g.fill(`{"<path>":<value>}`, `{"<path>":{"$gte":<value>}}`, `{"<path>":{"$ne":<value>}}`,
			`{"<path>":{"$exists":<bool>}}`)
	case "expression":
		return g.fill(`"$<path>"`, `"$<path>"`, `"$<field>"`, `{"$literal":<value>}`, `["$<path>"]`,
			`{"$type":"$<path>"}`,
			`{"$ifNull":["$<path>","$$REMOVE"]}`, `{"<field>":"$<path>"}`)
	case "accumulator":
		return g.fill(`{"$sum":1}`, `{"$push":"$<path>"}`, `{"$first":"$<path>"}`, `{"$last":"$<path>"}`,
			`{"$max":"$_id"}`)
	}
	panic("no such kind: " + kind)
}

// fields returns an object whose names are paths, or now and then _id.
func (g stageGenerator) fields(values ...string) string {
	name := func() string { return g.fill("<path>", "<path>", "<path>", "<field>.<field>", "z", "_id") }
	return g.Object(1, 3, name, func() string { return g.fill(values...) })
}

func (g stageGenerator) find() string {
	filter, projection := "{}", ""
	switch g.IntN(5) {
	case 0:
		projection = g.fields("1", "1", "<expression>", `{"<field>":1}`)
	case 1:
		projection = g.fields("0", `{"<field>":0}`, `{"$slice":<signed>}`)
	case 2:
		projection = g.fields("1", `{"$slice":<signed>}`, `{"$slice":[<signed>,<n>]}`)
	case 3:
		projection = g.fill(`{"a":{"$elemMatch":<filter>},"<path>":<bool>}`,
			`{"<field>":{"$elemMatch":{"$gte":<value>}}}`)
	default:
		path := g.Path()
		filter = g.fill(`{"` + path + `":{"$gte":<value>}}`)
		projection = g.fill(`{"`+path+`.$":1}`, `{"`+path[:1]+`.$":1,"_id":0}`, `{"<path>.$":1}`)
	}
	return fmt.Sprintf(`{"find":"c","filter":%s,"projection":%s}`, filter, projection)
}

func (g stageGenerator) stages(depth int) string {
	return g.List(1, 3, func() string { return g.stage(depth) })
}

// total follows a stage whose order is open with one that fixes it.
const total = `,{"$replaceWith":{"doc":"$$ROOT"}},{"$sort":{"doc":1}},{"$replaceWith":"$doc"}`

func (g stageGenerator) stage(depth int) string {
	switch n := g.IntN(12); {
	case n == 0:
		return `{"$project":` + g.fields("1", "<expression>") + `}`
	case n == 1:
		return `{"$set":` + g.fields("<value>", "<expression>") + `}`
	case n == 2:
		return g.fill(`{"$group":{"_id":<expression>,"a":<accumulator>,"b":<accumulator>}}`,
			`{"$group":{"_id":{"a":"$<path>","b":"$<path>"},"c":<accumulator>}}`, `{"$sortByCount":"$<path>"}`) + total
	case n == 3:
		return g.fill(`{"$set":{"doc":"$$ROOT"}},{"$sort":{"<path>":<order>,"doc":<order>}},{"$unset":"doc"}`)
	case n == 4 && depth > 0:
		return g.nesting(depth)
	case n == 5:
		return g.fill(`{"$lookup":{"from":"f","localField":"<path>","foreignField":"<path>","as":"<path>"}}`,
			`{"$lookup":{"from":"f","localField":"<field>","foreignField":"<field>","as":"b"}},`+
				`{"$unwind":{"path":"$b","preserveNullAndEmptyArrays":<bool>}}`)
	case n == 6:
		return g.fill(`{"$bucket":{"groupBy":"$<path>","boundaries":[0,1,3],"default":"other",`+
			`"output":{"a":<accumulator>}}}`,
			`{"$bucketAuto":{"groupBy":"$<path>","buckets":<n>}}`, `{"$count":"a"}`,
			`{"$graphLookup":{"from":"f","startWith":"$<path>","connectFromField":"<path>","connectToField":"<path>",`+
				`"as":"b"}},{"$set":{"b":{"$size":"$b"}}}`)
	}
	return g.fill(`{"$match":<filter>}`, `{"$skip":<n>}`, `{"$limit":<n>}`, `{"$unset":"<path>"}`,
		`{"$unwind":"$<path>"}`,
		`{"$unwind":{"path":"$<path>","preserveNullAndEmptyArrays":<bool>,"includeArrayIndex":"<path>"}}`,
		`{"$replaceWith":{"a":<expression>,"b":<expression>}}`,
		`{"$redact":{"$cond":["$<field>","$$DESCEND","$$PRUNE"]}}`)
}

// nesting returns a stage that holds pipelines.
func (g stageGenerator) nesting(depth int) string {
	inner := g.stages(depth - 1)
	switch {
	case g.OneIn(3) && depth == 2:
		return `{"$facet":{"a":[` + g.stages(0) + `],"b":[` + g.stages(0) + `]}}`
	case g.OneIn(2):
		return `{"$unionWith":{"coll":"f","pipeline":[` + inner + `]}}`
	}
	return g.fill(`{"$lookup":{"from":"f","let":{"v":"$<path>"},"as":"<field>",`+
		`"pipeline":[{"$match":{"$expr":{"$eq":["$<path>","$$v"]}}},`) + inner + `]}}`
}
