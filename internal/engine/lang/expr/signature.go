package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A signature describes an operator that takes a document of named arguments.
// mongod has its own codes, and one of several wordings, for each operator.
type signature struct {
	notObject, unknown template
	missing            string // the message for a required parameter that is left out, if not missingParameter
	params             []param
	unsupported        []string // the parameters that the operator gained after 7.0
	neverFolded        bool     // mongod does not evaluate the operator in advance, even if it is constant
}

type param struct {
	name     string
	required mongoerr.Code // the error if it is left out; zero if it is optional
}

// A template is an error whose text may hold {op}, the {name} of an argument,
// and the {type} and {value} of what was given.
type template struct {
	code mongoerr.Code
	text string
}

func (t template) err(op, name string, given value) error {
	fill := strings.NewReplacer("{op}", op, "{name}", name, "{type}", given.Type.String(), "{value}", Describe(given))
	return &mongoerr.Error{Code: t.code, Message: fill.Replace(t.text)}
}

// arguments returns the arguments in the order of the parameters. After an error all are missing.
func (c *compiler) arguments(op string, arg value, s signature) []value {
	specs := make([]value, len(s.params))
	if err := s.bind(op, arg, specs); err != nil {
		c.fail(err)
		clear(specs)
	}
	return specs
}

// bind puts each argument in its parameter's place in specs.
func (s signature) bind(op string, arg value, specs []value) error {
	if !isDocument(arg) {
		return s.notObject.err(op, "", arg)
	}
	for _, name := range s.unsupported {
		if !arg.Doc().Get(name).Missing() {
			return mongoerr.Unsupported("the argument '%s' of %s", name, op)
		}
	}
	for name, v := range arg.Doc().All() {
		i := slices.IndexFunc(s.params, func(p param) bool { return p.name == string(name) })
		if i < 0 {
			return s.unknown.err(op, string(name), arg)
		}
		specs[i] = v
	}
	for i, p := range s.params {
		if p.required != 0 && specs[i].Missing() {
			return template{p.required, cmp.Or(s.missing, missingParameter)}.err(op, p.name, arg)
		}
	}
	return nil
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

// named compiles the arguments in the order of the parameters, with nil for
// those left out.
func (c *compiler) named(op string, arg value, s signature) []Expr {
	return c.compileEach(c.arguments(op, arg, s)...)
}

// parser parses an operator whose function takes the arguments in the order of
// the parameters. An optional argument is missing only if it was left out:
// one that evaluates to nothing is null. The parameters onNull and onError go
// to the [call] instead. A constant timezone or unit is checked at once.
func (s signature) parser(f function) parser {
	return func(c *compiler, op string, arg value) Expr {
		operands := c.named(op, arg, s)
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
		if s.neverFolded {
			return n
		}
		e := c.fold(n, operands...)
		c.precheck(operands, func(i int, v value) (err error) {
			switch {
			case v.Nullish():
			case s.params[i].name == "timezone":
				_, err = zoneOf(v)
			case s.params[i].name == "unit":
				_, err = unitOf(op, v)
			}
			return err
		})
		return e
	}
}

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
