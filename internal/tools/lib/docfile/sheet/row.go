// Package sheet turns the rows of CSV and its relatives into documents, and back.
//
// It splits rows itself, because encoding/csv cannot read the recorded case ragged.csv.
// That package either refuses a quote inside an unquoted cell, such as 5'10", or lets a
// stray quote swallow the rows after it. It also takes no lone CR for a line end, and
// changes a CRLF inside a cell. FuzzSplit compares the two on all that it does accept.
package sheet

import (
	"bytes"

	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// A Dialect is how a file writes its rows.
type Dialect struct {
	Separator byte
	Padded    bool // spaces follow each separator
	Width     int  // cells in the header
}

// A Row is a split row. It points into the text, and into memory that the next Split reuses.
type Row struct {
	Cells  [][]byte
	Length int    // of its text
	End    int    // of its text and the line end
	Fault  string // why its cells cannot be told apart

	quoted    []bool // for each cell
	unescaped []byte
}

// IsEmpty reports whether the row holds nothing but separators and spaces.
func (r *Row) IsEmpty() bool {
	for _, cell := range r.Cells {
		if len(bytes.TrimFunc(cell, extjson.IsSpace)) > 0 {
			return false
		}
	}
	return r.Fault == ""
}

// Split reads the row that text starts with. It reports false if more text is
// needed or, when text is complete, if a quote is never closed.
func (d Dialect) Split(text []byte, complete bool, row *Row) bool {
	*row = Row{Cells: row.Cells[:0], quoted: row.quoted[:0], unescaped: row.unescaped[:0]}
	for pos := 0; ; pos++ {
		for d.Padded && pos < len(text) && text[pos] == ' ' {
			pos++
		}
		end := d.plainEnd(text, pos)
		cell, quoted := text[pos:end], false
		if len(cell) > 0 && cell[0] == '"' {
			closing, after := d.closingQuote(text, pos)
			switch {
			case after == len(text) && !complete:
				return false
			case closing < len(text) && d.plainEnd(text, after) == after:
				cell, end, quoted = unescape(text[pos+1:closing], row), after, true
			case !d.startsWithQuotedWord(cell, closing-pos):
				return d.broken(text, pos, closing, complete, row)
			}
		}
		if len(row.Cells) > maxColumns {
			row.Fault = "the row has too many cells"
			return row.endAt(text, end+lineLength(text[end:]), complete)
		}
		row.Cells = append(row.Cells, cell)
		row.quoted = append(row.quoted, quoted)
		pos = end
		if pos == len(text) || text[pos] != d.Separator {
			return row.endAt(text, pos, complete)
		}
	}
}

func (r *Row) endAt(text []byte, pos int, complete bool) bool {
	r.Length, r.End = pos, pos+len(lineEndAt(text[pos:]))
	return complete || r.End < len(text)
}

func lineEndAt(text []byte) string {
	switch {
	case len(text) == 0:
		return ""
	case text[0] == '\n':
		return "\n"
	case len(text) > 1 && text[1] == '\n':
		return "\r\n"
	}
	return "\r"
}

func lineLength(text []byte) int { return Dialect{Separator: '\n'}.plainEnd(text, 0) }

// plainEnd returns where an unquoted cell that starts at pos ends.
func (d Dialect) plainEnd(text []byte, pos int) int {
	for ; pos < len(text); pos++ {
		if c := text[pos]; c == d.Separator || c == '\n' || c == '\r' {
			break
		}
	}
	return pos
}

// closingQuote finds the first quote after the one at open that is not doubled, and
// what follows it and any spaces. Both are len(text) if there is none.
func (d Dialect) closingQuote(text []byte, open int) (closing, after int) {
	for closing = open + 1; ; closing += 2 {
		i := bytes.IndexByte(text[closing:], '"')
		if i < 0 {
			return len(text), len(text)
		}
		closing += i
		if closing+1 == len(text) || text[closing+1] != '"' {
			return closing, len(text) - len(bytes.TrimLeft(text[closing+1:], " "))
		}
	}
}

// startsWithQuotedWord recognises an unquoted cell such as `"Big" Jim`.
func (d Dialect) startsWithQuotedWord(cell []byte, closing int) bool {
	return closing < len(cell) && (cell[len(cell)-1] != '"' || d.Separator == '\t') && cell[closing-1] != '\\'
}

// unescape halves doubled quotes.
func unescape(quoted []byte, row *Row) []byte {
	if bytes.IndexByte(quoted, '"') < 0 {
		return quoted
	}
	start := len(row.unescaped)
	for i := 0; i < len(quoted); i++ {
		row.unescaped = append(row.unescaped, quoted[i])
		if quoted[i] == '"' {
			i++
		}
	}
	return row.unescaped[start:]
}

// broken ends a row whose quote at open does not close properly. If the next line is
// a whole row, the quote was a stray one. Otherwise the cell may really go on to there.
func (d Dialect) broken(text []byte, open, closing int, complete bool, row *Row) bool {
	end := open + lineLength(text[open:])
	row.Fault = `a quoted cell has a quote inside it that is not doubled as ""`
	if closing > end || closing == len(text) {
		row.Fault = "a cell's opening quote is not closed"
		next := bytes.TrimLeft(text[end:], "\r\n")
		if len(next) == 0 || bytes.Count(next[:lineLength(next)], []byte{d.Separator}) < d.Width-1 {
			if closing == len(text) {
				return false
			}
			end = closing + lineLength(text[closing:])
		}
	}
	return row.endAt(text, end, complete)
}
