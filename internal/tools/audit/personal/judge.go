package personal

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A match says that some parts are personal.
type match struct {
	kinds    Kinds
	hits     []*part
	why      string
	strength float64 // of two matches on the same text, the stronger stands
	// byLikeness is set if any one of the hits could be chance.
	byLikeness bool
}

// The strengths of matches. One that rests on rules that random values break
// adds its significance, up to certain.
const (
	hinted   = 0    // the collection's name tips the balance
	written  = 100  // the values are written as nothing else is
	certain  = 900  // the limit of a significance
	labelled = 1000 // the data says so itself
)

// judge returns the matches that stand on the ids of rows.
func judge(in profile, rows []row) []match {
	fields := make([][]string, len(rows))
	for i, r := range rows {
		for _, f := range r.fields {
			fields[i] = append(fields[i], compact(f.text))
		}
	}
	subcolumns := splitIDs(in, rows)
	if len(subcolumns) == 0 || subcolumns[0].arePostcodes() {
		return nil
	}
	names := labelCache{}
	var matches []match
	var plain []*plainColumn
	for _, s := range subcolumns {
		names.labelParts(s, rows, fields)
		found := slices.Concat(s.byLabel(), s.emails(rows), s.ips(), s.packedIPs(rows), s.formats(), s.phones(),
			s.birthDatesFromFields(rows, names), s.hashes(rows))
		rest := s
		if c := s.plainColumn(); c != nil {
			plain, rest = append(plain, c), c.outliers()
		}
		likenesses := byLikeness(slices.Concat(rest.streets(), rest.names(), rest.namesFromFields(rows, names)))
		matches = append(matches, s.noteEncoding(slices.Concat(found, likenesses))...)
	}
	areDates := len(plain) > 0 && plain[0].form == dateForm && !in.about(BirthDate)
	if !areDates && !subcolumns[0].areLinks() { // A date in a link picks a page.
		for _, s := range subcolumns {
			matches = append(matches, s.noteEncoding(s.birthDates(rows, matches))...)
		}
	}
	isProse := subcolumns[0].isProse()
	matches = slices.DeleteFunc(matches, func(m match) bool {
		return isProse && m.kinds != Email && 3*len(m.hits) < len(rows) || m.isCoincidence(rows)
	})
	for _, c := range plain {
		if c.areAddresses() { // Their pieces are addresses too, but only the model asks whose.
			matches = slices.DeleteFunc(matches, func(m match) bool { return m.byLikeness && m.kinds == Address })
		}
		if !c.isExplained(matches) {
			matches = append(matches, c.judge(rows, names)...)
		}
	}
	return dropOverlaps(matches)
}

// isCoincidence reports whether a match rests on a likeness that only a few ids of their shape have.
// Among many codes or slugs, some spell a name or a street.
func (m match) isCoincidence(rows []row) bool {
	if !m.byLikeness {
		return false
	}
	shapes, peers := map[shape]bool{}, 0
	for _, p := range m.hits {
		shapes[rows[p.row].shape] = true
	}
	for _, r := range rows {
		if shapes[r.shape] {
			peers++
		}
	}
	return 4*len(m.hits) < peers
}

// byLikeness marks matches that prove nothing one by one.
func byLikeness(matches []match) []match {
	for i := range matches {
		matches[i].byLikeness = true
	}
	return matches
}

// arePostcodes reports whether the parts mix five digits with nine, as ZIP codes do.
func (s *subcolumn) arePostcodes() bool {
	ofLength := func(n int) float64 {
		return shareWhere(s.parts, func(p *part) bool { return len(p.compact) == n && allDigits(p.compact) })
	}
	return towns.Mentions(s.fields) && ofLength(5) > 0 && ofLength(5)+ofLength(9) == 1
}

func (s *subcolumn) areLinks() bool {
	return shareWhere(s.parts, func(p *part) bool { return strings.Contains(p.text, "://") }) > 0.5
}

// isProse reports whether most parts are phrases or URLs. Those mention streets, names and numbers now and then.
func (s *subcolumn) isProse() bool {
	return shareWhere(s.parts, func(p *part) bool {
		isPhrase := strings.Contains(p.text, " ") && 2*countDigits(p.text) < len(p.compact)
		return isPhrase || strings.Contains(p.text, "://")
	}) > 0.5
}

// noteEncoding adds to each match's reason how its parts were encoded.
func (s *subcolumn) noteEncoding(matches []match) []match {
	if s.encoding != "" {
		for i := range matches {
			matches[i].why += ", once decoded from " + s.encoding
		}
	}
	return matches
}

// dropOverlaps drops the matches on text that stronger ones explain, such as the name
// inside an e-mail address, and joins those that give the same reason.
func dropOverlaps(matches []match) (standing []match) {
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.strength, a.strength) })
	taken := map[int][]string{}
	for _, c := range matches {
		fresh := where(c.hits, func(p *part) bool {
			return !slices.ContainsFunc(taken[p.row], func(text string) bool {
				return strings.Contains(text, p.compact) ||
					len(p.compact) < len(text)+4 && strings.Contains(p.compact, text)
			})
		})
		if share(fresh, c.hits) < 0.25 {
			continue
		}
		for _, p := range fresh {
			taken[p.row] = append(taken[p.row], p.compact)
		}
		if i := slices.IndexFunc(standing, func(other match) bool { return other.why == c.why }); i >= 0 {
			standing[i].hits = append(standing[i].hits, fresh...)
		} else {
			c.hits = fresh
			standing = append(standing, c)
		}
	}
	return standing
}

// matchIf returns a match, unless it has no hits.
func matchIf(kinds Kinds, hits []*part, strength float64, format string, args ...any) []match {
	if len(hits) == 0 {
		return nil
	}
	return []match{{kinds: kinds, hits: hits, why: fmt.Sprintf(format, args...), strength: strength}}
}

// significance returns how unlikely it is that hits of n values pass a test that
// each passes by chance: minus the decimal logarithm of Chernoff's bound.
func significance(hits, n int, chance float64) float64 {
	rate := float64(hits) / float64(n)
	if rate <= chance {
		return 0
	}
	divergence := rate * math.Log10(rate/chance)
	if hits < n {
		divergence += (1 - rate) * math.Log10((1-rate)/(1-chance))
	}
	return min(float64(n)*divergence, certain)
}
