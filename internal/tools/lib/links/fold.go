package links

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// AppendFolded appends text in one case and one Unicode form, without its outer spaces.
// Text that is not UTF-8 stays as it is.
func AppendFolded(dst, text []byte) []byte {
	if !utf8.Valid(text) {
		return append(dst, text...)
	}
	text = bytes.TrimSpace(text)
	start := len(dst)
	for _, c := range text {
		switch {
		case c >= utf8.RuneSelf:
			folded := norm.NFKC.Bytes(cases.Fold().Bytes(norm.NFKC.Bytes(text)))
			return append(dst[:start], bytes.TrimFunc(folded, isBlank)...)
		case 'A' <= c && c <= 'Z':
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}

// isBlank reports whether r is a space, or is invisible as a byte order mark is.
func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

// Mask hides a text, except for its punctuation, its length and, if it is long, its first character.
func Mask(text string) string {
	const long = 8
	runes := []rune(text)
	for i, r := range runes {
		isTelling := r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r)
		if isTelling && !unicode.IsSpace(r) && (i > 0 || len(runes) < long) {
			runes[i] = '*'
		}
	}
	return string(runes)
}
