package aggregate

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// forgetMeta lets the stages that make one document of many give it no metadata, if any is read.
func (p *Pipeline) forgetMeta() {
	meta := p.options.Scope.Meta()
	if meta == nil {
		return
	}
	stages := p.stages
	if p.source != nil {
		stages = stages[1:]
	}
	for i, op := range p.operators {
		switch nameOf(stages[i]) {
		case "$group", "$count", "$sortByCount", "$bucket", "$bucketAuto", "$facet":
			p.operators[i] = operatorFunc(func(db Database, in rawbson.Stream) rawbson.Stream {
				return rawbson.MapStream(op.open(db, in), func(doc rawbson.Doc) (rawbson.Doc, error) {
					meta.Clear()
					return doc, nil
				})
			})
		}
	}
}

func searchesText(op operator) bool {
	m, ok := op.(*match)
	return ok && m.filter.HasText()
}

// checkText refuses a $text that would not read a collection.
func (p *Pipeline) checkText() error {
	later := p.operators
	if p.source == nil && len(later) > 0 {
		later = later[1:]
	}
	if slices.ContainsFunc(later, searchesText) {
		return mongoerr.New(mongoerr.TextMatchNotFirst, "$match with $text is only allowed as the first pipeline stage")
	}
	return nil
}
