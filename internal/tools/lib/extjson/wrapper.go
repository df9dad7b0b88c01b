package extjson

import (
	"errors"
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

// unwrap appends the value that a wrapper stands for.
func unwrap(dst []byte, d rawbson.Doc) (t rawbson.Type, out []byte, err error) {
	it := d.Iter()
	it.Next()
	first := it.Element
	if !it.Next() {
		return unwrapOne(dst, first)
	}
	whole := rawbson.Document(d)
	if pattern, options, ok := pair(whole, "$regex", "$options"); ok {
		out, err = appendRegexParts(dst, pattern, options)
		return rawbson.TypeRegex, out, err
	}
	if data, subtype, ok := pair(whole, "$binary", "$type"); ok {
		out, err = appendEncoded(dst, subtype, data, inBase64)
		return rawbson.TypeBinary, out, err
	}
	if code, scope, ok := pair(whole, "$code", "$scope"); ok {
		return appendCode(dst, code, scope)
	}
	return 0, nil, fmt.Errorf("want no other field beside it, got %q", shown(it.Name))
}

// pair returns the fields of a document that has exactly these two.
func pair(v rawbson.Value, first, second string) (a, b rawbson.Value, ok bool) {
	if v.Type != rawbson.TypeDocument || v.Doc().Len() != 2 {
		return a, b, false
	}
	a, b = v.Doc().Get(first), v.Doc().Get(second)
	return a, b, !a.Missing() && !b.Missing()
}

func unwrapOne(dst []byte, e rawbson.Element) (t rawbson.Type, out []byte, err error) {
	if t, convert := converterFor(string(e.Name)); convert != nil {
		out, err = convert(dst, e.Value)
		return t, out, err
	}
	switch v := e.Value; string(e.Name) {
	case "$uuid":
		return constructFromOne(dst, "UUID", v)
	case "$code":
		return appendCode(dst, v, rawbson.Value{})
	case "$minKey":
		return rawbson.TypeMinKey, dst, wantExactly(v, rawbson.Int32(1))
	case "$maxKey":
		return rawbson.TypeMaxKey, dst, wantExactly(v, rawbson.Int32(1))
	case "$undefined":
		return rawbson.TypeUndefined, dst, wantExactly(v, rawbson.Bool(true))
	}
	return unwrapPair(dst, e)
}

func wantExactly(got, wanted rawbson.Value) error {
	if got.Identical(wanted) {
		return nil
	}
	return want(string(AppendValue(nil, wanted, Relaxed)), got)
}

// unwrapPair reads the wrappers that hold a document of two fields.
func unwrapPair(dst []byte, e rawbson.Element) (t rawbson.Type, out []byte, err error) {
	switch string(e.Name) {
	case "$binary":
		if data, subtype, ok := pair(e.Value, "base64", "subType"); ok {
			out, err = appendEncoded(dst, subtype, data, inBase64)
			return rawbson.TypeBinary, out, err
		}
		return 0, nil, errors.New("want the fields base64 and subType, or $type beside it")
	case "$timestamp":
		if seconds, increment, ok := pair(e.Value, "t", "i"); ok {
			out, err = appendTimestamp(dst, seconds, increment)
			return rawbson.TypeTimestamp, out, err
		}
		return 0, nil, errors.New("want the fields t and i")
	case "$regularExpression":
		if pattern, options, ok := pair(e.Value, "pattern", "options"); ok {
			out, err = appendRegexParts(dst, pattern, options)
			return rawbson.TypeRegex, out, err
		}
		return 0, nil, errors.New("want the fields pattern and options")
	}
	if namespace, id, ok := pair(e.Value, "$ref", "$id"); ok {
		out, err = appendDBPointer(dst, namespace, id)
		return rawbson.TypeDBPointer, out, err
	}
	return 0, nil, errors.New("want the fields $ref and $id")
}
