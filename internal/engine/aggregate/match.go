package aggregate

import (
	"github.com/dozen/dozen/internal/engine/expr"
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
