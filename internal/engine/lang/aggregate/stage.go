package aggregate

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// An operator is the compiled form of a stage that reads the stage before it.
type operator interface {
	// open returns the stage's output, which owns in. It may be called again once
	// that is closed.
	open(db Database, in rawbson.Stream) rawbson.Stream
}

// An operatorFunc is an operator that no other needs to recognize.
type operatorFunc func(db Database, in rawbson.Stream) rawbson.Stream

func (f operatorFunc) open(db Database, in rawbson.Stream) rawbson.Stream { return f(db, in) }

// A reshape is a stage of package project, which gives one document for each.
type reshape struct{ project.Transform }

func (r reshape) open(_ Database, in rawbson.Stream) rawbson.Stream {
	return rawbson.MapStream(in, r.Apply)
}

// A source starts a pipeline with something other than a collection's documents.
type source func(db Database, collection string) (rawbson.Stream, error)

// A sink ends a pipeline by writing its documents. It leaves closing in to its caller.
type sink func(db Database, in rawbson.Stream) error

func splitStages(pipeline rawbson.Doc) ([]rawbson.Doc, error) {
	var stages []rawbson.Doc
	for _, v := range pipeline.All() {
		if err := project.CheckStage(v); err != nil {
			return nil, err
		}
		if len(stages) == maxStages {
			return nil, mongoerr.New(mongoerr.PipelineTooLong,
				"Pipeline length must be no longer than %d stages.", maxStages)
		}
		stages = append(stages, v.Doc())
	}
	return stages, nil
}

func nameOf(stage rawbson.Doc) string { return string(stage.First().Name) }

func isSource(name string) bool {
	return name == "$documents" || name == "$collStats" || name == "$indexStats"
}

func isSink(name string) bool { return name == "$out" || name == "$merge" }

func (p *Pipeline) add(name string, spec rawbson.Value, o Options) (err error) {
	switch name {
	case "$documents":
		p.source, err = compileDocuments(spec, o)
	case "$collStats":
		p.source, err = compileCollStats(spec)
	case "$indexStats":
		p.source, err = compileIndexStats(spec)
	case "$out":
		p.sink, err = compileOut(spec)
	case "$merge":
		p.sink, err = compileMerge(spec, o)
	default:
		var op operator
		op, err = compileOperator(name, spec, o)
		p.operators = append(p.operators, op)
	}
	return err
}

func compileOperator(name string, spec rawbson.Value, o Options) (operator, error) {
	switch name {
	case "$match":
		return compileMatch(spec, o)
	case geoNearStage:
		return compileGeoNear(spec, o)
	case "$sort":
		return compileSort(spec, o)
	case "$skip":
		return compileSkip(spec)
	case "$limit":
		return compileLimit(spec)
	case "$sample":
		return compileSample(spec, o)
	case "$unwind":
		return compileUnwind(spec)
	case "$redact":
		return compileRedact(spec, o)
	case "$group":
		return compileGroup(spec, o)
	case "$count":
		return compileCount(spec)
	case "$sortByCount":
		return compileSortByCount(spec, o)
	case "$bucket":
		return compileBucket(spec, o)
	case "$bucketAuto":
		return compileBucketAuto(spec, o)
	case "$setWindowFields":
		return compileSetWindowFields(spec, o)
	case "$fill":
		return compileFill(spec, o)
	case "$densify":
		return compileDensify(spec, o)
	case "$lookup":
		return compileLookup(spec, o)
	case "$graphLookup":
		return compileGraphLookup(spec, o)
	case "$unionWith":
		return compileUnionWith(spec, o)
	case "$facet":
		return compileFacet(spec, o)
	}
	if !project.IsStage(name) {
		return nil, cmp.Or(project.CheckStageName(name), mongoerr.Unsupported("the %s stage", name))
	}
	t, err := project.CompileStage(name, spec, o.Scope)
	return reshape{t}, err
}

// is reports whether op is a T.
func is[T operator](op operator) bool {
	_, ok := op.(T)
	return ok
}

// first returns the first of operators if it is a T.
func first[T operator](operators []operator) (op T, ok bool) {
	if len(operators) > 0 {
		op, ok = operators[0].(T)
	}
	return op, ok
}

// A match is $match.
type match struct {
	spec   rawbson.Doc
	filter *query.Filter
}

func compileMatch(spec rawbson.Value, o Options) (*match, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.MatchNotObject, "the match filter must be an expression in an object")
	}
	filter, err := query.CompileQuery(spec.Doc(), o.Scope)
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

func compileDocuments(spec rawbson.Value, o Options) (source, error) {
	documents, err := expr.Compile(spec, o.Scope)
	return func(Database, string) (rawbson.Stream, error) {
		array, err := documents.Eval(rawbson.Empty())
		if err != nil {
			return nil, err
		}
		if array.Type != rawbson.TypeArray {
			return nil, mongoerr.New(mongoerr.DocumentsNotArray, "an array is expected")
		}
		it := array.Doc().Iter()
		return funcStream{close: closeNothing, next: func() (rawbson.Doc, error) {
			if !it.Next() {
				return nil, nil
			}
			return project.AsDocument("elements within the array passed to $documents", it.Value)
		}}, nil
	}, err
}

func compileCollStats(spec rawbson.Value) (source, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.CollStatsNotObject,
			"$collStats must take a nested object but found: $collStats: %s", spec)
	}
	return func(db Database, collection string) (rawbson.Stream, error) {
		stats, err := db.Stats(collection, spec.Doc())
		return rawbson.StreamOf(stats), err
	}, nil
}

func compileIndexStats(spec rawbson.Value) (source, error) {
	if spec.Type != rawbson.TypeDocument || !spec.Doc().IsEmpty() {
		return nil, mongoerr.New(mongoerr.IndexStatsNotEmpty,
			"The $indexStats stage specification must be an empty object")
	}
	return func(db Database, collection string) (rawbson.Stream, error) {
		return rawbson.StreamOf(db.IndexStats(collection)...), nil
	}, nil
}
