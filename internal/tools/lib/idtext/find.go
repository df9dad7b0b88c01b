package idtext

import (
	"bytes"
	"errors"
	"io"
	"iter"

	"github.com/dozen/dozen/objectid"
)

// A Found is an id in a text.
type Found struct {
	ID   objectid.ID
	Line int // counted from 1
}

// Find yields every word of r that is 24 hex digits, as soon as the word ends.
// Part of a longer word, such as a hash, is not an id. Lines may have any
// length. A failure to read is yielded last.
func Find(r io.Reader) iter.Seq2[Found, error] {
	return func(yield func(Found, error) bool) {
		f := finder{line: 1}
		buf := make([]byte, 64<<10)
		for {
			n, err := r.Read(buf)
			for _, c := range buf[:n] {
				if isAlphanumeric(c) {
					f.extend(c)
				} else if found, ok := f.endWord(c); ok && !yield(found, nil) {
					return
				}
			}
			switch {
			case errors.Is(err, io.EOF):
				if found, ok := f.endWord('\n'); ok {
					yield(found, nil)
				}
				return
			case err != nil:
				yield(Found{}, err)
				return
			}
		}
	}
}

// A finder holds the word being read: a run of ASCII letters and digits.
type finder struct {
	word   [32]byte // its start; room for an id after the end of an escape
	length int      // up to len(word), which stands for any greater length too
	before byte     // what came before it
	line   int
}

func (f *finder) extend(c byte) {
	if f.length < len(f.word) {
		f.word[f.length] = c
		f.length++
	}
}

// endWord takes the byte after a word, and reports whether the word was an id.
func (f *finder) endWord(next byte) (found Found, ok bool) {
	if start := f.length - hexLen; start >= 0 && f.length < len(f.word) {
		digits := f.word[start:f.length]
		if isHex(digits) && (start == 0 || endsEscape(f.before, f.word[:start])) {
			found.Line = f.line
			ok = found.ID.UnmarshalText(digits) == nil
		}
	}
	f.length, f.before = 0, next
	if next == '\n' {
		f.line++
	}
	return found, ok
}

// endsEscape reports whether the start of a word really belongs to an escape
// that began with mark, as in the \n of a JSON string or the %22 of a URL.
func endsEscape(mark byte, start []byte) bool {
	switch mark {
	case '\\':
		return len(start) == 1 && bytes.ContainsAny(start, "nrt") ||
			len(start) == len("x22") && start[0] == 'x' && isHex(start[1:]) ||
			len(start) == len("u0022") && start[0] == 'u' && isHex(start[1:])
	case '%':
		return len(start) == 2 && isHex(start)
	case '[', ';': // a terminal's colour, as in ESC[1;32m, and the ESC[K that grep adds to it
		command := string(bytes.TrimLeft(start, "0123456789"))
		return command == "m" || command == "K"
	}
	return false
}
