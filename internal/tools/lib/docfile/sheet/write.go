package sheet

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// A Layout writes documents as comma-separated rows. Show it every document with
// Observe, and then write the header and each document's row.
//
// An embedded document has a column for each field, and an array is one cell of JSON.
type Layout struct {
	mode    extjson.Mode
	paths   [][]string // of the columns, if the user chose them
	root    slot
	columns []string
	textIDs bool // some id is a string, so a bare integer would come back as one too

	values []rawbson.Value
	cell   []byte
}

// A slot is a node in the tree of the paths that occur.
type slot struct {
	column   int // from 1; 0 if only longer paths pass through
	children map[string]*slot
}

// NewLayout returns a layout with the given dotted paths as its columns or, given
// none, a column for every field that occurs.
func NewLayout(fields []string, mode extjson.Mode) *Layout {
	l := &Layout{mode: mode, columns: fields}
	for _, field := range fields {
		var path []string
		for _, s := range parsePath(field) {
			path = append(path, s.name)
		}
		l.paths = append(l.paths, path)
	}
	return l
}

// Observe notes a document's fields.
func (l *Layout) Observe(doc rawbson.Doc) error {
	l.textIDs = l.textIDs || doc.Get(idrule.Field).Type == rawbson.TypeString
	if l.paths == nil {
		l.observe(&l.root, doc, nil)
	}
	if len(l.columns) > maxColumns {
		return fmt.Errorf("the documents have more than %d different fields, too many for CSV; choose some with --fields", maxColumns)
	}
	return nil
}

func (l *Layout) observe(parent *slot, doc rawbson.Doc, path [][]byte) {
	for name, v := range doc.All() {
		s := parent.children[string(name)]
		if s == nil {
			if parent.children == nil {
				parent.children = map[string]*slot{}
			}
			s = &slot{}
			parent.children[string(name)] = s
		}
		if l.spreads(parent, name, v) {
			l.observe(s, v.Doc(), append(path, name))
		} else if s.column == 0 {
			l.columns = append(l.columns, columnName(append(path, name)))
			s.column = len(l.columns)
		}
	}
}

// spreads reports whether v is a document that can be put together again from a column for each field.
func (l *Layout) spreads(parent *slot, name []byte, v rawbson.Value) bool {
	if v.Type != rawbson.TypeDocument || v.Doc().IsEmpty() || parent == &l.root && (string(name) == idrule.Field || !isPlainName(string(name))) {
		return false
	}
	for name := range v.Doc().All() {
		if len(name) == 0 || len(trim(name)) < len(name) || name[0] == '$' || leadingDigits(name) == len(name) {
			return false
		}
	}
	return true
}

func columnName(path [][]byte) string {
	var name []byte
	for i, step := range path {
		if i > 0 {
			name = append(name, '.')
		}
		for _, c := range step {
			if c == '.' || c == '[' || c == '\\' {
				name = append(name, '\\')
			}
			name = append(name, c)
		}
	}
	return string(name)
}

// AppendHeader appends the header's line, unless there are no columns.
func (l *Layout) AppendHeader(dst []byte) []byte {
	for i, name := range l.columns {
		l.cell = appendText(l.cell[:0], []byte(name), false)
		dst = l.appendCell(dst, i)
	}
	return dst
}

// AppendRow appends the line of a document that was observed.
func (l *Layout) AppendRow(dst []byte, doc rawbson.Doc) []byte {
	l.values = slices.Grow(l.values[:0], len(l.columns))[:len(l.columns)]
	clear(l.values)
	if l.paths == nil {
		l.collect(&l.root, doc)
	}
	for i, path := range l.paths {
		l.values[i] = lookUp(doc, path)
	}
	for i, v := range l.values {
		if name := l.columns[i]; name == idrule.Field || strings.HasPrefix(name, idrule.Field+".") {
			l.cell = l.appendID(l.cell[:0], v, name == idrule.Field)
		} else {
			l.cell = l.appendValue(l.cell[:0], v)
		}
		dst = l.appendCell(dst, i)
	}
	return dst
}

func (l *Layout) collect(parent *slot, doc rawbson.Doc) {
	for name, v := range doc.All() {
		if s := parent.children[string(name)]; l.spreads(parent, name, v) {
			l.collect(s, v.Doc())
		} else {
			l.values[s.column-1] = v
		}
	}
}

// lookUp follows a path. Like a query, it looks into each element of an array, unless the step is an index.
func lookUp(doc rawbson.Doc, path []string) rawbson.Value {
	v := doc.Get(path[0])
	switch rest := path[1:]; {
	case len(rest) == 0:
		return v
	case v.Type == rawbson.TypeDocument, v.Type == rawbson.TypeArray && leadingDigits([]byte(rest[0])) == len(rest[0]):
		return lookUp(v.Doc(), rest)
	case v.Type == rawbson.TypeArray:
		var found []rawbson.Value
		for _, element := range v.Doc().All() {
			if element.Type == rawbson.TypeDocument {
				found = append(found, lookUp(element.Doc(), rest))
			}
		}
		if found = slices.DeleteFunc(found, rawbson.Value.Missing); len(found) > 0 {
			return rawbson.ArrayOf(found...)
		}
	}
	return rawbson.Value{}
}

// appendCell appends l.cell and what follows column i. Any separator that a
// spreadsheet might use is quoted, or it could start a cell with a formula.
func (l *Layout) appendCell(dst []byte, i int) []byte {
	if needsQuotes(l.cell) || len(l.cell) == 0 && len(l.columns) == 1 {
		dst = append(dst, '"')
		for _, c := range l.cell {
			if dst = append(dst, c); c == '"' {
				dst = append(dst, '"')
			}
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

func needsQuotes(cell []byte) bool {
	for _, c := range cell {
		if c < ' ' || c == ',' || c == '"' || c == ';' || c == '|' {
			return true
		}
	}
	return len(cell) > 0 && cell[0] == ' '
}

func appendText(dst, text []byte, id bool) []byte {
	if needsGuard(text, id) {
		dst = append(dst, guard)
	}
	return append(dst, text...)
}

// appendID spells an id so that it is read back with its type, whatever the other ids are.
func (l *Layout) appendID(dst []byte, v rawbson.Value, whole bool) []byte {
	switch v.Type {
	case rawbson.TypeMissing, rawbson.TypeObjectID:
		return l.appendValue(dst, v)
	case rawbson.TypeInt32, rawbson.TypeInt64:
		if n, _ := v.AsInt64(); whole && !l.textIDs && (n == int64(int32(n))) == (v.Type == rawbson.TypeInt32) {
			return extjson.AppendValue(dst, v, extjson.Relaxed)
		}
	case rawbson.TypeString:
		text := v.TextBytes()
		if !bytes.ContainsFunc(text, func(r rune) bool { return r < ' ' }) && string(trim(text)) != idrule.Field {
			return appendText(dst, text, true)
		}
		fallthrough
	case rawbson.TypeBool, rawbson.TypeNull, rawbson.TypeArray:
		v = rawbson.Document(rawbson.Field(literalKey, v))
	}
	return extjson.AppendValue(dst, v, extjson.Canonical)
}

func (l *Layout) appendValue(dst []byte, v rawbson.Value) []byte {
	switch v.Type {
	case rawbson.TypeMissing, rawbson.TypeNull:
		return dst
	case rawbson.TypeString:
		return appendText(dst, v.TextBytes(), false)
	case rawbson.TypeObjectID:
		return append(hex.AppendEncode(append(dst, "ObjectId("...), v.Data), ')')
	case rawbson.TypeDate:
		if t := time.UnixMilli(v.Int64()).UTC(); t.Year() >= 0 && t.Year() <= 9999 {
			return t.AppendFormat(dst, "2006-01-02T15:04:05.000Z")
		}
	case rawbson.TypeDecimal:
		if f, _ := v.AsFloat64(); l.mode == extjson.Relaxed && !math.IsInf(f, 0) {
			return append(dst, v.Decimal().String()...)
		}
	}
	return extjson.AppendValue(dst, v, l.mode)
}
