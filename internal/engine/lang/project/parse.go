package project

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// A mode says what becomes of the fields that a projection does not name.
type mode int

const (
	undecided mode = iota
	inclusion
	exclusion
)

// A parser compiles one projection, of find or of $project.
type parser struct {
	scope    *expr.Scope
	find     *findOperators // nil in a pipeline, which does not allow them
	root     node
	mode     mode
	keepID   bool // the projection says {_id: 1}
	includes bool // it is an inclusion unless a field says otherwise
}

// A field is where the parser stands.
type field struct {
	name string   // as written, which may be dotted
	path []string // from the root
}

func (p *parser) parse(spec rawbson.Doc) (Transform, error) {
	if err := p.fields(nil, spec); err != nil {
		return nil, err
	}
	if p.mode == undecided && (p.keepID || p.includes || p.find != nil && p.find.elemMatch && p.find.slices == nil) {
		p.mode = inclusion
	}
	if p.mode == inclusion && p.root.child([]byte("_id")) == nil {
		p.root.insert([]string{"_id"}, node{action: keep})
	}
	return &tree{root: p.root, keepRest: p.mode != inclusion, check: p.scope.Checker()}, nil
}

func (p *parser) fields(prefix []string, spec rawbson.Doc) error {
	for name, v := range spec.All() {
		if err := p.field(prefix, string(name), v); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) field(prefix []string, name string, v rawbson.Value) error {
	positional := strings.HasSuffix(name, ".$")
	if (positional || strings.Contains(name, ".$.")) && p.find == nil {
		return mongoerr.New(mongoerr.PositionalInPipeline, "Cannot use positional projection in aggregation projection")
	}
	if strings.Contains(name, ".$.") {
		return mongoerr.New(mongoerr.PositionalInsidePath,
			"As of 4.4, it's illegal to specify positional operator in the middle of a path.Positional projection "+
				"may only be used at the end, for example: a.b.$. If the query previously used a form like "+
				"a.b.$.d, remove the parts following the '$' and the results will be equivalent.")
	}
	if positional {
		return p.positional(prefix, name, v)
	}
	path, err := extend(prefix, name)
	if err != nil {
		return err
	}
	f := field{name, path}
	switch {
	case isFlag(v):
		return p.flag(f, v.Truthy())
	case v.Type == rawbson.TypeDocument:
		return p.object(f, v.Doc())
	case p.mode == exclusion:
		return mongoerr.New(mongoerr.LiteralInExclusion,
			"Cannot use an expression %s: %s in an exclusion projection", name, v)
	}
	value, err := expr.Compile(v, p.scope)
	if err != nil {
		return err
	}
	return p.compute(f, value)
}

// extend returns prefix followed by the parts of a dotted name.
func extend(prefix []string, name string) ([]string, error) {
	names, err := expr.SplitPath(name)
	if len(prefix)+len(names) > expr.MaxDepth {
		return nil, mongoerr.New(mongoerr.Overflow, "FieldPath is too long")
	}
	return slices.Concat(prefix, names), err
}

func isFlag(v rawbson.Value) bool { return v.IsNumber() || v.Type == rawbson.TypeBool }

func (p *parser) flag(f field, include bool) error {
	leaf, wanted := node{action: drop}, exclusion
	if include {
		leaf, wanted = node{action: keep}, inclusion
	}
	if err := p.insert(f, leaf); err != nil {
		return err
	}
	switch {
	case len(f.path) == 1 && f.name == "_id": // which goes with either mode
		p.keepID = include
	case p.mode == exclusion && include:
		return mongoerr.New(mongoerr.InclusionInExclusion,
			"Cannot do inclusion on field %s in exclusion projection", f.name)
	case p.mode == inclusion && !include:
		return mongoerr.New(mongoerr.ExclusionInInclusion,
			"Cannot do exclusion on field %s in inclusion projection", f.name)
	default:
		p.mode = wanted
	}
	return nil
}

// object parses an operator, or else the fields under f.
func (p *parser) object(f field, spec rawbson.Doc) error {
	if spec.IsEmpty() {
		return mongoerr.New(mongoerr.SubProjectionEmpty, "Invalid empty sub-projection: %s", f.name)
	}
	first := spec.First()
	operator := string(first.Name)
	switch {
	case spec.Len() > 1 || !rawbson.HasDollar(first.Name) || expr.CheckFieldName(operator) == nil:
		if err := p.insert(f, node{action: descend}); err != nil {
			return err
		}
		return p.fields(f.path, spec)
	case operator == "$slice" && p.find != nil:
		return p.slice(f, spec)
	case operator == "$elemMatch" && p.find != nil:
		return p.elemMatch(f, spec)
	case operator == "$elemMatch":
		return mongoerr.New(mongoerr.InvalidPipelineOperator, "Cannot use $elemMatch in this context")
	}
	return p.operator(f, spec)
}

func (p *parser) operator(f field, spec rawbson.Doc) error {
	operator := string(spec.First().Name)
	value, err := expr.Compile(rawbson.Document(spec), p.scope)
	switch {
	case mongoerr.Is(err, mongoerr.InvalidPipelineOperator) && strings.HasSuffix(err.Error(), "'"+operator+"'"):
		return mongoerr.New(mongoerr.ProjectionUnknownExpression, "Unknown expression %s", operator)
	case p.mode == exclusion && operator != "$meta":
		return mongoerr.New(mongoerr.ExpressionInExclusion,
			"Cannot use expression other than $meta in exclusion projection")
	case err != nil:
		return err
	case operator == "$meta": // which goes with either mode
		p.includes = p.includes || p.find == nil
		return p.insert(f, node{action: compute, value: value})
	}
	return p.compute(f, value)
}

func (p *parser) compute(f field, value expr.Expr) error {
	p.mode = inclusion
	return p.insert(f, node{action: compute, value: value})
}

func (p *parser) insert(f field, leaf node) error {
	switch collision := p.root.insert(f.path, leaf); collision {
	case -1:
		return nil
	case len(f.path) - 1:
		return mongoerr.New(mongoerr.ProjectionPathCollision, "Path collision at %s", f.name)
	default:
		return mongoerr.New(mongoerr.ProjectionPrefixCollision,
			"Path collision at %s remaining portion %s", f.name, strings.Join(f.path[max(collision, 1):], "."))
	}
}
