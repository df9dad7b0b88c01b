package personal

import (
	"strings"
	"unicode"
	"unicode/utf8"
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

// asciiForms spells digits and punctuation in ASCII, and drops the invisible marks
// that come along when a number is copied from a screen.
func asciiForms(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case r < utf8.RuneSelf:
			return r
		case '！' <= r && r <= '～':
			return r - '！' + '!'
		case unicode.IsDigit(r):
			zero := r
			for unicode.IsDigit(zero - 1) {
				zero--
			}
			return '0' + (r-zero)%10
		case unicode.Is(unicode.Pd, r), r == '−':
			return '-'
		case unicode.Is(unicode.Bidi_Control, r), r == '\u200b', r == '\ufeff':
			return -1
		}
		return r
	}, text)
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

// keep returns s without the characters for which wanted is false.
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
