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
	if t, ok := parseShortDate(text, "1/2/06", "2/1/06", "2-Jan-06", "2 Jan 06", "02Jan06"); ok {
		return t, true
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

// parseShortDate reads a date whose year has two digits, and is in the past.
func parseShortDate(text string, layouts ...string) (time.Time, bool) {
	if len(text) < len("1/2/06") || len(text) > len("31-Dec-99") || !isDigit(text[0]) || allDigits(text) {
		return time.Time{}, false
	}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			const latest = 2035
			return t.AddDate(-100*(t.Year()/latest), 0, 0), true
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

const whyBirthDates = "they hold dates that are spread over the years, as birth dates are"

// birthDates finds unlabelled pieces of ids that are spread as people's ages are, in a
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
	otherDate := s.fieldKinds&BirthDate != 0 || lacksStart || isLater || fitOfAges(dates, rows) < 0 ||
		slices.ContainsFunc(dates[0].labels, func(l label) bool {
			return lexicon.List(" hire hired join joined start since founded issued ").Mentions(l.words)
		})
	if s.about(BirthDate) && spread > 0 || aged && !otherDate && (s.people || besidePerson) {
		return matchIf(BirthDate, dates, 3*labelled, whyBirthDates)
	}
	return nil
}

const (
	ofWorkers  lexicon.List = " employee staff salary "
	ofChildren lexicon.List = " student pupil child children kid patient learner alumno aluno estudiante eleve siswa "
)

// latestBirths returns the latest median year that is taken for births, given the years that most of them span.
func (s *subcolumn) latestBirths(spread int) int {
	const lifetime = 25
	switch {
	case ofWorkers.Mentions(s.collection), ofWorkers.Mentions(s.fields):
		return 2002
	case ofChildren.Mentions(s.collection), spread >= lifetime:
		return 2015
	}
	return 2008
}

// fitOfAges is 1 if the documents have ages that fit the dates as births, -1 if those do not, and 0 with no ages.
// If they fit, each year and age add up to about the year in which the data was taken.
func fitOfAges(dates []*part, rows []row) int {
	const ages lexicon.List = " age edad idade alter eta wiek umur usia "
	var sums []int
	for _, p := range dates {
		born, _ := dayOf(p.text)
		for _, f := range rows[p.row].fields {
			if age, err := strconv.Atoi(f.text); err == nil && ages.Ends(lexicon.Words(f.path)) {
				sums = append(sums, born.Year()+age)
			}
		}
	}
	slices.Sort(sums)
	const widest = 2
	switch {
	case len(sums) == 0:
		return 0
	case sums[len(sums)*3/4]-sums[len(sums)/4] > widest:
		return -1
	}
	return 1
}

// dayOf is like parseDate, but also takes the day of a timestamp, and spellings that could be versions or codes.
func dayOf(text string) (time.Time, bool) {
	text = strings.Trim(text, `'"`)
	if strings.Contains(text, ":") {
		if m := patterns().timestamp.FindStringSubmatch(text); m != nil {
			text = m[1]
		}
	}
	if t, ok := parseShortDate(text, "02.01.06", "02-01-06", "01-02-06"); ok {
		return t, true
	}
	return parseDate(text)
}
