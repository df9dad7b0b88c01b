package rekey

import (
	"fmt"
	"slices"

	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A judge decides which fields a plan rewrites by default. It asks for more than
// a [links.Verdict], since to rewrite what was no reference destroys data.
type judge struct {
	Request
	collections []string // those that were searched
	tallies     []*tally

	sharers []string // the collections whose _id holds the ids too
	keys    []string // the collection's fields that hold other documents' ids, or seem to
}

func (j *judge) fields() []Field {
	for _, t := range j.tallies {
		switch {
		case t.Form != links.Plain:
		case t.Path == "_id":
			j.sharers = append(j.sharers, t.From)
		case t.Within && t.Verdict() != links.CopiesOwnID:
			j.keys = append(j.keys, t.Path)
		}
	}
	fields := make([]Field, len(j.tallies))
	for i, t := range j.tallies {
		f := Field{
			Collection: t.From, Path: t.Path, Form: forms[t.Form],
			Matches: t.Matches, WrongType: t.wrongType, Dangling: t.Values - t.Matches, Changes: t.changes,
			likely: t.Verdict().IsPossible(),
		}
		if f.Reason = j.obstacle(f); f.Reason == "" {
			f.Rewrite, f.Reason = j.decide(t)
		}
		fields[i] = f
	}
	return fields
}

func (j *judge) decide(t *tally) (rewrite bool, reason string) {
	switch verdict := t.Verdict(); {
	case t.Form == links.DBRef:
		return true, "it is a DBRef to the collection"
	case verdict == links.FewMatches && t.IsDistinctive() && t.typeField.names(j.Collection):
		return true, fmt.Sprintf("some of its values match distinctive ids, and %q names the collection", t.typeField.Path)
	case verdict != links.IsReference:
		return false, reasons[verdict]
	case t.IsDistinctive():
		if sharer := j.rival(t, j.sharers); sharer != "" {
			return false, fmt.Sprintf("its name suits %q, which has the same ids and will keep them", sharer)
		}
		return true, "its values match distinctive ids"
	}
	if doubt := j.doubt(t); doubt != "" {
		return false, doubt
	}
	return true, "its values match, and so does its name"
}

// reasons says why a field with each verdict is left alone.
var reasons = [links.IsReference]string{
	links.NoMatch:        "none of its values match",
	links.FewMatches:     "too few of its values match",
	links.Coincidence:    "numbers and short codes match by chance, and its name is no evidence",
	links.CopiesOwnID:    "it copies its own document's _id",
	links.MayBeCount:     "a single number under a plural name may be a count",
	links.MayBeAmount:    "a single number under this name may be an amount",
	links.MayBeMapAmount: "the keys of its map match too, so its numbers may be amounts",
	links.MayBeRank:      "its small numbers may be positions in a list",
}

// doubt says what else a well-named field of numbers or short codes may refer to, or returns "".
func (j *judge) doubt(t *tally) string {
	if rival := j.rival(t, j.collections); rival != "" {
		return fmt.Sprintf("its name suits %q as well", rival)
	}
	if i := slices.IndexFunc(j.keys, func(key string) bool { return links.NamesKey(t.Path, key) }); i >= 0 {
		return fmt.Sprintf("it may hold the %q of a document, and not its _id", j.keys[i])
	}
	isNamedType := func(name string) bool { return name != j.Collection && t.typeField.names(name) }
	if t.typeField != nil && (t.Naming != links.ByName || slices.ContainsFunc(j.collections, isNamedType)) {
		return fmt.Sprintf("%q may say that some of its values refer to another collection", t.typeField.Path)
	}
	return ""
}

// names reports whether a type field, which may be nil, has a value such as "User" for users.
func (t *tally) names(collection string) bool {
	return t != nil && slices.ContainsFunc(t.types, func(text string) bool { return links.NamingOf("", text, collection) == links.ByName })
}

// rival returns the first of the collections with as good a claim to a field's name as the
// one being rekeyed: authors against users for "author", or admin_users for "adminUserId".
func (j *judge) rival(t *tally, collections []string) string {
	for _, name := range collections {
		var winsTie bool
		switch {
		case name == j.Collection:
			continue
		case t.Naming == links.ByName:
			winsTie = len(name) > len(j.Collection)
		case t.Within || t.IsDistinctive(): // A role within a collection, such as manager, is its own.
		default:
			winsTie = name != t.From || links.NamesPeer(t.Path)
		}
		if naming := links.NamingOf(t.From, t.Path, name); naming > t.Naming || naming == t.Naming && winsTie {
			return name
		}
	}
	return ""
}
