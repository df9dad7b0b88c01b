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

// NamesIDOf reports whether the field at path says just that it is an id, and of which collection, as userId,
// user.id and id_user do. A bare stock may be a quantity, and a goodreads_book_id another system's id.
func NamesIDOf(path, to string) bool {
	words, collection := lastWords(path), lexicon.Words(to)
	if len(words) > 1 && leadingIDWords.Has(words[0]) {
		return spells(strings.Join(words[1:], "_"), collection)
	}
	joined := strings.Join(words, "")
	stem := withoutIDSuffix(joined)
	return IsCalledID(path) && spells(path, collection) ||
		strings.HasPrefix(joined, stem+"id") && spells(stem, collection)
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
		return !ofAnyTable.Has(collection[0]) && !hasNoun(slices.Concat(lexicon.Words(from), field), collection[0])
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
	isNamed := spells(name, lexicon.Words(collection)) || NamesIDOf(name, collection)
	return strings.EqualFold(name, "id") || !strings.Contains(name, ".") && !labelWords.Has(lastWord(name)) && isNamed
}

// meansNone reports whether text is what programs and exports write for no reference, or for no one in particular.
func meansNone(text string) bool {
	const words lexicon.List = ` -1 null nil none n/a na nan \n ? [] unknown unassigned system anonymous guest all `
	return strings.Trim(text, "0- ") == "" || words.Has(strings.ToLower(text))
}
