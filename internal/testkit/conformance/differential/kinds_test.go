//go:build peers

package differential

import (
	"fmt"
	"testing"
)

func TestPeerCapped(t *testing.T) {
	comparison{rounds: 2, generate: func(g *Generator) round {
		r := round{setup: []string{
			fmt.Sprintf(`{"create":"c","capped":true,"size":%d,"max":%d}`, 100+g.IntN(900), g.IntN(12)),
			fmt.Sprintf(`{"createIndexes":"c","indexes":[{"key":{"u":1},"name":"u","unique":%t}]}`, g.OneIn(2)),
		}}
		for range 40 {
			r.commands = append(r.commands, cappedWrite(g),
				fmt.Sprintf(`{"find":"c","sort":{"$natural":%s},"skip":%d}`, g.Pick("1", "1", "-1"), g.IntN(5)/4))
		}
		return r
	}}.run(t)
}

// cappedWrite returns a change of a capped collection. Its inserts are single, because
// mongod evicts after a group of documents, which may then collide with one that is about to go.
func cappedWrite(g *Generator) string {
	id, odd := g.IntN(30), g.Pick(`{}`, `{"u":{"$mod":[2,1]}}`)
	switch g.IntN(12) {
	case 0:
		return fmt.Sprintf(`{"delete":"c","deletes":[{"q":{"_id":{"$mod":[4,%d]}},"limit":%d,"hint":{"$natural":1}}]}`,
			g.IntN(4), g.IntN(2))
	case 1:
		return fmt.Sprintf(`{"findAndModify":"c","query":%s,"remove":true,"hint":{"$natural":%s}}`,
			odd, g.Pick("1", "-1"))
	case 2, 3:
		return fmt.Sprintf(`{"update":"c","updates":[{"q":{"_id":%d},"u":{"$set":{"u":%d,"v":%s}},"upsert":true}]}`,
			id, g.IntN(60), g.Value())
	case 4:
		return fmt.Sprintf(`{"collMod":"c","cappedSize":%d,"cappedMax":%d}`, 50+g.IntN(900), g.IntN(12))
	}
	return fmt.Sprintf(`{"insert":"c","documents":[{"_id":%d,"u":%d,"v":%s}]}`, id, g.IntN(60), g.Value())
}

func TestPeerTimeSeries(t *testing.T) {
	comparison{rounds: 2, generate: func(g *Generator) round {
		s, n := seriesGenerator{g}, 0
		r := round{setup: []string{
			`{"create":"c","timeseries":{"timeField":"t","metaField":"m"}}`,
			`{"createIndexes":"c","indexes":[{"name":"i","key":` +
				g.Pick(`{"t":-1}`, `{"m.a":1,"t":-1}`, `{"v":1}`, `{"_id":1}`, `{"t":1,"m":1}`) + `}]}`,
			`{"insert":"c","documents":[` + g.List(60, 60, func() string {
				n++
				return s.measurement(n)
			}) + `]}`,
		}}
		for range 60 {
			r.commands = append(r.commands, s.command())
		}
		return r
	}}.run(t)
}

// A seriesGenerator makes measurements that share times and ids, and that the field n tells apart.
type seriesGenerator struct{ *Generator }

func (g seriesGenerator) time() string {
	return fmt.Sprintf(`{"$date":{"$numberLong":"%d"}}`, 1_700_000_000_000+g.IntN(20)*600_000)
}

func (g seriesGenerator) meta() string {
	return g.Pick("1", "2", `"a"`, "null", `{"a":1,"b":2}`, `{"b":2,"a":1}`, `{"a":2}`, `[1,2]`)
}

func (g seriesGenerator) measurement(n int) string {
	return fmt.Sprintf(`{"n":%d%s%s,"t":%s%s}`, n, g.Pick("", `,"_id":1`, `,"_id":2`), g.Pick("", `,"v":`+g.Everyday()),
		g.time(), g.Pick("", `,"m":`+g.meta(), `,"m":`+g.meta(), `,"m":`+g.meta()))
}

func (g seriesGenerator) condition() string {
	operator := g.Pick("$eq", "$gt", "$gte", "$lt", "$lte", "$ne")
	switch g.IntN(6) {
	case 0, 1:
		return fmt.Sprintf(`{"t":{%q:%s}}`, operator, g.time())
	case 2, 3:
		return fmt.Sprintf(`{%q:%s}`, g.Pick("m", "m", "m.a"), g.meta())
	}
	return fmt.Sprintf(`{%q:{%q:%d}}`, g.Pick("v", "_id"), operator, g.IntN(3))
}

// command projects the fields into one order, since mongod's own changes from run to run.
func (g seriesGenerator) command() string {
	filter := g.Pick(g.condition(), fmt.Sprintf(`{%q:[%s]}`, g.Pick("$and", "$or"), g.List(2, 3, g.condition)))
	switch g.IntN(12) {
	case 0:
		return fmt.Sprintf(`{"delete":"c","deletes":[{"q":{"$and":[%s,{"n":{"$mod":[7,%d]}}]},"limit":0}]}`,
			filter, g.IntN(7))
	case 1:
		return `{"count":"c","query":` + filter + `}`
	case 2:
		return fmt.Sprintf(`{"distinct":"c","key":%q,"query":%s}`, g.Pick("t", "n"), g.Pick(filter, "{}"))
	}
	return fmt.Sprintf(`{"aggregate":"c","cursor":{},"pipeline":[{"$match":%s},{"$sort":%s},{"$limit":%d},`+
		`{"$replaceWith":{"_id":"$_id","t":"$t","m":"$m","n":"$n","v":"$v","size":{"$bsonSize":"$$ROOT"}}}]}`,
		filter, g.Pick(`{"n":1}`, `{"t":1,"n":1}`, `{"t":-1,"n":1}`, `{"_id":1,"n":-1}`), 1+g.IntN(30))
}
