package rawbson

import (
	"iter"
	"strings"
)

// AtPath yields the values that a filter finds at a dotted path, and a missing one for each document
// that lacks it. In an array on the way it looks in every document, and in the element that the path numbers.
// The second result says that the value is such an element, which a filter does not open if it is an array.
func (d Doc) AtPath(path string) iter.Seq2[Value, bool] {
	return func(yield func(Value, bool) bool) { walkDocument(d, path, yield) }
}

func walkDocument(d Doc, path string, yield func(Value, bool) bool) bool {
	name, rest, more := strings.Cut(path, ".")
	switch v := d.Get(name); {
	case !more:
		return yield(v, false)
	case v.IsContainer():
		return walkInto(v, rest, yield)
	}
	return yield(Value{}, false)
}

func walkInto(container Value, path string, yield func(Value, bool) bool) bool {
	if container.Type == TypeDocument {
		return walkDocument(container.Doc(), path, yield)
	}
	number, rest, more := strings.Cut(path, ".")
	for it := container.Doc().Iter(); it.Next(); {
		if it.Type == TypeDocument && !walkDocument(it.Doc(), path, yield) {
			return false
		}
		if string(it.Name) != number {
			continue
		}
		if !more && !yield(it.Value, true) || more && it.IsContainer() && !walkInto(it.Value, rest, yield) {
			return false
		}
	}
	return true
}
