package calendar

import (
	"regexp"
	"strings"
	"sync"
	"time"
)

// The notations of dates and times. Each letter stands for a pattern that sets
// a part; a space is any run of separators, and the rest is a regular expression.
var notations = [...]string{
	`Y-M-D`, `E-M-D`, `Y/M/D/?`, `Y-M`, `y-M-D`, `M/D/y`, `D[.-]M[.-]Y`, `Y\.M\.D`, `Y:m:d`, `Ymd`, `Y-?Wv(?:-?u)?`,
	`N DO y`, `N DO`, `N DO H:I:S`, `DO N y`, `DO N`, `Y N DO`, `N Y`, `Y N`, `D/N/Y:`, `Y`,
	`T?H:I(?::S(?:\.F)?)?`, `T?H\.I\.S`, `TH`, `T?hi(?:s(?:\.F)?)?`, `H(?::I(?::S(?:\.F)?)?)?\s*P`, `@U(?:\.F)?`,
}

func expand(symbol rune) string {
	switch symbol {
	case ' ':
		return `[\s.,-]*`
	case 'Y':
		return `(?P<year>\d{4})`
	case 'E':
		return `(?P<year>[+-]\d{4,8})`
	case 'y':
		return `(?P<year>\d{1,4})\b`
	case 'M':
		return `(?P<month>1[0-2]|0?\d)`
	case 'm':
		return `(?P<month>1[0-2]|0\d)`
	case 'N':
		return `(?P<name>(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)`
	case 'D':
		return `(?P<day>3[01]|[0-2]?\d)`
	case 'd':
		return `(?P<day>3[01]|[0-2]\d)`
	case 'O':
		return `(?:st|nd|rd|th)?\b`
	case 'v':
		return `(?P<week>\d\d)`
	case 'u':
		return `(?P<day>[1-7])`
	case 'H':
		return `(?P<hour>2[0-4]|[01]?\d)`
	case 'h':
		return `(?P<hour>2[0-4]|[01]\d)`
	case 'I':
		return `(?P<minute>[0-5]?\d)`
	case 'i':
		return `(?P<minute>[0-5]\d)`
	case 'S':
		return `(?P<second>60|[0-5]?\d)`
	case 's':
		return `(?P<second>60|[0-5]\d)`
	case 'F':
		return `(?P<fraction>\d+)`
	case 'P':
		return `(?P<half>[ap])\.?m\b\.?`
	case 'U':
		return `(?P<unix>\d{1,15})`
	}
	return string(symbol)
}

var patterns = sync.OnceValue(func() (compiled [len(notations)]*regexp.Regexp) {
	for i, notation := range notations {
		var sb strings.Builder
		escaped := false
		for _, symbol := range notation {
			if escaped {
				sb.WriteRune(symbol)
			} else {
				sb.WriteString(expand(symbol))
			}
			escaped = symbol == '\\'
		}
		compiled[i] = regexp.MustCompile(`(?i)^` + sb.String())
	}
	return compiled
})

// Parse reads a date in any of the usual notations, with an optional time of
// day, name of the day and zone, in any order. Without a zone it is in z.
func (z Zone) Parse(text string) (int64, error) {
	if t, err := time.Parse(time.RFC3339, text); err == nil && z.IsUTC() && !strings.Contains(text, ",") {
		return t.UnixMilli(), nil
	}
	r := reading{text: text}
	if text == "" {
		return 0, r.fail("Empty string")
	}
	for {
		if r.at += len(span(r.rest(), " \t\n,.()\x00", len(text))); r.at == len(text) {
			return r.instant(z)
		}
		if err := r.readItem(); err != nil {
			return 0, err
		}
	}
}

// readItem reads the longest notation that fits, or else a day's name or a zone.
func (r *reading) readItem() error {
	var best *regexp.Regexp
	longest := []string{""}
	for _, pattern := range patterns() {
		if groups := pattern.FindStringSubmatch(r.rest()); groups != nil && len(groups[0]) > len(longest[0]) {
			best, longest = pattern, groups
		}
	}
	word := span(r.rest(), letters, len(r.text))
	switch day, isDay := ParseWeekday(word); {
	case best != nil:
		return r.take(best.SubexpNames(), longest)
	case isDay && r.weekday == nil:
		r.weekday = &day
		r.at += len(word)
		return nil
	case word != "" || span(r.rest(), "+-", 1) != "":
		return r.readZone()
	}
	return r.fail("Unexpected character")
}

// take sets the parts that a notation matched.
func (r *reading) take(names, groups []string) error {
	for i, text := range groups {
		if i == 0 || text == "" {
			continue
		}
		if problem := r.set(names[i], text); problem != "" {
			return r.fail(problem)
		}
	}
	if r.hasYear && r.hasMonth && !r.hasDay {
		r.Day, r.hasDay = 1, true
	}
	r.at += len(groups[0])
	return nil
}

func (r *reading) set(part, text string) (problem string) {
	n := atoi(text)
	switch part {
	case "year":
		if len(text) < 4 && n < 100 {
			n = 1970 + (n+30)%100
		}
		return setOnce(&r.Year, &r.hasYear, n, "date")
	case "name":
		month, ok := monthNamed(text)
		if !ok {
			return "A textual month could not be found"
		}
		return setOnce(&r.Month, &r.hasMonth, month, "date")
	case "month", "week":
		r.ISO = part == "week"
		return setOnce(&r.Month, &r.hasMonth, n, "date")
	case "day":
		return setOnce(&r.Day, &r.hasDay, n, "date")
	case "hour":
		return setOnce(&r.Hour, &r.hasTime, n, "time")
	case "minute":
		r.Minute = n
	case "second":
		r.Second = n
	case "fraction":
		r.Millisecond = fraction(text)
	case "half":
		if r.Hour < 1 || r.Hour > 12 {
			return "Unexpected character"
		}
		if r.Hour %= 12; strings.EqualFold(text, "p") {
			r.Hour += 12
		}
	case "unix":
		if r.hasYear {
			return "Double date specification"
		}
		r.Parts, r.zone = UTC().PartsAt(int64(n)*1000, false), new(UTC())
		r.hasYear, r.hasMonth, r.hasDay, r.hasTime = true, true, true, true
	}
	return ""
}

func setOnce(part *int, has *bool, n int, kind string) (problem string) {
	if *has {
		return "Double " + kind + " specification"
	}
	*part, *has = n, true
	return ""
}
