package period

import (
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// addSpan moves t, cut to a whole second, by a span such as 1d12h in the direction
// of sign. The error is errUnknown if s is not a span.
func addSpan(t time.Time, s string, sign int) (time.Time, error) {
	t = t.Truncate(time.Second)
	for {
		number, rest := cutWhile(s, isDigit)
		unit, rest := cutWhile(strings.TrimPrefix(rest, " "), unicode.IsLetter)
		seconds, months := unitLength(unit)
		if number == "" || seconds == 0 && months == 0 {
			return time.Time{}, errUnknown
		}
		const maxYears = 200 // more than ids cover, and too few to overflow
		n, err := strconv.ParseInt(number, 10, 32)
		if err != nil || n*seconds > maxYears*366*secondsPerDay || n*months > maxYears*12 {
			return time.Time{}, errors.New("the span is longer than the 136 years that ObjectIds cover")
		}
		n *= int64(sign)
		t = addMonths(t, int(n*months)).Add(time.Duration(n*seconds) * time.Second)
		s = strings.TrimPrefix(rest, " ")
		if s == "" {
			return t, nil
		}
	}
}

const secondsPerDay = 24 * 60 * 60

// unitLength returns a unit of a span in seconds or in months, or two zeros.
func unitLength(unit string) (seconds, months int64) {
	switch unit {
	case "s", "sec", "second", "seconds":
		return 1, 0
	case "m", "min", "minute", "minutes":
		return 60, 0
	case "h", "hour", "hours":
		return 60 * 60, 0
	case "d", "day", "days":
		return secondsPerDay, 0
	case "w", "week", "weeks":
		return 7 * secondsPerDay, 0
	case "mo", "month", "months":
		return 0, 1
	case "y", "year", "years":
		return 0, 12
	}
	return 0, 0
}

// addMonths is AddDate, except that a month before 31 March is the end of February.
func addMonths(t time.Time, months int) time.Time {
	if months == 0 {
		return t // AddDate could move an hour that the clocks repeat
	}
	moved := t.AddDate(0, months, 0)
	if overflowed := t.Day() > 28 && moved.Day() <= 3; overflowed {
		return moved.AddDate(0, 0, -moved.Day())
	}
	return moved
}

func cutWhile(s string, keep func(rune) bool) (kept, rest string) {
	rest = strings.TrimLeftFunc(s, keep)
	return s[:len(s)-len(rest)], rest
}
