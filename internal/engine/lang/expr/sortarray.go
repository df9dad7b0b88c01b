package expr

import (
	"math"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

func parseSortArray(c *compiler, op string, arg value) Expr {
	specs := c.arguments(op, arg, signature{
		notObject: template{mongoerr.SortArrayNotObject, requiresObject},
		unknown:   template{mongoerr.SortArrayUnknownArgument, unknownArgument},
		missing:   requiresSpecified,
		params:    []param{{"input", mongoerr.SortArrayMissingInput}, {"sortBy", mongoerr.SortArrayMissingSortBy}},
	})
	input, sortBy := c.compile(specs[0]), specs[1]
	order, err := ParseElementOrder(sortBy)
	switch {
	case err == nil:
	case sortBy.IsNumber():
		return c.failf(mongoerr.SortArrayOrderNotOne, "%v", err)
	case !isDocument(sortBy):
		return c.failf(mongoerr.SortArraySortByWrongType, "%v", err)
	default:
		return c.failf(mongoerr.SortArrayPatternInvalid, "BadValue: %v", err)
	}
	scope := c.scope
	return c.newCall(func(args []value) (value, error) {
		switch {
		case args[0].Nullish():
			return null()
		case !isArray(args[0]):
			return fail(mongoerr.SortArrayInputNotArray,
				"The input argument to $sortArray must be an array, but was of type: %s", args[0].Type)
		}
		elements := args[0].Doc().Values()
		if err := order.Sort(elements, scope); err != nil {
			return value{}, err
		}
		return arrayOf(elements)
	}, []Expr{input})
}

// An ElementOrder is the order of $sortArray, and of the $sort in $push. Unlike
// a query's sort, it takes an array as one value.
type ElementOrder []sortField

type sortField struct {
	names     []string // none for the element itself
	direction int      // 1 or -1
}

// ParseElementOrder reads 1, -1 or a document such as {a: 1, "b.c": -1}.
func ParseElementOrder(spec rawbson.Value) (ElementOrder, error) {
	bad := func(format string, args ...any) error { return mongoerr.New(mongoerr.BadValue, format, args...) }
	switch direction := number.Float(spec); {
	case math.Abs(direction) == 1:
		return ElementOrder{{direction: int(direction)}}, nil
	case spec.IsNumber():
		return nil, bad("The $sort element value must be either 1 or -1")
	case !isDocument(spec):
		return nil, bad("The $sort is invalid: use 1/-1 to sort the whole element, or {field:1/-1} to sort " +
			"embedded fields")
	case spec.Doc().IsEmpty():
		return nil, bad("The sort pattern is empty when it should be a set of fields.")
	}
	var order ElementOrder
	for name, v := range spec.Doc().All() {
		names, direction := strings.Split(string(name), "."), number.Float(v)
		switch {
		case math.Abs(direction) != 1:
			return nil, bad("The sort element value must be either 1 or -1")
		case len(name) == 0:
			return nil, bad("The sort field cannot be empty")
		case slices.Contains(names, ""):
			return nil, bad("The sort field is a dotted field but has an empty part: %s", name)
		}
		order = append(order, sortField{names, int(direction)})
	}
	return order, nil
}

// Sort sorts values stably under the collation of the scope, unless it is interrupted.
func (order ElementOrder) Sort(values []rawbson.Value, scope *Scope) error {
	return interrupt.SortStable(scope.Checker(), values, func(a, b value) int {
		for _, f := range order {
			if c := scope.Collation().Compare(f.of(a), f.of(b)); c != 0 {
				return c * f.direction
			}
		}
		return 0
	})
}

// of returns what an element is sorted by, which is null if it lacks the field.
func (f sortField) of(v value) value {
	for i, name := range f.names {
		if !isDocument(v) && (i == 0 || !isArray(v)) {
			return rawbson.Null()
		}
		v = v.Doc().Get(name)
	}
	return v.OrNull()
}
