package validator

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/errinfo"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/lang/schema"
)

// A clause is a validator or a part of one. Unlike a query's conditions, clauses keep the
// shape and the order in which they were written, because an explanation shows both.
type clause struct {
	operator string
	children []*clause // of $and, $or, $nor and $not

	// The rest is for the other operators.
	spec       rawbson.Doc // as a filter of its own
	filter     *query.Filter
	expression expr.Expr
	schema     *schema.Schema
}

func (c *clause) match(doc rawbson.Doc) (bool, error) {
	switch {
	case c.filter != nil:
		return c.filter.Match(doc)
	case c.schema != nil:
		return c.schema.Match(rawbson.Document(doc))
	case c.expression != nil:
		v, err := c.expression.Eval(doc)
		return err == nil && v.Truthy(), err
	}
	decisive := c.operator != "$and" // The answer of a child that ends the search.
	for _, child := range c.children {
		switch matched, err := child.match(doc); {
		case err != nil:
			return false, err
		case matched == decisive:
			return c.operator == "$or", nil
		}
	}
	return c.operator != "$or", nil
}

// explain adds to the open document of r why c does not match doc or, if that was unwanted, why it does.
func (c *clause) explain(r *errinfo.Report, doc rawbson.Doc, unwanted bool) {
	if c.schema != nil && !unwanted {
		c.schema.Explain(r, doc)
		return
	}
	r.Operator(c.operator)
	switch {
	case c.schema != nil:
		r.Reason("schema matched")
	case c.expression != nil:
		c.explainExpression(r, doc, unwanted)
	case c.filter != nil:
		c.explainOperator(r, doc, unwanted)
	case c.operator == "$not":
		r.StartDoc("details")
		c.children[0].explain(r, doc, !unwanted)
		r.End()
	default:
		c.explainChildren(r, doc, unwanted)
	}
}

func (c *clause) explainChildren(r *errinfo.Report, doc rawbson.Doc, unwanted bool) {
	allToBlame := (c.operator == "$or") != unwanted
	if c.operator == "$nor" {
		unwanted = !unwanted
	}
	if unwanted {
		r.StartArray("clausesSatisfied")
	} else {
		r.StartArray("clausesNotSatisfied")
	}
	for i, child := range c.children {
		if r.Full() {
			break
		}
		if matched, err := child.match(doc); allToBlame || err != nil || matched == unwanted {
			r.StartDoc("")
			r.Int("index", int64(i))
			r.StartDoc("details")
			child.explain(r, doc, unwanted)
			r.End()
			r.End()
		}
	}
	r.End()
}

func (c *clause) explainExpression(r *errinfo.Report, doc rawbson.Doc, unwanted bool) {
	r.SpecifiedAs(c.spec)
	result, err := c.expression.Eval(doc)
	if err == nil {
		r.Reason(reasons{"expression did not match", "expression did match"}.pick(unwanted))
		r.Quote("expressionResult", result)
		return
	}
	failure := mongoerr.From(err)
	r.Reason("failed to evaluate aggregation expression")
	r.StartDoc("details")
	r.Int32("code", int32(failure.Code))
	r.String("codeName", failure.Code.String())
	r.String("errmsg", failure.Message)
	r.End()
}

// A parser compiles the clauses of a validator, and keeps its first error.
type parser struct {
	scope      *expr.Scope
	encryption bool
	err        error
}

// filter compiles a filter that has passed [parser.check].
func (p *parser) filter(spec rawbson.Doc) *clause {
	var all []*clause
	for it := spec.Iter(); it.Next() && p.err == nil; {
		switch name := string(it.Name); {
		case name == "$comment":
		case rawbson.HasDollar(name):
			all = append(all, p.topLevel(name, it.Value))
		default:
			all = append(all, p.field(name, it.Value)...)
		}
	}
	return conjunction(all)
}

func conjunction(clauses []*clause) *clause {
	if len(clauses) == 1 {
		return clauses[0]
	}
	return &clause{operator: "$and", children: clauses}
}

func (p *parser) topLevel(name string, v rawbson.Value) *clause {
	c := &clause{operator: name}
	var err error
	switch name {
	case "$and", "$or", "$nor":
		for _, branch := range v.Doc().All() {
			c.children = append(c.children, p.filter(branch.Doc()))
		}
	case "$expr":
		c.spec = rawbson.Field(name, v)
		c.expression, err = expr.Compile(v, p.scope)
	case "$jsonSchema":
		c.schema, err = query.CompileSchema(v, p.scope)
		p.encryption = p.encryption || c.schema.UsesEncryption()
	case "$ref", "$id", "$db":
		return p.leaf("$eq", name, v)
	default:
		return p.leaf(name, name, v)
	}
	p.err = cmp.Or(p.err, err)
	return c
}

// field compiles {path: v}, which has a clause for each operator.
func (p *parser) field(path string, v rawbson.Value) (clauses []*clause) {
	switch {
	case v.Type == rawbson.TypeRegex:
		return []*clause{p.leaf("$regex", path, v)}
	case !query.ListsOperators(v):
		return []*clause{p.leaf("$eq", path, v)}
	}
	for name, operand := range v.Doc().All() {
		switch name := string(name); name {
		case "$options":
		case "$not":
			clauses = append(clauses, &clause{operator: name, children: []*clause{conjunction(p.field(path, operand))}})
		case "$regex":
			clauses = append(clauses, p.regex(path, v))
		default:
			clauses = append(clauses, p.leaf(name, path, rawbson.Document(rawbson.Field(name, operand))))
		}
	}
	return clauses
}

// regex compiles the $regex and $options among some operators. mongod quotes all of those for it.
func (p *parser) regex(path string, operators rawbson.Value) *clause {
	var own rawbson.Builder
	own.Value("$regex", operators.Doc().Get("$regex"))
	own.Value("$options", operators.Doc().Get("$options"))
	c := p.leaf("$regex", path, rawbson.Document(own.Doc()))
	c.spec = rawbson.Field(path, operators)
	return c
}

func (p *parser) leaf(operator, path string, v rawbson.Value) *clause {
	spec := rawbson.Field(path, v)
	filter, err := query.CompileFilter(spec, p.scope)
	p.err = cmp.Or(p.err, err)
	return &clause{operator: operator, spec: spec, filter: filter}
}

// check returns the error for a filter that is malformed, or has what a validator may not.
func (p *parser) check(spec rawbson.Doc) error {
	if err := checkOperators(spec); err != nil {
		return err
	}
	_, err := query.CompileFilter(spec, p.scope)
	return err
}

// checkOperators refuses the operators that need an index, JavaScript or chance.
func checkOperators(spec rawbson.Doc) error {
	for name, v := range spec.All() {
		switch string(name) {
		case "$where", "$text":
			return mongoerr.New(mongoerr.BadValue, "%s is not allowed in this context", name)
		case "$near", "$nearSphere", "$geoNear":
			return mongoerr.New(mongoerr.NearNotAllowed, "%s is not allowed in this context, since it sorts", name)
		case "$rand", "$sampleRate":
			return mongoerr.New(mongoerr.RandInValidator, "$rand not allowed inside collection validators")
		case "$literal", "$jsonSchema": // What is in these is no operator.
			continue
		}
		if !v.IsContainer() {
			continue
		}
		if err := checkOperators(v.Doc()); err != nil {
			return err
		}
	}
	return nil
}
