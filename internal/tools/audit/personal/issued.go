package personal

import "slices"

// issuedNumbers finds the numbers that follow no known rules, by where they are. A person who has a name and
// an id in other fields is keyed by something from outside, and a long number that is no counter and no time
// is then a telephone's or a document's.
func (s *subcolumn) issuedNumbers() []match {
	if s.depth > 0 || !s.people || !s.ownID || !s.named() {
		return nil
	}
	const fewest, fewestDigits, mostDigits, mostLetters = 10, 7, 13, 2
	numbers := where(s.parts, func(p *part) bool {
		digits := countDigits(p.compact)
		isDecimal := len(p.text) == digits+1 && slices.Contains([]byte(p.text), '.')
		return fewestDigits <= digits && digits <= mostDigits && len(p.compact)-digits <= mostLetters &&
			!isDecimal && !isDate(p.text) && len(p.labels) == 0
	})
	if len(numbers) < fewest || float64(len(numbers)) < mostPass*float64(s.rows) ||
		isSequence(numbers, s.weight) || areTimes(numbers) {
		return nil
	}
	kinds := GovernmentID
	if s.fieldKinds&Phone == 0 && allDigits(numbers[0].compact) {
		kinds |= Phone
	}
	return matchIf(kinds, numbers, hinted,
		"they are long, scattered numbers of people who have a name and another id, though they fit no known scheme")
}
