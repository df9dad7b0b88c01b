package aggregate

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/extsort"
)

// A sorting is $sort.
type sorting struct {
	by      *query.Sort
	keep    int64 // if positive, only that many documents are wanted
	options Options
}

func compileSort(spec rawbson.Value, o Options) (*sorting, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.SortNotObject, "the $sort key specification must be an object")
	}
	if spec.Doc().IsEmpty() {
		return nil, mongoerr.New(mongoerr.SortEmpty, "$sort stage must have at least one sort key")
	}
	if !spec.Doc().Get("$natural").Missing() { // which only find knows
		return nil, expr.CheckFieldName("$natural")
	}
	by, err := query.CompileSort(spec.Doc())
	return &sorting{by: by, options: o}, err
}

func (s *sorting) open(_ Database, in rawbson.Stream) rawbson.Stream {
	return sortByKey(in, s.by.AppendKey, s.keep, s.options)
}

func (o Options) sorterOptions(keep int64) extsort.Options {
	return extsort.Options{MemoryLimit: o.spillAt(), Dir: o.SpillDir, NoSpill: !o.AllowDiskUse, Keep: keep}
}

func (o Options) newSorter(keep int64) *extsort.Sorter { return extsort.New(o.sorterOptions(keep)) }

func sortByKey(in rawbson.Stream, appendKey query.KeyFunc, keep int64, o Options) rawbson.Stream {
	return query.Sorted(in, appendKey, o.sorterOptions(keep), o.Scope.Checker())
}
