package expr

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// An Accumulator computes one field of one group.
type Accumulator interface {
	// Start comes first, with the group's _id, on which the n of $firstN and its kin may depend.
	Start(id rawbson.Value) error
	// Add takes in a document of the group, copying what it keeps.
	Add(root rawbson.Doc) error
	// Result returns the value for the documents so far, which is never missing.
	Result() (rawbson.Value, error)
	// Size returns about how many bytes the accumulator holds.
	Size() int
}

// What an accumulator takes by itself, and for each value that it keeps, roughly.
const (
	accumulatorSize = 96
	keptValueSize   = 48
)

// A SortKey appends bytes that compare as a document sorts.
type SortKey func(dst []byte, doc rawbson.Doc) ([]byte, error)

// A SortCompiler compiles the specification of a $sort, which the sortBy of
// $top and its kin follows. Sorting is built on this package, and so is passed in.
type SortCompiler func(spec rawbson.Doc, s *Scope) (SortKey, error)

// CompileAccumulator compiles {name: arg}, and returns a function that makes
// the accumulator for each new group.
func CompileAccumulator(name string, arg rawbson.Value, s *Scope, sorts SortCompiler) (func() Accumulator, error) {
	c := newCompiler(s)
	create := c.accumulator(name, arg, sorts)
	return create, c.err()
}

func (c *compiler) accumulator(op string, arg value, sorts SortCompiler) func() Accumulator {
	var input Expr
	newReducer := reducerOf(op, c.scope.collation)
	switch {
	case isArray(arg):
		c.failf(mongoerr.AccumulatorNotUnary, "The %s accumulator is a unary operator", op)
	case newReducer != nil:
		input = c.compile(arg)
	case op == "$count":
		if !isDocument(arg) || !arg.Doc().IsEmpty() {
			c.failf(mongoerr.TypeMismatch, "$count takes no arguments, i.e. $count:{}")
		}
		return c.accumulator("$sum", rawbson.Int32(1), sorts)
	case op == "$firstN", op == "$lastN", op == "$minN", op == "$maxN":
		return c.valueSelector(op, arg).newSelection
	case op == "$top", op == "$bottom", op == "$topN", op == "$bottomN":
		return c.documentSelector(op, arg, sorts).newSelection
	case op == "$median", op == "$percentile":
		input, newReducer = c.percentiles(op, arg)
	case op == "$accumulator", op == "$concatArrays", op == "$setUnion":
		c.fail(mongoerr.Unsupported("the accumulator %s", op))
	default:
		c.failf(mongoerr.UnknownAccumulator, "unknown group operator '%s'", op)
	}
	return func() Accumulator { return &reduction{input: input, reducer: newReducer(), onlyFirst: op == "$first"} }
}

// A reduction gives a reducer the value of an expression for each document.
type reduction struct {
	reducer
	input           Expr
	onlyFirst, done bool // $first evaluates nothing after its first document
}

func (r *reduction) Start(value) error { return nil }

func (r *reduction) Result() (value, error) { return r.result() }

func (r *reduction) Size() int { return accumulatorSize + r.size() }

func (r *reduction) Add(root rawbson.Doc) error {
	if r.done {
		return nil
	}
	r.done = r.onlyFirst
	v, err := r.input.Eval(root)
	if err != nil {
		return err
	}
	return r.add(v)
}
