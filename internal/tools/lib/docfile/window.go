package docfile

import (
	"bytes"
	"errors"
	"io"
)

const (
	// windowSize is also how much of a file is used to recognise it.
	windowSize = 1 << 20
	// maxRecord bounds the text of one record. The largest document fits even if
	// each of its bytes is written as \u0001.
	maxRecord = 128 << 20
)

// A window shows the unread part of a stream, and grows to hold a whole record.
type window struct {
	rest   []byte // unread
	ended  bool   // rest is all that is left
	err    error  // why it ended early
	offset int64  // of rest in the stream
	line   int    // of rest, or 0 if lines are not counted

	from    io.Reader
	buf     []byte
	afterCR bool
}

func newWindow(from io.Reader) *window {
	w := &window{from: from, buf: make([]byte, windowSize/64)} // Most files are small.
	w.need(windowSize)
	return w
}

// more extends rest, which may move. It reports false if the stream has ended or
// rest has reached maxRecord.
func (w *window) more() bool {
	if w.ended || len(w.rest) >= maxRecord {
		return false
	}
	if len(w.rest) > len(w.buf)/2 && len(w.buf) < maxRecord {
		w.buf = make([]byte, 2*len(w.buf))
	}
	filled := copy(w.buf, w.rest)
	for filled < len(w.buf) && !w.ended {
		n, err := w.from.Read(w.buf[filled:])
		filled += n
		w.ended = err != nil
		if w.ended && !errors.Is(err, io.EOF) {
			w.err = err
		}
	}
	w.rest = w.buf[:filled]
	return true
}

// need extends rest to n bytes and reports whether there are that many.
func (w *window) need(n int) bool {
	for len(w.rest) < n {
		if !w.more() {
			return false
		}
	}
	return true
}

func (w *window) advance(n int) {
	if passed := w.rest[:n]; w.line > 0 && n > 0 {
		w.line += countLineEnds(passed)
		if w.afterCR && passed[0] == '\n' {
			w.line--
		}
		w.afterCR = passed[n-1] == '\r'
	}
	w.rest = w.rest[n:]
	w.offset += int64(n)
}

// Read lets a decoder take over the stream from where the window stands.
func (w *window) Read(p []byte) (int, error) {
	switch {
	case len(w.rest) > 0:
		n := copy(p, w.rest)
		w.advance(n)
		return n, nil
	case w.err != nil:
		return 0, w.err
	case w.ended:
		return 0, io.EOF
	}
	return w.from.Read(p)
}

// countLineEnds counts LF, CRLF and lone CR.
func countLineEnds(text []byte) int {
	n := bytes.Count(text, []byte{'\n'})
	if bytes.IndexByte(text, '\r') >= 0 {
		n += bytes.Count(text, []byte{'\r'}) - bytes.Count(text, []byte("\r\n"))
	}
	return n
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// lineLength returns the length of the first line of text, without its end.
func lineLength(text []byte) int {
	for i, c := range text {
		if isLineEnd(c) {
			return i
		}
	}
	return len(text)
}

// afterLine returns what follows the first line of text and any empty lines after it.
func afterLine(text []byte) []byte { return bytes.TrimLeft(text[lineLength(text):], "\r\n") }

func lastLine(text []byte) []byte { return text[1+bytes.LastIndexAny(text, "\r\n"):] }

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}
