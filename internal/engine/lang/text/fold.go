package text

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// isDelimiter reports whether r, which is not ASCII, separates words. The two that it names do so on
// mongod, though Unicode has the first as a letter and no longer has the second as punctuation.
func isDelimiter(r rune) bool {
	return !unicode.IsLetter(r) && unicode.In(r, unicode.White_Space, unicode.Pattern_Syntax, unicode.Dash,
		unicode.Hyphen, unicode.Quotation_Mark, unicode.Terminal_Punctuation) || r == '\u2E2F' || r == '\u166D'
}

// isASCIIDelimiter is isDelimiter for ASCII, in which only English has apostrophes inside words.
func isASCIIDelimiter(b byte, english bool) bool {
	switch {
	case 'a' <= b|0x20 && b|0x20 <= 'z', '0' <= b && b <= '9', b == '_':
		return false
	case b == '\'':
		return !english
	}
	return '\t' <= b && b <= '\r' || ' ' <= b && b <= '~'
}

func lowerASCII(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b | 0x20
	}
	return b
}

func equalFoldASCII[S string | []byte](a S, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(b) {
		if lowerASCII(a[i]) != lowerASCII(b[i]) {
			return false
		}
	}
	return true
}

// A caseRule says which letters have a case.
type caseRule uint8

const (
	unicodeCase caseRule = iota
	turkishCase          // I is the capital of ı, and İ that of i
	asciiCase
)

// appendFolded appends text in one case. Bytes that are not UTF-8 stay as they are.
func appendFolded(dst, text []byte, rule caseRule) []byte {
	for i := 0; i < len(text); {
		b := text[i]
		if b < utf8.RuneSelf && (b != 'I' || rule != turkishCase) || rule == asciiCase {
			dst = append(dst, lowerASCII(b))
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError {
			dst = append(dst, text[i:i+size]...)
		} else {
			dst = utf8.AppendRune(dst, fold(r, rule))
		}
		i += size
	}
	return dst
}

// fold is Unicode's simple case folding.
func fold(r rune, rule caseRule) rune {
	switch {
	case rule == turkishCase && (r == 'I' || r == 'İ'):
		return unicode.TurkishCase.ToLower(r)
	case r == 'İ', r == 'ı':
		return r
	case unicode.Is(unicode.Cherokee, r): // Its small letters came later, and fold to the capitals.
		return unicode.ToUpper(r)
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// appendBare appends text without its diacritics.
func appendBare(dst, text []byte) []byte {
	for i := 0; i < len(text); {
		if b := text[i]; b < utf8.RuneSelf {
			if b != '^' && b != '`' {
				dst = append(dst, b)
			}
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if !isDiacritic(r) {
			dst = appendBase(dst, text[i:i+size])
		}
		i += size
	}
	return dst
}

func isDiacritic(r rune) bool { return unicode.Is(unicode.Diacritic, r) }

// appendBase appends the one character that is left of char without its diacritics, or else char.
func appendBase(dst, char []byte) []byte {
	if norm.NFD.Properties(char).Decomposition() == nil {
		return append(dst, char...)
	}
	var room [16]byte
	parts := []rune(string(norm.NFD.Append(room[:0], char...)))
	base := norm.NFC.String(string(slices.DeleteFunc(parts, isDiacritic)))
	if utf8.RuneCountInString(base) != 1 {
		return append(dst, char...)
	}
	return append(dst, base...)
}
