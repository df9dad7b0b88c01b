package idrule

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
)

// Upsert returns replacement as an upsert inserts it. The id is the one that the
// upsert's filter fixes, or missing.
func Upsert(id rawbson.Value, replacement rawbson.Doc) (rawbson.Doc, error) {
	if own := replacement.Get(Field); own.Type == rawbson.TypeArray || own.Missing() && id.Type == rawbson.TypeArray {
		return nil, BecameArray()
	}
	if id.Missing() {
		return Normalize(replacement)
	}
	if own, _, err := find(replacement); err == nil && !own.Missing() && !sortkey.Equal(own, id) {
		return nil, altered(own) // Here mongod sees the change before it judges the new id.
	}
	doc, err := Replace(id, replacement)
	if err != nil {
		return nil, err
	}
	return doc, Check(id)
}

// BecameArray returns the error for an upsert that builds an array as its id.
func BecameArray() error {
	return mongoerr.New(mongoerr.NotSingleValueField,
		"After applying the update to the document, the (immutable) field '_id' was found to be an array or array descendant.")
}

// NotExact returns the error for an upsert of a replacement whose filter fixes
// only the part of an id at path.
func NotExact(path string) error {
	return mongoerr.New(mongoerr.NotExactValueField, "field at '_id' must be exactly specified, field at sub-path '%s'found", path)
}
