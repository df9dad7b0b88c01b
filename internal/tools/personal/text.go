package personal

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// isText reports whether b is UTF-8 with no control characters.
func isText(b []byte) bool {
	for _, c := range b {
		if c < ' ' || c == 0x7f {
			return false
		}
	}
	return len(b) > 0 && utf8.Valid(b)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isAlphanumeric(r rune) bool { return unicode.In(r, unicode.L, unicode.M, unicode.N) }

func countDigits[S string | []byte](s S) (n int) {
	for i := range len(s) {
		if isDigit(s[i]) {
			n++
		}
	}
	return n
}

func allDigits(s string) bool { return s != "" && countDigits(s) == len(s) }

func keep(s string, wanted func(rune) bool) string {
	return strings.Map(func(r rune) rune {
		if wanted(r) {
			return r
		}
		return -1
	}, s)
}

func digitsOf(s string) string { return keep(s, func(r rune) bool { return '0' <= r && r <= '9' }) }

// compact returns the letters and digits of s in upper case.
func compact(s string) string { return strings.ToUpper(keep(s, isAlphanumeric)) }

// fold returns s in lower case without accents or apostrophes.
func fold(s string) string {
	plain := strings.Map(func(r rune) rune {
		switch r = unicode.ToLower(r); {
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
		}
		return r
	}, norm.NFD.String(s))
	return norm.NFC.String(strings.ReplaceAll(plain, "ß", "ss"))
}

// words cuts s at everything but letters, and inside camelCase, and folds the pieces.
func words(s string) []string {
	var spaced strings.Builder
	runes := []rune(s)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && unicode.IsLower(runes[i-1]) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
	}
	return strings.FieldsFunc(fold(spaced.String()), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M) })
}

// A vocabulary is a list of words with a space before and after each.
type vocabulary string

func (v vocabulary) has(word string) bool {
	return word != "" && strings.Contains(string(v), " "+word+" ")
}

// hasNoun is like has, but takes an English plural for its singular.
func (v vocabulary) hasNoun(word string) bool {
	if v.has(word) {
		return true
	}
	if stem, ok := strings.CutSuffix(word, "ies"); ok && v.has(stem+"y") {
		return true
	}
	stem, plural := strings.CutSuffix(word, "s")
	return plural && (v.has(stem) || len(stem) > 4 && v.has(strings.TrimSuffix(stem, "e")))
}

// mentions reports whether one of the words, or a run of them joined, is in v.
func (v vocabulary) mentions(words []string) bool {
	for end := range words {
		if v.ends(words[:end+1]) {
			return true
		}
	}
	return false
}

// ends is like mentions, for runs that end at the last word.
func (v vocabulary) ends(words []string) bool {
	const longestRun = 4
	for i := max(0, len(words)-longestRun); i < len(words); i++ {
		if v.hasNoun(strings.Join(words[i:], "")) {
			return true
		}
	}
	return false
}
