package expr

import (
	"github.com/dozen/dozen/internal/mongoerr"
	"github.com/dozen/dozen/internal/rawbson"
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
	// stopAtNull ends the arguments at the first that is nullish, so that
	// errors in the later operands go unseen.
	stopAtNull bool
}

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
		if n.args[i], err = n.meter.eval(e, root); err != nil {
			return value{}, err
		}
		if n.stopAtNull && n.args[i].Nullish() {
			return n.apply(n.args[:i+1])
		}
	}
	return n.apply(n.args)
}

// counted compiles from least to most operands.
func (c *compiler) counted(op string, arg value, least, most int) ([]Expr, error) {
	operands, err := c.operands(arg)
	switch n := len(operands); {
	case err != nil:
		return nil, err
	case least == most && n != least:
		return nil, mongoerr.New(16020, "Expression %s takes exactly %d arguments. %d were passed in.", op, least, n)
	case n < least || n > most:
		return nil, mongoerr.New(28667, "Expression %s takes at least %d arguments, and at most %d, but %d were passed in.", op, least, most, n)
	}
	return operands, nil
}

// ranged parses an operator of from least to most operands.
func ranged(least, most int, f function) parser {
	return func(c *compiler, op string, arg value) (Expr, error) {
		operands, err := c.counted(op, arg, least, most)
		if err != nil {
			return nil, err
		}
		return c.call(f, operands...), nil
	}
}

func unary(f func(value) (value, error)) parser {
	return ranged(1, 1, func(args []value) (value, error) { return f(args[0]) })
}

func binary(f func(a, b value) (value, error)) parser {
	return ranged(2, 2, func(args []value) (value, error) { return f(args[0], args[1]) })
}
