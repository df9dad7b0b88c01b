package links

import (
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// This file tells the keys of a map, which are data, from the names of a schema. A key is written
// * in a path, so that one place covers the whole map and the path shows nothing from a document.

const (
	maxNamesInParent = 10_000  // further names in the documents at one path are keys
	maxNames         = 200_000 // so are further names in one collection
)

// A parent is what is known of the names in the documents at one path.
type parent struct {
	names map[string]*name // those that are spelled out so far
	keys  int64            // how often a name was a key
	isMap bool             // so every name that is not listed is a key

	valueType rawbson.Type
	mixed     bool // the values are of several types
}

type name struct {
	class   NameClass
	count   int64
	fixed   bool // it stays spelled out: a person has written it, or it is plainly a programmer's
	matches bool // there are ids at it or below it
}

// classify is the [Walker.Classify] of a finder.
func (f *Finder) classify(path []byte, field rawbson.Element) NameClass {
	p := f.parent(path)
	n := p.names[string(field.Name)]
	if n == nil {
		n = f.addName(p, field.Name, false)
	}
	if n == nil {
		p.keys++
		return KeyName
	}
	n.count++
	p.mixed = p.mixed || p.valueType != rawbson.TypeMissing && p.valueType != field.Type
	p.valueType = field.Type
	if f.unsettled != nil && n.class == SchemaName && f.field(MapKey, false, path) != nil {
		return SpelledName // It fitted no id when it was first seen, but may fit a later one.
	}
	return n.class
}

func (f *Finder) parent(path []byte) *parent {
	p := f.parents[string(path)]
	if p == nil {
		p = &parent{names: map[string]*name{}}
		f.parents[string(path)] = p
	}
	return p
}

// addName lists a name as one that is spelled out, or returns nil if it is a key.
func (f *Finder) addName(p *parent, text []byte, fixed bool) *name {
	if !fixed && (p.isMap || LooksLikeID(text) || len(p.names) >= maxNamesInParent || f.nameCount >= maxNames) {
		return nil
	}
	n := &name{fixed: fixed}
	_, fit := f.findKey(text)
	isData := fit != NoFit
	if fit == NoFit {
		f.scanKey(text, func(p *piece) {
			fit = p.fit
			isData = isData || Distinctive(p.value) || !lexicon.IsIdentifier(string(text))
		})
	}
	if fit != NoFit {
		// meta.owner stays a path though a user is called owner, and so does player_1.
		n.class, n.fixed = SpelledName, fixed || !isData || f.isSchemaName(string(text))
		if !n.fixed {
			return nil
		}
	}
	p.names[string(text)] = n
	f.nameCount++
	return n
}

// isSchemaName reports whether a name is plainly a programmer's, or speaks of the ids' collection.
func (f *Finder) isSchemaName(name string) bool {
	isCollection := func(word string) bool { return f.search.Names.Find(word) != "" }
	return lexicon.IsIdentifier(name) && (lexicon.IsSchemaName(name, isCollection) ||
		NamingOf(f.from.Collection, name, f.search.Target) != Unnamed)
}

// markMaps decides which documents on the way to the places found are maps. It reports
// whether that changed the path of any place.
func (f *Finder) markMaps(found []*Tally) (changed bool) {
	onTheWay := map[string]*parent{}
	for _, t := range found {
		for _, segment := range Segments(t.Path) {
			if p := f.parents[segment.Parent]; p != nil && !segment.IsKey && p.names[segment.Name] != nil {
				p.names[segment.Name].matches = true
				onTheWay[segment.Parent] = p
			}
		}
	}
	for path, p := range onTheWay {
		isKey := p.judge(f.documentsAt(path), path == "", f.isSchemaName)
		for text, n := range p.names {
			if !n.fixed && isKey(text, n) && !f.isSchemaName(text) {
				delete(p.names, text)
				p.isMap = true
				changed = changed || n.matches
			}
		}
	}
	return changed
}

// documentsAt returns about how many documents there are at a path.
func (f *Finder) documentsAt(path string) int64 {
	segments := Segments(path)
	last := segments[len(segments)-1]
	switch p := f.parents[last.Parent]; {
	case path == "" || p == nil:
		return f.documents
	case last.IsKey || p.names[last.Name] == nil:
		return p.keys
	default:
		return p.names[last.Name].count
	}
}

// judge returns the test for the names that are keys. It takes few for keys that are not,
// since that could join a field of references and a field of data in one place.
func (p *parent) judge(documents int64, isTop bool, isSchemaName func(string) bool) func(text string, n *name) bool {
	const few, several, many = 3, 5, 32
	var occurrences, commonest, withMatches int64
	anyIsSchema := false
	for text, n := range p.names {
		anyIsSchema = anyIsSchema || isSchemaName(text)
		occurrences += n.count
		commonest = max(commonest, n.count)
		if n.matches {
			withMatches++
		}
	}
	isRare := func(_ string, n *name) bool { return n.count*2 <= documents }
	all := func(string, *name) bool { return true }
	seldomRecur := occurrences <= few*int64(len(p.names))
	noneIsUsual := commonest*2 <= documents
	switch {
	case len(p.names) >= maxNamesInParent:
		return isRare
	case isTop:
		return func(string, *name) bool { return false }
	case p.mixed:
	case p.keys >= occurrences, // Most of its names are ids, or look like them.
		withMatches >= several && seldomRecur,
		withMatches > 1 && withMatches == int64(len(p.names)) && !anyIsSchema:
		return all
	case withMatches >= several && noneIsUsual && withMatches*10 >= int64(len(p.names))*9,
		len(p.names) >= many && seldomRecur:
		return isRare
	}
	return func(text string, n *name) bool {
		return strings.ContainsAny(text, " .．") && (documents <= few || isRare(text, n))
	}
}
