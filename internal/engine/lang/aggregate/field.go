package aggregate

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// withField returns doc with v at path, built in b.
func withField(b *rawbson.Builder, doc rawbson.Doc, path []string, v rawbson.Value) (rawbson.Doc, error) {
	b.Reset()
	project.SetField(b, doc, path, v)
	return project.CheckLimits(b.Doc())
}

// appendValues appends the values at path in doc, and in place of an array there its elements.
func appendValues(values []rawbson.Value, doc rawbson.Doc, path string) []rawbson.Value {
	query.Values(doc, path, func(v rawbson.Value) { values = append(values, v) })
	return values
}

// equalsAny returns a filter for documents whose field equals one of values.
func equalsAny(field string, values []rawbson.Value) rawbson.Doc {
	if len(values) == 1 {
		return equals(field, values[0])
	}
	// $in would match by a regular expression, and refuses the other two.
	if !slices.ContainsFunc(values, func(v rawbson.Value) bool {
		return v.Type == rawbson.TypeRegex || v.Type == rawbson.TypeUndefined || expr.IsOperator(v)
	}) {
		return condition(field, "$in", rawbson.ArrayOf(values...))
	}
	each := make([]rawbson.Value, len(values))
	for i, v := range values {
		each[i] = rawbson.Document(equals(field, v))
	}
	return rawbson.Field("$or", rawbson.ArrayOf(each...))
}

func equals(field string, v rawbson.Value) rawbson.Doc {
	if v.Type == rawbson.TypeUndefined { // which $eq refuses
		return condition(field, "$type", rawbson.String(v.Type.String()))
	}
	return condition(field, "$eq", v)
}

// condition returns the filter {field: {operator: v}}.
func condition(field, operator string, v rawbson.Value) rawbson.Doc {
	return rawbson.Field(field, rawbson.Document(rawbson.Field(operator, v)))
}
