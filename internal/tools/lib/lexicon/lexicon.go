// Package lexicon cuts the names of fields and collections into words, and tells
// from lists of words what a name suggests.
package lexicon

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Fold returns s in lower case without accents or apostrophes.
func Fold(s string) string {
	plain := strings.Map(func(r rune) rune {
		r = unicode.ToLower(r)
		switch {
		case r == '\'', r == '’', 0x300 <= r && r <= 0x36f:
			return -1
		case r == 'ł':
			return 'l'
		case r == 'ø':
			return 'o'
		case r == 'đ':
			return 'd'
		case r == 'ı':
			return 'i'
		case r == 'ς':
			return 'σ'
		}
		return r
	}, norm.NFD.String(s))
	return norm.NFC.String(strings.ReplaceAll(plain, "ß", "ss"))
}

// Words cuts s at everything but letters, and inside camelCase, and folds the pieces.
func Words(s string) []string {
	var spaced strings.Builder
	runes := []rune(s)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && unicode.IsLower(runes[i-1]) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
	}
	return strings.FieldsFunc(Fold(spaced.String()), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M) })
}

// A List holds words in lower case, with a space before and after each.
type List string

// Has reports whether word is in the list.
func (l List) Has(word string) bool {
	if word == "" {
		return false
	}
	// A search that began with the space would stop at every word.
	for from, ending := 0, word+" "; ; from++ {
		i := strings.Index(string(l[from:]), ending)
		if i < 0 {
			return false
		}
		from += i
		if from > 0 && l[from-1] == ' ' {
			return true
		}
	}
}

// HasNoun is like Has, but takes an English plural for its singular.
func (l List) HasNoun(word string) bool {
	if l.Has(word) {
		return true
	}
	if stem, ok := strings.CutSuffix(word, "ies"); ok && l.Has(stem+"y") {
		return true
	}
	stem, plural := strings.CutSuffix(word, "s")
	return plural && (l.Has(stem) || len(stem) > 4 && l.Has(strings.TrimSuffix(stem, "e")))
}

// Mentions reports whether one of the words, or a run of them joined, is in the list.
func (l List) Mentions(words []string) bool {
	for end := range words {
		if l.Ends(words[:end+1]) {
			return true
		}
	}
	return false
}

// Ends is like Mentions, for runs that end at the last word.
func (l List) Ends(words []string) bool {
	const longestRun = 4
	for i := max(0, len(words)-longestRun); i < len(words); i++ {
		if l.HasNoun(strings.Join(words[i:], "")) {
			return true
		}
	}
	return false
}
