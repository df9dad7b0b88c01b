package sheet

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A Table makes documents of rows. Show it every row with Observe, call Decide,
// and then give it each row again with Doc.
type Table struct {
	Header
	columns  []*column
	types    []*columnType // each once
	root     field
	required *column // the column that the user made _id
	builder  rawbson.Builder
	totals   bool // rows of sums are rejected

	rows, trailing int // the rows seen, and those with one more, empty, cell
}

// NewTable returns the table that a header starts.
func NewTable(h Header, options Options) (*Table, error) {
	t := &Table{Header: h}
	named := len(h.Names) // A spreadsheet pads its header with empty cells.
	for named > 0 && h.Names[named-1] == "" {
		named--
	}
	for i, name := range h.Names {
		if name == "" && i < named {
			name = fmt.Sprintf("field%d", i)
		}
		c, err := newColumn(name)
		if err != nil {
			return nil, err
		}
		t.columns = append(t.columns, c)
	}
	columns := t.columns[:named]
	resolveNumbers(columns, 0)
	if err := t.chooseID(columns, options.ID); err != nil {
		return nil, err
	}
	for _, c := range columns {
		if err := t.root.add(c); err != nil {
			return nil, err
		}
	}
	return t, t.assignTypes(columns, options.Types)
}

func newColumn(header string) (*column, error) {
	if strings.Contains(header, "\x00") {
		return nil, fmt.Errorf("the name of column %q holds a NUL character", header)
	}
	if isGuarded([]byte(header), false) {
		header = header[1:]
	}
	name, typ, format, err := splitType(header)
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", header, err)
	}
	path := parsePath(name)
	if len(path) >= rawbson.MaxDepth {
		return nil, fmt.Errorf("column %.48q is nested more than %d levels deep", name, rawbson.MaxDepth)
	}
	return &column{name: name, path: path, columnType: &columnType{label: name, typ: typ, format: format}}, nil
}

// chooseID makes the column that the user named _id. Otherwise, if none is called _id, it takes one such as _ID.
func (t *Table) chooseID(columns []*column, name string) error {
	own := slices.IndexFunc(columns, func(c *column) bool { return c.path[0].name == idrule.Field && c.name != name })
	for _, c := range columns {
		switch {
		case c.name == name && own >= 0:
			return fmt.Errorf("--id: the table already has the column %q, whose ids would be lost", columns[own].name)
		case c.name == name:
			t.required = c
			c.path = []step{{name: idrule.Field}}
		case name == "" && own < 0 && strings.EqualFold(c.path[0].name, idrule.Field):
			c.path[0].name = idrule.Field
		}
	}
	if name != "" && t.required == nil {
		return t.noColumn("--id", name)
	}
	return nil
}

// assignTypes applies the user's types, which name a column or its path without positions.
// The columns of an array then share one type, unless they were given different ones.
func (t *Table) assignTypes(columns []*column, given map[string]Type) error {
	unused := maps.Clone(given)
	byPath := map[string]*columnType{}
	for _, c := range columns {
		for _, name := range []string{pathName(c.path, ""), c.name} {
			if typ, ok := given[name]; ok {
				c.typ, c.format = typ, ""
				delete(unused, name)
			}
		}
		c.id, c.forced = c.path[0].name == idrule.Field, c.typ != typeAuto
		if key := pathName(c.path, "[]"); byPath[key] == nil || c.forced && !byPath[key].forced {
			byPath[key] = c.columnType
		}
	}
	for _, c := range columns {
		shared := byPath[pathName(c.path, "[]")]
		if shared != c.columnType && (!c.forced || c.typ == shared.typ && c.format == shared.format) {
			c.columnType = shared
			c.label = pathName(c.path, "")
		} else {
			t.types = append(t.types, c.columnType)
		}
	}
	if len(unused) > 0 {
		return t.noColumn("--types", slices.Min(slices.Collect(maps.Keys(unused))))
	}
	return nil
}

func (t *Table) noColumn(flag, name string) error {
	return fmt.Errorf("%s: there is no column %q; the columns are %.300q", flag, name, strings.Join(t.Names, ", "))
}

// RepeatsHeader reports whether a row is the header again, as in files that were joined.
func (t *Table) RepeatsHeader(row *Row) bool {
	isName := func(cell []byte, name string) bool { return string(trim(cell)) == name }
	return t.Row > 0 && (t.Width > 1 || t.Names[0] == idrule.Field) && slices.EqualFunc(row.Cells, t.Names, isName)
}

// EndsInPartOfValue reports whether the last cell of a row is only the start of a value like those above it,
// such as 2024-01-31T09:3. It is asked before the row is observed. A cut in text or a number cannot be seen.
func (t *Table) EndsInPartOfValue(row *Row) bool {
	if len(row.Cells) != t.Width {
		return false
	}
	c, cell := t.columns[t.Width-1], trim(row.Cells[t.Width-1])
	k := classify(cell, c.id)
	if k&(kindText|kindInteger|kindBrokenID) == 0 {
		return false
	}
	switch text := string(cell); c.seen {
	case kindDate:
		return isDigit(text[0])
	case kindHex:
		return strings.Trim(text, "0123456789abcdefABCDEF") == ""
	case kindObjectID:
		return startAlike(text, "ObjectId(")
	case kindJSON, kindTyped:
		return text[0] == '{' || text[0] == '['
	case kindBool:
		return startAlike(text, "true") || startAlike(text, "false")
	}
	return false
}

// startAlike reports whether the shorter of two texts is the start of the other, in any case.
func startAlike(a, b string) bool {
	n := min(len(a), len(b))
	return strings.EqualFold(a[:n], b[:n])
}

// Observe notes what a row's cells look like.
func (t *Table) Observe(row *Row) {
	t.rows++
	cells := row.Cells
	if len(cells) == t.Width+1 && len(trim(cells[t.Width])) == 0 {
		t.trailing++
		if t.trailing == t.rows {
			cells = cells[:t.Width]
		}
	}
	if row.Fault != "" || len(cells) > t.Width {
		return
	}
	total := isTotal(cells[0])
	for i, cell := range cells {
		if c := t.columns[i]; total {
			c.seenInTotals |= classify(cell, c.id)
		} else {
			c.observe(cell)
		}
	}
}

// hasTotals reports whether a row that starts with "Total" holds sums. It does if no other starts with a word.
func (t *Table) hasTotals() bool {
	first := t.columns[0]
	return t.Width > 1 && first.typ != typeString && first.seen != 0 && first.seen&(kindText|kindGuarded) == 0
}

// Decide fixes the columns' types, and returns what the user should know of them.
func (t *Table) Decide() (notices []string, err error) {
	var numbers kind
	t.totals = t.hasTotals()
	foreign := slices.ContainsFunc(t.types, (*columnType).isForeign)
	for _, c := range t.types {
		if !t.totals {
			c.seen |= c.seenInTotals
		}
		if foreign && c.seen&kindGuarded != 0 {
			c.seen = c.seen&^kindGuarded | kindText
		}
		if c.seen&^numberKinds == 0 && !c.forced {
			numbers |= c.seen
		}
	}
	for _, c := range t.types {
		if err := c.decideDateOrder(); err != nil {
			return nil, err
		}
		if c.forced {
			continue
		}
		if notice := c.decide(t.Separator, numbers); notice != "" {
			notices = append(notices, notice)
		}
	}
	isLikeID := func(c *column) bool { return strings.EqualFold(strings.Trim(c.name, "_"), "id") }
	if i := slices.IndexFunc(t.columns, isLikeID); i >= 0 && t.root.byName[idrule.Field] == nil {
		const advice = "no column is called _id, so new ids are made; to use %[1]q instead, give --id %[1]q"
		notices = append(notices, fmt.Sprintf(advice, t.columns[i].name))
	}
	return notices, nil
}

// Doc returns a row's document, which lives until the next call, or why the row is rejected.
func (t *Table) Doc(row *Row) (rawbson.Doc, error) {
	if err := t.readCells(row); err != nil {
		return nil, err
	}
	if t.required != nil && t.required.value.Missing() {
		return nil, fmt.Errorf("column %q, the id, is empty", t.required.name)
	}
	t.builder.Reset()
	if err := t.root.buildChildren(&t.builder); err != nil {
		return nil, err
	}
	switch doc := t.builder.Doc(); {
	case len(doc) > rawbson.MaxSize:
		return nil, fmt.Errorf("the document is larger than the limit of %d MiB", rawbson.MaxSize>>20)
	case doc.DeeperThan(rawbson.MaxDepth):
		return nil, fmt.Errorf("the document is nested more than %d levels deep", rawbson.MaxDepth)
	default:
		return doc, nil
	}
}

func (t *Table) readCells(row *Row) error {
	// An extra cell shows that the row has shifted even if it is empty, unless every row ends so.
	endsEachRow := t.trailing == t.rows && t.rows > 1
	switch {
	case row.Fault != "":
		return errors.New(row.Fault)
	case t.totals && isTotal(row.Cells[0]):
		return errors.New("this is a row of totals, not a document")
	case len(row.Cells) > t.Width && !endsEachRow:
		return fmt.Errorf("the row has %d cells and the header %d; a cell that holds %q must be in quotes",
			len(row.Cells), t.Width, t.Separator)
	}
	for i, c := range t.columns {
		if i >= len(row.Cells) {
			c.value = rawbson.Value{}
			continue
		}
		if c.name == "" && len(trim(row.Cells[i])) > 0 {
			return fmt.Errorf("the row has more cells than the header has names: cell %d is under none", i+1)
		}
		if err := c.read(row.Cells[i], t.bare && row.quoted[i]); err != nil {
			return err
		}
	}
	return nil
}
