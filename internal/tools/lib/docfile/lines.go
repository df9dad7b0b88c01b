package docfile

import (
	"bytes"

	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// What is left of a damaged line of JSON Lines can pass for the start of a long
// record or a comment, and so swallow the lines after it, or for a few small
// documents. The functions here recognise it.

// jsonLinesOpening returns how the first document starts, up to its colon, if at
// least half of the first lines are each a document. Otherwise it returns nil.
func jsonLinesOpening(head []byte) []byte {
	const sampled = 100
	text := bytes.TrimSpace(head)
	if hasPrefix(text, "[") && bytes.HasSuffix(text, []byte("]")) {
		return nil // an array, if one without commas
	}
	var documents [][]byte
	lines := 0
	for ; len(text) > 0 && lines < sampled; text = afterLine(text) {
		if lines++; isDocumentLine(text) {
			documents = append(documents, text)
		}
	}
	if len(documents) < 2 || 2*len(documents) < lines { // One may be the last of an array that was cut off.
		return nil
	}
	return bytes.Clone(documents[0][:1+bytes.IndexByte(documents[0], ':')])
}

func (t *textReader) isJSONLines() bool { return t.opening != nil }

// swallowedLine returns where a later line of text starts that is a document like the others of JSON Lines, or 0.
func (t *textReader) swallowedLine(text []byte) int {
	if !t.isJSONLines() || bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0 {
		return 0
	}
	for rest := afterLine(text); len(rest) > 0; rest = afterLine(rest) {
		if bytes.HasPrefix(rest, t.opening) && isDocumentLine(rest) {
			return len(text) - len(rest)
		}
	}
	return 0
}

// isDocumentLine reports whether the first line of text is a document.
func isDocumentLine(text []byte) bool {
	if !hasPrefix(text, "{") {
		return false
	}
	doc, err := extjson.ParseDoc(text[:lineLength(text)])
	return err == nil && !doc.IsEmpty()
}

// lineEnd returns where the line that is from bytes into the window ends, unless it is too long to be worth holding.
func (t *textReader) lineEnd(from int) (end int, ok bool) {
	limit := windowSize
	if t.isJSONLines() {
		limit = maxRecord
	}
	for {
		if end = from + lineLength(t.in.rest[from:]); end < len(t.in.rest) || t.in.ended {
			return end, true
		}
		if len(t.in.rest) >= limit || !t.in.more() {
			return end, false
		}
	}
}

// tailEnd returns where the line that is from bytes into the window ends if it is the end of a
// document, such as {"b":1},{"b":2}]}, and otherwise 0. The documents in it are only embedded ones.
func (t *textReader) tailEnd(from int) int {
	if t.in.offset+int64(from) < t.noTailBefore {
		return 0
	}
	end, ok := t.lineEnd(from)
	if !ok {
		t.noTailBefore = t.in.offset + int64(end)
		return 0
	}
	for rest := t.in.rest[from:end]; ; {
		rest = rest[extjson.Space(rest):]
		n := 1
		switch {
		case hasPrefix(rest, ","), hasPrefix(rest, "]"):
		case hasPrefix(rest, "}"), startsField(rest):
			return end
		default:
			var err error
			if _, n, err = t.probe.Value(rest); err != nil {
				t.noTailBefore = t.in.offset + int64(end-len(rest))
				return 0
			}
		}
		rest = rest[n:]
	}
}

func (t *textReader) rejectTail(c *Collection, n int) error {
	const cause = "this is the end of a document whose start is missing"
	return t.emit(Record{Collection: c, Cause: cause, Text: t.in.rest[:n]}, n)
}

// isStrayBracket reports whether the [ at the window stands in JSON Lines and starts no array.
func (t *textReader) isStrayBracket() bool {
	if !t.isJSONLines() {
		return false
	}
	t.in.need(windowSize)
	_, n, err := t.probe.Value(t.in.rest)
	if err != nil {
		return t.in.ended || !syntaxError(err).Truncated
	}
	return countLineEnds(t.in.rest[:n]) > 0 && !endsLine(t.in.rest[n:])
}

// space is [extjson.Space], but stops at a line that was cut inside a string, just
// before the // of a URL or the /* of a pattern.
func (t *textReader) space() int {
	text := t.in.rest
	n := extjson.Space(text)
	if !t.isJSONLines() || n <= len("\r\n") {
		return n
	}
	for rest := text; len(text)-len(rest) < n; rest = afterLine(rest) {
		if !hasPrefix(rest, "/") {
			continue
		}
		if line := rest[:lineLength(rest)]; line[len(line)-1] == '}' && countQuotes(line)%2 == 1 {
			return len(text) - len(rest)
		}
	}
	return n
}

// countQuotes counts the double quotes that are not escaped.
func countQuotes(text []byte) (n int) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			n++
		}
	}
	return n
}

// badLineLength returns the length of the first line of a broken record in JSON Lines,
// unless the next is indented or the two start a pretty-printed document.
func badLineLength(text []byte) (n int, found bool) {
	n, next := lineLength(text), afterLine(text)
	if len(next) == 0 {
		return n, n < len(text)
	}
	isPretty := next[0] == ' ' || next[0] == '\t' || string(bytes.TrimSpace(text[:n])) == "{" && startsField(next)
	return n, !isPretty
}
