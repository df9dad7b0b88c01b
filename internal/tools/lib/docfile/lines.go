package docfile

import (
	"bytes"
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// What is left of a damaged line of JSON Lines can pass for the start of a long
// record or a comment, and so swallow the lines after it, or for a few small
// documents. The functions here recognise it.

// jsonLinesOpening returns how a document starts, up to its colon, if the text is JSON Lines.
// It is if half of the first lines are each a document, or if it starts as a program would start it
// and either its first or last line is a document or its name says so. Otherwise the result is nil.
func jsonLinesOpening(head []byte, path string) []byte {
	const sampled = 100
	text := bytes.TrimSpace(head)
	if hasPrefix(text, "[") && bytes.HasSuffix(text, []byte("]")) {
		return nil // an array, if one without commas
	}
	_, extension := splitName(path)
	isNamedSo := extension == ".jsonl" || extension == ".ndjson"
	switch {
	case !hasPrefix(text, `{"`):
	case !isDocumentLine(text) && isDocumentLine(lastLine(text)):
		return openingOf(lastLine(text))
	case isDocumentLine(text) || isNamedSo:
		return openingOf(text)
	}
	var documents [][]byte
	lines := 0
	for ; len(text) > 0 && lines < sampled; text = afterLine(text) {
		lines++
		if isDocumentLine(text) {
			documents = append(documents, text)
		}
	}
	if len(documents) < 2 || 2*len(documents) < lines { // One may be the last of an array that was cut off.
		return nil
	}
	return openingOf(documents[0])
}

// openingOf returns the start of a document, such as {"_id":, or nil if its first line has no colon.
func openingOf(text []byte) []byte {
	line := text[:lineLength(text)]
	if colon := bytes.IndexByte(line, ':'); colon >= 0 {
		return bytes.Clone(line[:colon+1])
	}
	return nil
}

// joinsLines reports whether the text of a valid document is really a line that lost its end and
// later ones that lost their starts. A document that is meant to span lines is laid out to show it.
func (t *textReader) joinsLines(text []byte) bool {
	if bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0 {
		return false
	}
	last := lastLine(text)
	// A person may leave out the indents of a list, but still give each element and the closing brackets a line.
	second := afterLine(text)
	isElement := hasPrefix(second, "{") && bytes.HasSuffix(second[:lineLength(second)], []byte("},"))
	if isElement && len(bytes.Trim(last, "]} ")) == 0 {
		return t.swallowedLine(text) > 0
	}
	if isPrettyPrinted(text) {
		return t.swallowedLine(text) > 0 || t.isStrictLines() && startsField(second) && string(last) != "}"
	}
	opening := openingOf(text)
	return t.isStrictLines() || t.swallowedLine(text) > 0 || opening != nil && bytes.HasPrefix(last, opening)
}

// isStrictLines reports whether the text is JSON Lines as programs write it, and not shell text that a person typed.
func (t *textReader) isStrictLines() bool { return hasPrefix(t.opening, `{"`) }

// isPrettyPrinted reports whether the second line of text is indented, or holds a field under a lone brace.
// One space is no indent if it can be that of ", " or ": " in a line that was cut.
func isPrettyPrinted(text []byte) bool {
	first, second := text[:lineLength(text)], afterLine(text)
	indent := len(second) - len(bytes.TrimLeft(second, " "))
	switch {
	case hasPrefix(second, "\t"), indent > 1, indent == 1 && !bytes.Contains(first, []byte(`": `)):
		return true
	}
	return string(bytes.TrimSpace(first)) == "{" && startsField(second)
}

// rejectLines rejects each line of the n bytes that only seem to be a document, up to any that is a record of its own.
func (t *textReader) rejectLines(c *Collection, n int) error {
	end := t.in.offset + int64(cmp.Or(t.swallowedLine(t.in.rest[:n]), n))
	for cause := notClosed; t.in.offset < end; cause = "this line continues a damaged one" {
		if err := t.rejectText(c, cause, lineLength(t.in.rest)); err != nil {
			return err
		}
		t.in.advance(len(t.in.rest) - len(bytes.TrimLeft(t.in.rest, " \t\r\n")))
	}
	return nil
}

// isFragment reports whether a document of n bytes is only an embedded one, in a damaged line of JSON Lines.
// It is unlike the file's documents, and either continues a broken record or has a comma after it.
func (t *textReader) isFragment(doc rawbson.Doc, n int) bool {
	switch {
	case !t.isStrictLines() || bytes.HasPrefix(t.in.rest, t.opening):
		return false
	case t.in.line == t.brokenLine:
		return true
	case string(t.opening) != `{"_id":` || !doc.Get(idrule.Field).Missing():
		return false
	}
	return t.in.line == t.brokenLine+1 && t.valueIsDue || hasPrefix(t.in.rest[n:], ",") && !t.crowded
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
		end = from + lineLength(t.in.rest[from:])
		if end < len(t.in.rest) || t.in.ended {
			return end, true
		}
		if len(t.in.rest) >= limit || !t.in.more() {
			return end, false
		}
	}
}

// remnantEnd returns where the line that is from bytes into the window ends if it is the end of a
// document, such as {"b":1},{"b":2}]}, and otherwise 0. The documents in it are only embedded ones.
func (t *textReader) remnantEnd(from int) int {
	if t.in.offset+int64(from) < t.noRemnantBefore {
		return 0
	}
	end, ok := t.lineEnd(from)
	if !ok {
		t.noRemnantBefore = t.in.offset + int64(end)
		return 0
	}
	for rest := t.in.rest[from:end]; ; {
		rest = rest[extjson.Space(rest):]
		switch {
		case hasPrefix(rest, ","), hasPrefix(rest, "]"):
			rest = rest[1:]
		case hasPrefix(rest, "}"), startsField(rest):
			return end
		default:
			_, n, err := t.probe.Value(rest)
			if err != nil {
				t.noRemnantBefore = t.in.offset + int64(end-len(rest))
				return 0
			}
			rest = rest[n:]
		}
	}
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
	return n, !isPrettyPrinted(text) || string(bytes.TrimSpace(text[:n])) == "["
}
