package period_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/dozen/dozen/internal/tools/lib/period"
	"github.com/dozen/dozen/objectid"
)

func parser(t testing.TB, zoneName string) period.Parser {
	t.Helper()
	zone, err := period.LoadZone(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	return period.Parser{Now: time.Date(2024, 3, 31, 22, 30, 0, 5e8, time.UTC), Zone: zone}
}

func TestInstant(t *testing.T) {
	for _, c := range []struct{ text, zone, want string }{
		{"2024-01-31T09:30:15Z", "Asia/Tokyo", "2024-01-31T09:30:15Z"},
		{"2024-01-31t09:30:15.25z", "", "2024-01-31T09:30:15.25Z"},
		{"2024-01-31T09:30:15+05:30", "Asia/Tokyo", "2024-01-31T04:00:15Z"},
		{"2024-01-31 09:30-0800", "", "2024-01-31T17:30:00Z"},
		{"2024-01-31 09:30:15+02", "", "2024-01-31T07:30:15Z"},
		{"2024-01-31 09:30:15 UTC", "Asia/Tokyo", "2024-01-31T09:30:15Z"},
		{"2024-01-31 09:30:15 +0000 UTC", "Asia/Tokyo", "2024-01-31T09:30:15Z"},
		{"2024-01-31 9:30", "Asia/Tokyo", "2024-01-31T00:30:00Z"},
		{"2024-01-31T09:30", "-03:00", "2024-01-31T12:30:00Z"},
		{"ISODate('2014-04-12T21:49:17.000Z')", "", "2014-04-12T21:49:17Z"},
		{"20240131T093015Z", "", "2024-01-31T09:30:15Z"},
		{" 2024-1-5 ", "utc", "2024-01-05T00:00:00Z"},
		{"2024/01/31", "", "2024-01-31T00:00:00Z"},
		{"20240131", "", "2024-01-31T00:00:00Z"},
		{"31 Jan 2024", "", "2024-01-31T00:00:00Z"},
		{"january 31, 2024 09:30", "", "2024-01-31T09:30:00Z"},
		{"May 2024", "", "2024-05-01T00:00:00Z"},
		{"2024", "Europe/Paris", "2023-12-31T23:00:00Z"},
		{"999999999", "", "2001-09-09T01:46:39Z"},
		{"1704067200", "Asia/Tokyo", "2024-01-01T00:00:00Z"},
		{"1704067200.5", "", "2024-01-01T00:00:00.5Z"},
		{"now", "", "2024-03-31T22:30:00.5Z"},
		{"Today", "Asia/Tokyo", "2024-03-31T15:00:00Z"},
		{"yesterday", "", "2024-03-30T00:00:00Z"},
		{"7d", "Europe/Paris", "2024-03-24T22:30:00Z"},
		{"-2w", "", "2024-03-17T22:30:00Z"},
		{"1h30m15s", "", "2024-03-31T20:59:45Z"},
		{"3 days ago", "", "2024-03-28T22:30:00Z"},
		{"1mo", "", "2024-02-29T22:30:00Z"},
		{"1y", "", "2023-03-31T22:30:00Z"},
		{"+1d", "", "2024-04-01T22:30:00Z"},
	} {
		got, err := parser(t, c.zone).Instant(c.text)
		if err != nil || got.UTC().Format(time.RFC3339Nano) != c.want {
			t.Errorf("Instant(%q) in %q = %v, %v; want %s", c.text, c.zone, got.UTC(), err, c.want)
		}
	}
}

func TestInstantNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"03/04/2024":            "month differently; write 2024-03-04 for 4 March or 2024-04-03 for 3 April",
		"25.04.2024 10:00":      "write 2024-04-25 for 25 April",
		"03-04-24":              "write the year first",
		"1704067200000":         "milliseconds since 1970, not seconds; in seconds that is 1704067200",
		"1704067200000000":      "microseconds",
		"1704067200000000000":   "nanoseconds",
		"7":                     "a span needs a unit",
		"202401":                "four digits (a year)",
		"2023-02-29":            "its day is out of range",
		"2024-13":               "its month is out of range",
		"20241301":              "its month is out of range",
		"2024-01-01T25:00":      "its hour is out of range",
		"2024-03-31 02:30":      "the clocks of Europe/Paris skip it, going forward to 03:00",
		"2024-10-27 02:30":      "show it twice; add an offset, as in 2024-10-27T02:30:00+02:00",
		"2024-01-01 10:00 EST":  "want a date",
		"99999999999999999999d": "longer than",
		"1000y":                 "longer than",
		"1M":                    "want a date",
		"+":                     "want a date",
		"":                      "want a date",
	} {
		_, err := parser(t, "Europe/Paris").Instant(text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), `"`+text+`"`) {
			t.Errorf("Instant(%q): got %v, want it quoted with %q", text, err, want)
		}
	}
}

func describe(b period.Bounds) string {
	return b.From.Time().Format(time.DateTime) + " " + b.UpperOperator() + " " + b.To.Time().Format(time.DateTime)
}

func TestRange(t *testing.T) {
	for _, c := range []struct{ from, to, zone, want string }{
		{"2024-01-01", "", "", "2024-01-01 00:00:00 $lt 2024-01-02 00:00:00"},
		{"2024-02", "", "", "2024-02-01 00:00:00 $lt 2024-03-01 00:00:00"},
		{"2038", "", "", "2038-01-01 00:00:00 $lt 2039-01-01 00:00:00"},
		{"2024", "2024-03", "", "2024-01-01 00:00:00 $lt 2024-03-01 00:00:00"},
		{"2024-01-01", "+7d", "", "2024-01-01 00:00:00 $lt 2024-01-08 00:00:00"},
		{"7d", "", "", "2024-03-24 22:30:00 $lt 2024-03-31 22:30:01"},
		{"14d", "7d", "", "2024-03-17 22:30:00 $lt 2024-03-24 22:30:00"},
		{"2024-01-01T10:00Z", "", "", "2024-01-01 10:00:00 $lt 2024-03-31 22:30:01"},
		{"2024-01-01T00:00:00.5Z", "2024-01-01T23:59:59.999Z", "", "2024-01-01 00:00:00 $lt 2024-01-02 00:00:00"},
		// Days of 23 and 25 hours; then days whose midnight was skipped and repeated.
		{"2024-03-10", "", "America/New_York", "2024-03-10 05:00:00 $lt 2024-03-11 04:00:00"},
		{"2024-11-03", "", "America/New_York", "2024-11-03 04:00:00 $lt 2024-11-04 05:00:00"},
		{"2018-11-04", "", "America/Sao_Paulo", "2018-11-04 03:00:00 $lt 2018-11-05 02:00:00"},
		{"2023-11-05", "", "America/Havana", "2023-11-05 04:00:00 $lt 2023-11-06 05:00:00"},
		{"1970", "", "", "1970-01-01 00:00:00 $lt 1971-01-01 00:00:00"},
		{"2106", "", "", "2106-01-01 00:00:00 $lte 2106-02-07 06:28:15"},
		{"2106", "4294967295", "", "2106-01-01 00:00:00 $lt 2106-02-07 06:28:15"},
		{"2106", "4294967296", "", "2106-01-01 00:00:00 $lte 2106-02-07 06:28:15"},
	} {
		b, err := parser(t, c.zone).Range(c.from, c.to)
		if err != nil || describe(b) != c.want {
			t.Errorf("Range(%q, %q) in %q = %s, %v; want %s", c.from, c.to, c.zone, describe(b), err, c.want)
		}
	}
}

func TestRangeRefuses(t *testing.T) {
	p := parser(t, "")
	for _, c := range [][2]string{
		{"1969", ""}, {"1969", "2024"}, {"2107", ""}, {"2024", "2107"}, {"9999999999", ""}, {"100y", ""},
	} {
		if _, err := p.Range(c[0], c[1]); !errors.Is(err, objectid.ErrRange) {
			t.Errorf("Range(%q, %q): got %v, want ErrRange", c[0], c[1], err)
		}
	}
	for _, c := range [][3]string{
		{"2024", "2024", "empty"}, {"2024", "2023", "empty"}, {"+1d", "", "future"}, {"2024", "soon", `"soon"`},
	} {
		if _, err := p.Range(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("Range(%q, %q): got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestBetweenLeavesSidesOpen(t *testing.T) {
	p := parser(t, "")
	b, err := p.Between("", "2024")
	if err != nil || describe(b) != "1970-01-01 00:00:00 $lt 2024-01-01 00:00:00" {
		t.Errorf("until 2024: got %s, %v", describe(b), err)
	}
	b, err = p.Between("2024", "")
	if err != nil || !b.Inclusive || b.To.String() != strings.Repeat("f", 24) {
		t.Errorf("since 2024: got %+v, %v", b, err)
	}
}

func TestLoadZoneRefuses(t *testing.T) {
	for _, name := range []string{"Mars/Olympus", "+99:00", "../etc"} {
		if _, err := period.LoadZone(name); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("LoadZone(%q): got %v", name, err)
		}
	}
}

func FuzzRange(f *testing.F) {
	for _, from := range []string{
		"2024", "2024-01-31T09:30:15+05:30", "1h30m", "03/04/2024", "1704067200.5", "Jan 2, 2024",
	} {
		f.Add(from, "")
		f.Add(from, "+1mo")
	}
	p := parser(f, "America/Sao_Paulo")
	f.Fuzz(func(t *testing.T, from, to string) {
		b, err := p.Range(from, to)
		if err != nil {
			return
		}
		start, err := p.Instant(from)
		if err != nil || b.From.Time().Unix() != start.Unix() || b.From.Compare(b.To) >= 0 {
			t.Errorf("Range(%q, %q) = %+v, but it starts at %v, %v", from, to, b, start, err)
		}
	})
}
