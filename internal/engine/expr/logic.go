package expr

import (
	"github.com/dozen/dozen/internal/rawbson"
	"github.com/dozen/dozen/internal/sortkey"
)

// logicOperator has the comparison, boolean and conditional operators.
func logicOperator(op string) parser {
	switch op {
	case "$eq":
		return comparison(func(c int) bool { return c == 0 })
	case "$ne":
		return comparison(func(c int) bool { return c != 0 })
	case "$gt":
		return comparison(func(c int) bool { return c > 0 })
	case "$gte":
		return comparison(func(c int) bool { return c >= 0 })
	case "$lt":
		return comparison(func(c int) bool { return c < 0 })
	case "$lte":
		return comparison(func(c int) bool { return c <= 0 })
	case "$not":
		return unary(func(v value) (value, error) { return rawbson.Bool(!v.Truthy()), nil })
	case "$literal", "$const":
		return func(_ *compiler, _ string, arg value) (Expr, error) { return &constant{arg.Clone()}, nil }
	}
	return nil
}

func comparison(holds func(int) bool) parser {
	return binary(func(a, b value) (value, error) { return rawbson.Bool(holds(sortkey.Compare(a, b))), nil })
}
