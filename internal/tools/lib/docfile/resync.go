package docfile

import (
	"bytes"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// recordEnd returns the length of the broken record that text starts with, so that
// reading can go on after it. The danger is to resume inside it, and take an embedded
// document for a record. So the record ends where its brackets close; only if they
// never do, it ends before the first line that looks like the start of the next one.
//
// It reports false if more text is needed or, when text is complete, if the record is cut off.
func recordEnd(text []byte, indent int, enclosed, complete bool) (n int, found bool) {
	s := recordScanner{text: text, indent: indent, enclosed: enclosed}
	for s.pos < len(text) {
		if n, found := s.step(); found {
			return n, true
		}
	}
	switch line := lineLength(text); {
	case s.fallback > 0 && (complete || len(text) >= windowSize):
		return s.fallback, true
	case !complete:
		return 0, false
	case len(s.open) == 0 && !hasPrefix(text, "/*"):
		return len(text), true
	default:
		// A last line that has its end was not cut off, only wrong.
		return line, line > 1 && line < len(text) && !enclosed && len(bytes.TrimSpace(text[line:])) == 0
	}
}

// A recordScanner follows the brackets, strings and lines of a broken record.
type recordScanner struct {
	text     []byte
	indent   int  // of the record's first line
	enclosed bool // a comma or a closing bracket may follow the record

	pos      int
	open     []byte // the brackets that are not closed
	last     byte   // the last byte that is not space
	fallback int    // the start of the first line that could begin another record
}

func (s *recordScanner) step() (n int, found bool) {
	switch c := s.text[s.pos]; {
	case isLineEnd(c):
		return s.newLine()
	case c == ' ' || c == '\t':
		s.pos++
		return 0, false
	case c == '/' && extjson.Space(lookAt(s.text[s.pos:])) > 0 && s.last != ':':
		s.skipComment()
		return 0, false
	case c == '"' || c == '\'':
		s.skipString()
	case c == '{' || c == '[' || c == '(':
		s.open = append(s.open, c)
	case len(s.open) == 0 && s.enclosed && s.pos > 0 && (c == ',' || c == ']' || c == ')'):
		return s.pos, true
	case c == '}' || c == ']' || c == ')':
		if !s.closeBracket(c) && s.fallback > 0 {
			return s.fallback, true
		}
	case c == ';' && len(s.open) == 0 && mayFollowStatement(s.text[s.pos+1:]):
		return s.pos + 1, true
	}
	s.last = s.text[s.pos]
	s.pos++
	if len(s.open) == 0 && s.last == '}' && hasPrefix(bytes.TrimLeft(s.text[s.pos:], " ,"), "{") {
		return s.pos, true
	}
	return 0, false
}

// mayFollowStatement tells the end of a statement from a semicolon in a line of prose.
func mayFollowStatement(text []byte) bool {
	text = bytes.TrimLeft(text, " \t")
	return len(text) > 0 && (isLineEnd(text[0]) || hasPrefix(text, "db") || hasPrefix(text, "use"))
}

// closeBracket closes the innermost bracket of c's kind, and any left open inside
// that. It reports whether there were none.
func (s *recordScanner) closeBracket(c byte) bool {
	partner := "{[("[bytes.IndexByte([]byte("}])"), c)]
	reach := max(0, len(s.open)-8)
	i := bytes.LastIndexByte(s.open[reach:], partner)
	if i < 0 {
		return false
	}
	matched := reach+i == len(s.open)-1
	s.open = s.open[:reach+i]
	return matched
}

func (s *recordScanner) newLine() (n int, found bool) {
	end := s.pos
	next := bytes.TrimLeft(s.text[end:], " \t\r\n")
	s.pos = len(s.text) - len(next)
	if len(next) == 0 {
		return end, len(s.open) == 0
	}
	indent := s.pos - bytes.LastIndexAny(s.text[:s.pos], "\r\n") - 1
	if len(s.open) == 0 {
		// After a lost opening bracket, the deeper lines and the closing one are still this record.
		return end, s.fallback > 0 || indent <= s.indent && next[0] != '}' || s.last != ',' && next[0] == '{'
	}
	if s.fallback == 0 && indent <= s.indent && s.mayEndAtFirstLine(end, next) {
		s.fallback = end
	}
	closesArray := s.enclosed && next[0] == ']' && bytes.IndexByte(s.open, '[') < 0
	if indent > s.indent || next[0] != '{' && !closesArray && !startsStatement(next) {
		return 0, false
	}
	if s.fallback == 0 {
		s.fallback = end
	}
	inner := s.open[len(s.open)-1]
	mayBeValue := next[0] == '{' && (s.last == ':' || inner != '{' && (s.last == ',' || s.last == inner))
	inBlock := next[0] != '{' && next[0] != ']' && s.text[0] != '{' && !startsStatement(s.text)
	return s.fallback, !mayBeValue && !inBlock || len(s.open) > rawbson.MaxDepth
}

// mayEndAtFirstLine reports whether the record starts as a line of JSON Lines
// does, and the next line, which follows end, could be another bad one.
func (s *recordScanner) mayEndAtFirstLine(end int, next []byte) bool {
	isFirstLine := lineLength(s.text) == end && len(bytes.TrimSpace(s.text[:end])) > 1
	return !s.enclosed && s.text[0] == '{' && isFirstLine && !startsField(next)
}

func (s *recordScanner) skipComment() {
	rest := s.text[s.pos:]
	if hasPrefix(rest, "//") {
		s.pos += lineLength(rest)
	} else {
		s.pos += 2 + bytes.Index(rest[2:], []byte("*/")) + 2
	}
}

// skipString moves to the closing quote, or to the last byte of the line if it has none.
func (s *recordScanner) skipString() {
	quote := s.text[s.pos]
	for escaped := false; s.pos+1 < len(s.text) && !isLineEnd(s.text[s.pos+1]); {
		s.pos++
		if s.text[s.pos] == quote && !escaped {
			return
		}
		escaped = s.text[s.pos] == '\\' && !escaped
	}
}
