// Package densify implements the $densify stage, which makes documents for the values that a sequence lacks.
package densify

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/param"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/extsort"
)

// Options are what a pipeline gives a stage.
type Options struct {
	Scope *expr.Scope
	Sort  extsort.Options
	// MaxHeld bounds the bytes that the stage keeps about its partitions, which cannot spill.
	MaxHeld int
}

// A Stage is a compiled $densify, for one run at a time.
type Stage struct {
	options   Options
	field     []string
	sequence  sequence
	partition expr.Expr // gives a document of the partition's fields; nil if there are none
	sort      *query.Sort
}

// Compile compiles the specification of $densify.
func Compile(spec rawbson.Value, o Options) (*Stage, error) {
	doc, err := param.Read("$densify", spec, param.Required("field", rawbson.TypeString),
		param.Optional("partitionByFields", rawbson.TypeArray), param.Required("range", rawbson.TypeDocument))
	if err != nil {
		return nil, err
	}
	partitionBy, err := param.Strings("$densify.partitionByFields", doc.Get("partitionByFields"))
	if err != nil {
		return nil, err
	}
	s := &Stage{options: o}
	s.sequence, err = parseSequence(doc.Get("range"))
	if err != nil {
		return nil, err
	}
	field := doc.Get("field").Text()
	s.field, err = expr.SplitPath(field)
	if err != nil {
		return nil, err
	}
	if err := s.setPartition(field, partitionBy); err != nil {
		return nil, err
	}
	s.sort, err = query.CompileSort(s.sortSpec(field, partitionBy), o.Scope)
	return s, err
}

func (s *Stage) setPartition(field string, paths []string) error {
	if len(paths) == 0 {
		if s.sequence.extent == ofPartition {
			return mongoerr.New(mongoerr.DensifyNeedsPartitions,
				"One cannot specify the bounds as 'partition' without a non-empty array of partitionByFields.")
		}
		return nil
	}
	object, err := project.ObjectOfPaths(paths)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if isWithin(path, field) {
			return mongoerr.New(mongoerr.DensifyPartitionInField,
				"partitionByFields '%s' cannot include field '%s' that is being densified.", path, field)
		}
		if isWithin(field, path) {
			return mongoerr.New(mongoerr.DensifyFieldInPartition,
				"field '%s' that is being densified cannot include partitionByFields '%s'.", field, path)
		}
	}
	s.partition, err = expr.Compile(rawbson.Document(object), s.options.Scope)
	return err
}

func isWithin(path, outer string) bool { return strings.HasPrefix(path+".", outer+".") }

// sortSpec returns the order of the stage's input. That for full bounds
// mixes the partitions, so that the least value of all comes first.
func (s *Stage) sortSpec(field string, partitionBy []string) rawbson.Doc {
	var spec rawbson.Builder
	for i, path := range partitionBy {
		if s.sequence.extent != ofAll && !slices.Contains(partitionBy[:i], path) {
			spec.Int32(path, 1)
		}
	}
	spec.Int32(field, 1)
	return spec.Doc()
}
