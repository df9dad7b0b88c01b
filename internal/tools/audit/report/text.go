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
}

// WriteText writes the report for a person to read.
func (r *Report) WriteText(w io.Writer, terminal Terminal) error {
	t := textWriter{bufio.NewWriter(w), terminal}
	for _, c := range r.Collections {
		t.collection(c)
	}
	totals := fmt.Sprintf("%s: %d high, %d medium, %d low", r.totals(), r.Count(High), r.Count(Medium), r.Count(Low))
	fmt.Fprintln(t, t.paint(bold, totals))
	for _, note := range r.footnotes() {
		t.prose("", 0, note)
	}
	return t.Flush()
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
		t.entry("follows", c.Follows+", whose ids it shares")
	}
	for _, r := range c.References {
		t.entry("refers", r.Place()+" → "+r.Target+": "+r.Counts())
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
	t.prose("  "+severity, margin, f.Rule+": "+f.Summary)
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
