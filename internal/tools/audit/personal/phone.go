package personal

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

// numberingPlans holds what libphonenumber knows of each region, a line each:
// region, calling code, trunk prefix, and the patterns of its mobile and fixed
// numbers. The library itself would add 12 ms to every start of the program, so
// only a test links it, to keep this table equal to its own.
//
//go:embed data/phones.tsv
var numberingPlans string

// A plan is one region's way of numbering telephones.
type plan struct {
	region, callingCode, trunk string
	mobile, fixed              func() *regexp.Regexp
}

var plans = sync.OnceValue(func() map[string][]plan {
	lazily := func(pattern string) func() *regexp.Regexp {
		return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) })
	}
	byCode := map[string][]plan{}
	for line := range strings.Lines(numberingPlans) {
		f := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		byCode[f[1]] = append(byCode[f[1]], plan{f[0], f[1], f[2], lazily(f[3]), lazily(f[4])})
	}
	return byCode
})

func (p plan) issues(national string) bool {
	return p.issuesMobile(national) || p.fixed().MatchString(national)
}

func (p plan) issuesMobile(national string) bool { return p.mobile().MatchString(national) }

// isInternational reports whether digits are a calling code and a number that its region issues.
func isInternational(digits string, issues func(plan, string) bool) bool {
	for n := 1; n <= 3 && n < len(digits); n++ {
		for _, p := range plans()[digits[:n]] {
			if issues(p, digits[n:]) || p.trunk != "" && issues(p, strings.TrimPrefix(digits[n:], p.trunk)) {
				return true
			}
		}
	}
	return false
}

// populousCodes are the calling codes whose plans are tried on numbers that
// carry none. With every small region's plan, any number would be valid somewhere.
const populousCodes = "1 7 20 27 30 31 32 33 34 36 39 40 41 43 44 45 46 47 48 49 51 52 54 55 56 57 60 61 62 " +
	"63 64 65 66 81 82 84 86 90 91 92 98 234 254 351 353 358 380 420 880 966 971 972"

const phoneHints lexicon.List = " call caller sms text otp dnc donotcall voicemail dialer optin optout contact lead " +
	"subscriber "

type phonePatterns struct{ dialled, coordinates, extension, northAmerican, grouped, trunked *regexp.Regexp }

var phoneForms = sync.OnceValue(func() phonePatterns {
	return phonePatterns{
		dialled:       regexp.MustCompile(`^\(?\+?\(?\d[\d ()./-]{5,22}\d$`),
		coordinates:   regexp.MustCompile(`^\+\d\d?\.\d+[ /-]+\d{1,3}\.\d+$`),
		extension:     regexp.MustCompile(`(?i),? ?(x|ext\.?|poste) ?\d{1,6}$`),
		northAmerican: regexp.MustCompile(`^(1[-. ]?)?(\([2-9]\d\d\) ?|[2-9]\d\d[-. ])\d{3}[-. ]\d{4}$`),
		grouped: regexp.MustCompile(`^((\d )?\(0?\d{2,4}\) ?\d{3,5}[- ]?(\d{3,4}|\d\d[- ]\d\d)|` +
			`0[1-9]([ .]\d\d){4}|0?[4-9]\d\d? \d\d\d? \d\d \d\d|` +
			`0?[6-9]\d{4} \d{5}|[2-9]\d( \d\d){3}|[1-9]\d-\d{3}-\d\d-\d\d)$`),
		trunked: regexp.MustCompile(`^0\d{1,4}[-/ ](\d{5,8}|\d{1,5}([- ]\d{2,5}){1,3})$`),
	}
})

// phones finds telephone numbers.
func (s *subcolumn) phones() []match {
	forms := phoneForms()
	var withPlus, others []*part
	for _, p := range s.parts {
		number := *p
		number.text = forms.extension.ReplaceAllString(p.text, "")
		number.compact = digitsOf(number.text)
		switch n := len(number.compact); {
		case n < 7 || n > 17 || !forms.dialled.MatchString(number.text) || isDate(p.text) ||
			forms.coordinates.MatchString(p.text):
		case strings.Contains(number.text, "+"):
			withPlus = append(withPlus, &number)
		default:
			others = append(others, &number)
		}
	}
	var matches []match
	// Made-up and mistyped numbers break the plans, but little else begins with a plus.
	numbers := where(withPlus, func(p *part) bool {
		return isInternational(p.compact, plan.issues) ||
			(len(p.compact) >= 10 || s.people) && len(p.compact) <= 15 && p.compact[0] != '0' &&
				strings.Count(p.text, ".") != 1
	})
	if share(numbers, withPlus) >= 0.5 {
		matches = matchIf(Phone, numbers, labelled, "they are telephone numbers with a calling code")
	}
	if len(others) == 0 || calledThings(others) ||
		areTimes(others) && !s.about(Phone) && (s.depth > 0 || !s.people || commonPrefix(others) >= 2) {
		return matches
	}
	if found := s.writtenPhones(others); found != nil {
		return append(matches, found...)
	}
	return append(matches, s.plannedPhones(others)...)
}

// writtenPhones finds numbers that are punctuated as only telephone numbers are.
func (s *subcolumn) writtenPhones(numbers []*part) []match {
	forms := phoneForms()
	padded := !s.people && isSequence(numbers, s.weight) // A counter's zeros are no trunk prefix.
	hits := where(numbers, func(p *part) bool {
		long := len(p.compact) >= 10 || len(p.compact) == 9 && (s.people || strings.Contains(p.text, " "))
		trunked := !padded && long && len(p.compact) <= 13 && forms.trunked.MatchString(p.text)
		local := s.people && len(p.text) == len("555-0100") && p.text[3] == '-' && p.text[0] >= '2'
		return trunked || local || forms.northAmerican.MatchString(p.text) || forms.grouped.MatchString(p.text)
	})
	// Part numbers and NHS numbers come in groups of 3, 3 and 4 too.
	bracketed := where(hits, func(p *part) bool { return strings.Contains(p.text, "(") })
	needed := 0.95
	if s.people {
		needed = 0.6
	}
	if len(bracketed) == 0 && (s.things || share(hits, peersOf(hits, numbers)) < needed) {
		return nil
	}
	return matchIf(Phone, hits, significant, "they are written as telephone numbers are")
}

// A reading is one way to take digits for a telephone number.
type reading struct {
	what  string
	valid func(digits string) bool
	// conclusive is set if a column that fits it is rarely anything else, even where the plan has few gaps.
	conclusive bool
}

func readings() []reading {
	const shortestInternational, shortestNational = 11, 8
	international := func(issues func(plan, string) bool) func(string) bool {
		return func(digits string) bool {
			digits = strings.TrimPrefix(digits, "00")
			return len(digits) >= shortestInternational && isInternational(digits, issues)
		}
	}
	list := []reading{{"with a calling code", international(plan.issuesMobile), true},
		{"with a calling code", international(plan.issues), false}}
	for code := range strings.FieldsSeq(populousCodes) {
		p := plans()[code][0]
		// Mobile numbers are often stored without their trunk prefix.
		list = append(list, reading{what: "in " + p.region, valid: func(digits string) bool {
			national := strings.TrimPrefix(digits, p.trunk)
			return len(national) >= shortestNational && p.issuesMobile(national)
		}}, reading{what: "in " + p.region, valid: func(digits string) bool {
			national, dialled := strings.CutPrefix(digits, p.trunk)
			// Italy keeps its zero, and nearly any digits may follow it.
			return dialled && len(national) >= shortestNational && national[0] != '0' && p.issues(national)
		}})
	}
	return list
}

// plannedPhones finds numbers that fit one numbering plan far better than chance would.
func (s *subcolumn) plannedPhones(numbers []*part) (best []match) {
	if len(numbers) < 2 || s.machines || isSequence(numbers, s.weight) {
		return nil
	}
	const forManyPlans = 1
	needed := significant + forManyPlans
	isPointedTo := s.people || s.about(Phone) || phoneHints.Mentions(s.collection)
	switch {
	case s.things && !looksDialled(numbers):
		needed *= 2
	case isPointedTo, share(numbers, s.parts) < 0.5 && !allDigits(numbers[0].text):
		needed = suggestive + forManyPlans
	}
	for _, r := range readings() {
		// A few values rule out most plans.
		const probes = 12
		if !slices.ContainsFunc(numbers[:min(len(numbers), probes)], func(p *part) bool { return r.valid(p.compact) }) {
			continue
		}
		hits := where(numbers, func(p *part) bool { return r.valid(p.compact) })
		if share(hits, numbers) < mostPass {
			continue
		}
		fixed := 1
		// Random numbers begin with any digit; these begin with several, but only those that the plan uses.
		if s.people && len(hits) == len(numbers) &&
			distinct(numbers, func(p *part) string { return p.compact[:1] }) >= 3 {
			fixed = 0
		}
		chance := chanceOf(numbers, fixed, r.valid)
		var odds float64
		// Counters can stay within a plan that has few gaps, however long they run.
		if chance < 0.5 || (isPointedTo || s.depth == 0) && !isNarrow(numbers) {
			odds = significance(len(hits), len(numbers), chance)
		}
		// A plan with few gaps surprises nobody, but a prefix or a name may speak for it.
		if share(hits, numbers) > 0.95 && len(hits) >= 10 && (r.conclusive || s.about(Phone) || looksDialled(hits)) {
			odds += significant + 2*forManyPlans
		}
		if odds > needed {
			needed = odds
			best = matchIf(Phone, hits, odds/2, "%.0f%% are valid telephone numbers %s, where chance gives %.0f%%",
				100*share(hits, numbers), r.what, 100*chance)
		}
	}
	return best
}

// looksDialled reports whether all the numbers have one leading zero, as a trunk
// prefix gives them, and are not just small numbers padded to one width.
func looksDialled(numbers []*part) bool {
	dialled := where(numbers, func(p *part) bool {
		return p.compact[0] == '0' && p.compact[1] != '0' && 10 <= len(p.compact) && len(p.compact) <= 12
	})
	return len(dialled) == len(numbers) && distinct(numbers, func(p *part) string { return p.compact[:5] }) >= 3
}
