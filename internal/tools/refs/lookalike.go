package refs

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/tools/lexicon"
)

const labelWords lexicon.List = " code no nr number sku slug "

// MayCount reports whether a path is like comments or stats.followers: a plural,
// with no word for "id". A single number there is likelier a count than a reference.
func MayCount(path string) bool {
	const irregular lexicon.List = " children people following "
	word := lastWord(path)
	stem, endsInS := strings.CutSuffix(word, "s")
	singular := strings.HasSuffix(stem, "s") || strings.HasSuffix(stem, "u") || strings.HasSuffix(stem, "i") // address, status, axis
	return irregular.Has(word) || endsInS && !singular && !idWords.HasNoun(word) && !strings.HasSuffix(stem, "id")
}

// MayMeasure reports whether a path in the collection from is like price or
// starRating, or is the bare singular of from, as reading is of readings.
func MayMeasure(from, path string) bool {
	const measures lexicon.List = " balance credit discount fee grade price rate rating refund score tax tip vote weight "
	return measures.Has(lastWord(path)) || sameNoun(lexicon.Fold(path), lexicon.Fold(from))
}

// MayRank reports whether a path is like order or tabOrder, which may hold a position in a list.
func MayRank(path string) bool { return lastWord(path) == "order" }

// NamesKey reports whether path is named for key, a top-level field that may
// identify documents as their _id does: invoiceNumber for number or
// invoice_number, and userId for id.
func NamesKey(path, key string) bool {
	word, keyWords := lastWord(path), lexicon.Words(key)
	if len(keyWords) == 1 {
		return keyWords[0] == word && (word == "id" || labelWords.Has(word))
	}
	words := lexicon.Words(path)
	return labelWords.Has(word) && len(keyWords) > 0 && slices.Equal(words[max(len(words)-len(keyWords), 0):], keyWords)
}

// lastWord returns the last word of the last name in path, or "" if that has none.
func lastWord(path string) string {
	words := lexicon.Words(path[strings.LastIndexByte(path, '.')+1:])
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}
