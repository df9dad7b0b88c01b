package links

import (
	"bytes"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// scanKey calls visit for each id inside a key, as in "project:7". In a name such as address_2, a number
// or a short word counts only after the name of the ids' collection.
func (f *Finder) scanKey(key []byte, visit func(*piece)) {
	if f.search.IDs.matching.Strict {
		return
	}
	f.texts.scan(key, func(p *piece) {
		if Distinctive(p.value) || p.kind == f.search.Target || bytes.ContainsAny(key, ":/|#,;=") {
			visit(p)
		}
	})
}

// dotEscapes returns what programs write for a dot in a map key, and for nothing else.
func dotEscapes() []string {
	return []string{"\uff0e", "%2E", "%2e", `\u002e`, `\u002E`, "&#46;", "_dot_", "_DOT_", "(dot)", "[dot]"}
}

// UnescapeKey returns a map key with its dots restored, as far as they are certain.
func UnescapeKey(key rawbson.Value) rawbson.Value {
	text := key.TextBytes()
	for _, dot := range append(dotEscapes(), ",") {
		if bytes.Contains(text, []byte(dot)) && (dot != "," || bytes.Contains(text, []byte("@"))) {
			return rawbson.String(bytes.ReplaceAll(text, []byte(dot), []byte(".")))
		}
	}
	return key
}

// findKey looks up a map key. Old servers forbade dots in keys, so programs write something else for them.
func (f *Finder) findKey(key []byte) (Pair, Fit) {
	lookUp := func(text []byte) (Pair, Fit) {
		f.text = appendString(f.text[:0], text)
		return f.lookUp(rawbson.Value{Type: rawbson.TypeString, Data: f.text})
	}
	pair, fit := lookUp(key)
	if fit != NoFit || f.search.IDs.matching.Strict {
		return pair, fit
	}
	for _, dot := range append(dotEscapes(), ",", "_") {
		if !bytes.Contains(key, []byte(dot)) {
			continue
		}
		// Underscores may be meant as they are before the @ of an address, but a domain has none.
		for _, from := range [...]int{0, bytes.IndexByte(key, '@') + 1} {
			dotted := slices.Concat(key[:from], bytes.ReplaceAll(key[from:], []byte(dot), []byte(".")))
			if pair, fit := lookUp(dotted); fit != NoFit {
				return pair, min(fit, Loose)
			}
		}
	}
	return nil, NoFit
}
