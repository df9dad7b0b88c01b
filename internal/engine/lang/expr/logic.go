package expr

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

func comparison(holds func(int) bool) parser {
	return collated(func(order *collation.Collation) parser {
		return binary(func(a, b value) (value, error) { return rawbson.Bool(holds(order.Compare(a, b))), nil })
	})
}

func threeWayComparison(order *collation.Collation) parser {
	return binary(func(a, b value) (value, error) { return rawbson.Int32(int32(order.Compare(a, b))), nil })
}

// shortCircuit parses $and or $or. One operand with the deciding truth gives the result.
func shortCircuit(deciding bool) parser {
	return func(c *compiler, _ string, arg value) Expr {
		operands := c.operands(arg)
		if !c.scope.lazy && slices.ContainsFunc(operands, func(e Expr) bool { return always(e, deciding) }) {
			return &constant{rawbson.Bool(deciding)}
		}
		return c.fold(evalFunc(func(root rawbson.Doc) (value, error) {
			for _, e := range operands {
				if v, err := e.Eval(root); err != nil || v.Truthy() == deciding {
					return rawbson.Bool(deciding), err
				}
			}
			return rawbson.Bool(!deciding), nil
		}), operands...)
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
		return fail(mongoerr.SwitchNoMatch,
			"$switch could not find a matching branch for an input, and no default was specified.")
	}
	return n.otherwise.Eval(root)
}

func parseCond(c *compiler, op string, arg value) Expr {
	var specs []value
	switch {
	case isDocument(arg):
		specs = c.arguments(op, arg, signature{
			unknown: template{mongoerr.CondUnknownArgument, unrecognizedParameter},
			params: []param{
				{"if", mongoerr.CondMissingIf}, {"then", mongoerr.CondMissingThen}, {"else", mongoerr.CondMissingElse},
			},
		})
	case isArray(arg) && arg.Doc().Len() == 3:
		specs = arg.Doc().Values()
	default:
		return c.call(nil, c.counted(op, arg, 3, 3)...) // This reports the wrong count.
	}
	when := c.compile(specs[0])
	then := c.compileBranch(specs[1], always(when, false))
	otherwise := c.compileBranch(specs[2], always(when, true))
	switch {
	case always(when, true):
		return then
	case always(when, false):
		return otherwise
	}
	return &choice{[]branch{{when, then}}, otherwise}
}

// compileBranch compiles a part of $cond. A dead one does not count as reading its variables.
func (c *compiler) compileBranch(spec value, dead bool) Expr {
	earlier := len(c.reads)
	e := c.compile(spec)
	if dead {
		c.reads = c.reads[:earlier]
	}
	return e
}

func parseSwitch(c *compiler, op string, arg value) Expr {
	specs := c.arguments(op, arg, signature{
		notObject: template{mongoerr.SwitchNotObject, requiresObject},
		unknown:   template{mongoerr.SwitchUnknownArgument, unknownArgument},
		params:    []param{{name: "branches"}, {name: "default"}},
	})
	if !specs[0].Missing() && !isArray(specs[0]) {
		return c.failf(mongoerr.SwitchBranchesNotArray,
			"$switch expected an array for 'branches', found: %s", specs[0].Type)
	}
	var n choice
	for _, spec := range specs[0].Doc().All() {
		n.addBranch(c, spec)
	}
	n.otherwise = c.compileEach(specs[1])[0]
	switch {
	case specs[0].Doc().IsEmpty():
		return c.failf(mongoerr.SwitchMissingBranches, "$switch requires at least one branch")
	case len(n.branches) == 0 && n.otherwise == nil:
		c.failFold(mongoerr.New(mongoerr.SwitchNeverMatches,
			"Cannot execute a switch statement where all the cases evaluate to false without a default"))
	case len(n.branches) == 0:
		return n.otherwise
	case always(n.branches[0].when, true):
		return n.branches[0].then
	}
	return &n
}

// addBranch drops a branch that can never be taken, with the errors of its constant parts.
func (n *choice) addBranch(c *compiler, spec value) {
	earlierErr, earlierReads := c.foldErr, len(c.reads)
	operands := c.named("$switch", spec, signature{
		notObject: template{mongoerr.BranchNotObject, "$switch expected each branch to be an object, found: {type}"},
		unknown:   template{mongoerr.BranchUnknownArgument, "$switch found an unknown argument to a branch: {name}"},
		missing:   "$switch requires each branch have a '{name}' expression",
		params:    []param{{"case", mongoerr.BranchMissingCase}, {"then", mongoerr.BranchMissingThen}},
	})
	if last := len(n.branches) - 1; always(operands[0], false) || last >= 0 && always(n.branches[last].when, true) {
		c.foldErr = earlierErr
		c.reads = c.reads[:earlierReads]
	} else {
		n.branches = append(n.branches, branch{operands[0], operands[1]})
	}
}

func parseIfNull(c *compiler, _ string, arg value) Expr {
	operands := c.operands(arg)
	if len(operands) < 2 {
		return c.failf(mongoerr.IfNullTooFewArguments, "$ifNull needs at least two arguments, had: %d", len(operands))
	}
	if v, ok := Constant(operands[0]); ok && !v.Nullish() {
		return operands[0]
	}
	return c.fold(evalFunc(func(root rawbson.Doc) (v value, err error) {
		for _, e := range operands {
			v, err = e.Eval(root)
			if err != nil || !v.Nullish() {
				break
			}
		}
		return v, err
	}), operands...)
}
