package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A Timeline counts ObjectIds by when they were made.
type Timeline struct {
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	Unit    Unit      `json:"unit"`
	Buckets []Bucket  `json:"buckets"` // from First's to Last's, the empty ones too
}

// A Bucket is one unit of a timeline.
type Bucket struct {
	Start time.Time `json:"start"`
	Count int64     `json:"count"`
}

// A Unit is a length on the calendar, in UTC.
type Unit string

// The units of a timeline.
const (
	Hour  Unit = "hour"
	Day   Unit = "day"
	Month Unit = "month"
	Year  Unit = "year"
)

// Start returns the beginning of the unit that holds t.
func (u Unit) Start(t time.Time) time.Time {
	year, month, day := t.UTC().Date()
	switch u {
	case Hour:
		return t.UTC().Truncate(time.Hour)
	case Month:
		day = 1
	case Year:
		month, day = time.January, 1
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func (t *Timeline) span() string {
	const layout = "2006-01-02 15:04"
	return fmt.Sprintf("%s to %s UTC, by %s", t.First.Format(layout), t.Last.Format(layout), t.Unit)
}

// A bar is a count in a chart.
type bar struct {
	Label string
	Count int64
}

// A chart is counts to draw side by side. Its methods need one that is not 0.
type chart []bar

func (t *Timeline) chart() (c chart) {
	layout := map[Unit]string{Hour: "2006-01-02 15:04", Day: time.DateOnly, Month: "2006-01", Year: "2006"}[t.Unit]
	for _, b := range t.Buckets {
		c = append(c, bar{b.Start.Format(layout), b.Count})
	}
	return c
}

// typeChart returns the types of id, the commonest first.
func (c Collection) typeChart() (types chart) {
	for name, count := range c.Types {
		types = append(types, bar{name, count})
	}
	slices.SortFunc(types, func(a, b bar) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Label, b.Label))
	})
	return types
}

// Peak returns the largest count.
func (c chart) Peak() int64 {
	return slices.MaxFunc(c, func(a, b bar) int { return cmp.Compare(a.Count, b.Count) }).Count
}

// Percent writes the length of a bar against the longest.
func (c chart) Percent(b bar) string {
	return fmt.Sprintf("%.1f", 100*float64(b.Count)/float64(c.Peak()))
}

// Last returns the last bar.
func (c chart) Last() bar { return c[len(c)-1] }

func (c chart) sparkline() string {
	blocks := []rune("·▁▂▃▄▅▆▇█")
	most, steps := c.Peak(), int64(len(blocks)-1)
	line := make([]rune, len(c))
	for i, b := range c {
		line[i] = blocks[(b.Count*steps+most-1)/most]
	}
	return string(line)
}
