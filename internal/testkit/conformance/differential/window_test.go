//go:build peers

package differential

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// series compares n pipelines a round on one collection.
func series(t *testing.T, rounds, n int, pipeline func(windowGenerator) string) {
	comparison{rounds: rounds, generate: func(g *Generator) round {
		s := windowGenerator{g}
		r := round{setup: []string{s.insert(12)}}
		for range n {
			r.commands = append(r.commands,
				`{"aggregate":"c","allowDiskUse":false,"cursor":{},"pipeline":[`+pipeline(s)+`]}`)
		}
		return r
	}}.run(t)
}

func TestPeerWindows(t *testing.T) { series(t, 2, 80, windowGenerator.setWindowFields) }

func TestPeerFill(t *testing.T) { series(t, 1, 25, windowGenerator.fill) }

func TestPeerDensify(t *testing.T) { series(t, 1, 40, windowGenerator.densify) }

func TestPeerGranularity(t *testing.T) { series(t, 1, 40, windowGenerator.bucketAuto) }

// A windowGenerator makes measurements, and the stages that work on them in order.
type windowGenerator struct{ *Generator }

// insert makes documents in which the number x and the date t both ascend with _id, and never tie.
func (g windowGenerator) insert(n int) string {
	const day = 24 * 3_600_000
	g.Avoid("$undefined", "$minKey", "$maxKey", "$symbol", "$code") // as in TestPeerPipelines
	id, x, t := 0, 0, int64(1_577_836_800_000)+g.Int64N(365)*day
	docs := g.List(n, n, func() string {
		id++
		x += 1 + g.IntN(4)
		t += (1 + g.Int64N(20)) * day
		return fmt.Sprintf(`{"_id":%d,"x":%s,"t":{"$date":{"$numberLong":"%d"}},"whole":%d,"real":%.2f,"mixed":%s,`+
			`"finite":%s,"size":%s,"any":%s%s%s}`, id, g.typed(x), t, g.IntN(9)-2, g.Float64()*100-20, g.number(),
			g.finite(), g.size(), g.Value(),
			g.Pick(`,"p":"a"`, `,"p":"a"`, `,"p":"b"`, `,"p":null`, ""),
			g.Pick(`,"gaps":`+g.number(), `,"gaps":7`, `,"gaps":null`, ""))
	})
	return `{"insert":"c","documents":[` + docs + `]}`
}

func (g windowGenerator) typed(n int) string {
	return fmt.Sprintf(g.Pick("%d", "%d", "%d.0", "%d.5", `{"$numberLong":"%d"}`), n)
}

func (g windowGenerator) number() string {
	if g.OneIn(25) {
		return g.Pick(`{"$numberDouble":"NaN"}`, `{"$numberDouble":"Infinity"}`, `{"$numberDouble":"-Infinity"}`)
	}
	return g.finite()
}

func (g windowGenerator) finite() string {
	return g.Pick("0", "1", "1.0", "-7", "0.1", "2.5", "2147483647", `{"$numberLong":"5"}`,
		`{"$numberDecimal":"19.99"}`)
}

// size returns a number that is not negative, of any magnitude.
func (g windowGenerator) size() string {
	text := fmt.Sprintf("%de%d", g.IntN(130), g.IntN(12)-6)
	return g.Pick(text, text, `{"$numberDecimal":"`+text+`"}`, strconv.Itoa(g.IntN(130)), "0", "1", "16", "100")
}

func (g windowGenerator) setWindowFields() string {
	sortBy, window := g.window()
	partitionBy := g.Pick(`null`, `null`, `"$p"`, `{"$mod":["$_id",2]}`, `{"k":"$p"}`)
	unit := ""
	if strings.Contains(sortBy, `"t"`) {
		unit = `,"unit":` + g.Pick(`"week"`, `"day"`, `"second"`)
	}
	operator, result := g.pickField(summaries)+`,"window":`+window, `1`
	switch g.IntN(12) {
	case 0, 1:
		operator = g.pickField(windowless)
	case 2: // Documents that tie may come in any order, but have one rank.
		operator, sortBy = g.pickField(`"$rank":{} "$denseRank":{}`), g.pickField(`{"whole":1} {"gaps":-1} {"any":1}`)
	}
	if strings.Contains(operator, "$addToSet") {
		result = `{"$sortArray":{"input":"$v","sortBy":1}}` // A set has no order.
	}
	operator = strings.NewReplacer(
		"<number>", g.pickField(`"$whole" "$real" "$mixed" "$gaps"`), "<other>", g.pickField(`"$whole" "$real" "$x"`),
		"<finite>", g.pickField(`"$whole" "$real" "$finite"`),
		"<any>", g.pickField(`"$any" "$any.a" "$mixed" "$gaps"`), "<n>", g.Pick("1", "2", "3"), "<unit>", unit,
		"<order>", g.pickField(`{"whole":1} {"gaps":-1} {"any":1,"whole":-1}`), "<by>", strconv.Itoa(g.IntN(7)-3),
	).Replace(operator)
	return fmt.Sprintf(`{"$setWindowFields":{"partitionBy":%s,"sortBy":%s,"output":{"v":{%s}}}},{"$project":{"v":%s}}`,
		partitionBy, sortBy, operator, result)
}

func (g windowGenerator) pickField(list string) string { return g.Pick(strings.Fields(list)...) }

// window returns a total order, and bounds that suit it.
func (g windowGenerator) window() (sortBy, window string) {
	ends := func(scale int) string {
		lower := g.IntN(7) - 4
		end := func(n int) string {
			if n == 0 && g.OneIn(2) {
				return `"current"`
			}
			return g.Pick(`"unbounded"`, strconv.Itoa(n*scale), strconv.Itoa(n*scale), strconv.Itoa(n*scale))
		}
		return "[" + end(lower) + "," + end(lower+g.IntN(5)) + "]"
	}
	switch g.IntN(6) {
	case 0:
		return `{"x":1}`, `{"range":` + ends(2) + `}`
	case 1:
		return `{"t":1}`, g.Pick(`{"unit":"month","range":`+ends(1)+`}`, `{"unit":"day","range":`+ends(9)+`}`)
	}
	return g.pickField(`{"_id":1} {"x":1} {"x":-1} {"t":1} {"t":-1}`), `{"documents":` + ends(1) + `}`
}

// Percentiles get no NaN, which mongod puts wherever its search happens to end. Nor are they asked
// for the rank 1, for which its estimate is positive even if all the values are negative.
// Deviations and covariances get only finite numbers: on mongod a NaN that has left the window still shows.
const (
	summaries = `"$sum":<number> "$avg":<number> "$count":{} "$stdDevPop":<finite> "$stdDevSamp":<finite>
		"$covariancePop":[<finite>,<other>] "$covarianceSamp":[<other>,<finite>] "$min":<any> "$max":<any>
		"$derivative":{"input":<number><unit>} "$integral":{"input":<number><unit>} "$first":<any> "$last":<any>
		"$push":<any> "$addToSet":<any> "$firstN":{"input":<any>,"n":<n>} "$lastN":{"input":<any>,"n":<n>}
		"$minN":{"input":<any>,"n":<n>} "$maxN":{"input":<any>,"n":<n>} "$top":{"output":"$_id","sortBy":<order>}
		"$bottom":{"output":<any>,"sortBy":<order>} "$topN":{"output":<any>,"sortBy":<order>,"n":<n>}
		"$bottomN":{"output":"$_id","sortBy":<order>,"n":<n>} "$median":{"input":<other>,"method":"approximate"}
		"$percentile":{"input":<other>,"p":[0,0.3,0.9],"method":"approximate"}`
	windowless = `"$documentNumber":{} "$shift":{"output":<any>,"by":<by>,"default":"none"} "$locf":<any>
		"$linearFill":"$gaps" "$expMovingAvg":{"input":<number>,"N":<n>} "$expMovingAvg":{"input":<number>,"alpha":0.3}`
)

func (g windowGenerator) fill() string {
	how := func() string {
		return g.pickField(`{"method":"locf"} {"method":"linear"} {"value":0} {"value":"$gaps"}`)
	}
	return fmt.Sprintf(`{"$fill":{%s"sortBy":%s,"output":%s}},{"$project":{"gaps":1,"any":1,"new":1}}`,
		g.Pick("", `"partitionBy":"$p",`, `"partitionByFields":["p"],`), g.pickField(`{"x":1} {"x":-1} {"t":1}`),
		g.Object(1, 2, func() string { return g.Pick("gaps", "gaps", "gaps", "any.a", "new") }, how))
}

func (g windowGenerator) densify() string {
	field, step, bounds := "x", g.pickField(`1 2 5 0.5 0.7 {"$numberLong":"3"} {"$numberDecimal":"1.5"}`), `"full"`
	if g.OneIn(3) {
		lower := g.IntN(30) - 5
		step, bounds = g.Pick("1", "3"), fmt.Sprintf("[%d,%d]", lower, lower+g.IntN(20))
	}
	if g.OneIn(3) {
		field, step = "t", g.pickField(`1,"unit":"month" 2,"unit":"week" 9,"unit":"day" 500,"unit":"hour"`)
		bounds = g.Pick(`"full"`, `[{"$date":"2020-05-31T00:00:00Z"},{"$date":"2020-12-01T00:00:00Z"}]`)
	}
	// With full bounds and partitions, mongod 8.3 repeats values that a partition has; 7.0 does not.
	partitions := g.Pick(`[]`, `["p"]`, `["p","none.a"]`)
	if partitions != `[]` && bounds == `"full"` {
		bounds = `"partition"`
	}
	return fmt.Sprintf(`{"$densify":{"field":%q,"partitionByFields":%s,"range":{"step":%s,"bounds":%s}}},`+
		`{"$project":{%[1]q:1,"p":1,"none":1}}`, field, partitions, step, bounds)
}

func (g windowGenerator) bucketAuto() string {
	return fmt.Sprintf(`{"$bucketAuto":{"groupBy":%s,"buckets":%d,"granularity":%q}}`,
		g.pickField(`"$size" "$size" "$size" "$x" "$whole"`), 1+g.IntN(12),
		g.pickField("R5 R10 R20 R40 R80 1-2-5 E6 E12 E24 E48 E96 E192 POWERSOF2 POWERSOF2"))
}
