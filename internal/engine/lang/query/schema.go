package query

import (
	"cmp"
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
	s := schemaParser{filter: *p} // A pointer would move the parser of every filter to the heap.
	t := s.schema("$jsonSchema", spec)
	p.regexMemory = s.filter.regexMemory
	return append(dst, Condition{kind: kindDocument, test: t}), s.err
}

// A schemaParser compiles a schema to a test. It keeps its first error, after which no test may be run.
type schemaParser struct {
	filter parser
	err    error
}

func (s *schemaParser) fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *schemaParser) badKeyword(code mongoerr.Code, format string, args ...any) {
	s.fail(mongoerr.New(code, "$jsonSchema keyword "+format, args...))
}

// want returns a keyword's value if it has the type, where TypeDouble stands for any number.
// After any error it returns a missing value.
func (s *schemaParser) want(keyword string, v rawbson.Value, typ rawbson.Type, described string) rawbson.Value {
	if v.Type != typ && (typ != rawbson.TypeDouble || !v.IsNumber()) {
		s.badKeyword(mongoerr.TypeMismatch, "'%s' must be %s", keyword, described)
	}
	if s.err != nil {
		return rawbson.Value{}
	}
	return v
}

// schema compiles the schema that is given under a keyword.
func (s *schemaParser) schema(under string, spec rawbson.Value) test {
	var tests []test
	for name, v := range s.want(under, spec, rawbson.TypeDocument, "an object").Doc().All() {
		tests = append(tests, s.keyword(string(name), v, spec.Doc()))
	}
	return passesAll(tests)
}

func (s *schemaParser) schemas(under string, list rawbson.Value) (tests []test) {
	for _, spec := range s.want(under, list, rawbson.TypeArray, "an array").Doc().All() {
		tests = append(tests, s.schema(under, spec))
	}
	return tests
}

// schemaOrBool is like schema, and also takes true for any value and false for none.
func (s *schemaParser) schemaOrBool(under string, spec rawbson.Value) test {
	if spec.Type == rawbson.TypeBool {
		return func(rawbson.Value) (bool, error) { return spec.Truthy(), nil }
	}
	return s.schema(under, spec)
}

// keyword compiles one field of a schema, some of which depend on the others.
func (s *schemaParser) keyword(name string, v rawbson.Value, schema rawbson.Doc) test {
	switch name {
	case "title", "description":
		s.want(name, v, rawbson.TypeString, "a string")
	case "type", "bsonType":
		return s.types(name, v, schema)
	case "enum":
		keys := s.distinct(name, s.want(name, v, rawbson.TypeArray, "an array").Doc())
		return func(v rawbson.Value) (bool, error) { return keys[unorderedKey(v)], nil }
	case "allOf", "anyOf", "oneOf":
		return s.logic(name, v)
	case "not":
		t := s.schema(name, v)
		return func(v rawbson.Value) (bool, error) {
			ok, err := t(v)
			return !ok && err == nil, err
		}
	case "minimum":
		return s.bound(name, v, kindGte, kindGt, schema.Get("exclusiveMinimum").Truthy())
	case "maximum":
		return s.bound(name, v, kindLte, kindLt, schema.Get("exclusiveMaximum").Truthy())
	case "exclusiveMinimum", "exclusiveMaximum":
		if bound := strings.ToLower(strings.TrimPrefix(name, "exclusive")); schema.Get(bound).Missing() {
			s.badKeyword(mongoerr.FailedToParse, "'%s' must be present if %s is", bound, name)
		}
		s.want(name, v, rawbson.TypeBool, "a boolean")
	case "multipleOf":
		return s.multipleOf(v)
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		return s.size(name, v)
	case "pattern":
		return onlyFor(rawbson.TypeString, s.pattern(s.want(name, v, rawbson.TypeString, "a string").TextOrEmpty()))
	case "uniqueItems":
		unique := s.want(name, v, rawbson.TypeBool, "a boolean").Truthy()
		return onlyFor(rawbson.TypeArray, func(v rawbson.Value) (bool, error) {
			return !unique || len(unorderedKeys(v.Doc())) == v.Doc().Len(), nil
		})
	case "items", "additionalItems":
		return onlyFor(rawbson.TypeArray, s.items(name, v, schema.Get("items")))
	case "required":
		return onlyFor(rawbson.TypeDocument, s.required(name, v))
	case "additionalProperties":
		return onlyFor(rawbson.TypeDocument, s.additionalProperties(v, schema))
	case "properties", "patternProperties", "dependencies":
		var tests []test
		for field, spec := range s.want(name, v, rawbson.TypeDocument, "an object").Doc().All() {
			tests = append(tests, s.property(name, string(field), spec))
		}
		return onlyFor(rawbson.TypeDocument, passesAll(tests))
	default:
		s.badKeyword(mongoerr.FailedToParse, "'%s' is unknown or not supported", name)
	}
	return always
}

func (s *schemaParser) logic(name string, list rawbson.Value) test {
	tests := s.schemas(name, list)
	if len(tests) == 0 {
		s.badKeyword(mongoerr.BadValue, "'%s' must be a non-empty array", name)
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
	}
}

func (s *schemaParser) pattern(pattern string) test {
	if strings.Contains(pattern, "\x00") {
		s.fail(badValue("Regular expression cannot contain an embedded null byte"))
	}
	if s.err != nil {
		return always
	}
	c, err := s.filter.regex("", rawbson.Regex(pattern, ""))
	s.fail(err)
	return c.test
}

// items compiles items or additionalItems, given the value of the former.
func (s *schemaParser) items(keyword string, spec, items rawbson.Value) test {
	var positional []test
	rest := test(always)
	switch {
	case keyword == "additionalItems":
		rest = s.schemaOrBool(keyword, spec)
		if items.Type != rawbson.TypeArray {
			return always
		}
		positional = slices.Repeat([]test{always}, items.Doc().Len())
	case spec.Type == rawbson.TypeArray:
		positional = s.schemas(keyword, spec)
	default:
		rest = s.schema(keyword, spec)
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
	}
}

// property compiles one field of properties, patternProperties or dependencies.
func (s *schemaParser) property(keyword, field string, spec rawbson.Value) test {
	var t test
	if keyword == "dependencies" && spec.Type == rawbson.TypeArray {
		t = s.required(keyword, spec)
	} else {
		t = s.schema(keyword, spec)
	}
	if keyword == "patternProperties" {
		return eachField(s.pattern(field), t)
	}
	return func(doc rawbson.Value) (bool, error) {
		switch v := doc.Doc().Get(field); {
		case v.Missing():
			return true, nil
		case keyword == "properties":
			return t(v)
		}
		return t(doc)
	}
}

func (s *schemaParser) additionalProperties(spec rawbson.Value, schema rawbson.Doc) test {
	var patterns []test
	for pattern := range fieldsOf(schema.Get("patternProperties")).All() {
		patterns = append(patterns, s.pattern(string(pattern)))
	}
	listed := map[string]bool{}
	for name := range fieldsOf(schema.Get("properties")).All() {
		listed[string(name)] = true
	}
	return eachField(func(name rawbson.Value) (bool, error) {
		for _, pattern := range patterns {
			if matches, err := pattern(name); matches || err != nil {
				return false, err
			}
		}
		return !listed[name.Text()], nil
	}, s.schemaOrBool("additionalProperties", spec))
}

// names returns the strings that a keyword lists.
func (s *schemaParser) names(keyword string, list rawbson.Value) (names []string) {
	array := s.want(keyword, list, rawbson.TypeArray, "an array").Doc()
	for _, v := range array.All() {
		names = append(names, s.want(keyword, v, rawbson.TypeString, "an array of strings").TextOrEmpty())
	}
	s.distinct(keyword, array)
	return names
}

// distinct returns the [unorderedKeys] of the values that a keyword lists.
func (s *schemaParser) distinct(keyword string, list rawbson.Doc) map[string]bool {
	keys := unorderedKeys(list)
	if list.IsEmpty() || len(keys) < list.Len() {
		s.badKeyword(mongoerr.FailedToParse, "'%s' must list at least one value, and none twice", keyword)
	}
	return keys
}

func (s *schemaParser) types(keyword string, spec rawbson.Value, schema rawbson.Doc) test {
	if !schema.Get("type").Missing() && !schema.Get("bsonType").Missing() {
		s.badKeyword(mongoerr.FailedToParse, "'type' cannot stand beside 'bsonType'")
	}
	if spec.Type == rawbson.TypeString {
		spec = rawbson.ArrayOf(spec)
	}
	var aliases []rawbson.Value
	for _, name := range s.names(keyword, spec) {
		switch {
		case name == "integer":
			s.badKeyword(mongoerr.FailedToParse, "'%s' does not support the type 'integer'", keyword)
		case keyword == "bsonType":
		case name == "boolean":
			name = "bool"
		case !slices.Contains([]string{"object", "array", "number", "string", "null"}, name):
			s.fail(badValue("Unknown type name alias: %s", name))
		}
		aliases = append(aliases, rawbson.String(name))
	}
	t, err := typeTest(keyword, rawbson.ArrayOf(aliases...))
	s.fail(err)
	return t
}

func (s *schemaParser) required(keyword string, list rawbson.Value) test {
	paths := s.names(keyword, list) // To mongod a name is a path.
	return func(doc rawbson.Value) (bool, error) {
		absent := func(path string) bool { return !new(matcher).path(&Condition{kind: kindExists}, doc.Doc(), path) }
		return !slices.ContainsFunc(paths, absent), nil
	}
}

func (s *schemaParser) bound(keyword string, bound rawbson.Value, k, strict kind, exclusive bool) test {
	s.want(keyword, bound, rawbson.TypeDouble, "a number")
	if exclusive {
		k = strict
	}
	return onlyFor(bound.Type, func(v rawbson.Value) (bool, error) { return compare(k, v, bound, nil), nil })
}

func (s *schemaParser) multipleOf(spec rawbson.Value) test {
	if s.want("multipleOf", spec, rawbson.TypeDouble, "a number").Missing() {
		return always
	}
	// As a decimal a double has 15 digits, so that 0.3 is a multiple of 0.1.
	divisor := number.ToDecimal(spec).AsRat()
	if divisor == nil || divisor.Sign() <= 0 {
		s.badKeyword(mongoerr.FailedToParse, "'multipleOf' must have a positive value")
	}
	return onlyFor(spec.Type, func(v rawbson.Value) (bool, error) {
		n := number.ToDecimal(v).AsRat()
		return n != nil && n.Quo(n, divisor).IsInt(), nil
	})
}

// size compiles minLength, maxItems and their like.
func (s *schemaParser) size(keyword string, spec rawbson.Value) test {
	bound, err := natural(keyword, spec)
	s.fail(err)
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
	})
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
