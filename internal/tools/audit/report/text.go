package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"

	"github.com/dozen/dozen/internal/tools/lib/console"
)

// A Terminal says how to lay out text. The zero Terminal is a file.
type Terminal struct {
	Width int // at which to wrap prose; 0 never wraps
	Color bool
}

// Select Graphic Rendition codes.
const (
	bold = "1"
	dim  = "2"
)

var severityColors = [...]string{Low: "36", Medium: "1;33", High: "1;31"}

type textWriter struct {
	*bufio.Writer
	Terminal
	report *Report
}

// WriteText writes the report for a person to read.
func (r *Report) WriteText(w io.Writer, terminal Terminal) error {
	t := textWriter{bufio.NewWriter(w), terminal, r}
	if databases := r.databases(); len(databases) > 1 {
		t.summary(databases)
	}
	for _, c := range r.Collections {
		t.collection(c)
	}
	if r.Baseline != nil && len(r.Collections) > 1 { // The end of a long log is what gets read.
		t.list("New since the baseline", "above", r.headlines(func(f Finding) bool { return f.New }))
	}
	t.totals()
	for _, note := range r.footnotes() {
		t.prose("", 0, note)
	}
	return t.Flush()
}

func (t textWriter) totals() {
	r := t.report
	count := func(s Severity) string { return humanize.Comma(int64(r.Count(s))) }
	totals := fmt.Sprintf("%s: %s high, %s medium, %s low", r.totals(), count(High), count(Medium), count(Low))
	fmt.Fprintln(t, t.paint(bold, totals))
	if r.Baseline != nil {
		fmt.Fprintln(t, t.paint(bold, r.Baseline.line()))
	}
}

// summary writes a line for each database, for each severe finding, and for each link between two databases.
func (t textWriter) summary(databases []*databaseSummary) {
	t.totals()
	const row = "%11v %15v %5v %7v %5v  %s\n" // The name comes last, since its width is anything.
	fmt.Fprintf(t, "\n"+row, "collections", "documents", "high", "medium", "low", "database")
	for _, d := range databases {
		fmt.Fprintf(t, row, d.Collections, humanize.Comma(d.Documents),
			d.Findings[High], d.Findings[Medium], d.Findings[Low], t.paint(bold, d.Title()))
	}
	fmt.Fprintln(t)
	isUrgent := func(f Finding) bool { return f.Severity == High && !t.report.isKnown(f) }
	t.list("Most severe", "below", t.report.headlines(isUrgent))
	t.list("Between databases", "below", t.report.linksBetweenDatabases())
}

// list writes the first of some lines under a title, if there are any, and says where the rest are.
func (t textWriter) list(title, where string, lines []string) {
	const most = 20
	if len(lines) == 0 {
		return
	}
	fmt.Fprintln(t, t.paint(bold, title))
	for _, line := range lines[:min(len(lines), most)] {
		t.prose("  ", margin, line)
	}
	if len(lines) > most {
		fmt.Fprintf(t, "  and %s %s\n", console.Count(len(lines)-most, "other"), where)
	}
	fmt.Fprintln(t)
}

func (t textWriter) collection(c Collection) {
	fmt.Fprintf(t, "%s  %s\n", t.paint(bold, c.title()), t.paint(dim, c.size()))
	var types []string
	for _, b := range c.typeChart() {
		types = append(types, b.Label+" "+humanize.Comma(b.Count))
	}
	if types != nil {
		t.entry("ids", strings.Join(types, ", "))
	}
	if c.Timeline != nil {
		t.entry("made", c.Timeline.chart().sparkline()+" "+c.Timeline.span())
	}
	if c.Risk != nil {
		t.entry("random", c.Risk.line())
	}
	if c.Follows != "" {
		t.entry("follows", c.leader()+", whose ids it shares")
	}
	for _, r := range c.References {
		t.entry("refers", r.Place()+" → "+r.QualifiedTarget()+": "+r.Counts())
	}
	for _, note := range c.Notes {
		t.entry("note", note)
	}
	if len(c.Findings) == 0 {
		fmt.Fprintln(t, "  no findings")
	}
	for _, f := range c.Findings {
		t.finding(f)
	}
	fmt.Fprintln(t)
}

// margin is the column at which the text of an entry starts.
const margin = 11

func (t textWriter) finding(f Finding) {
	severity := t.paint(severityColors[f.Severity], fmt.Sprintf("%-*s", margin-2, strings.ToUpper(f.Severity.String())))
	fmt.Fprintln(t)
	title := f.Rule + ": " + f.Summary
	if t.report.isKnown(f) { // The baseline has the rest.
		t.entry("known", title)
		return
	}
	if f.New {
		title += " (new)"
	}
	t.prose("  "+severity, margin, title)
	heading := "why"
	for _, line := range f.Evidence {
		t.entry(heading, line)
		heading = ""
	}
	heading = "such as"
	for _, example := range f.Examples {
		fmt.Fprintln(t, t.heading(heading)+console.Escape(example))
		heading = ""
	}
	next := f.nextStep()
	t.entry("next", next.Advice)
	if next.Command != "" { // never wrapped, so that it can be pasted
		fmt.Fprintln(t, t.heading("")+t.paint(bold, next.Command))
	}
}

func (t textWriter) heading(name string) string {
	return t.paint(dim, fmt.Sprintf("  %-*s", margin-2, name))
}

func (t textWriter) entry(name, text string) { t.prose(t.heading(name), margin, text) }

// prose writes text after a lead that is indent columns wide, wrapping it under itself.
func (t textWriter) prose(lead string, indent int, text string) {
	fmt.Fprint(t, lead)
	column := indent
	for i, word := range strings.Split(console.Escape(text), " ") {
		width := uniseg.StringWidth(word)
		if i > 0 && t.Width > 0 && column+1+width > t.Width {
			fmt.Fprintf(t, "\n%*s", indent, "")
			column = indent
		} else if i > 0 {
			word, width = " "+word, width+1
		}
		fmt.Fprint(t, word)
		column += width
	}
	fmt.Fprintln(t)
}

func (t textWriter) paint(code, text string) string {
	if !t.Color {
		return console.Escape(text)
	}
	return "\x1b[" + code + "m" + console.Escape(text) + "\x1b[0m"
}
