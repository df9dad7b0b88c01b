package aggregate

import (
	"cmp"
	"math"
	"slices"

	"github.com/dozen/dozen/internal/engine/expr"
	"github.com/dozen/dozen/internal/engine/query"
	"github.com/dozen/dozen/internal/rawbson"
)

// first returns the first of operators if it is a T.
func first[T operator](operators []operator) (op T, ok bool) {
	if len(operators) > 0 {
		op, ok = operators[0].(T)
	}
	return op, ok
}

// foldIntoScan moves the leading $match, $sort, $skip and $limit stages into the scan.
func (p *Pipeline) foldIntoScan() (err error) {
	var matches []*match
	for _, op := range p.operators {
		if m, ok := op.(*match); ok {
			if !m.spec.IsEmpty() {
				matches = append(matches, m)
			}
		} else if s, ok := op.(*sorting); ok && p.scan.Sort == nil {
			p.scan.Sort = s.by
		} else {
			break
		}
		p.folded++
	}
	var w window
	for p.folded < len(p.operators) && w.absorb(p.operators[p.folded]) {
		p.folded++
	}
	p.scan.Skip, p.scan.Limit = w.skip, w.limit
	p.operators = p.operators[p.folded:]
	p.scan.Filter, err = allOf(matches, p.options.Scope)
	return err
}

func allOf(matches []*match, scope *expr.Scope) (*query.Filter, error) {
	switch len(matches) {
	case 0:
		return nil, nil
	case 1:
		return matches[0].filter, nil
	}
	specs := make([]rawbson.Value, len(matches))
	for i, m := range matches {
		specs[i] = rawbson.Document(m.spec)
	}
	return query.CompileFilter(rawbson.Field("$and", rawbson.ArrayOf(specs...)), scope)
}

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

// fuse lets operators profit from those after them: a sort keeps only what a
// $limit will take, and a $lookup feeds an $unwind without building an array.
func fuse(operators []operator) []operator {
	var fused []operator
	for i := 0; i < len(operators); i++ {
		fused = append(fused, operators[i])
		switch op := operators[i].(type) {
		case *sorting:
			op.keep = wanted(operators[i+1:])
		case *lookup:
			if u, ok := first[*unwind](operators[i+1:]); ok && slices.Equal(u.path, op.as) {
				op.unwind = u
				i++
			}
		}
	}
	return fused
}

// wanted returns how many documents operators will read at most, or 0 if it cannot tell.
func wanted(operators []operator) int64 {
	var w window
	for _, op := range operators {
		if _, oneForOne := op.(reshape); !oneForOne && !w.absorb(op) {
			break
		}
	}
	if w.limit == 0 {
		return 0
	}
	return w.skip + w.limit
}
