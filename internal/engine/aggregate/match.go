package aggregate

import (
	"github.com/dozen/dozen/internal/engine/query"
	"github.com/dozen/dozen/internal/engine/stream"
	"github.com/dozen/dozen/internal/mongoerr"
	"github.com/dozen/dozen/internal/rawbson"
)

// A match is $match.
type match struct {
	spec   rawbson.Doc
	filter *query.Filter
}

func compileMatch(spec rawbson.Value, o Options) (*match, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(15959, "the match filter must be an expression in an object")
	}
	filter, err := query.CompileFilter(spec.Doc(), o.Scope)
	return &match{spec.Doc(), filter}, err
}

func (m *match) open(_ Database, in stream.Stream) stream.Stream {
	return stream.Map(in, func(doc rawbson.Doc) (rawbson.Doc, error) {
		if ok, err := m.filter.Match(doc); !ok || err != nil {
			return nil, err
		}
		return doc, nil
	})
}
