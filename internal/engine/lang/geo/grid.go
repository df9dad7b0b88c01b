package geo

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

// A Cell is a square of a [Grid], as the range of the keys that lie in it, both ends included.
type Cell struct{ First, Last uint64 }

// Holds reports whether a key lies in c.
func (c Cell) Holds(key uint64) bool { return c.First <= key && key <= c.Last }

// A Grid divides a surface into cells, and each of those into four, again and again. The keys that it gives a
// geometry are part of the storage format: they must never change.
type Grid interface {
	// AppendKeys appends the keys of one value of a document, and reports whether it is other than a single point.
	AppendKeys(dst []uint64, v rawbson.Value, check *interrupt.Checker) (keys []uint64, extended bool, err error)
	// Show returns a key as mongod shows it.
	Show(key uint64) rawbson.Value

	// Roots returns the largest cells.
	Roots() []Cell
	// Split returns the quarters of c in order, unless it is one of the smallest cells.
	Split(c Cell) (quarters [4]Cell, ok bool)
	// OwnKey returns the key in c that is in none of its quarters, if there is one: that of a geometry that spans them.
	OwnKey(c Cell) (key uint64, ok bool)
	// CellOf returns the cell that a key stands for.
	CellOf(key uint64) Cell

	// Selector returns a test that is false only for a cell where p matches nothing.
	// It is nil if p does not suit the grid.
	Selector(p *Predicate) func(Cell) bool
	// Ruler returns the measure of cells for n. It is nil if n does not suit the grid.
	Ruler(n *Near) (Ruler, error)
}

// A Ruler returns a distance that no point of a cell is nearer than, and one that none is farther than.
type Ruler func(Cell) (least, most float64)

// Cover returns, in order, cells of one size among which are all that selects accepts. They are the smallest such
// that there are no more than limit, after at most depth splits. It also returns the cells that it has split.
func Cover(g Grid, selects func(Cell) bool, limit, depth int) (cells, split []Cell) {
	var finer []Cell
	for _, root := range g.Roots() {
		if selects(root) {
			cells = append(cells, root)
		}
	}
	for range depth {
		finer = finer[:0]
		for _, c := range cells {
			quarters, ok := g.Split(c)
			if !ok {
				return cells, split
			}
			for _, quarter := range quarters {
				if selects(quarter) {
					finer = append(finer, quarter)
				}
			}
			if len(finer) > limit {
				return cells, split
			}
		}
		split = append(split, cells...)
		cells, finer = finer, cells
	}
	return cells, split
}

// Join sorts cells that do not overlap, and joins those with at most one key between them.
func Join(cells []Cell) []Cell {
	slices.SortFunc(cells, func(a, b Cell) int { return cmp.Compare(a.First, b.First) })
	joined := cells[:0]
	for _, c := range cells {
		if last := len(joined) - 1; last >= 0 && c.First-joined[last].Last <= 2 {
			joined[last].Last = c.Last
		} else {
			joined = append(joined, c)
		}
	}
	return joined
}

// AppendValues appends the values at a dotted path, where a geospatial index looks for geometries.
// An array on the way is searched, but one at the end is a value, since it may be a pair.
func AppendValues(dst []rawbson.Value, doc rawbson.Doc, path string) []rawbson.Value {
	part, rest, more := strings.Cut(path, ".")
	v := doc.Get(part)
	switch next, _, _ := strings.Cut(rest, "."); {
	case v.Missing():
	case !more:
		dst = append(dst, v)
	case v.Type == rawbson.TypeDocument, v.Type == rawbson.TypeArray && rawbson.IsDigits(next):
		dst = AppendValues(dst, v.Doc(), rest)
	case v.Type == rawbson.TypeArray:
		for it := v.Doc().Iter(); it.Next(); {
			if it.IsContainer() {
				dst = AppendValues(dst, it.Doc(), rest)
			}
		}
	}
	return dst
}
