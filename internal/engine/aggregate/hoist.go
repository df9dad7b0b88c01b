package aggregate

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/rawbson"
)

// hoistMatches moves each $match ahead of the stages that write none of the
// fields that it reads, so that it may reach the scan and an index.
func (p *Pipeline) hoistMatches() {
	p.stages = slices.Clone(p.stages)
	for i := range p.operators {
		m, ok := p.operators[i].(*match)
		for at := i; ok && at > 0; at-- {
			written, known := fieldsWritten(p.operators[at-1], p.stages[at-1])
			if !known || slices.ContainsFunc(written, m.filter.Reads) {
				break
			}
			p.operators[at-1], p.operators[at] = p.operators[at], p.operators[at-1]
			p.stages[at-1], p.stages[at] = p.stages[at], p.stages[at-1]
		}
	}
}

// fieldsWritten returns the top-level fields that a stage may change, if it leaves
// the others alone and treats each document by itself.
func fieldsWritten(op operator, stage rawbson.Doc) (fields []string, known bool) {
	switch op := op.(type) {
	case *lookup:
		return op.as[:1], true
	case *unwind:
		return slices.Concat(op.path[:1], op.indexPath[:min(1, len(op.indexPath))]), true
	}
	if name := nameOf(stage); name != "$addFields" && name != "$set" {
		return nil, false
	}
	for path := range stage.First().Doc().All() {
		field, _, _ := strings.Cut(string(path), ".")
		fields = append(fields, field)
	}
	return fields, true
}
