package period

import (
	"testing"
	"time"
)

func TestParseDate(t *testing.T) {
	for style, cases := range map[Style]map[string]string{
		ISO: {
			"20240131":                      "2024-01-31T00:00:00Z",
			"20240131T093005Z":              "2024-01-31T09:30:05Z",
			"2024-01-31T09":                 "2024-01-31T09:00:00Z",
			"2024-01-31 9:30":               "2024-01-31T09:30:00Z",
			"2024-01-31T24:00:00Z":          "2024-02-01T00:00:00Z",
			"2024-01-31 09:30:05,5 UTC":     "2024-01-31T09:30:05.5Z",
			"2024-01-31 09:30:05.125 -0130": "2024-01-31T11:00:05.125Z",
			"2024-02-29T00:00+01":           "2024-02-28T23:00:00Z",
			"-000001-12-31":                 "-0001-12-31T00:00:00Z",
		},
		Unambiguous: {
			"2024/1/31":                         "2024-01-31T00:00:00Z",
			"2024_01_31":                        "2024-01-31T00:00:00Z",
			"31 Oct 2024":                       "2024-10-31T00:00:00Z",
			"31-August-2024":                    "2024-08-31T00:00:00Z",
			"31OCT2024":                         "2024-10-31T00:00:00Z",
			"Jan 31, 2024, 12:30 am":            "2024-01-31T00:30:00Z",
			"Thu Oct 31 2024 09:30:00 GMT+0100": "2024-10-31T08:30:00Z",
		},
		DayFirst: {
			"3/4/2024": "2024-04-03T00:00:00Z", "31.01.2024 17:05": "2024-01-31T17:05:00Z",
			"31012024": "2024-01-31T00:00:00Z", "2024/03/04": "2024-03-04T00:00:00Z",
		},
		MonthFirst: {
			"3/4/2024": "2024-03-04T00:00:00Z", "1-31-2024 5:05:09 PM": "2024-01-31T17:05:09Z",
			"31 Jan 2024": "2024-01-31T00:00:00Z",
		},
	} {
		for text, want := range cases {
			date, err := ParseDate(text, style)
			if got := date.UTC().Format(time.RFC3339Nano); err != nil || got != want {
				t.Errorf("ParseDate(%q, %d) = %s, %v; want %s", text, style, got, err, want)
			}
		}
	}
}

func TestParseDateRefuses(t *testing.T) {
	for style, texts := range map[Style][]string{
		ISO: {
			"", "2024", "2024-01", "1706693400", "2023-02-29", "2024-00-10", "2024-01-00", "2024-1-5", "2024-01-31T",
			"2024-01-31Z", "2024-01-31T24:01", "2024-01-31T09:60", "2024-01-31T09:30.5", "2024-01-31T09:30:05.",
			"2024-01-31 09:30 CET", "2024-01-31 5", "+002023-02-29", "2024/01/31",
		},
		Unambiguous: {"3/4/2024", "31/01/2024", "Jan 2024"},
		DayFirst:    {"1/31/2024", "31/01/24", "31/01/2024 13:00 PM"},
		MonthFirst:  {"31/01/2024", "2/30/2024"},
	} {
		for _, text := range texts {
			if date, err := ParseDate(text, style); err == nil {
				t.Errorf("ParseDate(%q, %d) = %v", text, style, date)
			}
		}
	}
}

// FuzzParseDate checks that every style reads an ISO date alike, with a T or a space.
func FuzzParseDate(f *testing.F) {
	f.Add("1969-12-31", "23:59:59.9999999999+05:30")
	f.Fuzz(func(t *testing.T, day, clock string) {
		want, wantErr := time.Parse(time.RFC3339, day+"T"+clock)
		for style := range MonthFirst + 1 {
			got, err := ParseDate(day+" "+clock, style)
			if wantErr == nil && (err != nil || !got.Equal(want)) {
				t.Errorf("ParseDate(%q, %d) = %v, %v; want %v", day+" "+clock, style, got, err, want)
			}
		}
	})
}
