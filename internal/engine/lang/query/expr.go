package query

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// maxImpliedValues bounds how many values of $in one filter spells out for a planner.
const maxImpliedValues = 10_000

// expression parses {$expr: spec}.
func (p *parser) expression(dst []Condition, spec rawbson.Value) ([]Condition, error) {
	p.hasExpr = true
	if p.scope == nil {
		p.scope = expr.NewScope(nil)
	}
	e, err := expr.Compile(spec, p.scope)
	if err != nil {
		return nil, err
	}
	holds := func(doc rawbson.Value) (bool, error) {
		v, err := e.Eval(doc.Doc())
		return v.Truthy(), err
	}
	return append(p.implied(dst, spec), Condition{kind: kindDocument, Value: spec, test: holds}), nil
}

// implied appends what a planner can use of a valid expression: a condition for
// each comparison or $in of a field and a constant that must be true. These match
// every document, leaving the decision to the expression.
func (p *parser) implied(dst []Condition, spec rawbson.Value) []Condition {
	if !expr.IsOperator(spec) || spec.Doc().First().Type != rawbson.TypeArray {
		return dst
	}
	call := spec.Doc().First()
	switch operands := call.Doc().Values(); string(call.Name) {
	case "$and":
		for _, operand := range operands {
			dst = p.implied(dst, operand)
		}
	case "$eq":
		dst = p.compared(dst, operands, OpExprEq, OpExprEq)
	case "$gt", "$gte":
		dst = p.compared(dst, operands, OpExprGte, OpExprLte)
	case "$lt", "$lte":
		dst = p.compared(dst, operands, OpExprLte, OpExprGte)
	case "$in":
		path, list := p.fieldAndConstant(operands[0], operands[1])
		if list.Type != rawbson.TypeArray {
			break
		}
		p.impliedValues += list.Doc().Len()
		if p.impliedValues <= maxImpliedValues {
			dst = append(dst, exprIn(path, list.Doc().Values()))
		}
	}
	return dst
}

// compared appends op if the operands are a field and a constant, and mirrored if
// they are a constant and a field.
func (p *parser) compared(dst []Condition, operands []rawbson.Value, op, mirrored Op) []Condition {
	if path, v := p.fieldAndConstant(operands[0], operands[1]); !v.Missing() {
		return append(dst, forPlanner(op, path, v))
	}
	if path, v := p.fieldAndConstant(operands[1], operands[0]); !v.Missing() {
		return append(dst, forPlanner(mirrored, path, v))
	}
	return dst
}

// fieldAndConstant returns a missing value unless the first expression is a
// field's path and the second a constant.
func (p *parser) fieldAndConstant(field, constant rawbson.Value) (path string, v rawbson.Value) {
	// One that fails to compile is nil, which is neither.
	e, _ := expr.Compile(field, p.scope)
	path, ok := expr.FieldPath(e)
	if ok {
		e, _ = expr.Compile(constant, p.scope)
		v, _ = expr.Constant(e)
	}
	return path, v
}

func forPlanner(op Op, path string, v rawbson.Value) Condition {
	return Condition{Op: op, kind: kindAll, Path: path, Value: v}
}

func exprIn(path string, values []rawbson.Value) Condition {
	if len(values) == 0 { // Nothing matches, so any value will do.
		values = []rawbson.Value{rawbson.Bool(false)}
	}
	if len(values) == 1 {
		return forPlanner(OpExprEq, path, values[0])
	}
	branches := make([]Condition, len(values))
	for i, v := range values {
		branches[i] = forPlanner(OpExprEq, path, v)
	}
	return Condition{Op: OpOr, kind: kindAny, Children: branches}
}

// isExpr reports whether c is an $expr, whose Value is the expression.
func (c *Condition) isExpr() bool { return c.kind == kindDocument && !c.Value.Missing() }

// postponeExpr puts the children that have an $expr after the others, and
// reports whether c has one. As on mongod, the others then keep it from the
// documents on which it would fail, wherever it stands in the filter.
func (c *Condition) postponeExpr() bool {
	var early, late []Condition
	for _, child := range c.Children {
		if child.postponeExpr() {
			late = append(late, child)
		} else {
			early = append(early, child)
		}
	}
	copy(c.Children, append(early, late...))
	return c.isExpr() || late != nil
}
