package aggregate

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/rand/v2"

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
	by, err := query.CompileSort(spec.Doc(), o.Scope)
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
	return query.Sorted(in, appendKey, o.sorterOptions(keep), o.Scope.Checker(), o.Scope.Meta())
}

func compileSample(spec rawbson.Value, o Options) (operator, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.SampleNotObject, "the $sample stage specification must be an object")
	}
	var size float64
	for name, v := range spec.Doc().All() {
		size, _ = v.AsFloat64()
		switch {
		case string(name) != "size":
			return nil, mongoerr.New(mongoerr.SampleUnknownArgument, "unrecognized option to $sample: %s", name)
		case !v.IsNumber():
			return nil, mongoerr.New(mongoerr.SampleSizeNotNumber, "size argument to $sample must be a number")
		case v.IsNaN() || size < 1:
			return nil, mongoerr.New(mongoerr.SampleSizeNotPositive,
				"size argument to $sample must be a positive integer")
		}
	}
	if size == 0 {
		return nil, mongoerr.New(mongoerr.SampleMissingSize, "$sample stage must specify a size")
	}
	return &sample{int64(min(size, 1<<62)), o}, nil
}

// A sample is $sample, as a sort by a random key that keeps the first few.
type sample struct {
	size    int64
	options Options
}

func (s *sample) open(_ Database, in rawbson.Stream) rawbson.Stream {
	return sortByKey(in, s.appendRandomKey, s.size, s.options)
}

func (s *sample) appendRandomKey(dst []byte, _ rawbson.Doc) ([]byte, error) {
	draw := rand.Float64()
	if meta := s.options.Scope.Meta(); meta.Wants(expr.RandVal) {
		meta.Set(expr.RandVal, rawbson.Double(draw))
	}
	return binary.BigEndian.AppendUint64(dst, ^math.Float64bits(draw)), nil // The greatest comes first.
}

type (
	skip  int64
	limit int64
)

func (n skip) open(_ Database, in rawbson.Stream) rawbson.Stream {
	return rawbson.SkipStream(in, int64(n))
}
func (n limit) open(_ Database, in rawbson.Stream) rawbson.Stream {
	return rawbson.LimitStream(in, int64(n))
}

func compileSkip(spec rawbson.Value) (skip, error) {
	n, err := wholeNumber("$skip", mongoerr.SkipInvalid, spec)
	return skip(n), err
}

func compileLimit(spec rawbson.Value) (limit, error) {
	n, err := wholeNumber("$limit", mongoerr.LimitInvalid, spec)
	if err == nil && n == 0 {
		err = mongoerr.New(mongoerr.LimitNotPositive, "the limit must be positive")
	}
	return limit(n), err
}

func wholeNumber(stage string, code mongoerr.Code, v rawbson.Value) (int64, error) {
	n, err := query.Integer(stage, v)
	switch {
	case err != nil:
		return 0, mongoerr.New(code, "invalid argument to %s stage: %v", stage, err)
	case n < 0:
		return 0, mongoerr.New(code,
			"invalid argument to %s stage: Expected a non-negative number in: %[1]s: %s", stage, v)
	}
	return n, nil
}

func isWindow(op operator) bool { return is[skip](op) || is[limit](op) }

// A window is the joint effect of some $skip and $limit stages. A limit of 0 is none.
type window struct{ skip, limit int64 }

// absorb narrows w by op, and reports whether that could be done.
func (w *window) absorb(op operator) bool {
	switch op := op.(type) {
	case skip:
		n := int64(op)
		if w.limit > 0 && n >= w.limit || n > math.MaxInt64-w.skip {
			return false
		}
		w.skip, w.limit = w.skip+n, max(w.limit-n, 0)
	case limit:
		n := min(int64(op), cmp.Or(w.limit, math.MaxInt64))
		if n > math.MaxInt64-w.skip {
			return false
		}
		w.limit = n
	default:
		return false
	}
	return true
}

// wanted returns how many documents operators will read at most, or 0 if it cannot tell.
func wanted(operators []operator) int64 {
	var w window
	for _, op := range operators {
		if !w.absorb(op) {
			break
		}
	}
	if w.limit == 0 {
		return 0
	}
	return w.skip + w.limit
}
