package aggregate

import (
	"github.com/dozen/dozen/internal/engine/project"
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

// A reshape is a stage of package project, which gives one document for each.
type reshape struct{ project.Transform }

func (r reshape) open(_ Database, in stream.Stream) stream.Stream { return stream.Map(in, r.Apply) }

type (
	skip  int64
	limit int64
)

func (n skip) open(_ Database, in stream.Stream) stream.Stream  { return stream.Skip(in, int64(n)) }
func (n limit) open(_ Database, in stream.Stream) stream.Stream { return stream.Limit(in, int64(n)) }

func compileSkip(spec rawbson.Value) (skip, error) {
	n, err := wholeNumber("$skip", 5107200, spec)
	return skip(n), err
}

func compileLimit(spec rawbson.Value) (limit, error) {
	n, err := wholeNumber("$limit", 5107201, spec)
	if err == nil && n == 0 {
		err = mongoerr.New(15958, "the limit must be positive")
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
