package project

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// SetField adds the fields of doc to b, with v at path. A missing v removes the
// field. Unlike $set it does not go through arrays: whatever is in the way and
// is not a document becomes one.
func SetField(b *rawbson.Builder, doc rawbson.Doc, path []string, v rawbson.Value) {
	found := false
	for it := doc.Iter(); it.Next(); {
		if !found && string(it.Name) == path[0] {
			found = true
			overwrite(b, it.Value, path, v)
		} else {
			b.Element(it.Name, it.Value)
		}
	}
	if !found {
		overwrite(b, rawbson.Value{}, path, v)
	}
}

func overwrite(b *rawbson.Builder, old rawbson.Value, path []string, v rawbson.Value) {
	if len(path) == 1 {
		b.Value(path[0], v)
		return
	}
	var inner rawbson.Doc
	if old.Type == rawbson.TypeDocument {
		inner = old.Doc()
	}
	b.StartDoc(path[0])
	SetField(b, inner, path[1:], v)
	b.End()
}
