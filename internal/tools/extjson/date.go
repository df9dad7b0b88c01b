package extjson

import (
	"encoding/binary"
	"strconv"
	"strings"
	"time"

	"github.com/dozen/dozen/internal/rawbson"
)

// ParseDate reads an ISO 8601 date, with or without a time and an offset, and
// returns its milliseconds since 1970. Without an offset the time is UTC.
func ParseDate(text []byte) (millis int64, ok bool) {
	var t time.Time
	if t.UnmarshalText(text) == nil {
		return t.UnixMilli(), true
	}
	const longest = 64
	if len(text) > longest {
		return 0, false
	}
	s, years := splitLongYear(string(text))
	if day := len(time.DateOnly); len(s) > day && s[day] == ' ' {
		s = s[:day] + "T" + strings.Replace(s[day+1:], " ", "", 1)
	}
	for _, layout := range [...]string{
		time.DateOnly, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.RFC3339, "2006-01-02T15:04:05Z07",
		"2006-01-02T15:04:05UTC", "2006-01-02T15:04Z07:00", "2006-01-02T15:04Z0700", "2006-01-02T15:04",
	} {
		if t, err := time.Parse(layout, s); err == nil {
			return t.UTC().AddDate(years, 0, 0).UnixMilli(), true
		}
	}
	return 0, false
}

// splitLongYear rewrites JavaScript's signed six-digit year as one of four digits
// with the same calendar, and returns the years that must be added to that.
func splitLongYear(s string) (rewritten string, years int) {
	const width, cycle = len("+012345"), 400
	if len(s) <= width || s[0] != '+' && s[0] != '-' {
		return s, 0
	}
	year, err := strconv.Atoi(s[:width])
	if err != nil {
		return s, 0
	}
	twin := 2000 + year%cycle
	return strconv.Itoa(twin) + s[width:], year - twin
}

func appendDate(dst []byte, v rawbson.Value) ([]byte, error) {
	millis, ok := v.AsInt64()
	if v.Type == rawbson.TypeString {
		millis, ok = ParseDate(v.TextBytes())
	}
	if !ok {
		return nil, want("a date such as 2024-01-31T09:30:00Z, or milliseconds since 1970", v)
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(millis)), nil
}
