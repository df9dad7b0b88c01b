package expr

import "slices"

// A regrouping says which constant operands of an operator mongod combines in advance. That
// shows in how a sum is rounded, and in whether a null or a wrong operand comes first.
type regrouping int

// With the last two, an operand that has the same operator gives way to its own operands.
const (
	leftToRight regrouping = iota // those at the start
	associative                   // any that are next to each other
	commutative                   // all, and they go last
)

// apply returns what build makes of the regrouped operands of op.
func (r regrouping) apply(c *compiler, op string, operands []Expr, build func([]Expr) Expr) Expr {
	if c.scope.lazy || allConstant(operands) || len(operands) == 1 {
		return build(operands)
	}
	if r == leftToRight {
		if i := slices.IndexFunc(operands, varies); i > 1 {
			operands = append([]Expr{build(operands[:i])}, operands[i:]...)
		}
		return build(operands)
	}
	e := build(r.combineConstants(flatten(op, operands), build))
	if n, ok := e.(*call); ok {
		n.operator = op
	}
	return e
}

func flatten(op string, operands []Expr) (flat []Expr) {
	for _, e := range operands {
		if n, ok := e.(*call); ok && n.operator == op {
			flat = append(flat, n.operands...)
		} else {
			flat = append(flat, e)
		}
	}
	return flat
}

func (r regrouping) combineConstants(operands []Expr, build func([]Expr) Expr) []Expr {
	var grouped, constants []Expr
	flush := func() {
		if len(constants) > 1 {
			constants = []Expr{build(constants)}
		}
		grouped = append(grouped, constants...)
		constants = nil
	}
	for _, e := range operands {
		if !varies(e) {
			constants = append(constants, e)
			continue
		}
		if r == associative {
			flush()
		}
		grouped = append(grouped, e)
	}
	flush()
	return grouped
}

// asWritten parses an operator in which mongod evaluates nothing in advance. So
// it is never a constant, and a fault in it shows only if evaluation reaches that.
func asWritten(parse parser) parser {
	return func(c *compiler, op string, arg value) Expr {
		scope, foldErr := c.scope, c.foldErr
		c.scope = scope.Lazy()
		e := parse(c, op, arg)
		c.scope, c.foldErr = scope, foldErr
		if _, isConstant := Constant(e); isConstant {
			return evalFunc(e.Eval)
		}
		return e
	}
}
