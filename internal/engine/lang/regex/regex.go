// Package regex runs MongoDB's regular expressions, which have PCRE's syntax.
//
// A pattern is translated once. Go's regexp runs the translation in linear time
// wherever that means the same. Lookaround, backreferences and the like go to
// a backtracking engine, under limits of time and memory.
//
// The translation is our own because PCRE needs cgo, and neither engine reads its
// syntax: they differ from it in $, \s, \h, named groups, options and what they
// refuse. The recorded cases in filter_regex.jsonl hold these differences.
package regex

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

const (
	maxPatternSize = 32764
	// Go's regexp has no time limit, so it gets only programs of a bounded size,
	// and only texts whose size times that is bounded too.
	maxProgramSize = 1 << 16
	maxLinearWork  = 1 << 28
)

// A Regexp is a compiled pattern, for one goroutine at a time.
type Regexp struct {
	literal     literal
	translation translation
	linear      *regexp.Regexp  // nil if only backtracking will do
	backtracker *regexp2.Regexp // compiled when first needed
	searched    int64           // bytes that Match has given to linear
	dfa         *dfa            // takes the place of linear in Match, once that has searched enough
}

// Compile parses a pattern with options from "imsxu".
func Compile(pattern, options string) (*Regexp, error) {
	if err := check(pattern, options); err != nil {
		return nil, err
	}
	t, err := translate(pattern, options)
	if err != nil {
		return nil, err
	}
	re := &Regexp{literal: leadingLiteral(pattern, options), translation: t}
	if re.literal.whole {
		return re, nil
	}
	if !t.backtracks && t.programSize() <= maxProgramSize {
		// Go refuses some valid patterns, such as those that count above 1000.
		re.linear, err = regexp.Compile(t.linear)
		if err == nil {
			return re, nil
		}
	}
	return re, re.compileBacktracking()
}

func check(pattern, options string) error {
	if strings.Contains(pattern, "\x00") {
		return mongoerr.New(mongoerr.BadValue, "Regular expression cannot contain an embedded null byte")
	}
	for _, option := range options {
		if !strings.ContainsRune("imsxu", option) {
			return mongoerr.New(mongoerr.InvalidRegexFlag, " invalid flag in regex options: %c", option)
		}
	}
	switch {
	case len(pattern) > maxPatternSize:
		return invalid("pattern string is longer than the limit set by the application")
	case !utf8.ValidString(pattern):
		return invalid("the pattern is not UTF-8")
	}
	return nil
}

func invalid(cause string) error {
	return mongoerr.New(mongoerr.InvalidRegex, "Regular expression is invalid: %s", cause)
}

// Size returns about how many bytes of memory the compiled pattern holds.
func (re *Regexp) Size() int {
	const fixed, perInstruction = 2 << 10, 64
	size := len(re.translation.linear) + len(re.translation.backtracking)
	switch {
	case re.linear != nil:
		size += fixed + perInstruction*re.translation.programSize()
	case re.backtracker != nil:
		size += fixed + perInstruction*len(re.translation.backtracking)
	}
	return size
}

// Match reports whether text holds a match.
func (re *Regexp) Match(text []byte) (bool, error) {
	switch {
	case re.literal.whole:
		return re.literal.index(text) >= 0, nil
	case re.literal.anchored && re.literal.index(text) < 0:
		return false, nil
	case re.linearSuits(text):
		return re.matchInLinearTime(text), nil
	}
	return re.matchByBacktracking(text)
}

func (re *Regexp) matchInLinearTime(text []byte) bool {
	const dfaGrowth = 8 // A dfa may take so many times the memory of its pattern.
	if re.searched < dfaWarmUp && re.searched+int64(len(text)) >= dfaWarmUp {
		re.dfa = newDFA(re.translation.linear, dfaGrowth*re.Size())
	}
	re.searched += int64(len(text))
	if re.dfa != nil {
		if matched, known := re.dfa.match(text); known {
			return matched
		}
		re.dfa = nil
	}
	return re.linear.Match(text)
}

// MayBeSlow reports whether a search of text can take long enough that the
// caller should first see whether it has been interrupted.
func (re *Regexp) MayBeSlow(text []byte) bool {
	const quickSize = 1 << 10
	return !re.literal.whole && (len(text) > quickSize || !re.linearSuits(text))
}

// Find returns the start and end, in bytes, of the first match and then of each
// group: -1 for a group that took no part. It returns nil if nothing matches.
func (re *Regexp) Find(text []byte) ([]int, error) {
	if re.literal.whole {
		if start := re.literal.index(text); start >= 0 {
			return []int{start, start + len(re.literal.text)}, nil
		}
		return nil, nil
	}
	if re.linearSuits(text) {
		return re.linear.FindSubmatchIndex(text), nil
	}
	var first []int
	err := re.FindAll(text, func(positions []int) bool {
		first = positions
		return false
	})
	return first, err
}

func (re *Regexp) linearSuits(text []byte) bool {
	return re.linear != nil && int64(len(text))*int64(re.translation.programSize()) < maxLinearWork &&
		(!re.translation.mindsFinalNewline || !bytes.HasSuffix(text, []byte{'\n'}))
}
