package docfile

import (
	"bytes"
	"cmp"
	"net/url"
	"strings"
	"unicode"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// A handle is a value in a script that leads to a collection.
type handle struct {
	kind     handleKind
	database string // "" for the default
	name     string // of a collection, or the text of a string
	computed bool   // only running the script could tell the database
}

type handleKind int

const (
	unknownHandle handleKind = iota
	stringHandle
	connectionHandle
	databaseHandle
	collectionHandle
)

// An expression reads a chain such as new Mongo().getDB("shop").users from the front of its text.
type expression struct {
	rest      []byte
	variables map[string]handle
}

// read follows the chain to its end, or into the parentheses of a method that gives no handle.
func (e *expression) read() (h handle, method string) {
	h = e.start()
	for h.kind >= connectionHandle {
		var member string
		switch {
		case e.take("."):
			member = e.word()
		case e.take("["):
			member = e.text()
			if !e.take("]") {
				return handle{}, ""
			}
		default:
			return h, ""
		}
		switch {
		case member == "":
			return handle{}, ""
		case !e.take("("):
			h = h.collection(member)
		case member == "getMongo" && e.take(")"):
			h = handle{kind: connectionHandle}
		case member == "getDB" || member == "getSiblingDB" || member == "getDatabase":
			name, ok := e.argument()
			if !ok {
				return handle{kind: databaseHandle, computed: true}, member
			}
			h = handle{kind: databaseHandle, database: name}
		case member == "getCollection":
			name, _ := e.argument()
			h = h.collection(name)
		default:
			return h, member
		}
	}
	return h, ""
}

// start reads a string, a variable, or a call that connects.
func (e *expression) start() handle {
	word := e.word()
	if word == "new" {
		word = e.word()
	}
	switch {
	case word == "":
		if text := e.literal(); text != "" {
			return handle{kind: stringHandle, name: text}
		}
	case word == "Mongo" && e.take("("):
		if e.skipArguments() {
			return handle{kind: connectionHandle}
		}
	case word == "connect" && e.take("("):
		address := e.text()
		if address != "" && (e.take(")") || e.take(",") && e.skipArguments()) {
			return handle{kind: databaseHandle, database: databaseIn(address)}
		}
	default:
		return e.variables[word]
	}
	return handle{}
}

// databaseIn returns the database of a URI, of host:port/name, or of a bare name.
func databaseIn(address string) string {
	address, _, _ = strings.Cut(address, "?")
	_, afterScheme, _ := strings.Cut(address, "://")
	_, name, found := strings.Cut(cmp.Or(afterScheme, address), "/")
	if !found && !strings.ContainsAny(address, ":.") {
		return address
	}
	if unescaped, err := url.PathUnescape(name); err == nil {
		return unescaped
	}
	return name
}

// collection returns the member of a database or a collection that has this name.
func (h handle) collection(name string) handle {
	switch {
	case name == "" || h.kind == connectionHandle:
		return handle{}
	case h.kind == collectionHandle:
		name = h.name + "." + name
	}
	h.kind, h.name = collectionHandle, name
	return h
}

func (e *expression) afterSpace() []byte { return e.rest[extjson.Space(e.rest):] }

// take moves past a token if it comes next.
func (e *expression) take(token string) bool {
	rest, ok := bytes.CutPrefix(e.afterSpace(), []byte(token))
	if ok {
		e.rest = rest
	}
	return ok
}

func (e *expression) word() string {
	text := e.afterSpace()
	e.rest = bytes.TrimLeftFunc(text, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsNumber(r) || r == '_' || r == '$'
	})
	return string(text[:len(text)-len(e.rest)])
}

// text reads a string or a variable that holds one. It returns "" for anything else.
func (e *expression) text() string {
	word := e.word()
	if word == "" {
		return e.literal()
	}
	if h := e.variables[word]; h.kind == stringHandle {
		return h.name
	}
	return ""
}

func (e *expression) literal() string {
	var p extjson.Parser
	v, n, err := p.Value(e.rest)
	if err != nil || v.Type != rawbson.TypeString {
		return ""
	}
	e.rest = e.rest[n:]
	return v.Text()
}

// argument reads a call's one argument, which must be text, and the parenthesis after it.
func (e *expression) argument() (text string, ok bool) {
	text = e.text()
	if text == "" || !e.take(")") {
		return "", false
	}
	return text, true
}

// skipArguments moves past the parenthesis that ends a call, unless an argument is a call itself.
func (e *expression) skipArguments() bool {
	for !e.take(")") {
		if len(e.rest) == 0 || e.take("(") {
			return false
		}
		if e.literal() == "" {
			e.rest = e.rest[1:]
		}
	}
	return true
}

// endsStatement reports whether no operator follows what was read.
func (e *expression) endsStatement() bool {
	next := e.afterSpace()
	endsLine := bytes.ContainsAny(e.rest[:len(e.rest)-len(next)], "\r\n")
	return len(next) == 0 || next[0] == ';' || next[0] == ',' || endsLine && strings.IndexByte("+|&?.", next[0]) < 0
}
