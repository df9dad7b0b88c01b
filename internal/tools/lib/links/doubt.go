package links

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// This file tells the names that prove a reference from those that only allow one.

// LeavesTargetTo reports whether the field at path needs its sibling to say what it refers to: its own name is
// vague, as recordId is, or the two begin alike. A staffId holds staff, whichever collection is named beside it.
func LeavesTargetTo(path, sibling string) bool {
	field := nameOf(path, false)
	return IsTypedBy(path, sibling) &&
		(field.isVague() || strings.HasPrefix(strings.Join(lexicon.Words(sibling), ""), field.subject[0]))
}

// MayMeanOthers reports whether a field that is named [ByRole] for a collection could as well mean one that is not
// there. So could staffId or managerId beside customers, customerId beside users, and the typeId of a product beside
// room_types. Users may have any role.
func MayMeanOthers(from, path, to string) bool {
	field, collection := subject(path), lexicon.Words(to)
	if from == to || len(field) == 0 || len(collection) == 0 {
		return false
	}
	if Seniority(to) == 0 {
		const ofAnyTable lexicon.List = " dim fact ref lookup tbl tb t "
		qualifies := func(word string) bool { return sameNoun(word, collection[0]) }
		said := slices.Concat(lexicon.Words(from), field)
		return !ofAnyTable.Has(collection[0]) && !slices.ContainsFunc(said, qualifies)
	}
	return !sameNoun(role(field), lastWord(to)) && (Seniority(to) == 1 || people.HasNoun(role(field)))
}

// MayStandFor reports whether a field that is named for the collection named could hold the ids of other, for which
// it is named less well. A customerId may be a user's or an archived customer's, but is no employee's.
func MayStandFor(other, named string) bool {
	return Seniority(other) != 1 || sameNoun(lastWord(other), lastWord(named))
}

// NamesOwnKey reports whether the field at path is called id, or is called after its own collection.
func NamesOwnKey(collection, path string) bool {
	// Django's fixtures have their fields in an embedded document.
	name := strings.TrimPrefix(path, "fields.")
	return strings.EqualFold(name, "id") ||
		!strings.Contains(name, ".") && !labelWords.Has(lastWord(name)) && spells(name, lexicon.Words(collection))
}

// MeansNone reports whether text is what programs and exports write for no reference, or for no one in particular.
func MeansNone(text string) bool {
	const words lexicon.List = ` -1 null nil none n/a na nan \n ? [] unknown unassigned system anonymous guest all `
	return strings.Trim(text, "0- ") == "" || words.Has(strings.ToLower(text))
}
