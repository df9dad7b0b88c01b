package docfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// lookAhead is how much text after a place is enough to decide what stands there.
const lookAhead = 4 << 10

const (
	encodingAdvice = "; name its encoding, as in --encoding windows-1252"
	notClosed      = "the document is not closed"
	startIsMissing = "this is the end of a document whose start is missing"
)

// A textReader reads documents, arrays of documents and a script's statements, one after another.
type textReader struct {
	*reading
	parser  extjson.Parser
	indent  int  // of the current line, or of the last one known
	started bool // the first line's indent is known

	opening         []byte         // of the documents, such as {"_id":, if the text is JSON Lines
	probe           extjson.Parser // looks ahead while parser holds a document
	noRemnantBefore int64          // the offset up to which remnantEnd has looked
	arrayLine       int            // on which the latest array opens
	brokenLine      int            // on which the latest broken record ends
	valueIsDue      bool           // that record ends where a value should follow
	crowded         bool           // something followed the latest document on its line

	variables map[string]handle // of a script
	dropNoted bool
}

func (r *reading) readText(opening []byte) error {
	t := textReader{reading: r, opening: opening, variables: map[string]handle{"db": {kind: databaseHandle}}}
	for {
		var err error
		switch c, ok := t.peek(); {
		case !ok:
			if len(r.collections) == 0 {
				r.ownCollection()
			}
			return r.finish()
		case c == ',' || c == ';':
			r.in.advance(1)
		case c == '{':
			err = t.document(r.ownCollection(), false)
		case c == '[' && opensArray(r.in.rest) && !isLineOfValues(r.in.rest) && !t.isStrayBracket():
			err = t.outerArray()
		default:
			err = t.statement()
		}
		if err != nil {
			return err
		}
	}
}

// isLineOfValues recognises a line such as [1, 2], which is one bad record and not an array of them.
func isLineOfValues(text []byte) bool {
	inner := text[1+extjson.Space(text[1:]):]
	line := text[:lineLength(lookAt(text))]
	return len(inner) > 0 && inner[0] != ']' && len(text)-len(inner) < len(line) && !bytes.Contains(line, []byte("{"))
}

// peek moves past space and comments and returns the next byte, if there is one.
func (t *textReader) peek() (c byte, ok bool) {
	in := t.in
	for {
		in.need(lookAhead)
		n := t.space()
		if rest := in.rest[n:]; !in.ended && (len(rest) < lookAhead || hasPrefix(rest, "/*")) {
			// A comment may go on beyond the window, but blank space can be dropped.
			in.advance(len(in.rest) - len(bytes.TrimLeft(in.rest, " \t\r\n")))
			if in.more() {
				continue
			}
			n = t.space()
		}
		if end := bytes.LastIndexAny(in.rest[:n], "\r\n"); end >= 0 || !t.started {
			t.started = true
			t.indent = n - end - 1
		}
		in.advance(n)
		if len(in.rest) == 0 {
			return 0, false
		}
		return in.rest[0], true
	}
}

// outerArray reads an array that is no part of a call.
func (t *textReader) outerArray() error {
	c := t.ownCollection()
	if n := t.remnantEnd(0); n > 0 {
		return t.rejectText(c, startIsMissing, n)
	}
	return t.array(c)
}

// array reads the documents between the bracket at the window and its partner.
func (t *textReader) array(c *Collection) error {
	t.arrayLine = t.in.line
	t.in.advance(1)
	for {
		switch next, ok := t.peek(); {
		case !ok:
			return t.cutOff(fmt.Sprintf("inside the array that opens on line %d", t.arrayLine))
		case next == ']':
			t.in.advance(1)
			return nil
		case next == ',':
			t.in.advance(1)
		default:
			if err := t.document(c, true); err != nil {
				return err
			}
		}
	}
}

// document reads the record at the window, which is enclosed if it is in an array or a call.
func (t *textReader) document(c *Collection, enclosed bool) error {
	doc, n, fault := t.parse()
	if fault != nil {
		return t.reject(c, fault, enclosed)
	}
	if !enclosed && t.joinsLines(t.in.rest[:n]) {
		return t.rejectLines(c, n)
	}
	whole := endsRecord(t.in.rest[n:], enclosed)
	// An array on one line is not rejected whole for one stray brace.
	if whole && (!enclosed || t.in.line != t.arrayLine) && !endsLine(t.in.rest[n:]) {
		end := t.remnantEnd(n)
		if end > 0 && lineLength(t.in.rest[:n]) == n {
			return t.rejectText(c, startIsMissing, end)
		}
		whole = end == 0
	}
	if !whole {
		return t.reject(c, &extjson.SyntaxError{Offset: n, Cause: "the document is closed before its end"}, enclosed)
	}
	if !enclosed && t.isFragment(doc, n) {
		end, _ := t.lineEnd(n)
		return t.rejectText(c, "this is only an embedded document, from a damaged line", end)
	}
	t.crowded = n < len(t.in.rest) && !isLineEnd(t.in.rest[n])
	return t.emit(Record{Collection: c, Doc: doc, Text: t.in.rest[:n]}, n)
}

// rejectText hands over the first n bytes of the window as a broken record.
func (t *textReader) rejectText(c *Collection, cause string, n int) error {
	text := bytes.TrimRight(t.in.rest[:n], " \t\r\n")
	t.brokenLine = t.in.line + countLineEnds(text)
	t.valueIsDue = len(text) > 1 && strings.IndexByte(":[,", text[len(text)-1]) >= 0
	return t.emit(Record{Collection: c, Cause: cause, Text: text}, len(text))
}

// parse extends the window until it shows the document at its start and what follows, or the fault in it.
func (t *textReader) parse() (doc rawbson.Doc, n int, fault *extjson.SyntaxError) {
	for {
		doc, n, err := t.parser.Doc(t.in.rest)
		if err == nil {
			t.in.need(n + lookAhead)
			return doc, n, nil
		}
		fault = syntaxError(err)
		if !fault.Truncated || !t.in.more() {
			return nil, 0, fault
		}
	}
}

// syntaxError returns an error of the parser as what it always is.
func syntaxError(err error) *extjson.SyntaxError {
	fault, _ := errors.AsType[*extjson.SyntaxError](err)
	return fault
}

// endsLine reports whether no more than a separator follows a record on its line.
func endsLine(after []byte) bool {
	for _, c := range after {
		if c != ',' && c != ';' && c != ' ' {
			return isLineEnd(c)
		}
	}
	return true
}

// endsRecord reports whether what follows a document leaves it whole. In
// {"a":{"b":1}},"c":2} the document is only the start of a broken one.
func endsRecord(after []byte, enclosed bool) bool {
	if len(after) == 0 || isLineEnd(after[0]) {
		return true
	}
	next := bytes.TrimLeft(after, " \t")
	if hasPrefix(next, ",") {
		next = next[1+extjson.Space(next[1:]):]
		return len(next) == 0 || next[0] == '{' || !startsField(next)
	}
	isEnd := len(next) == 0 || extjson.Space(next) > 0
	return isEnd || strings.IndexByte("{[;/", next[0]) >= 0 || enclosed && next[0] != '}'
}

// explain adds to a cause where it lies in its record, which has the given length.
func (t *textReader) explain(e *extjson.SyntaxError, length int) string {
	before := t.in.rest[:e.Offset]
	cause := e.Cause
	if cause == extjson.NotUTF8 {
		cause += encodingAdvice
	}
	switch lines := countLineEnds(before); {
	case e.Truncated, e.Offset > length:
		return notClosed
	case e.Offset == 0:
		return cause
	case lines > 0:
		return fmt.Sprintf("%s (on line %d)", cause, t.in.line+lines)
	}
	return fmt.Sprintf("%s (at character %d)", cause, utf8.RuneCount(before)+1)
}

// reject hands over the broken record at the window, unless it is the end of a file that was cut off.
func (t *textReader) reject(c *Collection, fault *extjson.SyntaxError, enclosed bool) error {
	for {
		switch n, found := t.brokenLength(fault, enclosed); {
		case found:
			return t.rejectText(c, t.explain(fault, n), n)
		case t.in.ended && fault.Truncated:
			return t.cutOff("inside a document")
		case t.in.ended:
			return t.cutOff("inside a broken record: " + t.explain(fault, len(t.in.rest)))
		case !t.in.more():
			return t.failf("%s, and the record is longer than the limit of %d MiB",
				t.explain(fault, len(t.in.rest)), maxRecord>>20)
		}
	}
}

// brokenLength returns the length of the broken record at the window, if that shows its end.
func (t *textReader) brokenLength(fault *extjson.SyntaxError, enclosed bool) (n int, found bool) {
	if t.isJSONLines() && !enclosed {
		end, _ := t.lineEnd(0)
		t.in.need(end + lookAhead)
		n, found = badLineLength(t.in.rest)
		if found {
			return n, true
		}
	}
	n, found = recordEnd(t.in.rest, t.indent, enclosed, t.in.ended)
	if !found {
		n = len(t.in.rest)
	}
	if next := t.swallowedLine(t.in.rest[:n]); next > 0 && !enclosed {
		return next, true
	}
	if found || fault.Truncated {
		return n, found
	}
	return t.unclosedLine()
}

// unclosedLine takes a document that is wrong and never closed for one bad line, if
// that is the file's last or the next is a whole document, however it is indented.
func (t *textReader) unclosedLine() (n int, found bool) {
	text := t.in.rest
	if text[0] != '{' || !t.in.ended && len(text) < windowSize {
		return 0, false
	}
	n = lineLength(text)
	if n == len(text) {
		return n, t.in.ended && t.in.err == nil
	}
	return n, isDocumentLine(bytes.TrimLeft(text[n:], " \t\r\n"))
}
