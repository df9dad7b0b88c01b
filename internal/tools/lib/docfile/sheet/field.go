package sheet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// A step is one part of a column's path, such as tags or [0] in tags[0].
type step struct {
	name    string
	indexed bool // it was in brackets
}

// parsePath splits a column's name. One that only has a full stop in it, such as
// "No." or "St. Louis", is a single step. A backslash makes the next ., [ or \ ordinary.
func parsePath(name string) []step {
	var path []step
	var current []byte
	open := true // current is a step, even if it is empty
	for i := 0; i < len(name); i++ {
		index := name[min(i+1, len(name)):]
		index = index[:leadingDigits([]byte(index))]
		switch c := name[i]; {
		case c == '\\' && i+1 < len(name) && strings.IndexByte(`.[\`, name[i+1]) >= 0:
			i++
			current, open = append(current, name[i]), true
		case c == '[' && i > 0 && index != "" && endsIndex(name[i+1+len(index):]):
			if open {
				path = append(path, step{name: string(current)})
			}
			path, current, open = append(path, step{name: index, indexed: true}), nil, false
			i += len(index) + 1
		case c == '.':
			if open {
				path = append(path, step{name: string(current)})
			}
			current, open = nil, true
		default:
			current = append(current, c)
		}
	}
	if open {
		path = append(path, step{name: string(current)})
	}
	if len(path) > 1 && slices.ContainsFunc(path, func(s step) bool { return !isPlainName(s.name) }) {
		return []step{{name: name}}
	}
	return path
}

func endsIndex(rest string) bool {
	return rest == "]" || strings.HasPrefix(rest, "].") || strings.HasPrefix(rest, "][")
}

func isPlainName(name string) bool {
	return name != "" && strings.TrimFunc(name, extjson.IsSpace) == name
}

// A field is a node in the tree of the columns' paths.
type field struct {
	step
	column   *column // nil if only longer paths pass through
	children []*field
	byName   map[string]*field
	array    bool
	index    int // in a parent that is an array
}

func (f *field) add(path []step, c *column) error {
	if len(path) >= rawbson.MaxDepth {
		return fmt.Errorf("column %.48q is nested more than %d levels deep", c.name, rawbson.MaxDepth)
	}
	for _, s := range path {
		child := f.byName[s.name]
		if child == nil {
			if f.byName == nil {
				f.byName = map[string]*field{}
			}
			child = &field{step: s}
			f.byName[s.name], f.children = child, append(f.children, child)
		}
		f = child
	}
	if f.column != nil {
		return fmt.Errorf("the columns %q and %q are the same field; rename one", f.column.name, c.name)
	}
	f.column = c
	return nil
}

// findArrays marks the fields below f whose children are [0], [1] or, as mongoexport has it, .0, .1.
func (f *field) findArrays() {
	for _, parent := range f.children {
		parent.findArrays()
		parent.array = len(parent.children) > 0
		for _, child := range parent.children {
			n, err := strconv.Atoi(child.name)
			limit := len(parent.children)
			if child.indexed {
				limit = maxColumns
			}
			child.index = n
			parent.array = parent.array && err == nil && n >= 0 && n < limit && strconv.Itoa(n) == child.name
		}
		if parent.array {
			slices.SortFunc(parent.children, func(a, b *field) int { return a.index - b.index })
		}
	}
}

// filled returns a column at or below f that has a value in the current row, or nil.
func (f *field) filled() *column {
	if f.column != nil && !f.column.value.Missing() {
		return f.column
	}
	return f.filledBelow()
}

func (f *field) filledBelow() *column {
	for _, child := range f.children {
		if c := child.filled(); c != nil {
			return c
		}
	}
	return nil
}

// buildChildren adds the current row's values. A gap in an array is null.
func (f *field) buildChildren(b *rawbson.Builder) error {
	next := 0
	for _, child := range f.children {
		if child.filled() == nil {
			continue
		}
		for ; f.array && next < child.index; next++ {
			b.Value("", rawbson.Null())
		}
		next++
		if err := child.build(b); err != nil {
			return err
		}
	}
	return nil
}

func (f *field) build(b *rawbson.Builder) error {
	below := f.filledBelow()
	switch {
	case below == nil:
		b.Value(f.name, f.column.value)
		return nil
	case f.filled() != below:
		return fmt.Errorf("the columns %q and %q both have a value, and one field cannot hold both", f.column.name, below.name)
	case f.array:
		b.StartArray(f.name)
	default:
		b.StartDoc(f.name)
	}
	defer b.End()
	return f.buildChildren(b)
}
