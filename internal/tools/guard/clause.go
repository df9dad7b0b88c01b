package guard

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
)

// A guard's clause is known by the title and the description of its schema, which a server also shows to
// a writer that it refuses:
//
//	{$jsonSchema: {title: "dozen guard of COLLECTION", description: "PLACE", …}}
//
// A validator with clauses is {$and: [EARLIER, CLAUSE, …]}, or just the clause if there is nothing else.
// Later releases must go on knowing this layout.
const titlePrefix = "dozen guard of "

// labelOf returns the collection whose ids a clause guards, and the place. They are "" for any other filter.
func labelOf(filter rawbson.Doc) (owner, place string) {
	schema := filter.Get("$jsonSchema")
	if schema.Type != rawbson.TypeDocument {
		return "", ""
	}
	owner, ok := strings.CutPrefix(schema.Doc().Get("title").TextOrEmpty(), titlePrefix)
	if !ok {
		return "", ""
	}
	return owner, schema.Doc().Get("description").TextOrEmpty()
}

// validatorOf returns a collection's validator, or nil.
func validatorOf(c catalog.Collection) rawbson.Doc {
	if v := c.Options.Get("validator"); v.Type == rawbson.TypeDocument && !v.Doc().IsEmpty() {
		return v.Doc()
	}
	return nil
}

// Owners returns the collections whose guards have a clause in a validator.
func Owners(validator rawbson.Doc) (owners []string) {
	mapClauses(validator, func(clause rawbson.Doc, owner, _ string) rawbson.Doc {
		if !slices.Contains(owners, owner) {
			owners = append(owners, owner)
		}
		return clause
	})
	return owners
}

// placesOf returns the places that the guard of a collection holds in a validator.
func placesOf(validator rawbson.Doc, collection string) (places []string) {
	mapClauses(validator, func(clause rawbson.Doc, owner, place string) rawbson.Doc {
		if owner == collection {
			places = append(places, place)
		}
		return clause
	})
	return places
}

// mapClauses returns a filter with each guard's clause replaced, wherever it stands in an $and. Nil takes
// the clause out, and is the result if nothing remains. All else stays byte for byte.
func mapClauses(filter rawbson.Doc, replace func(clause rawbson.Doc, owner, place string) rawbson.Doc) rawbson.Doc {
	if filter == nil {
		return nil
	}
	if owner, place := labelOf(filter); owner != "" {
		return mapOwnFields(filter, func(clause rawbson.Doc) rawbson.Doc { return replace(clause, owner, place) })
	}
	var b rawbson.Builder
	for name, v := range filter.All() {
		if string(name) != "$and" || v.Type != rawbson.TypeArray {
			b.Element(name, v)
			continue
		}
		var kept []rawbson.Value
		for _, term := range v.Doc().All() {
			if mapped := mapClauses(term.Doc(), replace); mapped != nil {
				kept = append(kept, rawbson.Document(mapped))
			}
		}
		if len(kept) == 1 && v.Doc().Len() > 1 && filter.Len() == 1 {
			return kept[0].Doc()
		}
		if len(kept) > 0 {
			b.Element(name, rawbson.ArrayOf(kept...))
		}
	}
	if rest := b.Doc(); !rest.IsEmpty() || filter.IsEmpty() {
		return rest
	}
	return nil
}

// mapOwnFields replaces a clause, and keeps the conditions that a person has written beside its schema since.
func mapOwnFields(filter rawbson.Doc, replace func(rawbson.Doc) rawbson.Doc) rawbson.Doc {
	var own, added rawbson.Builder
	for name, v := range filter.All() {
		if string(name) == "$jsonSchema" || string(name) == "$nor" && isBinaryBound(v) {
			own.Element(name, v)
		} else {
			added.Element(name, v)
		}
	}
	clause, rest := replace(own.Doc()), added.Doc()
	switch {
	case rest.IsEmpty():
		return clause
	case clause == nil:
		return rest
	}
	return allOf(rawbson.Document(rest), rawbson.Document(clause))
}

// isBinaryBound reports whether the operand of a $nor comes from [shape.otherBinaries].
func isBinaryBound(filters rawbson.Value) bool {
	condition := filters.Doc().First().Doc().First()
	return condition.Type == rawbson.TypeDocument && condition.Doc().Get("$lt").Type == rawbson.TypeBinary
}

// withClause returns a validator with one more clause.
func withClause(validator, clause rawbson.Doc) rawbson.Doc {
	if validator == nil {
		return clause
	}
	terms := []rawbson.Value{rawbson.Document(validator)}
	if and := validator.Get("$and"); and.Type == rawbson.TypeArray && validator.Len() == 1 {
		present := and.Doc().Values()
		if owner, _ := labelOf(present[len(present)-1].Doc()); owner != "" {
			terms = present
		}
	}
	return allOf(append(terms, rawbson.Document(clause))...)
}

func allOf(terms ...rawbson.Value) rawbson.Doc {
	return rawbson.Field("$and", rawbson.ArrayOf(terms...))
}
