package expr

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A compiler compiles one expression.
type compiler struct {
	scope     *Scope
	meter     *meter
	readsRoot bool
	foldErr   error // the first from evaluating a constant part
}

func newCompiler(s *Scope) *compiler { return &compiler{scope: s, meter: &meter{check: s.check}} }

// finish returns the error of a whole compilation. mongod parses everything
// before it evaluates anything, so an error in parsing comes first.
func (c *compiler) finish(parseErr error) error {
	if parseErr != nil || c.scope.lazy {
		return parseErr
	}
	return c.foldErr
}

func (c *compiler) compile(spec value) (Expr, error) {
	switch spec.Type {
	case rawbson.TypeString:
		if rawbson.HasDollar(spec.TextBytes()) {
			return c.path(spec.Text())
		}
	case rawbson.TypeArray:
		elements, err := c.operands(spec)
		if err != nil {
			return nil, err
		}
		return c.call(arrayOf, elements...), nil
	case rawbson.TypeDocument:
		if IsOperator(spec) {
			return c.operator(spec.Doc())
		}
		return c.document(spec.Doc())
	}
	return &constant{spec.Clone()}, nil
}

// operands compiles a list of operands, or one that stands without brackets.
func (c *compiler) operands(spec value) ([]Expr, error) {
	specs := []value{spec}
	if spec.Type == rawbson.TypeArray {
		specs = spec.Doc().Values()
	}
	return c.compileEach(specs...)
}

// compileEach gives nil for a spec that is missing.
func (c *compiler) compileEach(specs ...value) ([]Expr, error) {
	operands := make([]Expr, len(specs))
	for i, spec := range specs {
		if spec.Missing() {
			continue
		}
		var err error
		if operands[i], err = c.compile(spec); err != nil {
			return nil, err
		}
	}
	return operands, nil
}

func (c *compiler) document(spec rawbson.Doc) (Expr, error) {
	var names [][]byte
	var fields []Expr
	seen := map[string]bool{}
	for name, v := range spec.All() {
		if err := CheckFieldName(string(name)); err != nil {
			return nil, err
		}
		if seen[string(name)] {
			return nil, mongoerr.New(mongoerr.RepeatedFieldName, "duplicate field name specified in object literal: %s", spec)
		}
		seen[string(name)] = true
		e, err := c.compile(v)
		if err != nil {
			return nil, err
		}
		names, fields = append(names, bytes.Clone(name)), append(fields, e)
	}
	return c.call(func(values []value) (value, error) {
		b := newDocument()
		for i, v := range values {
			b.set(names[i], v)
		}
		return b.finish()
	}, fields...), nil
}

func isLiteral(op string) bool { return op == "$literal" || op == "$const" }

// A parser compiles the operator {op: arg}.
type parser func(c *compiler, op string, arg value) (Expr, error)

func (c *compiler) operator(spec rawbson.Doc) (Expr, error) {
	if spec.Len() != 1 {
		return nil, mongoerr.New(mongoerr.ExpressionNotOneField, "An object representing an expression must have exactly one field: %s", spec)
	}
	first := spec.First()
	op := string(first.Name)
	if isLiteral(op) {
		return &constant{first.Clone()}, nil
	}
	for _, family := range [...]func(string) parser{
		logicOperator, arithmeticOperator, bindingOperator, stringOperator, arrayOperator, setOperator,
		objectOperator, dateOperator, typeOperator, summaryOperator, trigonometryOperator,
	} {
		if parse := family(op); parse != nil {
			return parse(c, op, first.Value)
		}
	}
	if unsupported(op) {
		return nil, mongoerr.Unsupported("the expression %s", op)
	}
	return nil, mongoerr.New(mongoerr.InvalidPipelineOperator, "Unrecognized expression '%s'", op)
}

// unsupported reports whether op is an operator of MongoDB that dozen lacks.
func unsupported(op string) bool {
	switch op {
	case "$function", "$meta", "$toHashedIndexKey":
		return true
	case "$toUUID", "$toArray", "$toObject", "$subtype", "$createObjectId", "$createUUID", "$currentDate", "$sigmoid",
		"$hash", "$hexHash", "$serializeEJSON", "$deserializeEJSON", "$top", "$topN", "$bottom", "$bottomN",
		"$similarityCosine", "$similarityDotProduct", "$similarityEuclidean",
		"$encStrContains", "$encStrEndsWith", "$encStrNormalizedEq", "$encStrStartsWith":
		return true // These came after 7.0.
	}
	return false
}

// fold returns the value of e as a constant if all its operands are constants,
// and otherwise e.
func (c *compiler) fold(e Expr, operands ...Expr) Expr {
	if c.foldErr != nil || !allConstant(operands) {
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

// precheck finds fault with a constant operand at once, as mongod does with a
// few, even though the operator cannot be folded.
func (c *compiler) precheck(operand Expr, check func(value) error) {
	if v, ok := Constant(operand); ok {
		c.failFold(check(v))
	}
}

// varies takes an operand that was left out, which is nil, for a constant.
func varies(e Expr) bool {
	_, ok := Constant(e)
	return !ok && e != nil
}

func allConstant(operands []Expr) bool { return !slices.ContainsFunc(operands, varies) }
