package js

import (
	"slices"
	"strings"

	"github.com/dop251/goja"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// Table writes the properties of data as console.table does, each as a row. If
// columnNames is not an array, there is a column for each field that occurs.
func (p Printer) Table(data *goja.Object, columnNames goja.Value) string {
	var columns []string
	chosen, hasPrimitive := IsArray(columnNames), false
	if chosen {
		for _, name := range p.Realm.Elements(columnNames.(*goja.Object)) {
			columns = append(columns, name.String())
		}
	}
	keys := data.Keys()
	values := make([]goja.Value, len(keys))
	for i, key := range keys {
		values[i] = Property(data, key)
		o, ok := values[i].(*goja.Object)
		if !ok {
			hasPrimitive = true
		} else if !chosen {
			known := func(name string) bool { return slices.Contains(columns, name) }
			columns = append(columns, slices.DeleteFunc(o.Keys(), known)...)
		}
	}
	header := append([]string{"(index)"}, columns...)
	if hasPrimitive {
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
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Format.Header = text.FormatDefault
	widths, lineLength := make([]int, len(rows[0])), 0
	add := t.AppendHeader
	for _, row := range rows {
		cells := make(table.Row, len(row))
		for i, cell := range row {
			cells[i] = cell
			lineLength += max(len(cell)-widths[i], 0)
			widths[i] = max(widths[i], len(cell))
		}
		p.checkSize(lineLength * len(rows)) // Every row is padded to the widest cells.
		add(cells)
		add = t.AppendRow
	}
	return t.Render()
}
