// Package query compiles MongoDB's filters and sort specifications, and applies
// them to raw BSON.
//
// A filter compiles to a tree of [Condition], which both matches documents and
// tells a planner what is asked. Codes and messages of errors are mongod's.
package query

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/expr"
)

// An Op says what a [Condition] asks, as far as an index can help with it.
type Op uint8

// Except in OpAnd, OpOr and OpNone, a condition holds if any of the values at its Path passes.
// Under OpElemMatch, the Path "" stands for the element itself.
const (
	OpOther     Op = iota // nothing that the exported fields describe
	OpAnd                 // all Children hold; the empty filter has none
	OpOr                  // one of the Children holds
	OpNone                // none of the Children holds
	OpEq                  // equal to Value; null also stands for a missing field
	OpGt                  // above Value and of its class, unless Value is MinKey
	OpGte                 // OpGt or OpEq
	OpLt                  // below Value and of its class, unless Value is MaxKey
	OpLte                 // OpLt or OpEq
	OpIn                  // OpEq or OpRegex for an element of the array Value
	OpRegex               // text that the regex Value matches, or that very regex
	OpExists              // not missing
	OpType                // of a type in Value, which is as the filter gave it
	OpElemMatch           // an array with an element for which all Children hold; their Path starts there
	OpText                // the filter's one $text
	OpGeo                 // a geometry that the Spatial predicate matches; Value is as the filter gave it
	OpNear                // a geometry within the distances of the Spatial search, which gives the order
	OpExprEq              // implied by an $expr beside it: the expression "$Path" equals Value
	OpExprGte             // like OpExprEq: it is not below Value, in the order across types
	OpExprLte             // like OpExprEq: it is not above Value
)

// A Condition is a filter or a part of one. An OpAnd or OpOr never has just one
// child, and neither has a child with its own Op.
type Condition struct {
	Op       Op
	kind     kind
	Path     string
	Value    rawbson.Value
	Children []Condition
	Spatial  *Spatial
	test     test
	set      *Set // of an OpIn
}

// A test judges one value at a condition's path, which may be missing.
type test func(rawbson.Value) (bool, error)

// A kind says how a condition is matched. Those from kindElemFields on have a
// path. They are in the order in which mongod evaluates them, which decides
// whose array index `$` stands for when several match in an array.
type kind uint8

const (
	kindAll      kind = iota // of the children
	kindAny                  // of the children
	kindNone                 // of the children
	kindDocument             // test takes the whole document
	kindElemFields
	kindElemValue
	kindSize
	kindEq
	kindLte
	kindLt
	kindGt
	kindGte
	kindRegex
	kindMod
	kindExists
	kindIn
	kindBits
	kindType
	kindGeo
)

// A Filter is a compiled filter, for one goroutine at a time.
type Filter struct {
	root               Condition
	first              [1]Condition // saves the commonest filters an allocation
	search             *textSearch  // or nil
	matcher            matcher
	hasExpr, hasSchema bool
}

// CompileFilter compiles spec, into which the result points. A nil spec matches
// every document. The scope supplies $expr's variables, the collation and the
// interruption of long matches; it may be nil.
func CompileFilter(spec rawbson.Doc, scope *expr.Scope) (*Filter, error) {
	return compile(spec, parser{scope: scope})
}

// CompileQuery is like CompileFilter, for a filter that a planner will see. It may use $text.
func CompileQuery(spec rawbson.Doc, scope *expr.Scope) (*Filter, error) {
	return compile(spec, parser{scope: scope, allowsText: true})
}

// CompileSearch is like CompileQuery, for the filter of a command rather than a stage. It may also use $near.
func CompileSearch(spec rawbson.Doc, scope *expr.Scope) (*Filter, error) {
	return compile(spec, parser{scope: scope, allowsText: true, allowsNear: true})
}

func compile(spec rawbson.Doc, p parser) (*Filter, error) {
	f, scope := new(Filter), p.scope
	conditions, err := p.filter(f.first[:0], spec)
	if err == nil {
		err = p.checkNears(conditions)
	}
	if err != nil {
		return nil, err
	}
	f.root, f.hasExpr, f.hasSchema = allOf(conditions), p.hasExpr, p.hasSchema
	f.search = p.search
	if f.search != nil {
		scope.OfferMeta(expr.TextScore)
	}
	f.matcher.check, f.matcher.collation = scope.Checker(), scope.Collation()
	if f.hasExpr {
		f.root.postponeExpr()
	}
	return f, nil
}

// Condition returns the parsed filter, which the caller must not change.
func (f *Filter) Condition() Condition { return f.root }

// Collation returns the collation under which the filter compares strings.
func (f *Filter) Collation() *collation.Collation { return f.matcher.collation }

// HasExpr reports whether the filter uses $expr, which an upsert does not allow.
func (f *Filter) HasExpr() bool { return f.hasExpr }

// CheckPlain returns an error if the filter uses $expr, $text, $near or $jsonSchema. mongod
// allows none in a partial index, nor where a filter picks an array's element.
func (f *Filter) CheckPlain() error {
	switch {
	case f.hasExpr:
		return mongoerr.New(mongoerr.QueryFeatureNotAllowed, "$expr is not allowed in this context")
	case f.HasText():
		return errTextNotAllowed()
	case f.HasNear():
		return NearNotAllowed()
	case f.hasSchema:
		return mongoerr.New(mongoerr.QueryFeatureNotAllowed, "$jsonSchema is not allowed in this context")
	}
	return nil
}

// ReadsOnly reports whether the filter's answer surely depends on nothing but
// the top-level fields that allowed accepts.
func (f *Filter) ReadsOnly(allowed func(field string) bool) bool {
	return f.root.ReadsPaths(func(path string) bool {
		first, _, _ := strings.Cut(path, ".")
		return allowed(first)
	})
}

// ReadsPaths is like [Filter.ReadsOnly], and asks about whole paths.
func (c Condition) ReadsPaths(allowed func(path string) bool) bool {
	switch {
	case c.kind < kindDocument:
		return !slices.ContainsFunc(c.Children, func(child Condition) bool { return !child.ReadsPaths(allowed) })
	case c.kind == kindDocument:
		return c.isExpr() && expr.ReadsPaths(c.Value, allowed)
	}
	return allowed(c.Path)
}

// Meets reports whether doc meets all the conditions, which are parts of the filter.
func (f *Filter) Meets(conditions []Condition, doc rawbson.Doc) (bool, error) {
	m := &f.matcher
	m.err, m.given = nil, OpOther
	matched := m.all(conditions, doc)
	return matched && m.err == nil, m.err
}

// Match reports whether doc passes the filter.
func (f *Filter) Match(doc rawbson.Doc) (bool, error) { return f.MatchGiven(doc, OpOther) }

// MatchGiven is like Match, for a document that is known to meet the filter's one condition
// with that Op. OpOther stands for none.
func (f *Filter) MatchGiven(doc rawbson.Doc, given Op) (bool, error) {
	m := &f.matcher
	m.err, m.given = nil, given
	matched := m.document(&f.root, doc)
	return matched && m.err == nil, m.err
}

// MatchPosition is like Match, and also returns the array index that the
// positional operator `$` stands for, or -1 if no element of an array matched.
func (f *Filter) MatchPosition(doc rawbson.Doc) (matched bool, position int, err error) {
	matched, err = f.Match(doc)
	if !matched {
		return false, -1, err
	}
	conditions := f.root.Children
	if f.root.kind != kindAll {
		conditions = []Condition{f.root}
	}
	m, position := &f.matcher, -1
	var last *Condition
	for i := range conditions {
		c := &conditions[i]
		if c.kind < kindElemFields || last != nil && c.before(last) {
			continue
		}
		m.position = -1
		if m.path(c, doc, c.Path) && m.position >= 0 {
			last, position = c, m.position
		}
	}
	return m.err == nil, position, m.err
}

func (c *Condition) before(other *Condition) bool {
	return c.kind < other.kind || c.kind == other.kind && c.Path < other.Path
}

func allOf(conditions []Condition) Condition {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return Condition{Op: OpAnd, kind: kindAll, Children: conditions}
}

func noneOf(conditions ...Condition) Condition {
	return Condition{Op: OpNone, kind: kindNone, Children: conditions}
}

func never() Condition { return noneOf(allOf(nil)) }

// impossible reports whether c plainly matches nothing.
func (c Condition) impossible() bool {
	switch c.Op {
	case OpAnd:
		return slices.ContainsFunc(c.Children, Condition.impossible)
	case OpNone:
		return slices.ContainsFunc(c.Children, func(c Condition) bool { return c.Op == OpAnd && len(c.Children) == 0 })
	}
	return c.Op == OpIn && c.Value.Doc().IsEmpty()
}

// Same reports whether two conditions differ at most in order, repetition and
// spelling. It cannot tell for OpOther, and says no.
func (c Condition) Same(other Condition) bool {
	c, other = c.unwrapped(), other.unwrapped()
	if c.Op != other.Op || c.Path != other.Path {
		return false
	}
	switch c.Op {
	case OpOther:
		return false
	case OpAnd, OpOr, OpNone, OpElemMatch:
		return covers(c.Children, other.Children) && covers(other.Children, c.Children)
	case OpExists:
		return true
	case OpIn:
		return slices.EqualFunc(members(c.Value), members(other.Value), sortkey.Equal)
	case OpType:
		return slices.Equal(c.Types(), other.Types())
	}
	return sortkey.Equal(c.Value, other.Value)
}

// unwrapped returns an $in of one value as an equality.
func (c Condition) unwrapped() Condition {
	if c.Op == OpIn && c.Value.Doc().Len() == 1 {
		if only := c.Value.Doc().First().Value; only.Type != rawbson.TypeRegex {
			return Condition{Op: OpEq, Path: c.Path, Value: only}
		}
	}
	return c
}

func covers(all, some []Condition) bool {
	return !slices.ContainsFunc(some, func(c Condition) bool { return !slices.ContainsFunc(all, c.Same) })
}

// members returns the distinct elements of an array, in order.
func members(array rawbson.Value) []rawbson.Value {
	values := array.Doc().Values()
	slices.SortFunc(values, sortkey.Compare)
	return slices.CompactFunc(values, sortkey.Equal)
}
