package update

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// Describe turns a delta into the updateDescription of a change event. If expanded is set, it
// also spells out the paths in which a dot or a number could be misread.
func Describe(delta rawbson.Doc, expanded bool) rawbson.Doc {
	var d description
	d.removed.ResetArray()
	d.truncated.ResetArray()
	d.visit(delta, false)

	var b rawbson.Builder
	b.Document("updatedFields", d.updated.Doc())
	b.Value("removedFields", rawbson.Array(d.removed.Doc()))
	b.Value("truncatedArrays", rawbson.Array(d.truncated.Doc()))
	if expanded {
		b.Document("disambiguatedPaths", d.ambiguous.Doc())
	}
	return b.Doc()
}

type description struct {
	updated, removed, truncated, ambiguous rawbson.Builder

	path []step
}

func (d *description) visit(delta rawbson.Doc, isArray bool) {
	var entries []rawbson.Element
	for name, v := range delta.All() {
		if name[0] != markLength {
			entries = append(entries, rawbson.Element{Name: name, Value: v})
			continue
		}
		d.truncated.StartDoc("")
		d.truncated.String("field", d.report())
		d.truncated.Value("newSize", v)
		d.truncated.End()
	}
	if !isArray {
		slices.SortStableFunc(entries, compareEntries)
	}
	for _, entry := range entries {
		d.path = append(d.path, step{name: string(entry.Name[1:]), inArray: isArray})
		switch mark := entry.Name[0]; mark {
		case markDocument, markArray:
			d.visit(entry.Doc(), mark == markArray)
		case markRemoved:
			d.removed.String("", d.report())
		default:
			d.updated.Value(d.report(), entry.Value)
		}
		d.path = d.path[:len(d.path)-1]
	}
}

// compareEntries gives mongod's order. Inserted fields keep the order that they have in the document.
func compareEntries(a, b rawbson.Element) int {
	rank := func(e rawbson.Element) int {
		switch e.Name[0] {
		case markDocument, markArray:
			return 2
		case markInserted:
			return 1
		}
		return 0
	}
	if a.Name[0] == markInserted && b.Name[0] == markInserted {
		return 0
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), bytes.Compare(a.Name[1:], b.Name[1:]))
}

// report returns the dotted path, and notes it if it is ambiguous.
func (d *description) report() string {
	names := make([]string, len(d.path))
	ambiguous := false
	for i, s := range d.path {
		names[i] = s.name
		ambiguous = ambiguous || strings.Contains(s.name, ".") || i > 0 && !s.inArray && isNumber(s.name)
	}
	dotted := strings.Join(names, ".")
	if !ambiguous {
		return dotted
	}
	d.ambiguous.StartArray(dotted)
	for _, s := range d.path {
		if index, err := strconv.Atoi(s.name); s.inArray && err == nil {
			d.ambiguous.Int("", int64(index))
		} else {
			d.ambiguous.String("", s.name)
		}
	}
	d.ambiguous.End()
	return dotted
}
