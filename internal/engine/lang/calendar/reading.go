package calendar

import (
	"strconv"
	"strings"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

// A reading is what has been found in a date string so far.
type reading struct {
	Parts
	text string
	at   int // the offset of what is still to be read

	hasYear, hasMonth, hasDay, hasTime bool
	zone                               *Zone
	zoneName                           string // if the zone was given by its abbreviation
	weekday                            *time.Weekday
}

func (r *reading) rest() string { return r.text[r.at:] }

func (r *reading) fail(problem string) error {
	next := byte(' ')
	if r.at < len(r.text) {
		next = r.text[r.at]
	}
	return mongoerr.New(mongoerr.ConversionFailure, "Error parsing date string '%s'; %d: %s '%c'", r.text, r.at, problem, next)
}

// instant returns the instant that was read, in z unless the text had a zone.
func (r *reading) instant(z Zone) (int64, error) {
	switch {
	case r.Hour > 23 || r.Minute > 59 || r.Second > 59:
		return 0, r.fail("The parsed time was invalid")
	case !r.hasYear || !r.hasMonth || !r.hasDay:
		return 0, mongoerr.New(mongoerr.ConversionFailure, "an incomplete date/time string has been found, with elements missing: \"%s\"", r.text)
	case !r.dateExists():
		return 0, r.fail("The parsed date was invalid")
	case r.zone == nil:
	case z.IsUTC():
		z = *r.zone
	case r.zoneName != "":
		return 0, mongoerr.New(mongoerr.ConversionFailure, "you cannot pass in a date/time string with time zone information ('%s') together with a timezone argument", r.zoneName)
	default:
		return 0, mongoerr.New(mongoerr.ConversionFailure, "you cannot pass in a date/time string with GMT offset together with a timezone argument")
	}
	if r.weekday != nil { // A day's name that does not fit the date moves the date on to that day.
		r.Day += int(*r.weekday-UTC().At(UTC().Join(r.Parts)).Weekday()+7) % 7
	}
	return z.Join(r.Parts), nil
}

func (r *reading) dateExists() bool {
	if r.ISO {
		return 1 <= r.Month && r.Month <= 53 && 1 <= r.Day && r.Day <= 7
	}
	_, month, day := time.Date(r.Year, time.Month(r.Month), r.Day, 0, 0, 0, 0, time.UTC).Date()
	return int(month) == r.Month && day == r.Day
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
func (r *reading) readZone() error {
	rest := r.rest()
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
		return r.fail("passing a time zone identifier as part of the string is not allowed")
	case r.zone != nil:
		return r.fail("Double timezone specification")
	case sign == "-":
		minutes = -minutes
	}
	r.zone, r.zoneName = new(fixedZone(60*minutes)), name
	r.at = len(r.text) - len(rest) + len(sign) + len(token)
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
