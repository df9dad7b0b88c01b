package regex

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Sets of characters, written for the inside of a class.
const (
	horizontal    = `\t\x{20}\x{a0}\x{1680}\x{180e}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}`
	notHorizontal = `\x{0}-\x{8}\n-\x{1f}\x{21}-\x{9f}\x{a1}-\x{167f}\x{1681}-\x{180d}\x{180f}-\x{1fff}` +
		`\x{200b}-\x{202e}\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{10ffff}`
	vertical    = `\n-\r\x{85}\x{2028}\x{2029}`
	notVertical = `\x{0}-\t\x{e}-\x{84}\x{86}-\x{2027}\x{202a}-\x{10ffff}`
	unicodeWord = `\p{L}\p{N}_`
)

// escape reads what follows a backslash outside a class.
func (t *translator) escape() error {
	switch {
	case t.take("Q"):
		quoted, _ := t.until(`\E`)
		for _, r := range quoted {
			t.atom(quote(r))
		}
	case t.take("E"):
	case t.take("A"), t.take("G"):
		t.anchor(`\A`, `\A`)
	case t.take("z"):
		t.anchor(`\z`, `\z`)
	case t.take("Z"):
		t.anchor(`\z`, `(?=\n?\z)`)
	case t.take("b"):
		t.boundary(`\b`, `(?:(?<=W)(?!W)|(?<!W)(?=W))`)
	case t.take("B"):
		t.boundary(`\B`, `(?:(?<=W)(?=W)|(?<!W)(?!W))`)
	case t.take("R"):
		t.backtracks = true
		t.atom(`(?>\r\n|[` + vertical + `])`)
	case t.take("X"):
		t.backtracks = true
		t.atom(`(?>\r\n|(?s:.)\p{M}*)`)
	case t.take("K"):
		return unsupported(`\K`)
	case t.take("g<"), t.take("g'"):
		return unsupported("recursion")
	case t.take("k<"):
		return t.reference(">")
	case t.take("k'"):
		return t.reference("'")
	case t.take("k{"), t.take("g{"):
		return t.reference("}")
	case t.numberedReference():
	default:
		return t.escapedSet()
	}
	return nil
}

// boundary writes \b or \B; in the spelled out form, W stands for a word's character.
func (t *translator) boundary(ascii, spelled string) {
	t.repeatable = false
	if t.unicode {
		t.emitBacktracking(strings.ReplaceAll(spelled, "W", "["+unicodeWord+"]"))
	} else {
		t.emitEach(ascii, strings.ReplaceAll(spelled, "W", `\w`))
	}
}

// numberedReference reads \1, \g1 or \g-1. A number from 10 that names no
// earlier group is left alone, being a character in octal.
func (t *translator) numberedReference() bool {
	rest, explicit := strings.CutPrefix(t.rest, "g")
	rest, relative := strings.CutPrefix(rest, "-")
	after := strings.TrimLeft(rest, "0123456789")
	n, err := strconv.Atoi(rest[:len(rest)-len(after)])
	if err != nil || !explicit && (relative || rest[0] == '0' || n >= 10 && n > t.groups) {
		return false
	}
	if relative {
		n = t.groups + 1 - n
	}
	if n <= 0 {
		return false
	}
	t.rest = after
	t.backreference(n)
	return true
}

// escapedSet reads an escape that stands for one character or a choice of them.
func (t *translator) escapedSet() error {
	switch {
	case t.take("N"):
		t.atom(`[^\n]`)
	case t.unicode && t.take("W"):
		t.atom("[^" + unicodeWord + "]")
	case t.unicode && t.take("S"):
		t.atom("[^" + horizontal + vertical + "]")
	default:
		m, err := t.escapedMember()
		if err != nil {
			return err
		}
		if m.set != "" {
			t.atom("(?-i:[" + m.set + "])") // PCRE does not fold the case of a set.
		} else {
			t.atom(quote(m.char))
		}
	}
	return nil
}

// A member of a class is a set of characters or, if that is empty, just one.
type member struct {
	set  string
	char rune
}

// escapedMember reads the escapes that mean the same inside a class and outside.
func (t *translator) escapedMember() (member, error) {
	if t.rest == "" {
		return member{}, invalid(`\ at end of pattern`)
	}
	if '0' <= t.rest[0] && t.rest[0] <= '7' {
		return t.code(8, 3), nil
	}
	r := t.next()
	if i := strings.IndexRune("abefnrt", r); i >= 0 {
		return member{char: rune("\a\b\x1b\f\n\r\t"[i])}, nil
	}
	switch {
	case strings.ContainsRune("dDwWsShHvV", r):
		return t.shorthand(r)
	case r == 'p' || r == 'P':
		return t.property(r == 'P')
	case r == 'x' && t.take("{"):
		return t.bracedCode(16)
	case r == 'o' && t.take("{"):
		return t.bracedCode(8)
	case r == 'x':
		return t.code(16, 2), nil
	case r == 'c' && t.rest != "" && t.rest[0] < utf8.RuneSelf:
		return member{char: unicode.ToUpper(t.next()) ^ 0x40}, nil
	case strings.ContainsRune("FLlUu", r):
		return member{}, invalid(`PCRE2 does not support \F, \L, \l, \N{name}, \U, or \u`)
	case isAlphanumeric(r) && r > '9':
		return member{}, invalid(`unrecognized character follows \`)
	}
	return member{char: r}, nil
}

func (t *translator) shorthand(letter rune) (member, error) {
	var ascii, wide string
	switch letter {
	case 'h':
		return member{set: horizontal}, nil
	case 'H':
		return member{set: notHorizontal}, nil
	case 'v':
		return member{set: vertical}, nil
	case 'V':
		return member{set: notVertical}, nil
	case 'd':
		ascii, wide = `\d`, `\p{Nd}`
	case 'D':
		ascii, wide = `\D`, `\P{Nd}`
	case 'w':
		ascii, wide = `\w`, unicodeWord
	case 'W':
		ascii = `\W`
	case 's': // Go's \s lacks the vertical tab.
		ascii, wide = `\t-\r\x{20}`, horizontal+vertical
	case 'S':
		ascii = `\x{0}-\x{8}\x{e}-\x{1f}\x{21}-\x{10ffff}`
	}
	switch {
	case !t.unicode:
		return member{set: ascii}, nil
	case wide == "":
		return member{}, unsupported(fmt.Sprintf(`\%c inside a class after (*UCP)`, letter))
	}
	return member{set: wide}, nil
}

// code reads a character's number of at most the given count of digits.
func (t *translator) code(base, digits int) member {
	var m member
	for ; digits > 0 && t.rest != ""; digits-- {
		digit, err := strconv.ParseUint(t.rest[:1], base, 8)
		if err != nil {
			break
		}
		m.char, t.rest = m.char*rune(base)+rune(digit), t.rest[1:]
	}
	return m
}

func (t *translator) bracedCode(base int) (member, error) {
	digits, closed := t.until("}")
	n, err := strconv.ParseUint(digits, base, 31)
	if !closed || err != nil || !utf8.ValidRune(rune(n)) {
		return member{}, invalid(`\x{} or \o{} does not hold the number of a character`)
	}
	return member{char: rune(n)}, nil
}

// property reads what follows \p or \P.
func (t *translator) property(negated bool) (member, error) {
	name, closed := string(t.next()), true
	if name == "{" {
		name, closed = t.until("}")
	}
	name, inverted := strings.CutPrefix(name, "^")
	name = propertyName(name)
	if !closed || name == "" {
		return member{}, invalid(`unknown property after \P or \p`)
	}
	if negated != inverted {
		return member{set: `\P{` + name + `}`}, nil
	}
	return member{set: `\p{` + name + `}`}, nil
}

// propertyName returns Go's spelling of a category or script, or "" if there is none.
func propertyName(name string) string {
	switch name {
	case "L&":
		return "LC"
	case "Any":
		return name
	}
	for _, table := range [...]map[string]*unicode.RangeTable{unicode.Categories, unicode.Scripts} {
		for known := range table {
			if name == known || strings.EqualFold(name, known) && known != "LC" {
				return known
			}
		}
	}
	return ""
}

// class reads what follows an opening bracket.
func (t *translator) class() error {
	if _, ok := posixName("[" + t.rest); ok {
		return invalid("POSIX named classes are supported only within a class")
	}
	out := []byte("[")
	if t.take("^") {
		out = append(out, '^')
	}
	for start := len(out); len(out) == start || !t.take("]"); {
		members, err := t.classItem()
		if err != nil {
			return err
		}
		out = append(out, members...)
	}
	t.atom(string(out) + "]")
	return nil
}

// classItem reads a quotation, a range or a member.
func (t *translator) classItem() (string, error) {
	if t.take(`\E`) {
		return "", nil
	}
	if t.take(`\Q`) {
		quoted, _ := t.until(`\E`)
		var all strings.Builder
		for _, r := range quoted {
			all.WriteString(quote(r))
		}
		return all.String(), nil
	}
	low, err := t.member()
	switch {
	case err != nil:
		return "", err
	case !strings.HasPrefix(t.rest, "-]") && t.take("-"):
		return t.rangeFrom(low)
	case low.set != "":
		return low.set, nil
	}
	return quote(low.char), nil
}

func (t *translator) rangeFrom(low member) (string, error) {
	high, err := t.member()
	switch {
	case err != nil:
		return "", err
	case low.set != "" || high.set != "":
		return "", invalid("invalid range in character class")
	case high.char < low.char:
		return "", invalid("range out of order in character class")
	}
	return quote(low.char) + "-" + quote(high.char), nil
}

func (t *translator) member() (member, error) {
	if name, ok := posixName(t.rest); ok {
		t.until(":]")
		return t.posixClass(name)
	}
	switch {
	case t.rest == "":
		return member{}, invalid("missing terminating ] for character class")
	case t.take(`\`):
		return t.escapedMember()
	}
	return member{char: t.next()}, nil
}

func (t *translator) posixClass(name string) (member, error) {
	const known = " alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit "
	switch {
	case !strings.Contains(known, " "+strings.TrimPrefix(name, "^")+" "):
		return member{}, invalid("unknown POSIX class name")
	case !t.unicode:
		return member{set: "[:" + name + ":]"}, nil
	}
	switch name {
	case "alpha":
		return member{set: `\p{L}`}, nil
	case "alnum":
		return member{set: `\p{L}\p{N}`}, nil
	case "lower":
		return member{set: `\p{Ll}`}, nil
	case "upper":
		return member{set: `\p{Lu}`}, nil
	case "digit", "space", "word":
		return t.shorthand(rune(name[0]))
	}
	return member{}, unsupported("[:" + name + ":] after (*UCP)")
}

// posixName returns the name in the [:name:] with which s starts.
func posixName(s string) (string, bool) {
	s, opened := strings.CutPrefix(s, "[:")
	if !opened {
		return "", false
	}
	name, _, closed := strings.Cut(s, ":]")
	return name, closed && !strings.ContainsAny(name, "[] ")
}
