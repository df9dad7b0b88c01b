package links

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

const (
	maxExamples = 3
	proseSample = 100 // the first matches of a place, which tell whether it holds sentences
)

// Counts says how the values of a place fit the ids.
type Counts struct {
	Matches   int64 `json:"matches"`
	WrongType int64 `json:"wrongType"`           // counted among the matches
	Loose     int64 `json:"loose,omitempty"`     // the matches that differ in case, outer spaces or Unicode form
	Ambiguous int64 `json:"ambiguous,omitempty"` // the values that could mean several ids, and so are never rewritten
	Dangling  int64 `json:"dangling"`
	Changes   int64 `json:"changes"` // the matches that rewriting would change
}

// A Tally is what a search saw in one place.
type Tally struct {
	Place
	Counts
	// Of the changes, Retypes give an ObjectId or a UUID another type and keep its value.
	// ObjectIDs counts the others that match an ObjectId.
	Retypes, ObjectIDs int64
	OwnIDs             int64    // the matches that repeat the _id of their own document
	Examples           []string // masked

	evidence    Evidence
	selected    bool
	inProse     int64 // the pieces of text that stand among sentences
	afterTarget int64 // the pieces of text that follow the name of the ids' collection
}

func (f *Finder) newTally(p Place) *Tally {
	s := f.search
	return &Tally{
		Place: p, selected: f.selected[p],
		evidence: NewEvidence(p.Collection, p.Path, p.Form, s.Target),
	}
}

// count adds a match, or a miss, to its tally.
func (f *Finder) count(m *Match) {
	t, ids := m.Tally, f.search.IDs
	if m.Fit == NoFit {
		t.Dangling++
		t.evidence.AddMiss(m.Value)
		if tell := f.search.Unmatched; tell != nil && f.err == nil && t.Matches == 0 && !ids.rulesOut(m.Value) {
			f.err = tell(ids.hash(m.Value), f.texts.ownID)
		}
		return
	}
	if t.Matches+t.Ambiguous < maxExamples {
		t.addExample(m)
	}
	if m.Fit == Ambiguous {
		t.Ambiguous++
		return
	}
	id := m.Pair.Old()
	isOwn := m.Value.Identical(f.texts.ownID) ||
		m.Value.Type != f.texts.ownID.Type && ids.sameKey(ids.appendKey, m.Value, f.texts.ownID)
	t.evidence.AddMatch(m.Value, id, m.Position(isOwn))
	t.Matches++
	if m.prefixKind == f.search.Target {
		t.afterTarget++
	}
	if t.Form == Text && t.Matches <= proseSample && bytes.ContainsRune(m.Site.Value.TextBytes(), ' ') {
		t.inProse++
	}
	if isOwn && !m.InID {
		t.OwnIDs++
	}
	switch {
	case m.Fit < Respelled:
		t.Loose++
	case m.Fit == Respelled && !m.IsText():
		t.WrongType++
	}
	if !m.Changes() {
		return
	}
	t.Changes++
	switch {
	case m.End > 0: // An id inside a text or a key has no proof.
	case m.Fit >= Respelled && isObjectIDOrUUID(m.Value) && ids.KeepsValue(m.Pair):
		t.Retypes++
	case id.Type == rawbson.TypeObjectID || m.Value.Type == rawbson.TypeObjectID:
		t.ObjectIDs++
	}
}

// isObjectIDOrUUID reports whether v is one of those, in any spelling.
func isObjectIDOrUUID(v rawbson.Value) bool {
	if v.IsText() {
		_, isInteger := integerText(v.TextBytes())
		return !isInteger && isRespelling(v)
	}
	return v.Type == rawbson.TypeObjectID || v.IsUUID() || IsLegacyUUID(v)
}

func (t *Tally) addExample(m *Match) {
	const context = 12 // bytes on each side of a piece of text
	example := "(" + m.Value.Type.String() + ")"
	switch text := AppendText(nil, m.Site.Value); {
	case m.End > 0:
		example = `"` + Mask(string(text[max(m.Start-context, 0):min(m.End+context, len(text))])) + `"`
	case m.Value.IsText():
		example = `"` + Mask(string(text)) + `"`
	case len(text) > 0:
		example = m.Value.Type.String() + " " + Mask(string(text))
	}
	if !slices.Contains(t.Examples, example) {
		t.Examples = append(t.Examples, example)
	}
}

// contactWords name the fields in which an address or a number is there to be used.
const contactWords lexicon.List = " email mail address contact phone mobile tel to from cc bcc recipient login "

// Named returns the collection that a place's kind names, or "".
func (s *Search) Named(t *Tally) string {
	if t.Sibling == RefSibling {
		return ""
	}
	return cmp.Or(s.Names.Find(t.Kind), s.Names.FindShortened(t.Kind))
}

// Suggests reports whether the names and counts of a place point to references. It is a guess, for a person to weigh.
func (s *Search) Suggests(t *Tally) bool {
	if named := s.Named(t); named != "" && t.HasOwnKind() {
		return named == s.Target
	}
	if isLabelled := t.afterTarget*2 > t.Matches; isLabelled || t.inProse*2 > min(t.Matches, proseSample) {
		return isLabelled
	}
	e := &t.evidence
	words := lexicon.Words(t.Path)
	switch isDistinctive := t.Matches > 0 && e.IsDistinctive(); {
	case isDistinctive && t.OwnIDs*2 <= t.Matches && (t.InID() || t.Form == MapKey):
		return true
	case isDistinctive && e.Naming != ByName && len(words) > 0 && contactWords.HasNoun(words[len(words)-1]):
		return false
	}
	return e.Verdict() == IsReference
}
