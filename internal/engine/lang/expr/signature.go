package expr

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A signature describes an operator that takes a document of named arguments.
// mongod has its own codes, and one of several wordings, for each operator.
type signature struct {
	notObject, unknown refusal
	missing            string // the message for a required parameter that is left out
	params             []param
}

type param struct {
	name     string
	required mongoerr.Code // the error if it is left out; zero if it is optional
}

// A refusal's text may hold {op}, the {name} of an argument, and the {type}
// and {value} of what was given.
type refusal struct {
	code mongoerr.Code
	text string
}

// Wordings that several operators share.
const (
	onlyObject            = "{op} only supports an object as its argument"
	onlyObjectFound       = "{op} only supports an object as an argument, found {type}"
	requiresObject        = "{op} requires an object as an argument, found: {type}"
	expectsNamed          = "{op} expects an object of named arguments but found: {type}"
	mustBeObject          = "specification must be an object; found {op}: {value}"
	unknownArgument       = "{op} found an unknown argument: {name}"
	unrecognizedArgument  = "Unrecognized argument to {op}: {name}"
	unrecognizedParameter = "Unrecognized parameter to {op}: {name}"
	missingParameter      = "Missing '{name}' parameter to {op}"
	missingValue          = "Missing value for '{name}'"
	requiresSpecified     = "{op} requires '{name}' to be specified"
)

func (r refusal) err(op, name string, given value) error {
	fill := strings.NewReplacer("{op}", op, "{name}", name, "{type}", given.Type.String(), "{value}", Describe(given))
	return &mongoerr.Error{Code: r.code, Message: fill.Replace(r.text)}
}

// read returns the arguments in the order of the parameters.
func (s signature) read(op string, arg value) ([]value, error) {
	if arg.Type != rawbson.TypeDocument {
		return nil, s.notObject.err(op, "", arg)
	}
	specs := make([]value, len(s.params))
	for name, v := range arg.Doc().All() {
		i := slices.IndexFunc(s.params, func(p param) bool { return p.name == string(name) })
		if i < 0 {
			return nil, s.unknown.err(op, string(name), arg)
		}
		specs[i] = v
	}
	for i, p := range s.params {
		if p.required != 0 && specs[i].Missing() {
			return nil, refusal{p.required, s.missing}.err(op, p.name, arg)
		}
	}
	return specs, nil
}

// refuseLater refuses the arguments that an operator gained after 7.0.
func refuseLater(op string, arg value, names ...string) error {
	for _, name := range names {
		if isDocument(arg) && !arg.Doc().Get(name).Missing() {
			return mongoerr.Unsupported("the argument '%s' of %s", name, op)
		}
	}
	return nil
}

// named compiles the arguments in the order of the parameters, with nil for
// those left out.
func (c *compiler) named(op string, arg value, s signature) ([]Expr, error) {
	specs, err := s.read(op, arg)
	if err != nil {
		return nil, err
	}
	return c.compileEach(specs...)
}

// parser parses an operator whose function takes the arguments in the order of
// the parameters. An optional argument is missing only if it was left out:
// one that evaluates to nothing is null. The parameters onNull and onError go
// to the [call] instead.
func (s signature) parser(f function, checks ...argumentCheck) parser {
	return func(c *compiler, op string, arg value) (Expr, error) {
		operands, err := c.named(op, arg, s)
		if err != nil {
			return nil, err
		}
		n := c.newCall(f, slices.Clone(operands))
		for i, p := range s.params {
			switch {
			case p.name == "onNull":
				n.onNull, n.operands[i] = operands[i], nil
			case p.name == "onError":
				n.onError, n.operands[i] = operands[i], nil
			case p.required == 0 && operands[i] != nil:
				n.operands[i] = neverMissing{operands[i]}
			}
		}
		e := c.fold(n, operands...)
		for i, p := range s.params {
			for _, check := range checks {
				c.precheck(operands[i], func(v value) error { return check(op, p.name, v) })
			}
		}
		return e, nil
	}
}

// An argumentCheck is for [compiler.precheck] on the argument of a name.
type argumentCheck func(op, name string, v value) error

type neverMissing struct{ Expr }

func (e neverMissing) Eval(root rawbson.Doc) (value, error) {
	v, err := e.Expr.Eval(root)
	return v.OrNull(), err
}

// givenNull reports whether one of some optional arguments was given, and is nullish.
func givenNull(args ...value) bool {
	return slices.ContainsFunc(args, func(v value) bool { return v.Nullish() && !v.Missing() })
}

// wantObject is the error for an argument that is not even looked at unless it is a document.
func wantObject(name string) error {
	return mongoerr.New(mongoerr.ParameterNotObject, "invalid parameter: expected an object (%s)", name)
}
