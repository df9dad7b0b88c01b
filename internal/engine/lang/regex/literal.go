package regex

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// Prefix returns the text with which everything that the pattern matches starts.
// It is empty unless the pattern is anchored and minds case.
func Prefix(pattern, options string) string {
	if l := leadingLiteral(pattern, options); l.anchored {
		return string(l.text)
	}
	return ""
}

// IsPrefix reports whether the pattern matches just the texts that start with its [Prefix].
func IsPrefix(pattern, options string) bool {
	l := leadingLiteral(pattern, options)
	return l.anchored && l.whole
}

// A literal is the plain text with which every match of a pattern starts.
type literal struct {
	text     []byte
	anchored bool // it must be at the start
	whole    bool // the pattern asks for nothing more
}

func (l *literal) index(text []byte) int {
	if !l.anchored {
		return bytes.Index(text, l.text)
	}
	if bytes.HasPrefix(text, l.text) {
		return 0
	}
	return -1
}

func leadingLiteral(pattern, options string) literal {
	if strings.ContainsAny(options, "ix") {
		return literal{}
	}
	rest, anchored := strings.CutPrefix(pattern, `\A`)
	if !anchored && !strings.Contains(options, "m") {
		rest, anchored = strings.CutPrefix(pattern, "^")
	}
	text, rest := cutPlain(rest)
	if strings.Contains(rest, "|") {
		return literal{}
	}
	// A quantifier may make the last character optional, also from behind a
	// comment or an empty quotation.
	for _, next := range [...]string{"*", "?", "{", "(?#", `\E`} {
		if strings.HasPrefix(rest, next) {
			_, size := utf8.DecodeLastRune(text)
			return literal{text: text[:len(text)-size], anchored: anchored}
		}
	}
	return literal{text: text, anchored: anchored, whole: rest == ""}
}

// cutPlain returns the characters at the start of a pattern that stand for themselves.
func cutPlain(pattern string) (text []byte, rest string) {
	rest = pattern
	for rest != "" {
		switch c := rest[0]; {
		case strings.HasPrefix(rest, `\Q`):
			var quoted string
			quoted, rest, _ = strings.Cut(rest[2:], `\E`)
			text = append(text, quoted...)
		case c == '\\' && len(rest) > 1 && !isAlphanumeric(rune(rest[1])):
			text = append(text, rest[1])
			rest = rest[2:]
		case strings.IndexByte(`\^$.|?*+()[{`, c) >= 0:
			return text, rest
		default:
			text = append(text, c)
			rest = rest[1:]
		}
	}
	return text, ""
}

func isAlphanumeric(r rune) bool {
	return '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}
