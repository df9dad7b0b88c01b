package query

import (
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// cutPart splits a dotted path after its first part.
func cutPart(path string) (part, rest string, more bool) {
	for i := range len(path) {
		if path[i] == '.' {
			return path[:i], path[i+1:], true
		}
	}
	return path, "", false
}

// descend follows a path through embedded documents. It returns the value at
// the end, or else the first array on the way and what remains of the path.
func descend(doc rawbson.Doc, path string) (v rawbson.Value, rest string) {
	for {
		part, rest, more := cutPart(path)
		v := doc.Get(part)
		switch {
		case !more || v.Type == rawbson.TypeArray:
			return v, rest
		case v.Type != rawbson.TypeDocument:
			return rawbson.Value{}, ""
		}
		doc, path = v.Doc(), rest
	}
}

// Values visits the values at a dotted path as the distinct command sees them.
// An array at the end gives its elements. In an array on the way, a number picks
// that element and any other name looks in each document.
func Values(doc rawbson.Doc, path string, visit func(rawbson.Value)) {
	part, rest, more := cutPart(path)
	v := doc.Get(part)
	switch next, _, _ := cutPart(rest); {
	case v.Type != rawbson.TypeArray && !more:
		if !v.Missing() {
			visit(v)
		}
	case v.Type == rawbson.TypeDocument, v.Type == rawbson.TypeArray && next != "" && strings.Trim(next, "0123456789") == "":
		Values(v.Doc(), rest, visit)
	case v.Type == rawbson.TypeArray:
		for it := v.Doc().Iter(); it.Next(); {
			if !more {
				visit(it.Value)
			} else if it.Type == rawbson.TypeDocument {
				Values(it.Doc(), rest, visit)
			}
		}
	}
}
