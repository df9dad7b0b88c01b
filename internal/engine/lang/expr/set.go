package expr

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

// A setAlgebra has the functions of the set operators.
type setAlgebra struct {
	check *interrupt.Checker
	order *collation.Collation
}

// onSets parses a set operator.
func onSets(shape func(function) parser, f func(setAlgebra, []value) (value, error)) parser {
	return func(c *compiler, op string, arg value) Expr {
		m := setAlgebra{c.meter.check, c.scope.collation}
		return shape(func(args []value) (value, error) { return f(m, args) })(c, op, arg)
	}
}

func subsetOperands(f function) parser {
	return ranged(2, 2, f, func(i int, v value) error {
		if i == 1 && !isArray(v) {
			return mongoerr.New(mongoerr.SetIsSubsetConstantNotArray, wantBothArrays, "$setIsSubset", "Second", v.Type)
		}
		return nil
	})
}

func commutativeOperands(f function) parser { return untilNull(commutative, f) }

func equalsOperands(f function) parser {
	return func(c *compiler, op string, arg value) Expr {
		operands := c.operands(arg)
		if len(operands) < 2 {
			return c.failf(mongoerr.SetEqualsTooFewArguments,
				"%s needs at least two arguments had: %d", op, len(operands))
		}
		c.precheck(operands, func(i int, v value) error {
			return wantEqualsOperand(mongoerr.SetEqualsConstantNotArray, i, v)
		})
		return c.newCall(f, operands) // mongod never folds it, so no branch that depends on it is dead.
	}
}

func wantEqualsOperand(code mongoerr.Code, i int, v value) error {
	if !isArray(v) {
		return mongoerr.New(code,
			"All operands of $setEquals must be arrays. %d-th argument is of type: %s", i+1, v.Type)
	}
	return nil
}

// A set is sorted, and has the first of each group of equal values.
type set []value

func (m setAlgebra) setOf(arrays ...value) (set, error) {
	var values []value
	for _, array := range arrays {
		for it := array.Doc().Iter(); it.Next(); {
			values = append(values, it.Value)
		}
	}
	err := interrupt.SortStable(m.check, values, m.order.Compare)
	return slices.CompactFunc(values, m.order.Equal), err
}

func (m setAlgebra) find(s set, v value) (int, bool) {
	return slices.BinarySearchFunc(s, v, m.order.Compare)
}

func (m setAlgebra) lacks(s set, v value) bool {
	_, found := m.find(s, v)
	return !found
}

// wantArrays checks that each operand is an array or nullish. If one is nullish it returns errNullInput.
func wantArrays(code mongoerr.Code, op string, args []value) (err error) {
	for _, v := range args {
		if v.Nullish() {
			err = errNullInput
		} else if !isArray(v) {
			return mongoerr.New(code, "All operands of %s must be arrays. One argument is of type: %s", op, v.Type)
		}
	}
	return err
}

func (m setAlgebra) union(args []value) (value, error) {
	if err := wantArrays(mongoerr.SetUnionNotArray, "$setUnion", args); err != nil {
		return value{}, err
	}
	s, err := m.setOf(args...)
	if err != nil {
		return value{}, err
	}
	return arrayOf(s)
}

func (m setAlgebra) intersection(args []value) (value, error) {
	if err := wantArrays(mongoerr.SetIntersectionNotArray, "$setIntersection", args); err != nil {
		return value{}, err
	}
	var common set
	for i, array := range args {
		s, err := m.setOf(array)
		if err != nil {
			return value{}, err
		}
		if i == 0 || len(s) < len(common) { // Of equal values, mongod keeps the smaller set's.
			common, s = s, common
		}
		if i > 0 {
			common = slices.DeleteFunc(common, func(v value) bool { return m.lacks(s, v) })
		}
	}
	return arrayOf(common)
}

const wantBothArrays = "both operands of %s must be arrays. %s argument is of type: %s"

func wantTwoArrays(op string, first, second mongoerr.Code, args []value) error {
	switch {
	case !isArray(args[0]):
		return mongoerr.New(first, wantBothArrays, op, "First", args[0].Type)
	case !isArray(args[1]):
		return mongoerr.New(second, wantBothArrays, op, "Second", args[1].Type)
	}
	return nil
}

// difference keeps the order of its first operand.
func (m setAlgebra) difference(args []value) (value, error) {
	if anyNullish(args...) {
		return null()
	}
	const first, second = mongoerr.SetDifferenceFirstNotArray, mongoerr.SetDifferenceSecondNotArray
	if err := wantTwoArrays("$setDifference", first, second, args); err != nil {
		return value{}, err
	}
	all, err := m.setOf(args...)
	if err != nil {
		return value{}, err
	}
	seen := make([]bool, len(all))
	b := newArray()
	for pass, array := range [...]value{args[1], args[0]} {
		for it := array.Doc().Iter(); b.err == nil && it.Next(); {
			i, _ := m.find(all, it.Value)
			b.err = m.check.Check()
			if pass == 1 && !seen[i] {
				b.push(it.Value)
			}
			seen[i] = true
		}
	}
	return b.finish()
}

func (m setAlgebra) isSubset(args []value) (value, error) {
	const first, second = mongoerr.SetIsSubsetFirstNotArray, mongoerr.SetIsSubsetSecondNotArray
	if err := wantTwoArrays("$setIsSubset", first, second, args); err != nil {
		return value{}, err
	}
	whole, err := m.setOf(args[1])
	for it := args[0].Doc().Iter(); err == nil && it.Next(); err = m.check.Check() {
		if m.lacks(whole, it.Value) {
			return rawbson.Bool(false), nil
		}
	}
	return rawbson.Bool(true), err
}

func (m setAlgebra) setEquals(args []value) (value, error) {
	var first set
	for i, array := range args {
		if err := wantEqualsOperand(mongoerr.SetEqualsNotArray, i, array); err != nil {
			return value{}, err
		}
		s, err := m.setOf(array)
		if i == 0 {
			first = s
		}
		if err != nil || !slices.EqualFunc(first, s, m.order.Equal) {
			return rawbson.Bool(false), err
		}
	}
	return rawbson.Bool(true), nil
}

// anyElementIs gives truth if an element of the array has that truth, and otherwise the opposite.
func anyElementIs(truth bool, code mongoerr.Code, op string) func(value) (value, error) {
	return func(array value) (value, error) {
		if !isArray(array) {
			return fail(code, "%s's argument must be an array, but is %s", op, array.Type)
		}
		for it := array.Doc().Iter(); it.Next(); {
			if it.Truthy() == truth {
				return rawbson.Bool(truth), nil
			}
		}
		return rawbson.Bool(!truth), nil
	}
}
