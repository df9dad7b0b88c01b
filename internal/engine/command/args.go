package command

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// args reads the fields of a command, or of a document in one. A field that is
// absent or null reads as its type's zero. So does a wrong one, and the first
// such fault is kept in err, which is checked before the command does anything.
type args struct {
	owner  string // how messages name the document
	fields rawbson.Doc
	outer  *args // keeps the faults of a nested document
	err    error
}

// nested returns the args of a document within a, which may have only the given fields.
func (a *args) nested(owner string, doc rawbson.Doc, known ...string) args {
	for it := doc.Iter(); it.Next() && a.err == nil; {
		if !slices.Contains(known, string(it.Name)) {
			a.keep(unknownField(owner, it.Name))
		}
	}
	return args{owner: owner, fields: doc, outer: a}
}

func unknownField(owner string, name []byte) error {
	return mongoerr.New(mongoerr.IDLUnknownField, "BSON field '%s.%s' is an unknown field.", owner, name)
}

func (a *args) keep(err error) {
	if a.outer != nil {
		a.outer.keep(err)
	} else if a.err == nil {
		a.err = err
	}
}

func (a *args) fail(code mongoerr.Code, format string, values ...any) {
	a.keep(mongoerr.New(code, format, values...))
}

func (a *args) wrongType(name string, v rawbson.Value, want string) {
	a.fail(mongoerr.TypeMismatch,
		"BSON field '%s.%s' is the wrong type '%s', expected type '%s'", a.owner, name, v.Type, want)
}

func (a *args) get(name string) rawbson.Value {
	if v := a.fields.Get(name); !v.Nullish() {
		return v
	}
	return rawbson.Value{}
}

func (a *args) has(name string) bool { return !a.get(name).Missing() }

func (a *args) require(names ...string) {
	for _, name := range names {
		if !a.has(name) {
			a.fail(mongoerr.IDLFailedToParse, "BSON field '%s.%s' is missing but a required field", a.owner, name)
		}
	}
}

func (a *args) typed(name string, t rawbson.Type) rawbson.Value {
	v := a.get(name)
	if v.Type != t && !v.Missing() {
		a.wrongType(name, v, t.String())
		return rawbson.Value{}
	}
	return v
}

func (a *args) doc(name string) rawbson.Doc   { return a.typed(name, rawbson.TypeDocument).Doc() }
func (a *args) array(name string) rawbson.Doc { return a.typed(name, rawbson.TypeArray).Doc() }
func (a *args) boolean(name string) bool      { return a.typed(name, rawbson.TypeBool).Truthy() }

func (a *args) text(name string) string {
	if v := a.typed(name, rawbson.TypeString); !v.Missing() {
		return v.Text()
	}
	return ""
}

// oneOf checks that a field, if it is given, is one of some words.
func (a *args) oneOf(name string, words ...string) {
	if word := a.text(name); a.has(name) && !slices.Contains(words, word) {
		a.fail(mongoerr.BadValue, "Enumeration value '%s' for field '%s.%s' is not a valid value.", word, a.owner, name)
	}
}

// flag is like boolean, for the options in which MongoDB takes a number too.
func (a *args) flag(name string) bool {
	if v := a.get(name); v.IsNumber() {
		return v.Truthy()
	}
	return a.boolean(name)
}

// integer reads a number of any type, cutting off its fraction.
func (a *args) integer(name string) int64 {
	v := a.get(name)
	n, numeric := v.Truncated()
	if !numeric && !v.Missing() {
		a.wrongType(name, v, "number")
	}
	return n
}

// count is like integer, for one that cannot be negative.
func (a *args) count(name string) int64 {
	n := a.integer(name)
	if n < 0 {
		a.fail(mongoerr.BadValue, "BSON field '%s' value must be >= 0, actual value '%d'", name, n)
		return 0
	}
	return n
}

// docs reads an array of documents.
func (a *args) docs(name string) []rawbson.Doc {
	var docs []rawbson.Doc
	for position, v := range a.array(name).All() {
		if v.Type != rawbson.TypeDocument {
			a.wrongType(name+"."+string(position), v, "object")
			return nil
		}
		docs = append(docs, v.Doc())
	}
	return docs
}

// hint returns the hint, or a missing value if it is empty.
func (a *args) hint() rawbson.Value {
	v := a.fields.Get("hint")
	switch {
	case v.Type == rawbson.TypeDocument && v.Doc().IsEmpty():
		return rawbson.Value{}
	case v.Type == rawbson.TypeDocument && string(v.Doc().First().Name) == "$hint" &&
		v.Doc().First().Type == rawbson.TypeString: // This is how mongod itself writes a name.
		return v.Doc().First().Value
	case v.Type != rawbson.TypeDocument && v.Type != rawbson.TypeString && !v.Missing():
		a.fail(mongoerr.FailedToParse, "Hint must be a string or an object")
	}
	return v
}

// batchSize reads cursor.batchSize, or returns otherwise if it is not given.
func (a *args) batchSize(otherwise int64) int64 {
	cursor := a.nested("cursor", a.doc("cursor"), "batchSize")
	if cursor.has("batchSize") {
		return cursor.count("batchSize")
	}
	return otherwise
}
