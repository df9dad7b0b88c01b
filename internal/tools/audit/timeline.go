package audit

import (
	"maps"
	"slices"
	"time"

	"github.com/dozen/dozen/internal/tools/audit/report"
)

// A timeline counts times by the hour while they are close, and then by the day.
type timeline struct {
	first, last int64 // Unix seconds
	width       int64 // of a bin, in seconds
	bins        map[int64]int64
}

const (
	hour       = 3600
	day        = 24 * hour
	maxBuckets = 48
)

func (t *timeline) add(second int64) {
	if t.bins == nil {
		*t = timeline{first: second, last: second, width: hour, bins: map[int64]int64{}}
	}
	t.first, t.last = min(t.first, second), max(t.last, second)
	if t.width == hour && t.last-t.first > maxBuckets*hour {
		days := map[int64]int64{}
		for h, n := range t.bins {
			days[h*hour/day] += n
		}
		t.width, t.bins = day, days
	}
	t.bins[second/t.width]++
}

// chart returns the timeline in the finest unit that gives few enough buckets, or nil if it is empty.
func (t *timeline) chart() *report.Timeline {
	if t.bins == nil {
		return nil
	}
	chart := &report.Timeline{First: time.Unix(t.first, 0).UTC(), Last: time.Unix(t.last, 0).UTC()}
	var layout string
	switch span := t.last - t.first; {
	case t.width == hour:
		chart.Unit, layout = "hour", "2006-01-02 15:00"
	case span <= maxBuckets*day:
		chart.Unit, layout = "day", time.DateOnly
	case span <= maxBuckets*31*day:
		chart.Unit, layout = "month", "2006-01"
	default:
		chart.Unit, layout = "year", "2006"
	}
	counts := map[string]int64{}
	for bin := t.first / t.width; bin <= t.last/t.width; bin++ {
		counts[time.Unix(bin*t.width, 0).UTC().Format(layout)] += t.bins[bin]
	}
	for _, label := range slices.Sorted(maps.Keys(counts)) {
		chart.Buckets = append(chart.Buckets, report.Bucket{Label: label, Count: counts[label]})
	}
	return chart
}
