package personal

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// Thresholds for believing a format.
const (
	mostPass    = 0.8 // real columns hold typing mistakes
	significant = 4.0 // a significance of one in 10,000, since some fifty formats are tried
	suggestive  = 1.7 // one in 50, for a format that something else points to
)

// formats finds the parts that follow an issuer's rules.
func (s *subcolumn) formats() (matches []match) {
	codes := where(s.parts, func(p *part) bool {
		return countDigits(p.compact) >= 4 && 7 <= len(p.compact) && len(p.compact) <= 34 && !isOpaque(p.text) &&
			(allDigits(p.text) || !isDate(p.text))
	})
	if len(codes) == 0 {
		return nil
	}
	// An ISBN that has lost its leading zero passes the checks of some tax numbers.
	things := calledThings(codes) || lexicon.List(" book ").Ends(s.collection) && s.things && codes[0].number
	bodies := slices.ContainsFunc(codes[0].labels, func(l label) bool { return l.body })
	for i := range knownFormats() {
		if f := &knownFormats()[i]; !things || bodies && f.kinds == TaxID {
			matches = append(matches, s.format(f, codes)...)
		}
	}
	return matches
}

// A trial is how a subcolumn fared against a format.
type trial struct {
	hits, peers  []*part
	passing      float64 // the share of the peers that pass
	chance       float64 // that a random peer passes
	significance float64
	hinted       bool // the collection's name points to the format
	written      bool // the hits are punctuated in its way
}

func (s *subcolumn) format(f *format, codes []*part) []match {
	t, ok := s.try(f, codes)
	if !ok || f.lookalike != nil && f.lookalike(s.profile, t.peers) {
		return nil
	}
	strength := t.significance
	isMinority := len(t.hits) >= 2 && 4*len(t.hits) < s.rows && t.passing == 1 // They lie among the ids of things.
	switch {
	case t.written && (!s.things || isMinority || !f.loose && t.significance >= suggestive) &&
		(!f.loose || t.hinted || s.people || t.passing > 0.95):
		strength += written
	case f.hintOnly && t.hinted && !s.things && !s.keepsElsewhere(f.kinds) && !strings.Contains(t.hits[0].text, "."):
		return matchIf(f.kinds, t.hits, hinted, "they have the form of %s, and the collection's name says so", f.name)
	case f.hintOnly, f.loose && !s.acceptsLoose(f, t), !f.loose && !s.acceptsStrict(t):
		return nil
	}
	if t.hinted {
		strength += significant
	}
	if f.valid == nil {
		return matchIf(f.kinds, t.hits, strength, "they have the form of %s", f.name)
	}
	return matchIf(f.kinds, t.hits, strength, "%.0f%% of those of their form are valid %s, where chance gives %.0f%%",
		100*share(t.hits, t.peers), f.name, 100*t.chance)
}

// try tests the codes against a format. It gives up if too few pass, or if they are a counter or times.
func (s *subcolumn) try(f *format, codes []*part) (t trial, ok bool) {
	accepts := f.accepts
	if codes[0].number { // Numbers have lost their leading zeros.
		mostWhole := shareWhere(codes, func(p *part) bool { return f.accepts(p.compact) }) > 0.5
		accepts = func(text string) bool {
			return f.accepts(text) || (mostWhole || !f.loose) && f.accepts("0"+text) ||
				mostWhole && f.accepts("00"+text)
		}
	}
	t.hits = where(codes, func(p *part) bool { return accepts(p.compact) })
	if len(t.hits) == 0 {
		return t, false
	}
	t.peers = peersOf(t.hits, s.parts)
	t.passing = share(t.hits, t.peers)
	if f.beside != nil && s.people && t.passing >= 0.5 {
		t.passing += shareWhere(t.peers, func(p *part) bool {
			return f.shapeRE.MatchString(p.compact) && f.beside(p.compact)
		})
	}
	t.hinted = s.about(f.kinds) || f.hints.Mentions(s.collection)
	t.written = f.writtenRE != nil &&
		shareWhere(t.hits, func(p *part) bool { return f.writtenRE.MatchString(p.text) }) > 0.5
	// Punctuation outweighs a sequence, unless the rules are loose and nothing speaks of people.
	trusted := t.written && (!f.loose || t.hinted || s.people)
	if t.passing < mostPass || !trusted && (isSequence(t.hits, s.weight) || f.valid == nil && areTimes(t.hits)) {
		return t, false
	}
	fixed := 1
	if f.loose { // Such rules are mostly about the first digits.
		fixed = 0
	}
	t.chance = chanceOf(t.peers, fixed, accepts)
	t.significance = significance(len(t.hits), len(t.peers), t.chance)
	return t, true
}

// areMostNumbers reports whether the hits are most of the subcolumn's long numbers, and not
// a few that chance picked from numbers of all sorts.
func (s *subcolumn) areMostNumbers(hits []*part) bool {
	numbers := where(s.parts, func(p *part) bool { return len(p.compact) >= 6 && allDigits(p.compact) })
	return share(hits, numbers) >= mostPass
}

// acceptsStrict decides on a format whose rules few other values meet.
func (s *subcolumn) acceptsStrict(t trial) bool {
	// The numbers of things have Luhn's check digit too.
	passesLuhn := func(p *part) bool { return allDigits(p.compact) && luhn(p.compact) }
	if s.things && !t.hinted && shareWhere(t.hits, passesLuhn) > 0.9 {
		return false
	}
	// A few among ids of quite another kind are worth a lower bar.
	pointedTo := t.hinted || s.people || !s.things && s.depth <= 1 && len(s.parts) >= 10 && share(t.hits, s.parts) < 0.5
	return t.significance >= significant || t.significance >= suggestive && pointedTo && s.areMostNumbers(t.hits)
}

// acceptsLoose decides on a format that many other values meet too.
func (s *subcolumn) acceptsLoose(f *format, t trial) bool {
	switch {
	case s.things || t.passing < 0.98 || len(t.hits) < 3:
		return false
	case !allDigits(t.hits[0].compact): // Letters say more, if they vary.
		varied := distinct(t.hits, func(p *part) string { return p.compact[:2] }) >= 3
		return t.hinted || s.people || varied && t.significance >= significant
	}
	ofPeople := s.people && f.hints == "" && t.passing == 1 && !isNarrow(t.hits)
	return allDigits(t.hits[0].text) && s.areMostNumbers(t.hits) &&
		(s.about(f.kinds) || (t.hinted || ofPeople) && t.significance >= suggestive)
}

// peersOf returns the parts that are written like one of the hits: as long, give
// or take a digit, and with punctuation in the same places.
func peersOf(hits, all []*part) []*part {
	form := func(text string) string {
		return strings.Map(func(r rune) rune {
			if isAlphanumeric(r) {
				return 'x'
			}
			return r
		}, text)
	}
	all = where(all, func(p *part) bool { return !isOpaque(p.text) }) // An ObjectId is as long as some IBANs.
	forms := map[string]bool{}
	for _, p := range hits {
		forms[form(p.text)] = true
	}
	exact := where(all, func(p *part) bool { return forms[form(p.text)] })
	near := where(all, func(p *part) bool {
		f := form(p.text)
		return forms[f] || allDigits(p.text) && (forms[f+"x"] || forms[f[1:]])
	})
	// Of random numbers, a tenth are a digit shorter. Those are no column of their own.
	if share(exact, near) < 0.3 {
		return near
	}
	return exact
}

// chanceOf measures how often a test passes by chance: on the same values with
// all but their first fixed characters, and the start that they share, drawn at random.
func chanceOf(parts []*part, fixed int, test func(string) bool) float64 {
	const trials, enoughToShare = 300, 8
	if len(parts) >= enoughToShare {
		fixed = max(fixed, commonPrefix(parts))
	}
	random := rand.New(rand.NewPCG(3, 4))
	passed := 0
	for i := range trials {
		text := []byte(parts[i%len(parts)].compact)
		for j := fixed; j < len(text); j++ {
			if isDigit(text[j]) {
				text[j] = '0' + byte(random.IntN(10))
			} else {
				text[j] = 'A' + byte(random.IntN(26))
			}
		}
		if test(string(text)) {
			passed++
		}
	}
	return float64(passed+1) / (trials + 1)
}

func commonPrefix(parts []*part) int {
	prefix := parts[0].compact
	for _, p := range parts {
		for !strings.HasPrefix(p.compact, prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return len(prefix)
}

// isSequence reports whether the numbers in the parts lie as close as a counter's
// do, even one with gaps or a check digit. Each part stands for weight ids.
func isSequence(parts []*part, weight float64) bool {
	const fewest, widestStep = 5, 50
	var numbers []uint64
	for _, p := range parts {
		digits := digitsOf(p.compact)
		if n, err := strconv.ParseUint(digits[max(0, len(digits)-18):], 10, 64); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	if len(numbers) < fewest {
		return false
	}
	gaps := make([]uint64, len(numbers)-1)
	for i := range gaps {
		gaps[i] = numbers[i+1] - numbers[i]
	}
	slices.Sort(gaps)
	// Millions of real numbers are dense too, but they spread over their whole range.
	narrow := numbers[len(numbers)-1]-numbers[0] < numbers[len(numbers)-1]/10
	if !narrow {
		weight = 1
	}
	return float64(gaps[len(gaps)/2]) <= widestStep*weight
}

// isNarrow reports whether most of the numbers lie within a few hundredths of each other, as a counter's do.
func isNarrow(parts []*part) bool {
	numbers := numbersOf(parts)
	return quantile(numbers, 0.1) > 0.94*quantile(numbers, 0.9)
}

// numbersOf returns the digits of each part as a number, or 0 if it has none.
func numbersOf(parts []*part) []float64 {
	numbers := make([]float64, len(parts))
	for i, p := range parts {
		numbers[i], _ = strconv.ParseFloat(digitsOf(p.compact), 64)
	}
	return numbers
}

// areTimes reports whether the parts are Unix times of 2008 to 2033, in any
// unit, or begin with a date of this century.
func areTimes(parts []*part) bool {
	return shareWhere(parts, func(p *part) bool {
		digits := p.compact
		if len(digits) < 8 || !allDigits(digits) {
			return false
		}
		unix := allDigits(p.text) && len(digits)%3 == 1 && "12" <= digits[:2] && digits[:2] <= "19"
		return unix || strings.HasPrefix(digits, "20") && isDate(digits[:8])
	}) > 0.95
}

// areISBNs tells ten-digit ISBNs from NHS numbers, which have the same check.
// An ISBN may end in X or have three hyphens, and an English one begins with 0 or 1.
func areISBNs(in profile, parts []*part) bool {
	const books lexicon.List = " book isbn library title author publisher edition "
	if books.Mentions(in.collection) || books.Mentions(in.fields) {
		return true
	}
	english := shareWhere(parts, func(p *part) bool { return p.compact < "2" })
	return english > 0.6 || slices.ContainsFunc(parts, func(p *part) bool {
		return strings.HasSuffix(p.compact, "X") || strings.Count(p.text, "-") == 3
	})
}

// areStoreCards tells gift cards and the like from payment cards, which have the same
// check. The collection calls them the cards of some thing, and one issuer made them all.
func areStoreCards(in profile, parts []*part) bool {
	const fewest, issuerDigits = 5, 6
	isCard := func(word string) bool { return strings.HasSuffix(strings.TrimSuffix(word, "s"), "card") }
	card := slices.IndexFunc(in.collection, isCard)
	return things.Mentions(in.collection[:card+1]) && len(parts) >= fewest && commonPrefix(parts) >= issuerDigits
}
