package js

import (
	"math"
	"slices"
	"strings"

	"github.com/dop251/goja"
	"github.com/mattn/go-runewidth"
)

// The figures in this file are those that reproduce Node's layout.
const (
	lineWidth    = 80
	joinedLevels = 3 // only the innermost levels may share a line
	maxColumns   = 12
	minGrouped   = 7 // a shorter array is never put in columns
	separator    = ", "
)

// layOut puts the entries of an object on one line, in columns, or one to a line.
func (w *walk) layOut(s shape, entries []string) string {
	if w.compact {
		rows := entries
		if s.array != nil && len(entries) >= minGrouped {
			rows = w.rows(s.array, entries)
		}
		if len(rows) == len(entries) && w.lastDepth-len(w.open) < joinedLevels && w.fitsOnLine(s.opening, entries) {
			return s.opening + " " + strings.Join(entries, separator) + " " + s.closing
		}
		entries = rows
	}
	margin := w.margin()
	return s.opening + margin + "  " + strings.Join(entries, ","+margin+"  ") + margin + s.closing
}

func (w *walk) fitsOnLine(opening string, entries []string) bool {
	const slack = 10
	total := w.indent() + length(opening) + slack
	for _, entry := range entries {
		total += length(entry) + len(separator)
		if total > lineWidth || strings.Contains(entry, "\n") {
			return false
		}
	}
	return !strings.Contains(opening, "\n")
}

// rows arranges short entries in columns, and returns others as they are.
func (w *walk) rows(array *goja.Object, entries []string) []string {
	cells, more := entries, []string(nil)
	if last := len(entries) - 1; len(entries) > w.items {
		cells, more = entries[:last], entries[last:]
	}
	widths := make([]int, len(cells))
	for i, cell := range cells {
		widths[i] = runewidth.StringWidth(cell)
	}
	columns := w.columns(widths, len(entries))
	if columns <= 1 {
		return entries
	}
	columnWidths := make([]int, columns)
	for i, width := range widths {
		columnWidths[i%columns] = max(columnWidths[i%columns], width)
	}

	alignRight := startsWithNumbers(array, len(entries))
	var rows []string
	for start := 0; start < len(cells); start += columns {
		var row strings.Builder
		end := min(start+columns, len(cells))
		for i := start; i < end; i++ {
			cell, padding := cells[i], strings.Repeat(" ", columnWidths[i-start]-widths[i])
			if alignRight {
				cell, padding = padding+cell, ""
			}
			row.WriteString(cell)
			if i < end-1 {
				row.WriteString(separator + padding)
			}
		}
		rows = append(rows, row.String())
	}
	return append(rows, more...)
}

// columns returns the number of columns that makes the cells look about square.
func (w *walk) columns(widths []int, entries int) int {
	const characterHeight = 2.5 // in widths
	widest, total := slices.Max(widths), 0.0
	for _, width := range widths {
		total += float64(width + len(separator))
	}
	cell := widest + len(separator)
	oneStandsOut := total/float64(cell) <= 5 && widest > 6
	if 3*cell+w.indent() >= lineWidth || oneStandsOut {
		return 1
	}
	typical := max(float64(cell)-3-math.Sqrt(float64(cell)-total/float64(entries)), 1)
	square := math.Round(math.Sqrt(characterHeight*typical*float64(len(widths))) / typical)
	return min(int(square), (lineWidth-w.indent())/cell, maxColumns)
}

func startsWithNumbers(array *goja.Object, n int) bool {
	for i := range int64(n) {
		if v := array.GetIdx(i); v == nil || !goja.IsNumber(v) && !goja.IsBigInt(v) {
			return false
		}
	}
	return true
}
