package links

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

const (
	labelWords     lexicon.List = " code no nr number sku slug "
	codeWords      lexicon.List = " cod code codigo "
	leadingIDWords lexicon.List = " id fk" + codeWords // as in id_cliente
)

// namesQuantity reports whether a single number at path, in the collection from, may count or
// measure something, though the path is named for the collection to. So it is with comments,
// discount and batteryLevel, and with the values of a map. It is not so with discountId or product.
func namesQuantity(from, path, to string) bool {
	const (
		measures lexicon.List = " attendance balance bonus budget children credit discount fee following grade " +
			"inventory level page people price rank rate rating refund salary score size staff stock tax tip vote " +
			"weight year "
		endInS        lexicon.List = " address alias analysis bus campus canvas class lens news series species status "
		partsOfOrders lexicon.List = " delivery invoice order payment receipt refund return shipment transaction "
	)
	words := lastWords(path)
	switch word := lastWord(path); {
	case idWords.Has(word), strings.HasSuffix(word, "ids") && word != "bids":
		return false
	case len(words) > 1 && leadingIDWords.Has(words[0]) && words[0] != "code":
		return namesTraitOf(path, to)
	case word == "", measures.Has(word),
		strings.HasSuffix(word, "s") && !endInS.Has(word) && !strings.HasSuffix(word, "ss"):
		return true
	case word == "order":
		return !partsOfOrders.Mentions(lexicon.Words(from))
	case sameNoun(lexicon.Fold(path), lexicon.Fold(from)): // a reading in readings
		return true
	case len(words) > 1 && words[0] == "code": // but code_reviews is a count
		return namesTraitOf(path, to)
	}
	return len(words) > 1 && !relatives.Has(words[0]) && Seniority(to) == 0 && !spells(path, lexicon.Words(to))
}

// namesTraitOf reports whether a name that begins with a word for "id" may be of something that the documents of
// a collection have. Such names mostly put their noun first, so id_estado_pedido holds states, and not pedidos.
func namesTraitOf(path, to string) bool {
	rest := lastWords(path)[1:]
	mayBeTarget := HintsAt(rest[:1], to) || relatives.Has(rest[0]) || sameNoun(lastWord(to), "user")
	return len(rest) > 1 && !mayBeTarget && !NamesIDOf(path, to)
}

// NamesKey reports whether path is named for key, the path of a top-level field that may
// identify documents as their _id does: invoiceNumber for number or
// invoice_number, and userId or id_user for id.
func NamesKey(path, key string) bool {
	if strings.Contains(key, ".") {
		return false
	}
	word, keyWords := lastWord(path), lexicon.Words(key)
	if len(keyWords) == 1 {
		own := lastWords(path)
		leads := len(own) > 0 && leadingIDWords.Has(own[0]) &&
			(own[0] == keyWords[0] || codeWords.Has(own[0]) && codeWords.Has(keyWords[0]))
		return leads || keyWords[0] == word && (word == "id" || labelWords.Has(word))
	}
	words := lexicon.Words(path)
	return labelWords.Has(word) && len(keyWords) > 0 && slices.Equal(words[max(len(words)-len(keyWords), 0):], keyWords)
}

// lastWord returns the last word of the last name in path, or "" if that has none.
func lastWord(path string) string {
	words := lastWords(path)
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}
