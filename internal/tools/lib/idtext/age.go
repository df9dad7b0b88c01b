package idtext

import (
	"time"

	"github.com/dozen/dozen/internal/tools/lib/console"
)

// age says how long before now t is, in its two largest units.
func age(t, now time.Time) string {
	now = now.UTC().Truncate(time.Second)
	if t.After(now) {
		return distance(now, t) + " in the future"
	}
	return distance(t, now)
}

func distance(from, to time.Time) string {
	years := to.Year() - from.Year()
	if from.AddDate(years, 0, 0).After(to) {
		years--
	}
	rest := int(to.Sub(from.AddDate(years, 0, 0)) / time.Second)
	amounts := []amount{
		{years, "year"}, {rest / 86400, "day"}, {rest / 3600 % 24, "hour"}, {rest / 60 % 60, "minute"}, {rest % 60, "second"},
	}
	for len(amounts) > 1 && amounts[0].n == 0 {
		amounts = amounts[1:]
	}
	if len(amounts) == 1 || amounts[1].n == 0 {
		return amounts[0].String()
	}
	return amounts[0].String() + " " + amounts[1].String()
}

type amount struct {
	n    int
	unit string
}

func (a amount) String() string { return console.Count(a.n, a.unit) }
