package personal

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// Thresholds for believing a format.
const (
	mostPass    = 0.8 // real columns hold typing mistakes
	significant = 4.0 // a surprise of one in 10,000, since some fifty formats are tried
	suggestive  = 1.7 // one in 50, for a format that something else points to
)

// formats claims the parts that follow an issuer's rules.
func (s *slot) formats() (claims []claim) {
	codes := where(s.parts, func(p *part) bool {
		return countDigits(p.compact) >= 4 && 7 <= len(p.compact) && len(p.compact) <= 34 && !isOpaque(p.text)
	})
	if len(codes) == 0 || calledThings(codes) {
		return nil
	}
	for i := range catalog() {
		claims = append(claims, s.format(&catalog()[i], codes)...)
	}
	return claims
}

func (s *slot) format(f *format, codes []*part) []claim {
	hits := where(codes, func(p *part) bool {
		// A number has lost its leading zeros.
		return f.accepts(p.compact) || p.number && (f.accepts("0"+p.compact) || f.accepts("00"+p.compact))
	})
	if len(hits) == 0 {
		return nil
	}
	peers := peersOf(hits, s.parts)
	passing := share(hits, peers)
	if f.beside != nil && s.people && passing >= 0.5 {
		passing += share(where(peers, func(p *part) bool { return f.shapeRE.MatchString(p.compact) && f.beside(p.compact) }), peers)
	}
	hint := s.about(f.kinds) || f.hints.mentions(s.collection)
	isWritten := f.writtenRE != nil && share(where(hits, func(p *part) bool { return f.writtenRE.MatchString(p.text) }), hits) > 0.5
	if passing < mostPass || !isWritten && (isSequence(hits, s.weight) || areTimes(hits) && f.valid == nil) {
		return nil
	}
	chance := chanceOf(peers, f.accepts)
	odds := surprise(len(hits), len(peers), chance)
	strength := odds
	switch {
	case isWritten && (!s.things || !f.loose && odds >= suggestive) && (!f.loose || hint || s.people || passing > 0.95):
		strength += written
	case f.hintOnly:
		if !hint || s.things {
			return nil
		}
		return claimIf(f.kinds, hits, hinted, "they have the form of %s, and the collection's name says so", f.name)
	case f.loose:
		if !s.believesLoose(f, hits, hint, passing, odds) {
			return nil
		}
	case odds < significant && (odds < suggestive || !hint && !s.people && share(hits, s.parts) > 0.5), s.things && !hint:
		return nil
	}
	if f.lookalike != nil && f.lookalike(peers) {
		return nil
	}
	if hint {
		strength += significant
	}
	if f.valid == nil {
		return claimIf(f.kinds, hits, strength, "they have the form of %s", f.name)
	}
	return claimIf(f.kinds, hits, strength, "%.0f%% of those of their form are valid %s, where chance gives %.0f%%",
		100*share(hits, peers), f.name, 100*chance)
}

// believesLoose decides on a format that many other values meet too.
func (s *slot) believesLoose(f *format, hits []*part, hint bool, passing, odds float64) bool {
	switch {
	case s.things || passing < 0.98:
		return false
	case f.kinds == TaxID && !allDigits(hits[0].compact): // VAT numbers: several countries, or a hint
		return hint || s.people || distinct(hits, func(p *part) string { return p.compact[:2] }) >= 3 && odds >= significant
	}
	return s.about(f.kinds) && len(hits) >= 3 || (hint || s.people && f.hints == "") && odds >= suggestive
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
// all but their first character, and the start that they share, drawn at random.
func chanceOf(parts []*part, test func(string) bool) float64 {
	const trials, enoughToShare = 300, 8
	fixed := 1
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
	if numbers = slices.Compact(numbers); len(numbers) < fewest {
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

// areTimes reports whether the parts are Unix times of 2008 to 2033, in any
// unit, or begin with a date of this century.
func areTimes(parts []*part) bool {
	return share(where(parts, func(p *part) bool {
		digits := p.compact
		if len(digits) < 8 || !allDigits(digits) {
			return false
		}
		unix := allDigits(p.text) && len(digits)%3 == 1 && "12" <= digits[:2] && digits[:2] <= "19"
		return unix || strings.HasPrefix(digits, "20") && isDate(digits[:8])
	}), parts) > 0.95
}

// areISBNs tells ten-digit ISBNs from NHS numbers, which have the same check.
// An ISBN may end in X or have three hyphens, and an English one begins with 0 or 1.
func areISBNs(parts []*part) bool {
	english := where(parts, func(p *part) bool { return p.compact < "2" })
	return share(english, parts) > 0.6 || slices.ContainsFunc(parts, func(p *part) bool {
		return strings.HasSuffix(p.compact, "X") || strings.Count(p.text, "-") == 3
	})
}
