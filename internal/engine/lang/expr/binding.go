package expr

import (
	"math"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// body compiles spec with new variables, which it returns in the order of their
// names. Those that have a constant among the definitions are that constant.
func (c *compiler) body(spec value, names []string, definitions ...Expr) (Expr, []variable) {
	outer := c.scope
	defer func() { c.scope = outer }()
	variables := make([]variable, len(names))
	for i, name := range names {
		if err := CheckVariableName(name); err != nil {
			return c.fail(err), nil
		}
		if i < len(definitions) && !varies(definitions[i]) {
			c.scope = c.scope.with(name, definitions[i])
		} else {
			c.scope = c.scope.with(name, &variables[i])
		}
	}
	return c.compile(spec), variables
}

func parseLet(c *compiler, op string, arg value) Expr {
	specs := c.arguments(op, arg, signature{
		notObject: template{mongoerr.LetNotObject, onlyObject},
		unknown:   template{mongoerr.LetUnknownArgument, unrecognizedParameter},
		params:    []param{{"vars", mongoerr.LetMissingVars}, {"in", mongoerr.LetMissingIn}},
	})
	if !specs[0].IsContainer() {
		return c.fail(wantObject("vars"))
	}
	var names []string
	for name := range specs[0].Doc().All() {
		names = append(names, string(name))
	}
	definitions := c.compileEach(specs[0].Doc().Values()...)
	earlier := len(c.reads)
	in, variables := c.body(specs[1], names, definitions...)
	for i := range variables {
		// mongod does not evaluate a variable that nothing reads, so its errors go unseen.
		if !c.scope.lazy && !slices.Contains(c.reads[earlier:], Expr(&variables[i])) {
			definitions[i] = &constant{}
		}
	}
	if allConstant(definitions) {
		return in
	}
	m := c.meter
	return evalFunc(func(root rawbson.Doc) (_ value, err error) {
		defer m.release(m.held)
		defer clear(variables)
		for i, e := range definitions {
			variables[i].value, err = m.eval(e, root)
			if err != nil {
				return value{}, err
			}
		}
		return in.Eval(root)
	})
}

// A loop evaluates its body for the elements of an array.
type loop struct {
	input, body Expr
	variables   []variable // the first is the element
	meter       *meter
}

// loop compiles an operator that gives run the array, unless the input is nullish.
func (c *compiler) loop(notArray template, input, body value, names []string, run loopFunc) Expr {
	l := &loop{meter: c.meter, input: c.compile(input)}
	l.body, l.variables = c.body(body, names)
	return evalFunc(func(root rawbson.Doc) (value, error) {
		defer l.meter.release(l.meter.held)
		defer clear(l.variables)
		switch v, err := l.meter.eval(l.input, root); {
		case err != nil:
			return value{}, err
		case v.Nullish():
			return null()
		case !isArray(v):
			return value{}, notArray.err("", "", v)
		default:
			return run(l, root, v.Doc())
		}
	})
}

type loopFunc func(l *loop, root, array rawbson.Doc) (value, error)

// step evaluates the body for an element, while the loop has so many bytes of its result.
func (l *loop) step(root rawbson.Doc, element value, built int) (value, error) {
	defer l.meter.release(l.meter.held)
	if err := l.meter.hold(built); err != nil {
		return value{}, err
	}
	l.variables[0].value = element
	return l.body.Eval(root)
}

// elementName reads the argument called as. One that is not a string gives a name that is not valid.
func elementName(as value) []string {
	if as.Missing() {
		return []string{"this"}
	}
	return []string{as.TextOrEmpty()}
}

func parseMap(c *compiler, op string, arg value) Expr {
	specs := c.arguments(op, arg, signature{
		notObject:   template{mongoerr.MapNotObject, onlyObject},
		unknown:     template{mongoerr.MapUnknownArgument, unrecognizedParameter},
		params:      []param{{"input", mongoerr.MapMissingInput}, {"in", mongoerr.MapMissingIn}, {name: "as"}},
		unsupported: []string{"arrayIndexAs"},
	})
	notArray := template{mongoerr.MapInputNotArray, "input to $map must be an array not {type}"}
	names := elementName(specs[2])
	return c.loop(notArray, specs[0], specs[1], names, func(l *loop, root, array rawbson.Doc) (value, error) {
		b := newArray()
		for it := array.Iter(); b.err == nil && it.Next(); {
			v, err := l.step(root, it.Value, b.raw.Size())
			if err != nil {
				return value{}, err
			}
			b.push(v)
		}
		return b.finish()
	})
}

func parseFilter(c *compiler, op string, arg value) Expr {
	specs := c.arguments(op, arg, signature{
		notObject: template{mongoerr.FilterNotObject, onlyObject},
		unknown:   template{mongoerr.FilterUnknownArgument, unrecognizedParameter},
		params: []param{
			{"input", mongoerr.FilterMissingInput}, {"cond", mongoerr.FilterMissingCond}, {name: "as"}, {name: "limit"},
		},
		unsupported: []string{"arrayIndexAs"},
	})
	limit := c.compile(specs[3])
	notArray := template{mongoerr.FilterInputNotArray, "input to $filter must be an array not {type}"}
	names := elementName(specs[2])
	return c.loop(notArray, specs[0], specs[1], names, func(l *loop, root, array rawbson.Doc) (value, error) {
		if array.IsEmpty() {
			return rawbson.Array(array), nil
		}
		wanted, err := filterLimit(limit, root)
		if err != nil {
			return value{}, err
		}
		b := newArray()
		for it := array.Iter(); wanted > 0 && it.Next(); {
			keep, err := l.step(root, it.Value, b.raw.Size())
			if err != nil {
				return value{}, err
			}
			if keep.Truthy() {
				b.push(it.Value)
				wanted--
			}
		}
		return b.finish()
	})
}

func filterLimit(limit Expr, root rawbson.Doc) (int, error) {
	v, err := limit.Eval(root)
	if err != nil || v.Nullish() {
		return math.MaxInt, err
	}
	n, ok := asInt32(v)
	if !ok {
		return 0, mongoerr.New(mongoerr.FilterLimitNotInt32,
			"$filter: limit must be represented as a 32-bit integral value: %s", Describe(v))
	}
	if n < 1 {
		return 0, mongoerr.New(mongoerr.FilterLimitNotPositive, "$filter: limit must be greater than 0: %d", n)
	}
	return n, nil
}

func parseReduce(c *compiler, op string, arg value) Expr {
	specs := c.arguments(op, arg, signature{
		notObject: template{mongoerr.ReduceNotObject, requiresObject},
		unknown:   template{mongoerr.ReduceUnknownArgument, unknownArgument},
		missing:   requiresSpecified,
		params: []param{
			{"input", mongoerr.ReduceMissingInput}, {"initialValue", mongoerr.ReduceMissingInitialValue},
			{"in", mongoerr.ReduceMissingIn},
		},
		unsupported: []string{"arrayIndexAs", "as", "valueAs"},
	})
	initial := c.compile(specs[1])
	notArray := template{mongoerr.ReduceInputNotArray, "$reduce requires that 'input' be an array, found: {value}"}
	names := []string{"this", "value"}
	return c.loop(notArray, specs[0], specs[2], names, func(l *loop, root, array rawbson.Doc) (value, error) {
		v, err := initial.Eval(root)
		for it := array.Iter(); err == nil && it.Next(); {
			l.variables[1].value = v
			v, err = l.step(root, it.Value, len(v.Data))
		}
		return v, err
	})
}
