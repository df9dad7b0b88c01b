package extjson

import (
	"fmt"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// isWrapper reports whether d, written as JSON, spells a value of another type,
// well or badly. The first key decides. $regex, $options and $type are also query
// operators, so they count only in the exact shape of the legacy forms.
func isWrapper(d rawbson.Doc) bool {
	switch string(d.First().Name) {
	case "$oid", "$date", "$numberInt", "$numberLong", "$numberDouble", "$numberDecimal", "$binary", "$uuid", "$code",
		"$symbol", "$timestamp", "$regularExpression", "$dbPointer", "$minKey", "$maxKey", "$undefined":
		return true
	case "$regex", "$options":
		pattern, options, ok := pair(rawbson.Document(d), "$regex", "$options")
		return ok && pattern.Type == rawbson.TypeString && options.Type == rawbson.TypeString
	case "$type":
		return d.Len() == 2 && d.Get("$binary").Type == rawbson.TypeString
	case "$scope":
		return d.Len() == 2 && d.Get("$code").Type == rawbson.TypeString
	}
	return false
}

// unwrap returns the value that a wrapper stands for.
func unwrap(dst []byte, d rawbson.Doc) (rawbson.Value, error) {
	it := d.Iter()
	it.Next()
	first := it.Element
	if !it.Next() {
		return unwrapOne(dst, first)
	}
	whole := rawbson.Document(d)
	if pattern, options, ok := pair(whole, "$regex", "$options"); ok {
		return makeRegex(dst, pattern, options)
	}
	if data, subtype, ok := pair(whole, "$binary", "$type"); ok {
		return fromBase64(dst, data, subtype)
	}
	if code, scope, ok := pair(whole, "$code", "$scope"); ok {
		return makeCode(dst, code, scope)
	}
	return rawbson.Value{}, fmt.Errorf("want no other field beside it, got %q", shown(it.Name))
}

// pair returns the fields of a document that has exactly these two.
func pair(v rawbson.Value, first, second string) (a, b rawbson.Value, ok bool) {
	if v.Type != rawbson.TypeDocument || v.Doc().Len() != 2 {
		return a, b, false
	}
	a, b = v.Doc().Get(first), v.Doc().Get(second)
	return a, b, !a.Missing() && !b.Missing()
}

func unwrapOne(dst []byte, e rawbson.Element) (rawbson.Value, error) {
	if t, convert := converterFor(string(e.Name)); convert != nil {
		data, err := convert(dst, e.Value)
		return rawbson.Value{Type: t, Data: data}, err
	}
	switch v := e.Value; string(e.Name) {
	case "$uuid":
		return makeUUID(dst, v, subtypeUUID)
	case "$code":
		return makeCode(dst, v, rawbson.Value{})
	case "$minKey":
		return rawbson.Value{Type: rawbson.TypeMinKey, Data: dst}, wantExactly(v, rawbson.Int32(1))
	case "$maxKey":
		return rawbson.Value{Type: rawbson.TypeMaxKey, Data: dst}, wantExactly(v, rawbson.Int32(1))
	case "$undefined":
		return rawbson.Value{Type: rawbson.TypeUndefined, Data: dst}, wantExactly(v, rawbson.Bool(true))
	case "$binary":
		return unwrapPair(dst, v, "base64", "subType", ", or $type beside it", fromBase64)
	case "$timestamp":
		return unwrapPair(dst, v, "t", "i", "", makeTimestamp)
	case "$regularExpression":
		return unwrapPair(dst, v, "pattern", "options", "", makeRegex)
	}
	return unwrapPair(dst, e.Value, "$ref", "$id", "", makeDBPointer)
}

func wantExactly(got, wanted rawbson.Value) error {
	if got.Identical(wanted) {
		return nil
	}
	return want(string(AppendValue(nil, wanted, Relaxed)), got)
}

// unwrapPair makes a value from a document of two fields. The error for any other v ends in hint.
func unwrapPair(
	dst []byte, v rawbson.Value, first, second, hint string,
	makeValue func(dst []byte, a, b rawbson.Value) (rawbson.Value, error),
) (rawbson.Value, error) {
	if a, b, ok := pair(v, first, second); ok {
		return makeValue(dst, a, b)
	}
	return rawbson.Value{}, fmt.Errorf("want the fields %s and %s%s", first, second, hint)
}
