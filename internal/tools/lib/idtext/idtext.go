// Package idtext reads ObjectIds as people write them, finds them in other text,
// judges whether they look real, and describes what they hold.
package idtext

import (
	"fmt"
	"strings"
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
		if inner, ok := between(s, q[0], q[1]); ok {
			return inner
		}
	}
	return s
}

func between(s, opening, closing string) (inner string, ok bool) {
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
	return between(strings.TrimSpace(s[len(name):]), "(", ")")
}

// oidValue returns x from {"$oid": x}.
func oidValue(s string) (string, bool) {
	field, braced := between(s, "{", "}")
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
