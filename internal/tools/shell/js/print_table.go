package js

import (
	"slices"
	"strings"

	"github.com/dop251/goja"
	"github.com/mattn/go-runewidth"
)

// Table writes the properties of data as console.table does, each as a row. If
// columns is nil, there is one for each field that occurs.
func (p Printer) Table(data *goja.Object, columns []string) string {
	keys, values := data.Keys(), []goja.Value{}
	chosen, plain := columns != nil, false
	for _, key := range keys {
		v := Property(data, key)
		values = append(values, v)
		o, ok := v.(*goja.Object)
		if plain = plain || !ok; ok && !chosen {
			columns = append(columns, slices.DeleteFunc(o.Keys(), func(name string) bool { return slices.Contains(columns, name) })...)
		}
	}
	header := append([]string{"(index)"}, columns...)
	if plain {
		header = append(header, "Values")
	}
	rows := [][]string{header}
	for i, v := range values {
		rows = append(rows, p.tableRow(keys[i], v, columns, len(header)))
	}
	return p.drawTable(rows)
}

func (p Printer) tableRow(index string, v goja.Value, columns []string, width int) []string {
	row := make([]string, width)
	row[0] = index
	o, ok := v.(*goja.Object)
	if !ok {
		row[width-1] = p.tableCell(v)
		return row
	}
	for _, name := range o.Keys() {
		if i := slices.Index(columns, name); i >= 0 {
			row[1+i] = p.tableCell(Property(o, name))
		}
	}
	return row
}

// tableCell writes little of a value, and on one line, even if it is stored.
func (p Printer) tableCell(v goja.Value) string {
	p.IsStored = func(*goja.Object) bool { return false }
	w := &walk{Printer: p, compact: true, frame: frame{limits: limits{items: 3, characters: abridged.characters}}}
	if o, ok := v.(*goja.Object); ok && !IsArray(o) && len(o.Keys()) > 2 {
		w.depth = -1
	}
	lines := strings.Split(w.value(v), "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	return strings.Join(lines, " ")
}

// drawTable puts lines around the cells, and under the first row.
func (p Printer) drawTable(rows [][]string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], runewidth.StringWidth(cell))
		}
	}
	rule := func(left, joint, right string) string {
		dashes := make([]string, len(widths))
		for i, width := range widths {
			dashes[i] = strings.Repeat("─", width+2)
		}
		return left + strings.Join(dashes, joint) + right
	}
	var b strings.Builder
	b.WriteString(rule("┌", "┬", "┐\n"))
	for n, row := range rows {
		for i, cell := range row {
			b.WriteString("│ " + runewidth.FillRight(cell, widths[i]) + " ")
		}
		if b.WriteString("│\n"); n == 0 {
			b.WriteString(rule("├", "┼", "┤\n"))
		}
		p.checkSize(b.Len())
	}
	return b.String() + rule("└", "┴", "┘")
}
