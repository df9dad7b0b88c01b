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
	unused := maps.Clone(options.Types)
	for i, name := range h.Names {
		c := &column{}
		if t.columns = append(t.columns, c); i >= named {
			continue
		}
		if name == "" {
			name = fmt.Sprintf("field%d", i)
		}
		if err := t.addColumn(c, name, options); err != nil {
			return nil, err
		}
		delete(unused, c.name)
	}
	if t.required != nil {
		delete(unused, idrule.Field)
	} else if options.ID != "" {
		return nil, t.noColumn("--id", options.ID)
	}
	if len(unused) > 0 {
		return nil, t.noColumn("--types", slices.Min(slices.Collect(maps.Keys(unused))))
	}
	t.root.findArrays()
	return t, nil
}

func (t *Table) noColumn(flag, name string) error {
	return fmt.Errorf("%s: there is no column %q; the columns are %.300q", flag, name, strings.Join(t.Names, ", "))
}

func (t *Table) addColumn(c *column, name string, options Options) error {
	if strings.Contains(name, "\x00") {
		return fmt.Errorf("the name of column %q holds a NUL character", name)
	}
	if isGuarded([]byte(name), false) {
		name = name[1:]
	}
	var err error
	if c.name, c.typ, c.format, err = splitType(name); err != nil {
		return fmt.Errorf("column %q: %w", name, err)
	}
	path := parsePath(c.name)
	typ, given := options.Types[c.name]
	switch {
	case c.name == options.ID:
		t.required, path = c, []step{{name: idrule.Field}}
		if !given {
			typ, given = options.Types[idrule.Field]
		}
	case options.ID != "" && path[0].name == idrule.Field:
		return fmt.Errorf("--id: the table already has the column %q, whose ids would be lost", c.name)
	}
	if given {
		c.typ, c.format = typ, ""
	}
	c.id, c.forced = path[0].name == idrule.Field, c.typ != typeAuto
	return t.root.add(path, c)
}

// RepeatsHeader reports whether a row is the header again, as in files that were joined.
func (t *Table) RepeatsHeader(row *Row) bool {
	return t.End > t.Start && (t.Width > 1 || t.Names[0] == idrule.Field) &&
		slices.EqualFunc(row.Cells, t.Names, func(cell []byte, name string) bool { return string(trim(cell)) == name })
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
		} else if !c.forced {
			c.observe(cell)
		}
	}
}

// hasTotals reports whether a row that starts with "Total" holds sums. It does if no other starts with a word.
func (t *Table) hasTotals() bool {
	first := t.columns[0]
	return t.Width > 1 && first.seen != 0 && first.seen&(kindText|kindGuarded) == 0
}

// Decide fixes the columns' types, and returns what the user should know of them.
func (t *Table) Decide() (notices []string) {
	if i := t.doubtfulName(); i >= 0 {
		notices = append(notices, fmt.Sprintf("the first row was taken for the columns' names, though its cell %d looks like a value; "+
			"if there is no header, name them with --fields", i+1))
	}
	var numbers kind
	t.totals = t.hasTotals()
	for _, c := range t.columns {
		if !t.totals {
			c.seen |= c.seenInTotals
		}
		if c.seen&^(pointKinds|commaKinds) == 0 {
			numbers |= c.seen
		}
	}
	for _, c := range t.columns {
		if c.forced || c.name == "" {
			continue
		}
		if notice := c.decide(t.Separator, numbers); notice != "" {
			notices = append(notices, notice)
		}
	}
	likeID := slices.IndexFunc(t.columns, func(c *column) bool { return strings.EqualFold(strings.Trim(c.name, "_"), "id") })
	if likeID >= 0 && t.root.byName[idrule.Field] == nil {
		notices = append(notices, fmt.Sprintf("no column is called _id, so new ids are made; to use %[1]q instead, give --id %[1]q",
			t.columns[likeID].name))
	}
	return notices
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
		var cell []byte
		if i < len(row.Cells) {
			cell = row.Cells[i]
		}
		if c.name == "" && len(trim(cell)) > 0 {
			return fmt.Errorf("the row has more cells than the header has names: cell %d is under none", i+1)
		}
		if err := c.read(cell); err != nil {
			return err
		}
	}
	return nil
}
