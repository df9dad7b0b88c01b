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
		if i++; i == len(format) {
			return mongoerr.New(mongoerr.DateFormatEndsWithPercent, "Unmatched '%%' at end of format string")
		}
		if strings.IndexByte(verbs, format[i]) < 0 {
			return mongoerr.New(mongoerr.DateFormatUnknownSpecifier, "Invalid format character '%%%c' in format string", format[i])
		}
	}
	return nil
}

// Format writes an instant with a format that [CheckFormat] accepts.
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
			return nil, mongoerr.New(mongoerr.DateToStringYearOutOfRange, "Could not convert date to string: date component was outside the supported range of 0-9999: %d", n)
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
