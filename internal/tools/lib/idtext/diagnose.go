package idtext

import (
	"fmt"
	"strings"
	"unicode/utf8"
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
	case len(s) == 26 && s[0] <= '7' && only(strings.ToUpper(s), "0123456789ABCDEFGHJKMNPQRSTVWXYZ"):
		return "it looks like a ULID, which has 16 bytes where an ObjectId has 12"
	case len(s) == 20 && only(s, "0123456789abcdefghijklmnopqrstuv") && only(s[19:], "0g"):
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
	if 17 <= len(s) && len(s) <= 19 && only(s, "0123456789") {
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
	if inner, ok := between(s, "UUID(", ")"); ok {
		s = unquote(inner)
	} else if inner, ok := between(s, "{", "}"); ok {
		s = inner
	}
	if _, ok := UUID([]byte(s)); !ok {
		return "", false
	}
	if version := s[14:15]; only(version, "12345678") && only(s[19:20], "89abAB") {
		return " (version " + version + ")", true
	}
	return "", true
}

func only(s, alphabet string) bool { return strings.Trim(s, alphabet) == "" }
