package plan

import (
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/lang/geo"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
)

const (
	// coverCells is how many cells stand for the operand of a geospatial predicate. Each costs a seek.
	coverCells = 16
	// coverDepth is how often cells are split for that, at most.
	coverDepth = 26
)

// A cellTest is false for the entries whose cell in one field shows that they do not match.
type cellTest struct {
	field   int
	grid    geo.Grid
	selects func(geo.Cell) bool
}

func (t cellTest) passes(w *walker) (bool, error) {
	_, part, err := w.field(t.field)
	if err != nil {
		return false, err
	}
	key, ok := index.CellOfPart(part)
	return ok && t.selects(t.grid.CellOf(key)), nil
}

// geoAccesses returns the way through a geospatial index for a predicate on one of its fields. Without a
// predicate it would miss the documents that have no geometry, so it is taken only if the hint asks for it.
func (p *Plan) geoAccesses(ix *storage.Index, kind *index.Geo, conditions []query.Condition) []*access {
	a, complete := p.geoAccess(ix, kind, conditions, -1)
	if p.Hint.Missing() && (!complete || len(a.bounds) == 0 || a.cellTests == nil) {
		return nil
	}
	return []*access{a}
}

// geoAccess bounds each field of a geospatial index on its own, since the keys have all combinations of their values.
// A field that a nearest-first search goes by is bounded to all cells. It reports whether a partial filter is met.
func (p *Plan) geoAccess(
	ix *storage.Index, kind *index.Geo, conditions []query.Condition, nearField int,
) (a *access, complete bool) {
	onKeys, builder := p.forIndex(ix, conditions, &boundsBuilder{check: p.tx.Checker()})
	a = &access{index: ix}
	for i, f := range ix.Fields {
		var b bounds
		var ok bool
		switch {
		case f.Plugin != "":
			b, ok = a.boundCells(kind.Grid, i, conditions)
			if i == nearField {
				b, ok = spanning(wholeClass(rawbson.TypeTimestamp)), true
			}
		case !a.multikey(i), !kind.IsPlane() && !f.Positional():
			b, ok = builder.indexField(onKeys, f.Path, a.multikey(i))
		}
		if ok {
			a.narrow(i, b)
		}
	}
	return a, ix.Partial == nil || implies(onKeys, ix.Condition)
}

// boundCells returns the cells that cover a predicate on a geospatial field, if there is one, and gives a its test.
func (a *access) boundCells(grid geo.Grid, field int, conditions []query.Condition) (bounds, bool) {
	selects := selectorAt(a.index.Fields[field].Path, grid, conditions)
	if selects == nil {
		return bounds{}, false
	}
	a.cellTests = append(a.cellTests, cellTest{field, grid, selects})
	cells, split := geo.Cover(grid, selects, coverCells, coverDepth)
	if a.multikey(field) {
		cells = append(cells, spanningCells(grid, cells, split)...)
	}
	var intervals []interval
	for _, c := range geo.Join(cells) {
		first, last := point(index.CellValue(c.First)), point(index.CellValue(c.Last))
		intervals = append(intervals, interval{first.low, last.high})
	}
	return spanning(intervals...), true
}

// spanningCells returns the own keys of those split cells that hold any of the others.
// A line or a polygon may be listed there.
func spanningCells(grid geo.Grid, cells, split []geo.Cell) (keys []geo.Cell) {
	for _, outer := range split {
		key, ok := grid.OwnKey(outer)
		if ok && slices.ContainsFunc(cells, func(c geo.Cell) bool { return outer.Holds(c.First) }) {
			keys = append(keys, geo.Cell{First: key, Last: key})
		}
	}
	return keys
}

// selectorAt returns the test of cells for the first predicate on a path that suits the grid, or nil.
func selectorAt(path string, grid geo.Grid, conditions []query.Condition) (selects func(geo.Cell) bool) {
	for _, c := range conditions {
		if rest, inside := strings.CutPrefix(path, c.Path+"."); inside && c.Op == query.OpElemMatch {
			selects = selectorAt(rest, grid, c.Children)
		} else if c.Op == query.OpGeo && c.Path == path {
			selects = grid.Selector(c.Spatial.Predicate)
		}
		if selects != nil {
			break
		}
	}
	return selects
}
