package idtext

import (
	"strings"
	"testing"
	"time"

	"github.com/dozen/dozen/objectid"
)

var now = time.Date(2026, 3, 1, 12, 0, 0, 5e8, time.FixedZone("JST", 9*3600))

func TestDraw(t *testing.T) {
	const want = `5349b4ddd2781d08c09890f4 on line 7
  ┌─────────────┬──────────┬───────┬──────────┐
  │ 53 49 b4 dd │ d2 78 1d │ 08 c0 │ 98 90 f4 │
  ├─────────────┼──────────┴───────┼──────────┤
  │    time     │      random      │ counter  │  current layout
  ├─────────────┼──────────┬───────┼──────────┤
  │    time     │ machine  │  pid  │ counter  │  legacy layout, until 2018
  └─────────────┴──────────┴───────┴──────────┘
  UTC      2014-04-12T21:49:17Z (Unix 1397339357)
  local    Sun 2014-04-13 06:49:17 +09:00 JST
  age      11 years 322 days
  counter  9998580
  either   random value d2781d08c0
  or       machine d2781d and process 2240 (49160 if little-endian)
`
	var got strings.Builder
	err := Report{ID: objectid.MustParse("5349b4ddd2781d08c09890f4"), Line: 7, Now: now}.Draw(&got)
	if err != nil || got.String() != want {
		t.Errorf("got %v and\n%s", err, &got)
	}
}

func TestAge(t *testing.T) {
	for at, want := range map[string]string{
		"2026-03-01T03:00:00Z": "0 seconds",
		"2026-03-01T02:58:59Z": "1 minute 1 second",
		"2026-03-01T00:59:30Z": "2 hours",
		"2025-03-01T03:00:01Z": "364 days 23 hours",
		"2025-03-01T03:00:00Z": "1 year",
		"2024-02-28T03:00:00Z": "2 years 1 day",
		"2026-03-01T03:00:05Z": "5 seconds in the future",
		"2106-02-07T06:28:15Z": "79 years 343 days in the future",
	} {
		then, err := time.Parse(time.RFC3339, at)
		if got := age(then, now); err != nil || got != want {
			t.Errorf("age of %s = %q, %v; want %q", at, got, err, want)
		}
	}
}
