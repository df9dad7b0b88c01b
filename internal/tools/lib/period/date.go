package period

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Style says which ways of writing a day [ParseDate] accepts. A year has four digits in all of them.
type Style int

const (
	// ISO accepts 2024-01-31 and 20240131, and JavaScript's +012024-01-31 for a year beyond four digits.
	ISO Style = iota
	// Unambiguous also accepts 2024/1/31, 31 Jan 2024, 31JAN2024 and Wednesday, January 31, 2024.
	// Spaces and any of - / . , _ may separate the parts.
	Unambiguous
	// DayFirst is Unambiguous with 31/1/2024 and 31012024.
	DayFirst
	// MonthFirst is Unambiguous with 1/31/2024 and 01312024.
	MonthFirst
)

// A Date is a day, with or without a time of day. If it has no offset, it is read as UTC.
type Date struct {
	time.Time
	HasClock, HasOffset bool
}

var errNotADate = errors.New("not a date")

// ParseDate is the date parser of all the tools. After the day, and a T or a space, may come a time:
// 09:30:05.123, 9:30, 093005 or 9:30 PM. After that may come an offset: Z, UTC, GMT+0100, +01:00 or +01.
// A zone that is only named, such as EST, is refused. The error does not quote the text.
func ParseDate(text string, style Style) (Date, error) {
	if date, ok := parseRFC3339(text); ok {
		return date, nil
	}
	if style != ISO {
		text = withoutWeekday(text)
	}
	dayText, clockText, hasClock := cutClock(strings.ToUpper(text))
	day, err := parseDay(dayText, style)
	if err != nil || !hasClock {
		return Date{Time: day}, err
	}
	offsetText := ""
	if i := strings.IndexAny(clockText, "Z+-UG"); i >= 0 {
		clockText, offsetText = strings.TrimSuffix(clockText[:i], " "), clockText[i:]
	}
	clock, err := parseClock(clockText)
	if err != nil {
		return Date{}, err
	}
	offset, err := parseOffset(offsetText)
	return Date{day.Add(clock - offset), true, offsetText != ""}, err
}

// parseRFC3339 reads the commonest forms by the fast path that package time has for that one layout.
func parseRFC3339(text string) (Date, bool) {
	const day = len(time.DateOnly)
	if len(text) < len(time.DateTime) || text[day] != 'T' && text[day] != ' ' {
		return Date{}, false
	}
	missingOffset := ""
	if len(text) == len(time.DateTime) && text[len("2024-01-31 09:30")] == ':' {
		missingOffset = "Z"
	}
	t, err := time.Parse(time.RFC3339, text[:day]+"T"+text[day+1:]+missingOffset)
	return Date{t, true, missingOffset == ""}, err == nil
}

func withoutWeekday(text string) string {
	word, rest, _ := strings.Cut(text, " ")
	if word != "" && !isDigits(word[:1]) {
		if _, err := parseAny(strings.TrimSuffix(word, ","), "Mon", "Monday"); err == nil {
			return rest
		}
	}
	return text
}

// cutClock splits a date before its time of day.
func cutClock(text string) (day, clock string, found bool) {
	end := strings.IndexAny(text, "T ")
	if end < len("20240131") || !isDigits(text[end-1:end]) { // The T or the space is part of the day.
		colon := max(strings.IndexByte(text, ':'), 0)
		end = strings.LastIndexAny(text[:colon], "T ")
	}
	if end < 0 {
		return text, "", false
	}
	return text[:end], text[end+1:], true
}

func parseDay(text string, style Style) (time.Time, error) {
	if len(text) > len("+012024") && (text[0] == '+' || text[0] == '-') {
		return parseLongYear(text[:len("+012024")], text[len("+012024"):])
	}
	if style == ISO {
		return parseAny(text, time.DateOnly, "20060102")
	}
	text = strings.TrimSuffix(strings.Map(separatorToSpace, text), " ")
	number, _ := cutWhile(text, isDigit)
	numeric, compact := "2006 1 2", "20060102"
	switch {
	case number == "":
		return parseAny(text, "Jan 2 2006", "January 2 2006")
	case len(number) == len("2006"):
	case style == DayFirst:
		numeric, compact = "2 1 2006", "02012006"
	case style == MonthFirst:
		numeric, compact = "1 2 2006", "01022006"
	}
	if number == text {
		return parseAny(text, "20060102", compact)
	}
	return parseAny(text, numeric, "2 Jan 2006", "2 January 2006", "2Jan2006")
}

func separatorToSpace(r rune) rune {
	if strings.ContainsRune("-/.,_", r) {
		return ' '
	}
	return r
}

// parseLongYear reads a day whose year has a sign and six digits, which package time does not.
func parseLongYear(yearText, rest string) (time.Time, error) {
	const leapYear = "2000"
	year, yearErr := strconv.Atoi(yearText)
	day, err := parseDay(leapYear+rest, ISO)
	moved := time.Date(year, day.Month(), day.Day(), 0, 0, 0, 0, time.UTC)
	if yearErr != nil || err != nil || moved.Day() != day.Day() {
		return time.Time{}, errNotADate
	}
	return moved, nil
}

// parseClock returns the time since midnight. Package time accepts a fraction after any seconds.
func parseClock(text string) (time.Duration, error) {
	layouts := []string{"15:04:05", "15:04", "150405", "1504", "15"}
	switch {
	case len(text) < len("09"):
		return 0, errNotADate
	case strings.TrimRight(text, "0:.") == "24": // ISO 8601 lets a day end at 24:00.
		return 24 * time.Hour, nil
	case strings.HasSuffix(text, "M"):
		layouts = []string{"3:04:05 PM", "3:04 PM", "3:04:05PM", "3:04PM"}
	}
	t, err := parseAny(text, layouts...)
	return t.Sub(t.Truncate(24 * time.Hour)), err
}

// parseOffset returns how far a zone's clocks are ahead of UTC.
func parseOffset(text string) (time.Duration, error) {
	text = strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(text, "GMT"), "UTC"), " UTC")
	if text == "" {
		return 0, nil
	}
	t, err := parseAny(text, "Z07:00", "Z0700", "Z07")
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second, err
}

// parseAny reads text by the first layout that fits. If a part is out of range, the error names it.
func parseAny(text string, layouts ...string) (time.Time, error) {
	cause := errNotADate
	for _, layout := range layouts {
		t, err := time.ParseInLocation(layout, text, time.UTC)
		if err == nil {
			return t, nil
		}
		if failure, ok := errors.AsType[*time.ParseError](err); ok && errors.Is(cause, errNotADate) {
			if part, ok := strings.CutSuffix(failure.Message, " out of range"); ok {
				cause = fmt.Errorf("its %s is out of range", strings.TrimPrefix(part, ": "))
			}
		}
	}
	return time.Time{}, cause
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isDigits(s string) bool { return s != "" && strings.TrimLeftFunc(s, isDigit) == "" }
