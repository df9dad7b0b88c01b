package aggregate

import (
	"cmp"
	"math"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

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
		return 0, mongoerr.New(code, "invalid argument to %s stage: Expected a non-negative number in: %[1]s: %s", stage, v)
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
