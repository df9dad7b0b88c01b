package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/dozen/dozen/internal/tools/wording"
)

//go:embed page.html
var page string

// A bar is one bucket of a chart.
type bar struct {
	Bucket
	Percent float64 // of the largest
}

func bars(buckets []Bucket) []bar {
	most := float64(peak(buckets))
	chart := make([]bar, len(buckets))
	for i, b := range buckets {
		chart[i] = bar{b, 100 * float64(b.Count) / most}
	}
	return chart
}

// A step is a finding's advice, apart from its command.
type step struct{ Advice, Command string }

// WriteHTML writes the report as one page that loads nothing and has no script.
func (r *Report) WriteHTML(w io.Writer) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"bars":       bars,
		"comma":      humanize.Comma,
		"footnotes":  (*Report).footnotes,
		"lastOf":     func(b []Bucket) Bucket { return b[len(b)-1] },
		"peak":       peak,
		"risk":       (*Risk).line,
		"severities": func() []Severity { return []Severity{High, Medium, Low} },
		"size":       Collection.size,
		"span":       (*Timeline).span,
		"text":       wording.Escape,
		"title":      Collection.title,
		"totals":     (*Report).totals,
		"types":      Collection.typeCounts,
		"step": func(f Finding) step {
			advice, command, _ := strings.Cut(f.Advice, "\n")
			return step{advice, command}
		},
	}).Parse(page)
	if err == nil {
		err = t.Execute(w, r)
	}
	if err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return nil
}
