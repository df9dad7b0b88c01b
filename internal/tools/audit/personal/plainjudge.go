package personal

import (
	"maps"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// This file decides whether a plain column is personal, and of which kind.

// isExplained reports whether rules have found what most of the ids are or hold.
// A name or a street in a piece of them says less than the whole does.
func (c *plainColumn) isExplained(matches []match) bool {
	return slices.ContainsFunc(matches, func(m match) bool {
		return !m.byLikeness && 2*len(m.hits) > len(c.ids) && m.hits[0].path == c.ids[0].path
	})
}

// judge asks the model whether the ids are personal. Their form then says of which kind.
func (c *plainColumn) judge(rows []row, names labelCache) []match {
	f := c.ownFeatures()
	maps.Copy(f, c.contextFeatures(rows, names))
	if !c.arePersonal(f) || calledThings(c.ids) {
		return nil
	}
	switch {
	case c.form == dateForm:
		return matchIf(BirthDate, c.ids, hinted, whyBirthDates)
	case c.form == numberForm:
		return matchIf(c.kindsOfNumber(), c.ids, hinted,
			"they are written and placed as numbers issued to people are, though they fit no known scheme")
	case shareWhere(c.sample, isLikeAddress) > 0.5:
		return matchIf(Address, c.ids, certain, "they are written as people's street addresses are")
	}
	return matchIf(Name, c.ids, written, "they are spelled and written as people's names or user names are")
}

// arePersonal asks the model, unless the documents settle the matter.
func (c *plainColumn) arePersonal(f features) bool {
	// The log-odds that it takes. A miss costs more than a false alarm, but a number in documents that have no
	// other id is most often a surrogate key.
	const usually, ofOnlyNumber = -0.5, 0.75
	const generation = 15
	switch {
	case c.form == dateForm:
		ofNobody := !c.people && !slices.ContainsFunc(c.values, (*field).holdsWords) // measurements, by day
		if ofNobody || f["ages fit"] < 0 || f["years after a field"] >= generation {
			return false
		}
	case c.form == numberForm && !c.ownID && isSequence(c.ids, c.weight):
		return false
	case c.form == numberForm && c.areBesideSecurityCode():
		return true
	case c.form == numberForm && !c.ownID:
		return model().logOdds(f) > ofOnlyNumber
	case c.areAddresses() && c.areOfBodies():
		return false
	case c.form == textForm && shareWhere(c.sample, joinsPartners) > mostPass:
		return false
	case f["a plain street address"] > mostPass && len(c.values) == 0 && !c.things:
		return true
	}
	return model().logOdds(f) > usually
}

// areBesideSecurityCode reports whether the ids are as long as card numbers, in documents that have the rest of a card.
func (c *plainColumn) areBesideSecurityCode() bool {
	const shortest = 13
	isLong := func(p *part) bool { return allDigits(p.compact) && len(p.compact) >= shortest }
	return c.fieldKinds&Card == 0 && lexicon.List(" cvv cvc ").Mentions(c.fields) &&
		shareWhere(c.sample, isLong) > mostPass
}

func (c *plainColumn) areAddresses() bool {
	isWhole := func(p *part) bool { return isLikeAddress(p) && !strings.ContainsAny(p.text, "|=") }
	return c.form == textForm && c.steps == "" && shareWhere(c.sample, isWhole) > 0.5
}

func joinsPartners(p *part) bool { return strings.Contains(p.text, " & ") }

// isLikeAddress tells an address from a name.
func isLikeAddress(p *part) bool {
	return streetScore(p.text) > 0 || streetForms().spacedHouse.MatchString(p.text) ||
		strings.Contains(p.text, ",") && countDigits(p.text) > 0 || strings.Count(p.text, ",") > 1
}

// kindsOfNumber returns what a person's number may be, by its length and by what the documents lack.
func (c *plainColumn) kindsOfNumber() Kinds {
	const shortestPhone, longestPhone, shortestCard = 7, 14, 15
	typical := c.sample[len(c.sample)/2]
	digits := countDigits(phoneForms().extension.ReplaceAllString(typical.text, ""))
	areLikeCards := digits >= shortestCard && shareWhere(c.sample, beginsAsCard) > mostPass
	switch {
	case c.fieldKinds&Card == 0 && allDigits(typical.compact) &&
		(areLikeCards || ofCards.Mentions(c.fields) || c.about(Card)):
		return Card
	case shareWhere(c.sample, beginsAsIBAN) > mostPass:
		return IBAN
	case c.about(Phone):
		return Phone
	case c.fieldKinds&Phone == 0 && isDigit(typical.compact[0]) && shortestPhone <= digits && digits <= longestPhone:
		return Phone | GovernmentID
	}
	return GovernmentID
}
