package index

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// The ordinary fields of a text or a wildcard index have one value in each document.

// scalar returns the value of f in doc, or else the array that is in the way. If byPosition is set,
// a number in the path may pick an element.
func (f Field) scalar(doc rawbson.Doc, byPosition bool) rawbson.Value {
	v := rawbson.Document(doc)
	for _, part := range f.parts {
		switch {
		case v.Type == rawbson.TypeArray && (!byPosition || !isPosition(part)):
			return v
		case !v.IsContainer():
			return rawbson.Null()
		}
		v = v.Doc().Get(part)
	}
	return v.OrNull()
}

// appendScalars appends the keys of the fields' values in doc. It stops at a field that has an array, and returns that.
func (s *Spec) appendScalars(dst []byte, doc rawbson.Doc, fields []Field, byPosition bool) ([]byte, *Field) {
	for i, f := range fields {
		v := f.scalar(doc, byPosition)
		if v.Type == rawbson.TypeArray {
			return dst, &fields[i]
		}
		dst = s.appendValue(dst, v, f.Descending)
	}
	return dst, nil
}

func (s *Spec) appendValue(dst []byte, v rawbson.Value, descending bool) []byte {
	if descending {
		return s.Collation.AppendDescending(dst, v)
	}
	return s.Collation.AppendKey(dst, v)
}

func addScalars(b *rawbson.Builder, doc rawbson.Doc, fields []Field) {
	for _, f := range fields {
		b.Value(f.Path, f.scalar(doc, true))
	}
}
