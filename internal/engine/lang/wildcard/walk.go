package wildcard

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Visitor is told what a document has at the selected paths. A path has no positions in it, and
// is valid during the call. A dot inside a name becomes a NUL, so that no query's path equals it.
type Visitor interface {
	// Value takes a value that is not looked into: one that is no container, an empty document,
	// an array inside an array, or undefined for an empty array.
	Value(path []byte, v rawbson.Value) error
	// Array takes the path of an array, and whether that is an element of another.
	Array(path []byte, nested bool) error
}

// A Walker walks documents, on one goroutine.
type Walker struct {
	selection *Selection
	visitor   Visitor
	path      []byte
}

// Walker returns a walker that reports to v.
func (s *Selection) Walker(v Visitor) *Walker { return &Walker{selection: s, visitor: v} }

// Walk reports the values and arrays of doc.
func (w *Walker) Walk(doc rawbson.Doc) error {
	w.path = w.path[:0]
	return w.fields(doc, &w.selection.named)
}

// fields walks a document whose fields' names follow w.path.
func (w *Walker) fields(doc rawbson.Doc, at *node) error {
	start := len(w.path)
	for it := doc.Iter(); it.Next(); {
		child, covered := w.selection.enter(at, it.Name)
		if covered == None {
			continue
		}
		w.path = w.path[:start]
		for _, b := range it.Name {
			if b == '.' {
				b = 0
			}
			w.path = append(w.path, b)
		}
		if err := w.value(it.Value, child, covered); err != nil {
			return err
		}
	}
	return nil
}

func (w *Walker) value(v rawbson.Value, at *node, covered Coverage) error {
	if v.Type != rawbson.TypeArray {
		return w.element(v, at, covered)
	}
	err := w.visitor.Array(w.path, false)
	if err == nil && v.Doc().IsEmpty() {
		return w.element(rawbson.Value{Type: rawbson.TypeUndefined}, at, covered)
	}
	for it := v.Doc().Iter(); err == nil && it.Next(); {
		if it.Type == rawbson.TypeArray {
			err = w.visitor.Array(w.path, true)
		}
		if err == nil {
			err = w.element(it.Value, at, covered)
		}
	}
	return err
}

func (w *Walker) element(v rawbson.Value, at *node, covered Coverage) error {
	switch {
	case v.Type == rawbson.TypeDocument && !v.Doc().IsEmpty():
		end := len(w.path)
		w.path = append(w.path, '.')
		err := w.fields(v.Doc(), at)
		w.path = w.path[:end]
		return err
	case covered == Below:
		return nil
	}
	return w.visitor.Value(w.path, v)
}
