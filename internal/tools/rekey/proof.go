package rekey

import (
	"fmt"
	"slices"

	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A Proof is what decides a place without a person. No name or share of matches is one.
type Proof string

const (
	byDBRef    Proof = "dbref"     // it is a DBRef to the collection
	byObjectID Proof = "objectid"  // it matches ObjectIds that no other collection has as its id
	byType     Proof = "type"      // its ObjectIds or UUIDs change in type, and keep their value
	byNoChange Proof = "unchanged" // rewriting would change nothing, so it is left alone
	byReferent Proof = "referent"  // it is a DBRef to another collection, and does as that one's _id does
)

// isAnswer reports whether a person decided a field of a plan, in the file or otherwise.
func (f Field) isAnswer() bool {
	return f.Proof == "" || f.Proof == byReferent || f.rewrites() == (f.Proof == byNoChange)
}

// prove decides those of a survey's fields that are undecided and have a proof, and says of
// the others why they have none.
func prove(fields []Field) {
	var sharers, others []*Field
	for i, f := range fields {
		// Numbers and words are in many an _id by chance, and no proof rests on them.
		if f.place().IsWholeID() && f.tally.Retypes+f.tally.ObjectIDs > 0 {
			sharers = append(sharers, &fields[i])
		} else {
			others = append(others, &fields[i])
		}
	}
	for _, f := range sharers {
		f.prove(f, nil)
	}
	var sharer, unchanged *Field
	if len(sharers) > 0 {
		sharer = sharers[0]
	}
	if i := slices.IndexFunc(sharers, func(f *Field) bool { return !f.rewrites() }); i >= 0 {
		unchanged = sharers[i]
	}
	for _, f := range others {
		f.prove(sharer, unchanged)
	}
}

// prove decides a field if it can. Unless they are nil, sharer is the _id of another collection that
// has some of the ids, and unchanged is such an _id that is not being rewritten.
func (f *Field) prove(sharer, unchanged *Field) {
	t := f.tally
	switch {
	case f.Rewrite != nil || f.Proof == byReferent:
	case f.Form == links.DBRef && t.Sibling == "":
		f.decide(true, byDBRef, "it is a DBRef to the collection")
	case !f.holdsOldIDs():
		f.decide(false, byNoChange, "none of its values would change")
	case f.isOldIDKey:
		f.Reason = "an earlier rekey kept old ids here"
	case f.Database != "":
		f.Reason = "it is in another database"
	case f.Form == links.Text:
		f.Reason = "the ids are inside longer text"
	case t.Sibling == links.RefSibling:
		f.Reason = "it is a DBRef to a collection that is not there"
	case t.OwnIDs == t.Matches && t.Matches > 0:
		f.Reason = "it copies its own document's _id"
	case f.Ambiguous > 0:
		f.Reason = "some of its values could mean several ids"
	case t.Retypes+t.ObjectIDs < t.Changes:
		f.Reason = "equal values may be references, or data"
	case t.ObjectIDs > 0 && sharer != nil:
		f.Reason = fmt.Sprintf("%q has some of the same ObjectIds as its ids", qualifiedName(sharer.namespace()))
	case t.ObjectIDs > 0:
		f.decide(true, byObjectID, "it matches ObjectIds that no other collection has as its id")
	case unchanged != nil:
		f.Reason = fmt.Sprintf("it may refer to %q, whose ids keep their type", qualifiedName(unchanged.namespace()))
	default:
		f.decide(true, byType, "its values change in type only")
	}
}

// followReferents gives each undecided DBRef to another collection the decision of that collection's _id.
func (p *Plan) followReferents() {
	index := fieldsByPlace(p.Fields)
	for i, f := range p.Fields {
		place, _ := f.place().Referent()
		if referent := index[place]; f.Rewrite == nil && referent != nil && referent.Rewrite != nil {
			p.Fields[i].Rewrite = new(*referent.Rewrite)
		}
	}
}
