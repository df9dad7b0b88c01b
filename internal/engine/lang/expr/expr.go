// Package expr compiles and evaluates MongoDB's aggregation expressions and
// accumulators.
//
// [Compile] turns an expression into a tree in which each variable is already
// resolved and each constant part already evaluated. Most operators are plain
// functions of their operands' values, which a [call] evaluates and accounts
// for; those that bind variables or skip operands have nodes of their own.
// The table in operator.go gives each operator's [parser].
//
// Error codes and messages are mongod's, slips of grammar included, because
// applications match on the first and show the second.
package expr

import (
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// An Expr is a compiled expression, for one goroutine at a time.
type Expr interface {
	// Eval returns the expression's value for a document. The value may be
	// missing. It may point into root, and no later Eval overwrites it.
	Eval(root rawbson.Doc) (rawbson.Value, error)
}

type value = rawbson.Value

// Compile compiles spec, of which it keeps no bytes. Like mongod it evaluates
// the constant parts at once, so their errors come even with no documents,
// unless the scope is [Scope.Lazy].
func Compile(spec rawbson.Value, s *Scope) (Expr, error) {
	c := newCompiler(s)
	e := c.compile(spec)
	if err := c.err(); err != nil {
		return nil, err
	}
	return e, nil
}

// Constant returns the value of e if it is the same for all documents.
func Constant(e Expr) (rawbson.Value, bool) {
	if k, ok := e.(*constant); ok {
		return k.value, true
	}
	return value{}, false
}

// FieldPath returns "a.b" if e is just "$a.b".
func FieldPath(e Expr) (string, bool) {
	if p, ok := e.(*path); ok && p.from == nil {
		return strings.Join(p.names, "."), true
	}
	return "", false
}

type constant struct{ value value }

func (k *constant) Eval(rawbson.Doc) (value, error) { return k.value, nil }

// An evalFunc is a node written as a closure.
type evalFunc func(root rawbson.Doc) (value, error)

func (f evalFunc) Eval(root rawbson.Doc) (value, error) { return f(root) }

// fail returns an error for the client in place of a value.
func fail(code mongoerr.Code, format string, args ...any) (value, error) {
	return value{}, mongoerr.New(code, format, args...)
}

func null() (value, error) { return rawbson.Null(), nil }

// IsOperator reports whether v is a document that starts like {$name: ...}.
func IsOperator(v rawbson.Value) bool {
	return isDocument(v) && rawbson.HasDollar(v.Doc().First().Name)
}

// IsPath reports whether v is a string like "$a.b" or "$$variable".
func IsPath(v rawbson.Value) bool { return isString(v) && rawbson.HasDollar(v.TextBytes()) }
