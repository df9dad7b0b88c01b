package sheet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
	"github.com/dozen/dozen/internal/tools/lib/lexicon"
)

const (
	maxColumns = 16384 // as in a spreadsheet
	sampleRows = 50
	maxTitle   = 12 // rows
)

// Options are what the user says of a table. The zero Options decide everything from its content.
type Options struct {
	Separator byte
	HeaderRow int             // counted from 1, with empty rows
	Fields    []string        // the names of the columns, in place of a header
	ID        string          // the column that becomes _id
	Types     map[string]Type // by column
}

// A Header is how a table starts.
type Header struct {
	Dialect
	Names      []string
	Row        int // counted from 1; 0 if the file has no header
	Titles     int // rows above it that were not empty
	Start, End int // of its line, with the line end; the rows start at End

	bare bool // it starts without a quote, so the file does not put every cell in quotes
}

// String describes the header for the user.
func (h Header) String() string {
	if h.Row == 0 {
		return fmt.Sprintf("separator %q and no header", string(h.Separator))
	}
	const most = 12
	var names []string
	for _, name := range h.Names[:min(len(h.Names), most)] {
		names = append(names, fmt.Sprintf("%.40q", name))
	}
	if len(h.Names) > most {
		names = append(names, fmt.Sprintf("and %d more", len(h.Names)-most))
	}
	list := strings.Join(names, ", ")
	return fmt.Sprintf("separator %q and the header in row %d (%s)", string(h.Separator), h.Row, list)
}

// A sample is a row near the top that is not empty.
type sample struct {
	cells      []string
	row        int
	start, end int
	filled     int  // the number of cells that are not empty
	apart      bool // an empty row follows
	spaced     bool // a space follows each separator, as in prose
	bare       bool // the first cell is not in quotes
}

// A reading is the start of a table as one separator splits it.
type reading struct {
	Header
	first sample   // the header, or the first row of a file that has none
	title sample   // the first row, which is the header if there is no title
	rows  []sample // those that hold data
	fit   fit
}

// A fit says how well a separator splits the header and most of the rows.
type fit int

const (
	oneColumn fit = iota
	misfit        // it splits the header and not the rows, or it splits a quoted name
	ragged        // it splits the rows, but not into as many cells as the header has
	exact
)

// FindHeader works out the separator and the header from the start of a table.
//
// A reading is good if its separator splits the header and the rows. Among good readings the
// earliest header wins, and then the one whose rows are as wide as the header. A tie is refused.
func FindHeader(head []byte, complete bool, options Options) (Header, error) {
	separators, hasHint := separatorsToTry(head, options)
	firstRow := options.HeaderRow
	if hasHint && firstRow == 0 {
		firstRow = 2
	}
	var readings []reading
	for _, separator := range separators {
		if rows := sampleTable(head, complete, separator, firstRow); len(rows) > 0 {
			readings = append(readings, newReading(separator, rows, options))
		}
	}
	if len(readings) == 0 {
		return Header{}, fmt.Errorf("no header was found from row %d to the end of the first MiB", max(firstRow, 1))
	}
	slices.SortStableFunc(readings, compareReadings)
	best := readings[0]
	switch {
	case len(readings) > 1 && best.fit >= ragged && compareReadings(best, readings[1]) == 0:
		return Header{}, twoReadings(best.Header, readings[1].Header, "--separator")
	case len(best.Names) == 0 || len(best.Names) > maxColumns:
		return Header{}, errors.New("the header row cannot be split into names")
	case options.HeaderRow > 0 && best.Row != options.HeaderRow:
		return Header{}, fmt.Errorf("--header-row: row %d is empty", options.HeaderRow)
	case options.HeaderRow > 0 || len(options.Fields) > 0:
		return best.Header, nil
	case options.Separator == 0 && !hasHint && best.mayBeOneColumn():
		other := newReading('\t', []sample{best.title}, options)
		return Header{}, twoReadings(best.Header, other.Header, "--separator and --header-row")
	case holdsValues(best.first, best.rows):
		return Header{}, fmt.Errorf("the first row seems to hold values, not the columns' names; "+
			"give the names with --fields or, if it is the header, give --header-row %d", best.Row)
	}
	return best.Header, nil
}

func twoReadings(a, b Header, flags string) error {
	return fmt.Errorf("the file can be read in two ways: with %s, or with %s; choose with %s", a, b, flags)
}

// separatorsToTry also reports whether the first line is a program's hint and no part of the table.
func separatorsToTry(head []byte, options Options) (separators []byte, hasHint bool) {
	line := bytes.Trim(head[:lineLength(head)], `"`)
	fromExcel := len(line) == len("sep=;") && bytes.EqualFold(line[:4], []byte("sep="))
	hasHint = fromExcel || bytes.HasPrefix(line, []byte("#TYPE ")) // PowerShell writes this.
	switch {
	case options.Separator != 0:
		return []byte{options.Separator}, hasHint
	case fromExcel:
		return line[4:], hasHint
	}
	return []byte(",\t;|"), hasHint
}

// sampleTable returns the first rows that are not empty, from firstRow on.
func sampleTable(head []byte, complete bool, separator byte, firstRow int) []sample {
	var rows []sample
	var row Row
	dialect := Dialect{Separator: separator, Padded: true} // Otherwise a quoted cell after a space would be split.
	for n, pos := 1, 0; pos < len(head) && len(rows) < sampleRows && dialect.Split(head[pos:], complete, &row); n++ {
		if n >= firstRow && !row.IsEmpty() {
			s := newSample(&row, head[pos:pos+row.End], separator)
			s.row, s.start, s.end = n, pos, pos+row.End
			rows = append(rows, s)
		} else if len(rows) > 0 {
			rows[len(rows)-1].apart = true
		}
		pos += row.End
	}
	return rows
}

func newSample(row *Row, line []byte, separator byte) sample {
	separators := bytes.Count(line, []byte{separator})
	s := sample{
		spaced: separators > 0 && bytes.Count(line, []byte{separator, ' '}) == separators,
		bare:   line[0] != '"',
	}
	for _, cell := range row.Cells {
		text := strings.TrimFunc(string(cell), extjson.IsSpace)
		s.cells = append(s.cells, text)
		if text != "" {
			s.filled++
		}
	}
	return s
}

func newReading(separator byte, rows []sample, options Options) reading {
	var r reading
	if len(options.Fields) == 0 && options.HeaderRow == 0 {
		r.Titles = titleRows(rows, options.ID)
	}
	r.title, r.first, r.rows = rows[0], rows[r.Titles], rows[r.Titles+1:]
	r.Names, r.Row, r.Start, r.End, r.bare = r.first.cells, r.first.row, r.first.start, r.first.end, r.first.bare
	if len(options.Fields) > 0 {
		if options.HeaderRow == 0 && !slices.Equal(options.Fields, r.Names) {
			r.Row, r.End, r.bare, r.rows = 0, r.Start, false, rows
		}
		r.Names = options.Fields
	}
	r.Dialect = Dialect{Separator: separator, Padded: r.first.spaced, Width: len(r.Names)}
	r.fit = r.measure()
	return r
}

func (r reading) measure() fit {
	splitsQuotes := slices.ContainsFunc(r.Names, func(name string) bool {
		return strings.Count(name, `"`)%2 == 1 && strings.ContainsAny(name, ",\t;|")
	})
	switch {
	case r.Width < 2:
		return oneColumn
	case splitsQuotes, !most(r.rows, sample.isSplit):
		return misfit
	case r.first.spaced && len(r.rows) > 0 && !r.rows[0].isSplit(): // This is a title with a comma in it.
		return misfit
	case !most(r.rows, func(s sample) bool { return len(s.cells) == r.Width }):
		return ragged
	}
	return exact
}

// compareReadings puts the better reading first.
func compareReadings(a, b reading) int {
	if a.fit >= ragged && b.fit >= ragged && a.Row > 0 && b.Row > 0 {
		return cmp.Or(cmp.Compare(a.Row, b.Row), cmp.Compare(b.fit, a.fit))
	}
	return cmp.Compare(b.fit, a.fit)
}

// most reports whether more than half of the rows pass a test. It is true of no rows.
func most(rows []sample, test func(sample) bool) bool {
	passed := 0
	for _, row := range rows {
		if test(row) {
			passed++
		}
	}
	return 2*passed > len(rows) || len(rows) == 0
}

func (s sample) isSplit() bool { return len(s.cells) > 1 }

// titleRows counts the rows above the header.
func titleRows(rows []sample, idColumn string) int {
	top := rows[:min(len(rows), maxTitle+1)]
	named := slices.IndexFunc(top, func(s sample) bool { return s.namesID(idColumn) })
	if named >= 0 {
		// In a list of field names, _id is a cell like any other, and no values follow it.
		valuesFollow := named+1 < len(rows) && slices.ContainsFunc(rows[named+1].cells, isValue)
		isRival := func(s sample) bool {
			return s.filled >= top[named].filled && !s.apart && (s.filled > 1 || !valuesFollow)
		}
		if !slices.ContainsFunc(top[:named], isRival) {
			return named
		}
	}
	widest := slices.MaxFunc(rows, func(a, b sample) int { return a.filled - b.filled }).filled
	n := 0
	for n < len(top)-1 && top[n].isTitle(top[n+1], widest, n > 0) {
		n++
	}
	if n == 0 {
		return 0
	}
	hasRows := n < len(rows)-1 || top[n-1].apart
	if top[n].filled < 2 || !hasRows || !most(rows[n:], sample.isSplit) || holdsValues(top[n], rows[n+1:]) {
		return 0 // The table has one column, and stray separators.
	}
	return n
}

func (s sample) namesID(idColumn string) bool {
	return slices.ContainsFunc(s.cells, func(cell string) bool {
		return strings.EqualFold(cell, idrule.Field) || idColumn != "" && cell == idColumn
	})
}

// isTitle judges a row near the top. To be narrower than the rest is not enough,
// since that may be a header whose rows have too many cells.
func (s sample) isTitle(next sample, widest int, underTitle bool) bool {
	isProse := s.spaced && !next.spaced
	isApart := s.apart && !next.apart
	spansTable := s.filled >= widest || len(s.cells) >= widest && s.cells[widest-1] != ""
	switch {
	case isProse && isApart:
		return true
	case spansTable:
		return false
	case s.filled <= 1 || isApart || strings.HasPrefix(s.cells[0], "# ") || strings.HasSuffix(s.cells[0], ":"):
		return true
	}
	isNarrow := underTitle && 2*s.filled <= widest
	return (isProse || isNarrow) && next.filled > s.filled
}

// mayBeOneColumn reports whether the title could be the header of a single column
// whose cells are like Drama|War or Smith, John.
func (r reading) mayBeOneColumn() bool {
	inText := r.Separator == ';' || r.Separator == '|' || r.first.spaced
	if !inText || r.Titles != 1 || r.title.isSplit() || r.title.apart || r.first.namesID("") {
		return false
	}
	// Names above values show that this is a header.
	holdsValue := func(s sample) bool { return slices.ContainsFunc(s.cells, isValue) }
	return !hasLabel(r.first, r.rows) && (len(r.rows) == 0 || !most(r.rows, holdsValue))
}

// hasLabel reports whether a supposed header has a cell that is plainly a column's name, unlike those under it.
func hasLabel(header sample, rows []sample) bool {
	for i := range header.cells {
		isLabel := func(s sample) bool { return i < len(s.cells) && lexicon.IsColumnLabel(s.cells[i]) }
		if isLabel(header) && !slices.ContainsFunc(rows, isLabel) {
			return true
		}
	}
	return false
}

func isValue(cell string) bool { return valueKind(cell) != 0 }

// valueKind returns what sort of value a cell holds, or 0 if it could well be a name.
// An e-mail address is the only text that counts.
func valueKind(cell string) kind {
	user, host, _ := strings.Cut(cell, "@")
	switch k := classify([]byte(cell), false); {
	case k&numberKinds != 0:
		return numberKinds
	case k != kindText:
		return k & (kindBool | kindDate | kindHex | kindObjectID)
	case user != "" && strings.Contains(host, ".") && !strings.Contains(cell, " "):
		return kindText
	}
	return 0
}

// holdsValues reports whether a supposed header has a cell that is a value like those under it.
// Years are names, and so are the points of a scale and the numbers beside a label.
func holdsValues(header sample, rows []sample) bool {
	if header.namesID("") {
		return false
	}
	var numbers []int // the columns
	for i, name := range header.cells {
		k := valueKind(name)
		isAlike := func(s sample) bool { return i < len(s.cells) && valueKind(s.cells[i]) == k }
		isYear := len(name) == len("2006") && (strings.HasPrefix(name, "19") || strings.HasPrefix(name, "20"))
		switch {
		case k == 0, isYear && i > 0, len(rows) > 0 && !slices.ContainsFunc(rows, isAlike):
		case k == numberKinds && i > 0:
			numbers = append(numbers, i)
		default:
			return true
		}
	}
	return len(numbers) > 0 && !isScale(header, rows, numbers) && !hasLabel(header, rows)
}

// isScale reports whether the numbers in these columns of a header are points such as wavelengths or days.
// Those are in order, and are either evenly spaced or of another magnitude than the values under them.
func isScale(header sample, rows []sample, columns []int) bool {
	var points []float64
	distant := true
	for _, i := range columns {
		point := header.number(i)
		points = append(points, point)
		distant = distant && !slices.ContainsFunc(rows, func(s sample) bool {
			ratio := math.Abs(s.number(i) / point)
			return ratio > 0.1 && ratio < 10
		})
	}
	if len(points) < 2 {
		return false
	}
	step := points[1] - points[0]
	even := len(points) > 2
	for i := 1; i < len(points); i++ {
		difference := points[i] - points[i-1]
		if ordered := difference*step > 0; !ordered {
			return false
		}
		even = even && math.Abs(difference/step-1) < 0.001
	}
	return even || distant
}

// number returns cell i as a number, or NaN.
func (s sample) number(i int) float64 {
	if i < len(s.cells) {
		if f, err := strconv.ParseFloat(strings.Replace(s.cells[i], ",", ".", 1), 64); err == nil {
			return f
		}
	}
	return math.NaN()
}
