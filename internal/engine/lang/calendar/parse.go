package calendar

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

// The notations of dates and times. Each letter stands for a pattern that sets
// a part; a space is any run of separators, and the rest is a regular expression.
var notations = [...]string{
	`Y-M-D`, `E-M-D`, `Y/M/D/?`, `Y-M`, `y-M-D`, `M/D/y`, `D[.-]M[.-]Y`, `Y\.M\.D`, `Y:m:d`, `Ymd`, `Y-?Wv(?:-?u)?`,
	`N DO y`, `N DO`, `N DO H:I:S`, `DO N y`, `DO N`, `Y N DO`, `N Y`, `Y N`, `D/N/Y:`, `Y`,
	`T?H:I(?::S(?:\.F)?)?`, `T?H\.I\.S`, `TH`, `T?hi(?:s(?:\.F)?)?`, `H(?::I(?::S(?:\.F)?)?)?\s*P`, `@U(?:\.F)?`,
}

// symbols has the pattern for each letter of a notation. The first pair keeps \s from being taken for the letter.
var symbols = [...]string{
	`\s`, `\s`,
	" ", `[\s.,-]*`,
	"Y", `(?P<year>\d{4})`,
	"E", `(?P<year>[+-]\d{4,8})`,
	"y", `(?P<year>\d{1,4})\b`,
	"M", `(?P<month>1[0-2]|0?\d)`,
	"m", `(?P<month>1[0-2]|0\d)`,
	"N", `(?P<name>(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)`,
	"D", `(?P<day>3[01]|[0-2]?\d)`,
	"d", `(?P<day>3[01]|[0-2]\d)`,
	"O", `(?:st|nd|rd|th)?\b`,
	"v", `(?P<week>\d\d)`,
	"u", `(?P<day>[1-7])`,
	"H", `(?P<hour>2[0-4]|[01]?\d)`,
	"h", `(?P<hour>2[0-4]|[01]\d)`,
	"I", `(?P<minute>[0-5]?\d)`,
	"i", `(?P<minute>[0-5]\d)`,
	"S", `(?P<second>60|[0-5]?\d)`,
	"s", `(?P<second>60|[0-5]\d)`,
	"F", `(?P<fraction>\d+)`,
	"P", `(?P<half>[ap])\.?m\b\.?`,
	"U", `(?P<unix>\d{1,15})`,
}

var patterns = sync.OnceValue(func() (compiled []*regexp.Regexp) {
	expand := strings.NewReplacer(symbols[:]...)
	for _, notation := range notations {
		compiled = append(compiled, regexp.MustCompile(`(?i)^`+expand.Replace(notation)))
	}
	return compiled
})

// Parse reads a date in any of the usual notations, with an optional time of
// day, name of the day and zone, in any order. Without a zone it is in z.
//
// A list of layouts for time.Parse cannot do this. The recorded cases of
// $dateFromString combine the parts freely, and have ISO weeks and named zones.
func (z Zone) Parse(text string) (int64, error) {
	if t, err := time.Parse(time.RFC3339, text); err == nil && z.IsUTC() && !strings.Contains(text, ",") {
		return t.UnixMilli(), nil
	}
	p := dateParser{text: text}
	if text == "" {
		return 0, p.fail("Empty string")
	}
	for {
		p.at += len(span(p.rest(), " \t\n,.()\x00", len(text)))
		if p.at == len(text) {
			return p.instant(z)
		}
		if err := p.readItem(); err != nil {
			return 0, err
		}
	}
}

// readItem reads the longest notation that fits, or else a day's name or a zone.
func (p *dateParser) readItem() error {
	var best *regexp.Regexp
	longest := []string{""}
	for _, pattern := range patterns() {
		if groups := pattern.FindStringSubmatch(p.rest()); groups != nil && len(groups[0]) > len(longest[0]) {
			best, longest = pattern, groups
		}
	}
	word := span(p.rest(), letters, len(p.text))
	switch day, isDay := ParseWeekday(word); {
	case best != nil:
		return p.take(best.SubexpNames(), longest)
	case isDay && p.weekday == nil:
		p.weekday = &day
		p.at += len(word)
		return nil
	case word != "" || span(p.rest(), "+-", 1) != "":
		return p.readZone()
	}
	return p.fail("Unexpected character")
}

// take sets the parts that a notation matched.
func (p *dateParser) take(names, groups []string) error {
	for i, text := range groups {
		if i == 0 || text == "" {
			continue
		}
		if problem := p.set(names[i], text); problem != "" {
			return p.fail(problem)
		}
	}
	if p.hasYear && p.hasMonth && !p.hasDay {
		p.Day, p.hasDay = 1, true
	}
	p.at += len(groups[0])
	return nil
}

func (p *dateParser) set(part, text string) (problem string) {
	n := atoi(text)
	switch part {
	case "year":
		if len(text) < 4 && n < 100 {
			n = 1970 + (n+30)%100
		}
		return setOnce(&p.Year, &p.hasYear, n, "date")
	case "name":
		month, ok := monthNamed(text)
		if !ok {
			return "A textual month could not be found"
		}
		return setOnce(&p.Month, &p.hasMonth, month, "date")
	case "month", "week":
		p.ISO = part == "week"
		return setOnce(&p.Month, &p.hasMonth, n, "date")
	case "day":
		return setOnce(&p.Day, &p.hasDay, n, "date")
	case "hour":
		return setOnce(&p.Hour, &p.hasTime, n, "time")
	case "minute":
		p.Minute = n
	case "second":
		p.Second = n
	case "fraction":
		p.Millisecond = fraction(text)
	case "half":
		if p.Hour < 1 || p.Hour > 12 {
			return "Unexpected character"
		}
		p.Hour %= 12
		if strings.EqualFold(text, "p") {
			p.Hour += 12
		}
	case "unix":
		if p.hasYear {
			return "Double date specification"
		}
		p.Parts, p.zone = UTC().PartsAt(int64(n)*1000, false), new(UTC())
		p.hasYear, p.hasMonth, p.hasDay, p.hasTime = true, true, true, true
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

// A dateParser holds what has been found in a date string so far.
type dateParser struct {
	Parts
	text string
	at   int // the offset of what is still to be read

	hasYear, hasMonth, hasDay, hasTime bool
	zone                               *Zone
	zoneName                           string // if the zone was given by its abbreviation
	weekday                            *time.Weekday
}

func (p *dateParser) rest() string { return p.text[p.at:] }

func (p *dateParser) fail(problem string) error {
	next := byte(' ')
	if p.at < len(p.text) {
		next = p.text[p.at]
	}
	return mongoerr.New(mongoerr.ConversionFailure,
		"Error parsing date string '%s'; %d: %s '%c'", p.text, p.at, problem, next)
}

// instant returns the instant that was read, in z unless the text had a zone.
func (p *dateParser) instant(z Zone) (int64, error) {
	switch {
	case p.Hour > 23 || p.Minute > 59 || p.Second > 59:
		return 0, p.fail("The parsed time was invalid")
	case !p.hasYear || !p.hasMonth || !p.hasDay:
		return 0, mongoerr.New(mongoerr.ConversionFailure,
			"an incomplete date/time string has been found, with elements missing: \"%s\"", p.text)
	case !p.dateExists():
		return 0, p.fail("The parsed date was invalid")
	case p.zone == nil:
	case z.IsUTC():
		z = *p.zone
	case p.zoneName != "":
		return 0, mongoerr.New(mongoerr.ConversionFailure,
			"you cannot pass in a date/time string with time zone information ('%s') together with a timezone argument",
			p.zoneName)
	default:
		return 0, mongoerr.New(mongoerr.ConversionFailure,
			"you cannot pass in a date/time string with GMT offset together with a timezone argument")
	}
	if p.weekday != nil { // A day's name that does not fit the date moves the date on to that day.
		p.Day += int(*p.weekday-UTC().At(UTC().Join(p.Parts)).Weekday()+7) % 7
	}
	return z.Join(p.Parts), nil
}

func (p *dateParser) dateExists() bool {
	if p.ISO {
		return 1 <= p.Month && p.Month <= 53 && 1 <= p.Day && p.Day <= 7
	}
	_, month, day := time.Date(p.Year, time.Month(p.Month), p.Day, 0, 0, 0, 0, time.UTC).Date()
	return int(month) == p.Month && day == p.Day
}

// span returns the longest start of text, of at most so many bytes, that has only the given ones.
func span(text, allowed string, most int) string {
	text = text[:min(most, len(text))]
	return text[:len(text)-len(strings.TrimLeft(text, allowed))]
}

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// atoi reads text that is known to be a short number, or empty for zero.
func atoi(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// fraction returns the milliseconds in the digits after a point.
func fraction(digits string) int { return atoi((digits + "000")[:3]) }

func monthNamed(name string) (int, bool) {
	for month := time.January; month <= time.December; month++ {
		if strings.EqualFold(name, month.String()) || strings.EqualFold(name, month.String()[:3]) {
			return int(month), true
		}
	}
	return int(time.September), strings.EqualFold(name, "sept")
}

// readZone reads an offset, which may follow GMT, or a zone's abbreviation.
func (p *dateParser) readZone() error {
	rest := p.rest()
	if len(rest) > 3 && strings.EqualFold(rest[:3], "GMT") && span(rest[3:], "+-", 1) != "" {
		rest = rest[3:]
	}
	sign := span(rest, "+-", 1)
	token, name := span(rest[len(sign):], digits+":", len("hh:mm")), ""
	minutes, ok := offsetMinutes(token)
	if sign == "" {
		token = span(rest, letters+"/_", len(rest))
		name = strings.ToUpper(token)
		minutes, ok = abbreviation(name)
	}
	switch {
	case !ok:
		return p.fail("passing a time zone identifier as part of the string is not allowed")
	case p.zone != nil:
		return p.fail("Double timezone specification")
	case sign == "-":
		minutes = -minutes
	}
	p.zone, p.zoneName = new(fixedZone(60*minutes)), name
	p.at = len(p.text) - len(rest) + len(sign) + len(token)
	return nil
}

// offsetMinutes reads h, hh, hmm, hhmm, h:mm or hh:mm.
func offsetMinutes(text string) (int, bool) {
	hours, minutes, colon := strings.Cut(text, ":")
	if !colon && len(text) > 2 {
		hours, minutes = text[:len(text)-2], text[len(text)-2:]
	}
	return atoi(hours)*60 + atoi(minutes), hours != "" && len(hours) <= 2 && !strings.Contains(minutes, ":")
}

// abbreviations are the common names of offsets, each followed by its minutes east of UTC.
const abbreviations = " Z 0 UT 0 UTC 0 GMT 0 WET 0 WEST 60 BST 60 CET 60 CEST 120 MET 60 MEST 120 EET 120 EEST 180" +
	" MSK 180 WAT 60 CAT 120 SAST 120 EAT 180 PKT 300 HKT 480 JST 540 KST 540 AWST 480 ACST 570 ACDT 630" +
	" AEST 600 AEDT 660 NZST 720 NZDT 780 NST -210 NDT -150 AST -240 ADT -180 EST -300 EDT -240 CST -360" +
	" CDT -300 MST -420 MDT -360 PST -480 PDT -420 AKST -540 AKDT -480 HST -600 "

func abbreviation(name string) (minutes int, ok bool) {
	if len(name) == 1 { // a military zone
		if i := strings.Index("YXWVUTSRQPONZABCDEFGHIKLM", name); i >= 0 {
			return (i - 12) * 60, true
		}
	}
	_, after, ok := strings.Cut(abbreviations, " "+name+" ")
	number, _, _ := strings.Cut(after, " ")
	return atoi(number), ok
}
