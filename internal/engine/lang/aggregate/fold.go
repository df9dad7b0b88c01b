package aggregate

import "slices"

// foldIntoScan moves a leading $match and $sort into the scan, and the $skip and
// $limit stages after them. It follows hoist, which leaves at most one such $match.
func (p *Pipeline) foldIntoScan() {
	if m, ok := first[*match](p.operators); ok {
		if p.folded++; !m.spec.IsEmpty() {
			p.scan.Filter = m.filter
		}
	}
	if s, ok := first[*sorting](p.operators[p.folded:]); ok {
		p.folded++
		p.scan.Sort = s.by
	}
	var w window
	for p.folded < len(p.operators) && w.absorb(p.operators[p.folded]) {
		p.folded++
	}
	p.scan.Skip, p.scan.Limit = w.skip, w.limit
	p.operators = p.operators[p.folded:]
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
