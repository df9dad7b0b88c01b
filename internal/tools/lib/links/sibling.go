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
		if rank := s.fields[name].rank(name, path, target, names); rank > bestRank {
			best, bestRank = name, rank
		}
	}
	return best
}

// rank says how surely the field tells the targets of path apart, or 0 if nothing suggests it.
func (f *siblingField) rank(name, path, target string, names Names) int {
	segments := Segments(path)
	last := len(segments) - 1
	subject := trimWords(lexicon.Words(segments[last].Name), plainWords)
	isBare := len(subject) == 0 // as in owner.id
	if isBare && last > 0 && f.isOuter {
		subject = trimWords(lexicon.Words(segments[last-1].Name), plainWords)
	}
	if len(f.kinds) == 0 || f.isOuter && !isBare {
		return 0
	}
	words := trimWords(lexicon.Words(name), plainWords)
	stem := trimWords(words, kindWords)
	holdsKinds := len(stem) < len(words)
	named := map[string]bool{}
	for kind := range f.kinds {
		if collection := names.Find(kind); collection != "" {
			named[collection] = true
		}
	}
	isVague := isBare || vagueWords.HasNoun(subject[len(subject)-1])
	switch {
	case holdsKinds && slices.Equal(stem, subject):
		return 4 // on and onType; owner.id and owner.kind
	case names.Find(segments[last].Name) != "":
		return 0 // userId says by itself what it refers to.
	case holdsKinds && named[target]:
		return 3
	case holdsKinds && (isVague || len(named) > 1):
		return 2 // object_id and content_type_id
	case len(named)*2 > len(f.kinds) && len(named) > 1,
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

// Names finds a collection by the name of its kind of document.
type Names map[string]string

// NewNames returns the Names of some collections.
func NewNames(collections ...string) Names {
	names := Names{}
	for _, collection := range collections {
		names[strings.Join(lexicon.Words(collection), "")] = collection
	}
	return names
}

// Find returns the collection that a kind names, or "". All of Project, projects, project_id
// and App\Models\Project name the collection projects.
func (n Names) Find(kind string) string {
	words := lexicon.Words(kind[strings.LastIndexAny(kind, `.:\/`)+1:])
	if len(words) > 1 {
		words = trimWords(words, " id ids ")
	}
	noun := strings.Join(words, "")
	if noun == "" {
		return ""
	}
	for _, form := range []string{
		noun, noun + "s", noun + "es", strings.TrimSuffix(noun, "y") + "ies", strings.TrimSuffix(noun, "s"),
		strings.Replace(noun, "person", "people", 1),
	} {
		if collection, ok := n[form]; ok {
			return collection
		}
	}
	return ""
}
