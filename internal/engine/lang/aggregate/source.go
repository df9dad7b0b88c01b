package aggregate

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
)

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
		return generated{close: closeNothing, next: func() (rawbson.Doc, error) {
			if !it.Next() {
				return nil, nil
			}
			return project.AsDocument("elements within the array passed to $documents", it.Value)
		}}, nil
	}, err
}

func compileCollStats(spec rawbson.Value) (source, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.CollStatsNotObject, "$collStats must take a nested object but found: $collStats: %s", spec)
	}
	return func(db Database, collection string) (rawbson.Stream, error) {
		stats, err := db.Stats(collection, spec.Doc())
		return rawbson.StreamOf(stats), err
	}, nil
}

func compileIndexStats(spec rawbson.Value) (source, error) {
	if spec.Type != rawbson.TypeDocument || !spec.Doc().IsEmpty() {
		return nil, mongoerr.New(mongoerr.IndexStatsNotEmpty, "The $indexStats stage specification must be an empty object")
	}
	return func(db Database, collection string) (rawbson.Stream, error) {
		return rawbson.StreamOf(db.IndexStats(collection)...), nil
	}, nil
}
