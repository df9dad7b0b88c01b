// Package calendar does for MongoDB's date operators what needs a calendar and
// a time zone. An instant is an int64 of milliseconds since 1970, as in BSON.
package calendar

import (
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for machines with no zone database of their own

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

// A Zone is a time zone, named or at a fixed offset.
type Zone struct{ location *time.Location }

// UTC returns the zone that dates are in unless another is given.
func UTC() Zone { return Zone{time.UTC} }

// IsUTC reports whether z is UTC by that name or by a zero offset.
func (z Zone) IsUTC() bool { return z.location == time.UTC }

// loaded remembers each Zone that was read from the time zone database, by its
// name. An entry never changes, and time.LoadLocation reads a file on every call.
var loaded sync.Map

// LoadZone returns the zone for an Olson name, or for +hh, +hhmm or +hh:mm.
func LoadZone(name string) (Zone, error) {
	if seconds, ok := parseOffset(name); ok {
		return fixedZone(seconds), nil
	}
	if z, ok := loaded.Load(name); ok {
		return z.(Zone), nil
	}
	if isZoneName(name) {
		if location, err := time.LoadLocation(name); err == nil {
			loaded.Store(name, Zone{location})
			return Zone{location}, nil
		}
	}
	return Zone{}, mongoerr.New(mongoerr.UnknownTimeZone, "unrecognized time zone identifier: \"%s\"", name)
}

func fixedZone(seconds int) Zone {
	if seconds == 0 {
		return UTC()
	}
	return Zone{time.FixedZone("", seconds)}
}

// isZoneName keeps out what time.LoadLocation takes that is not a zone's one
// name: the machine's own zone, other files, and other paths to the same file.
func isZoneName(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] < 'A' || part[0] > 'Z' {
			return false
		}
	}
	return name != "Local"
}

func parseOffset(text string) (seconds int, ok bool) {
	switch len(text) {
	case len("+hh"):
		text += "00"
	case len("+hh:mm"):
		text = text[:3] + strings.TrimPrefix(text[3:], ":")
	}
	if len(text) != len("+hhmm") || text[0] != '+' && text[0] != '-' {
		return 0, false
	}
	n, err := strconv.Atoi(text)
	return n/100*3600 + n%100*60, err == nil
}

// At returns an instant as the zone's clocks show it.
func (z Zone) At(millis int64) time.Time { return time.UnixMilli(millis).In(z.location) }

// A wall time is what a clock shows, held as the time.Time that shows the same in UTC.

func (z Zone) wall(millis int64) time.Time {
	t := z.At(millis)
	return t.UTC().Add(offsetOf(t))
}

func offsetOf(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// instant returns when the zone's clocks show a wall time: the second time, if
// they show it twice. One that they skip is read with the offset from before
// the change, and so moves forward.
func (z Zone) instant(wall time.Time) time.Time {
	const day = 24 * time.Hour
	if t, ok := z.instantWith(wall, offsetOf(wall.Add(day).In(z.location))); ok {
		return t
	}
	return wall.Add(-offsetOf(wall.Add(-day).In(z.location)))
}

// instantWith reads a wall time with an offset, and reports whether the zone has that offset then.
func (z Zone) instantWith(wall time.Time, offset time.Duration) (time.Time, bool) {
	t := wall.Add(-offset)
	return t, offsetOf(t.In(z.location)) == offset
}

// Parts are a wall time, by the usual calendar or by ISO weeks. A part that is
// out of its range carries into the larger ones.
type Parts struct {
	ISO                               bool // Year, Month and Day are a week-numbering year, a week and a weekday
	Year, Month, Day                  int
	Hour, Minute, Second, Millisecond int
}

// PartsAt returns what the zone's clocks and calendars show at an instant.
func (z Zone) PartsAt(millis int64, iso bool) Parts {
	t := z.At(millis)
	p := Parts{iso, t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), Millisecond(t)}
	if iso {
		p.Year, p.Month, p.Day = ISOYear(t), ISOWeek(t), ISOWeekday(t)
	}
	return p
}

// Join is the inverse of [Zone.PartsAt].
func (z Zone) Join(p Parts) int64 {
	if p.ISO {
		// Week 1 is the one with 4 January.
		monday := 5 - ISOWeekday(time.Date(p.Year, time.January, 4, 0, 0, 0, 0, time.UTC))
		p.Month, p.Day = 1, monday+7*(p.Month-1)+p.Day-1
	}
	seconds, nanos := p.Second+p.Millisecond/1000, p.Millisecond%1000*1e6
	wall := time.Date(p.Year, time.Month(p.Month), p.Day, p.Hour, p.Minute, seconds, nanos, time.UTC)
	return z.instant(wall).UnixMilli()
}

// Millisecond returns the millisecond within t's second.
func Millisecond(t time.Time) int { return t.Nanosecond() / 1e6 }

// Weekday numbers the days from Sunday, which is 1.
func Weekday(t time.Time) int { return int(t.Weekday()) + 1 }

// Week numbers the weeks from the year's first Sunday, which begins week 1.
func Week(t time.Time) int { return (t.YearDay() + 6 - int(t.Weekday())) / 7 }

// ISOWeekday numbers the days from Monday, which is 1.
func ISOWeekday(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

// ISOWeek returns the number of t's week by ISO 8601.
func ISOWeek(t time.Time) int {
	_, week := t.ISOWeek()
	return week
}

// ISOYear returns the year to which ISO 8601 gives t's week.
func ISOYear(t time.Time) int {
	year, _ := t.ISOWeek()
	return year
}
