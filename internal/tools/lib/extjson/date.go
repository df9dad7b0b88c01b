package extjson

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// ParseDate reads an ISO 8601 date, with or without separators, a time and an offset,
// and returns its milliseconds since 1970. Without an offset the time is UTC.
func ParseDate(text []byte) (millis int64, ok bool) {
	d := dateReader{rest: text}
	var year int
	if sign := d.sign(); sign != 0 { // JavaScript's form for years beyond four digits
		year = sign * d.number(6, 999_999)
	} else {
		year = d.number(4, 9999)
	}
	d.take('-')
	month := time.Month(d.number(2, 12))
	d.take('-')
	day := d.number(2, 31)
	t := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	exists := month > 0 && t.Day() == day
	if d.take('T') || d.take(' ') {
		clock := d.clock()
		t = t.Add(clock - d.offset())
	}
	return t.UnixMilli(), exists && !d.failed && len(d.rest) == 0
}

// A dateReader takes the parts of a date from the front of its text.
type dateReader struct {
	rest   []byte
	failed bool
}

func (d *dateReader) take(c byte) bool {
	if len(d.rest) == 0 || d.rest[0] != c {
		return false
	}
	d.rest = d.rest[1:]
	return true
}

func (d *dateReader) atDigit() bool { return len(d.rest) > 0 && isDigit(d.rest[0]) }

// sign returns 1, -1, or 0 if there is none.
func (d *dateReader) sign() int {
	switch {
	case d.take('+'):
		return 1
	case d.take('-'):
		return -1
	}
	return 0
}

func (d *dateReader) number(digits, largest int) int {
	n := 0
	for ; digits > 0 && d.atDigit(); digits-- {
		n, d.rest = 10*n+int(d.rest[0]-'0'), d.rest[1:]
	}
	d.failed = d.failed || digits > 0 || n > largest
	return n
}

// sixtieths reads minutes or seconds, which may be left out.
func (d *dateReader) sixtieths() (n time.Duration, found bool) {
	if !d.take(':') && !d.atDigit() {
		return 0, false
	}
	return time.Duration(d.number(2, 59)), true
}

// clock reads a time of day, to the millisecond.
func (d *dateReader) clock() time.Duration {
	digits := 2
	if len(d.rest) > 1 && d.rest[1] == ':' { // Spreadsheets write 9:30.
		digits = 1
	}
	hours := time.Duration(d.number(digits, 24))
	minutes, _ := d.sixtieths()
	seconds, found := d.sixtieths()
	clock := hours*time.Hour + minutes*time.Minute + seconds*time.Second
	if found && (d.take('.') || d.take(',')) {
		d.failed = d.failed || !d.atDigit()
		for unit := time.Second / 10; d.atDigit(); unit /= 10 {
			clock += unit * time.Duration(d.number(1, 9))
		}
	}
	d.failed = d.failed || clock > 24*time.Hour
	return clock.Truncate(time.Millisecond)
}

func (d *dateReader) offset() time.Duration {
	d.take(' ')
	sign := time.Duration(d.sign())
	if sign == 0 {
		if zone := string(d.rest); zone == "Z" || zone == "UTC" {
			d.rest = nil
		}
		return 0
	}
	hours := time.Duration(d.number(2, 24))
	minutes, _ := d.sixtieths()
	return sign * (hours*time.Hour + minutes*time.Minute)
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
