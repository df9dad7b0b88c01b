package extjson

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Space returns the length of the white space and comments at the start of text.
// A /* comment that does not end is not counted.
func Space(text []byte) int {
	i := 0
	for i < len(text) {
		switch text[i] {
		case ' ', '\n', '\r', '\t':
			i++
		case '/':
			n := commentLength(text[i:])
			if n == 0 {
				return i
			}
			i += n
		default:
			r, size := utf8.DecodeRune(text[i:])
			if !IsSpace(r) {
				return i
			}
			i += size
		}
	}
	return i
}

// IsSpace reports whether r is white space. That includes what comes from web pages, from joining
// files that have a byte order mark, and from the end-of-file mark of DOS.
func IsSpace(r rune) bool {
	return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' || r == 0x1a
}

func commentLength(text []byte) int {
	switch {
	case bytes.HasPrefix(text, []byte("//")):
		if end := bytes.IndexAny(text, "\r\n"); end >= 0 {
			return end
		}
		return len(text)
	case bytes.HasPrefix(text, []byte("/*")):
		if end := bytes.Index(text[2:], []byte("*/")); end >= 0 {
			return end + 4
		}
	}
	return 0
}

// startsOpenComment reports whether text, which follows all [Space], is a comment that was cut off.
func startsOpenComment(text []byte) bool {
	return string(text) == "/" || bytes.HasPrefix(text, []byte("/*"))
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

func isWordByte(c byte) bool {
	return (c|0x20)-'a' < 26 || isDigit(c) || c == '_' || c == '$' || c == '.' || c >= utf8.RuneSelf
}

// name reads a bare key or a word, which may hold dots.
func (p *Parser) name() []byte {
	start := p.pos
	for p.pos < len(p.text) && isWordByte(p.text[p.pos]) {
		r, size := utf8.DecodeRune(p.text[p.pos:])
		if r >= utf8.RuneSelf && (IsSpace(r) || unicode.IsPunct(r)) {
			break
		}
		p.pos += size
	}
	return p.text[start:p.pos]
}

// NotUTF8 is the cause given for text in another encoding.
const NotUTF8 = "the text is not UTF-8"

// stringValue reads a string. mongosh prints a long one in pieces joined by +.
func (p *Parser) stringValue() error {
	start := len(p.out)
	p.out = append(p.out, 0, 0, 0, 0)
	for {
		if _, err := p.quoted(); err != nil {
			return err
		}
		if end := p.pos; !p.take('+') {
			p.pos = end
			break
		}
		if !isQuote(p.peek()) {
			return p.unexpected("a string after '+'")
		}
	}
	p.out = append(p.out, 0)
	binary.LittleEndian.PutUint32(p.out[start:], uint32(len(p.out)-start-4))
	return nil
}

// quoted appends the contents of the string at p.pos. It is plain if it has only
// printable ASCII and no escapes.
func (p *Parser) quoted() (plain bool, err error) {
	text, quote := p.text, p.text[p.pos]
	p.pos++
	for plain = true; ; plain = false {
		end := p.pos + plainLength(text[p.pos:], quote)
		if quote == '`' && bytes.Contains(text[p.pos:end], []byte("${")) {
			return false, failAt(p.pos, "a template with ${…} is code, not data")
		}
		if len(p.out)+end-p.pos > maxPending {
			return false, tooLarge()
		}
		p.out = append(p.out, text[p.pos:end]...)
		p.pos = end
		if end < len(text) && text[end] == quote {
			p.pos++
			return plain, nil
		}
		if err := p.special(quote); err != nil {
			return false, err
		}
	}
}

// plainLength counts the leading bytes of text that stand for themselves in a
// string: printable ASCII other than the quote and the backslash.
func plainLength(text []byte, quote byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	i := 0
	for ; i+8 <= len(text); i += 8 {
		// Subtracting from a byte that is too small sets its high bit.
		w := binary.LittleEndian.Uint64(text[i:])
		if (w|(w-ones*' ')|((w^ones*uint64(quote))-ones)|((w^ones*'\\')-ones))&highs != 0 {
			break
		}
	}
	for ; i < len(text); i++ {
		if c := text[i]; c < ' ' || c >= utf8.RuneSelf || c == quote || c == '\\' {
			break
		}
	}
	return i
}

// special reads one character of a string that is not plain.
func (p *Parser) special(quote byte) error {
	rest := p.text[p.pos:]
	if !utf8.FullRune(rest) {
		return p.truncated("inside a string")
	}
	r, size := utf8.DecodeRune(rest)
	switch {
	case r == '\\':
		return p.escape()
	case r == utf8.RuneError && size == 1:
		return failAt(p.pos, NotUTF8)
	case (r == '\n' || r == '\r') && quote != '`':
		return failAt(p.pos, "the line ends inside a string")
	case r == 0:
		return failAt(p.pos, "a string holds a raw NUL byte")
	}
	p.out = append(p.out, rest[:size]...)
	p.pos += size
	return nil
}

func (p *Parser) escape() error {
	if p.pos+1 == len(p.text) {
		return p.truncated("inside a string")
	}
	c := p.text[p.pos+1]
	switch c {
	case 'u':
		return p.codePoint(4)
	case 'x':
		return p.codePoint(2)
	}
	// JavaScript drops the backslash of any other escape, which would damage C:\data.
	const written, meant = "\"\\/bfnrt'`v$", "\"\\/\b\f\n\r\t'`\v$"
	i := bytes.IndexByte([]byte(written), c)
	if i < 0 {
		return failAt(p.pos, "a string has a backslash before %q; write \\\\ for a backslash", rune(c))
	}
	p.out = append(p.out, meant[i])
	p.pos += 2
	return nil
}

// codePoint reads an escape of hex digits. It refuses half a surrogate pair, which UTF-8 cannot hold.
func (p *Parser) codePoint(digits int) error {
	r, ok := hexEscape(p.text[p.pos:], digits)
	if !ok {
		if endsEarly(p.text[p.pos:], 2+digits) {
			return p.truncated("inside a string")
		}
		return failAt(p.pos, "want %d hex digits after %s", digits, p.text[p.pos:p.pos+2])
	}
	p.pos += 2 + digits
	if utf16.IsSurrogate(r) {
		const length = len(`\udc00`)
		rest := p.text[p.pos:]
		if endsEarly(rest, length) {
			return p.truncated("inside a string")
		}
		low, _ := hexEscape(rest, 4)
		r = utf16.DecodeRune(r, low)
		if r == utf8.RuneError || !bytes.HasPrefix(rest, []byte(`\u`)) {
			return failAt(p.pos-length, "a string has half a surrogate pair, which UTF-8 cannot hold; "+
				"remove that escape, or write \\ufffd for it")
		}
		p.pos += length
	}
	p.out = utf8.AppendRune(p.out, r)
	return nil
}

// endsEarly reports whether the text, and not the string in it, ends before an escape of that length could.
func endsEarly(text []byte, length int) bool {
	return len(text) < length && !bytes.ContainsAny(text, "\"'\r\n")
}

func hexEscape(text []byte, digits int) (rune, bool) {
	if len(text) < 2+digits {
		return 0, false
	}
	n, err := strconv.ParseUint(string(text[2:2+digits]), 16, 16)
	return rune(n), err == nil
}

// regexLiteral reads /pattern/flags.
func (p *Parser) regexLiteral() error {
	start, inClass := p.pos, false
	for p.pos++; p.pos < len(p.text); p.pos++ {
		switch c := p.text[p.pos]; {
		case c == '\n' || c == '\r':
			return failAt(start, "the line ends inside a regular expression")
		case c == '\\':
			p.pos++
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			pattern := p.text[start+1 : p.pos]
			if !utf8.Valid(pattern) {
				return failAt(start, NotUTF8)
			}
			p.pos++
			out, err := appendRegex(p.out, pattern, p.name())
			if err != nil {
				return failAt(start, "%v", err)
			}
			p.out = out
			return nil
		}
	}
	return p.truncated("inside a regular expression")
}
