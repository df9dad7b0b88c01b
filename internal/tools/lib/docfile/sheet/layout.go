package sheet

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// A Layout writes documents as comma-separated rows that a [Table] reads as the same documents.
// Show it every document with Observe, and then write the header and each document's row.
//
// An embedded document has a column for each field, and an array is one cell of JSON.
type Layout struct {
	mode    extjson.Mode
	lost    func(field, cause string)
	chosen  bool // the user named the columns
	root    slot
	columns []*outColumn // in the order of the header, once that is written
	visit   int          // counts the documents that have been walked
	bare    bool         // as in Header

	cell []byte
}

// A slot is a node in the tree of the paths that occur.
type slot struct {
	name     string
	column   *outColumn // nil if only longer paths pass through
	children []*slot
	byName   map[string]*slot
	position int // among its parent's children
	visit    int // when it last had a value
}

// NewLayout returns a layout with the given dotted paths as its columns or, given none,
// a column for every field that occurs. It calls lost for each field that CSV cannot hold.
func NewLayout(fields []string, mode extjson.Mode, lost func(field, cause string)) *Layout {
	if mode == extjson.Relaxed {
		mode = extjson.Exact
	}
	l := &Layout{mode: mode, lost: lost, chosen: len(fields) > 0}
	for _, field := range fields {
		l.columns = append(l.columns, newOutColumn(field, parsePath(field), mode))
	}
	return l
}

// Observe notes a document's fields.
func (l *Layout) Observe(doc rawbson.Doc) error {
	l.fill(doc)
	if len(l.columns) > maxColumns {
		return fmt.Errorf("CSV cannot have more than %d columns; choose some fields with --fields", maxColumns)
	}
	for _, c := range l.columns {
		c.observe()
	}
	return nil
}

// fill gives each column its value in doc, and adds the columns that are new.
func (l *Layout) fill(doc rawbson.Doc) {
	for _, c := range l.columns {
		c.value = rawbson.Value{}
		if l.chosen {
			c.value = lookUp(doc, c.path)
		}
	}
	if l.chosen {
		return
	}
	l.visit++
	for name, v := range doc.All() {
		s := l.root.byName[string(name)]
		if s == nil {
			s = l.root.insert(string(name), len(l.root.children))
			if !isPlainName(s.name) || !utf8.Valid(name) {
				l.lost(s.name, "a header cannot hold a name that is empty, has spaces around it or is not UTF-8")
			}
		}
		if s.visit == l.visit {
			l.lost(s.name, "a document has it twice, and a row holds it once")
			continue
		}
		s.visit = l.visit
		var path [8]step
		l.fillSlot(s, v, path[:0])
	}
}

func (l *Layout) fillSlot(s *slot, v rawbson.Value, path []step) {
	path = append(path, step{name: s.name})
	isID := len(path) == 1 && s.name == idrule.Field
	if v.Type == rawbson.TypeDocument && !isID && len(l.columns) <= maxColumns && s.spread(v.Doc()) {
		for name, v := range v.Doc().All() {
			l.fillSlot(s.byName[string(name)], v, path)
		}
		return
	}
	if s.column == nil {
		s.column = newOutColumn(pathName(path, ""), slices.Clone(path), l.mode)
		l.columns = append(l.columns, s.column)
	}
	s.column.value = v
}

// spread gives each field of an embedded document a slot, in the document's order. It reports false if
// the document could not be put together again from those, and so must be one cell of JSON.
// Slots never change their order, so the answer is the same when the document comes again.
func (s *slot) spread(doc rawbson.Doc) bool {
	last, added := -1, map[string]bool{}
	for name := range doc.All() {
		child := s.byName[string(name)]
		switch {
		case child != nil && child.position > last:
			last = child.position
		case child != nil, added[string(name)], len(added) > maxColumns, !isNestedName(s.name, string(name)):
			return false
		default:
			added[string(name)] = true
		}
	}
	if len(added) > 0 {
		s.addChildren(doc)
	}
	return !doc.IsEmpty()
}

// addChildren puts each new field before the next one of doc that has a slot, or else last.
func (s *slot) addChildren(doc rawbson.Doc) {
	var waiting []string
	for name := range doc.All() {
		next := s.byName[string(name)]
		if next == nil {
			waiting = append(waiting, string(name))
			continue
		}
		for _, name := range waiting {
			s.insert(name, next.position)
		}
		waiting = nil
	}
	for _, name := range waiting {
		s.insert(name, len(s.children))
	}
}

func (s *slot) insert(name string, position int) *slot {
	if s.byName == nil {
		s.byName = map[string]*slot{}
	}
	child := &slot{name: name}
	s.byName[name] = child
	s.children = slices.Insert(s.children, position, child)
	for i := position; i < len(s.children); i++ {
		s.children[i].position = i
	}
	return child
}

// isNestedName reports whether the header parent.name would be read as a field of an embedded document.
func isNestedName(parent, name string) bool {
	_, typ, _, err := splitType("parent." + escapeName(name))
	namesType := typ != typeAuto || err != nil || name == "auto()"
	return dotSeparates(parent, name) && utf8.ValidString(name) && name[0] != '$' &&
		!namesType && !isNumeral(name) && !isDecimalPoint(parent, name)
}

func (s *slot) appendColumns(columns []*outColumn) []*outColumn {
	if s.column != nil {
		columns = append(columns, s.column)
	}
	for _, child := range s.children {
		columns = child.appendColumns(columns)
	}
	return columns
}

// lookUp follows a path. Like a query, it looks into each element of an array, unless the step is an index.
func lookUp(doc rawbson.Doc, path []step) rawbson.Value {
	v := doc.Get(path[0].name)
	switch rest := path[1:]; {
	case len(rest) == 0:
		return v
	case v.Type == rawbson.TypeDocument, v.Type == rawbson.TypeArray && isNumeral(rest[0].name):
		return lookUp(v.Doc(), rest)
	case v.Type == rawbson.TypeArray:
		var found []rawbson.Value
		for _, element := range v.Doc().All() {
			if element.Type == rawbson.TypeDocument {
				found = append(found, lookUp(element.Doc(), rest))
			}
		}
		found = slices.DeleteFunc(found, rawbson.Value.Missing)
		if len(found) > 0 {
			return rawbson.ArrayOf(found...)
		}
	}
	return rawbson.Value{}
}

// AppendHeader appends the header's line, unless there are no columns. No document may be observed after it.
func (l *Layout) AppendHeader(dst []byte) []byte {
	if !l.chosen {
		l.columns = l.root.appendColumns(nil)
	}
	for i, c := range l.columns {
		c.decide()
		l.cell = appendText(l.cell[:0], []byte(c.header()), false)
		if i == 0 {
			l.bare = !needsQuotes(l.cell)
		}
		dst = l.appendCell(dst, i, false)
	}
	return dst
}

// AppendRow appends the line of a document that was observed.
func (l *Layout) AppendRow(dst []byte, doc rawbson.Doc) []byte {
	l.fill(doc)
	// Quotes say something only under a bare header, and a row of nothing but "" is skipped as empty.
	mayQuote := l.bare && slices.ContainsFunc(l.columns, func(c *outColumn) bool {
		return !c.value.Missing() && !isEmptyString(c.value)
	})
	for i, c := range l.columns {
		var quote bool
		l.cell, quote = c.appendValue(l.cell[:0], mayQuote)
		dst = l.appendCell(dst, i, quote)
	}
	return dst
}

// appendCell appends l.cell and what follows column i.
func (l *Layout) appendCell(dst []byte, i int, quote bool) []byte {
	if quote || needsQuotes(l.cell) || len(l.cell) == 0 && len(l.columns) == 1 {
		dst = append(dst, '"')
		for _, c := range l.cell {
			if c == '"' {
				dst = append(dst, '"')
			}
			dst = append(dst, c)
		}
		dst = append(dst, '"')
	} else {
		dst = append(dst, l.cell...)
	}
	if i == len(l.columns)-1 {
		return append(dst, '\n')
	}
	return append(dst, ',')
}

// needsQuotes covers every separator that a spreadsheet might use, since any of them could start a cell with a formula.
func needsQuotes(cell []byte) bool {
	for _, c := range cell {
		if c < ' ' || c == ',' || c == '"' || c == ';' || c == '|' {
			return true
		}
	}
	return len(cell) > 0 && cell[0] == ' '
}
