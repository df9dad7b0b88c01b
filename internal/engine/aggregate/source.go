package aggregate

import (
	"github.com/dozen/dozen/internal/engine/expr"
	"github.com/dozen/dozen/internal/engine/project"
	"github.com/dozen/dozen/internal/engine/stream"
	"github.com/dozen/dozen/internal/mongoerr"
	"github.com/dozen/dozen/internal/rawbson"
)

func compileDocuments(spec rawbson.Value, o Options) (source, error) {
	documents, err := expr.Compile(spec, o.Scope)
	return func(Database, string) (stream.Stream, error) {
		array, err := documents.Eval(rawbson.Empty())
		if err != nil {
			return nil, err
		}
		if array.Type != rawbson.TypeArray {
			return nil, mongoerr.New(5858203, "an array is expected")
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
		return nil, mongoerr.New(5447000, "$collStats must take a nested object but found: $collStats: %s", spec)
	}
	return func(db Database, collection string) (stream.Stream, error) {
		stats, err := db.Stats(collection, spec.Doc())
		return stream.Of(stats), err
	}, nil
}

func compileIndexStats(spec rawbson.Value) (source, error) {
	if spec.Type != rawbson.TypeDocument || !spec.Doc().IsEmpty() {
		return nil, mongoerr.New(28803, "The $indexStats stage specification must be an empty object")
	}
	return func(db Database, collection string) (stream.Stream, error) {
		return stream.Of(db.IndexStats(collection)...), nil
	}, nil
}

// A unionWith is $unionWith.
type unionWith struct {
	collection string
	pipeline   *Pipeline
}

func compileUnionWith(spec rawbson.Value, o Options) (*unionWith, error) {
	if spec.Type == rawbson.TypeString {
		spec = rawbson.Document(rawbson.Field("coll", spec))
	}
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.FailedToParse, "the $unionWith stage specification must be an object or string, but found %s", spec.Type)
	}
	err := checkParameters("$unionWith", spec.Doc(), parameter{name: "coll", kind: rawbson.TypeString}, parameter{name: "pipeline"})
	if err != nil {
		return nil, err
	}
	stages, err := subPipeline("$unionWith", spec.Doc().Get("pipeline"), 31441)
	if err != nil {
		return nil, err
	}
	var u unionWith
	if u.collection, err = foreignCollection("$unionWith", spec.Doc().Get("coll"), stages); err != nil {
		return nil, err
	}
	o.nesting++
	if u.pipeline, err = compile(stages, o); err != nil {
		return nil, err
	}
	return &u, u.pipeline.checkCollection(u.collection)
}

func (u *unionWith) open(db Database, in stream.Stream) stream.Stream {
	other := later(in, func() (stream.Stream, error) { return u.pipeline.Run(db, u.collection) })
	current := in
	return generated{close: other.Close, next: func() (rawbson.Doc, error) {
		doc, err := current.Next()
		if doc == nil && err == nil {
			current = other
			return other.Next()
		}
		return doc, err
	}}
}
