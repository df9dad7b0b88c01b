package aggregate

import (
	"cmp"
	"errors"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/extsort"
)

// A sorting is $sort.
type sorting struct {
	by      *query.Sort
	keep    int64 // as for [Sort]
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
	return Sort(in, s.by, s.keep, s.options)
}

// Sort returns the documents of in, which it owns, in order. Those that tie stay
// in the order in which they came. If keep is positive, only that many are wanted.
func Sort(in rawbson.Stream, by *query.Sort, keep int64, o Options) rawbson.Stream {
	return sortByKey(in, by.AppendKey, keep, o)
}

func (o Options) newSorter(keep int64) *extsort.Sorter {
	return extsort.New(extsort.Options{MemoryLimit: o.spillAt(), Dir: o.SpillDir, NoSpill: !o.AllowDiskUse, Keep: keep})
}

// sortError turns an error of a sorter into one for the client.
func (o Options) sortError(err error) error {
	if errors.Is(err, extsort.ErrMemoryLimit) {
		return mongoerr.New(mongoerr.QueryExceededMemoryLimitNoDiskUseAllowed,
			"Sort exceeded memory limit of %d bytes, but did not opt in to external sorting.", o.spillAt())
	}
	return err
}

func sortByKey(in rawbson.Stream, appendKey func([]byte, rawbson.Doc) ([]byte, error), keep int64, o Options) rawbson.Stream {
	return later(in, func() (rawbson.Stream, error) {
		sorter := o.newSorter(keep)
		var key []byte
		err := rawbson.ForEach(in, func(doc rawbson.Doc) (err error) {
			if key, err = appendKey(key[:0], doc); err != nil {
				return err
			}
			return sorter.Add(key, doc)
		})
		if err != nil {
			return nil, cmp.Or(o.sortError(err), sorter.Close())
		}
		return o.holding(sorter.Memory(), generated{close: sorter.Close, next: func() (rawbson.Doc, error) {
			_, doc, _, err := sorter.Next()
			return doc, cmp.Or(err, o.Scope.Checker().CheckAfter(len(doc)))
		}}), nil
	})
}
