package links

import (
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Evidence is what is known of one field, in one [Form], against the ids of one
// collection. For DBRefs, count only those whose $ref names that collection.
type Evidence struct {
	From, Path string // the field's collection, and its [Site.Path]
	Form       Form
	Naming     Naming
	Within     bool      // the field is in the collection of the ids
	Personal   bool      // the ids are personal, so that even a plain one does not match by chance
	Keys       *Evidence // that of the map whose values the field is, if any: see [MapOf]

	Values      int64 // the sites visited
	Matches     int64 // the values that meet an id, of the right type or not
	Distinctive int64 // the matches whose id is [Distinctive]

	ids         int64 // how many the collection has
	ownID       int64 // the matches that equal their own document's _id, outside it
	numerals    int64 // the matches that are whole numbers, or spell one
	loneNumbers int64 // the matches that are whole numbers outside an array
	largest     int64 // of the matches that are whole numbers
	blanks      int64 // the values that mean none
}

// NewEvidence returns the evidence, with no values yet, of a field of the
// collection from against the collection to, which has that many ids.
func NewEvidence(from, path string, form Form, to string, ids int64) Evidence {
	return Evidence{From: from, Path: path, Form: form, Naming: NamingOf(from, path, to), Within: from == to, ids: ids}
}

// MapOf returns the path of the map whose values are at path, if there is one.
func MapOf(path string) (string, bool) { return strings.CutSuffix(path, ".*") }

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
	if n, ok := v.AsInt64(); ok {
		e.numerals++
		e.largest = max(e.largest, n)
		if at&inAnArray == 0 {
			e.loneNumbers++
		}
	} else if v.IsText() {
		if _, ok := integerText(v.TextBytes()); ok {
			e.numerals++
		}
	}
}

// AddMiss counts a value that meets no id, and reports whether it is blank:
// 0 or -1, the usual words for none in data that came from SQL.
func (e *Evidence) AddMiss(v rawbson.Value) (blank bool) {
	e.Values++
	n, ok := v.AsInt64()
	if blank = ok && (n == 0 || n == -1) && e.Form != DBRef; blank {
		e.blanks++
	}
	return blank
}

// IsDistinctive reports whether most of the matches can hardly be chance.
func (e *Evidence) IsDistinctive() bool { return e.Distinctive*2 >= e.Matches }

// A Verdict says whether a field is a reference, and if not, why.
type Verdict uint8

// The verdicts.
const (
	NoMatch        Verdict = iota // no value meets an id
	FewMatches                    // too few do
	Coincidence                   // they are numbers or short codes, and the name is no evidence
	CopiesOwnID                   // the field repeats its own document's _id
	MayBeCount                    // it holds single numbers under a plural name
	MayBeAmount                   // it holds single numbers under a name such as price
	MayBeMapAmount                // it holds single numbers in a map whose keys meet ids too
	MayBeRank                     // it holds small numbers under a name such as order
	IsReference                   // the values that meet no id are dangling
)

// IsPossible reports whether name and values both fit a reference, whatever else they fit.
func (v Verdict) IsPossible() bool { return v >= MayBeCount }

// Verdict decides whether the field refers to the collection. A DBRef does.
// Another field does if nearly all its values meet distinctive ids; or if it is
// named for the collection, and either meets any distinctive id or meets plain
// ones with at least half of its values. A role's name needs more matches.
// Numbers must not look like something else as well.
func (e *Evidence) Verdict() Verdict {
	switch {
	case e.Form == DBRef && e.Values > 0:
		return IsReference
	case e.Matches == 0:
		return NoMatch
	case e.ownID*10 >= e.Matches*9 && (e.numerals < e.Matches || e.Within || e.Naming == Unnamed): // Order 1 can well belong to user 1.
		return CopiesOwnID
	case !e.IsDistinctive() && e.Naming == Unnamed:
		return Coincidence
	case !e.matchesEnough():
		return FewMatches
	case e.loneNumbers < e.Matches, e.Naming == ByKind:
		return IsReference
	case mayCount(e.Path):
		return MayBeCount
	case mayMeasure(e.From, e.Path):
		return MayBeAmount
	case strings.HasSuffix(e.Path, "*"):
		return MayBeMapAmount
	case mayRank(e.From, e.Path) && e.largest*2 < e.ids:
		return MayBeRank
	}
	return IsReference
}

// matchesEnough reports whether the share of matches is what the field's name calls for.
func (e *Evidence) matchesEnough() bool {
	values := e.Values
	if e.largest != 1 || !mayFlag(e.Path) {
		values -= e.blanks
	}
	distinctive, most := e.IsDistinctive(), e.Matches*2 >= values
	return nearlyAll(e.Matches, values) ||
		e.Naming >= ByName && (distinctive || most) ||
		e.Naming == ByRole && distinctive && most
}

// nearlyAll allows a fifth to be missing, or one of a handful.
func nearlyAll(part, whole int64) bool {
	return part*5 >= whole*4 || part >= 2 && whole-part == 1
}
