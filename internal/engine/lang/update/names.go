package update

import (
	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// An update checks $-prefixed names in two places: at the top of a replacement,
// and anywhere in an id. It does so before the rules that hold for an insert,
// and with other codes.

// checkReplacement checks the names of a document that replaces a stored one.
func checkReplacement(doc rawbson.Doc) error {
	var previous []byte
	for it := doc.Iter(); it.Next(); previous = it.Name {
		err := checkName(it, previous, "")
		if string(it.Name) == idrule.Field {
			err = checkID(it.Value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkID(id rawbson.Value) error {
	if id.Type != rawbson.TypeDocument {
		return nil
	}
	return checkAllNames(id.Doc(), idrule.Field+".")
}

func checkAllNames(doc rawbson.Doc, prefix string) error {
	var previous []byte
	for it := doc.Iter(); it.Next(); previous = it.Name {
		err := checkName(it, previous, prefix)
		if err == nil && it.IsContainer() {
			err = checkAllNames(it.Doc(), prefix+string(it.Name)+".")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkName refuses the element at which it stands if that has a $-prefixed name
// and is no part of a DBRef: $ref, then $id, then perhaps $db.
func checkName(it rawbson.Iter, previous []byte, prefix string) error {
	if !rawbson.HasDollar(it.Name) {
		return nil
	}
	switch name, next := string(it.Name), it; {
	case (name == "$ref" || name == "$db") && it.Type != rawbson.TypeString:
		return mongoerr.New(mongoerr.InvalidDBRef, "The DBRef %s field must be a String, not a %s", name, it.Type)
	case name == "$ref" && next.Next() && string(next.Name) == "$id",
		name == "$id" && string(previous) == "$ref",
		name == "$db" && string(previous) == "$id":
		return nil
	}
	return dollarError(prefix, string(it.Name))
}

func dollarError(prefix, name string) error {
	switch name {
	case "$ref":
		return mongoerr.New(mongoerr.InvalidDBRef, "The DBRef $ref field must be followed by a $id field")
	case "$id":
		return mongoerr.New(mongoerr.InvalidDBRef, "Found $id field without a $ref before it, which is invalid.")
	case "$db":
		return mongoerr.New(mongoerr.InvalidDBRef, "Found $db field without a $id before it, which is invalid.")
	}
	return mongoerr.New(mongoerr.DollarPrefixedFieldName,
		"The dollar ($) prefixed field '%s' in '%s' is not allowed in the "+
			"context of an update's replacement document. Consider using an aggregation pipeline with $replaceWith.",
		name, prefix+name)
}
