package audit

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/idtext"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// This file keeps a guess from being reported as a broken reference.

// A claim is how well a field is named for a collection.
type claim struct {
	naming   links.Naming
	affinity int
}

func claimOf(c *collection, f *field, found candidate) claim {
	return claim{found.naming, links.Affinity(c.name, f.path, found.target.name)}
}

func compareClaims(a, b claim) int {
	return cmp.Or(cmp.Compare(a.naming, b.naming), cmp.Compare(a.affinity, b.affinity))
}

// isGuess reports whether the link's faults may only show that its target is the wrong one.
func (l *link) isGuess() bool {
	e := &l.evidence
	switch {
	case e.Form == links.DBRef, e.Naming == links.ByKind:
		return false
	case e.Naming == links.Unnamed && l.faults() > 0 && l.from != l.target && l.mayBeOwnKey():
		return true
	case e.IsDistinctive():
		return l.dangling.count > 0 && (l.isExplainedByRivals() || l.isPolymorphic())
	}
	// Any two counters overlap, so where they do not, only a sure name proves a fault.
	isUnsure := compareClaims(l.claim, l.field.bestClaim) < 0 || l.target.hasOtherKey ||
		!e.MatchesNearlyAll() && !links.NamesIDOf(l.field.path, l.target.name) ||
		e.Naming == links.ByRole && links.MayMeanOthers(l.from.name, l.field.path, l.target.name)
	return l.faults() > 0 && (isUnsure || l.isExplainedByRivals())
}

// mayBeOwnKey reports whether the target may have taken its ids from the field. It need not have them all.
func (l *link) mayBeOwnKey() bool {
	return l.field.form == links.Plain && !strings.Contains(l.field.path, ".") && l.from.mayKeep(l.field, l.target)
}

func (l *link) faults() int64 { return l.dangling.count + l.wrongType.count }

// isPolymorphic reports whether a field that is not named for the target also points into another collection.
func (l *link) isPolymorphic() bool {
	return l.evidence.Naming < links.ByName && l.mostMatchesElsewhere() > 0
}

// mostMatchesElsewhere returns the most matches that a rival has, if any has sampled values that the target lacks.
func (l *link) mostMatchesElsewhere() (most int64) {
	for _, other := range l.variant.links {
		if other.held&^l.held != 0 {
			most = max(most, other.evidence.Matches)
		}
	}
	return most
}

// isExplainedByRivals reports whether another collection fits all the values, or others hold just those
// that dangle, as an archive does.
func (l *link) isExplainedByRivals() bool {
	var rest int64
	for _, other := range l.variant.links {
		// A userId is broken even if its profile is left.
		isRival := l.evidence.Naming < links.ByName ||
			other.evidence.Naming != links.Unnamed && links.MayStandFor(other.target.name, l.target.name)
		switch {
		case other == l:
		case isRival && other.dangling.count == 0 && (l.dangling.count > 0 || other.wrongType.count == 0):
			return true
		case (isRival || other.evidence.IsDistinctive()) && other.held&l.held == 0:
			rest += other.evidence.Matches
		}
	}
	return 0 < l.dangling.count && l.dangling.count <= rest
}

// isOtherKey reports whether a field is called the id of its own documents, as id and userId are in users,
// and differs from their _id. References may then hold that, or the collection is not what it is called.
func (c *collection) isOtherKey(f *field) bool {
	top := c.topLevel.fields[f.path]
	isCopy := top != nil && top.sameValue == top.present
	isLikeIDs := func(v rawbson.Value) bool {
		return !links.Distinctive(v) && v.IsText() == (c.count(rawbson.TypeString) > 0)
	}
	return f.form == links.Plain && !f.inID() && !isCopy && links.NamesOwnKey(c.name, f.path) &&
		slices.ContainsFunc(f.sample.values, isLikeIDs)
}

// isNoReference reports whether a value that meets no id was never meant to. It stands for none or for no one
// in particular, or it is a list in one string.
func (c *collection) isNoReference(v rawbson.Value) bool {
	switch {
	case v.IsNumber():
		n, whole := v.AsInt64()
		return !whole || n <= 0
	case v.Type == rawbson.TypeBinary:
		_, data := v.Binary()
		return isZero(data)
	case v.Type == rawbson.TypeObjectID:
		return isZero(v.Data)
	case v.IsText():
		return separatorsIn(v)&^c.separators != 0 && !idtext.IsPlaceholder(v)
	}
	return false
}

func isZero(data []byte) bool { return !slices.ContainsFunc(data, func(b byte) bool { return b != 0 }) }

// separatorsIn returns a bit for each character inside a text that could separate the items of a list.
func separatorsIn(v rawbson.Value) (found uint8) {
	if !v.IsText() {
		return 0
	}
	text := bytes.TrimSpace(v.TextBytes())
	for i, separator := range []byte(",;|: ") {
		if bytes.IndexByte(text, separator) >= 0 {
			found |= 1 << i
		}
	}
	return found
}
