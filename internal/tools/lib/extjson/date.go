package extjson

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/period"
)

// ParseDate reads an ISO 8601 date and returns its milliseconds since 1970. Without an offset the time is UTC.
func ParseDate(text []byte) (millis int64, ok bool) {
	date, err := period.ParseDate(string(text), period.ISO)
	return date.UnixMilli(), err == nil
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
			if t, err := parseWrittenDate(args[0].Text()); err == nil {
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
func parseWrittenDate(s string) (period.Date, error) {
	s, _, _ = strings.Cut(s, " (")           // A Date prints its zone's name after the offset.
	if strings.Trim(s, "0123456789") == "" { // JavaScript does not split 01022006 into parts.
		return period.ParseDate(s, period.ISO)
	}
	return period.ParseDate(strings.TrimSpace(s), period.MonthFirst)
}
