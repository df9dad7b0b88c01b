package calendar

import (
	"strings"
	"time"
)

// CheckScanFormat returns an error unless [Zone.Scan] can read with a format.
func CheckScanFormat(format string) error { return checkVerbs(format, "bBdGHjLmMSuVYzZ%") }

// Scan reads a date with a format that [CheckScanFormat] accepts. Without a zone it is in z.
func (z Zone) Scan(text, format string) (int64, error) {
	r := reading{text: text}
	natural := false
	for i := 0; i < len(format); i++ {
		if r.rest() == "" {
			return 0, r.fail("Not enough data available to satisfy format")
		}
		isVerb := format[i] == '%'
		if isVerb {
			i++
		}
		switch {
		case isVerb && format[i] != '%':
			natural = natural || strings.IndexByte("YmdbBj", format[i]) >= 0
			if err := r.scanVerb(format[i]); err != nil {
				return 0, err
			}
		case text[r.at] == format[i]:
			r.at++
		default:
			return 0, r.fail("Format literal not found")
		}
	}
	switch {
	case r.rest() != "":
		return 0, r.fail("Trailing data")
	case r.ISO && natural:
		return 0, r.fail("Mixing of ISO dates with natural dates is not allowed")
	case r.ISO && !r.hasMonth:
		r.Month, r.hasMonth = 1, true
	}
	if r.ISO && !r.hasDay {
		r.Day, r.hasDay = 1, true
	}
	return r.instant(z)
}

func (r *reading) scanVerb(verb byte) error {
	r.ISO = r.ISO || verb == 'G' || verb == 'V' || verb == 'u'
	switch verb {
	case 'Y', 'G':
		r.hasYear = true
		return r.scanNumber(&r.Year, 1, 4, "A four digit year")
	case 'm', 'V':
		r.hasMonth = true
		return r.scanNumber(&r.Month, 1, 2, "A two digit month")
	case 'd':
		r.hasDay = true
		return r.scanNumber(&r.Day, 1, 2, "A two digit day")
	case 'u':
		r.hasDay = true
		return r.scanNumber(&r.Day, 1, 1, "A single digit day of week")
	case 'H':
		return r.scanNumber(&r.Hour, 1, 2, "A two digit hour")
	case 'M':
		return r.scanNumber(&r.Minute, 2, 2, "A two digit minute")
	case 'S':
		return r.scanNumber(&r.Second, 2, 2, "A two digit second")
	case 'L':
		start := r.at
		err := r.scanNumber(&r.Millisecond, 1, 3, "A three digit millisecond")
		r.Millisecond = fraction(r.text[start:r.at])
		return err
	case 'j':
		return r.scanDayOfYear()
	case 'z':
		return r.readZone()
	case 'Z':
		return r.scanOffsetMinutes()
	}
	return r.scanMonthName()
}

func (r *reading) scanNumber(part *int, least, most int, what string) error {
	text := span(r.rest(), digits, most)
	if len(text) < least {
		return r.fail(what + " could not be found")
	}
	*part = atoi(text)
	r.at += len(text)
	return nil
}

// scanDayOfYear counts from 0, as mongod does in reading though not in writing.
func (r *reading) scanDayOfYear() error {
	if !r.hasYear {
		return r.fail("A 'day of year' can only come after a year has been found")
	}
	var days int
	err := r.scanNumber(&days, 1, 3, "A three digit day-of-year")
	t := time.Date(r.Year, time.January, 1+days, 0, 0, 0, 0, time.UTC)
	r.Year, r.Month, r.Day, r.hasMonth, r.hasDay = t.Year(), int(t.Month()), t.Day(), true, true
	return err
}

func (r *reading) scanOffsetMinutes() error {
	sign := span(r.rest(), "+-", 1)
	minutes := span(r.rest()[len(sign):], digits, 4)
	if sign == "" || minutes == "" {
		return r.fail("Invalid timezone offset in minutes")
	}
	r.zone = new(fixedZone(60 * atoi(sign+minutes)))
	r.at += len(sign) + len(minutes)
	return nil
}

func (r *reading) scanMonthName() error {
	name := span(r.rest(), letters, len(r.text))
	if r.Month, r.hasMonth = monthNamed(name); !r.hasMonth {
		return r.fail("A textual month could not be found")
	}
	r.at += len(name)
	return nil
}
