package shell

import (
	"fmt"
	"slices"
	"strings"
)

// A Statement gathers typed or pasted lines until they can be run. It drops the prompts of a tutorial,
// and rewrites commands such as "use shop" as JavaScript. The zero Statement is empty.
type Statement struct {
	lines    []string
	scanner  scanner
	prompted bool // its first line came with a prompt
	hasCode  bool // not every line is blank or a comment
	complete bool // known to be so, which spares parsing it again after each comment
}

// Add appends a line, without the prompt that it may have been copied with.
func (s *Statement) Add(line string) {
	line = strings.TrimSuffix(line, "\r")
	if s.lines == nil {
		line, s.prompted = cutPrompt(strings.TrimPrefix(line, "\uFEFF"))
	} else if !s.scanner.inText() {
		line = s.cutContinuationPrompt(line)
	}
	if s.scanner.inText() || !isFiller(line) {
		s.hasCode, s.complete = true, false
	}
	s.lines = append(s.lines, line)
	s.scanner.scan(line)
}

// isFiller reports whether a line is blank or only a // comment.
func isFiller(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || strings.HasPrefix(line, "//")
}

// Blank reports whether the statement has only blank lines and // comments.
func (s *Statement) Blank() bool { return !s.hasCode }

// Lines returns the lines so far.
func (s *Statement) Lines() []string { return s.lines }

// Complete reports whether the lines can be run, if only to give a syntax error.
func (s *Statement) Complete() bool {
	if _, ok := s.command(); ok || s.complete {
		return true
	}
	if s.scanner.unfinished() {
		s.complete = s.scanner.broken && len(s.lines) == 1
	} else {
		_, err := parse("", s.Text())
		s.complete = !endsTooSoon(err)
	}
	return s.complete
}

// ContinuedBy reports whether line belongs to this statement even though that
// is complete, as ".limit(5)", "else" and "&& b" do, and a comment that may come before them.
func (s *Statement) ContinuedBy(line string) bool {
	if _, ok := s.command(); ok || s.Blank() {
		return false
	}
	line = strings.TrimSpace(s.cutContinuationPrompt(line))
	word := leadingWord(line)
	startsWithOperator := hasAnyPrefix(line, "?", ":", "&&", "||", "+ ")
	return isFiller(line) || isChained(line) || startsWithOperator || word == "else" || word == "finally"
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// Chained reports whether the statement starts with ".method", and so needs a value before it.
func (s *Statement) Chained() bool { return isChained(strings.TrimSpace(s.lines[0])) }

func isChained(line string) bool {
	return len(line) > 1 && line[0] == '.' && isWordByte(line[1]) && (line[1] < '0' || line[1] > '9')
}

// Text returns the statement as JavaScript. A chained one applies to _, the last value.
func (s *Statement) Text() string {
	if call, ok := s.command(); ok {
		return call
	}
	text := strings.Join(s.lines, "\n")
	if s.Chained() {
		return "_" + text
	}
	// Braces around the whole are more likely a document than a block.
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		expression := "(" + text + "\n)"
		if _, err := parse("", expression); err == nil {
			return expression
		}
	}
	return text
}

// command returns the call that a command of the shell stands for.
func (s *Statement) command() (string, bool) {
	if len(s.lines) != 1 {
		return "", false
	}
	line, _, _ := strings.Cut(s.lines[0], "//")
	words := strings.Fields(strings.TrimRight(line, "; \t"))
	switch {
	case len(words) == 2 && (words[0] == "use" || words[0] == "show") && !strings.ContainsAny(words[1], "(="):
		return fmt.Sprintf("%s(%q);", words[0], strings.Trim(words[1], `'"`)), true
	case len(words) != 1:
		return "", false
	case strings.HasPrefix(words[0], "db.") && strings.HasSuffix(words[0], ".help"):
		return words[0] + "();", true
	}
	switch name := strings.TrimPrefix(words[0], "."); name {
	case "it", "help", "exit", "quit", "cls", "use", "show":
		// A script may have made a variable of the name.
		return fmt.Sprintf(`typeof %[1]s == "function" ? %[1]s() : %[1]s;`, name), true
	}
	return "", false
}

// cutPrompt removes a leading ">", or a prompt such as "test> " where that
// cannot be a comparison. It removes a lone "..." too.
func cutPrompt(line string) (string, bool) {
	before, after, found := strings.Cut(line, ">")
	if found && strings.TrimSpace(before) == "" {
		return strings.TrimLeft(after, "> "), true
	}
	if found && strings.HasPrefix(after, " ") && isPromptName(before) {
		if word := leadingWord(after[1:]); before == "test" || word == "db" || word == "use" || word == "show" {
			return after[1:], true
		}
	}
	return cutEllipsis(line), false
}

// isPromptName accepts the likes of "shop", "rs0:PRIMARY" and "rs0 [primary] shop".
func isPromptName(s string) bool {
	for i := range len(s) {
		if !isWordByte(s[i]) && strings.IndexByte(" :-[]", s[i]) < 0 {
			return false
		}
	}
	return isWordByte(s[len(s)-1])
}

func (s *Statement) cutContinuationPrompt(line string) string {
	if s.prompted && (strings.HasPrefix(line, "| ") || strings.HasPrefix(line, ">") && !strings.HasPrefix(line, ">=")) {
		return line[1:]
	}
	if s.prompted && strings.HasPrefix(line, "...") { // a spread would be indented
		return cutEllipsis(strings.TrimPrefix(line[len("..."):], ".."))
	}
	return cutEllipsis(line)
}

// cutEllipsis removes the "... " of a continuation line, and leaves a spread such as "...rest".
func cutEllipsis(line string) string {
	for {
		rest, ok := strings.CutPrefix(strings.TrimLeft(line, " "), "...")
		rest = strings.TrimPrefix(rest, "..")
		if !ok || rest != "" && !hasAnyPrefix(rest, " ", "\t") {
			return line
		}
		line = rest
	}
}

// rewriteScript returns a whole script as JavaScript, with each line where it was.
// Text that is JavaScript already is not changed.
func rewriteScript(text string) string {
	var lone Statement
	lone.Add(strings.TrimSpace(text))
	if _, isCommand := lone.command(); !isCommand || strings.Contains(lone.lines[0], "\n") {
		if _, err := parse("", text); err == nil {
			return text
		}
	}
	var statements []string
	var current Statement
	flush := func() {
		code, isCommand := current.command()
		if !isCommand {
			code = strings.Join(current.lines, "\n")
		}
		if current.prompted {
			code = ";" + code // the prompt says that a statement starts here
		}
		statements, current = append(statements, code), Statement{}
	}
	for line := range strings.SplitSeq(text, "\n") {
		if current.lines != nil && !current.ContinuedBy(line) && current.Complete() {
			flush()
		}
		current.Add(line)
	}
	flush()
	return strings.Join(statements, "\n")
}
