// Package idtext reads ObjectIds as people write them, finds them in other text,
// judges whether they look real, and describes what they hold.
package idtext

import (
	"fmt"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/google/uuid"

	"github.com/dozen/dozen/objectid"
)

const hexLen = 24

// Match reads an id in any spelling that people paste: 24 hex digits of either
// case, in quotes, as ObjectId("…"), ObjectID('…'), ObjectId(…) or
// new ObjectId("…"), or as {"$oid":"…"}. Spaces around it, and a comma or
// semicolon after it, are ignored. Match does not allocate.
//
// Wrapped is true if the text itself says that it is an ObjectId, by ObjectId(…)
// or $oid. Bare or quoted digits might be meant as a string.
func Match(s string) (id objectid.ID, wrapped, ok bool) {
	if len(s) > hexLen {
		s, wrapped = unwrap(s)
	}
	if len(s) != hexLen || !isHex(s) {
		return objectid.ID{}, false, false
	}
	id, err := objectid.Parse(s)
	return id, wrapped, err == nil
}

// MatchBytes is [Match] for bytes, which it does not copy.
func MatchBytes(text []byte) (id objectid.ID, wrapped, ok bool) {
	return Match(unsafe.String(unsafe.SliceData(text), len(text))) // Match keeps nothing.
}

// Parse is [Match] with an error that quotes s and says what it is instead.
func Parse(s string) (objectid.ID, error) {
	if id, _, ok := Match(s); ok {
		return id, nil
	}
	const maxQuoted = 80
	inner, _ := unwrap(s)
	if len(s) > maxQuoted {
		s = s[:maxQuoted] + "..."
	}
	return objectid.ID{}, fmt.Errorf("%q is not an ObjectId: %s", s, diagnose(inner))
}

// UUID reads a UUID written in the usual five groups, in either case.
func UUID(text []byte) (id [16]byte, ok bool) {
	if len(text) != 36 || text[8] != '-' { // The library takes other forms too, and its errors allocate.
		return id, false
	}
	id, err := uuid.ParseBytes(text)
	return id, err == nil
}

// unwrap removes everything that may surround an id's digits.
func unwrap(s string) (inner string, wrapped bool) {
	s = strings.TrimSpace(s)
	if n := len(s); n > 0 && (s[n-1] == ',' || s[n-1] == ';') {
		s = s[:n-1]
	}
	s = unquote(s)
	if inner, ok := callArgument(s); ok {
		return unquote(inner), true
	}
	if inner, ok := oidValue(s); ok {
		return unquote(inner), true
	}
	return s, false
}

// quotes are the marks of JSON, JavaScript, JSON inside JSON, and word processors.
var quotes = [...][2]string{{`"`, `"`}, {`'`, `'`}, {"`", "`"}, {`\"`, `\"`}, {"“", "”"}, {"‘", "’"}}

// unquote removes the spaces around s, and then one pair of quotes.
func unquote(s string) string {
	s = strings.TrimSpace(s)
	if s == "" || isAlphanumeric(s[0]) {
		return s
	}
	for _, q := range &quotes {
		if inner, ok := cutEnclosing(s, q[0], q[1]); ok {
			return inner
		}
	}
	return s
}

func cutEnclosing(s, opening, closing string) (inner string, ok bool) {
	s, opened := strings.CutPrefix(s, opening)
	s, closed := strings.CutSuffix(s, closing)
	return s, opened && closed
}

// callArgument returns x from ObjectId(x).
func callArgument(s string) (string, bool) {
	const name = "ObjectId"
	s = strings.TrimPrefix(s, "new ")
	if len(s) < len(name) || !strings.EqualFold(s[:len(name)], name) {
		return "", false
	}
	return cutEnclosing(strings.TrimSpace(s[len(name):]), "(", ")")
}

// oidValue returns x from {"$oid": x}.
func oidValue(s string) (string, bool) {
	field, braced := cutEnclosing(s, "{", "}")
	key, value, hasColon := strings.Cut(field, ":")
	return value, braced && hasColon && unquote(key) == "$oid"
}

func isHex[T string | []byte](s T) bool {
	for i := range len(s) {
		if !isHexDigit(s[i]) {
			return false
		}
	}
	return true
}

// The digits and letters of an id come in no order that a processor can predict,
// so these two functions test a bit rather than branch. BenchmarkMatch measures them.

func isHexDigit(c byte) bool { return hexDigits[c>>6]>>(c&63)&1 != 0 }

func isAlphanumeric(c byte) bool { return alphanumerics[c>>6]>>(c&63)&1 != 0 }

const (
	digitBits = (1<<10 - 1) << '0'
	bothCases = 1<<('A'-64) | 1<<('a'-64)
)

var (
	hexDigits     = [4]uint64{digitBits, (1<<6 - 1) * bothCases}
	alphanumerics = [4]uint64{digitBits, (1<<26 - 1) * bothCases}
)

// diagnose says what s, which is not 24 hex digits, is instead.
func diagnose(s string) string {
	if s == "" {
		return "it is empty, and an ObjectId has 24 hex digits"
	}
	if version, ok := uuidVersion(s); ok {
		return fmt.Sprintf("it is a UUID%s, which has 16 bytes where an ObjectId has 12", version)
	}
	switch {
	case isHex(s):
		return fmt.Sprintf("want 24 hex digits, got %d%s", len(s), guessFromLength(s))
	case len(s) == len("0x")+hexLen && strings.EqualFold(s[:2], "0x") && isHex(s[2:]):
		return "want 24 hex digits without the 0x"
	case len(s) == 26 && s[0] <= '7' && hasOnly(strings.ToUpper(s), "0123456789ABCDEFGHJKMNPQRSTVWXYZ"):
		return "it looks like a ULID, which has 16 bytes where an ObjectId has 12"
	case len(s) == 20 && hasOnly(s, "0123456789abcdefghijklmnopqrstuv") && hasOnly(s[19:], "0g"):
		return "it looks like an xid, which spells its 12 bytes in base 32 where an ObjectId uses hex"
	case len(s) == hexLen/2:
		return "it is 12 bytes of text, not 24 hex digits; some drivers wrongly take such text for an id's bytes"
	}
	at := strings.IndexFunc(s, func(r rune) bool { return r >= utf8.RuneSelf || !isHexDigit(byte(r)) })
	_, size := utf8.DecodeRuneInString(s[at:])
	return fmt.Sprintf("want 24 hex digits, got %q at position %d", s[at:at+size], at+1)
}

// guessFromLength names what else a run of hex digits may be.
func guessFromLength(s string) string {
	if 17 <= len(s) && len(s) <= 19 && hasOnly(s, "0123456789") {
		return "; it may be a 64-bit number, such as a Snowflake id"
	}
	return map[int]string{
		hexLen - 1: "; one is missing",
		hexLen + 1: "; that is one too many",
		32:         "; it may be a UUID without its hyphens, or an MD5 hash",
		40:         "; it may be a SHA-1 hash, such as a Git commit",
		64:         "; it may be a SHA-256 hash",
	}[len(s)]
}

// uuidVersion reports whether s is a UUID, with its version in words if it has one.
func uuidVersion(s string) (string, bool) {
	if inner, ok := cutEnclosing(s, "UUID(", ")"); ok {
		s = unquote(inner)
	} else if inner, ok := cutEnclosing(s, "{", "}"); ok {
		s = inner
	}
	if _, ok := UUID([]byte(s)); !ok {
		return "", false
	}
	if version := s[14:15]; hasOnly(version, "12345678") && hasOnly(s[19:20], "89abAB") {
		return " (version " + version + ")", true
	}
	return "", true
}

func hasOnly(s, alphabet string) bool { return strings.Trim(s, alphabet) == "" }
