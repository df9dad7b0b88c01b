// Package idrule holds MongoDB's rules for _id, once, for every path that writes
// or judges a document: an id is generated if absent, comes first, has a type
// that can be a key, is unique, and never changes.
package idrule

import (
	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/objectid"
)

const (
	// Field is the name of the primary key.
	Field = "_id"
	// IndexName is the name of the index that every collection has on Field.
	IndexName = "_id_"
)

// IndexKey returns the key pattern of the index on _id.
func IndexKey() rawbson.Doc { return rawbson.Field(Field, rawbson.Int32(1)) }

// AppendKey appends the bytes under which id is stored. Two ids are the same id
// exactly if these are equal: 1, Long(1), 1.0 and Decimal128("1") are one id,
// and a string is never an ObjectId. Strings compare under the collation of the
// collection, so at strength 2 "Ann" and "ann" are one id.
func AppendKey(dst []byte, id rawbson.Value, c *collation.Collation) []byte {
	return c.AppendKey(dst, id)
}

// Check returns the error with which MongoDB refuses id, or nil.
func Check(id rawbson.Value) error {
	switch id.Type {
	case rawbson.TypeArray, rawbson.TypeRegex, rawbson.TypeUndefined:
		return mongoerr.New(mongoerr.InvalidIDField, "The '_id' value cannot be of type %s", id.Type)
	case rawbson.TypeDocument:
		if name := dollarField(id.Doc()); name != nil {
			return mongoerr.New(mongoerr.DollarPrefixedFieldName,
				"_id fields may not contain '$'-prefixed fields: %s is not valid for storage.", name)
		}
	}
	return nil
}

// dollarField returns the first $-prefixed name in d, at any depth, or nil.
// Like mongod it passes over the head of a DBRef, whatever its $id holds.
func dollarField(d rawbson.Doc) []byte {
	for it := afterDBRef(d); it.Next(); {
		if rawbson.HasDollar(it.Name) {
			return it.Name
		}
		if it.IsContainer() {
			if name := dollarField(it.Doc()); name != nil {
				return name
			}
		}
	}
	return nil
}

// afterDBRef returns an iterator over what follows a leading $ref, $id and
// optional $db, or over all of d if it does not start so.
func afterDBRef(d rawbson.Doc) rawbson.Iter {
	it := d.Iter()
	isRef := it.Next() && string(it.Name) == "$ref" && it.Type == rawbson.TypeString &&
		it.Next() && string(it.Name) == "$id"
	if !isRef {
		return d.Iter()
	}
	if db := it; db.Next() && string(db.Name) == "$db" && db.Type == rawbson.TypeString {
		return db
	}
	return it
}

// Normalize returns doc as it is stored: with one valid _id, first. A document
// without one gets a new ObjectId. One that is already right is returned as it is.
func Normalize(doc rawbson.Doc) (rawbson.Doc, error) {
	id, first, err := find(doc)
	switch {
	case err != nil:
		return nil, err
	case first:
		return doc, Check(id)
	case id.Missing():
		id = rawbson.ObjectID(objectid.New())
	}
	return withID(doc, id), Check(id)
}

// find returns the _id of doc, and whether it is the first field.
func find(doc rawbson.Doc) (id rawbson.Value, first bool, err error) {
	for it, n := doc.Iter(), 0; it.Next(); n++ {
		if string(it.Name) != Field {
			continue
		}
		if !id.Missing() {
			return id, false, mongoerr.New(mongoerr.BadValue, "can't have multiple _id fields in one document")
		}
		id, first = it.Value, n == 0
	}
	return id, first, nil
}

func withID(doc rawbson.Doc, id rawbson.Value) rawbson.Doc {
	var b rawbson.Builder
	b.AppendTo(make([]byte, 0, len(doc)+len(Field)+len(id.Data)+2))
	b.Value(Field, id)
	for name, v := range doc.All() {
		if string(name) != Field {
			b.Element(name, v)
		}
	}
	return b.Doc()
}

// Duplicate returns the error for an id that the collection already holds.
func Duplicate(namespace string, id rawbson.Value) error {
	return mongoerr.Duplicate(namespace, IndexName, IndexKey(), rawbson.Field(Field, id))
}

// Replace returns replacement as it is stored in place of the document whose id
// is old. It may leave _id out, or give an equal one, even of another numeric type.
func Replace(old rawbson.Value, replacement rawbson.Doc) (rawbson.Doc, error) {
	id, first, err := find(replacement)
	switch {
	case err != nil:
		return nil, err
	case id.Missing():
		return withID(replacement, old), nil
	}
	if err := Check(id); err != nil {
		return nil, err
	}
	if !sortkey.Equal(id, old) {
		return nil, altered(id)
	}
	if first {
		return replacement, nil
	}
	return withID(replacement, id), nil
}

func altered(to rawbson.Value) error {
	return mongoerr.New(mongoerr.ImmutableField,
		"After applying the update, the (immutable) field '_id' was found to have been altered to _id: %s", to)
}

// Immutable returns the error for an update operator that would change a byte
// of an id through the given path.
func Immutable(path string) error {
	return mongoerr.New(mongoerr.ImmutableField,
		"Performing an update on the path '%s' would modify the immutable field '_id'", path)
}

// Upsert returns replacement as an upsert inserts it. The id is the one that the
// upsert's filter fixes, or missing.
func Upsert(id rawbson.Value, replacement rawbson.Doc) (rawbson.Doc, error) {
	own := replacement.Get(Field)
	if own.Type == rawbson.TypeArray || own.Missing() && id.Type == rawbson.TypeArray {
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
		"After applying the update to the document, the (immutable) field '_id' was found to be an array or array "+
			"descendant.")
}

// NotExact returns the error for an upsert of a replacement whose filter fixes
// only the part of an id at path.
func NotExact(path string) error {
	return mongoerr.New(mongoerr.NotExactValueField,
		"field at '_id' must be exactly specified, field at sub-path '%s'found", path)
}
