package expr

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A compiler compiles one expression. It keeps its first error and from then on
// compiles everything to a placeholder, so a parser need not check each step.
type compiler struct {
	parsers   map[string]parser // the table of operators, to which a parser cannot refer by name
	scope     *Scope
	meter     *meter
	readsRoot bool
	reads     []Expr // the variables that the parts compiled so far can read
	parseErr  error
	foldErr   error // the first from evaluating a constant part
}

func newCompiler(s *Scope) *compiler {
	return &compiler{parsers: operators(), scope: s, meter: &meter{check: s.check}}
}

// fail records an error in parsing, and returns a placeholder that is never evaluated.
func (c *compiler) fail(err error) Expr {
	c.parseErr = cmp.Or(c.parseErr, err)
	return &constant{}
}

// failf is like fail, with the arguments of [mongoerr.New].
func (c *compiler) failf(code mongoerr.Code, format string, args ...any) Expr {
	return c.fail(mongoerr.New(code, format, args...))
}

// err returns the error of a whole compilation. mongod parses everything
// before it evaluates anything, so an error in parsing comes first.
func (c *compiler) err() error {
	if c.parseErr != nil || c.scope.lazy {
		return c.parseErr
	}
	return c.foldErr
}

func (c *compiler) compile(spec value) Expr {
	switch {
	case c.parseErr != nil:
		return &constant{}
	case IsPath(spec):
		return c.path(spec.Text())
	case isArray(spec):
		return c.call(arrayOf, c.operands(spec)...)
	case IsOperator(spec):
		earlier := len(c.reads)
		e := c.operator(spec.Doc())
		if !varies(e) {
			c.reads = c.reads[:earlier]
		}
		return e
	case isDocument(spec):
		return c.document(spec.Doc())
	}
	return &constant{spec.Clone()}
}

// operands compiles a list of operands, or one that stands without brackets.
func (c *compiler) operands(spec value) []Expr {
	if isArray(spec) {
		return c.compileEach(spec.Doc().Values()...)
	}
	return c.compileEach(spec)
}

// compileEach gives nil for a spec that is missing.
func (c *compiler) compileEach(specs ...value) []Expr {
	operands := make([]Expr, len(specs))
	for i, spec := range specs {
		if !spec.Missing() {
			operands[i] = c.compile(spec)
		}
	}
	return operands
}

func (c *compiler) document(spec rawbson.Doc) Expr {
	var names [][]byte
	var fields []Expr
	seen := map[string]bool{}
	for name, v := range spec.All() {
		if err := CheckFieldName(string(name)); err != nil {
			return c.fail(err)
		}
		if seen[string(name)] {
			return c.failf(mongoerr.RepeatedFieldName, "duplicate field name specified in object literal: %s", spec)
		}
		seen[string(name)] = true
		names = append(names, bytes.Clone(name))
		fields = append(fields, c.compile(v))
	}
	return c.call(func(values []value) (value, error) {
		b := newDocument()
		for i, v := range values {
			b.set(names[i], v)
		}
		return b.finish()
	}, fields...)
}

func (c *compiler) operator(spec rawbson.Doc) Expr {
	op := string(spec.First().Name)
	switch parse := c.parsers[op]; {
	case spec.Len() != 1:
		return c.failf(mongoerr.ExpressionNotOneField,
			"An object representing an expression must have exactly one field: %s", spec)
	case parse != nil:
		return parse(c, op, spec.First().Value)
	case slices.Contains(strings.Fields(unsupportedOperators), op):
		return c.fail(mongoerr.Unsupported("the expression %s", op))
	}
	return c.failf(mongoerr.InvalidPipelineOperator, "Unrecognized expression '%s'", op)
}

// fold returns the value of e as a constant if all its operands are constants,
// and otherwise e.
func (c *compiler) fold(e Expr, operands ...Expr) Expr {
	if c.parseErr != nil || c.foldErr != nil || !allConstant(operands) {
		return e
	}
	v, err := c.meter.eval(e, nil) // held for as long as the expression lives
	if err != nil {
		c.failFold(err)
		return e
	}
	return &constant{v}
}

func (c *compiler) failFold(err error) { c.foldErr = cmp.Or(c.foldErr, err) }

// precheck finds fault with constant operands at once, as mongod does for a few
// operators, even though the operator cannot be folded.
func (c *compiler) precheck(operands []Expr, check func(i int, v value) error) {
	for i, operand := range operands {
		if v, ok := Constant(operand); ok {
			c.failFold(check(i, v))
		}
	}
}

// varies takes an operand that was left out, which is nil, for a constant.
func varies(e Expr) bool {
	_, ok := Constant(e)
	return !ok && e != nil
}

func allConstant(operands []Expr) bool { return !slices.ContainsFunc(operands, varies) }
