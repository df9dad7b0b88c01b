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

// appendScriptDate appends what JavaScript makes of new Date(args...) where the local time is UTC.
func appendScriptDate(dst []byte, args []rawbson.Value) ([]byte, error) {
	if len(args) == 1 {
		out, err := appendDate(dst, args[0])
		if err != nil && args[0].Type == rawbson.TypeString {
			if t, ok := parseWrittenDate(args[0].Text()); ok {
				return binary.LittleEndian.AppendUint64(dst, uint64(t.UnixMilli())), nil
			}
		}
		return out, err
	}
	const largest, century = 100_000, 100
	parts := [7]int{2: 1} // year, month from 0, day, hour, minute, second, millisecond
	for i, v := range args {
		n, ok := v.AsInt64()
		if !ok || n < 0 || n > largest {
			return nil, want("a year, a month and so on as whole numbers", v)
		}
		parts[i] = int(n)
	}
	if parts[0] < century {
		parts[0] += 1900
	}
	t := time.Date(parts[0], time.Month(parts[1]+1), parts[2], parts[3], parts[4], parts[5], 0, time.UTC)
	return binary.LittleEndian.AppendUint64(dst, uint64(t.UnixMilli()+int64(parts[6]))), nil
}

// parseWrittenDate reads the forms beyond ISO 8601 that JavaScript takes, such as
// "Jun 23, 1912" and what a Date prints. There, 1/2/2006 is always in January.
func parseWrittenDate(s string) (time.Time, bool) {
	s, _, _ = strings.Cut(s, " (") // the zone's name, after its offset
	words := strings.Fields(strings.ReplaceAll(strings.Replace(s, "GMT", "UTC", 1), ",", " "))
	if len(words) > 0 {
		if _, err := time.Parse("Mon", words[0]); err == nil {
			words = words[1:]
		}
	}
	s = strings.Join(words, " ")
	for _, day := range [...]string{"Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006", "2006-1-2", "2006/1/2", "1/2/2006"} {
		for _, clock := range [...]string{"", " 15:04", " 15:04:05", " 3:04 PM", " 3:04:05 PM"} {
			for _, zone := range [...]string{"", " UTC", " UTC-0700", " -0700"} {
				if t, err := time.Parse(day+clock+zone, s); err == nil {
					return t, true
				}
			}
		}
	}
	return time.Time{}, false
}
