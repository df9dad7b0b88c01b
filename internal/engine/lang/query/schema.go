package query

import (
	"maps"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

// jsonSchema parses {$jsonSchema: spec}, which is draft 4 of JSON Schema with BSON's types.
func (p *parser) jsonSchema(dst []Condition, spec rawbson.Value) ([]Condition, error) {
	p.hasSchema = true
	t, err := p.schema("$jsonSchema", spec)
	return append(dst, Condition{kind: kindDocument, test: t}), err
}

func keywordType(keyword, want string) error {
	return mongoerr.New(mongoerr.TypeMismatch, "$jsonSchema keyword '%s' must be %s", keyword, want)
}

func badSchema(format string, args ...any) error {
	return mongoerr.New(mongoerr.FailedToParse, "$jsonSchema keyword "+format, args...)
}

func always(rawbson.Value) (bool, error) { return true, nil }

// passesAll returns the test that all the given ones pass.
func passesAll(tests []test) test {
	return func(v rawbson.Value) (bool, error) {
		for _, t := range tests {
			if ok, err := t(v); !ok {
				return false, err
			}
		}
		return true, nil
	}
}

// onlyFor puts to t the values that are of the class of typ, and passes the others.
func onlyFor(typ rawbson.Type, t test) test {
	return func(v rawbson.Value) (bool, error) {
		if sortkey.ClassOf(v.Type) != sortkey.ClassOf(typ) {
			return true, nil
		}
		return t(v)
	}
}

// schema compiles the schema that is given under a keyword.
func (p *parser) schema(under string, spec rawbson.Value) (test, error) {
	if spec.Type != rawbson.TypeDocument {
		return nil, keywordType(under, "an object")
	}
	var tests []test
	for name, v := range spec.Doc().All() {
		t, err := p.keyword(string(name), v, spec.Doc())
		if err != nil {
			return nil, err
		}
		tests = append(tests, t)
	}
	return passesAll(tests), nil
}

func (p *parser) schemas(under string, list rawbson.Value) (tests []test, err error) {
	if list.Type != rawbson.TypeArray {
		return nil, keywordType(under, "an array")
	}
	for it := list.Doc().Iter(); err == nil && it.Next(); {
		var t test
		t, err = p.schema(under, it.Value)
		tests = append(tests, t)
	}
	return tests, err
}

// schemaOrBool is like schema, and also takes true for any value and false for none.
func (p *parser) schemaOrBool(under string, spec rawbson.Value) (test, error) {
	if spec.Type == rawbson.TypeBool {
		return func(rawbson.Value) (bool, error) { return spec.Truthy(), nil }, nil
	}
	return p.schema(under, spec)
}

// keyword compiles one field of a schema, some of which depend on the others.
func (p *parser) keyword(name string, v rawbson.Value, schema rawbson.Doc) (test, error) {
	switch name {
	case "title", "description":
		if v.Type != rawbson.TypeString {
			return nil, keywordType(name, "a string")
		}
		return always, nil
	case "type", "bsonType":
		return schemaType(name, v, schema)
	case "enum":
		return schemaEnum(v)
	case "allOf", "anyOf", "oneOf":
		return p.schemaLogic(name, v)
	case "not":
		t, err := p.schema(name, v)
		return func(v rawbson.Value) (bool, error) {
			ok, err := t(v)
			return !ok && err == nil, err
		}, err
	case "minimum", "maximum":
		return schemaBound(name, v, schema)
	case "exclusiveMinimum", "exclusiveMaximum":
		if bound := strings.ToLower(strings.TrimPrefix(name, "exclusive")); schema.Get(bound).Missing() {
			return nil, badSchema("'%s' must be present if %s is", bound, name)
		}
		return always, checkBool(name, v)
	case "multipleOf":
		return schemaMultiple(v)
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		return schemaSize(name, v)
	case "pattern":
		if v.Type != rawbson.TypeString {
			return nil, keywordType(name, "a string")
		}
		t, err := p.schemaPattern(v.Text())
		return onlyFor(rawbson.TypeString, t), err
	case "items", "additionalItems", "uniqueItems":
		t, err := p.arrayKeyword(name, v, schema)
		return onlyFor(rawbson.TypeArray, t), err
	case "required", "properties", "patternProperties", "additionalProperties", "dependencies":
		t, err := p.objectKeyword(name, v, schema)
		return onlyFor(rawbson.TypeDocument, t), err
	}
	return nil, badSchema("'%s' is unknown or not supported", name)
}

func (p *parser) schemaLogic(name string, list rawbson.Value) (test, error) {
	tests, err := p.schemas(name, list)
	if err == nil && len(tests) == 0 {
		err = badValue("$jsonSchema keyword '%s' must be a non-empty array", name)
	}
	return func(v rawbson.Value) (bool, error) {
		passed := 0
		for _, t := range tests {
			if ok, err := t(v); err != nil {
				return false, err
			} else if ok {
				passed++
			}
		}
		return name == "allOf" && passed == len(tests) || name == "anyOf" && passed > 0 || name == "oneOf" && passed == 1, nil
	}, err
}

func (p *parser) schemaPattern(pattern string) (test, error) {
	if strings.Contains(pattern, "\x00") {
		return nil, badValue("Regular expression cannot contain an embedded null byte")
	}
	c, err := p.regex("", rawbson.Regex(pattern, ""))
	return c.test, err
}

func (p *parser) arrayKeyword(name string, spec rawbson.Value, schema rawbson.Doc) (_ test, err error) {
	var positional []test
	rest := test(always)
	switch items := schema.Get("items"); {
	case name == "uniqueItems":
		return func(v rawbson.Value) (bool, error) {
			return !spec.Truthy() || len(unorderedKeys(v.Doc())) == v.Doc().Len(), nil
		}, checkBool(name, spec)
	case name == "additionalItems":
		if rest, err = p.schemaOrBool(name, spec); items.Type != rawbson.TypeArray {
			return always, err
		}
		positional = slices.Repeat([]test{always}, items.Doc().Len())
	case spec.Type == rawbson.TypeArray:
		positional, err = p.schemas(name, spec)
	default:
		rest, err = p.schema(name, spec)
	}
	return func(v rawbson.Value) (bool, error) {
		for it, i := v.Doc().Iter(), 0; it.Next(); i++ {
			t := rest
			if i < len(positional) {
				t = positional[i]
			}
			if ok, err := t(it.Value); !ok {
				return false, err
			}
		}
		return true, nil
	}, err
}

func (p *parser) objectKeyword(name string, spec rawbson.Value, schema rawbson.Doc) (test, error) {
	switch {
	case name == "required":
		return schemaRequired(name, spec)
	case name == "additionalProperties":
		return p.additionalProperties(spec, schema)
	case spec.Type != rawbson.TypeDocument:
		return nil, keywordType(name, "an object")
	}
	var tests []test
	for field, v := range spec.Doc().All() {
		t, err := p.property(name, string(field), v)
		if err != nil {
			return nil, err
		}
		tests = append(tests, t)
	}
	return passesAll(tests), nil
}

// property compiles one field of properties, patternProperties or dependencies.
func (p *parser) property(keyword, field string, spec rawbson.Value) (_ test, err error) {
	var t test
	if keyword == "dependencies" && spec.Type == rawbson.TypeArray {
		t, err = schemaRequired(keyword, spec)
	} else {
		t, err = p.schema(keyword, spec)
	}
	if err != nil {
		return nil, err
	}
	if keyword == "patternProperties" {
		named, err := p.schemaPattern(field)
		return eachField(named, t), err
	}
	return func(doc rawbson.Value) (bool, error) {
		switch v := doc.Doc().Get(field); {
		case v.Missing():
			return true, nil
		case keyword == "properties":
			return t(v)
		}
		return t(doc)
	}, nil
}

func (p *parser) additionalProperties(spec rawbson.Value, schema rawbson.Doc) (test, error) {
	var patterns []test
	for _, pattern := range fieldNames(schema.Get("patternProperties")) {
		t, err := p.schemaPattern(pattern)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, t)
	}
	listed := fieldNames(schema.Get("properties"))
	t, err := p.schemaOrBool("additionalProperties", spec)
	return eachField(func(name rawbson.Value) (bool, error) {
		for _, pattern := range patterns {
			if matches, err := pattern(name); matches || err != nil {
				return false, err
			}
		}
		_, found := slices.BinarySearch(listed, name.Text())
		return !found, nil
	}, t), err
}

// fieldNames returns the sorted names in v, if it is a document.
func fieldNames(v rawbson.Value) []string {
	names := map[string]bool{}
	if v.Type == rawbson.TypeDocument {
		for name := range v.Doc().All() {
			names[string(name)] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// eachField puts to t the fields of a document whose names pass named.
func eachField(named, t test) test {
	return func(doc rawbson.Value) (bool, error) {
		for name, v := range doc.Doc().All() {
			applies, err := named(rawbson.String(string(name)))
			if err != nil {
				return false, err
			}
			if !applies {
				continue
			}
			if ok, err := t(v); !ok {
				return false, err
			}
		}
		return true, nil
	}
}
