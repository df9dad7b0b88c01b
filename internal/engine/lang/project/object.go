package project

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

const maxObjectPaths = 1000 // Each one copies the expression so far.

// ObjectOfPaths returns the expression for a document with just the given paths
// of another: {a: {b: "$a.b"}} for "a.b". Of two paths that overlap, the later counts.
func ObjectOfPaths(paths []string) (rawbson.Doc, error) {
	if len(paths) > maxObjectPaths {
		return nil, mongoerr.New(mongoerr.BadValue, "a partition may have at most %d fields", maxObjectPaths)
	}
	object := rawbson.Empty()
	for _, path := range paths {
		names, err := expr.SplitPath(path)
		if err != nil {
			return nil, err
		}
		var b rawbson.Builder
		SetField(&b, object, names, rawbson.String("$"+path))
		object = b.Doc()
	}
	return object, nil
}

// Nested returns the value at path, going through documents only.
func Nested(doc rawbson.Doc, path []string) rawbson.Value {
	v := rawbson.Document(doc)
	for _, name := range path {
		if v.Type != rawbson.TypeDocument {
			return rawbson.Value{}
		}
		v = v.Doc().Get(name)
	}
	return v
}
