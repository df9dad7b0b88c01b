package sheet

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

const (
	maxColumns = 16384 // as in a spreadsheet
	sampleRows = 50
	maxTitle   = 12 // rows
)

// Options are the user's word on a table. The zero Options decide everything from its content.
type Options struct {
	Separator byte
	Fields    []string        // the names of the columns, if there is no header
	ID        string          // the column that becomes _id
	Types     map[string]Type // by column
}

// A Header is how a table starts.
type Header struct {
	Dialect
	Names      []string
	Titles     int // rows above it that were not empty
	Start, End int // of its line, with the line end; the rows start at End
}

// A sample is a row near the top that is not empty.
type sample struct {
	cells      []string
	start, end int
	filled     int  // cells
	apart      bool // an empty row follows
	spaced     bool // a space follows each separator, as in prose
	lineEnd    string
}

// FindHeader works out the separator and the header from the start of a table.
func FindHeader(head []byte, complete bool, options Options) (Header, error) {
	separators, skip := []byte(",\t;|"), 0
	if line := bytes.Trim(head[:lineLength(head)], `"`); len(line) == len("sep=;") && bytes.EqualFold(line[:4], []byte("sep=")) {
		separators, skip = line[4:], lineLength(head) // Excel's hint
	} else if bytes.HasPrefix(line, []byte("#TYPE ")) {
		skip = lineLength(head) // PowerShell's
	}
	if options.Separator != 0 {
		separators = []byte{options.Separator}
	}
	var best Header
	var bestRows []sample
	bestScore := -1
	for _, separator := range separators {
		h := Header{Dialect: Dialect{Separator: separator}}
		rows := h.sample(head, skip, complete)
		if len(rows) == 0 {
			continue
		}
		if len(options.Fields) == 0 {
			h.Titles = titleRows(rows, options.ID)
		}
		if score := fit(rows[h.Titles:]); score > bestScore {
			best, bestRows, bestScore = h, rows[h.Titles:], score
		}
	}
	if bestRows == nil {
		return best, errors.New("no header row was found in the first MiB")
	}
	return best.adopt(bestRows[0], options.Fields)
}

func (d Dialect) sample(head []byte, pos int, complete bool) []sample {
	var rows []sample
	var row Row
	d.Padded = true // or a quoted cell after a space would be split
	for pos < len(head) && len(rows) < sampleRows && d.Split(head[pos:], complete, &row) {
		if !row.IsEmpty() {
			s := sample{start: pos, end: pos + row.End, lineEnd: lineEndAt(head[pos+row.Length:])}
			line := head[s.start:s.end]
			separators := bytes.Count(line, []byte{d.Separator})
			s.spaced = separators > 0 && bytes.Count(line, []byte{d.Separator, ' '}) == separators
			for _, cell := range row.Cells {
				name := strings.TrimFunc(string(cell), extjson.IsSpace)
				if s.cells = append(s.cells, name); name != "" {
					s.filled++
				}
			}
			rows = append(rows, s)
		} else if len(rows) > 0 {
			rows[len(rows)-1].apart = true
		}
		pos += row.End
	}
	return rows
}

// fit scores a separator by the share of rows that it makes as wide as their header, then by that width.
func fit(rows []sample) int {
	width, agreeing := len(rows[0].cells), 0
	if width < 2 {
		return 0
	}
	for _, row := range rows {
		if len(row.cells) == width {
			agreeing++
		}
	}
	const tenths = 10
	return (1+tenths*agreeing/len(rows))*2*maxColumns + width
}

// titleRows counts the rows above the header.
func titleRows(rows []sample, idColumn string) int {
	top := rows[:min(len(rows), maxTitle+1)]
	named := slices.IndexFunc(top, func(s sample) bool {
		return slices.Contains(s.cells, idrule.Field) || idColumn != "" && slices.Contains(s.cells, idColumn)
	})
	if named >= 0 {
		// In a list of field names, _id is a cell like any other, and no values follow it.
		valuesFollow := named+1 < len(rows) && rows[named+1].looksLikeData()
		if valuesFollow || !slices.ContainsFunc(top[:named], func(s sample) bool { return s.filled >= top[named].filled && !s.apart }) {
			return named
		}
	}
	widest := slices.MaxFunc(rows, func(a, b sample) int { return a.filled - b.filled }).filled
	i := 0
	for i < len(top)-1 && top[i].isTitle(top[i+1], widest, i > 0) {
		i++
	}
	if i > 0 && (top[i].filled < 2 || i == len(rows)-1 && !top[i-1].apart || top[i].looksLikeData() || !typicalWidth(rows[i:])) {
		return 0 // The table has one column, and a stray separator.
	}
	return i
}

// isTitle judges a row near the top. To be narrower than the rest is not enough:
// that may be a header whose rows have too many cells.
func (s sample) isTitle(next sample, widest int, underTitle bool) bool {
	switch {
	case s.filled >= widest:
		return false
	case s.filled <= 1 || s.apart || strings.HasPrefix(s.cells[0], "# ") || strings.HasSuffix(s.cells[0], ":"):
		return true
	}
	unlikeHeader := s.spaced && !next.spaced || underTitle && 2*s.filled <= widest
	return unlikeHeader && next.filled > s.filled && !next.looksLikeData()
}

func typicalWidth(rows []sample) bool {
	wide := 0
	for _, row := range rows {
		if len(row.cells) > 1 {
			wide++
		}
	}
	return 2*wide > len(rows)
}

// looksLikeData tells a first row of values from names, some of which may be years.
func (s sample) looksLikeData() bool {
	for i, cell := range s.cells {
		k := classify([]byte(cell), false)
		if k&(kindObjectID|kindHex|kindDate|kindFraction) != 0 || i == 0 && k == kindInteger {
			return true
		}
	}
	return false
}

// doubtfulName returns the index of a name that may be a value in a table without a header, or -1.
func (h Header) doubtfulName() int {
	if h.End == h.Start || slices.Contains(h.Names, idrule.Field) {
		return -1
	}
	return slices.IndexFunc(h.Names, func(name string) bool {
		isYear := len(name) == len("2006") && (strings.HasPrefix(name, "19") || strings.HasPrefix(name, "20"))
		user, host, _ := strings.Cut(name, "@")
		isEmail := user != "" && strings.Contains(host, ".") && !strings.Contains(name, " ")
		return isEmail || !isYear && classify([]byte(name), false)&(pointKinds|commaKinds|kindBool) != 0
	})
}

func (h Header) adopt(first sample, fields []string) (Header, error) {
	h.Names, h.Start, h.End, h.LineEnd, h.Padded = first.cells, first.start, first.end, first.lineEnd, first.spaced
	switch {
	case len(fields) > 0:
		if !slices.Equal(fields, h.Names) {
			h.Names, h.End = fields, h.Start
		}
	case first.filled == 0 || len(first.cells) > maxColumns:
		return h, errors.New("the header row cannot be split into names")
	case first.looksLikeData() && !slices.Contains(first.cells, idrule.Field):
		return h, errors.New("the first row holds values, not the columns' names; name them with --fields")
	}
	h.Width = len(h.Names)
	return h, nil
}
