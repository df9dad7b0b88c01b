package aggregate

import "slices"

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
