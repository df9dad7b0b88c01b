package window

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// A compiler compiles the operators of one stage.
type compiler struct {
	scope    *expr.Scope
	sortBy   *query.Sort // or nil
	topSorts expr.SortCompiler
}

// A call is the specification of an output: {name: arg, window: window}.
type call struct {
	name   string
	arg    value
	window value // may be missing
}

// A summaryCompiler gives a summary, which has its bounds, the rest.
type summaryCompiler func(c compiler, op call, s *summary) error

func summaryNamed(name string) summaryCompiler {
	switch name {
	case "$sum", "$avg", "$count", "$stdDevPop", "$stdDevSamp":
		return compileStatistic
	case "$covariancePop", "$covarianceSamp":
		return compileCovariance
	case "$derivative":
		return compileDerivative
	case "$integral":
		return compileIntegral
	case "$first", "$last":
		return compileEnd
	case "$push":
		return compilePush
	case "$addToSet":
		return compileAddToSet
	case "$min", "$max":
		return compileExtreme
	case "$firstN", "$lastN", "$minN", "$maxN", "$top", "$bottom", "$topN", "$bottomN":
		return compileSelection
	case "$median", "$percentile":
		return compilePercentiles
	}
	return nil
}

// windowlessNamed returns what compiles an operator that takes no window.
func windowlessNamed(name string) func(c compiler, op call) (function, error) {
	switch name {
	case "$shift":
		return compileShift
	case "$expMovingAvg":
		return compileMovingAverage
	case "$locf":
		return compileCarryForward
	case "$linearFill":
		return compileLinearFill
	}
	return nil
}

func (c compiler) compile(spec rawbson.Doc) (function, error) {
	op, err := parseCall(spec)
	switch {
	case err != nil:
		return nil, err
	case isRank(op.name):
		return compileRank(c, op)
	case summaryNamed(op.name) != nil:
		return c.compileSummary(op)
	case !op.window.Missing():
		return nil, invalid("'window' field is not allowed in %s", op.name)
	}
	return windowlessNamed(op.name)(c, op)
}

func parseCall(spec rawbson.Doc) (op call, err error) {
	var unknown []byte
	for name, v := range spec.All() {
		switch {
		case string(name) == "window":
			op.window = v
		case !rawbson.HasDollar(name):
			unknown = name
		case op.name != "":
			return op, invalid("Cannot specify two functions in window function spec")
		default:
			op.name, op.arg = string(name), v
		}
	}
	switch op.name {
	case "":
		return op, invalid("Expected a $-prefixed window function")
	case "$concatArrays", "$mergeObjects", "$minMaxScaler", "$setUnion": // MongoDB 8 added them.
		return op, mongoerr.Unsupported("the window operator %s", op.name)
	}
	switch {
	case isRank(op.name) && spec.Len() > 1:
		return op, mongoerr.New(mongoerr.RankExtraArgument, "Rank style window functions take no other arguments")
	case !isRank(op.name) && summaryNamed(op.name) == nil && windowlessNamed(op.name) == nil:
		return op, invalid("Unrecognized window function, %s", op.name)
	case unknown != nil:
		return op, invalid("Window function found an unknown argument: %s", unknown)
	}
	return op, nil
}

func (c compiler) compileSummary(op call) (function, error) {
	if (op.name == "$derivative" || op.name == "$integral") && !c.sortsByOneField() {
		return nil, invalid("%s requires a sortBy of one field", op.name)
	}
	b, err := c.parseBounds(op.window)
	if err != nil {
		return nil, err
	}
	s := &summary{bounds: b}
	if b.isRange {
		s.sortValue, err = c.sortValue()
		if err != nil {
			return nil, err
		}
	}
	return s.start, summaryNamed(op.name)(c, op, s)
}

func (c compiler) sortsByOneField() bool { return c.sortBy != nil && len(c.sortBy.Fields()) == 1 }

// sortValue compiles the value of sortBy's one field.
func (c compiler) sortValue() (expr.Expr, error) {
	field := c.sortBy.Fields()[0]
	if field.Meta != "" {
		return expr.Compile(rawbson.Document(rawbson.Field("$meta", rawbson.String(field.Meta))), c.scope)
	}
	return expr.Compile(rawbson.String("$"+field.Path), c.scope)
}

// constant evaluates spec, or fails with the given complaint if it depends on a document.
func (c compiler) constant(spec value, complaint string) (value, error) {
	e, err := expr.Compile(spec, c.scope)
	v, ok := expr.Constant(e)
	if err == nil && !ok {
		err = invalid("%s", complaint)
	}
	return v, err
}

// accumulate gives a summary whose window only grows the state of $group's accumulator.
func (c compiler) accumulate(name string, s *summary) error {
	input := c.scope.Declare("input")
	create, err := expr.CompileAccumulator(name, rawbson.String("$$input"), input, nil)
	s.newState = func() state { return accumulation{create(), input} }
	return err
}

// arguments returns the fields of the argument in the order of names. All but the first may be missing.
func (op call) arguments(names ...string) ([]value, error) {
	if op.arg.Type != rawbson.TypeDocument {
		return nil, invalid("Argument to %s must be an object", op.name)
	}
	values := make([]value, len(names))
	for name, v := range op.arg.Doc().All() {
		i := slices.Index(names, string(name))
		if i < 0 {
			return nil, invalid("%s got unexpected argument: %s", op.name, name)
		}
		values[i] = v
	}
	if values[0].Missing() {
		return nil, invalid("%s requires an '%s' expression", op.name, names[0])
	}
	return values, nil
}

func (op call) argIsEmpty() bool {
	return op.arg.Type == rawbson.TypeDocument && op.arg.Doc().IsEmpty()
}
