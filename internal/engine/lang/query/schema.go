package query

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/schema"
)

// CompileSchema compiles the operand of $jsonSchema. The scope may be nil.
func CompileSchema(spec rawbson.Value, scope *expr.Scope) (*schema.Schema, error) {
	p := parser{scope: scope}
	return p.schema(spec)
}

// jsonSchema parses {$jsonSchema: spec}.
func (p *parser) jsonSchema(dst []Condition, spec rawbson.Value) ([]Condition, error) {
	p.hasSchema = true
	s, err := p.schema(spec)
	return append(dst, Condition{kind: kindDocument, test: s.Match}), err
}

func (p *parser) schema(spec rawbson.Value) (*schema.Schema, error) {
	patterns := *p // A pointer would move the parser of every filter to the heap.
	s, err := schema.Compile(spec, func(pattern string) (func(rawbson.Value) (bool, error), error) {
		c, err := patterns.regex("", rawbson.Regex(pattern, ""))
		return c.test, err
	}, p.scope.Checker())
	p.regexMemory = patterns.regexMemory
	return s, err
}
