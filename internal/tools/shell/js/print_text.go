package js

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// text writes a string inside another value, breaking a long one after each newline.
func (w *walk) text(s string) string {
	more := ""
	if length(s) > w.characters {
		units := utf16.Encode([]rune(s))
		s, more = string(utf16.Decode(units[:w.characters])), "... "+plural(len(units)-w.characters, "more character")
	}
	if n := length(s); n <= 16 || n <= lineWidth-w.indent()-4 {
		return Quote(s) + more
	}
	var lines []string
	for line := range strings.Lines(s) {
		lines = append(lines, Quote(line))
	}
	return strings.Join(lines, " +"+w.margin()+"  ") + more
}

// length is JavaScript's length of a string.
func length(s string) int {
	n := 0
	for _, c := range s {
		n += utf16.RuneLen(c)
	}
	return n
}

// Quote returns a string literal, in the first kind of quotes that s does not hold.
func Quote(s string) string {
	quote := '\''
	if strings.Contains(s, "'") {
		if !strings.Contains(s, `"`) {
			quote = '"'
		} else if !strings.Contains(s, "`") && !strings.Contains(s, "${") {
			quote = '`'
		}
	}
	var b strings.Builder
	b.WriteRune(quote)
	for _, c := range s {
		switch {
		case c == quote || c == '\\':
			b.WriteByte('\\')
			b.WriteRune(c)
		case unicode.IsControl(c):
			b.WriteString(Escape(c))
		default:
			b.WriteRune(c)
		}
	}
	b.WriteRune(quote)
	return b.String()
}

// Escape returns the escape sequence for a character in a string literal.
func Escape(c rune) string {
	if i := strings.IndexRune("\b\t\n\f\r", c); i >= 0 {
		return `\` + "btnfr"[i:i+1]
	}
	if c > unicode.MaxLatin1 {
		return fmt.Sprintf(`\u%04X`, c)
	}
	return fmt.Sprintf(`\x%02X`, c)
}

// quoteKey leaves only plain ASCII names bare. Node quotes those with a $ too.
func quoteKey(key string) string {
	switch key {
	case "__proto__":
		return "['__proto__']"
	case "":
		return "''"
	}
	for i, c := range key {
		if c > unicode.MaxASCII || c != '_' && !unicode.IsLetter(c) && (i == 0 || !unicode.IsDigit(c)) {
			return Quote(key)
		}
	}
	return key
}
