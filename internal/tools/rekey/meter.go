package rekey

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

const (
	firstReport    = 2 * time.Second
	reportInterval = 10 * time.Second
)

// A meter shows the progress of a scan: as a bar on a terminal, or else now and then in a note.
type meter struct {
	*server
	bar          *console.Bar
	label        string
	done, total  int64
	started, due time.Time
}

func (s *server) newMeter(doing string, ns namespace, total int64) *meter {
	label, now := fmt.Sprintf("%s %q", doing, qualifiedName(ns)), time.Now()
	return &meter{
		server: s, bar: s.Progress.Documents(label, total), label: label, total: total,
		started: now, due: now.Add(firstReport),
	}
}

func (m *meter) counting(visit func(rawbson.Doc) error) func(rawbson.Doc) error {
	return func(doc rawbson.Doc) error {
		m.tick()
		return visit(doc)
	}
}

func (m *meter) tick() {
	const documentsPerLook = 64
	m.done++
	m.bar.Tick()
	if m.reports && m.bar == nil && m.done%documentsPerLook == 0 && time.Now().After(m.due) {
		m.report()
	}
}

func (m *meter) report() {
	m.due = time.Now().Add(reportInterval)
	if m.total < m.done {
		m.notef("%s: %s", m.label, console.Count(m.done, "document"))
		return
	}
	left := time.Duration(float64(time.Since(m.started)) * float64(m.total-m.done) / float64(m.done))
	m.notef("%s: %s of %s (%d%%), about %v left", m.label, humanize.Comma(m.done),
		console.Count(m.total, "document"), 100*m.done/m.total, left.Round(time.Second))
}
