package personal

import (
	"regexp"
	"strings"
	"sync"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// notIssued matches decimal fractions, American and Brazilian postcodes, and times.
var notIssued = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d+\.\d+$|^\d{5}-\d{3,4}$|:`) })

// issuedNumbers finds the numbers that follow no known rules, by where they are. A person who has an id in another
// field is keyed by something from outside, and a long number that is no counter and no time is then a telephone's,
// a document's or a card's. So is one that is written in groups, for a person to read out.
func (s *subcolumn) issuedNumbers() []match {
	const fewest, phoneDigits, shortDigits = 8, 10, 8
	ofPerson := s.people && (s.named() || s.holdsName || s.halfNamed() || s.fieldKinds&Email != 0)
	if s.depth > 0 || !ofPerson && (!s.about(Phone) || !s.ownID) {
		return nil
	}
	numbers := where(s.parts, isLongNumber)
	if len(numbers) < fewest || float64(len(numbers)) < 0.7*float64(s.rows) || areTimes(numbers) {
		return nil
	}
	most := func(test func(*part) bool) bool { return shareWhere(numbers, test) > 0.6 }
	typical := numbers[len(numbers)/2]
	kinds := s.kindsOfNumber(typical)
	dialled := kinds&Phone != 0 && s.fieldKinds&(Email|Address) != 0 &&
		most(func(p *part) bool { return len(p.compact) == phoneDigits || p.compact[0] == '0' })
	grouped := most(func(p *part) bool {
		return allDigits(p.compact) && len(p.compact) >= phoneDigits && !allDigits(p.text)
	})
	// Random keys begin with any digits. Issued numbers begin with those of a region or an office.
	regional := ofPerson && 2 <= commonPrefix(numbers) && commonPrefix(numbers) <= 3 &&
		most(func(p *part) bool {
			return allDigits(p.text) && (len(p.text) == phoneDigits || len(p.text) == phoneDigits+1)
		})
	keyed := s.ownID || regional || dialled && s.fieldKinds&Address != 0 && logins.Mentions(s.fields)
	switch {
	case kinds == 0, !keyed && !grouped,
		most(func(p *part) bool { return strings.Contains(p.compact, "000") }): // a padded counter, or an amount
		return nil
	case !isDigit(typical.compact[0]) && shareWhere(numbers, sameLengthAs(typical)) < mostPass: // Q42, Q3006389
		return nil
	case dialled && s.ownID: // Those who make up telephone numbers often count.
	case isSequence(numbers, s.weight), len(typical.text) <= shortDigits && commonPrefix(numbers) >= 2:
		return nil
	}
	return matchIf(kinds, numbers, hinted,
		"they are long numbers of people who have a name or another id, though they fit no known scheme")
}

// isLongNumber reports whether a part is a number, perhaps with a letter or two, that nothing else explains.
func isLongNumber(p *part) bool {
	const fewestDigits, mostDigits, mostLetters = 7, 19, 2
	text := phoneForms().extension.ReplaceAllString(p.text, "")
	digits := countDigits(text)
	return fewestDigits <= digits && digits <= mostDigits && len(compact(text))-digits <= mostLetters &&
		!notIssued().MatchString(text) && !isDate(text) && len(p.labels) == 0
}

func sameLengthAs(one *part) func(*part) bool {
	return func(p *part) bool { return len(p.text) == len(one.text) }
}

// kindsOfNumber returns what a person's number may be, by its length and by what the documents lack.
func (s *subcolumn) kindsOfNumber(p *part) Kinds {
	const longestPhone, cardDigits = 14, 16
	switch digits := countDigits(p.text); {
	case digits == cardDigits && allDigits(p.compact):
		return Card | GovernmentID
	case digits > longestPhone && allDigits(p.text): // as a Snowflake id is
		return 0
	case s.fieldKinds&Phone == 0 && isDigit(p.compact[0]):
		return Phone | GovernmentID
	}
	return GovernmentID
}

// inventedCards finds card numbers that fail their check, in documents that have the rest of a card or another id.
func (s *subcolumn) inventedCards() []match {
	const fewestDigits, mostDigits = 13, 19
	numbers := where(s.parts, func(p *part) bool {
		return allDigits(p.compact) && fewestDigits <= len(p.compact) && len(p.compact) <= mostDigits
	})
	switch {
	case s.fieldKinds&Card != 0, share(numbers, s.parts) < mostPass, areTimes(numbers):
		return nil
	case lexicon.List(" cvv cvc ").Mentions(s.fields):
		return matchIf(Card, numbers, hinted, "they are as long as card numbers, beside a card's security code")
	case s.ownID && beginAsCards(numbers):
		return matchIf(Card, numbers, hinted, "they begin as card numbers do, in documents that have another id")
	}
	return nil
}

// beginAsCards reports whether the numbers are like those of Visa and Mastercard, and of more than one bank.
func beginAsCards(numbers []*part) bool {
	const fewest, digits = 8, 16
	isLikeCard := func(p *part) bool { return len(p.compact) == digits && "4" <= p.compact && p.compact < "56" }
	return len(numbers) >= fewest && shareWhere(numbers, isLikeCard) == 1 &&
		distinct(numbers, func(p *part) string { return p.compact[:2] }) >= 4
}

// arePostcodes reports whether the parts mix five digits with nine, as ZIP codes do.
func (s *subcolumn) arePostcodes() bool {
	ofLength := func(n int) float64 {
		return shareWhere(s.parts, func(p *part) bool { return len(p.compact) == n && allDigits(p.compact) })
	}
	return towns.Mentions(s.fields) && ofLength(5) > 0 && ofLength(5)+ofLength(9) == 1
}
