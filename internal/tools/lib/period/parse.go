package period

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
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
	named, err := p.parseBare(unwrap(s), base)
	if err != nil {
		return extent{}, fmt.Errorf("cannot read the time %q: %w", s, err)
	}
	return named, nil
}

// unwrap removes spaces, and the ISODate('…') in which a shell prints a time.
func unwrap(s string) string {
	s = strings.TrimSpace(s)
	if inner, ok := strings.CutPrefix(s, "ISODate("); ok {
		return strings.Trim(strings.TrimSuffix(inner, ")"), `"'`)
	}
	return s
}

func (p Parser) parseBare(s string, base time.Time) (extent, error) {
	zone := cmp.Or(p.Zone, time.UTC)
	now := p.Now.In(zone)
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.UTC)
	switch strings.ToLower(s) {
	case "now":
		return extent{start: now}, nil
	case "today":
		return day.starting(today, zone), nil
	case "yesterday":
		return day.starting(today.AddDate(0, 0, -1), zone), nil
	}
	if whole, fraction, dotted := strings.Cut(s, "."); isDigits(whole) && (!dotted || isDigits(fraction)) {
		if isDate := !dotted && (len(s) == len("2024") || len(s) == len("20240131")); !isDate {
			t, err := parseUnix(whole, fraction)
			return extent{start: t}, err
		}
	}
	if ahead, ok := strings.CutPrefix(s, "+"); ok {
		t, err := addSpan(base.In(zone), ahead, +1)
		return extent{start: t}, err
	}
	if t, err := addSpan(now, strings.TrimSuffix(strings.TrimPrefix(s, "-"), " ago"), -1); !errors.Is(err, errUnknown) {
		return extent{start: t}, err
	}
	if err := refuseYearLast(s); err != nil {
		return extent{}, err
	}
	return parseDate(s, zone)
}

func parseUnix(whole, fraction string) (time.Time, error) {
	tooFine := func(unit string, extraDigits int) error {
		return fmt.Errorf("%d digits look like %s since 1970, not seconds; in seconds that is %s",
			len(whole), unit, whole[:len(whole)-extraDigits])
	}
	switch len(whole) {
	case 9, 10:
		seconds, _ := strconv.ParseInt(whole, 10, 64) // both are digits, and short enough
		nanoseconds, _ := strconv.ParseInt((fraction + "000000000")[:9], 10, 64)
		return time.Unix(seconds, nanoseconds).UTC(), nil
	case 12, 13:
		return time.Time{}, tooFine("milliseconds", 3)
	case 15, 16:
		return time.Time{}, tooFine("microseconds", 6)
	case 18, 19:
		return time.Time{}, tooFine("nanoseconds", 9)
	}
	return time.Time{}, errors.New("a number must have four digits (a year), eight (a date) or nine or ten (Unix seconds); " +
		"a span needs a unit, as in 7d")
}

// refuseYearLast returns an error for dates like 03/04/2024. Even 25/04/2024 is
// refused, or a script that used the form would work on some days only.
func refuseYearLast(s string) error {
	date, _, _ := strings.Cut(strings.Replace(s, "T", " ", 1), " ")
	parts := strings.FieldsFunc(date, func(r rune) bool { return r == '/' || r == '-' || r == '.' })
	if len(parts) != 3 || len(parts[0]) > 2 || len(parts[1]) > 2 || !isDigits(strings.Join(parts, "")) {
		return nil
	}
	var readings []string
	for _, layout := range []string{"1 2 2006", "2 1 2006"} {
		if t, err := time.Parse(layout, strings.Join(parts, " ")); err == nil {
			readings = append(readings, t.Format("2006-01-02 for 2 January"))
		}
	}
	const cause = "it is ambiguous, as countries order the day and the month differently"
	if len(readings) == 0 {
		return errors.New(cause + "; write the year first, as in 2024-01-31")
	}
	if len(readings) == 2 && readings[0] == readings[1] {
		readings = readings[:1]
	}
	return errors.New(cause + "; write " + strings.Join(readings, " or "))
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
