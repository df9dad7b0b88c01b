package audit

import (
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
	switch span := t.last - t.first; {
	case t.width == hour:
		chart.Unit = report.Hour
	case span <= maxBuckets*day:
		chart.Unit = report.Day
	case span <= maxBuckets*31*day:
		chart.Unit = report.Month
	default:
		chart.Unit = report.Year
	}
	for bin := t.first / t.width; bin <= t.last/t.width; bin++ {
		start := chart.Unit.Start(time.Unix(bin*t.width, 0))
		if n := len(chart.Buckets); n == 0 || !chart.Buckets[n-1].Start.Equal(start) {
			chart.Buckets = append(chart.Buckets, report.Bucket{Start: start})
		}
		chart.Buckets[len(chart.Buckets)-1].Count += t.bins[bin]
	}
	return chart
}
