package expr

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

func arrayOperator(op string) parser {
	switch op {
	case "$isArray":
		return unary(func(v value) (value, error) { return rawbson.Bool(isArray(v)), nil })
	case "$size":
		return unary(arraySize)
	case "$arrayElemAt":
		return binary(func(array, index value) (value, error) { return elementAt(op, "first argument", array, index) })
	case "$first":
		return unary(func(array value) (value, error) { return elementAt(op, "argument", array, rawbson.Int32(0)) })
	case "$last":
		return unary(func(array value) (value, error) { return elementAt(op, "argument", array, rawbson.Int32(-1)) })
	case "$concatArrays":
		return untilNull(concatArrays)
	case "$in":
		return binary(in)
	case "$indexOfArray":
		return unlessNull(ranged(2, 4, indexOfArray, checkSearchedArray))
	case "$range":
		return ranged(2, 3, integerRange)
	case "$reverseArray":
		return nullable(reverseArray)
	case "$slice":
		return ranged(2, 3, slice)
	case "$zip":
		return parseZip
	case "$sortArray":
		return parseSortArray
	}
	return nil
}

func isArray(v value) bool { return v.Type == rawbson.TypeArray }

func arraySize(v value) (value, error) {
	if !isArray(v) {
		return fail(mongoerr.SizeNotArray, "The argument to $size must be an array, but was of type: %s", v.Type)
	}
	return rawbson.Int(int64(v.Doc().Len())), nil
}

func elementAt(op, which string, array, index value) (value, error) {
	i, ok := asInt32(index)
	switch {
	case anyNullish(array, index):
		return null()
	case !isArray(array):
		return fail(mongoerr.ElemAtNotArray, "%s's %s must be an array, but is %s", op, which, array.Type)
	case !index.IsNumber():
		return fail(mongoerr.ElemAtIndexNotNumber, "%s's second argument must be a numeric value, but is %s", op, index.Type)
	case !ok:
		return fail(mongoerr.ElemAtIndexNotInt32, "%s's second argument must be representable as a 32-bit integer: %s", op, Describe(index))
	case i < 0:
		i += array.Doc().Len()
	}
	for it := array.Doc().Iter(); i >= 0 && it.Next(); i-- {
		if i == 0 {
			return it.Value, nil
		}
	}
	return value{}, nil
}

func concatArrays(args []value) (value, error) {
	b := newArray()
	for _, v := range args {
		switch {
		case v.Nullish():
			return null()
		case !isArray(v):
			return fail(mongoerr.ConcatArraysNotArray, "$concatArrays only supports arrays, not %s", v.Type)
		}
		for it := v.Doc().Iter(); b.err == nil && it.Next(); {
			b.push(it.Value)
		}
	}
	return b.finish()
}

// indexOf returns the first index from start and before end at which array has v, or -1.
func indexOf(array rawbson.Doc, v value, start, end int) int {
	for i, it := 0, array.Iter(); i < end && it.Next(); i++ {
		if i >= start && sortkey.Equal(it.Value, v) {
			return i
		}
	}
	return -1
}

func in(v, array value) (value, error) {
	if !isArray(array) {
		return fail(mongoerr.InNotArray, "$in requires an array as a second argument, found: %s", array.Type)
	}
	return rawbson.Bool(indexOf(array.Doc(), v, 0, len(array.Data)) >= 0), nil
}

func checkSearchedArray(i int, v value) error {
	if i == 0 && !v.Nullish() && !isArray(v) {
		return mongoerr.New(mongoerr.IndexOfArrayConstantNotArray, "First operand of $indexOfArray must be an array. First argument is of type: %s", v.Type)
	}
	return nil
}

func indexOfArray(args []value) (value, error) {
	switch {
	case args[0].Nullish():
		return null()
	case !isArray(args[0]):
		return fail(mongoerr.IndexOfArrayNotArray, "$indexOfArray requires an array as a first argument, found: %s", args[0].Type)
	}
	start, end, err := searchRange("$indexOfArray", mongoerr.IndexOfArrayBoundNotInteger, mongoerr.IndexOfArrayBoundNegative, args)
	return rawbson.Int(int64(indexOf(args[0].Doc(), args[1], start, end))), err
}

func integerRange(args []value) (value, error) {
	const elementSize = 13 // an int and an index of seven digits
	bounds := [3]int64{2: 1}
	for i, v := range args {
		notNumber := [...]mongoerr.Code{mongoerr.RangeStartNotNumber, mongoerr.RangeEndNotNumber, mongoerr.RangeStepNotNumber}[i]
		notInt32 := [...]mongoerr.Code{mongoerr.RangeStartNotInt32, mongoerr.RangeEndNotInt32, mongoerr.RangeStepNotInt32}[i]
		which := [...]string{"starting", "ending", "step"}[i]
		n, ok := asInt32(v)
		if !v.IsNumber() {
			return fail(notNumber, "$range requires a numeric %s value, found value of type: %s", which, v.Type)
		}
		if !ok {
			return fail(notInt32, "$range requires %s %s value that can be represented as a 32-bit integer, found value: %s", [...]string{"a", "an", "a"}[i], which, Describe(v))
		}
		bounds[i] = int64(n)
	}
	start, end, step := bounds[0], bounds[1], bounds[2]
	if step == 0 {
		return fail(mongoerr.RangeStepZero, "$range requires a non-zero step value")
	}
	if err := checkSize(int(min((end-start)/step, maxValueSize)) * elementSize); err != nil {
		return value{}, err
	}
	b := newArray()
	for n := start; step > 0 && n < end || step < 0 && n > end; n += step {
		b.raw.Int32("", int32(n))
	}
	return b.finish()
}

func reverseArray(v value) (value, error) {
	if !isArray(v) {
		return fail(mongoerr.ReverseArrayNotArray, "The argument to $reverseArray must be an array, but was of type: %s", v.Type)
	}
	elements := v.Doc().Values()
	slices.Reverse(elements)
	return arrayOf(elements)
}

func slice(args []value) (value, error) {
	array, first := args[0], args[1]
	n, ok := asInt32(first)
	switch {
	case anyNullish(array, first):
		return null()
	case !isArray(array):
		return fail(mongoerr.SliceNotArray, "First argument to $slice must be an array, but is of type: %s", array.Type)
	case !first.IsNumber():
		return fail(mongoerr.SliceSecondNotNumber, "Second argument to $slice must be a numeric value, but is of type: %s", first.Type)
	case !ok:
		return fail(mongoerr.SliceSecondNotInt32, "Second argument to $slice can't be represented as a 32-bit integer: %s", shortFloat(number.Float(first)))
	case len(args) == 2:
		return Subarray(array.Doc(), min(n, 0), max(n, -n)), nil
	}
	switch count, ok := asInt32(args[2]); {
	case args[2].Nullish():
		return null()
	case !args[2].IsNumber():
		return fail(mongoerr.SliceThirdNotNumber, "Third argument to $slice must be numeric, but is of type: %s", args[2].Type)
	case !ok:
		return fail(mongoerr.SliceThirdNotInt32, "Third argument to $slice can't be represented as a 32-bit integer: %s", shortFloat(number.Float(args[2])))
	case count <= 0:
		return fail(mongoerr.SliceThirdNotPositive, "Third argument to $slice must be positive: %d", count)
	default:
		return Subarray(array.Doc(), n, count), nil
	}
}

// Subarray returns up to count elements from start, which counts from the end if it is negative.
func Subarray(array rawbson.Doc, start, count int) rawbson.Value {
	if start < 0 {
		start = max(0, start+array.Len())
	}
	var b rawbson.Builder
	b.ResetArray()
	for i, it := 0, array.Iter(); i-start < count && it.Next(); i++ {
		if i >= start {
			b.Value("", it.Value)
		}
	}
	return rawbson.Array(b.Doc())
}

func parseZip(c *compiler, op string, arg value) (Expr, error) {
	specs, err := signature{
		notObject: refusal{mongoerr.ZipNotObject, onlyObjectFound}, unknown: refusal{mongoerr.ZipUnknownArgument, unknownArgument},
		params: []param{{name: "inputs"}, {name: "defaults"}, {name: "useLongestLength"}},
	}.read(op, arg)
	if err != nil {
		return nil, err
	}
	inputs, defaults, longest := specs[0], specs[1], specs[2]
	switch {
	case !inputs.Missing() && !isArray(inputs):
		return nil, mongoerr.New(mongoerr.ZipInputsNotArray, "inputs must be an array of expressions, found %s", inputs.Type)
	case !defaults.Missing() && !isArray(defaults):
		return nil, mongoerr.New(mongoerr.ZipDefaultsNotArray, "defaults must be an array of expressions, found %s", defaults.Type)
	case !longest.Missing() && longest.Type != rawbson.TypeBool:
		return nil, mongoerr.New(mongoerr.ZipLongestNotBool, "useLongestLength must be a bool, found %s", longest.Type)
	case inputs.Doc().IsEmpty():
		return nil, mongoerr.New(mongoerr.ZipMissingInputs, "$zip requires at least one input array")
	case !defaults.Doc().IsEmpty() && !longest.Truthy():
		return nil, mongoerr.New(mongoerr.ZipDefaultsWithoutLongest, "cannot specify defaults unless useLongestLength is true")
	case !defaults.Doc().IsEmpty() && defaults.Doc().Len() != inputs.Doc().Len():
		return nil, mongoerr.New(mongoerr.ZipDefaultsWrongLength, "defaults and inputs must have the same length")
	}
	operands, err := c.compileEach(append(inputs.Doc().Values(), defaults.Doc().Values()...)...)
	if err != nil {
		return nil, err
	}
	count, useLongest := inputs.Doc().Len(), longest.Truthy()
	n := c.newCall(func(args []value) (value, error) { return zip(args[:count], args[count:], useLongest) }, operands)
	n.stopAtNull = count
	return n, nil
}

func zip(inputs, defaults []value, longest bool) (value, error) {
	columns := make([]rawbson.Iter, len(inputs))
	for i, v := range inputs {
		switch {
		case v.Nullish():
			return null()
		case !isArray(v):
			return fail(mongoerr.ZipInputNotArray, "$zip found a non-array expression in input: %s", Describe(v))
		}
		columns[i] = v.Doc().Iter()
	}
	b := newArray()
	for cells := make([]value, len(inputs)); b.err == nil; {
		for i := copy(cells, defaults); i < len(cells); i++ {
			cells[i] = rawbson.Null()
		}
		present := 0
		for i := range columns {
			if columns[i].Next() {
				cells[i] = columns[i].Value
				present++
			}
		}
		if present == 0 || present < len(inputs) && !longest {
			break
		}
		var row value
		row, b.err = arrayOf(slices.DeleteFunc(cells, value.Missing)) // mongod leaves out a default that is missing
		b.push(row)
	}
	return b.finish()
}
