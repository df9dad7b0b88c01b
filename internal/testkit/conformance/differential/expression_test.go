//go:build peers

package differential

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const projected = `{"$project":{"v":<operation>}},{"$sort":{"_id":1}}`

func TestPeerOperators(t *testing.T) {
	comparison{rounds: 3, tolerate: lastDigitOfPower,
		generate: func(g *Generator) round { return newExpressionGenerator(g).round(2, projected, 1) }}.run(t)
}

// Of several faults in one expression, dozen and mongod may report different ones.
func TestPeerNestedExpressions(t *testing.T) {
	comparison{rounds: 4, tolerate: anyOf(bothRefuse, lastDigitOfPower), generate: func(g *Generator) round {
		return newExpressionGenerator(g).round(2, projected, 2+g.IntN(2))
	}}.run(t)
}

// Within a $group mongod evaluates expressions with a second engine, which has
// other error codes and keeps sets in another order.
func TestPeerAccumulators(t *testing.T) {
	makesSet := regexp.MustCompile(`\$set(Union|Intersection|Difference)`)
	comparison{rounds: 2, generate: func(g *Generator) round {
		r := newExpressionGenerator(g).round(7, `{"$group":{"_id":{"$mod":["$_id",2]},"v":<accumulator>}}`, 2)
		r.commands = slices.DeleteFunc(r.commands, makesSet.MatchString)
		return r
	}, tolerate: anyOf(bothRefuse, lastDigitOfPower, equalExtremes), rewordings: []rewording{inClassicEngine}}.run(t)
}

func bothRefuse(_, dozen, mongod string) bool {
	return strings.HasPrefix(dozen, `{"ok":0`) && strings.HasPrefix(mongod, `{"ok":0`) &&
		!strings.Contains(dozen, "InternalError")
}

// An expressionGenerator makes expressions whose operands mostly have the right
// type, so that an error seldom hides the rest. It leaves out the elementary
// functions, whose last digit may differ.
type expressionGenerator struct {
	*Generator
	placeholder *regexp.Regexp
}

func newExpressionGenerator(g *Generator) expressionGenerator {
	// An id from after 2038 has another date in dozen, and binary data is no number.
	g.Avoid("ffffffff0000", "$binary", "$regularExpression")
	return expressionGenerator{g, regexp.MustCompile(`<\w+>`)}
}

// round inserts documents with a field for each kind, and runs many instances of a pipeline.
func (g expressionGenerator) round(documents int, pipeline string, depth int) round {
	id := 0
	insert := g.List(documents, documents, func() string {
		id++
		doc := fmt.Sprintf(`{"_id":%d`, id)
		for _, kind := range []string{"number", "small", "text", "array", "object", "date", "bool"} {
			doc += fmt.Sprintf(`,%q:%s`, kind, g.literal(kind))
		}
		return doc + `,"any":` + g.Value() + "}"
	})
	r := round{setup: []string{`{"insert":"c","documents":[` + insert + `]}`}}
	for range 100 {
		// Where it may, a debug build of mongod spills groups, and rounds their sums otherwise.
		r.commands = append(r.commands,
			g.fill(`{"aggregate":"c","allowDiskUse":false,"cursor":{},"pipeline":[`+pipeline+`]}`, depth))
	}
	return r
}

// fill replaces each <kind> in a template by an expression of at most the given depth.
func (g expressionGenerator) fill(template string, depth int) string {
	return g.placeholder.ReplaceAllStringFunc(template, func(placeholder string) string {
		kind := strings.Trim(placeholder, "<>")
		switch kind {
		case "unit", "zone", "n", "order":
			return g.literal(kind)
		case "accumulator":
			return g.fill(g.pickField(accumulators), depth-1)
		case "operation":
			return g.fill(g.operation(g.kind()), depth-1)
		case "any":
			kind = g.kind()
		}
		switch n := g.IntN(40); {
		case n == 0:
			return `{"$literal":` + g.Awkward() + `}`
		case n == 1:
			return g.Pick(`"$any"`, `"$any.a"`, `"$none"`, `null`)
		case depth > 0 && n < 28:
			return g.fill(g.operation(kind), depth-1)
		case n%2 == 0:
			return `"$` + kind + `"`
		}
		return `{"$literal":` + g.literal(kind) + `}`
	})
}

func (g expressionGenerator) kind() string {
	return g.Pick("number", "number", "small", "text", "array", "object", "date", "bool")
}

func (g expressionGenerator) pickField(list string) string { return g.Pick(strings.Fields(list)...) }

func (g expressionGenerator) literal(kind string) string {
	switch kind {
	case "number":
		return g.pickField(`0 3 -7 100 2147483647 0.1 2.5 -1.005 1e20 {"$numberLong":"5"}
			{"$numberLong":"9007199254740993"} {"$numberDecimal":"19.99"} {"$numberDecimal":"-0.125"}
			{"$numberDecimal":"3"}`)
	case "small":
		return g.pickField(`0 1 1 2 3 -1 2.0`)
	case "text":
		return g.Pick(`""`, `"a"`, `"a,b"`, `" Ab a "`, `"12"`, `"-1.5"`, `"ana"`, `"naïve"`, `"2021-03-14"`,
			`"5349b4ddd2781d08c09890f4"`)
	case "array":
		return "[" + g.List(0, 4,
			func() string { return g.Pick(g.Everyday(), g.Everyday(), "2.5", "[1]", `{"a":1}`, `{"a":0,"b":2}`) }) + "]"
	case "object":
		return g.Object(0, 3, g.Field, g.Everyday)
	case "date":
		return g.Pick(fmt.Sprintf(`{"$date":{"$numberLong":"%d"}}`, g.Int64N(3e12)-5e11),
			`{"$oid":"5349b4ddd2781d08c09890f4"}`,
			`{"$date":"2021-03-13T07:30:00Z"}`, `{"$date":"2021-11-07T05:30:00Z"}`,
			`{"$date":"2020-01-31T23:59:59.999Z"}`)
	case "bool":
		return g.Pick("true", "false")
	case "unit":
		return g.pickField(`"year" "quarter" "month" "week" "day" "hour" "minute" "second" "millisecond"`)
	case "zone":
		return g.pickField(`"UTC" "America/New_York" "Europe/Berlin" "Asia/Kolkata" "-03:30"`)
	case "order":
		return g.Pick("1", "-1")
	}
	return g.Pick("1", "2", "3")
}

// operation returns the template of an operator that gives a kind.
func (g expressionGenerator) operation(kind string) string {
	if g.OneIn(8) {
		return strings.ReplaceAll(g.pickField(ofAnyKind), "<same>", "<"+kind+">")
	}
	return g.pickField(map[string]string{
		"number": ofNumbers, "small": ofSmallNumbers, "text": ofText, "array": ofArrays, "object": ofObjects,
		"date": ofDates, "bool": ofBools,
	}[kind])
}

const (
	ofAnyKind = `{"$cond":[<bool>,<same>,<same>]} {"$ifNull":[<same>,<same>]} {"$max":[<same>,<same>]}
		{"$min":[<same>,<same>]}
		{"$switch":{"branches":[{"case":<bool>,"then":<same>},{"case":<any>,"then":<same>}],"default":<same>}}
		{"$let":{"vars":{"v":<same>},"in":{"$cond":[<bool>,"$$v",<same>]}}} {"$first":[[<same>]]}
		{"$getField":{"field":"a","input":{"a":<same>}}}`
	ofNumbers = `{"$add":[<number>,<number>]} {"$add":[<number>,<number>,<number>]} {"$subtract":[<number>,<number>]}
		{"$subtract":[<date>,<date>]} {"$multiply":[<number>,<number>]} {"$multiply":[<number>,<number>,<number>]}
		{"$divide":[<number>,<number>]} {"$mod":[<number>,<number>]} {"$abs":<number>} {"$ceil":<number>}
		{"$floor":<number>} {"$sqrt":<number>} {"$round":[<number>,<small>]} {"$trunc":[<number>,<small>]}
		{"$pow":[<small>,<n>]} {"$sum":<array>} {"$avg":<array>} {"$sum":[<number>,<number>,<number>]}
		{"$avg":[<number>,<any>]} {"$stdDevPop":<array>} {"$toInt":<number>} {"$toLong":<number>}
		{"$toDouble":<number>} {"$toDecimal":<number>} {"$bsonSize":<object>} {"$bitXor":[<small>,<small>]}
		{"$convert":{"input":<any>,"to":"decimal","onError":<number>,"onNull":<number>}}
		{"$convert":{"input":<text>,"to":"int","onError":<number>}}
		{"$dateDiff":{"startDate":<date>,"endDate":<date>,"unit":<unit>,"timezone":<zone>}} {"$year":<date>}
		{"$isoWeek":{"date":<date>,"timezone":<zone>}}
		{"$reduce":{"input":<array>,"initialValue":<number>,"in":{"$sum":["$$value","$$this"]}}}`
	ofSmallNumbers = `{"$size":[<array>]} {"$strLenCP":<text>} {"$strLenBytes":<text>} {"$cmp":[<any>,<any>]}
		{"$strcasecmp":[<text>,<text>]} {"$indexOfCP":[<text>,<text>]} {"$indexOfBytes":[<text>,"a",<small>]}
		{"$indexOfArray":[<array>,<small>]} {"$dayOfWeek":<date>}`
	ofText = `{"$concat":[<text>,<text>,<text>]} {"$toUpper":<text>} {"$toLower":<number>} {"$toString":<any>}
		{"$type":<any>} {"$substrCP":[<text>,<small>,<small>]} {"$substrBytes":[<text>,<small>,<small>]}
		{"$trim":{"input":<text>}} {"$ltrim":{"input":<text>,"chars":<text>}}
		{"$replaceOne":{"input":<text>,"find":<text>,"replacement":<text>}}
		{"$replaceAll":{"input":<text>,"find":"a","replacement":<text>}}
		{"$dateToString":{"date":<date>,"timezone":<zone>}}
		{"$dateToString":{"date":<date>,"format":"%G-%V-%u,%j,%U,%z","timezone":<zone>,"onNull":<text>}}`
	ofArrays = `{"$concatArrays":[<array>,[<any>,<any>],<array>]} {"$slice":[<array>,<small>]}
		{"$slice":[<array>,<small>,<n>]} {"$reverseArray":<array>} {"$range":[<small>,<small>,<order>]}
		{"$split":[<text>,"a"]} {"$objectToArray":<object>}
		{"$zip":{"inputs":[<array>,<array>],"useLongestLength":true}}
		{"$map":{"input":<array>,"in":["$$this.a",<any>]}}
		{"$filter":{"input":<array>,"cond":{"$gt":["$$this",<small>]},"limit":<n>}} {"$setUnion":[<array>,<array>]}
		{"$setIntersection":[<array>,<array>]} {"$setDifference":[<array>,<array>]}
		{"$sortArray":{"input":<array>,"sortBy":<order>}} {"$lastN":{"input":<array>,"n":<n>}}
		{"$maxN":{"input":<array>,"n":<n>}} {"$regexFindAll":{"input":<text>,"regex":"(a)|\\d+"}}`
	ofObjects = `{"a":<any>,"c":<any>} {"$mergeObjects":[<object>,<object>]}
		{"$arrayToObject":[[[<text>,<any>],["a",<any>]]]} {"$setField":{"field":"b","input":<object>,"value":<any>}}
		{"$unsetField":{"field":"a","input":<object>}}
		{"$dateToParts":{"date":<date>,"timezone":<zone>,"iso8601":<bool>}}
		{"$regexFind":{"input":<text>,"regex":"A(.)?","options":"i"}}`
	ofDates = `{"$add":[<date>,<number>]} {"$subtract":[<date>,<small>]} {"$toDate":<date>}
		{"$dateTrunc":{"date":<date>,"unit":<unit>,"binSize":<n>,"timezone":<zone>}}
		{"$dateAdd":{"startDate":<date>,"unit":<unit>,"amount":<small>,"timezone":<zone>}}
		{"$dateSubtract":{"startDate":<date>,"unit":<unit>,"amount":<small>}}
		{"$dateFromParts":{"year":2021,"month":<small>,"day":<small>,"hour":<small>,"timezone":<zone>}}
		{"$dateFromString":{"dateString":<text>,"format":"%Y-%m-%d","timezone":<zone>,"onError":<date>}}`
	ofBools = `{"$eq":[<any>,<any>]} {"$lt":[<number>,<number>]} {"$gte":[<any>,<any>]} {"$and":[<bool>,<any>]}
		{"$or":[<bool>,<bool>]} {"$not":[<any>]} {"$in":[<small>,<array>]} {"$isArray":[<any>]} {"$isNumber":<any>}
		{"$toBool":<any>} {"$setEquals":[<array>,<array>]} {"$setIsSubset":[<array>,<array>]}
		{"$anyElementTrue":[<array>]} {"$allElementsTrue":[<array>]} {"$regexMatch":{"input":<text>,"regex":"^a"}}`
	accumulators = `{"$sum":<number>} {"$sum":<any>} {"$avg":<number>} {"$min":<any>} {"$max":<any>}
		{"$first":"$any.a"} {"$last":<any>} {"$push":<any>} {"$mergeObjects":<object>} {"$stdDevPop":<small>}
		{"$stdDevSamp":<small>} {"$count":{}} {"$firstN":{"input":<any>,"n":<n>}} {"$lastN":{"input":<any>,"n":<n>}}
		{"$minN":{"input":<text>,"n":<n>}} {"$maxN":{"input":<date>,"n":<n>}}
		{"$top":{"output":<any>,"sortBy":{"array":<order>,"_id":1}}}
		{"$bottomN":{"output":<any>,"sortBy":{"number":<order>,"_id":1},"n":<n>}}`
)
