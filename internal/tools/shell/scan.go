package shell

import "strings"

// A scanner follows JavaScript line by line, far enough to know whether a
// bracket, string or comment is open. Parsing again after every line would
// take quadratic time, and would end a long statement at its first mistake and
// run its remaining lines by themselves.
type scanner struct {
	open      []byte // what closes each open bracket or string, innermost last
	inComment bool
	afterTerm bool // a slash here divides, and does not start a regular expression
	broken    bool // a bracket or string was closed wrongly, which no later line can mend
}

func (s *scanner) innermost() byte {
	if len(s.open) == 0 {
		return 0
	}
	return s.open[len(s.open)-1]
}

func (s *scanner) push(closer byte) {
	s.open, s.afterTerm = append(s.open, closer), false
}

func (s *scanner) pop() { s.open, s.afterTerm = s.open[:len(s.open)-1], true }

func (s *scanner) inString() bool { return strings.IndexByte("'\"`", s.innermost()) >= 0 }

// inText reports whether the next line starts inside a string or a comment.
func (s *scanner) inText() bool { return s.inComment || s.inString() }

func (s *scanner) unfinished() bool { return s.inComment || len(s.open) > 0 }

// endsInString reports whether a quote is open at the end of a line that starts in code.
func endsInString(line string) bool {
	var s scanner
	s.read(line)
	return s.inString()
}

func (s *scanner) scan(line string) {
	s.read(line)
	if s.inString() && s.innermost() != '`' && !strings.HasSuffix(line, `\`) {
		s.broken = true
		s.pop()
	}
}

func (s *scanner) read(line string) {
	for rest := line; rest != ""; {
		switch {
		case s.inComment:
			var closed bool
			_, rest, closed = strings.Cut(rest, "*/")
			s.inComment = !closed
		case s.inString():
			rest = s.stepString(rest)
		default:
			rest = s.stepCode(rest)
		}
	}
}

func (s *scanner) stepString(rest string) string {
	switch {
	case rest[0] == '\\':
		return rest[min(2, len(rest)):]
	case rest[0] == s.innermost():
		s.pop()
	case s.innermost() == '`' && strings.HasPrefix(rest, "${"):
		s.push('}')
		return rest[2:]
	}
	return rest[1:]
}

func (s *scanner) stepCode(rest string) string {
	const openers, closers = "([{'\"`", ")]}'\"`"
	c := rest[0]
	switch {
	case c == ' ' || c == '\t':
	case strings.HasPrefix(rest, "//"):
		return ""
	case strings.HasPrefix(rest, "/*"):
		s.inComment = true
		return rest[2:]
	case strings.HasPrefix(rest, "++"), strings.HasPrefix(rest, "--"):
		return rest[2:]
	case c == '/' && !s.afterTerm:
		s.afterTerm = true
		return afterRegex(rest)
	case strings.IndexByte(openers, c) >= 0:
		s.push(closers[strings.IndexByte(openers, c)])
	case strings.IndexByte(closers, c) >= 0:
		s.broken = s.broken || c != s.innermost()
		if len(s.open) > 0 {
			s.pop()
		}
	case isWordByte(c):
		word := leadingWord(rest)
		s.afterTerm = !precedesExpression(word)
		return rest[len(word):]
	default:
		s.afterTerm = false
	}
	return rest[1:]
}

// afterRegex skips a regular expression, or only its slash if it has no end.
func afterRegex(rest string) string {
	inClass := false
	for i := 1; i < len(rest); i++ {
		switch c := rest[i]; {
		case c == '\\':
			i++
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			return rest[i+1:]
		}
	}
	return rest[1:]
}

func precedesExpression(word string) bool {
	switch word {
	case "return", "typeof", "case", "in", "of", "else", "void", "throw", "yield", "await":
		return true
	}
	return false
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func leadingWord(s string) string {
	n := 0
	for n < len(s) && isWordByte(s[n]) {
		n++
	}
	return s[:n]
}
