package period

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // zone names must work on machines without a zone database
)

// LoadZone returns the time zone that name stands for: an IANA name such as
// Europe/Paris, an offset such as +05:30, "local", or UTC, which "" means too.
func LoadZone(name string) (*time.Location, error) {
	switch strings.ToLower(name) {
	case "local":
		return time.Local, nil
	case "utc":
		return time.UTC, nil
	}
	if offset, err := parseOffset(name); err == nil && strings.IndexAny(name, "Z+-") == 0 {
		return time.FixedZone("", int(offset.Seconds())), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("unknown time zone %q: want a name such as Europe/Paris, "+
			"an offset such as +05:30, or local", name)
	}
	return zone, nil
}

// Locate returns the first instant at which the clocks of zone show wall (given as
// if in UTC), and how often they show it. Around a change of the clocks that may
// be twice, or never; the instant is then the one at which they jump past it.
func Locate(wall time.Time, zone *time.Location) (first time.Time, times int) {
	const margin = 24 * time.Hour // more than any offset
	var candidate time.Time
	for _, near := range []time.Time{wall.Add(-margin), wall.Add(margin)} {
		_, offset := near.In(zone).Zone()
		candidate = wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := candidate.Zone(); actual != offset || times > 0 && candidate.Equal(first) {
			continue
		}
		times++
		if times == 1 {
			first = candidate
		}
	}
	if times == 0 {
		_, first = candidate.ZoneBounds() // By the later offset, it falls just before the jump.
	}
	return first, times
}

// locateExactly is Locate for a time of day, which must happen exactly once.
func locateExactly(wall time.Time, zone *time.Location) (time.Time, error) {
	t, times := Locate(wall, zone)
	switch times {
	case 0:
		return time.Time{}, fmt.Errorf("the clocks of %s skip it, going forward to %s", zone, t.Format("15:04"))
	case 2:
		return time.Time{}, fmt.Errorf("it is ambiguous, as the clocks of %s show it twice; add an offset, as in %s",
			zone, t.Format(time.RFC3339))
	}
	return t, nil
}
