package aggregate

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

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
	stages, err := subPipeline("$unionWith", spec.Doc().Get("pipeline"), mongoerr.UnionWithStageNotAllowed)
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

func (u *unionWith) open(db Database, in rawbson.Stream) rawbson.Stream {
	other := later(in, func() (rawbson.Stream, error) { return u.pipeline.Run(db, u.collection) })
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
