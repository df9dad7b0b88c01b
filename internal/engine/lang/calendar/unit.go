package calendar

import (
	"strings"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/engine/lang/number"
)

// A Unit is a number of months, of days or of milliseconds. The first two go
// by a zone's calendar, and so vary in length.
type Unit struct{ months, days, millis int64 }

const (
	millisPerHour = 3_600_000
	millisPerDay  = 24 * millisPerHour
	yearsOfDates  = 584_942_417 // from the least instant to the greatest
)

// ParseUnit reads the name of a unit.
func ParseUnit(name string) (Unit, error) {
	for _, known := range units {
		if known.name == name {
			return known.Unit, nil
		}
	}
	return Unit{}, mongoerr.New(mongoerr.FailedToParse, "unknown time unit value: %s", name)
}

var units = [...]struct {
	name string
	Unit
}{
	{"year", Unit{months: 12}}, {"quarter", Unit{months: 3}}, {"month", Unit{months: 1}},
	{"week", Unit{days: 7}}, {"day", Unit{days: 1}},
	{"hour", Unit{millis: millisPerHour}}, {"minute", Unit{millis: 60_000}},
	{"second", Unit{millis: 1000}}, {"millisecond", Unit{millis: 1}},
}

// IsWeek reports whether u is the unit for which the first day of the week matters.
func (u Unit) IsWeek() bool { return u.days == 7 }

// ParseWeekday reads the English name of a day or its first three letters, in either case.
func ParseWeekday(name string) (time.Weekday, bool) {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if strings.EqualFold(name, day.String()) || strings.EqualFold(name, day.String()[:3]) {
			return day, true
		}
	}
	return 0, false
}

// Spans reports whether so many of the unit can lie between two instants.
func (u Unit) Spans(amount int64) bool {
	var most int64
	switch {
	case u.millis == 1:
		return true
	case u.months > 0:
		most = yearsOfDates * 12 / u.months
	case u.days > 0:
		most = yearsOfDates * 366 / u.days
	default:
		most = yearsOfDates * 366 * (millisPerDay / u.millis)
	}
	return -most < amount && amount < most
}

// Add moves an instant by an amount that the unit [Unit.Spans], unless that
// overflows. A day that the month it arrives in lacks becomes that month's last.
func (z Zone) Add(millis int64, u Unit, amount int64) (moved int64, ok bool) {
	if u.millis > 0 {
		shift, ok := number.MultiplyInt64(amount, u.millis)
		moved, fits := number.AddInt64(millis, shift)
		return moved, ok && fits
	}
	wall := z.wall(millis)
	arrival := wall.AddDate(0, int(amount*u.months), int(amount*u.days))
	if u.months > 0 && arrival.Day() != wall.Day() {
		arrival = arrival.AddDate(0, 0, -arrival.Day())
	}
	if t, ok := z.instantWith(arrival, offsetOf(z.At(millis))); ok {
		return unixMilli(t)
	}
	return unixMilli(z.instant(arrival))
}

func unixMilli(t time.Time) (int64, bool) {
	return t.UnixMilli(), time.UnixMilli(t.UnixMilli()).Equal(t)
}

func floorDiv(a, b int64) int64 { return a/b + a%b>>63 }

// monthNumber and dayNumber count from the start of 2000, as the bins of Truncate do.

const year2000 = 946_684_800 // in seconds

func monthNumber(wall time.Time) int64 { return int64(wall.Year()-2000)*12 + int64(wall.Month()-1) }
func dayNumber(wall time.Time) int64   { return floorDiv(wall.Unix()-year2000, millisPerDay/1000) }

// firstDay returns the number of the day on which the first unit of 2000 begins.
func (u Unit) firstDay(weekStart time.Weekday) int64 {
	if !u.IsWeek() {
		return 0
	}
	return int64(weekStart-time.Saturday+7) % 7
}

// Diff counts how many times a unit begins after start and up to end, unless that overflows.
func (z Zone) Diff(start, end int64, u Unit, weekStart time.Weekday) (int64, bool) {
	switch u.millis {
	case 0:
		return z.ordinal(end, u, weekStart) - z.ordinal(start, u, weekStart), true
	case 1:
		return number.SubtractInt64(end, start)
	}
	// Units begin by the zone's clocks, but those that they skip or repeat do not count.
	seconds := u.millis / 1000
	skipped := int64((offsetOf(z.At(end)) - offsetOf(z.At(start))).Seconds()) / seconds
	return floorDiv(z.wall(end).Unix(), seconds) - floorDiv(z.wall(start).Unix(), seconds) - skipped, true
}

// ordinal numbers the unit of months or days in which an instant lies.
func (z Zone) ordinal(millis int64, u Unit, weekStart time.Weekday) int64 {
	if u.months > 0 {
		return floorDiv(monthNumber(z.wall(millis)), u.months)
	}
	return floorDiv(dayNumber(z.wall(millis))-u.firstDay(weekStart), u.days)
}

// Truncate returns the start of the bin that holds an instant. Bins are of
// size units each, and one begins with the year 2000.
func (z Zone) Truncate(millis int64, u Unit, size int64, weekStart time.Weekday) (int64, error) {
	if u.millis > 0 {
		return z.truncateFixed(millis, u, size)
	}
	const largestSize = 100_000_000_000
	if size > largestSize {
		return 0, mongoerr.New(mongoerr.DateTruncBinTooLarge, "dateTrunc unsupported binSize value")
	}
	first := floorDiv(z.ordinal(millis, u, weekStart), size) * size
	wall := time.Unix(year2000, 0).UTC().AddDate(0, int(first*u.months), int(first*u.days+u.firstDay(weekStart)))
	if start, ok := unixMilli(z.instant(wall)); ok {
		return start, nil
	}
	if !u.Spans(first) {
		return 0, mongoerr.New(mongoerr.DateAddAmountOutOfRange, "invalid dateAdd 'amount' parameter value: %d", first)
	}
	return 0, mongoerr.New(mongoerr.DateAddOverflow, "dateAdd overflowed")
}

func (z Zone) truncateFixed(millis int64, u Unit, size int64) (int64, error) {
	width, ok := number.MultiplyInt64(size, u.millis)
	if !ok {
		return 0, mongoerr.New(mongoerr.DateTruncBinOverflow, "dateTrunc overflowed")
	}
	distance, ok := number.SubtractInt64(millis, z.instant(time.Unix(year2000, 0)).UnixMilli())
	if !ok {
		return 0, mongoerr.New(mongoerr.DateTruncDistanceOverflow, "dateTrunc overflowed")
	}
	start, ok := number.SubtractInt64(millis, distance-floorDiv(distance, width)*width)
	if !ok {
		return 0, mongoerr.New(mongoerr.DateTruncResultOverflow, "dateTrunc overflowed")
	}
	return start, nil
}
