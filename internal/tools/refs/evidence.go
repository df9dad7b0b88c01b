package refs

import "github.com/dozen/dozen/internal/rawbson"

// Evidence is what is known of one field, in one [Form], against the ids of one
// collection. For DBRefs, count only those whose $ref names that collection.
type Evidence struct {
	Form   Form
	Naming Naming
	Within bool // the field is in that collection

	Values      int64 // the sites visited
	Matches     int64 // the values that meet an id, of the right type or not
	Distinctive int64 // the matches whose id is [Distinctive]
	OwnID       int64 // the matches that equal their own document's _id, outside it
}

// AddMatch counts a value that meets id, and may equal its own document's _id.
func (e *Evidence) AddMatch(id rawbson.Value, isOwnID bool) {
	e.Matches++
	if Distinctive(id) {
		e.Distinctive++
	}
	if isOwnID {
		e.OwnID++
	}
}

// IsDistinctive reports whether most of the matches can hardly be chance.
func (e Evidence) IsDistinctive() bool { return e.Distinctive*2 >= e.Matches }

// A Verdict says whether a field is a reference, and if not, why.
type Verdict uint8

// The verdicts.
const (
	NoMatch     Verdict = iota // no value meets an id
	FewMatches                 // too few do
	Coincidence                // they are numbers or short codes, and the name is no evidence
	CopiesOwnID                // the field repeats its own document's _id
	IsReference                // the values that meet no id are dangling
)

// Verdict decides whether the field refers to the collection. A DBRef does.
// Another field does if nearly all its values meet distinctive ids; or if it is
// named for the collection, and either meets any distinctive id or meets plain
// ones with at least half of its values. A role's name needs more matches.
func (e Evidence) Verdict() Verdict {
	distinctive := e.IsDistinctive()
	most, nearlyAll := e.Matches*2 >= e.Values, nearlyAll(e.Matches, e.Values)
	switch {
	case e.Form == DBRef && e.Values > 0:
		return IsReference
	case e.Matches == 0:
		return NoMatch
	case e.OwnID*10 >= e.Matches*9 && (distinctive || e.Within || e.Naming == Unnamed): // Order 1 can well belong to user 1.
		return CopiesOwnID
	case !distinctive && e.Naming == Unnamed:
		return Coincidence
	case nearlyAll,
		e.Naming == ByName && (distinctive || most),
		e.Naming == ByRole && distinctive && most:
		return IsReference
	}
	return FewMatches
}

// nearlyAll allows a fifth to be missing, or one of a handful.
func nearlyAll(part, whole int64) bool {
	return part*5 >= whole*4 || part >= 2 && whole-part == 1
}
