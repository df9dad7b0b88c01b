package rekey

import (
	"bytes"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/extsort"
)

// A keeper puts old ids into the --keep-as field, and sees to it that a unique
// index can be built there.
type keeper struct {
	Request
	ids     *table
	others  *extsort.Sorter // what the field holds in documents whose id stays
	builder rawbson.Builder
	key     []byte
}

// keep returns doc with its old id in the field, if it was rekeyed.
func (k *keeper) keep(doc rawbson.Doc, oldID rawbson.Value, rekeyed bool) (rawbson.Doc, error) {
	switch held := doc.Get(k.KeepAs); {
	case held.Missing() && rekeyed:
		k.builder.Reset()
		k.builder.Elements(doc)
		k.builder.Value(k.KeepAs, oldID)
		return k.builder.Doc(), nil
	case held.Missing(), rekeyed && sortkey.Equal(held, oldID):
		return doc, nil
	case rekeyed || k.isTaken(held):
		return nil, refusef("--keep-as %q: that field already holds something else in a document of %q (_id %s); "+
			"choose another name", k.KeepAs, k.Collection, masked(oldID))
	default:
		if k.others == nil {
			k.others = extsort.New(extsort.Options{MemoryLimit: sortMemory})
		}
		k.key = sortkey.Append(k.key[:0], held)
		return doc, k.others.Add(k.key, nil)
	}
}

// isTaken reports whether v is an old id that another document will keep.
func (k *keeper) isTaken(v rawbson.Value) bool {
	p, exact := k.ids.find(v)
	return exact && p.changes()
}

// checkUnique ends the work of keep.
func (k *keeper) checkUnique() error {
	for k.key = k.key[:0]; k.others != nil; {
		key, _, ok, err := k.others.Next()
		if !ok {
			return err
		}
		if bytes.Equal(key, k.key) {
			return refusef("--keep-as %q: that field already holds something else, the same in two documents of %q, "+
				"so it cannot be unique; choose another name", k.KeepAs, k.Collection)
		}
		k.key = append(k.key[:0], key...)
	}
	return nil
}

func (k *keeper) close() error {
	if k.others == nil {
		return nil
	}
	return k.others.Close()
}

// withKeepIndex adds to a collection's indexes the unique one on the --keep-as
// field, unless it is there. It is partial so that many documents may lack the field.
func withKeepIndex(specs []rawbson.Doc, field string) []rawbson.Doc {
	key := rawbson.Document(rawbson.Field(field, rawbson.Int32(1)))
	filter := rawbson.Document(rawbson.Field(field, rawbson.Document(rawbson.Field("$exists", rawbson.Bool(true)))))
	if slices.ContainsFunc(specs, func(spec rawbson.Doc) bool {
		return spec.Get("unique").Truthy() && sortkey.Equal(spec.Get("key"), key) &&
			sortkey.Equal(spec.Get("partialFilterExpression"), filter)
	}) {
		return specs
	}
	name := field + "_1"
	for slices.ContainsFunc(specs, func(spec rawbson.Doc) bool { return indexName(spec) == name }) {
		name += "_kept"
	}
	var spec rawbson.Builder
	spec.Value("key", key)
	spec.String("name", name)
	spec.Bool("unique", true)
	spec.Value("partialFilterExpression", filter)
	return append(slices.Clip(specs), spec.Doc())
}
