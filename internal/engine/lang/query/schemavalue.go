package query

import (
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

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
			if !new(matcher).path(&Condition{kind: kindExists}, doc.Doc(), name.Text()) { // To mongod a name is a path.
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
	divisor := asDecimal(spec)
	if divisor == nil || divisor.Sign() <= 0 {
		return nil, badSchema("'multipleOf' must have a positive value")
	}
	return onlyFor(spec.Type, func(v rawbson.Value) (bool, error) {
		n := asDecimal(v)
		return n != nil && n.Quo(n, divisor).IsInt(), nil
	}), nil
}

// asDecimal takes a double to 15 digits, so that 0.3 is a multiple of 0.1. It returns nil unless v is finite.
func asDecimal(v rawbson.Value) *big.Rat {
	if v.Type != rawbson.TypeDouble {
		return v.AsRat()
	}
	n, _ := new(big.Rat).SetString(strconv.FormatFloat(v.Double(), 'g', 15, 64))
	return n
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
