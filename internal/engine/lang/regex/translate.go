package regex

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// PCRE's limits.
const (
	maxNesting = 250
	maxRepeat  = 65535
)

// maxCopies is Go's limit on the product of nested counts.
const maxCopies = 1000

// A translation is a pattern in the syntax of each engine. Its groups have no
// names, and every option but that of case is spelled out in its parts.
type translation struct {
	linear, backtracking string
	backtracks           bool // linear is of no use
	// mindsFinalNewline says that linear is wrong for text that ends in a
	// newline: there PCRE's $ also matches before it, and ^ never after it.
	mindsFinalNewline bool
	copies            int // how often Go may unroll a part of linear for counts such as {5}
}

// programSize bounds the number of instructions into which Go compiles linear.
func (t *translation) programSize() int { return len(t.linear) * t.copies }

// flags are the options in force at a place in a pattern.
type flags struct {
	multiline, dotAll, extended, ungreedy, noCapture bool
	ignoreCase                                       bool
	behind                                           bool // inside a lookbehind
}

type translator struct {
	translation
	flags
	rest       string  // what is still to be read
	outer      []flags // of each open group
	groups     int
	names      map[string]int
	unicode    bool  // (*UCP): \d, \w, \s and \b go beyond ASCII
	repeatable bool  // a quantifier may come next
	err        error // see fail

	linearOut, backtrackingOut strings.Builder
}

func translate(pattern, options string) (translation, error) {
	t := translator{rest: pattern, names: map[string]int{}, translation: translation{copies: 1}}
	t.multiline = strings.Contains(options, "m")
	t.dotAll = strings.Contains(options, "s")
	t.extended = strings.Contains(options, "x")
	t.ignoreCase = strings.Contains(options, "i")
	if t.ignoreCase {
		t.emit("(?i)")
	}
	for {
		if t.take("(*UCP)") {
			t.unicode = true
		} else if !t.take("(*UTF)") && !t.take("(*UTF8)") {
			break
		}
	}
	for t.rest != "" {
		t.item()
	}
	if len(t.outer) > 0 {
		t.invalid("missing closing parenthesis")
	}
	t.linear, t.backtracking = t.linearOut.String(), t.backtrackingOut.String()
	return t.translation, t.err
}

// fail records the first error, and ends the translation by dropping the rest of the pattern.
func (t *translator) fail(err error) {
	t.err = cmp.Or(t.err, err)
	t.rest = ""
}

func (t *translator) invalid(cause string) { t.fail(invalid(cause)) }

func (t *translator) unsupported(what string) {
	t.fail(mongoerr.Unsupported("%s in a regular expression", what))
}

func (t *translator) take(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

// until consumes the text before end, and end.
func (t *translator) until(end string) (text string, found bool) {
	text, t.rest, found = strings.Cut(t.rest, end)
	return text, found
}

func (t *translator) emit(s string) { t.emitEach(s, s) }

func (t *translator) emitEach(linear, backtracking string) {
	t.linearOut.WriteString(linear)
	t.backtrackingOut.WriteString(backtracking)
}

// emitBacktracking writes something that Go's regexp lacks.
func (t *translator) emitBacktracking(s string) {
	t.backtracks = true
	t.emit(s)
}

func (t *translator) atom(s string) {
	t.emit(s)
	t.repeatable = true
}

func (t *translator) anchor(linear, backtracking string) {
	t.emitEach(linear, backtracking)
	t.mindsFinalNewline = t.mindsFinalNewline || linear != backtracking
	t.repeatable = false
}

// quote writes a character so that it is itself, inside a class or outside.
func quote(r rune) string {
	if isAlphanumeric(r) {
		return string(r)
	}
	return fmt.Sprintf(`\x{%x}`, r)
}

func (t *translator) item() {
	switch r := t.next(); {
	case t.extended && strings.ContainsRune(" \t\n\v\f\r", r):
	case t.extended && r == '#':
		t.until("\n")
	case r == '\\':
		t.escape()
	case r == '[':
		t.class()
	case r == '(':
		t.open()
	case r == ')':
		t.close()
	case r == '*' || r == '+' || r == '?':
		t.quantifier(string(r), r != '?')
	case r == '{':
		t.count()
	case r == '|':
		t.anchor("|", "|")
	case r == '^' && t.multiline:
		t.anchor(`(?m:^)`, `(?:\A|(?<=\n)(?!\z))`)
	case r == '^':
		t.anchor(`\A`, `\A`)
	case r == '$' && t.multiline:
		t.anchor(`(?m:$)`, `(?m:$)`)
	case r == '$':
		t.anchor(`\z`, `(?=\n?\z)`)
	case r == '.' && t.dotAll:
		t.atom(`(?s:.)`)
	case r == '.':
		t.atom(`.`)
	default:
		t.atom(quote(r))
	}
}

// count reads what follows a brace, which is itself unless it starts {n}, {n,} or {n,m}.
func (t *translator) count() {
	inside, rest, closed := strings.Cut(t.rest, "}")
	low, high, ranged := strings.Cut(inside, ",")
	if !closed || !rawbson.IsDigits(low) || high != "" && !rawbson.IsDigits(high) {
		t.atom(quote('{'))
		return
	}
	t.rest = rest
	// A number too long to parse comes back as the largest int.
	least, _ := strconv.Atoi(low)
	most, _ := strconv.Atoi(high)
	t.copies = min(t.copies*max(least, most, 1), maxCopies)
	switch {
	case max(least, most) > maxRepeat:
		t.invalid("number too big in {} quantifier")
	case !ranged:
		t.quantifier(fmt.Sprintf("{%d}", least), false)
	case high == "":
		t.quantifier(fmt.Sprintf("{%d,}", least), true)
	case most < least:
		t.invalid("numbers out of order in {} quantifier")
	default:
		t.quantifier(fmt.Sprintf("{%d,%d}", least, most), false)
	}
}

func (t *translator) quantifier(text string, unbounded bool) {
	if !t.repeatable {
		t.invalid("quantifier does not follow a repeatable item")
	} else if unbounded && t.behind {
		t.invalid("lookbehind assertion is not fixed length")
	}
	t.emit(text)
	if t.take("+") {
		t.emitBacktracking("+")
	} else if t.take("?") != t.ungreedy {
		t.emit("?")
	}
	t.repeatable = false
}

func (t *translator) push(text string) {
	if len(t.outer) == maxNesting {
		t.invalid("parentheses are too deeply nested")
	}
	t.outer = append(t.outer, t.flags)
	t.anchor(text, text)
}

func (t *translator) close() {
	last := len(t.outer) - 1
	if last < 0 {
		t.invalid("unmatched closing parenthesis")
		return
	}
	t.flags, t.outer = t.outer[last], t.outer[:last]
	t.atom(")")
}

// open reads what follows an opening parenthesis.
func (t *translator) open() {
	switch {
	case len(t.rest) > 1 && t.rest[0] == '*' && isAlphanumeric(rune(t.rest[1])):
		t.unsupported("verbs such as (*SKIP)")
	case t.take("?"):
		t.special()
	case t.noCapture:
		t.push("(?:")
	default:
		t.groups++
		t.push("(")
	}
}

// special reads what follows "(?".
func (t *translator) special() {
	for _, kind := range [...]string{"=", "!", ">", "<=", "<!"} {
		if t.take(kind) {
			t.push("(?" + kind)
			t.backtracks = true
			t.behind = kind[0] == '<' || kind == ">" && t.behind
			if kind == ">" {
				t.emit(`(?!\z.)`) // always true; without it regexp2 takes (?>a*)? for (?>a*)
			}
			return
		}
	}
	switch {
	case t.take("#"):
		if _, closed := t.until(")"); !closed {
			t.invalid("missing ) after (?# comment")
		}
	case t.take("<"), t.take("P<"):
		t.namedGroup(">")
	case t.take("'"):
		t.namedGroup("'")
	case t.take("P="):
		t.backreference(t.group(")"))
	case t.take("|"):
		t.unsupported("the branch reset (?|")
	case t.take("("):
		t.conditional()
	case t.take("R"), t.take("&"), t.take("P>"), startsWithNumber(t.rest):
		t.unsupported("recursion")
	default:
		t.options()
	}
}

func startsWithNumber(s string) bool {
	s = strings.TrimLeft(s, "+-")
	return s != "" && rawbson.IsDigits(s[:1])
}

func (t *translator) namedGroup(end string) {
	name, closed := t.until(end)
	notWord := func(r rune) bool { return r < utf8.RuneSelf && r != '_' && !isAlphanumeric(r) }
	switch {
	case !closed || strings.ContainsFunc(name, notWord):
		t.invalid("syntax error in subpattern name (missing terminator?)")
	case name == "":
		t.invalid("subpattern name expected")
	case startsWithNumber(name):
		t.invalid("subpattern name must start with a non-digit")
	case t.names[name] != 0:
		t.invalid("two named subpatterns have the same name (PCRE2_DUPNAMES not set)")
	}
	t.groups++
	t.names[name] = t.groups
	t.push("(")
}

// group reads the name or number of a group, up to end.
func (t *translator) group(end string) int {
	name, closed := t.until(end)
	n, err := strconv.Atoi(name)
	switch {
	case err != nil:
		n = t.names[strings.Trim(name, "<>'")]
	case name[0] == '-':
		n += t.groups + 1
	case name[0] == '+':
		n += t.groups
	}
	if !closed || n <= 0 {
		t.invalid("reference to non-existent subpattern")
	}
	return n
}

func (t *translator) backreference(group int) {
	t.backtracks = true
	t.atom(fmt.Sprintf(`\k<%d>`, group))
}

// conditional reads what follows "(?(".
func (t *translator) conditional() {
	t.backtracks = true
	switch {
	case t.take("R)"), t.take("R&"), t.take("DEFINE)"):
		t.unsupported("recursion")
	case t.take("?"):
		t.push("(?")
		t.special()
	default:
		t.push(fmt.Sprintf("(?(%d)", t.group(")")))
	}
}

// options reads the rest of (?i-s) or of the opening of (?i-s:...).
func (t *translator) options() {
	changed, on, fold := t.flags, true, ""
	if t.take("^") {
		changed, fold = flags{ungreedy: t.ungreedy, behind: t.behind}, "-i"
	}
	for t.rest != "" {
		switch t.next() {
		case '-':
			on = false
		case 'i':
			changed.ignoreCase = on
			fold = "i"
			if !on {
				fold = "-i"
			}
		case 'm':
			changed.multiline = on
		case 's':
			changed.dotAll = on
		case 'x':
			changed.extended = on
		case 'U':
			changed.ungreedy = on
		case 'n':
			changed.noCapture = on
		case 'J':
			t.unsupported("the option (?J)")
		case ':':
			t.push("(?" + fold + ":")
			t.flags = changed
			return
		case ')':
			t.flags, t.repeatable = changed, false
			if fold != "" {
				t.emit("(?" + fold + ")")
			}
			return
		default:
			t.invalid("unrecognized character after (? or (?-")
		}
	}
	t.invalid("missing closing parenthesis")
}
