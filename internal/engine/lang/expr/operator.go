package expr

import (
	"bytes"
	"math"
	"sync"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/calendar"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

// A parser compiles the operator {op: arg}. It reports a fault through
// [compiler.fail]. All compilations share it, so it has no state of its own.
type parser func(c *compiler, op string, arg value) Expr

// operators returns the parser of each expression operator. The table is built
// on first use, so that the program starts quickly.
var operators = sync.OnceValue(func() map[string]parser {
	return map[string]parser{
		"$literal": parseLiteral,
		"$const":   parseLiteral,

		// logic.go
		"$eq":     comparison(func(c int) bool { return c == 0 }),
		"$ne":     comparison(func(c int) bool { return c != 0 }),
		"$gt":     comparison(func(c int) bool { return c > 0 }),
		"$gte":    comparison(func(c int) bool { return c >= 0 }),
		"$lt":     comparison(func(c int) bool { return c < 0 }),
		"$lte":    comparison(func(c int) bool { return c <= 0 }),
		"$cmp":    collated(threeWayComparison),
		"$and":    shortCircuit(false),
		"$or":     shortCircuit(true),
		"$not":    unary(func(v value) (value, error) { return rawbson.Bool(!v.Truthy()), nil }),
		"$cond":   parseCond,
		"$ifNull": parseIfNull,
		"$switch": parseSwitch,

		// arithmetic.go
		"$add":              untilNull(leftToRight, add),
		"$subtract":         binary(subtract),
		"$multiply":         untilNull(leftToRight, multiply),
		"$divide":           binary(divide),
		"$mod":              binary(mod),
		"$pow":              binary(pow),
		"$log":              binary(logarithm),
		"$abs":              numeric(abs),
		"$sqrt":             numeric(sqrt),
		"$exp":              anyNumber(number.Exp.Of),
		"$ln":               numeric(ofPositive(mongoerr.LnNotPositive, "$ln", number.Ln.Of)),
		"$log10":            numeric(ofPositive(mongoerr.Log10NotPositive, "$log10", number.Log10)),
		"$ceil":             anyNumber(func(v value) value { return number.Whole(v, number.Ceiling) }),
		"$floor":            anyNumber(func(v value) value { return number.Whole(v, number.Floor) }),
		"$round":            unlessNull(ranged(1, 2, rounding("$round", number.HalfEven))),
		"$trunc":            unlessNull(ranged(1, 2, rounding("$trunc", number.TowardZero))),
		"$bitAnd":           untilNull(commutative, bitwise("$bitAnd", -1, func(a, b int64) int64 { return a & b })),
		"$bitOr":            untilNull(commutative, bitwise("$bitOr", 0, func(a, b int64) int64 { return a | b })),
		"$bitXor":           untilNull(commutative, bitwise("$bitXor", 0, func(a, b int64) int64 { return a ^ b })),
		"$bitNot":           numeric(bitNot),
		"$rand":             parseRand,
		"$sin":              within("(-inf,inf)", isFinite, number.Sin),
		"$cos":              within("(-inf,inf)", isFinite, number.Cos),
		"$tan":              within("(-inf,inf)", isFinite, number.Tan),
		"$asin":             within("[-1,1]", isWithinOne, number.Asin),
		"$acos":             within("[-1,1]", isWithinOne, number.Acos),
		"$atanh":            within("[-1,1]", isWithinOne, number.Atanh),
		"$acosh":            within("[1,inf]", func(v value) bool { return compareTo(v, 1) >= 0 }, number.Acosh),
		"$atan":             anyNumber(number.Atan.Of),
		"$sinh":             anyNumber(number.Sinh.Of),
		"$cosh":             anyNumber(number.Cosh.Of),
		"$tanh":             anyNumber(number.Tanh.Of),
		"$asinh":            anyNumber(number.Asinh.Of),
		"$atan2":            unlessNull(binary(atan2)),
		"$degreesToRadians": anyNumber(number.Radians),
		"$radiansToDegrees": anyNumber(number.Degrees),

		// binding.go
		"$let":    parseLet,
		"$map":    parseMap,
		"$filter": parseFilter,
		"$reduce": parseReduce,

		// string.go, substring.go and regex.go
		"$concat":       untilNull(associative, concat),
		"$toLower":      unary(toLower),
		"$toUpper":      unary(toUpper),
		"$strcasecmp":   binary(strcasecmp),
		"$split":        binary(split),
		"$trim":         unlessNull(trim("$trim", bytes.TrimFunc)),
		"$ltrim":        unlessNull(trim("$ltrim", bytes.TrimLeftFunc)),
		"$rtrim":        unlessNull(trim("$rtrim", bytes.TrimRightFunc)),
		"$replaceOne":   replace("$replaceOne", 1),
		"$replaceAll":   replace("$replaceAll", math.MaxInt),
		"$strLenBytes":  unary(strLenBytes),
		"$strLenCP":     unary(strLenCP),
		"$substr":       aliasOf("$substrBytes"),
		"$substrBytes":  ranged(3, 3, substrBytes),
		"$substrCP":     ranged(3, 3, substrCP),
		"$indexOfBytes": unlessNull(ranged(2, 4, indexOfBytes)),
		"$indexOfCP":    unlessNull(ranged(2, 4, indexOfCP)),
		"$regexMatch":   regexParser(regexMatch),
		"$regexFind":    regexParser(regexFind),
		"$regexFindAll": regexParser(regexFindAll),

		// array.go and sortarray.go
		"$isArray":      unary(func(v value) (value, error) { return rawbson.Bool(isArray(v)), nil }),
		"$size":         unary(arraySize),
		"$arrayElemAt":  binary(func(a, i value) (value, error) { return elementAt("$arrayElemAt's first", a, i) }),
		"$first":        unary(func(a value) (value, error) { return elementAt("$first's", a, rawbson.Int32(0)) }),
		"$last":         unary(func(a value) (value, error) { return elementAt("$last's", a, rawbson.Int32(-1)) }),
		"$concatArrays": untilNull(associative, concatArrays),
		"$in":           collated(in),
		"$indexOfArray": collated(indexOfArray),
		"$range":        ranged(2, 3, integerRange),
		"$reverseArray": nullable(reverseArray),
		"$slice":        ranged(2, 3, slice),
		"$zip":          parseZip,
		"$sortArray":    parseSortArray,

		// set.go
		"$setUnion":        onSets(commutativeOperands, setAlgebra.union),
		"$setIntersection": onSets(commutativeOperands, setAlgebra.intersection),
		"$setDifference":   onSets(func(f function) parser { return ranged(2, 2, f) }, setAlgebra.difference),
		"$setIsSubset":     onSets(subsetOperands, setAlgebra.isSubset),
		"$setEquals":       onSets(equalsOperands, setAlgebra.setEquals),
		"$allElementsTrue": unary(anyElementIs(false, mongoerr.AllElementsNotArray, "$allElementsTrue")),
		"$anyElementTrue":  unary(anyElementIs(true, mongoerr.AnyElementNotArray, "$anyElementTrue")),

		// object.go
		"$objectToArray": nullable(objectToArray),
		"$arrayToObject": nullable(arrayToObject),
		"$getField":      asWritten(parseGetField),
		"$setField":      asWritten(parseSetField),
		"$unsetField":    asWritten(parseSetField),

		// date.go and dateunit.go
		"$year":           datePart(time.Time.Year, rawbson.Int),
		"$month":          datePart(func(t time.Time) int { return int(t.Month()) }, rawbson.Int),
		"$dayOfMonth":     datePart(time.Time.Day, rawbson.Int),
		"$hour":           datePart(time.Time.Hour, rawbson.Int),
		"$minute":         datePart(time.Time.Minute, rawbson.Int),
		"$second":         datePart(time.Time.Second, rawbson.Int),
		"$millisecond":    datePart(calendar.Millisecond, rawbson.Int),
		"$dayOfYear":      datePart(time.Time.YearDay, rawbson.Int),
		"$dayOfWeek":      datePart(calendar.Weekday, rawbson.Int),
		"$week":           datePart(calendar.Week, rawbson.Int),
		"$isoDayOfWeek":   datePart(calendar.ISOWeekday, rawbson.Int),
		"$isoWeek":        datePart(calendar.ISOWeek, rawbson.Int),
		"$isoWeekYear":    datePart(calendar.ISOYear, rawbson.Int64),
		"$dateToParts":    dateToParts(),
		"$dateFromParts":  parseDateFromParts,
		"$dateToString":   dateToString(),
		"$dateFromString": dateFromString(),
		"$dateAdd":        unlessNull(dateAdd("$dateAdd", 1)),
		"$dateSubtract":   unlessNull(dateAdd("$dateSubtract", -1)),
		"$dateDiff":       unlessNull(dateDiff("$dateDiff")),
		"$dateTrunc":      unlessNull(dateTrunc("$dateTrunc")),

		// meta.go
		"$meta": parseMeta,

		// hash.go
		"$toHashedIndexKey": parseHashedIndexKey,

		// convert.go
		"$type":        unary(func(v value) (value, error) { return rawbson.String(v.Type.String()), nil }),
		"$isNumber":    unary(func(v value) (value, error) { return rawbson.Bool(v.IsNumber()), nil }),
		"$convert":     convertParser(),
		"$toBool":      conversion(rawbson.TypeBool),
		"$toInt":       conversion(rawbson.TypeInt32),
		"$toLong":      conversion(rawbson.TypeInt64),
		"$toDouble":    conversion(rawbson.TypeDouble),
		"$toDecimal":   conversion(rawbson.TypeDecimal),
		"$toString":    conversion(rawbson.TypeString),
		"$toDate":      conversion(rawbson.TypeDate),
		"$toObjectId":  conversion(rawbson.TypeObjectID),
		"$bsonSize":    nullable(bsonSize),
		"$binarySize":  nullable(binarySize),
		"$tsSecond":    timestampPart("$tsSecond", mongoerr.TsSecondNotTimestamp),
		"$tsIncrement": timestampPart("$tsIncrement", mongoerr.TsIncrementNotTimestamp),

		// reducer.go, selection.go and percentile.go have the accumulators that are also expressions.
		"$sum":          reordered(reduce(reducerOf("$sum", nil))),
		"$min":          extremeOperand(-1),
		"$max":          extremeOperand(1),
		"$avg":          variadic(reduce(reducerOf("$avg", nil))),
		"$stdDevPop":    variadic(reduce(reducerOf("$stdDevPop", nil))),
		"$stdDevSamp":   variadic(reduce(reducerOf("$stdDevSamp", nil))),
		"$mergeObjects": variadic(reduce(func() reducer { return new(merger) })),
		"$firstN":       asWritten(parseSelectElements),
		"$lastN":        asWritten(parseSelectElements),
		"$minN":         asWritten(parseSelectElements),
		"$maxN":         asWritten(parseSelectElements),
		"$median":       asWritten(parsePercentile),
		"$percentile":   asWritten(parsePercentile),
	}
})

// unsupportedOperators are those that MongoDB has and dozen lacks. All but the first came after 7.0.
const unsupportedOperators = `$function $toUUID $toArray $toObject $subtype $createObjectId
	$createUUID $currentDate $sigmoid $hash $hexHash $serializeEJSON $deserializeEJSON $top $topN $bottom $bottomN
	$similarityCosine $similarityDotProduct $similarityEuclidean $encStrContains $encStrEndsWith $encStrNormalizedEq
	$encStrStartsWith`

func parseLiteral(_ *compiler, _ string, arg value) Expr { return &constant{arg.Clone()} }

// aliasOf parses another name for op. Errors speak of op.
func aliasOf(op string) parser {
	return func(c *compiler, _ string, arg value) Expr { return c.parsers[op](c, op, arg) }
}
