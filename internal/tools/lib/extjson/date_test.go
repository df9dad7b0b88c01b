package extjson

import (
	"testing"
	"time"
)

func TestParseDate(t *testing.T) {
	for text, want := range map[string]string{
		"20240131":                         "2024-01-31T00:00:00Z",
		"20240131T093005Z":                 "2024-01-31T09:30:05Z",
		"2024-01-31T09":                    "2024-01-31T09:00:00Z",
		"2024-01-31 9:30":                  "2024-01-31T09:30:00Z",
		"2024-01-31T24:00:00Z":             "2024-02-01T00:00:00Z",
		"2024-01-31 09:30:05,5 UTC":        "2024-01-31T09:30:05.5Z",
		"2024-01-31 09:30:05.123999 -0130": "2024-01-31T11:00:05.123Z",
		"2024-02-29T00:00+01":              "2024-02-28T23:00:00Z",
		"-000001-12-31":                    "-0001-12-31T00:00:00Z",
	} {
		millis, ok := ParseDate([]byte(text))
		if got := time.UnixMilli(millis).UTC().Format(time.RFC3339Nano); !ok || got != want {
			t.Errorf("ParseDate(%q) = %s, %v; want %s", text, got, ok, want)
		}
	}
	for _, text := range []string{
		"", "2024", "2024-01", "1706693400", "2023-02-29", "2024-00-10", "2024-01-00", "2024-1-5", "2024-01-31T", "2024-01-31Z",
		"2024-01-31T24:01", "2024-01-31T09:60", "2024-01-31T09:30.5", "2024-01-31T09:30:05.", "2024-01-31 09:30 PM", "2024-01-31 09:30 CET",
	} {
		if millis, ok := ParseDate([]byte(text)); ok {
			t.Errorf("ParseDate(%q) = %d", text, millis)
		}
	}
}

// FuzzParseDate compares ParseDate with the standard library, on what that takes.
func FuzzParseDate(f *testing.F) {
	f.Add("1969-12-31T23:59:59.9999999999+05:30")
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := ParseDate([]byte(text))
		want, err := time.Parse(time.RFC3339, text)
		// It also takes an offset of 60 minutes.
		if err == nil && text[len(text)-2:] != "60" && (!ok || got != want.UnixMilli()) {
			t.Errorf("ParseDate(%q) = %d, %v; want %d", text, got, ok, want.UnixMilli())
		}
	})
}
