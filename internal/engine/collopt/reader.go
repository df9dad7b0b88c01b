package collopt

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A reader reads options. One that is absent, null or of the wrong type reads as missing.
type reader struct {
	owner  string // how messages name the document
	fields rawbson.Doc
	err    *error // the first fault, shared with the readers of nested documents
}

func newReader(owner string, fields rawbson.Doc) reader {
	return reader{owner: owner, fields: fields, err: new(error)}
}

// nested returns the reader of an option that is a document, which may have only the known fields.
func (r reader) nested(name string, known ...string) reader {
	inner := reader{owner: r.owner + "." + name, fields: r.doc(name), err: r.err}
	for field := range inner.fields.All() {
		if !slices.Contains(known, string(field)) {
			r.fail(mongoerr.IDLUnknownField, "BSON field '%s.%s' is an unknown field.", inner.owner, field)
		}
	}
	return inner
}

func (r reader) keep(err error) {
	if *r.err == nil {
		*r.err = err
	}
}

func (r reader) fail(code mongoerr.Code, format string, values ...any) {
	r.keep(mongoerr.New(code, format, values...))
}

func (r reader) invalid(format string, values ...any) {
	r.fail(mongoerr.InvalidOptions, format, values...)
}

// refuse fails, for the given reason, if any of the options is there.
func (r reader) refuse(reason string, names ...string) {
	for _, name := range names {
		if r.has(name) {
			r.invalid("%s: %s", reason, name)
		}
	}
}

func (r reader) get(name string) rawbson.Value {
	if v := r.fields.Get(name); !v.Nullish() {
		return v
	}
	return rawbson.Value{}
}

func (r reader) has(name string) bool { return !r.get(name).Missing() }

func (r reader) typed(name string, t rawbson.Type) rawbson.Value {
	v := r.get(name)
	if v.Type == t || v.Missing() {
		return v
	}
	r.wrongType(name, v, t)
	return rawbson.Value{}
}

func (r reader) wrongType(name string, v rawbson.Value, want rawbson.Type) {
	r.fail(mongoerr.TypeMismatch,
		"BSON field '%s.%s' is the wrong type '%s', expected type '%s'", r.owner, name, v.Type, want)
}

func (r reader) doc(name string) rawbson.Doc { return r.typed(name, rawbson.TypeDocument).Doc() }
func (r reader) text(name string) string     { return r.typed(name, rawbson.TypeString).TextOrEmpty() }

// oneOf reads an option that is one of some words, or "".
func oneOf[Word ~string](r reader, name string, words ...Word) Word {
	word := Word(r.text(name))
	if r.has(name) && !slices.Contains(words, word) {
		r.fail(mongoerr.BadValue, "Enumeration value '%s' for field '%s.%s' is not a valid value.", word, r.owner, name)
	}
	return word
}
