package audit

import (
	"math"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// This file follows the references that neither a name nor distinctive values prove, such as order_id to
// orders_2024, or the codes in playerId to people. Such a link stands only if every value meets an id, so
// it is never broken.

// hints returns the words by which a field may hint at a collection.
func (f *field) hints() []string {
	if f.form != links.Plain || f.isKey() {
		return nil
	}
	return links.Hints(f.path, slices.ContainsFunc(f.sample.values, hasLetter))
}

// holdsCodes reports whether the field is called an id, and its values are text that seldom matches by chance.
func (f *field) holdsCodes() bool {
	isOther := func(v rawbson.Value) bool { return !isWord(v) && !links.IsBlank(v) }
	return f.form == links.Plain && !f.isKey() && !slices.ContainsFunc(f.sample.values, isOther) &&
		links.IsCalledID(f.path)
}

func hasLetter(v rawbson.Value) bool {
	return v.IsText() && !links.IsBlank(v) && slices.ContainsFunc(v.TextBytes(), func(c byte) bool { return c >= 'A' })
}

// searchByHints asks which collections hold all the sampled values of a field that is not yet explained.
func (a *auditor) searchByHints(c *collection, f *field) (s search, ok bool) {
	explains := func(found candidate) bool { return found.naming == links.ByName }
	if f.distinctive == 1<<f.sampled-1 || slices.ContainsFunc(f.candidates, explains) {
		return search{}, false
	}
	s.byHint = true
	s.accepts = func(target *collection) bool {
		return !slices.ContainsFunc(f.candidates, func(found candidate) bool { return found.target == target })
	}
	var hinted []*collection
	for _, name := range a.databases[c.database].nouns.Hinted(c.name, f.hints()) {
		hinted = append(hinted, a.named(c.database, name)...)
	}
	holdsCodes := f.holdsCodes()
	if !holdsCodes && len(hinted) == 0 {
		return search{}, false
	}
	a.eachHash(f, math.MaxUint64, func(i int, v rawbson.Value, e *equality, hash uint64) {
		switch {
		case links.IsBlank(v):
		case holdsCodes:
			s.ask(i, question{hash, oneDatabase, c.databaseNumber})
		default:
			for _, target := range hinted {
				if target.equality == e {
					s.ask(i, question{hash, oneCollection, target.number})
				}
			}
		}
	})
	return s, true
}

// isFlawless reports whether the link would be a reference if its field were named for the target, and has no fault.
func (l *link) isFlawless() bool {
	named := l.evidence
	named.Naming = links.ByRole
	return l.faults() == 0 && named.Verdict() == links.IsReference
}

// isAlsoIn reports whether a candidate that only shares a word with the field has such a field too, beside
// its own id. Both then refer to a third collection, as the shop_id of items_in_shops does.
func (f *field) isAlsoIn(found candidate) bool {
	other := found.target.topLevel.fields[f.path]
	sharesWord := found.naming < links.ByName && links.NamesWordOf(f.path, found.target.name)
	return sharesWord && f.distinctive == 0 && other != nil && other.sameValue < other.present
}
