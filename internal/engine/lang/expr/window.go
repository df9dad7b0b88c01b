package expr

import "github.com/dozen/dozen/internal/bsonx/rawbson"

// A Selection is the argument of $firstN, $maxN, $top or one of their kin, for
// a caller whose values also leave, as those of a sliding window do.
type Selection struct {
	Input Expr
	Limit int
	// Key appends the bytes by which an input is ordered. It is nil for the order of arrival.
	Key       func(dst []byte, root rawbson.Doc, input rawbson.Value) ([]byte, error)
	FromEnd   bool // the last in the order are chosen
	Reversed  bool // they are given last first
	SkipNulls bool
	Single    bool // the result is the one value, not an array
}

// CompileSelection compiles {name: arg}, whose n must not depend on a document.
func CompileSelection(name string, arg rawbson.Value, s *Scope, sorts SortCompiler) (Selection, error) {
	c := newCompiler(s)
	var chosen selection
	switch name {
	case "$firstN", "$lastN", "$minN", "$maxN":
		chosen.selector = c.valueSelector(name, arg)
	default:
		chosen.selector = c.documentSelector(name, arg, sorts)
	}
	if err := c.err(); err != nil {
		return Selection{}, err
	}
	n, _ := Constant(chosen.n)
	err := chosen.setLimit(n)
	return Selection{
		Input: chosen.input, Limit: chosen.limit, Key: chosen.key,
		FromEnd: chosen.fromEnd, Reversed: chosen.reversed, SkipNulls: chosen.skipNulls, Single: chosen.single,
	}, err
}

// CompilePercentiles compiles the argument of $percentile or $median. The ranks are from 0 to 1.
func CompilePercentiles(name string, arg rawbson.Value, s *Scope) (input Expr, ranks []float64, err error) {
	c := newCompiler(s)
	input, newReducer := c.percentiles(name, arg)
	return input, newReducer().(*percentiles).ranks, c.err()
}
