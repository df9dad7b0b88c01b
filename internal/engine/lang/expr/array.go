package expr

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

func isArray(v value) bool { return v.Type == rawbson.TypeArray }

func arraySize(v value) (value, error) {
	if !isArray(v) {
		return fail(mongoerr.SizeNotArray, "The argument to $size must be an array, but was of type: %s", v.Type)
	}
	return rawbson.Int(int64(v.Doc().Len())), nil
}

// elementAt returns an element of an array. In an error, owner comes before the word "argument".
func elementAt(owner string, array, index value) (value, error) {
	i, ok := asInt32(index)
	switch {
	case anyNullish(array, index):
		return null()
	case !isArray(array):
		return fail(mongoerr.ElemAtNotArray, "%s argument must be an array, but is %s", owner, array.Type)
	case !index.IsNumber():
		return fail(mongoerr.ElemAtIndexNotNumber,
			"$arrayElemAt's second argument must be a numeric value, but is %s", index.Type)
	case !ok:
		return fail(mongoerr.ElemAtIndexNotInt32,
			"$arrayElemAt's second argument must be representable as a 32-bit integer: %s", Describe(index))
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
func indexOf(array rawbson.Doc, v value, start, end int, order *collation.Collation) int {
	for i, it := 0, array.Iter(); i < end && it.Next(); i++ {
		if i >= start && order.Equal(it.Value, v) {
			return i
		}
	}
	return -1
}

func in(order *collation.Collation) parser {
	return binary(func(v, array value) (value, error) {
		if !isArray(array) {
			return fail(mongoerr.InNotArray, "$in requires an array as a second argument, found: %s", array.Type)
		}
		return rawbson.Bool(indexOf(array.Doc(), v, 0, len(array.Data), order) >= 0), nil
	})
}

func checkSearchedArray(i int, v value) error {
	if i == 0 && !v.Nullish() && !isArray(v) {
		return mongoerr.New(mongoerr.IndexOfArrayConstantNotArray,
			"First operand of $indexOfArray must be an array. First argument is of type: %s", v.Type)
	}
	return nil
}

func indexOfArray(order *collation.Collation) parser {
	search := func(args []value) (value, error) { return searchArray(args, order) }
	return unlessNull(ranged(2, 4, search, checkSearchedArray))
}

func searchArray(args []value, order *collation.Collation) (value, error) {
	switch {
	case args[0].Nullish():
		return null()
	case !isArray(args[0]):
		return fail(mongoerr.IndexOfArrayNotArray,
			"$indexOfArray requires an array as a first argument, found: %s", args[0].Type)
	}
	start, end, err := searchRange("$indexOfArray", mongoerr.IndexOfArrayBoundNotInteger,
		mongoerr.IndexOfArrayBoundNegative, args)
	return rawbson.Int(int64(indexOf(args[0].Doc(), args[1], start, end, order))), err
}

func integerRange(args []value) (value, error) {
	const elementSize = 13 // an int and an index of seven digits
	operands := [...]struct {
		article, name       string
		notNumber, notInt32 mongoerr.Code
	}{
		{"a", "starting", mongoerr.RangeStartNotNumber, mongoerr.RangeStartNotInt32},
		{"an", "ending", mongoerr.RangeEndNotNumber, mongoerr.RangeEndNotInt32},
		{"a", "step", mongoerr.RangeStepNotNumber, mongoerr.RangeStepNotInt32},
	}
	bounds := [3]int64{0, 0, 1}
	for i, v := range args {
		n, ok := asInt32(v)
		switch o := operands[i]; {
		case !v.IsNumber():
			return fail(o.notNumber, "$range requires a numeric %s value, found value of type: %s", o.name, v.Type)
		case !ok:
			return fail(o.notInt32,
				"$range requires %s %s value that can be represented as a 32-bit integer, found value: %s",
				o.article, o.name, Describe(v))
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
		return fail(mongoerr.ReverseArrayNotArray,
			"The argument to $reverseArray must be an array, but was of type: %s", v.Type)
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
		return fail(mongoerr.SliceSecondNotNumber,
			"Second argument to $slice must be a numeric value, but is of type: %s", first.Type)
	case !ok:
		return fail(mongoerr.SliceSecondNotInt32,
			"Second argument to $slice can't be represented as a 32-bit integer: %s", shortFloat(number.Float(first)))
	case len(args) == 2:
		return Subarray(array.Doc(), min(n, 0), max(n, -n)), nil
	}
	switch count, ok := asInt32(args[2]); {
	case args[2].Nullish():
		return null()
	case !args[2].IsNumber():
		return fail(mongoerr.SliceThirdNotNumber,
			"Third argument to $slice must be numeric, but is of type: %s", args[2].Type)
	case !ok:
		return fail(mongoerr.SliceThirdNotInt32,
			"Third argument to $slice can't be represented as a 32-bit integer: %s", shortFloat(number.Float(args[2])))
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

func parseZip(c *compiler, op string, arg value) Expr {
	specs := c.arguments(op, arg, signature{
		notObject: template{mongoerr.ZipNotObject, onlyObjectFound},
		unknown:   template{mongoerr.ZipUnknownArgument, unknownArgument},
		params:    []param{{name: "inputs"}, {name: "defaults"}, {name: "useLongestLength"}},
	})
	inputs, defaults, longest := specs[0], specs[1], specs[2]
	switch {
	case !inputs.Missing() && !isArray(inputs):
		return c.failf(mongoerr.ZipInputsNotArray, "inputs must be an array of expressions, found %s", inputs.Type)
	case !defaults.Missing() && !isArray(defaults):
		return c.failf(mongoerr.ZipDefaultsNotArray,
			"defaults must be an array of expressions, found %s", defaults.Type)
	case !longest.Missing() && longest.Type != rawbson.TypeBool:
		return c.failf(mongoerr.ZipLongestNotBool, "useLongestLength must be a bool, found %s", longest.Type)
	case inputs.Doc().IsEmpty():
		return c.failf(mongoerr.ZipMissingInputs, "$zip requires at least one input array")
	case !defaults.Doc().IsEmpty() && !longest.Truthy():
		return c.failf(mongoerr.ZipDefaultsWithoutLongest, "cannot specify defaults unless useLongestLength is true")
	case !defaults.Doc().IsEmpty() && defaults.Doc().Len() != inputs.Doc().Len():
		return c.failf(mongoerr.ZipDefaultsWrongLength, "defaults and inputs must have the same length")
	}
	operands := c.compileEach(append(inputs.Doc().Values(), defaults.Doc().Values()...)...)
	count, useLongest := inputs.Doc().Len(), longest.Truthy()
	n := c.newCall(func(args []value) (value, error) { return zip(args[:count], args[count:], useLongest) }, operands)
	n.stopAtNull = count
	return n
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
