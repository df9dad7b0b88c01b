package report

import (
	"bufio"
	_ "embed"
	"html/template"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/dozen/dozen/internal/tools/lib/console"
)

//go:embed page.html
var page string

// WriteHTML writes the report as one page that loads nothing and has no script.
func (r *Report) WriteHTML(w io.Writer) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"chart":      (*Timeline).chart,
		"comma":      humanize.Comma,
		"comparison": (*Comparison).line,
		"databases":  (*Report).databases,
		"leader":     Collection.leader,
		"linkMap":    (*Report).linkMap,
		"footnotes":  (*Report).footnotes,
		"risk":       (*Risk).line,
		"severities": func() []Severity { return []Severity{High, Medium, Low} },
		"size":       Collection.size,
		"span":       (*Timeline).span,
		"step":       Finding.nextStep,
		"text":       console.Escape,
		"title":      Collection.title,
		"totals":     (*Report).totals,
		"words":      words,
		"types":      Collection.typeChart,
	}).Parse(page)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(w)
	if err := t.Execute(buffered, r); err != nil {
		return err
	}
	return buffered.Flush()
}
