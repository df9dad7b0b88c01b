package expr

import (
	"errors"
	"math"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A function computes an operator from the values of its operands. It may
// reorder the slice, and must not keep it.
type function func(args []value) (value, error)

// A call evaluates its operands in order and applies a function to them.
type call struct {
	apply    function
	operands []Expr // nil for one that was left out, whose value is missing
	args     []value
	meter    *meter
	operator string // if it is associative; see [regrouping]
	// If one of the first stopAtNull operands is nullish, the rest are taken
	// for missing, so that their errors go unseen.
	stopAtNull int
	// These, unless nil, stand in when apply gives errNullInput or a ConversionFailure.
	onNull, onError Expr
}

// errNullInput is how a function asks for the value of onNull, or else null.
var errNullInput = errors.New("null input")

func (c *compiler) newCall(f function, operands []Expr) *call {
	return &call{apply: f, operands: operands, args: make([]value, len(operands)), meter: c.meter}
}

func (c *compiler) call(f function, operands ...Expr) Expr {
	return c.fold(c.newCall(f, operands), operands...)
}

func (n *call) Eval(root rawbson.Doc) (value, error) {
	defer n.meter.release(n.meter.held)
	defer clear(n.args)
	for i, e := range n.operands {
		if e == nil {
			continue
		}
		var err error
		n.args[i], err = n.meter.eval(e, root)
		if err != nil {
			return value{}, err
		}
		if i < n.stopAtNull && n.args[i].Nullish() {
			break
		}
	}
	v, err := n.apply(n.args)
	if err != nil {
		return n.fallBack(err, root)
	}
	return v, nil
}

func (n *call) fallBack(err error, root rawbson.Doc) (value, error) {
	switch isNull := errors.Is(err, errNullInput); {
	case isNull && n.onNull != nil:
		return n.onNull.Eval(root)
	case isNull:
		return null()
	case n.onError != nil && mongoerr.Is(err, mongoerr.ConversionFailure):
		return n.onError.Eval(root)
	}
	return value{}, err
}

// counted compiles from least to most operands. Even after an error it returns at least that many.
func (c *compiler) counted(op string, arg value, least, most int) []Expr {
	operands := c.operands(arg)
	switch n := len(operands); {
	case least <= n && n <= most:
		return operands
	case least == most:
		c.failf(mongoerr.WrongArgumentCount,
			"Expression %s takes exactly %d arguments. %d were passed in.", op, least, n)
	default:
		c.failf(mongoerr.ArgumentCountOutOfRange,
			"Expression %s takes at least %d arguments, and at most %d, but %d were passed in.", op, least, most, n)
	}
	return make([]Expr, least)
}

// ranged parses an operator of from least to most operands. The checks are for
// [compiler.precheck], and get each operand's index.
func ranged(least, most int, f function, checks ...func(i int, v value) error) parser {
	return func(c *compiler, op string, arg value) Expr {
		operands := c.counted(op, arg, least, most)
		e := c.call(f, operands...)
		for _, check := range checks {
			c.precheck(operands, check)
		}
		return e
	}
}

func unary(f func(value) (value, error)) parser {
	return ranged(1, 1, func(args []value) (value, error) { return f(args[0]) })
}

func binary(f func(a, b value) (value, error)) parser {
	return ranged(2, 2, func(args []value) (value, error) { return f(args[0], args[1]) })
}

// collated parses an operator that compares values, with the parser that build makes for the collation.
func collated(build func(*collation.Collation) parser) parser {
	return func(c *compiler, op string, arg value) Expr { return build(c.scope.collation)(c, op, arg) }
}

// variadic parses an operator of any number of operands.
func variadic(f function) parser { return ranged(0, math.MaxInt, f) }

// untilNull is like variadic, but evaluates no operand after a nullish one.
func untilNull(regroup regrouping, f function) parser {
	return func(c *compiler, op string, arg value) Expr {
		build := func(operands []Expr) Expr {
			n := c.newCall(f, operands)
			n.stopAtNull = len(operands)
			return c.fold(n, operands...)
		}
		return regroup.apply(c, op, c.operands(arg), build)
	}
}

// reordered is like variadic, for an operator that mongod takes to be commutative.
func reordered(f function) parser {
	return func(c *compiler, op string, arg value) Expr {
		return commutative.apply(c, op, c.operands(arg), func(operands []Expr) Expr { return c.call(f, operands...) })
	}
}

// unlessNull makes a call evaluate its other operands only if the first is not nullish.
func unlessNull(parse parser) parser {
	return func(c *compiler, op string, arg value) Expr {
		e := parse(c, op, arg)
		if n, ok := e.(*call); ok {
			n.stopAtNull = 1
		}
		return e
	}
}

// nullable parses an operator of one operand that is null if that is nullish.
func nullable(f func(value) (value, error)) parser {
	return unary(func(v value) (value, error) {
		if v.Nullish() {
			return null()
		}
		return f(v)
	})
}

func anyNullish(args ...value) bool { return slices.ContainsFunc(args, value.Nullish) }

// asInt32 returns a number of any type that is exactly an int32.
func asInt32(v value) (int, bool) {
	n, ok := v.AsInt64()
	return int(n), ok && n == int64(int32(n))
}
