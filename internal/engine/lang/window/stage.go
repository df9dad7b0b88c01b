// Package window implements the stages $setWindowFields and $fill.
//
// A stage sorts its input, and spools one partition at a time. Each output
// field has an [evaluator] that goes through the partition once. Most are a
// [frame], which reads ahead to the end of the current document's window, and
// tells a [state] of each document that enters or leaves. So the work for a
// document does not grow with its window, except to build a result that does.
package window

import (
	"cmp"
	"strconv"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/param"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/extsort"
)

type value = rawbson.Value

const maxOutputs = 1000 // Each is a variable, which is found by passing the others.

// Options are what a pipeline gives a stage.
type Options struct {
	Scope *expr.Scope
	Sort  extsort.Options
	// TopSorts compiles the sortBy of $top and its kin.
	TopSorts expr.SortCompiler
	// MaxHeld bounds the bytes in all of the stage's windows, which cannot spill.
	MaxHeld int
}

// A Stage is a compiled $setWindowFields or $fill, for one run at a time.
type Stage struct {
	options     Options
	partitionBy expr.Expr   // or nil
	sortBy      *query.Sort // or nil
	outputs     []output
	partitions  bool // It is false for a $fill that has only values.
	// transforms make the result of a document. The first reads the variables of the outputs.
	transforms []project.Transform
}

// An output is a field that the stage computes.
type output struct {
	start    function
	variable *expr.Scope // takes the value for the current document
}

// A function is a compiled window operator. It returns its evaluator for a partition.
type function func(p *partition) evaluator

// An evaluator computes one field for the documents of one partition.
type evaluator interface {
	// next is called with each document in turn. It keeps no bytes of doc.
	next(doc rawbson.Doc) (value, error)
	// size returns about how many bytes the evaluator holds.
	size() int
}

// Compile compiles the specification of $setWindowFields.
func Compile(spec rawbson.Value, o Options) (*Stage, error) {
	doc, err := param.Read("$setWindowFields", spec, param.Optional("partitionBy"),
		param.Optional("sortBy", rawbson.TypeDocument), param.Required("output", rawbson.TypeDocument))
	if err != nil {
		return nil, err
	}
	s := &Stage{options: o}
	if err := s.setPartitionBy(doc.Get("partitionBy")); err != nil {
		return nil, err
	}
	if err := s.setSortBy(doc.Get("sortBy")); err != nil {
		return nil, err
	}
	return s, s.setOutputs(doc.Get("output").Doc())
}

func (s *Stage) setPartitionBy(spec value) error {
	if spec.Missing() {
		return nil
	}
	by, err := expr.Compile(spec, s.options.Scope)
	if err != nil {
		return err
	}
	v, isConstant := expr.Constant(by)
	if isConstant {
		return checkPartition(v)
	}
	s.partitionBy = by
	return nil
}

func checkPartition(v value) error {
	if v.Type == rawbson.TypeArray {
		return mongoerr.New(mongoerr.TypeMismatch,
			"An expression used to partition cannot evaluate to value of type array")
	}
	return nil
}

func (s *Stage) setSortBy(spec value) (err error) {
	if !spec.Missing() {
		s.sortBy, err = query.CompileSort(spec.Doc(), s.options.Scope)
	}
	return err
}

// setOutputs compiles the operators, and a $set that puts their values in a document.
func (s *Stage) setOutputs(spec rawbson.Doc) error {
	if spec.Len() > maxOutputs {
		return mongoerr.New(mongoerr.BadValue, "a window stage may have at most %d output fields", maxOutputs)
	}
	s.partitions = true
	scope := s.options.Scope
	c := compiler{scope: scope, sortBy: s.sortBy, topSorts: s.options.TopSorts}
	var set rawbson.Builder
	for path, v := range spec.All() {
		if err := cmp.Or(expr.CheckPath(string(path)), scope.Checker().Check()); err != nil {
			return err
		}
		if v.Type != rawbson.TypeDocument {
			return invalid("The field '%s' must be an object", path)
		}
		start, err := c.compile(v.Doc())
		if err != nil {
			return err
		}
		name := "output" + strconv.Itoa(len(s.outputs))
		scope = scope.Declare(name)
		s.outputs = append(s.outputs, output{start, scope})
		set.String(string(path), "$$"+name)
	}
	err := s.addSet(set.Doc(), scope)
	if mongoerr.Is(err, mongoerr.AddFieldsPathCollision) {
		return mongoerr.New(mongoerr.WindowOutputsConflict,
			"$setWindowFields 'output' specification contains two conflicting paths")
	}
	return err
}

func (s *Stage) addSet(spec rawbson.Doc, scope *expr.Scope) error {
	set, err := project.CompileStage("$set", rawbson.Document(spec), scope)
	s.transforms = append(s.transforms, set)
	return err
}

func invalid(format string, args ...any) error {
	return mongoerr.New(mongoerr.FailedToParse, format, args...)
}
