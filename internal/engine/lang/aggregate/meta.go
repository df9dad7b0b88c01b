package aggregate

import "github.com/dozen/dozen/internal/bsonx/rawbson"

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
