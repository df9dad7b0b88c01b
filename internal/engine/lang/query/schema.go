package query

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/number"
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
			ok, err := t(v)
			if err != nil {
				return false, err
			}
			if ok {
				passed++
			}
		}
		return name == "allOf" && passed == len(tests) ||
			name == "anyOf" && passed > 0 ||
			name == "oneOf" && passed == 1, nil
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
		rest, err = p.schemaOrBool(name, spec)
		if items.Type != rawbson.TypeArray {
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
	for pattern := range fieldsOf(schema.Get("patternProperties")).All() {
		t, err := p.schemaPattern(string(pattern))
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, t)
	}
	listed := map[string]bool{}
	for name := range fieldsOf(schema.Get("properties")).All() {
		listed[string(name)] = true
	}
	t, err := p.schemaOrBool("additionalProperties", spec)
	return eachField(func(name rawbson.Value) (bool, error) {
		for _, pattern := range patterns {
			if matches, err := pattern(name); matches || err != nil {
				return false, err
			}
		}
		return !listed[name.Text()], nil
	}, t), err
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

func checkBool(keyword string, v rawbson.Value) error {
	if v.Type != rawbson.TypeBool {
		return keywordType(keyword, "a boolean")
	}
	return nil
}

// distinctStrings checks that a keyword lists some strings, none twice.
func distinctStrings(keyword string, list rawbson.Value) error {
	if list.Type != rawbson.TypeArray {
		return keywordType(keyword, "an array")
	}
	for _, v := range list.Doc().All() {
		if v.Type != rawbson.TypeString {
			return keywordType(keyword, "an array of strings")
		}
	}
	return distinctValues(keyword, list.Doc())
}

func distinctValues(keyword string, list rawbson.Doc) error {
	if list.IsEmpty() || len(unorderedKeys(list)) < list.Len() {
		return badSchema("'%s' must list at least one value, and none twice", keyword)
	}
	return nil
}

func schemaType(keyword string, spec rawbson.Value, schema rawbson.Doc) (test, error) {
	if !schema.Get("type").Missing() && !schema.Get("bsonType").Missing() {
		return nil, badSchema("'type' cannot stand beside 'bsonType'")
	}
	if spec.Type == rawbson.TypeString {
		spec = rawbson.ArrayOf(spec)
	}
	if err := distinctStrings(keyword, spec); err != nil {
		return nil, err
	}
	names := spec.Doc().Values()
	for i, name := range names {
		switch text := name.Text(); {
		case text == "integer":
			return nil, badSchema("'%s' does not support the type 'integer'", keyword)
		case keyword == "bsonType":
		case text == "boolean":
			names[i] = rawbson.String("bool")
		case !slices.Contains([]string{"object", "array", "number", "string", "null"}, text):
			return nil, badValue("Unknown type name alias: %s", text)
		}
	}
	return typeTest(keyword, rawbson.ArrayOf(names...))
}

func schemaRequired(keyword string, list rawbson.Value) (test, error) {
	return func(doc rawbson.Value) (bool, error) {
		for _, name := range list.Doc().All() {
			// To mongod a name is a path.
			if !new(matcher).path(&Condition{kind: kindExists}, doc.Doc(), name.Text()) {
				return false, nil
			}
		}
		return true, nil
	}, distinctStrings(keyword, list)
}

func schemaEnum(list rawbson.Value) (test, error) {
	if list.Type != rawbson.TypeArray {
		return nil, keywordType("enum", "an array")
	}
	keys := unorderedKeys(list.Doc())
	return func(v rawbson.Value) (bool, error) { return keys[unorderedKey(v)], nil }, distinctValues("enum", list.Doc())
}

func unorderedKeys(list rawbson.Doc) map[string]bool {
	keys := map[string]bool{}
	for _, v := range list.All() {
		keys[unorderedKey(v)] = true
	}
	return keys
}

// unorderedKey is the same for values that JSON takes as equal: the order of fields does not count.
func unorderedKey(v rawbson.Value) string {
	if v.Type != rawbson.TypeDocument && v.Type != rawbson.TypeArray {
		return string(sortkey.Append(nil, v))
	}
	var fields []string
	for name, field := range v.Doc().All() {
		fields = append(fields, "\x01"+string(name)+"\x00"+unorderedKey(field))
	}
	slices.Sort(fields)
	return string([]byte{byte(sortkey.ClassOf(v.Type))}) + strings.Join(fields, "") + "\x00"
}

func schemaBound(keyword string, bound rawbson.Value, schema rawbson.Doc) (test, error) {
	if !bound.IsNumber() {
		return nil, keywordType(keyword, "a number")
	}
	k, strict, exclusive := kindGte, kindGt, "exclusiveMinimum"
	if keyword == "maximum" {
		k, strict, exclusive = kindLte, kindLt, "exclusiveMaximum"
	}
	if schema.Get(exclusive).Truthy() {
		k = strict
	}
	return onlyFor(bound.Type, func(v rawbson.Value) (bool, error) { return compare(k, v, bound), nil }), nil
}

func schemaMultiple(spec rawbson.Value) (test, error) {
	if !spec.IsNumber() {
		return nil, keywordType("multipleOf", "a number")
	}
	// As a decimal a double has 15 digits, so that 0.3 is a multiple of 0.1.
	divisor := number.ToDecimal(spec).AsRat()
	if divisor == nil || divisor.Sign() <= 0 {
		return nil, badSchema("'multipleOf' must have a positive value")
	}
	return onlyFor(spec.Type, func(v rawbson.Value) (bool, error) {
		n := number.ToDecimal(v).AsRat()
		return n != nil && n.Quo(n, divisor).IsInt(), nil
	}), nil
}

// schemaSize compiles minLength, maxItems and their like.
func schemaSize(keyword string, spec rawbson.Value) (test, error) {
	bound, err := natural(keyword, spec)
	what, isMax := strings.CutPrefix(keyword, "max")
	typ, size := rawbson.TypeDocument, func(v rawbson.Value) int { return v.Doc().Len() }
	switch strings.TrimPrefix(what, "min") {
	case "Length":
		typ, size = rawbson.TypeString, func(v rawbson.Value) int { return utf8.RuneCount(v.TextBytes()) }
	case "Items":
		typ = rawbson.TypeArray
	}
	return onlyFor(typ, func(v rawbson.Value) (bool, error) {
		n := int64(size(v))
		return n == bound || n < bound == isMax, nil
	}), err
}
