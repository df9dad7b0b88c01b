package links

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// This file finds the field that tells a polymorphic reference's targets apart, as onType
// does for {on: 7, onType: "Project"}. A wrong choice only divides one place into several.

const (
	maxKinds        = 64 // a field with more values holds data
	maxUnnamedKinds = 8  // the same, for a field whose name does not say that it holds kinds
	maxKindLength   = 80
	maxSiblings     = 64
)

const (
	kindWords  lexicon.List = " type kind model collection coll class table entity typ "
	plainWords lexicon.List = " id ids oid uuid ref refs reference key pk fk name value "
	vagueWords lexicon.List = " on of about target subject object entity resource item record doc document content " +
		"parent source owner related "
)

// AppendKind appends what the field called sibling holds beside the site, or beside the document
// that holds the site. It appends nothing unless that could be the name or the number of a kind.
func (s *Site) AppendKind(dst []byte, sibling string) []byte {
	v := s.holder.Get(sibling)
	if v.Missing() {
		v = s.outer.Get(sibling)
	}
	return appendKind(dst, v)
}

func appendKind(dst []byte, v rawbson.Value) []byte {
	const largestCode = 999
	if v.IsNumber() {
		if n, ok := v.AsInt64(); ok && 0 <= n && n <= largestCode {
			return strconv.AppendInt(dst, n, 10)
		}
	}
	if !v.IsText() || len(v.TextBytes()) > maxKindLength || LooksLikeID(v.TextBytes()) {
		return dst
	}
	for _, r := range string(v.TextBytes()) {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`_-.:\/ `, r) {
			return dst
		}
	}
	return append(dst, v.TextBytes()...)
}

// Siblings gathers the fields beside the sites of one path. The zero value is ready.
type Siblings struct {
	fields map[string]*siblingField
	kind   []byte
	// byChance is set if a value is a number or a short word, which many collections may have as an id.
	byChance bool
}

type siblingField struct {
	kinds   map[string]bool // nil once there are too many
	isOuter bool            // it lies beside the document that holds the site
}

// Add records the fields beside a site.
func (s *Siblings) Add(site *Site) {
	if s.fields == nil {
		s.fields = map[string]*siblingField{}
	}
	s.byChance = s.byChance || !Distinctive(site.Value)
	s.addFields(site, site.holder, false)
	s.addFields(site, site.outer, true)
}

func (s *Siblings) addFields(site *Site, doc rawbson.Doc, isOuter bool) {
	for it := doc.Iter(); it.Next(); {
		if !it.IsText() && !it.IsNumber() || &it.Data[0] == &site.Value.Data[0] {
			continue
		}
		field := s.fields[string(it.Name)]
		if field == nil && len(s.fields) < maxSiblings && !LooksLikeID(it.Name) {
			field = &siblingField{kinds: map[string]bool{}, isOuter: isOuter}
			s.fields[string(it.Name)] = field
		}
		if field == nil || field.kinds == nil {
			continue
		}
		s.kind = appendKind(s.kind[:0], it.Value)
		if len(s.kind) > 0 && !field.kinds[string(s.kind)] {
			field.kinds[string(s.kind)] = true
		}
		if len(field.kinds) > maxKinds {
			field.kinds = nil
		}
	}
}

// Choose returns the name of the field that tells apart the targets of the values at path, or "".
// The values may refer to the collection target, which is one of names.
func (s *Siblings) Choose(path, target string, names Names) string {
	best, bestRank := "", 0
	for _, name := range slices.Sorted(maps.Keys(s.fields)) {
		if rank := s.fields[name].rank(name, path, target, names, s.byChance); rank > bestRank {
			best, bestRank = name, rank
		}
	}
	return best
}

// MayName reports whether a field beside the values at path may say that some of them refer to a collection.
func (s *Siblings) MayName(path, collection string) bool {
	names := NewNames(collection)
	for _, field := range s.fields {
		for kind := range field.kinds {
			if names.Find(kind) != "" {
				return true
			}
		}
	}
	return s.Choose(path, collection, names) != ""
}

// A fieldName is what the name of a field says about its values.
type fieldName struct {
	name    string
	subject []string // its words, without those for "id"
	isBare  bool     // it has no others, as in owner.id
}

// nameOf reads the last name of a path. For a bare one, the subject may be taken from the name before it.
func nameOf(path string, lookOutside bool) fieldName {
	segments := Segments(path)
	last := len(segments) - 1
	n := fieldName{name: segments[last].Name}
	n.subject = trimWords(lexicon.Words(n.name), plainWords)
	n.isBare = len(n.subject) == 0
	if n.isBare && last > 0 && lookOutside {
		n.subject = trimWords(lexicon.Words(segments[last-1].Name), plainWords)
	}
	return n
}

// isVague reports whether the name leaves open what the field refers to.
func (n fieldName) isVague() bool { return n.isBare || vagueWords.HasNoun(n.subject[len(n.subject)-1]) }

// kindStem returns "on" for a name like onType, and whether the name ends in a word for a kind at all.
func kindStem(name string) (stem []string, holdsKinds bool) {
	words := trimWords(lexicon.Words(name), plainWords)
	stem = trimWords(words, kindWords)
	return stem, len(stem) < len(words)
}

// HasOwnKind reports whether the place's kind plainly describes its values, and not just their document.
func (p Place) HasOwnKind() bool {
	if p.Sibling == "" || p.Sibling == RefSibling || p.Sibling == PrefixSibling {
		return p.Sibling == PrefixSibling
	}
	field := nameOf(p.Path, false)
	stem, _ := kindStem(p.Sibling)
	return field.isVague() || slices.Equal(stem, field.subject)
}

// rank says how surely the field tells the targets of path apart, or 0 if nothing suggests it.
func (f *siblingField) rank(name, path, target string, names Names, byChance bool) int {
	field := nameOf(path, f.isOuter)
	stem, holdsKinds := kindStem(name)
	switch {
	case len(f.kinds) == 0 || f.isOuter && !field.isBare:
		return 0
	case holdsKinds && slices.Equal(stem, field.subject):
		return 4 // on and onType; owner.id and owner.kind
	case holdsKinds && len(stem) > 0 && !field.isBare && !slices.Equal(field.subject, []string{"object"}):
		return 0 // targetType belongs to a field called target, but content_type_id goes with object_id.
	case names.Find(field.name) != "", !field.isVague() && NamingOf("", path, target) != Unnamed:
		return 0 // userId and createdBy say by themselves what they refer to.
	}
	named := map[string]bool{}
	for kind := range f.kinds {
		collection := names.Find(kind)
		if collection == "" && field.isVague() {
			collection = names.FindShortened(kind)
		}
		if collection != "" {
			named[collection] = true
		} else if strings.Contains(kind, " ") {
			return 0 // A phrase is data, which a plan must not show.
		}
	}
	switch {
	case holdsKinds && named[target]:
		return 3
	case holdsKinds && (len(named) > 1 || field.isVague() && byChance):
		return 2
	case len(named) > 1 && (field.isVague() || len(named)*2 > len(f.kinds)),
		named[target] && len(f.kinds) > 1 && len(f.kinds) <= maxUnnamedKinds:
		return 1
	}
	return 0
}

// trimWords returns words without those of a list at its end.
func trimWords(words []string, list lexicon.List) []string {
	for len(words) > 0 && list.Has(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	return words
}
