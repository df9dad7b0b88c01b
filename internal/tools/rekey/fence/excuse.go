package fence

import (
	"slices"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A document with a dangling old id fails the guard. It can be updated only under the level moderate, which
// then checks nothing, not even its owner's validator. So the guard excuses as many old ids as a document has in
// each place, and with that checks it again.
//
// It excuses them whatever their values. A server shows a validator to whoever lists collections, to each writer
// that it refuses, and in its log. One that could tell an old id from another, by however short or salted a hash,
// would let all those readers test a guess.

const maxExcusedDepth = 4 // each level nests an expression a dozen deep

// MayList reports whether a guard may hold a hash of a document's _id. It may if a right guess at that id
// tells nothing of anyone: the id is opaque, or is too small to be a telephone number or the like.
func MayList(id rawbson.Value, now time.Time) bool {
	const counterLimit = 1_000_000
	if n, ok := id.AsInt64(); ok {
		return 0 <= n && n < counterLimit
	}
	return idtext.IsOpaque(id, now)
}

// Excusing returns a guard from [Guard.Validator] that also accepts a document whose old ids all have one
// of some hashes, which are results of [Guard.Hashes].
func (g *Guard) Excusing(guard rawbson.Doc, places []links.Place, target string, hashes []int64) (rawbson.Doc, error) {
	if guard == nil || len(hashes) == 0 {
		return guard, nil
	}
	areListed := doc("$and", bson.A{doc("$size", "$$old"), doc("$setIsSubset", bson.A{"$$old", hashes})})
	let := bson.D{{Key: "vars", Value: doc("old", g.Hashes(places, target))}, {Key: "in", Value: areListed}}
	return bson.Marshal(doc("$or", bson.A{bson.Raw(guard), doc("$expr", doc("$let", let))}))
}

// Hashes returns an expression for a hash for each old id in some places of a document. That is made of the
// document's _id, the place and a running number, and not of the old id. The expression never fails, and takes
// nothing for an old id that the guard does not.
func (g *Guard) Hashes(places []links.Place, target string) bson.D {
	lists := bson.A{}
	for i, p := range places {
		if values := g.oldValues(p, target); values != nil {
			hash := doc("$toHashedIndexKey", bson.D{
				{Key: "id", Value: "$_id"}, {Key: "place", Value: doc("$literal", i)}, {Key: "nth", Value: "$$this"},
			})
			lists = append(lists, each(doc("$range", bson.A{0, doc("$size", values)}), hash))
		}
	}
	return doc("$concatArrays", lists)
}

// oldValues returns an expression for the values, keys or texts with old ids in a place, or nil.
func (g *Guard) oldValues(p links.Place, target string) any {
	values, seen := valuesAt(p), g.lookOf(p)
	if values == nil {
		return nil
	}
	if p.Form == links.Text || p.Form == links.MapKey {
		pattern := g.textPattern(p, seen)
		if pattern == "" {
			return nil
		}
		if p.Form == links.MapKey {
			values = entries(values, "k")
		}
		return where(ofType(values, "string"), matches(pattern))
	}
	types, pattern := g.oldTypes(seen)
	if p.Form == links.DBRef {
		isToTarget := doc("$eq", bson.A{get("$ref"), doc("$literal", referentOf(p, target))})
		values = each(where(ofType(values, "object"), isToTarget), get("$id"))
	}
	if slices.Contains(types, "number") {
		types = append(types, "int", "long", "double", "decimal")
	}
	isText := doc("$eq", bson.A{doc("$type", "$$this"), "string"})
	return where(ofType(values, types...), doc("$cond", bson.A{isText, matches(pattern), true}))
}

// valuesAt returns an expression for the values at a place's path, or nil. Where a sibling tells their kind,
// it has only those that lie right beside it.
func valuesAt(p links.Place) any {
	var values any = bson.A{"$$ROOT"}
	segments := links.Segments(p.Path)
	hasSibling := p.Sibling != "" && p.Sibling != links.RefSibling && p.Sibling != links.PrefixSibling
	switch {
	case p.Path == "":
		return values
	case len(segments) > maxExcusedDepth, hasSibling && p.Kind == "":
		return nil
	}
	for i, segment := range segments {
		if hasSibling && i == len(segments)-1 {
			kinds := bson.A{p.Kind}
			if code, err := strconv.Atoi(p.Kind); err == nil {
				kinds = append(kinds, code)
			}
			values = where(ofType(values, "object"), doc("$in", bson.A{get(p.Sibling), doc("$literal", kinds)}))
		}
		if segment.IsKey {
			values = flat(entries(values, "v"))
		} else {
			values = flat(each(ofType(values, "object"), get(segment.Name)))
		}
	}
	return values
}

// The functions below make expressions over a list, whose current element is $$this.

func each(list, result any) bson.D {
	return doc("$map", bson.D{{Key: "input", Value: list}, {Key: "in", Value: result}})
}

func where(list, condition any) bson.D {
	return doc("$filter", bson.D{{Key: "input", Value: list}, {Key: "cond", Value: condition}})
}

func ofType(list any, types ...string) bson.D {
	return where(list, doc("$in", bson.A{doc("$type", "$$this"), append([]string{}, types...)}))
}

// flat puts the elements of each array in its place.
func flat(list any) bson.D {
	elements := doc("$cond", bson.A{doc("$isArray", "$$this"), "$$this", bson.A{"$$this"}})
	return doc("$reduce", bson.D{
		{Key: "input", Value: list}, {Key: "initialValue", Value: bson.A{}},
		{Key: "in", Value: doc("$concatArrays", bson.A{"$$value", elements})},
	})
}

// entries has the keys (k) or the values (v) of the documents in a list.
func entries(list any, part string) bson.D {
	return flat(each(ofType(list, "object"), each(doc("$objectToArray", "$$this"), "$$this."+part)))
}

func get(name string) bson.D {
	return doc("$getField", bson.D{{Key: "field", Value: doc("$literal", name)}, {Key: "input", Value: "$$this"}})
}

func matches(pattern string) bson.D {
	return doc("$regexMatch", bson.D{{Key: "input", Value: "$$this"}, {Key: "regex", Value: pattern}})
}
