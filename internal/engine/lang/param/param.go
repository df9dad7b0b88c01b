// Package param checks the named parameters of a stage, with the errors that mongod's newer stages share.
package param

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Field is a parameter that a specification may have.
type Field struct {
	name     string
	types    []rawbson.Type
	required bool
}

// Optional returns a parameter that has one of the given types, or any if none is given.
func Optional(name string, types ...rawbson.Type) Field { return Field{name, types, false} }

// Required is like [Optional], for a parameter that must be there.
func Required(name string, types ...rawbson.Type) Field { return Field{name, types, true} }

// Check refuses a specification with an unknown, repeated, mistyped or missing field.
// Its errors call the specification subject.
func Check(subject string, spec rawbson.Doc, fields ...Field) error {
	seen := make([]bool, len(fields))
	for name, v := range spec.All() {
		i := indexOf(fields, name)
		switch {
		case i < 0:
			return mongoerr.New(mongoerr.IDLUnknownField, "BSON field '%s.%s' is an unknown field.", subject, name)
		case seen[i]:
			return mongoerr.New(mongoerr.IDLDuplicateField, "BSON field '%s.%s' is a duplicate field", subject, name)
		case fields[i].types != nil && !slices.Contains(fields[i].types, v.Type):
			return errWrongType(subject, name, v, fields[i].types...)
		}
		seen[i] = true
	}
	for i, f := range fields {
		if f.required && !seen[i] {
			return mongoerr.New(mongoerr.IDLFailedToParse,
				"BSON field '%s.%s' is missing but a required field", subject, f.name)
		}
	}
	return nil
}

// Read is like [Check] for the stages that take a null for no value, unless the
// parameter may have any type. It returns the specification without those nulls.
func Read(subject string, spec rawbson.Value, fields ...Field) (rawbson.Doc, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.FailedToParse,
			"The %s stage specification must be an object, found %s", subject, spec.Type)
	}
	var given rawbson.Builder
	for name, v := range spec.Doc().All() {
		if i := indexOf(fields, name); i < 0 || fields[i].types == nil || !v.Nullish() {
			given.Element(name, v)
		}
	}
	doc := given.Doc()
	return doc, Check(subject, doc, fields...)
}

// Strings returns the elements of a parameter that is an array of strings, or missing.
func Strings(subject string, array rawbson.Value) ([]string, error) {
	var all []string
	for index, v := range array.Doc().All() {
		if v.Type != rawbson.TypeString {
			return nil, errWrongType(subject, index, v, rawbson.TypeString)
		}
		all = append(all, v.Text())
	}
	return all, nil
}

func indexOf(fields []Field, name []byte) int {
	return slices.IndexFunc(fields, func(f Field) bool { return f.name == string(name) })
}

func errWrongType(subject string, name []byte, v rawbson.Value, expected ...rawbson.Type) error {
	const wrong = "BSON field '%s.%s' is the wrong type '%s', expected "
	if len(expected) == 1 {
		return mongoerr.New(mongoerr.TypeMismatch, wrong+"type '%s'", subject, name, v.Type, expected[0])
	}
	return mongoerr.New(mongoerr.TypeMismatch, wrong+"types '%s'", subject, name, v.Type, expected)
}
