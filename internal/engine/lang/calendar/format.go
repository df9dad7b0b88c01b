package calendar

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

// ISOFormat writes a date in UTC as ISO 8601 does.
const ISOFormat = "%Y-%m-%dT%H:%M:%S.%LZ"

// DefaultFormat returns the format of a date for which none is given.
func (z Zone) DefaultFormat() string {
	if z.IsUTC() {
		return ISOFormat
	}
	return strings.TrimSuffix(ISOFormat, "Z")
}

// CheckFormat returns an error unless [Zone.Format] can write with a format.
func CheckFormat(format string) error { return checkVerbs(format, "bBdGHjLmMSuUVwYzZ%") }

func checkVerbs(format, verbs string) error {
	for i := 0; i < len(format); i++ {
		if format[i] != '%' {
			continue
		}
		i++
		if i == len(format) {
			return mongoerr.New(mongoerr.DateFormatEndsWithPercent, "Unmatched '%%' at end of format string")
		}
		if strings.IndexByte(verbs, format[i]) < 0 {
			return mongoerr.New(mongoerr.DateFormatUnknownSpecifier,
				"Invalid format character '%%%c' in format string", format[i])
		}
	}
	return nil
}

// Format writes an instant with a format that [CheckFormat] accepts. The verbs
// look like those of strftime, but mongod gives %L, %w and %Z its own meanings.
func (z Zone) Format(millis int64, format string) ([]byte, error) {
	t := z.At(millis)
	text := make([]byte, 0, len(format)+8)
	for i := 0; i < len(format); i++ {
		if format[i] != '%' {
			text = append(text, format[i])
			continue
		}
		i++
		n, width := field(t, format[i])
		switch {
		case width == 0:
			text = appendWord(text, t, format[i])
		case n < 0 || n > 9999:
			return nil, mongoerr.New(mongoerr.DateToStringYearOutOfRange,
				"Could not convert date to string: date component was outside the supported range of 0-9999: %d", n)
		default:
			padded := [4]byte{byte('0' + n/1000), byte('0' + n/100%10), byte('0' + n/10%10), byte('0' + n%10)}
			text = append(text, padded[4-width:]...)
		}
	}
	return text, nil
}

// field returns the number that a verb writes and its digits, which are 0 for any other verb.
func field(t time.Time, verb byte) (n, width int) {
	switch verb {
	case 'Y':
		return t.Year(), 4
	case 'm':
		return int(t.Month()), 2
	case 'd':
		return t.Day(), 2
	case 'H':
		return t.Hour(), 2
	case 'M':
		return t.Minute(), 2
	case 'S':
		return t.Second(), 2
	case 'L':
		return Millisecond(t), 3
	case 'j':
		return t.YearDay(), 3
	case 'w':
		return Weekday(t), 1
	case 'U':
		return Week(t), 2
	case 'G':
		return ISOYear(t), 4
	case 'V':
		return ISOWeek(t), 2
	case 'u':
		return ISOWeekday(t), 1
	}
	return 0, 0
}

func appendWord(text []byte, t time.Time, verb byte) []byte {
	minutes := int64(offsetOf(t) / time.Minute)
	switch verb {
	case 'b':
		return append(text, t.Month().String()[:3]...)
	case 'B':
		return append(text, t.Month().String()...)
	case 'z':
		return fmt.Appendf(text, "%+05d", minutes/60*100+minutes%60)
	case 'Z':
		return strconv.AppendInt(text, minutes, 10)
	}
	return append(text, verb)
}

// CheckScanFormat returns an error unless [Zone.Scan] can read with a format.
func CheckScanFormat(format string) error { return checkVerbs(format, "bBdGHjLmMSuVYzZ%") }

// Scan reads a date with a format that [CheckScanFormat] accepts. Without a zone it is in z.
func (z Zone) Scan(text, format string) (int64, error) {
	p := dateParser{text: text}
	natural := false
	for i := 0; i < len(format); i++ {
		if p.rest() == "" {
			return 0, p.fail("Not enough data available to satisfy format")
		}
		isVerb := format[i] == '%'
		if isVerb {
			i++
		}
		switch {
		case isVerb && format[i] != '%':
			natural = natural || strings.IndexByte("YmdbBj", format[i]) >= 0
			if err := p.scanVerb(format[i]); err != nil {
				return 0, err
			}
		case text[p.at] == format[i]:
			p.at++
		default:
			return 0, p.fail("Format literal not found")
		}
	}
	switch {
	case p.rest() != "":
		return 0, p.fail("Trailing data")
	case p.ISO && natural:
		return 0, p.fail("Mixing of ISO dates with natural dates is not allowed")
	case p.ISO && !p.hasMonth:
		p.Month, p.hasMonth = 1, true
	}
	if p.ISO && !p.hasDay {
		p.Day, p.hasDay = 1, true
	}
	return p.instant(z)
}

func (p *dateParser) scanVerb(verb byte) error {
	p.ISO = p.ISO || verb == 'G' || verb == 'V' || verb == 'u'
	switch verb {
	case 'Y', 'G':
		p.hasYear = true
		return p.scanNumber(&p.Year, 1, 4, "A four digit year")
	case 'm', 'V':
		p.hasMonth = true
		return p.scanNumber(&p.Month, 1, 2, "A two digit month")
	case 'd':
		p.hasDay = true
		return p.scanNumber(&p.Day, 1, 2, "A two digit day")
	case 'u':
		p.hasDay = true
		return p.scanNumber(&p.Day, 1, 1, "A single digit day of week")
	case 'H':
		return p.scanNumber(&p.Hour, 1, 2, "A two digit hour")
	case 'M':
		return p.scanNumber(&p.Minute, 2, 2, "A two digit minute")
	case 'S':
		return p.scanNumber(&p.Second, 2, 2, "A two digit second")
	case 'L':
		start := p.at
		err := p.scanNumber(&p.Millisecond, 1, 3, "A three digit millisecond")
		p.Millisecond = fraction(p.text[start:p.at])
		return err
	case 'j':
		return p.scanDayOfYear()
	case 'z':
		return p.readZone()
	case 'Z':
		return p.scanOffsetMinutes()
	}
	return p.scanMonthName()
}

func (p *dateParser) scanNumber(part *int, least, most int, what string) error {
	text := span(p.rest(), digits, most)
	if len(text) < least {
		return p.fail(what + " could not be found")
	}
	*part = atoi(text)
	p.at += len(text)
	return nil
}

// scanDayOfYear counts from 0, as mongod does in reading though not in writing.
func (p *dateParser) scanDayOfYear() error {
	if !p.hasYear {
		return p.fail("A 'day of year' can only come after a year has been found")
	}
	var days int
	err := p.scanNumber(&days, 1, 3, "A three digit day-of-year")
	t := time.Date(p.Year, time.January, 1+days, 0, 0, 0, 0, time.UTC)
	p.Year, p.Month, p.Day = t.Year(), int(t.Month()), t.Day()
	p.hasMonth, p.hasDay = true, true
	return err
}

func (p *dateParser) scanOffsetMinutes() error {
	sign := span(p.rest(), "+-", 1)
	minutes := span(p.rest()[len(sign):], digits, 4)
	if sign == "" || minutes == "" {
		return p.fail("Invalid timezone offset in minutes")
	}
	p.zone = new(fixedZone(60 * atoi(sign+minutes)))
	p.at += len(sign) + len(minutes)
	return nil
}

func (p *dateParser) scanMonthName() error {
	name := span(p.rest(), letters, len(p.text))
	p.Month, p.hasMonth = monthNamed(name)
	if !p.hasMonth {
		return p.fail("A textual month could not be found")
	}
	p.at += len(name)
	return nil
}
