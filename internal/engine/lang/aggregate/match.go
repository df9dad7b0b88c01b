package aggregate

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// A match is $match.
type match struct {
	spec   rawbson.Doc
	filter *query.Filter
}

func compileMatch(spec rawbson.Value, o Options) (*match, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.MatchNotObject, "the match filter must be an expression in an object")
	}
	filter, err := query.CompileFilter(spec.Doc(), o.Scope)
	return &match{spec.Doc(), filter}, err
}

func (m *match) open(_ Database, in rawbson.Stream) rawbson.Stream {
	return rawbson.MapStream(in, func(doc rawbson.Doc) (rawbson.Doc, error) {
		if ok, err := m.filter.Match(doc); !ok || err != nil {
			return nil, err
		}
		return doc, nil
	})
}
