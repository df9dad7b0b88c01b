package expr

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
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
	case "$cmp":
		return binary(func(a, b value) (value, error) { return rawbson.Int32(int32(sortkey.Compare(a, b))), nil })
	case "$and":
		return junction(false)
	case "$or":
		return junction(true)
	case "$cond":
		return parseCond
	case "$ifNull":
		return parseIfNull
	case "$switch":
		return parseSwitch
	case "$not":
		return unary(func(v value) (value, error) { return rawbson.Bool(!v.Truthy()), nil })
	}
	return nil
}

func comparison(holds func(int) bool) parser {
	return binary(func(a, b value) (value, error) { return rawbson.Bool(holds(sortkey.Compare(a, b))), nil })
}

// junction parses $and or $or, of which one operand with the deciding truth gives the result.
func junction(deciding bool) parser {
	return func(c *compiler, _ string, arg value) (Expr, error) {
		operands, err := c.operands(arg)
		if err != nil {
			return nil, err
		}
		if !c.scope.lazy && slices.ContainsFunc(operands, func(e Expr) bool { return always(e, deciding) }) {
			return &constant{rawbson.Bool(deciding)}, nil
		}
		return c.fold(evalFunc(func(root rawbson.Doc) (value, error) {
			for _, e := range operands {
				if v, err := e.Eval(root); err != nil || v.Truthy() == deciding {
					return rawbson.Bool(deciding), err
				}
			}
			return rawbson.Bool(!deciding), nil
		}), operands...), nil
	}
}

// always reports whether e is a constant with the given truth.
func always(e Expr, truth bool) bool {
	v, ok := Constant(e)
	return ok && v.Truthy() == truth
}

// A choice is $cond or $switch.
type choice struct {
	branches  []branch
	otherwise Expr // may be nil
}

type branch struct{ when, then Expr }

func (n *choice) Eval(root rawbson.Doc) (value, error) {
	for _, b := range n.branches {
		v, err := b.when.Eval(root)
		if err != nil {
			return value{}, err
		}
		if v.Truthy() {
			return b.then.Eval(root)
		}
	}
	if n.otherwise == nil {
		return fail(mongoerr.SwitchNoMatch, "$switch could not find a matching branch for an input, and no default was specified.")
	}
	return n.otherwise.Eval(root)
}

func parseCond(c *compiler, op string, arg value) (Expr, error) {
	var operands []Expr
	var err error
	if arg.Type == rawbson.TypeDocument {
		operands, err = c.named(op, arg, signature{
			unknown: refusal{mongoerr.CondUnknownArgument, unrecognizedParameter}, missing: missingParameter,
			params: []param{{"if", mongoerr.CondMissingIf}, {"then", mongoerr.CondMissingThen}, {"else", mongoerr.CondMissingElse}},
		})
	} else {
		operands, err = c.counted(op, arg, 3, 3)
	}
	if err != nil {
		return nil, err
	}
	return c.fold(&choice{[]branch{{operands[0], operands[1]}}, operands[2]}, operands...), nil
}

func parseSwitch(c *compiler, op string, arg value) (Expr, error) {
	specs, err := signature{
		notObject: refusal{mongoerr.SwitchNotObject, requiresObject}, unknown: refusal{mongoerr.SwitchUnknownArgument, unknownArgument},
		params: []param{{name: "branches"}, {name: "default"}},
	}.read(op, arg)
	if err != nil {
		return nil, err
	}
	if !specs[0].Missing() && specs[0].Type != rawbson.TypeArray {
		return nil, mongoerr.New(mongoerr.SwitchBranchesNotArray, "$switch expected an array for 'branches', found: %s", specs[0].Type)
	}
	var n choice
	for _, spec := range specs[0].Doc().All() {
		if err := n.addBranch(c, spec); err != nil {
			return nil, err
		}
	}
	otherwise, err := c.compileEach(specs[1])
	if err != nil {
		return nil, err
	}
	n.otherwise = otherwise[0]
	switch {
	case specs[0].Doc().IsEmpty():
		return nil, mongoerr.New(mongoerr.SwitchMissingBranches, "$switch requires at least one branch")
	case len(n.branches) == 0 && n.otherwise == nil:
		c.failFold(mongoerr.New(mongoerr.SwitchNeverMatches, "Cannot execute a switch statement where all the cases evaluate to false without a default"))
	case len(n.branches) == 0:
		return n.otherwise, nil
	case always(n.branches[0].when, true):
		return n.branches[0].then, nil
	}
	return &n, nil
}

// addBranch drops a branch that can never be taken, with the errors of its constant parts.
func (n *choice) addBranch(c *compiler, spec value) error {
	specs, err := signature{
		notObject: refusal{mongoerr.BranchNotObject, "$switch expected each branch to be an object, found: {type}"},
		unknown:   refusal{mongoerr.BranchUnknownArgument, "$switch found an unknown argument to a branch: {name}"},
		missing:   "$switch requires each branch have a '{name}' expression",
		params:    []param{{"case", mongoerr.BranchMissingCase}, {"then", mongoerr.BranchMissingThen}},
	}.read("$switch", spec)
	if err != nil {
		return err
	}
	earlier := c.foldErr
	operands, err := c.compileEach(specs...)
	if err != nil {
		return err
	}
	if last := len(n.branches) - 1; always(operands[0], false) || last >= 0 && always(n.branches[last].when, true) {
		c.foldErr = earlier
	} else {
		n.branches = append(n.branches, branch{operands[0], operands[1]})
	}
	return nil
}

func parseIfNull(c *compiler, _ string, arg value) (Expr, error) {
	operands, err := c.operands(arg)
	if err != nil {
		return nil, err
	}
	if len(operands) < 2 {
		return nil, mongoerr.New(mongoerr.IfNullTooFewArguments, "$ifNull needs at least two arguments, had: %d", len(operands))
	}
	if v, ok := Constant(operands[0]); ok && !v.Nullish() {
		return operands[0], nil
	}
	return c.fold(evalFunc(func(root rawbson.Doc) (v value, err error) {
		for _, e := range operands {
			if v, err = e.Eval(root); err != nil || !v.Nullish() {
				break
			}
		}
		return v, err
	}), operands...), nil
}
