package query

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// A parser's methods append conditions that must all hold to a slice, so that
// nested conjunctions come out flat.
type parser struct {
	scope  *expr.Scope
	nested bool // inside $elemMatch

	allowsNear bool
	allowsText bool
	search     *textSearch

	hasExpr, hasSchema bool
	impliedValues      int
	nears              int
	regexMemory        int
}

func badValue(format string, args ...any) error {
	return mongoerr.New(mongoerr.BadValue, format, args...)
}

func (p *parser) filter(dst []Condition, spec rawbson.Doc) (_ []Condition, err error) {
	for it := spec.Iter(); err == nil && it.Next(); {
		switch {
		case rawbson.HasDollar(it.Name):
			dst, err = p.topLevel(dst, string(it.Name), it.Value)
		case len(it.Name) >= rawbson.MaxDepth && bytes.Count(it.Name, []byte(".")) >= rawbson.MaxDepth:
			err = mongoerr.New(mongoerr.FilterPathTooLong, "FieldPath is too long")
		case ListsOperators(it.Value):
			dst, err = p.operators(dst, string(it.Name), it.Doc())
		default:
			dst, err = p.plain(dst, string(it.Name), it.Value)
		}
	}
	return dst, err
}

// ListsOperators reports whether v is like {$gt: 1}, rather than a value to equal.
func ListsOperators(v rawbson.Value) bool {
	return expr.IsOperator(v) && (v.Doc().Get("$ref").Missing() || v.Doc().Get("$id").Missing())
}

func (p *parser) topLevel(dst []Condition, name string, v rawbson.Value) ([]Condition, error) {
	if p.nested && (name == "$expr" || name == "$sampleRate" || name == "$where" || name == "$text") {
		return nil, badValue("%s can only be applied to the top-level document", name)
	}
	switch name {
	case "$and", "$or", "$nor":
		return p.logical(dst, name, v)
	case "$expr":
		return p.expression(dst, v)
	case "$sampleRate":
		return sampleRate(dst, v)
	case "$alwaysTrue", "$alwaysFalse":
		return constant(dst, name, v)
	case "$comment":
		return dst, nil
	case "$ref", "$id", "$db":
		return comparison(dst, OpEq, kindEq, name, v)
	case "$jsonSchema":
		return p.jsonSchema(dst, v)
	case "$text":
		return p.text(dst, v)
	case "$where":
		return nil, mongoerr.Unsupported("the query operator %s", name)
	case "$not":
		return nil, badValue("unknown top level operator: $not. If you are trying to negate an entire expression, " +
			"use $nor.")
	}
	return nil, badValue("unknown top level operator: %s. If you have a field name that starts with a '$' symbol, "+
		"consider using $getField or $setField.", name)
}

func isTopLevel(name string) bool {
	switch name {
	case "$and", "$or", "$nor", "$expr", "$sampleRate", "$alwaysTrue", "$alwaysFalse", "$comment",
		"$ref", "$id", "$db", "$where", "$text", "$jsonSchema":
		return true
	}
	return false
}

func (p *parser) logical(dst []Condition, name string, v rawbson.Value) ([]Condition, error) {
	switch {
	case v.Type != rawbson.TypeArray:
		return nil, badValue("%s argument must be an array", name)
	case v.Doc().IsEmpty():
		return nil, badValue("%s argument must be a non-empty array", name)
	}
	var branches []Condition
	for it := v.Doc().Iter(); it.Next(); {
		if it.Type != rawbson.TypeDocument {
			return nil, badValue("%s argument's entries must be objects", name)
		}
		conditions, err := p.filter(nil, it.Doc())
		if err != nil {
			return nil, err
		}
		if branch := allOf(conditions); name == "$or" && branch.Op == OpOr {
			branches = append(branches, branch.Children...)
		} else {
			branches = append(branches, branch)
		}
	}
	// As on mongod, a branch that cannot match hides the others neither from an upsert nor from `$`.
	if name == "$or" && slices.ContainsFunc(branches, func(c Condition) bool { return !c.impossible() }) {
		branches = slices.DeleteFunc(branches, Condition.impossible)
	}
	switch {
	case name == "$nor":
		return append(dst, noneOf(branches...)), nil
	case name == "$or" && len(branches) > 1:
		return p.anyOf(dst, branches)
	}
	for _, branch := range branches {
		if branch.Op == OpAnd {
			dst = append(dst, branch.Children...)
		} else {
			dst = append(dst, branch)
		}
	}
	return dst, nil
}

// anyOf makes equalities on one path into an $in. So does mongod, which shows
// in that `$` then has a position.
func (p *parser) anyOf(dst, branches []Condition) ([]Condition, error) {
	path := branches[0].Path
	differs := func(c Condition) bool { return c.Op != OpEq || c.Path != path || c.Value.Type == rawbson.TypeRegex }
	if slices.ContainsFunc(branches, differs) {
		return append(dst, Condition{Op: OpOr, kind: kindAny, Children: branches}), nil
	}
	values := make([]rawbson.Value, len(branches))
	for i, branch := range branches {
		values[i] = branch.Value
	}
	c, err := p.in(path, rawbson.ArrayOf(values...))
	return append(dst, c), err
}

func sampleRate(dst []Condition, v rawbson.Value) ([]Condition, error) {
	rate, ok := v.AsFloat64()
	switch {
	case !ok:
		return nil, badValue("argument to $sampleRate must be a numeric type")
	case v.IsNaN() || rate < 0 || rate > 1:
		return nil, badValue("numeric argument to $sampleRate must be in [0, 1]")
	}
	draw := func(rawbson.Value) (bool, error) { return rand.Float64() < rate, nil }
	return append(dst, Condition{kind: kindDocument, test: draw}), nil
}

func constant(dst []Condition, name string, v rawbson.Value) ([]Condition, error) {
	n, err := Integer(name, v)
	switch {
	case err != nil:
		return nil, err
	case n != 1:
		return nil, mongoerr.New(mongoerr.FailedToParse, "%s must be an integer value of 1", name)
	case name == "$alwaysFalse":
		dst = append(dst, never())
	}
	return dst, nil
}
