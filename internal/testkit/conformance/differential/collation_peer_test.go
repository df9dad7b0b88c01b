//go:build peers

package differential

import (
	"fmt"
	"strings"
	"testing"
)

func TestPeerCollatedQueries(t *testing.T) {
	comparison{rounds: 2, generate: func(plain *Generator) round {
		g := collatedGenerator(plain)
		index := g.maybeCollated(fmt.Sprintf(`{"name":"i","key":{%q:1}}`, g.Field()))
		r := round{setup: []string{
			g.maybeCollated(`{"create":"c"}`), g.insert(24), `{"createIndexes":"c","indexes":[` + index + `]}`,
		}}
		for range 60 {
			sort := g.total(g.keys(g.Field, 1))
			r.commands = append(r.commands, g.maybeCollated(fmt.Sprintf(
				`{"find":"c","filter":%s,"sort":%s,"projection":{"_id":1}}`, g.Pick(g.filter(g.Path, 2), "{}"), sort)))
		}
		return r
	}}.run(t)
}

func TestPeerCollatedUpdates(t *testing.T) {
	const n = 80
	comparison{rounds: 1, generate: func(plain *Generator) round {
		g := collatedGenerator(plain)
		r := round{setup: []string{`{"create":"c","collation":` + g.collation() + "}", g.insert(n)}}
		for id := range n {
			r.commands = append(r.commands, updateGenerator{g}.command(id+1))
		}
		return r
	}}.run(t)
}

// The keys of the _id index show in what collides, in the errors, and in what each range finds.
func TestPeerCollatedIDs(t *testing.T) {
	comparison{rounds: 2, generate: func(plain *Generator) round {
		g := collatedGenerator(plain)
		id := func() string { return g.Pick(g.Awkward(), g.Awkward(), `{"a":`+g.Pick(`"a"`, `"A"`, `"b"`)+`}`) }
		r := round{setup: []string{`{"create":"c","collation":` + g.collation() + "}"}}
		for range 60 {
			filter := fmt.Sprintf(`{"_id":{%q:%s}}`, g.Pick("$eq", "$eq", "$gt", "$lte", "$ne"), id())
			r.commands = append(r.commands, g.Pick(
				`{"insert":"c","documents":[{"_id":`+g.Awkward()+`}]}`,
				`{"update":"c","updates":[{"q":{"_id":`+id()+`},"u":{"$inc":{"n":1}},"upsert":true}]}`,
				`{"delete":"c","deletes":[`+g.maybeCollated(`{"q":{"_id":`+id()+`},"limit":0}`)+`]}`,
				g.maybeCollated(`{"find":"c","filter":`+filter+`}`),
				g.maybeCollated(`{"count":"c","query":`+filter+`}`)))
		}
		return r
	}}.run(t)
}

// Which of several equal strings a group or a set keeps is open, so these stages show only ids and counts.
var collatedPipelines = []string{
	`{"$group":{"_id":"$s","ids":{"$push":"$_id"}}},{"$unset":"_id"}`,
	`{"$group":{"_id":{"s":"$s","t":["$t"]},"ids":{"$push":"$_id"}}},{"$unset":"_id"}`,
	`{"$group":{"_id":null,"set":{"$addToSet":"$s"},"top":{"$topN":{"n":4,"sortBy":{"t":-1,"_id":1},"output":"$_id"}},
		"min":{"$min":"$s"},"max":{"$maxN":{"n":2,"input":"$s"}}}},
		{"$set":{"set":{"$size":"$set"},"min":{"$cmp":["$min",WORD]},"max":{"$cmp":["$max",[WORD,WORD]]}}}`,
	`{"$sortByCount":"$s"},{"$unset":"_id"}`,
	`{"$bucket":{"groupBy":"$s","boundaries":["a","B","z"],"default":0,"output":{"ids":{"$push":"$_id"}}}}`,
	`{"$bucketAuto":{"groupBy":"$s","buckets":3}},{"$unset":"_id"}`,
	`{"$project":{"cmp":{"$cmp":["$s","$t"]},"in":{"$in":["$s","$list"]},"at":{"$indexOfArray":["$list",WORD]},
		"least":{"$eq":[{"$min":"$list"},WORD]},
		"sorted":{"$eq":[{"$sortArray":{"input":"$list","sortBy":1}},"$list"]}}}`,
	`{"$project":{"union":{"$size":{"$setUnion":["$list",["$s",WORD]]}},"only":{"$setDifference":["$list",["$s"]]},
		"both":{"$size":{"$setIntersection":["$list",["$s","$t"]]}},"sub":{"$setIsSubset":[["$s"],"$list"]},
		"same":{"$setEquals":[["$s"],["$t"]]}}}`,
	`{"$match":{"$expr":{"$gte":["$s",WORD]}}},{"$sort":{"s":1,"_id":1}},{"$limit":5}`,
	`{"$lookup":{"from":"f","localField":"list","foreignField":"s","as":"f"}},{"$project":{"f":{"$sum":"$f._id"}}}`,
	`{"$lookup":{"from":"f","let":{"v":"$t"},"pipeline":[{"$match":{"$expr":{"$eq":["$s","$$v"]}}}],"as":"f"}},
		{"$project":{"f":{"$sum":"$f._id"}}}`,
	`{"$graphLookup":{"from":"f","startWith":"$s","connectFromField":"t","connectToField":"s","as":"f"}},
		{"$project":{"f":{"$sum":"$f._id"}}}`,
	`{"$unionWith":{"coll":"f","pipeline":[{"$match":{"s":WORD}}]}},{"$count":"n"}`,
}

func TestPeerCollatedPipelines(t *testing.T) {
	comparison{rounds: 1, generate: func(plain *Generator) round {
		g := collatedGenerator(plain)
		var r round
		for _, name := range []string{"c", "f"} {
			id := 0
			docs := g.List(12, 12, func() string {
				id++
				return fmt.Sprintf(`{"_id":%d,"s":%s,"t":%s,"list":[%s]}`,
					id, g.Awkward(), g.Awkward(), g.List(1, 4, g.Awkward))
			})
			r.setup = append(r.setup, g.maybeCollated(fmt.Sprintf(`{"create":%q}`, name)),
				fmt.Sprintf(`{"insert":%q,"documents":[%s]}`, name, docs))
		}
		r.setup = append(r.setup, `{"createIndexes":"f","indexes":[`+g.maybeCollated(`{"name":"i","key":{"s":1}}`)+`]}`)
		for range 40 {
			pipeline := g.Pick(collatedPipelines...)
			for strings.Contains(pipeline, "WORD") {
				pipeline = strings.Replace(pipeline, "WORD", g.Awkward(), 1)
			}
			r.commands = append(r.commands, g.maybeCollated(`{"aggregate":"c","cursor":{},"pipeline":[`+pipeline+`]}`))
		}
		return r
	}}.run(t)
}
