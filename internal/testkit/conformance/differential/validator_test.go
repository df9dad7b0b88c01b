//go:build peers

package differential

import (
	"fmt"
	"testing"
)

// validators compares, for each of n validators a round, which of some documents it rejects and why.
func validators(t *testing.T, n int, validator func(*Generator) string) {
	comparison{rounds: 1, generate: func(g *Generator) round {
		r := round{setup: []string{`{"create":"c"}`}}
		for range n {
			r.commands = append(r.commands, fmt.Sprintf(`{"collMod":"c","validator":%s}`, validator(g)))
			for range 3 {
				document := filterGenerator{g}.document(len(r.commands))
				r.commands = append(r.commands, fmt.Sprintf(`{"insert":"c","documents":[%s]}`, document))
			}
		}
		return r
	}}.run(t)
}

func TestPeerFilterValidators(t *testing.T) {
	validators(t, 40, func(g *Generator) string { return filterGenerator{g}.filter(g.Path, 2) })
}

func TestPeerSchemaValidators(t *testing.T) {
	validators(t, 40, func(g *Generator) string {
		return fmt.Sprintf(`{"$jsonSchema":%s}`, schemaGenerator{g}.object(3))
	})
}

// A schemaGenerator makes schemas that the documents of a Generator often fail.
type schemaGenerator struct{ *Generator }

// object returns a schema for a whole document.
func (g schemaGenerator) object(depth int) string {
	if g.OneIn(3) {
		return g.schema(depth)
	}
	return `{"properties":` + g.Object(1, 3, g.Field, func() string { return g.schema(depth - 1) }) + `}`
}

func (g schemaGenerator) schema(depth int) string {
	keywords := []string{
		g.Pick("type", "bsonType"), "enum", "description", "pattern", "minLength", "maxLength", "minimum", "maximum",
		"multipleOf", "minItems", "maxItems", "uniqueItems", "required", "minProperties", "maxProperties",
	}
	if depth > 0 {
		keywords = append(keywords, "items", "items", "additionalItems", "properties", "properties", "dependencies",
			"patternProperties", "additionalProperties", "allOf", "anyOf", "oneOf", "not")
	}
	var keyword string
	name := func() string {
		keyword = g.Pick(keywords...)
		return keyword
	}
	return g.Object(1, 5, name, func() string { return g.operand(keyword, depth) })
}

func (g schemaGenerator) operand(keyword string, depth int) string {
	inner := func() string { return g.schema(depth - 1) }
	names := func() string { return g.Pick(`["a"]`, `["c","b"]`, `["b","a","c"]`, `["a.b"]`) }
	switch keyword {
	case "type", "bsonType":
		return g.Pick(`"object"`, `"array"`, `"number"`, `"string"`, `["null","array"]`, `["object","number"]`)
	case "enum":
		return g.Pick(`[1]`, `[null,"a",2]`, `[{},[]]`, "["+g.Everyday()+`,{"a":1}]`)
	case "description", "pattern":
		return g.Pick(`"^a"`, `"b$"`)
	case "multipleOf":
		return g.Pick("2", "3", "0.5")
	case "uniqueItems":
		return "true"
	case "required":
		return names()
	case "items":
		return g.Pick(inner(), "["+g.List(1, 2, inner)+"]")
	case "additionalItems", "additionalProperties":
		return g.Pick("true", "false", inner())
	case "properties":
		return g.Object(1, 2, g.Field, inner)
	case "patternProperties":
		return g.Object(1, 2, func() string { return g.Pick("a", "^[bc]", ".") }, inner)
	case "dependencies":
		return g.Object(1, 2, g.Field, func() string { return g.Pick(names(), inner()) })
	case "allOf", "anyOf", "oneOf":
		return "[" + g.List(1, 3, inner) + "]"
	case "not":
		return inner()
	}
	return g.Pick("0", "1", "2", "3")
}
