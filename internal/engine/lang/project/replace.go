package project

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// A replacement puts the value of an expression in the document's place.
type replacement struct {
	with    expr.Expr
	subject string // what an error calls the expression, with mongod's stray space
}

func compileReplaceRoot(_ string, spec rawbson.Value, scope *expr.Scope) (Transform, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.ReplaceRootNotObject, "expected an object as specification for $replaceRoot stage, got %s", spec.Type)
	}
	for name := range spec.Doc().All() {
		if string(name) != "newRoot" {
			return nil, mongoerr.New(mongoerr.IDLUnknownField, "BSON field '$replaceRoot.%s' is an unknown field.", name)
		}
	}
	if spec.Doc().IsEmpty() {
		return nil, mongoerr.New(mongoerr.IDLFailedToParse, "BSON field '$replaceRoot.newRoot' is missing but a required field")
	}
	with, err := expr.Compile(spec.Doc().First().Value, scope)
	return &replacement{with, "'newRoot' expression "}, err
}

func compileReplaceWith(_ string, spec rawbson.Value, scope *expr.Scope) (Transform, error) {
	with, err := expr.Compile(spec, scope)
	return &replacement{with, "'replacement document' "}, err
}

func (r *replacement) Apply(doc rawbson.Doc) (rawbson.Doc, error) {
	v, err := r.with.Eval(doc)
	if err != nil {
		return nil, err
	}
	return AsDocument(r.subject, v)
}

// AsDocument returns v, which is to become a whole document, or an error that calls it subject.
func AsDocument(subject string, v rawbson.Value) (rawbson.Doc, error) {
	if v.Type != rawbson.TypeDocument {
		return nil, mongoerr.New(mongoerr.NewRootNotObject, "%s must evaluate to an object, but resulting value was: %s. Type of resulting value: '%s'.",
			subject, expr.Describe(v), v.Type)
	}
	return v.Doc(), nil
}
