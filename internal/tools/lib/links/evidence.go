package links

import (
	"bytes"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Evidence is what is known of one field, in one [Form], against the ids of one
// collection. For DBRefs, count only those whose $ref names that collection.
type Evidence struct {
	Form     Form
	Naming   Naming
	Personal bool // the ids are personal, so that even a plain one does not match by chance

	Values      int64 // the sites visited, except for blanks
	Matches     int64 // the values that meet an id, of the right type or not
	Distinctive int64 // the matches whose id is [Distinctive]

	within        bool // the field is in the collection of the ids
	namesQuantity bool
	namesContact  bool

	ownID       int64 // the matches that equal their own document's _id, outside it
	numerals    int64 // the matches that are whole numbers, or spell one
	loneNumbers int64 // the matches that are whole numbers outside an array
	addresses   int64 // the matches that are e-mail addresses or telephone numbers
}

// NewEvidence returns the evidence, with no values yet, of the field at a [Site.Path]
// in the collection from, against the collection to.
func NewEvidence(from, path string, form Form, to string) Evidence {
	return Evidence{
		Form: form, Naming: NamingOf(from, path, to), within: from == to,
		namesQuantity: namesQuantity(from, path, to), namesContact: contactWords.HasNoun(lastWord(path)),
	}
}

// AddMatch counts a value that meets id.
func (e *Evidence) AddMatch(v, id rawbson.Value, at Position) {
	e.Values++
	e.Matches++
	if e.Personal || Distinctive(id) {
		e.Distinctive++
	}
	if at&copyOfID != 0 {
		e.ownID++
	}
	if _, ok := v.AsInt64(); ok {
		e.numerals++
		if at&inAnArray == 0 {
			e.loneNumbers++
		}
	} else if v.IsText() {
		text := v.TextBytes()
		if _, ok := integerText(text); ok {
			e.numerals++
		} else if bytes.ContainsAny(text, "@+") {
			e.addresses++
		}
	}
}

// AddMiss counts a value that meets no id, unless it [IsBlank].
func (e *Evidence) AddMiss(v rawbson.Value) (blank bool) {
	if e.Form != DBRef && IsBlank(v) {
		return true
	}
	e.Values++
	return false
}

// IsBlank reports whether v is 0, -1 or a text like "NULL", the usual words for none in data that came from SQL.
func IsBlank(v rawbson.Value) bool {
	n, isWhole := v.AsInt64()
	return isWhole && (n == 0 || n == -1) || v.IsText() && meansNone(v.Text())
}

// IsDistinctive reports whether most of the matches can hardly be chance.
func (e *Evidence) IsDistinctive() bool { return e.Distinctive*2 >= e.Matches }

// A Verdict says whether a field is a reference, and if not, why.
type Verdict uint8

// The verdicts.
const (
	NoMatch     Verdict = iota // no value meets an id
	FewMatches                 // too few do
	MayBeData                  // the values copy their own _id, match by chance, or mean something by themselves
	IsReference                // the values that meet no id are dangling
)

// Verdict decides whether the field refers to the collection. A DBRef does.
// Another field does if nearly all its values meet distinctive ids; or if it is
// named for the collection, and either meets any distinctive id or meets plain
// ones with at least half of its values. A role's name needs more matches.
func (e *Evidence) Verdict() Verdict {
	// Order 1 can well belong to user 1.
	copiesOwnID := e.ownID*10 >= e.Matches*9 && (e.numerals < e.Matches || e.within || e.Naming == Unnamed)
	switch {
	case e.Form == DBRef && e.Values > 0:
		return IsReference
	case e.Matches == 0:
		return NoMatch
	case copiesOwnID, !e.IsDistinctive() && e.Naming == Unnamed:
		return MayBeData
	case !e.matchesEnough():
		return FewMatches
	case e.namesQuantity && e.loneNumbers == e.Matches && e.Naming != ByKind && !e.Personal,
		// Mail may go to anyone, so an address that is nobody's id is no fault.
		e.namesContact && e.addresses == e.Matches && e.Matches < e.Values && e.Naming < ByName:
		return MayBeData
	}
	return IsReference
}

// MatchesNearlyAll reports whether at most a fifth of the values meet no id, or one of a handful.
func (e *Evidence) MatchesNearlyAll() bool {
	return e.Matches*5 >= e.Values*4 || e.Matches >= 2 && e.Values-e.Matches == 1
}

// matchesEnough reports whether the share of matches is what the field's name calls for.
func (e *Evidence) matchesEnough() bool {
	distinctive, most := e.IsDistinctive(), e.Matches*2 >= e.Values
	return e.MatchesNearlyAll() ||
		e.Naming >= ByName && (distinctive || most) || e.Naming == ByRole && distinctive && most
}
