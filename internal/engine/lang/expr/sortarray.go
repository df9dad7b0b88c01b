package expr

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

// A sortField is one part of the sortBy of $sortArray.
type sortField struct {
	names     []string // none for the value itself
	direction int      // 1 or -1
}

func directionOf(v value) (direction int, ok bool) {
	f := number.Float(v)
	return int(f), f == 1 || f == -1
}

func parseSortArray(c *compiler, op string, arg value) (Expr, error) {
	specs, err := signature{
		refusal{mongoerr.SortArrayNotObject, requiresObject}, refusal{mongoerr.SortArrayUnknownArgument, unknownArgument}, requiresSpecified,
		[]param{{"input", mongoerr.SortArrayMissingInput}, {"sortBy", mongoerr.SortArrayMissingSortBy}},
	}.read(op, arg)
	if err != nil {
		return nil, err
	}
	input, err := c.compile(specs[0])
	if err != nil {
		return nil, err
	}
	fields, err := arraySortFields(specs[1])
	if err != nil {
		return nil, err
	}
	m := c.meter
	return c.newCall(func(args []value) (value, error) {
		switch {
		case args[0].Nullish():
			return null()
		case !isArray(args[0]):
			return fail(mongoerr.SortArrayInputNotArray, "The input argument to $sortArray must be an array, but was of type: %s", args[0].Type)
		}
		elements := args[0].Doc().Values()
		if err := m.sort(elements, func(a, b value) int { return compareElements(fields, a, b) }); err != nil {
			return value{}, err
		}
		return arrayOf(elements)
	}, []Expr{input}), nil
}

func arraySortFields(sortBy value) ([]sortField, error) {
	switch direction, ok := directionOf(sortBy); {
	case ok:
		return []sortField{{direction: direction}}, nil
	case sortBy.IsNumber():
		return nil, mongoerr.New(mongoerr.SortArrayOrderNotOne, "The $sort element value must be either 1 or -1")
	case sortBy.Type != rawbson.TypeDocument:
		return nil, mongoerr.New(mongoerr.SortArraySortByWrongType, "The $sort is invalid: use 1/-1 to sort the whole element, or {field:1/-1} to sort embedded fields")
	case sortBy.Doc().IsEmpty():
		return nil, mongoerr.New(mongoerr.SortArrayPatternInvalid, "BadValue: The sort pattern is empty when it should be a set of fields.")
	}
	var fields []sortField
	for name, v := range sortBy.Doc().All() {
		names := strings.Split(string(name), ".")
		direction, ok := directionOf(v)
		switch {
		case !ok:
			return nil, mongoerr.New(mongoerr.SortArrayPatternInvalid, "BadValue: The sort element value must be either 1 or -1")
		case len(name) == 0:
			return nil, mongoerr.New(mongoerr.SortArrayPatternInvalid, "BadValue: The sort field cannot be empty")
		case slices.Contains(names, ""):
			return nil, mongoerr.New(mongoerr.SortArrayPatternInvalid, "BadValue: The sort field is a dotted field but has an empty part: %s", name)
		}
		fields = append(fields, sortField{names, direction})
	}
	return fields, nil
}

func compareElements(fields []sortField, a, b value) int {
	for _, f := range fields {
		if c := sortkey.Compare(f.ofElement(a), f.ofElement(b)); c != 0 {
			return c * f.direction
		}
	}
	return 0
}

// ofElement returns what $sortArray sorts v by. It takes an array whole, or by index.
func (f sortField) ofElement(v value) value {
	for i, name := range f.names {
		if v.Type != rawbson.TypeDocument && (i == 0 || !isArray(v)) {
			return rawbson.Null()
		}
		v = v.Doc().Get(name)
	}
	return v.OrNull()
}
