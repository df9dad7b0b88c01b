package dbapi

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A field is left out of a document if its value is missing.
type field struct {
	name  string
	value rawbson.Value
}

func text(name, s string) field              { return field{name, rawbson.String(s)} }
func flag(name string, b bool) field         { return field{name, rawbson.Bool(b)} }
func number(name string, n int) field        { return field{name, rawbson.Int(int64(n))} }
func embed(name string, d rawbson.Doc) field { return field{name, rawbson.Document(d)} }

func list(name string, docs ...rawbson.Doc) field {
	var b rawbson.Builder
	b.ResetArray()
	for _, d := range docs {
		b.Document("", d)
	}
	return field{name, rawbson.Array(b.Doc())}
}

func build(fields ...field) rawbson.Doc { return with(nil, fields...) }

// with returns d with the fields at its end, in place of any of the same names.
func with(d rawbson.Doc, fields ...field) rawbson.Doc {
	var b rawbson.Builder
	for name, v := range d.All() {
		if !slices.ContainsFunc(fields, func(f field) bool { return f.name == string(name) && !f.value.Missing() }) {
			b.Element(name, v)
		}
	}
	for _, f := range fields {
		b.Value(f.name, f.value)
	}
	return b.Doc()
}

// withOptions returns d with the options that are not null.
func withOptions(d, options rawbson.Doc) rawbson.Doc {
	var fields []field
	for name, v := range options.All() {
		if !v.Nullish() {
			fields = append(fields, field{string(name), v})
		}
	}
	return with(d, fields...)
}

// partition splits d into the named fields and the rest.
func partition(d rawbson.Doc, names ...string) (named, rest rawbson.Doc) {
	var in, out rawbson.Builder
	for name, v := range d.All() {
		if slices.Contains(names, string(name)) {
			in.Element(name, v)
		} else {
			out.Element(name, v)
		}
	}
	return in.Doc(), out.Doc()
}

func without(d rawbson.Doc, names ...string) rawbson.Doc {
	_, rest := partition(d, names...)
	return rest
}

// integer returns a number in a reply, or 0.
func integer(v rawbson.Value) int {
	n, _ := v.AsInt64()
	return int(n)
}

// inside returns the document or array in v, or an empty one.
func inside(v rawbson.Value) rawbson.Doc {
	if v.Type != rawbson.TypeDocument && v.Type != rawbson.TypeArray {
		return rawbson.Empty()
	}
	return v.Doc()
}
