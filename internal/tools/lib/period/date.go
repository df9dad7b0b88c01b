package period

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// A unit is a length on the calendar.
type unit struct{ years, months, days int }

var day, month, year = unit{days: 1}, unit{months: 1}, unit{years: 1}

// starting returns the unit that starts at wall, a midnight by the clocks of zone.
func (u unit) starting(wall time.Time, zone *time.Location) extent {
	start, _ := locate(wall, zone)
	end, _ := locate(wall.AddDate(u.years, u.months, u.days), zone)
	return extent{start, end}
}

var (
	dateLayouts = [...]struct {
		layout string
		unit   unit
	}{
		{"2006-1-2", day}, {"2006/1/2", day}, {"20060102", day},
		{"2 Jan 2006", day}, {"2 January 2006", day},
		{"Jan 2, 2006", day}, {"January 2, 2006", day}, {"Jan 2 2006", day}, {"January 2 2006", day},
		{"2006-1", month}, {"2006/1", month}, {"Jan 2006", month}, {"January 2006", month},
		{"2006", year},
	}
	// The time package accepts a fraction after any seconds.
	clockLayouts  = [...]string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", "T150405"}
	offsetLayouts = [...]string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z07", " UTC", " GMT", " Z0700 UTC"}
)

// parseDate reads a year, a month, or a day with or without a time.
func parseDate(s string, zone *time.Location) (extent, error) {
	r := layoutReader{text: strings.ToUpper(s), err: errUnknown} // RFC 3339 allows t and z
	for _, date := range &dateLayouts {
		if wall, ok := r.read(date.layout); ok {
			return date.unit.starting(wall, zone), nil
		}
		if date.unit != day {
			continue
		}
		for _, clock := range &clockLayouts {
			if wall, ok := r.read(date.layout + clock); ok {
				t, err := locateExactly(wall, zone)
				return extent{start: t}, err
			}
			for _, offset := range &offsetLayouts {
				if t, ok := r.read(date.layout + clock + offset); ok {
					return extent{start: t}, nil
				}
			}
		}
	}
	return extent{}, r.err
}

// A layoutReader tries layouts on one text, and keeps the most telling failure.
type layoutReader struct {
	text string
	err  error
}

func (r *layoutReader) read(layout string) (time.Time, bool) {
	t, err := time.ParseInLocation(layout, r.text, time.UTC)
	if failure, ok := errors.AsType[*time.ParseError](err); ok && errors.Is(r.err, errUnknown) {
		if part, ok := strings.CutSuffix(failure.Message, " out of range"); ok {
			r.err = fmt.Errorf("its %s is out of range", strings.TrimPrefix(part, ": "))
		}
	}
	return t, err == nil
}
