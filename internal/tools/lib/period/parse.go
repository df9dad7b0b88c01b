package period

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// An extent is what a text names: an instant, or a whole day, month or year.
type extent struct {
	start time.Time
	end   time.Time // zero for an instant
}

var errUnknown = errors.New("want a date (2024-01-31), a date and time (2024-01-31T09:30:00Z), " +
	"a month (2024-01), a year, Unix seconds, or a span (7d)")

// parse reads s. A span with a plus sign counts from base.
func (p Parser) parse(s string, base time.Time) (extent, error) {
	bare := strings.TrimSpace(s)
	if inner, ok := strings.CutPrefix(bare, "ISODate("); ok { // A shell prints a time in this form.
		bare = strings.Trim(strings.TrimSuffix(inner, ")"), `"'`)
	}
	named, err := p.parseBare(bare, base)
	if err != nil {
		return extent{}, fmt.Errorf("cannot read the time %q: %w", s, err)
	}
	return named, nil
}

func (p Parser) parseBare(s string, base time.Time) (extent, error) {
	zone := cmp.Or(p.Zone, time.UTC)
	now := p.Now.In(zone)
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.UTC)
	switch strings.ToLower(s) {
	case "now":
		return extent{start: now}, nil
	case "today":
		return wholeDays(today, today.AddDate(0, 0, 1), zone), nil
	case "yesterday":
		return wholeDays(today.AddDate(0, 0, -1), today, zone), nil
	}
	whole, fraction, dotted := strings.Cut(s, ".")
	isDate := !dotted && (len(s) == len("2024") || len(s) == len("20240131"))
	if !isDate && isDigits(whole) && (!dotted || isDigits(fraction)) {
		t, err := parseUnix(whole, fraction)
		return extent{start: t}, err
	}
	if ahead, ok := strings.CutPrefix(s, "+"); ok {
		t, err := addSpan(base.In(zone), ahead, +1)
		return extent{start: t}, err
	}
	t, err := addSpan(now, strings.TrimSuffix(strings.TrimPrefix(s, "-"), " ago"), -1)
	if !errors.Is(err, errUnknown) {
		return extent{start: t}, err
	}
	return parseCalendar(s, zone)
}

// parseCalendar reads a year, a month, or a day with or without a time.
func parseCalendar(s string, zone *time.Location) (extent, error) {
	date, dateErr := ParseDate(s, Unambiguous)
	switch {
	case dateErr != nil:
	case date.HasOffset:
		return extent{start: date.Time}, nil
	case date.HasClock:
		t, err := locateExactly(date.Time, zone)
		return extent{start: t}, err
	default:
		return wholeDays(date.Time, date.AddDate(0, 0, 1), zone), nil
	}
	if year, err := time.Parse("2006", s); err == nil {
		return wholeDays(year, year.AddDate(1, 0, 0), zone), nil
	}
	if month, err := parseAny(s, "2006-1", "2006/1", "Jan 2006", "January 2006"); err == nil {
		return wholeDays(month, month.AddDate(0, 1, 0), zone), nil
	}
	if err := refuseYearLast(s); err != nil {
		return extent{}, err
	}
	if errors.Is(dateErr, errNotADate) {
		return extent{}, errUnknown
	}
	return extent{}, dateErr
}

// wholeDays returns the extent between two midnights by the clocks of zone.
func wholeDays(from, to time.Time, zone *time.Location) extent {
	start, _ := Locate(from, zone)
	end, _ := Locate(to, zone)
	return extent{start, end}
}

func parseUnix(whole, fraction string) (time.Time, error) {
	switch len(whole) {
	case 9, 10:
		seconds, _ := strconv.ParseInt(whole, 10, 64) // Both are digits, and short enough.
		nanoseconds, _ := strconv.ParseInt((fraction + "000000000")[:9], 10, 64)
		return time.Unix(seconds, nanoseconds).UTC(), nil
	case 12, 13, 15, 16, 18, 19:
		thousands := (len(whole) - 9) / 3
		unit := [...]string{1: "milliseconds", 2: "microseconds", 3: "nanoseconds"}[thousands]
		return time.Time{}, fmt.Errorf("%d digits look like %s since 1970, not seconds; in seconds that is %s",
			len(whole), unit, whole[:len(whole)-3*thousands])
	}
	return time.Time{}, errors.New("a number must have four digits (a year), eight (a date) " +
		"or nine or ten (Unix seconds); a span needs a unit, as in 7d")
}

// refuseYearLast returns an error for dates like 03/04/2024. Even 25/04/2024 is
// refused, or a script that used the form would work on some days only.
func refuseYearLast(s string) error {
	day, _, _ := cutClock(s)
	parts := strings.Fields(strings.Map(separatorToSpace, day))
	if len(parts) != 3 || len(parts[0]) > 2 || len(parts[1]) > 2 || !isDigits(strings.Join(parts, "")) {
		return nil
	}
	var readings []string
	for _, style := range []Style{MonthFirst, DayFirst} {
		if t, err := parseDay(day, style); err == nil {
			readings = append(readings, t.Format("2006-01-02 for 2 January"))
		}
	}
	advice := cmp.Or(strings.Join(slices.Compact(readings), " or "), "the year first, as in 2024-01-31")
	return errors.New("it is ambiguous, as countries order the day and the month differently; write " + advice)
}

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
