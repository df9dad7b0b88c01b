package project

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// findOperators are the parts of a projection that only find has. As on mongod,
// $slice and the positional operator work on what the rest of it has produced.
type findOperators struct {
	rest       Transform
	filter     *query.Filter
	positional []string
	slices     []slice
	elemMatch  bool
}

// CompileFind compiles the projection of a find or findAndModify. An empty one
// keeps everything. The filter, which may be nil, serves the positional operator.
func CompileFind(spec rawbson.Doc, filter *query.Filter, scope *expr.Scope) (Transform, error) {
	find := &findOperators{filter: filter}
	var err error
	find.rest, err = (&parser{scope: scope, find: find}).parse(spec)
	return find, err
}

func (o *findOperators) Apply(doc rawbson.Doc) (rawbson.Doc, error) {
	out, err := o.rest.Apply(doc)
	if err == nil && o.positional != nil {
		out, err = o.keepMatched(doc, out, o.positional)
	}
	if err != nil {
		return nil, err
	}
	for _, s := range o.slices {
		out = s.apply(out, s.path)
	}
	return out, nil
}

func (p *parser) positional(prefix []string, name string, v rawbson.Value) error {
	switch {
	case v.Type == rawbson.TypeDocument:
		return mongoerr.New(mongoerr.PositionalWithExpression,
			"positional projection cannot be used with an expression or sub object")
	case !isFlag(v):
		return mongoerr.New(mongoerr.PositionalWithLiteral, "positional projection cannot be used with a literal")
	case !v.Truthy():
		return mongoerr.New(mongoerr.PositionalWithExclusion, "positional projection cannot be used with exclusion")
	case p.find.positional != nil:
		return mongoerr.New(mongoerr.PositionalRepeated,
			"Cannot specify more than one positional projection per query.")
	case p.find.elemMatch:
		return mongoerr.New(mongoerr.PositionalAfterElemMatch, "Cannot specify positional operator and $elemMatch.")
	case name == ".$":
		return mongoerr.New(mongoerr.PositionalWithoutField, "Projection on field .$ is invalid")
	}
	path, err := extend(prefix, strings.TrimSuffix(name, ".$"))
	if err != nil {
		return err
	}
	if p.find.filter != nil {
		if err := p.find.filter.CheckPlain(); err != nil {
			return err
		}
	}
	p.find.positional = path
	return p.flag(field{name, path}, true)
}

// keepMatched cuts the first array along path in doc down to the element at
// which the filter matched the original document.
func (o *findOperators) keepMatched(original, doc rawbson.Doc, path []string) (rawbson.Doc, error) {
	v := doc.Get(path[0])
	if v.Type == rawbson.TypeDocument && len(path) > 1 {
		inner, err := o.keepMatched(original, v.Doc(), path[1:])
		if err != nil {
			return nil, err
		}
		return replaceField(doc, path[0], rawbson.Document(inner)), nil
	}
	if v.Type != rawbson.TypeArray {
		return doc, nil
	}
	position := -1
	if o.filter != nil {
		var err error
		_, position, err = o.filter.MatchPosition(original)
		if err != nil {
			return nil, err
		}
	}
	if position < 0 {
		return nil, mongoerr.New(mongoerr.PositionalWithoutMatch,
			"positional operator '.$' couldn't find a matching element in the array")
	}
	matched := expr.Subarray(v.Doc(), position, 1)
	if matched.Doc().IsEmpty() {
		return nil, mongoerr.New(mongoerr.PositionalMismatch, "positional operator '.$' element mismatch")
	}
	return replaceField(doc, path[0], matched), nil
}

// A firstMatch is the value of {name: {$elemMatch: ...}}.
type firstMatch struct {
	name   string
	filter *query.Filter
}

func (p *parser) elemMatch(f field, spec rawbson.Doc) error {
	switch condition := spec.First(); {
	case condition.Type != rawbson.TypeDocument:
		return mongoerr.New(mongoerr.ElemMatchNotObject,
			"elemMatch: Invalid argument, object required, but got %s", condition.Type)
	case len(f.path) > 1:
		return mongoerr.New(mongoerr.ElemMatchOnNestedField, "Cannot use $elemMatch projection on a nested field.")
	case p.find.positional != nil:
		return mongoerr.New(mongoerr.ElemMatchAfterPositional, "Cannot specify positional operator and $elemMatch.")
	}
	filter, err := query.CompileFilter(rawbson.Field(f.name, rawbson.Document(spec)), p.scope)
	if err != nil {
		return err
	}
	p.find.elemMatch = true
	return cmp.Or(filter.CheckPlain(), p.insert(f, node{action: compute, value: &firstMatch{f.name, filter}}))
}

func (m *firstMatch) Eval(root rawbson.Doc) (rawbson.Value, error) {
	array := root.Get(m.name)
	_, position, err := m.filter.MatchPosition(root)
	if position < 0 || array.Type != rawbson.TypeArray {
		return rawbson.Value{}, err
	}
	return expr.Subarray(array.Doc(), position, 1), err
}

// A slice is find's $slice. A negative skip counts from the end.
type slice struct {
	path        []string
	skip, limit int
}

// slice parses find's $slice, or failing that the expression of the same name.
func (p *parser) slice(f field, spec rawbson.Doc) error {
	s, findErr := parseSlice(spec.First().Value)
	wellFormed := findErr == nil
	if wellFormed {
		s.path = f.path
		p.find.slices = append(p.find.slices, s)
		findErr = p.insert(f, node{action: keep})
		if findErr == nil {
			return nil
		}
	}
	excluding := p.mode == exclusion
	err := p.operator(f, spec)
	if mongoerr.Is(err, mongoerr.ArgumentCountOutOfRange) {
		return mongoerr.During(fmt.Sprintf("Invalid $slice syntax. The given syntax %s did not match the "+
			"find() syntax because :: %s: %v :: The given syntax did not match the expression $slice syntax.",
			spec, mongoerr.From(findErr).Code, findErr), err)
	}
	if wellFormed && !excluding {
		return findErr
	}
	return err
}

func parseSlice(arg rawbson.Value) (slice, error) {
	if arg.IsNumber() {
		n := clampedInt(arg)
		return slice{skip: min(n, 0), limit: max(n, -n)}, nil
	}
	if arg.Type != rawbson.TypeArray {
		return slice{}, mongoerr.New(mongoerr.SliceProjectionWrongType,
			"$slice only supports numbers and [skip, limit] arrays")
	}
	pair := arg.Doc().Values()
	if len(pair) != 2 || !pair[0].IsNumber() || !pair[1].IsNumber() || clampedInt(pair[1]) <= 0 {
		return slice{}, mongoerr.New(mongoerr.SliceProjectionNotPair,
			"$slice array argument should be of form [skip, limit]")
	}
	return slice{skip: clampedInt(pair[0]), limit: clampedInt(pair[1])}, nil
}

func clampedInt(v rawbson.Value) int {
	if v.IsNaN() {
		return 0
	}
	f, _ := v.AsFloat64()
	return int(min(max(f, -math.MaxInt32), math.MaxInt32))
}

// apply slices the arrays at path in doc. It does not look into an array that
// stands directly in another.
func (s slice) apply(doc rawbson.Doc, path []string) rawbson.Doc {
	v := doc.Get(path[0])
	switch {
	case v.Type == rawbson.TypeArray && len(path) == 1:
		v = expr.Subarray(v.Doc(), s.skip, s.limit)
	case v.Type == rawbson.TypeArray:
		var b rawbson.Builder
		b.ResetArray()
		for _, element := range v.Doc().All() {
			if element.Type == rawbson.TypeDocument {
				element.Data = s.apply(element.Doc(), path[1:])
			}
			b.Value("", element)
		}
		v.Data = b.Doc()
	case v.Type == rawbson.TypeDocument && len(path) > 1:
		v.Data = s.apply(v.Doc(), path[1:])
	default:
		return doc
	}
	return replaceField(doc, path[0], v)
}

func replaceField(doc rawbson.Doc, name string, v rawbson.Value) rawbson.Doc {
	var b rawbson.Builder
	b.AppendTo(make([]byte, 0, len(doc)))
	SetField(&b, doc, []string{name}, v)
	return b.Doc()
}
