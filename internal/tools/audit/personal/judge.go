package personal

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A claim says that some parts are personal.
type claim struct {
	kinds    Kinds
	hits     []*part
	why      string
	strength float64 // of two claims on the same text, the stronger stands
}

// The strengths of claims. One that rests on rules that random values break
// adds its surprise, up to certain.
const (
	hinted   = 0    // the collection's name tips the balance
	written  = 100  // the values are written as nothing else is
	certain  = 900  // the limit of a surprise
	labelled = 1000 // the data says so itself
)

// judge returns the claims that stand on the ids of rows.
func judge(in setting, rows []row) []claim {
	fields := make([][]string, len(rows))
	for i, r := range rows {
		for _, f := range r.fields {
			fields[i] = append(fields[i], compact(f.text))
		}
	}
	var claims []claim
	names := labeller{}
	slots := cut(in, rows)
	for _, s := range slots {
		names.labelParts(s, rows, fields)
		found := slices.Concat(s.byLabel(), s.emails(), s.ips(), s.packedIPs(rows), s.formats(), s.phones(), s.streets(),
			s.names(), s.namesFromFields(rows, names), s.birthDatesFromFields(rows, names), s.hashes(rows))
		claims = append(claims, s.locate(found)...)
	}
	for _, s := range slots {
		claims = append(claims, s.locate(s.birthDates(claims))...)
	}
	return settle(claims)
}

// locate adds to each claim's reason how its parts were hidden.
func (s *slot) locate(claims []claim) []claim {
	if s.encoding != "" {
		for i := range claims {
			claims[i].why += ", once decoded from " + s.encoding
		}
	}
	return claims
}

// settle drops the claims on text that stronger ones explain, such as the name
// inside an e-mail address, and joins those that give the same reason.
func settle(claims []claim) (standing []claim) {
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(b.strength, a.strength) })
	taken := map[int][]string{}
	for _, c := range claims {
		fresh := where(c.hits, func(p *part) bool {
			return !slices.ContainsFunc(taken[p.row], func(text string) bool {
				return strings.Contains(text, p.compact) || len(p.compact) < len(text)+4 && strings.Contains(p.compact, text)
			})
		})
		if share(fresh, c.hits) < 0.25 {
			continue
		}
		for _, p := range fresh {
			taken[p.row] = append(taken[p.row], p.compact)
		}
		if i := slices.IndexFunc(standing, func(other claim) bool { return other.why == c.why }); i >= 0 {
			standing[i].hits = append(standing[i].hits, fresh...)
		} else {
			c.hits = fresh
			standing = append(standing, c)
		}
	}
	return standing
}

// claimIf makes a claim, unless it would be about nothing.
func claimIf(kinds Kinds, hits []*part, strength float64, format string, args ...any) []claim {
	if len(hits) == 0 {
		return nil
	}
	return []claim{{kinds, hits, fmt.Sprintf(format, args...), strength}}
}

// surprise returns how unlikely it is that hits of n values pass a test that
// each passes by chance: minus the decimal logarithm of Chernoff's bound.
func surprise(hits, n int, chance float64) float64 {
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
