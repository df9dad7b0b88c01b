package expr

import (
	"github.com/dozen/dozen/internal/engine/number"
	"github.com/dozen/dozen/internal/mongoerr"
	"github.com/dozen/dozen/internal/rawbson"
)

// An Accumulator computes one field of one group.
type Accumulator interface {
	// Add takes in a document of the group, copying what it keeps.
	Add(root rawbson.Doc) error
	// Result returns the value for the documents so far, which is never missing.
	Result() (rawbson.Value, error)
	// Size returns about how many bytes the accumulator holds.
	Size() int
}

// CompileAccumulator compiles {name: arg}, and returns a function that makes
// the accumulator for each new group.
func CompileAccumulator(name string, arg rawbson.Value, s *Scope) (func() Accumulator, error) {
	if name != "$sum" {
		return nil, mongoerr.New(15952, "unknown group operator '%s'", name)
	}
	e, err := Compile(arg, s)
	return func() Accumulator { return &sum{e: e} }, err
}

type sum struct {
	e     Expr
	total number.Sum
}

func (s *sum) Add(root rawbson.Doc) error {
	v, err := s.e.Eval(root)
	if v.IsNumber() {
		s.total.Add(v)
	}
	return err
}
func (s *sum) Result() (value, error) { return s.total.Total(), nil }
func (s *sum) Size() int              { return 64 }
