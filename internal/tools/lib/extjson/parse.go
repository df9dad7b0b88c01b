// Package extjson turns text straight into raw BSON, and back.
//
// It writes Extended JSON, relaxed or canonical, as mongoexport does. It reads
// those, the legacy forms, and the JavaScript literals that MongoDB's shells and
// their like print: comments, bare keys, single quotes, trailing commas, regular
// expressions and constructors such as ObjectId("…"). Nothing is ever run.
//
// It scans text itself for two reasons. No JSON library reads those literals, and the driver's
// Extended JSON is several times slower in both directions: see BenchmarkParse and BenchmarkAppend.
package extjson

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// wrapperDepth is how many levels the text of one value may take, as in
// {"$dbPointer":{"$id":{"$oid":…}}}.
const wrapperDepth = 3

// A SyntaxError says where and why text could not be read.
type SyntaxError struct {
	Offset    int // in bytes, from the start of the text
	Cause     string
	Truncated bool // the text ended first, so more of it might mend the fault
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s (at byte %d)", e.Cause, e.Offset+1) }

// ParseValue reads text that holds exactly one value. The error is a [*SyntaxError].
func ParseValue(text []byte) (rawbson.Value, error) {
	p := Parser{out: make([]byte, 0, min(2*len(text)+16, 1024))}
	v, _, err := p.Value(text)
	if err == nil {
		err = p.end()
	}
	return v, err
}

// ParseDoc is like [ParseValue], for a value that must be a document.
func ParseDoc(text []byte) (rawbson.Doc, error) {
	var p Parser
	doc, _, err := p.Doc(text)
	if err == nil {
		err = p.end()
	}
	return doc, err
}

// A Parser reads one value after another, reusing its memory. The zero Parser is ready.
type Parser struct {
	text    []byte
	pos     int
	depth   int
	out     []byte
	scratch []byte // a converted value, on its way to replace its text form in out
}

// Value reads the value at the start of text, and returns it with the number of
// bytes that it took. The value is valid BSON within MongoDB's limits on size and
// nesting, and lives until the next call. The error is a [*SyntaxError].
func (p *Parser) Value(text []byte) (v rawbson.Value, n int, err error) {
	p.text, p.pos, p.depth, p.out = text, 0, 0, p.out[:0]
	t, err := p.value()
	if err != nil {
		return rawbson.Value{}, 0, err
	}
	v = rawbson.Value{Type: t, Data: p.out}
	if len(v.Data) > rawbson.MaxSize {
		return rawbson.Value{}, 0, tooLarge()
	}
	if v.IsContainer() && v.Doc().DeeperThan(rawbson.MaxDepth) {
		return rawbson.Value{}, 0, tooDeep()
	}
	return v, p.pos, nil
}

// Doc is like [Parser.Value], for a value that must be a document.
func (p *Parser) Doc(text []byte) (doc rawbson.Doc, n int, err error) {
	v, n, err := p.Value(text)
	if err == nil && v.Type != rawbson.TypeDocument {
		return nil, 0, failAt(0, "want a document, got a value of type %s", v.Type)
	}
	return v.Doc(), n, err
}

func (p *Parser) end() error {
	p.peek()
	if p.pos < len(p.text) {
		return p.unexpected("nothing more")
	}
	return nil
}

func failAt(offset int, format string, args ...any) error {
	return &SyntaxError{Offset: offset, Cause: fmt.Sprintf(format, args...)}
}

func tooLarge() error {
	return failAt(0, "the document is larger than the limit of %d MiB", rawbson.MaxSize>>20)
}

func tooDeep() error {
	return failAt(0, "the document is nested more than %d levels deep", rawbson.MaxDepth)
}

func (p *Parser) truncated(where string) error {
	return &SyntaxError{Offset: len(p.text), Cause: "the text ends " + where, Truncated: true}
}

// unexpected reports that the next character is not what the grammar wants.
func (p *Parser) unexpected(want string) error {
	rest := p.text[p.pos:]
	if !utf8.FullRune(rest) || startsOpenComment(rest) {
		return p.truncated("before " + want)
	}
	r, size := utf8.DecodeRune(rest)
	if r == utf8.RuneError && size == 1 {
		return failAt(p.pos, NotUTF8)
	}
	return failAt(p.pos, "want %s, got %q", want, r)
}

// peek skips space and comments, and returns the next byte, or 0 at the end.
func (p *Parser) peek() byte {
	if p.pos < len(p.text) {
		if c := p.text[p.pos]; c > ' ' && c < utf8.RuneSelf && c != '/' {
			return c
		}
	}
	p.pos += Space(p.text[p.pos:])
	if p.pos == len(p.text) {
		return 0
	}
	return p.text[p.pos]
}

// take moves past c if it comes next.
func (p *Parser) take(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.pos++
	return true
}

// value appends the next value's bytes to p.out.
func (p *Parser) value() (rawbson.Type, error) {
	switch c := p.peek(); {
	case isQuote(c):
		return rawbson.TypeString, p.stringValue()
	case c == '{':
		return p.object()
	case c == '[':
		return rawbson.TypeArray, p.list(']')
	case isDigit(c) || c == '-' || c == '+' || c == '.':
		return p.number()
	case c == '/' && !startsOpenComment(p.text[p.pos:]):
		return rawbson.TypeRegex, p.regexLiteral()
	case isWordByte(c) && c < utf8.RuneSelf:
		return p.word()
	}
	return 0, p.unexpected("a value")
}

// open moves past an opening bracket and starts a document, whose offset it returns.
func (p *Parser) open() (start int, err error) {
	p.depth++
	if p.depth > rawbson.MaxDepth+wrapperDepth {
		return 0, tooDeep()
	}
	p.pos++
	p.out = append(p.out, 0, 0, 0, 0)
	return len(p.out) - 4, nil
}

func (p *Parser) close(start int) {
	p.depth--
	p.out = append(p.out, 0)
	binary.LittleEndian.PutUint32(p.out[start:], uint32(len(p.out)-start))
}

// element reads the value of the element whose type byte is at p.out[tag], and
// the comma after it, which only the last element before closing may lack.
func (p *Parser) element(tag int, closing byte) error {
	t, err := p.value()
	if err != nil {
		return err
	}
	p.out[tag] = byte(t)
	if len(p.out) > maxPending {
		return tooLarge()
	}
	if !p.take(',') && p.peek() != closing {
		return p.unexpected("',' or '" + string(closing) + "'")
	}
	return nil
}

// maxPending bounds p.out, where binary data waits as base64 or hex before it shrinks.
const maxPending = 2*rawbson.MaxSize + 1024

func (p *Parser) object() (rawbson.Type, error) {
	offset := p.pos
	start, err := p.open()
	if err != nil {
		return 0, err
	}
	mayWrap := startsWithDollar(p.peek(), p.text[p.pos:])
	for !p.take('}') {
		tag := len(p.out)
		p.out = append(p.out, 0)
		if err := p.key(); err != nil {
			return 0, err
		}
		if !p.take(':') {
			return 0, p.unexpected("':'")
		}
		if err := p.element(tag, '}'); err != nil {
			return 0, err
		}
	}
	p.close(start)
	if !mayWrap || !isWrapper(p.out[start:]) {
		return rawbson.TypeDocument, nil
	}
	v, err := unwrap(p.scratch[:0], p.out[start:])
	if err != nil {
		return 0, failAt(offset, "%s: %v", rawbson.Doc(p.out[start:]).First().Name, err)
	}
	p.scratch, p.out = v.Data, append(p.out[:start], v.Data...)
	return v.Type, nil
}

// startsWithDollar reports whether a key begins with a plain $. One spelled
// \u0024 never names a type: that is how a document which merely looks like
// Extended JSON is written.
func startsWithDollar(first byte, key []byte) bool {
	return first == '$' || isQuote(first) && len(key) > 1 && key[1] == '$'
}

// key appends a field name and its final zero.
func (p *Parser) key() error {
	start, offset := len(p.out), p.pos
	if isQuote(p.peek()) {
		plain, err := p.quoted()
		if err != nil {
			return err
		}
		if !plain && slices.Contains(p.out[start:], 0) {
			return failAt(offset, "a field name holds a NUL character")
		}
	} else {
		name := p.name()
		if len(name) == 0 {
			return p.unexpected("a field name or '}'")
		}
		if p.pos < len(p.text) && !utf8.Valid(name) {
			return failAt(offset, NotUTF8)
		}
		p.out = append(p.out, name...)
	}
	p.out = append(p.out, 0)
	return nil
}

// list reads an array, or the arguments of a call, as an array.
func (p *Parser) list(closing byte) error {
	start, err := p.open()
	if err != nil {
		return err
	}
	for i := int64(0); !p.take(closing); i++ {
		tag := len(p.out)
		p.out = append(strconv.AppendInt(append(p.out, 0), i, 10), 0)
		if err := p.element(tag, closing); err != nil {
			return err
		}
	}
	p.close(start)
	return nil
}
