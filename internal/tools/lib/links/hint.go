package links

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// This file reads the names that say less than a [Naming] does. They may break a tie, or point to a
// collection that has every value of a field. They never show that a value is wrong.

// shortestHint is the length of the shortest word that hints at anything, such as vet for veterinarians.
const shortestHint = 3

// IsCalledID reports whether the last name in path has a word for "id", in any place.
func IsCalledID(path string) bool { return slices.ContainsFunc(lastWords(path), idWords.HasNoun) }

// Hints returns the words by which the field at path may hint at a collection. For text that is any word,
// as team is in team_name. Numbers match by chance, so for them it is only the word that is called an id:
// user in user_id_payer and id_user_payer, and type in user_type_id.
func Hints(path string, isText bool) []string {
	words := lastWords(path)
	if !isText {
		at := slices.IndexFunc(words, idWords.HasNoun)
		switch {
		case at < 0:
			return nil
		case at == 0:
			words = words[1:min(2, len(words))]
		default:
			words = words[at-1 : at]
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return len(word) < shortestHint || idWords.HasNoun(word) })
}

// HintsAt reports whether one of some [Hints] is a word of a collection's name, or is how its last word begins.
func HintsAt(hints []string, collection string) bool {
	words, last := lexicon.Words(collection), lastWord(collection)
	return slices.ContainsFunc(hints, func(hint string) bool {
		return strings.HasPrefix(last, hint) || hasNoun(words, hint)
	})
}

// NamesWordOf reports whether the field at path is the id of one word of a collection's name, as shop_id is for
// items_in_shops.
func NamesWordOf(path, collection string) bool {
	return len(lastWords(path)) == 2 && HintsAt(Hints(path, false), collection)
}

// Affinity ranks the collections for which the field at path, in the collection from, has one [Naming].
// A word of the field counts most, as reason does in reason_category_id for reason_categories.
// Then comes a word of its own collection, as order is for the status_id of orders and order_statuses.
func Affinity(from, path, to string) (affinity int) {
	field, own := lexicon.Words(path), lexicon.Words(from)
	for _, word := range lexicon.Words(to) {
		if hasNoun(field, word) {
			affinity += 2
		} else if hasNoun(own, word) {
			affinity++
		}
	}
	return affinity
}

func hasNoun(words []string, noun string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return sameNoun(word, noun) })
}

func lastWords(path string) []string { return lexicon.Words(path[strings.LastIndexByte(path, '.')+1:]) }
