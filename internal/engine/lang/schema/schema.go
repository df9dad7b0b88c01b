// Package schema compiles $jsonSchema, which is draft 4 of JSON Schema with BSON's types.
// A schema judges documents, and explains as mongod does why one fails.
package schema

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/errinfo"
)

// A PatternCompiler returns the test of strings for a regular expression.
type PatternCompiler func(pattern string) (func(rawbson.Value) (bool, error), error)

// A Schema is a compiled $jsonSchema, for one goroutine at a time.
type Schema struct {
	compiler
	root *node
}

// Compile compiles spec, into which the result points.
func Compile(spec rawbson.Value, patterns PatternCompiler, check *interrupt.Checker) (*Schema, error) {
	s := &Schema{compiler: compiler{patterns: patterns, check: check}}
	s.root = s.node("$jsonSchema", spec, true)
	return s, s.err
}

// UsesEncryption reports whether the schema has one of the keywords for encrypted fields.
func (s *Schema) UsesEncryption() bool { return s.encryption }

// Match reports whether a document passes the schema.
func (s *Schema) Match(doc rawbson.Value) (bool, error) {
	s.err = nil
	passed := s.root.passes(doc)
	return passed && s.err == nil, s.err
}

// Explain adds to the open document of r why doc, which does not match, fails.
func (s *Schema) Explain(r *errinfo.Report, doc rawbson.Doc) {
	s.err = nil
	if s.root.impossible {
		s.root.explainImpossible(r)
		return
	}
	r.Operator("$jsonSchema")
	s.root.annotate(r)
	s.root.explain(r, "schemaRulesNotSatisfied", rawbson.Document(doc))
}

// A node is a schema or a subschema.
type node struct {
	*compiler
	spec  rawbson.Doc
	rules []rule // in the order in which mongod reports them
	// whole says that it judges the document itself. If it then asks for another type, it is impossible.
	whole, impossible bool
}

// A rule is a compiled keyword.
type rule struct {
	keyword string
	subject subject
	check
}

// A check is what a keyword does with a value of its subject.
type check struct {
	passes func(rawbson.Value) bool // nil if the keyword asks nothing
	// explain adds what follows the operatorName, for a value that does not pass.
	explain func(*errinfo.Report, rawbson.Value)
}

// A subject is the kind of value that a keyword is about. It lets all others pass.
type subject uint8

const (
	anything subject = iota
	texts
	numbers
	arrays
	objects
)

func (s subject) includes(t rawbson.Type) bool {
	switch s {
	case texts:
		return t == rawbson.TypeString
	case numbers:
		return rawbson.Value{Type: t}.IsNumber()
	case arrays:
		return t == rawbson.TypeArray
	case objects:
		return t == rawbson.TypeDocument
	}
	return true
}

func (r *rule) rejects(v rawbson.Value) bool { return r.subject.includes(v.Type) && !r.passes(v) }

// explains is false where mongod is silent: on the type or the value of a property that is missing.
func (r *rule) explains(v rawbson.Value) bool {
	return !v.Missing() || r.keyword != "type" && r.keyword != "bsonType" && r.keyword != "enum"
}

// rejected returns the first of the values in the rule's subject, unless any of those passes.
func (r *rule) rejected(values []rawbson.Value) (v rawbson.Value, found bool) {
	for _, v := range values {
		if r.subject.includes(v.Type) && r.passes(v) {
			return v, false
		}
	}
	i := slices.IndexFunc(values, func(v rawbson.Value) bool { return r.subject.includes(v.Type) })
	if i < 0 {
		return v, false
	}
	return values[i], true
}

// passes is false once the match has an error.
func (n *node) passes(v rawbson.Value) bool {
	if n.impossible || n.stopped() {
		return false
	}
	for i := range n.rules {
		if n.rules[i].rejects(v) {
			return false
		}
	}
	return true
}

// passesSome is passes for the values at a dotted path. As on mongod, any one of them can satisfy a keyword.
func (n *node) passesSome(values []rawbson.Value) bool {
	return !n.stopped() && !slices.ContainsFunc(n.rules, func(r rule) bool {
		_, found := r.rejected(values)
		return found
	})
}

// explain adds, under the given name, the keywords that the values fail.
func (n *node) explain(r *errinfo.Report, name string, values ...rawbson.Value) {
	if n.impossible {
		r.StartDoc(name)
		n.explainImpossible(r)
		r.End()
		return
	}
	r.StartArray(name)
	for i := 0; i < len(n.rules) && !r.Full() && !n.stopped(); i++ {
		if v, found := n.rules[i].rejected(values); found && n.rules[i].explains(v) {
			r.StartDoc("")
			r.Operator(n.rules[i].keyword)
			n.rules[i].explain(r, v)
			r.End()
		}
	}
	r.End()
}

func (n *node) explainImpossible(r *errinfo.Report) {
	r.Operator("$jsonSchema")
	r.SpecifiedAs(rawbson.Field("$jsonSchema", rawbson.Document(n.spec)))
	r.Reason(errinfo.AlwaysFalse)
}

// annotate adds the title and the description.
func (n *node) annotate(r *errinfo.Report) {
	if !n.impossible {
		r.Value("title", n.spec.Get("title"))
		r.Value("description", n.spec.Get("description"))
	}
}

// because returns the usual explanation: the keyword as it is given, a reason and the value.
func because(keyword rawbson.Element, reason string) func(*errinfo.Report, rawbson.Value) {
	return func(r *errinfo.Report, v rawbson.Value) {
		specify(r, keyword)
		r.Reason(reason)
		r.Considered(v)
	}
}

func specify(r *errinfo.Report, keyword rawbson.Element) {
	r.SpecifiedAs(rawbson.Field(string(keyword.Name), keyword.Value))
}
