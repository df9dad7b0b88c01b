package regex

import (
	"cmp"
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

// grapheme is \X: a cluster as in Unicode's annex 29, except that on mongod adjacent pictographs are one.
// The backtracking engine has \X only in a mode whose \d and \w differ from PCRE's.
const (
	grapheme = `(?>(?-i:\r\n|[\r\n\p{GCB=Control}]|\p{GCB=Prepend}*(?:` + hangul + `|\p{GCB=RI}{2}|` + pictographs +
		`|[^\r\n\p{GCB=Control}])[\p{GCB=Extend}\x{200d}\p{GCB=SpacingMark}]*))`
	hangul      = `\p{GCB=L}*(?:[\p{GCB=V}\p{GCB=LV}]\p{GCB=V}*|\p{GCB=LVT})\p{GCB=T}*|\p{GCB=L}+|\p{GCB=T}+`
	pictographs = `\p{ExtPict}(?:[\p{GCB=Extend}\x{200d}]*\p{ExtPict})*`
)

// escape reads what follows a backslash outside a class.
func (t *translator) escape() {
	switch {
	case t.take("Q"):
		quoted, _ := t.until(`\E`)
		for _, r := range quoted {
			t.atom(quote(r))
		}
	case t.take("E"):
	case t.take("A"):
		t.anchor(`\A`, `\A`)
	case t.take("G"):
		t.anchor(`\A`, `\G`) // They are the same in the first search, and the linear engine makes no other.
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
		t.atom(grapheme)
	case t.take("K"):
		t.unsupported(`\K`)
	case t.take("g<"), t.take("g'"):
		t.unsupported("recursion")
	case t.take("k<"):
		t.backreference(t.group(">"))
	case t.take("k'"):
		t.backreference(t.group("'"))
	case t.take("k{"), t.take("g{"):
		t.backreference(t.group("}"))
	case t.numberedReference():
	case t.take("N"):
		t.atom(`[^\n]`)
	case t.unicode && t.take("W"):
		t.atom("[^" + unicodeWord + "]")
	case t.unicode && t.take("S"):
		t.atom("[^" + horizontal + vertical + "]")
	default:
		if m := t.escapedMember(); m.set != "" {
			t.atom("(?-i:[" + m.set + "])") // PCRE does not fold the case of a set.
		} else {
			t.atom(quote(m.char))
		}
	}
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

// A member of a class is a set of characters or, if that is empty, just one.
type member struct {
	set  string
	char rune
}

// escapedMember reads the escapes that mean the same inside a class and outside.
func (t *translator) escapedMember() member {
	if t.rest == "" {
		t.invalid(`\ at end of pattern`)
	} else if '0' <= t.rest[0] && t.rest[0] <= '7' {
		return t.code(8, 3)
	}
	r := t.next()
	switch control := strings.IndexRune("abefnrt", r); {
	case control >= 0:
		return member{char: rune("\a\b\x1b\f\n\r\t"[control])}
	case strings.ContainsRune("dDwWsShHvV", r):
		return member{set: t.shorthand(r)}
	case r == 'p' || r == 'P':
		return member{set: t.property(r == 'P')}
	case r == 'x' && t.take("{"):
		return t.bracedCode(16)
	case r == 'o' && t.take("{"):
		return t.bracedCode(8)
	case r == 'x':
		return t.code(16, 2)
	case r == 'c' && t.rest != "" && t.rest[0] < utf8.RuneSelf:
		return member{char: unicode.ToUpper(t.next()) ^ 0x40}
	case strings.ContainsRune("FLlUu", r):
		t.invalid(`PCRE2 does not support \F, \L, \l, \N{name}, \U, or \u`)
	case isAlphanumeric(r) && r > '9':
		t.invalid(`unrecognized character follows \`)
	}
	return member{char: r}
}

// shorthands has the set for \d and its kin, as it usually is and after (*UCP).
var shorthands = [...]struct{ ascii, unicode string }{
	'h': {horizontal, horizontal},
	'H': {notHorizontal, notHorizontal},
	'v': {vertical, vertical},
	'V': {notVertical, notVertical},
	'd': {`\d`, `\p{Nd}`},
	'D': {`\D`, `\P{Nd}`},
	'w': {`\w`, unicodeWord},
	'W': {`\W`, ""},
	's': {`\t-\r\x{20}`, horizontal + vertical}, // Go's \s lacks the vertical tab.
	'S': {`\x{0}-\x{8}\x{e}-\x{1f}\x{21}-\x{10ffff}`, ""},
}

func (t *translator) shorthand(letter rune) (set string) {
	if !t.unicode {
		return shorthands[letter].ascii
	}
	if shorthands[letter].unicode == "" {
		t.unsupported(fmt.Sprintf(`\%c inside a class after (*UCP)`, letter))
	}
	return shorthands[letter].unicode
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

func (t *translator) bracedCode(base int) member {
	digits, closed := t.until("}")
	n, err := strconv.ParseUint(digits, base, 31)
	if !closed || err != nil || !utf8.ValidRune(rune(n)) {
		t.invalid(`\x{} or \o{} does not hold the number of a character`)
	}
	return member{char: rune(n)}
}

// property reads what follows \p or \P.
func (t *translator) property(negated bool) (set string) {
	name, closed := string(t.next()), true
	if name == "{" {
		name, closed = t.until("}")
	}
	name, inverted := strings.CutPrefix(name, "^")
	name = propertyName(name)
	if !closed || name == "" {
		t.invalid(`unknown property after \P or \p`)
	}
	if negated != inverted {
		return `\P{` + name + `}`
	}
	return `\p{` + name + `}`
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
func (t *translator) class() {
	if _, ok := posixName("[" + t.rest); ok {
		t.invalid("POSIX named classes are supported only within a class")
	}
	open := "["
	if t.take("^") {
		open = "[^"
	}
	var folded, exact []byte // PCRE does not fold the case of a property.
	for t.err == nil && (len(folded)+len(exact) == 0 || !t.take("]")) {
		item := t.classItem()
		if t.ignoreCase && isCaseProperty(item) {
			exact = append(exact, item...)
		} else {
			folded = append(folded, item...)
		}
	}
	switch {
	case len(exact) == 0:
		t.atom(open + string(folded) + "]")
	case len(folded) == 0:
		t.atom("(?-i:" + open + string(exact) + "])")
	case open == "[":
		t.atom(fmt.Sprintf("(?:[%s]|(?-i:[%s]))", folded, exact))
	default:
		t.backtracks = true
		t.atom(fmt.Sprintf("(?:(?!(?-i:[%s]))[^%s])", exact, folded))
	}
}

// isCaseProperty reports whether a set is that of upper, lower or title case, or its complement.
func isCaseProperty(set string) bool {
	return strings.HasSuffix(set, "{Lu}") || strings.HasSuffix(set, "{Ll}") || strings.HasSuffix(set, "{Lt}")
}

// classItem reads a quotation, a range or a member.
func (t *translator) classItem() string {
	if t.take(`\E`) {
		return ""
	}
	if t.take(`\Q`) {
		quoted, _ := t.until(`\E`)
		var all strings.Builder
		for _, r := range quoted {
			all.WriteString(quote(r))
		}
		return all.String()
	}
	low := t.member()
	if strings.HasPrefix(t.rest, "-]") || !t.take("-") {
		return cmp.Or(low.set, quote(low.char))
	}
	high := t.member()
	if low.set != "" || high.set != "" {
		t.invalid("invalid range in character class")
	} else if high.char < low.char {
		t.invalid("range out of order in character class")
	}
	return quote(low.char) + "-" + quote(high.char)
}

func (t *translator) member() member {
	switch name, isPOSIX := posixName(t.rest); {
	case isPOSIX:
		t.until(":]")
		return member{set: t.posixClass(name)}
	case t.take(`\`):
		return t.escapedMember()
	case t.rest == "":
		t.invalid("missing terminating ] for character class")
	}
	return member{char: t.next()}
}

func (t *translator) posixClass(name string) (set string) {
	const known = " alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit "
	switch {
	case !strings.Contains(known, " "+strings.TrimPrefix(name, "^")+" "):
		t.invalid("unknown POSIX class name")
	case !t.unicode:
	case name == "alpha":
		return `\p{L}`
	case name == "alnum":
		return `\p{L}\p{N}`
	case name == "lower":
		return `\p{Ll}`
	case name == "upper":
		return `\p{Lu}`
	case name == "digit", name == "space", name == "word":
		return t.shorthand(rune(name[0]))
	default:
		t.unsupported("[:" + name + ":] after (*UCP)")
	}
	return "[:" + name + ":]"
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
