package expr

import (
	"math"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// bindingOperator has the operators that define variables.
func bindingOperator(op string) parser {
	switch op {
	case "$let":
		return parseLet
	case "$map":
		return parseMap
	case "$filter":
		return parseFilter
	case "$reduce":
		return parseReduce
	}
	return nil
}

// body compiles spec with new variables, which it returns in the order of their
// names. Those that have a constant among the definitions are that constant.
func (c *compiler) body(spec value, names []string, definitions ...Expr) (Expr, []variable, error) {
	outer := c.scope
	defer func() { c.scope = outer }()
	variables := make([]variable, len(names))
	for i, name := range names {
		if err := CheckVariableName(name); err != nil {
			return nil, nil, err
		}
		if i < len(definitions) && !varies(definitions[i]) {
			c.scope = c.scope.with(name, definitions[i])
		} else {
			c.scope = c.scope.with(name, &variables[i])
		}
	}
	e, err := c.compile(spec)
	return e, variables, err
}

func parseLet(c *compiler, op string, arg value) (Expr, error) {
	specs, err := signature{
		refusal{mongoerr.LetNotObject, onlyObject}, refusal{mongoerr.LetUnknownArgument, unrecognizedParameter}, missingParameter,
		[]param{{"vars", mongoerr.LetMissingVars}, {"in", mongoerr.LetMissingIn}},
	}.read(op, arg)
	if err != nil {
		return nil, err
	}
	if specs[0].Type != rawbson.TypeDocument && specs[0].Type != rawbson.TypeArray {
		return nil, wantObject("vars")
	}
	var names []string
	for name := range specs[0].Doc().All() {
		names = append(names, string(name))
	}
	definitions, err := c.compileEach(specs[0].Doc().Values()...)
	if err != nil {
		return nil, err
	}
	in, variables, err := c.body(specs[1], names, definitions...)
	if err != nil || allConstant(definitions) {
		return in, err
	}
	m := c.meter
	return evalFunc(func(root rawbson.Doc) (_ value, err error) {
		defer m.release(m.held)
		defer clear(variables)
		for i, e := range definitions {
			if variables[i].value, err = m.eval(e, root); err != nil {
				return value{}, err
			}
		}
		return in.Eval(root)
	}), nil
}

// A loop evaluates its body for the elements of an array.
type loop struct {
	input, body Expr
	variables   []variable // the first is the element
	meter       *meter
}

// loop compiles an operator that gives run the array, unless the input is nullish.
func (c *compiler) loop(op string, notArray refusal, input, body value, names []string,
	run func(l *loop, root, array rawbson.Doc) (value, error),
) (Expr, error) {
	l := &loop{meter: c.meter}
	var err error
	if l.input, err = c.compile(input); err != nil {
		return nil, err
	}
	if l.body, l.variables, err = c.body(body, names); err != nil {
		return nil, err
	}
	return evalFunc(func(root rawbson.Doc) (value, error) {
		defer l.meter.release(l.meter.held)
		defer clear(l.variables)
		switch v, err := l.meter.eval(l.input, root); {
		case err != nil:
			return value{}, err
		case v.Nullish():
			return null()
		case v.Type != rawbson.TypeArray:
			return value{}, notArray.err(op, "", v)
		default:
			return run(l, root, v.Doc())
		}
	}), nil
}

// step evaluates the body for an element, while the loop has so many bytes of its result.
func (l *loop) step(root rawbson.Doc, element value, built int) (value, error) {
	defer l.meter.release(l.meter.held)
	if err := l.meter.hold(built); err != nil {
		return value{}, err
	}
	l.variables[0].value = element
	return l.body.Eval(root)
}

// elementName reads the argument called as.
func elementName(as value) []string {
	switch as.Type {
	case rawbson.TypeMissing:
		return []string{"this"}
	case rawbson.TypeString:
		return []string{as.Text()}
	}
	return []string{""}
}

func parseMap(c *compiler, op string, arg value) (Expr, error) {
	if err := refuseLater(op, arg, "arrayIndexAs"); err != nil {
		return nil, err
	}
	specs, err := signature{
		refusal{mongoerr.MapNotObject, onlyObject}, refusal{mongoerr.MapUnknownArgument, unrecognizedParameter}, missingParameter,
		[]param{{"input", mongoerr.MapMissingInput}, {"in", mongoerr.MapMissingIn}, {name: "as"}},
	}.read(op, arg)
	if err != nil {
		return nil, err
	}
	notArray := refusal{mongoerr.MapInputNotArray, "input to $map must be an array not {type}"}
	return c.loop(op, notArray, specs[0], specs[1], elementName(specs[2]), func(l *loop, root, array rawbson.Doc) (value, error) {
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

func parseFilter(c *compiler, op string, arg value) (Expr, error) {
	if err := refuseLater(op, arg, "arrayIndexAs"); err != nil {
		return nil, err
	}
	specs, err := signature{
		refusal{mongoerr.FilterNotObject, onlyObject}, refusal{mongoerr.FilterUnknownArgument, unrecognizedParameter}, missingParameter,
		[]param{{"input", mongoerr.FilterMissingInput}, {"cond", mongoerr.FilterMissingCond}, {name: "as"}, {name: "limit"}},
	}.read(op, arg)
	if err != nil {
		return nil, err
	}
	limit, err := c.compile(specs[3])
	if err != nil {
		return nil, err
	}
	notArray := refusal{mongoerr.FilterInputNotArray, "input to $filter must be an array not {type}"}
	return c.loop(op, notArray, specs[0], specs[1], elementName(specs[2]), func(l *loop, root, array rawbson.Doc) (value, error) {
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
		return 0, mongoerr.New(mongoerr.FilterLimitNotInt32, "$filter: limit must be represented as a 32-bit integral value: %s", Describe(v))
	}
	if n < 1 {
		return 0, mongoerr.New(mongoerr.FilterLimitNotPositive, "$filter: limit must be greater than 0: %d", n)
	}
	return n, nil
}

func parseReduce(c *compiler, op string, arg value) (Expr, error) {
	if err := refuseLater(op, arg, "arrayIndexAs", "as", "valueAs"); err != nil {
		return nil, err
	}
	specs, err := signature{
		refusal{mongoerr.ReduceNotObject, requiresObject}, refusal{mongoerr.ReduceUnknownArgument, unknownArgument}, requiresSpecified,
		[]param{{"input", mongoerr.ReduceMissingInput}, {"initialValue", mongoerr.ReduceMissingInitialValue}, {"in", mongoerr.ReduceMissingIn}},
	}.read(op, arg)
	if err != nil {
		return nil, err
	}
	initial, err := c.compile(specs[1])
	if err != nil {
		return nil, err
	}
	notArray := refusal{mongoerr.ReduceInputNotArray, "$reduce requires that 'input' be an array, found: {value}"}
	return c.loop(op, notArray, specs[0], specs[2], []string{"this", "value"}, func(l *loop, root, array rawbson.Doc) (value, error) {
		v, err := initial.Eval(root)
		for it := array.Iter(); err == nil && it.Next(); {
			l.variables[1].value = v
			v, err = l.step(root, it.Value, len(v.Data))
		}
		return v, err
	})
}
