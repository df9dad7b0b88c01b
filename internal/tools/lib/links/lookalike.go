package links

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

const labelWords lexicon.List = " code no nr number sku slug "

// mayCount reports whether a path is like comments or stats.followers: a plural,
// but not of "id". A single number there is likelier a count than a reference.
func mayCount(path string) bool {
	const (
		irregular    lexicon.List = " children people following staff "
		singularsInS lexicon.List = " alias canvas lens news series species "
	)
	word := lastWord(path)
	stem, endsInS := strings.CutSuffix(word, "s")
	singular := singularsInS.Has(word) ||
		strings.HasSuffix(stem, "s") || strings.HasSuffix(stem, "u") || strings.HasSuffix(stem, "i") // address, status, axis
	ofIDs := stem == "id" || strings.HasSuffix(stem, "id") && len(stem) > len("grid") // userids, but not bids
	return irregular.Has(word) || endsInS && !singular && !ofIDs
}

// mayMeasure reports whether a path in the collection from is like price or
// starRating, or is the bare singular of from, as reading is of readings.
func mayMeasure(from, path string) bool {
	const measures lexicon.List = " balance credit discount fee grade price rate rating refund score tax tip vote weight "
	return measures.Has(lastWord(path)) || sameNoun(lexicon.Fold(path), lexicon.Fold(from))
}

// mayRank reports whether a path in the collection from is like order or tabOrder,
// which may hold a position in a list, unless from is like payments or order_items.
func mayRank(from, path string) bool {
	const partsOfOrders lexicon.List = " delivery invoice lineitem orderdetail orderitem orderline payment receipt refund " +
		"return shipment transaction "
	return lastWord(path) == "order" && !partsOfOrders.Mentions(lexicon.Words(from))
}

// mayFlag reports whether ones and zeros at path may mean yes and no, as under staff but not staff_id.
func mayFlag(path string) bool { return !idWords.Has(lastWord(path)) }

// NamesKey reports whether path is named for key, the path of a top-level field that may
// identify documents as their _id does: invoiceNumber for number or
// invoice_number, and userId for id.
func NamesKey(path, key string) bool {
	if strings.Contains(key, ".") {
		return false
	}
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
