package objectid

import (
	"errors"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"
)

// Errors from this package say more than these do. Test for them with [errors.Is].
var (
	// ErrSyntax means that the input of a parsing or decoding function is not an id.
	ErrSyntax = errors.New("objectid: not an ObjectId")

	// ErrRange means that a time is before 1970 or after 2106-02-07T06:28:15Z.
	ErrRange = errors.New("objectid: time out of range")

	// ErrExhausted means that a [LegacyGenerator] has used up a second that does not end.
	ErrExhausted = errors.New("objectid: the legacy layout has only 16777216 ids for one second")
)

func rangeError(t time.Time) error {
	return fmt.Errorf("%w: %s is not between 1970-01-01T00:00:00Z and 2106-02-07T06:28:15Z",
		ErrRange, t.Format(time.RFC3339Nano))
}

// A syntaxError is an ErrSyntax that says what was refused, and why.
type syntaxError struct {
	what, why string
}

func (e *syntaxError) Error() string { return "objectid: " + e.what + ": " + e.why }
func (e *syntaxError) Unwrap() error { return ErrSyntax }

// maxQuoted bounds the input that an error repeats, since errors end up in logs.
const maxQuoted = 64

// refuse returns the error for an operation on bad input. It copies the input,
// so a caller's buffer does not escape to the heap.
func refuse(op string, input []byte, why string) error {
	quoted := strconv.Quote(string(input[:min(len(input), maxQuoted)]))
	if len(input) > maxQuoted {
		quoted += "..."
	}
	return &syntaxError{what: op + " " + quoted, why: why}
}

// parseError explains why decodeHex refused s.
func parseError(s []byte) error {
	for i, c := range s {
		if !isHexDigit(c) {
			_, size := utf8.DecodeRune(s[i:])
			found := strconv.Quote(string(s[i : i+size]))
			return refuse("parse", s, fmt.Sprintf("want 24 hex digits, got %s at position %d", found, i+1))
		}
	}
	return refuse("parse", s, fmt.Sprintf("want 24 hex digits, got %d", len(s)))
}

func isHexDigit(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'f' }
