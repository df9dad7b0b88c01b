package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// A query is a command that only reads, and the collections that it needs.
type query struct {
	command     string
	collections []string
}

func find(format string, args ...any) query {
	return query{`{"find":"big",` + fmt.Sprintf(format, args...) + `}`, []string{"big"}}
}

func pipeline(format string, args ...any) query {
	return query{`{"aggregate":"big","cursor":{},"pipeline":[` + fmt.Sprintf(format, args...) + `]}`, []string{"big"}}
}

// countOf is what the drivers send for countDocuments.
func countOf(format string, args ...any) query {
	return pipeline(`{"$match":%s},{"$group":{"_id":1,"n":{"$sum":1}}}`, fmt.Sprintf(format, args...))
}

// join counts what the first so many documents of one collection find in another.
func join(documents int, from, how string) query {
	return query{fmt.Sprintf(`{"aggregate":"left","cursor":{},"pipeline":[{"$limit":%d},
		{"$lookup":{"from":%q,%s,"as":"j"}},{"$group":{"_id":null,"n":{"$sum":{"$size":"$j"}}}}]}`,
		documents, from, how), []string{"left", from}}
}

// yields makes a workload whose answer has so many documents.
func (q query) yields(name string, want int) hardWorkload {
	return q.workload(name, func(a answer) int { return a.count }, want)
}

// gives makes a workload whose first document has a number, or an array of that size, in a field.
func (q query) gives(name, field string, want int) hardWorkload {
	return q.workload(name, func(a answer) int { return a.at(field) }, want)
}

// workload takes the median time of one call, while the servers take turns for about a second each.
func (q query) workload(name string, got func(answer) int, want int) hardWorkload {
	return hardWorkload{name, func(sides [2]*side) [2][]figure {
		for _, s := range sides {
			for _, collection := range q.collections {
				s.need(collection)
			}
		}
		var calls [2]samples
		parsed := command("%s", q.command)
		for calls[0].wanted() || calls[1].wanted() {
			for i, s := range sides {
				calls[i].takeIfWanted(s, parsed, got, want)
			}
		}
		return [2][]figure{{{"", quantile(calls[0].times, 0.49)}}, {{"", quantile(calls[1].times, 0.49)}}}
	}}
}

type samples struct {
	times []time.Duration
	spent time.Duration
}

func (c *samples) wanted() bool {
	return len(c.times) < 50 && (c.spent < 600*time.Millisecond || len(c.times) < 3 && c.spent < 2*time.Second)
}

func (c *samples) takeIfWanted(s *side, command bson.Raw, got func(answer) int, want int) {
	if c.wanted() {
		elapsed := timeOf(func() { s.expect(got(s.run(command)), want) })
		c.times, c.spent = append(c.times, elapsed), c.spent+elapsed
	}
}

func list(size int, element func(i int) string) string {
	elements := make([]string, size)
	for i := range elements {
		elements[i] = element(i)
	}
	return "[" + strings.Join(elements, ",") + "]"
}

func hardReads(n int) []hardWorkload {
	return slices.Concat(indexReads(n), plannedReads(n), pipelineReads(n), patternReads())
}

// indexReads are queries that one index answers, or nearly.
func indexReads(n int) []hardWorkload {
	big := func(command string) query { return query{command, []string{"big"}} }
	return []hardWorkload{
		query{`{"find":"fat","filter":{"k":{"$gte":0}},"projection":{"_id":0,"k":1}}`, []string{"fat"}}.
			yields("covered-1MB", 60),
		find(`"filter":{"u":{"$gte":1000,"$lt":21000}},"projection":{"_id":0,"u":1}`).yields("covered-range", 20000),
		pipeline(`{"$match":{"cat":{"$lt":10}}},{"$group":{"_id":"$cat","top":{"$max":"$u"}}}`).
			yields("covered-group", 10),
		countOf(`{"u":{"$lt":20000},"r":{"$gte":0}}`).gives("fetch-range", "n", 20000),
		countOf(`{"flag":1}`).gives("count-index-eq", "n", n/2),
		countOf(`{"u":{"$gte":%d}}`, n/2).gives("count-index-range", "n", n/2),
		countOf(`{}`).gives("count-all", "n", n),
		big(`{"count":"big"}`).gives("count-estimated", "n", n),
		big(`{"distinct":"big","key":"cat"}`).gives("distinct-index", "values", 50),
		big(`{"distinct":"big","key":"cat","query":{"cat":{"$gte":25}}}`).gives("distinct-index-filter", "values", 25),
		pipeline(`{"$sort":{"cat":1,"u":1}},{"$group":{"_id":"$cat","u":{"$first":"$u"}}}`).
			yields("group-first-per-key", 50),
		pipeline(`{"$sample":{"size":10}}`).yields("sample-10", 10),
		find(`"sort":{"_id":1},"skip":%d,"limit":20`, n/2).gives("skip-by-id", "_id", n/2),
		find(`"sort":{"u":1},"skip":%d,"limit":20`, n/3).gives("skip-by-index", "u", n/3),
		pipeline(`{"$sort":{"u":-1}},{"$skip":%d},{"$limit":20}`, n/3).gives("skip-pipeline", "u", n-1-n/3),
	}
}

// plannedReads are queries with several plans.
func plannedReads(n int) []hardWorkload {
	values := list(5000, func(i int) string { return fmt.Sprint(shuffled(i, n)) })
	branches := list(1000, func(i int) string { return fmt.Sprintf(`{"cat":%d,"u":%d}`, i%50, shuffled(i, n)) })
	return []hardWorkload{
		find(`"filter":{"_id":{"$in":%s}},"projection":{"r":1}`, values).yields("in-5000-id", 5000),
		find(`"filter":{"u":{"$in":%s}},"projection":{"r":1}`, values).yields("in-5000-index", 5000),
		countOf(`{"r":{"$in":%s}}`, values).gives("in-5000-scan", "n", 5000),
		find(`"filter":{"cat":{"$in":[0,1,2,3,4,5,6,7,8,9]}},"sort":{"u":-1},"limit":10`).yields("in-sort-limit", 10),
		find(`"filter":{"$or":[{"u":{"$lt":300}},{"name":{"$gte":"user%07d"}}]}`, n-300).yields("or-two-indexes", 600),
		find(`"filter":{"$or":[{"cat":1},{"cat":2,"flag":0}]},"sort":{"u":1},"limit":10`).yields("or-sort-limit", 10),
		find(`"filter":{"$or":%s}`, branches).yields("or-1000-branches", 1000),
		find(`"filter":{"flag":1,"k":7}`).yields("choose-selective", n/1000),
		countOf(`{"flag":1,"cat":7}`).gives("choose-both-wide", "n", n/50),
		find(`"filter":{"flag":1},"sort":{"u":1},"limit":10`).yields("choose-sort-or-filter", 10),
		find(`"filter":{"k":999},"sort":{"u":-1},"limit":100`).yields("choose-filter-or-sort", min(100, n/1000)),
		find(`"filter":{"name":{"$gte":"user%07d"}},"sort":{"u":1},"limit":10`, n-n/50).
			gives("choose-sort-trap", "u", n-n/50),
		find(`"filter":{"cat":7},"sort":{"_id":-1},"limit":10`).gives("latest-by-id", "_id", n-43),
		find(`"sort":{"u":-1},"limit":10`).gives("sort-limit-index", "u", n-1),
		find(`"sort":{"r":-1},"limit":10`).gives("sort-limit-scan", "r", n-1),
	}
}

func pipelineReads(n int) []hardWorkload {
	return []hardWorkload{
		join(5000, "big", `"localField":"ref","foreignField":"u"`).gives("lookup-indexed", "n", 5000),
		join(1000, "right", `"localField":"small","foreignField":"code"`).gives("lookup-unindexed", "n", 1000),
		join(10, "big", `"localField":"ref","foreignField":"r"`).gives("lookup-unindexed-big", "n", 10),
		join(2000, "big", `"let":{"x":"$ref"},"pipeline":[{"$match":{"$expr":{"$eq":["$u","$$x"]}}}]`).
			gives("lookup-pipeline", "n", 2000),
		join(500, "right", `"pipeline":[{"$group":{"_id":null,"m":{"$max":"$code"}}}]`).
			gives("lookup-uncorrelated", "n", 500),
		pipeline(`{"$group":{"_id":"$pad","n":{"$sum":1},"r":{"$push":"$r"}}},
			{"$group":{"_id":null,"n":{"$sum":{"$size":"$r"}}}}`).gives("group-big", "n", n),
		pipeline(`{"$sort":{"r":1}},{"$skip":%d}`, n-1).gives("sort-big", "r", n-1),
	}
}

func patternReads() []hardWorkload {
	return []hardWorkload{
		find(`"filter":{"name":{"$regex":"^user00012"}}`).yields("regex-prefix", 100),
		find(`"filter":{"name":{"$regex":"r00012"}}`).yields("regex-contains", 100),
		find(`"filter":{"name":{"$regex":"^USER00012","$options":"i"}}`).yields("regex-prefix-nocase", 100),
		countOf(`{"pad":{"$regex":"(alpha|bravo|delta)[0-9]+\\s","$options":"i"}}`).yields("regex-words-scan", 0),
	}
}
