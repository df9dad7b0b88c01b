package sheet

import (
	"fmt"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A field is a node in the tree of the columns' paths.
type field struct {
	step
	column   *column // nil if only longer paths pass through
	children []*field
	byName   map[string]*field
	array    bool
}

func (f *field) add(c *column) error {
	for _, s := range c.path {
		child := f.byName[s.name]
		if child == nil {
			child = f.newChild(s)
		}
		f = child
	}
	if f.column != nil {
		return fmt.Errorf("the columns %q and %q are the same field; rename one", f.column.name, c.name)
	}
	f.column = c
	return nil
}

// newChild keeps the elements of an array in the order of their positions.
func (f *field) newChild(s step) *field {
	if f.byName == nil {
		f.byName = map[string]*field{}
	}
	child, at := &field{step: s}, len(f.children)
	if s.inArray {
		f.array = true
		at, _ = slices.BinarySearchFunc(f.children, s.position, func(c *field, n int) int { return c.position - n })
	}
	f.byName[s.name] = child
	f.children = slices.Insert(f.children, at, child)
	return child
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
		for ; f.array && next < child.position; next++ {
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
		return fmt.Errorf("the columns %q and %q both have a value, and one field cannot hold both",
			f.column.name, below.name)
	case f.array:
		b.StartArray(f.name)
	default:
		b.StartDoc(f.name)
	}
	defer b.End()
	return f.buildChildren(b)
}
