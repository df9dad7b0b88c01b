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
type SortCompiler func(spec rawbson.Doc) (SortKey, error)

// CompileAccumulator compiles {name: arg}, and returns a function that makes
// the accumulator for each new group.
func CompileAccumulator(name string, arg rawbson.Value, s *Scope, sorts SortCompiler) (func() Accumulator, error) {
	c := newCompiler(s)
	fresh, err := c.accumulator(name, arg, sorts)
	if err = c.finish(err); err != nil {
		return nil, err
	}
	return fresh, nil
}

func (c *compiler) accumulator(op string, arg value, sorts SortCompiler) (func() Accumulator, error) {
	if isArray(arg) {
		return nil, mongoerr.New(mongoerr.AccumulatorNotUnary, "The %s accumulator is a unary operator", op)
	}
	switch op {
	case "$count":
		if !isDocument(arg) || !arg.Doc().IsEmpty() {
			return nil, mongoerr.New(mongoerr.TypeMismatch, "$count takes no arguments, i.e. $count:{}")
		}
		op, arg = "$sum", rawbson.Int32(1)
	case "$first":
		input, err := c.compile(arg)
		return func() Accumulator { return &first{summarizer: summarizer{input, new(last)}} }, err
	case "$firstN", "$lastN", "$minN", "$maxN":
		return c.selectValues(op, arg)
	case "$top", "$bottom", "$topN", "$bottomN":
		return c.selectDocuments(op, arg, sorts)
	case "$median", "$percentile":
		input, fresh, err := c.percentiles(op, arg)
		return summarizing(input, fresh), err
	case "$accumulator", "$concatArrays", "$setUnion":
		return nil, mongoerr.Unsupported("the accumulator %s", op)
	}
	fresh := summaryOf(op)
	if fresh == nil {
		return nil, mongoerr.New(mongoerr.UnknownAccumulator, "unknown group operator '%s'", op)
	}
	input, err := c.compile(arg)
	return summarizing(input, fresh), err
}

// A summarizer gives a summary the value of an expression for each document.
type summarizer struct {
	input Expr
	summary
}

func summarizing(input Expr, fresh func() summary) func() Accumulator {
	return func() Accumulator { return &summarizer{input, fresh()} }
}

func (s *summarizer) Start(value) error      { return nil }
func (s *summarizer) Result() (value, error) { return s.result() }
func (s *summarizer) Size() int              { return accumulatorSize + s.size() }

func (s *summarizer) Add(root rawbson.Doc) error {
	v, err := s.input.Eval(root)
	if err != nil {
		return err
	}
	return s.add(v)
}

// first evaluates nothing after its first document.
type first struct {
	summarizer
	done bool
}

func (f *first) Add(root rawbson.Doc) error {
	if f.done {
		return nil
	}
	f.done = true
	return f.summarizer.Add(root)
}
