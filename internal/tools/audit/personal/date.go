package personal

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dozen/dozen/internal/tools/lib/lexicon"
	"github.com/dozen/dozen/internal/tools/lib/period"
)

func parseDate(text string) (time.Time, bool) {
	if day, _, ok := strings.Cut(text, "T00:00"); ok {
		text = day
	}
	const day = 24 * 60 * 60 * 1000
	if ms, err := strconv.ParseInt(text, 10, 64); err == nil && len(text) >= 11 && len(text) <= 13 && ms%day == 0 {
		return time.UnixMilli(ms).UTC(), true
	}
	if strings.Count(text, "/") == 2 && len(text) <= len("12/31/99") { // A year of two digits is in the past.
		for _, layout := range [...]string{"1/2/06", "2/1/06"} {
			if t, err := time.Parse(layout, text); err == nil {
				const latest = 2035
				return t.AddDate(-100*(t.Year()/latest), 0, 0), true
			}
		}
	}
	if digits := countDigits(text); digits < 5 || digits > 8 || len(text) > 18 {
		return time.Time{}, false
	}
	earliest := 1800
	if allDigits(text) { // Other numbers begin with 18 too.
		earliest = 1900
	}
	for _, style := range [...]period.Style{period.MonthFirst, period.DayFirst} {
		d, err := period.ParseDate(text, style)
		if err == nil && !d.HasClock && d.Year() >= earliest && d.Year() < 2100 {
			return d.Time, true
		}
	}
	return time.Time{}, false
}

func isDate(text string) bool {
	_, ok := parseDate(text)
	return ok
}

// birthDatesFromFields finds parts that spell the birth date in a field of their document.
func (s *subcolumn) birthDatesFromFields(rows []row, names labelCache) []match {
	hits := where(s.parts, func(p *part) bool {
		return !isOpaque(p.text) && slices.ContainsFunc(rows[p.row].fields, func(f leaf) bool {
			if names.label("", f.path).kinds != BirthDate {
				return false
			}
			born, ok := parseDate(f.text)
			spelled := func(layout string) bool { return strings.Contains(p.compact, born.Format(layout)) }
			layouts := []string{"060102", "020106", "010206", "02012006", "01022006"}
			return ok && (slices.ContainsFunc(layouts, spelled) ||
				p.text == strconv.FormatInt(born.Unix(), 10) || p.text == strconv.FormatInt(born.UnixMilli(), 10))
		})
	})
	if share(hits, s.parts) < 0.5 {
		return nil
	}
	return matchIf(BirthDate, hits, hinted+1, "they hold the birth date from a field of their document")
}

// birthDates finds unlabelled dates that are spread as people's ages are, in a
// collection of people or in ids that hold something else about a person.
func (s *subcolumn) birthDates(rows []row, others []match) []match {
	var years []int
	dates := where(s.parts, func(p *part) bool {
		t, ok := parseDate(p.text)
		if ok {
			years = append(years, t.Year())
		}
		return ok
	})
	if len(dates) < 3 || share(dates, peersOf(dates, s.parts)) < mostPass {
		return nil
	}
	slices.Sort(years)
	// Records of events are recent, or cover a few years; births are neither.
	const narrowestSpread, generation = 5, 15
	median, spread := years[len(years)/2], years[len(years)*9/10]-years[len(years)/10]
	aged := (spread >= narrowestSpread || s.personal && spread > 0) && // Pupils are all of an age.
		median <= s.latestBirths(spread)
	besidePerson := slices.ContainsFunc(others, func(c match) bool { return share(c.hits, dates) >= 0.5 })
	// A birth comes before a person's other dates, and a period that has an end has a start.
	lacksStart := lexicon.List(" todate enddate until ").Mentions(s.fields) &&
		!lexicon.List(" from start begin since hire ").Mentions(s.fields)
	isLater := s.earliest > 0 && s.earliest+generation <= median
	otherDate := s.fieldKinds&BirthDate != 0 || lacksStart || isLater || beliesAges(dates, rows) ||
		slices.ContainsFunc(dates[0].labels, func(l label) bool {
			return lexicon.List(" hire hired join joined start since founded issued ").Mentions(l.words)
		})
	if s.about(BirthDate) && spread > 0 || aged && !otherDate && (s.people || besidePerson) {
		return matchIf(BirthDate, dates, 3*labelled,
			"they hold dates that are spread over the years, as birth dates are")
	}
	return nil
}

// latestBirths returns the latest median year that is taken for births, given the years that most of them span.
func (s *subcolumn) latestBirths(spread int) int {
	const (
		ofWorkers  lexicon.List = " employee staff salary "
		ofChildren lexicon.List = " student pupil child children kid patient "
	)
	const lifetime = 25
	switch {
	case ofWorkers.Mentions(s.collection), ofWorkers.Mentions(s.fields):
		return 2002
	case ofChildren.Mentions(s.collection), spread >= lifetime:
		return 2015
	}
	return 2008
}

// beliesAges reports whether the documents have ages that do not fit the dates as births.
// If they did, each year and age would add up to about the year in which the data was taken.
func beliesAges(dates []*part, rows []row) bool {
	const ages lexicon.List = " age edad idade alter eta wiek umur usia "
	var sums []int
	for _, p := range dates {
		born, _ := parseDate(p.text)
		for _, f := range rows[p.row].fields {
			if age, err := strconv.Atoi(f.text); err == nil && ages.Has(strings.ToLower(f.path)) {
				sums = append(sums, born.Year()+age)
			}
		}
	}
	slices.Sort(sums)
	const widest = 4
	return len(sums) > 0 && sums[len(sums)*3/4]-sums[len(sums)/4] > widest
}
