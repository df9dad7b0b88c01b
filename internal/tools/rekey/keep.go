package rekey

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// keptSuffix ends the name of the index on a --keep-as field, if the usual name is taken or it is not unique.
const keptSuffix = "_kept"

// A keeper puts old ids into the --keep-as field, and sees to it that a unique
// index can be built there.
type keeper struct {
	Request
	ids     *links.Table
	others  *repeatFinder // what the field holds in documents whose id stays
	builder rawbson.Builder
	// trustsIndex leaves uniqueness to the index. While writers go on, a value may be seen in two documents
	// that never held it at once.
	trustsIndex bool
}

// keep returns doc with its old id in the field, if it was rekeyed.
func (k *keeper) keep(doc rawbson.Doc, oldID rawbson.Value, rekeyed bool) (rawbson.Doc, error) {
	switch held := doc.Get(k.KeepAs); {
	case held.Missing() && rekeyed:
		k.builder.Reset()
		k.builder.Elements(doc)
		k.builder.Value(k.KeepAs, oldID)
		return k.builder.Doc(), nil
	case held.Missing(), rekeyed && sortkey.Equal(held, oldID), !rekeyed && k.trustsIndex:
		return doc, nil
	case rekeyed || k.isTaken(held):
		return nil, refusef("--keep-as %q: that field already holds something else in a document of %q (_id %s); "+
			"choose another name", k.KeepAs, k.Collection, masked(oldID))
	default:
		return doc, k.others.add(held)
	}
}

// isTaken reports whether v is an old id that another document will keep.
func (k *keeper) isTaken(v rawbson.Value) bool {
	p, fit := k.ids.Find(v)
	return (fit == links.Exact || fit == links.Collated) && p.Changes()
}

// checkUnique ends the work of keep.
func (k *keeper) checkUnique() error {
	repeats, err := k.others.repeats()
	if repeats {
		return refusef("--keep-as %q: that field already holds something else, the same in two documents of %q, "+
			"so it cannot be unique; choose another name", k.KeepAs, k.Collection)
	}
	return err
}

// keepIndex returns the key and the filter of the index on a --keep-as field.
// It is partial so that many documents may lack the field.
func keepIndex(field string) (key, filter rawbson.Value) {
	exists := rawbson.Document(rawbson.Field("$exists", rawbson.Bool(true)))
	return rawbson.Document(rawbson.Field(field, rawbson.Int32(1))), rawbson.Document(rawbson.Field(field, exists))
}

// hasKeepIndex reports whether one of the indexes is the one that --keep-as gives a field.
func hasKeepIndex(specs []rawbson.Doc, field string) bool {
	key, filter := keepIndex(field)
	return slices.ContainsFunc(specs, func(spec rawbson.Doc) bool {
		isOurs := spec.Get("unique").Truthy() || strings.HasSuffix(indexName(spec), keptSuffix)
		return isOurs && sortkey.Equal(spec.Get("key"), key) &&
			sortkey.Equal(spec.Get("partialFilterExpression"), filter)
	})
}

// withKeepIndex adds to a collection's indexes the one on the --keep-as field, unless
// it is there. It takes the collection's collation, so that it lets in no more than _id did.
func withKeepIndex(specs []rawbson.Doc, field string, collation rawbson.Value, unique bool) []rawbson.Doc {
	sameCollation := slices.DeleteFunc(slices.Clone(specs), func(spec rawbson.Doc) bool {
		return !spec.Get("collation").Identical(collation)
	})
	if hasKeepIndex(sameCollation, field) {
		return specs
	}
	key, filter := keepIndex(field)
	name := field + "_1"
	if !unique {
		name += keptSuffix
	}
	for slices.ContainsFunc(specs, func(spec rawbson.Doc) bool { return indexName(spec) == name }) {
		name += keptSuffix
	}
	var spec rawbson.Builder
	spec.Value("key", key)
	spec.String("name", name)
	if unique {
		spec.Bool("unique", true)
	}
	spec.Value("partialFilterExpression", filter)
	spec.Value("collation", collation)
	return append(slices.Clip(specs), spec.Doc())
}
