package geo

import (
	"math"

	"github.com/golang/geo/s2"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

// cellsPerShape is how many keys a line or a polygon has at most.
const cellsPerShape = 12

// A Sphere is the [Grid] of a 2dsphere index. Its keys are the ids of S2 cells: for a point
// that of its leaf, and for a line or a polygon those of a few cells that cover it.
type Sphere struct {
	Finest     int  // the level of the smallest cells that cover a line or a polygon
	SimpleOnly bool // the types with several parts are refused, as in the first version of the index
}

func cellOfID(id s2.CellID) Cell { return Cell{uint64(id.RangeMin()), uint64(id.RangeMax())} }

func (c Cell) id() s2.CellID { return s2.CellID(c.First + (c.Last-c.First)/2) }

// cellRadius bounds the distance from the centre of a cell at a level to any point in it.
func cellRadius(level int) float64 { return s2.MaxDiagMetric.Deriv/float64(uint64(2)<<level) + slack }

// AppendKeys implements [Grid].
func (g Sphere) AppendKeys(
	dst []uint64, v rawbson.Value, check *interrupt.Checker,
) (_ []uint64, extended bool, err error) {
	var s shape
	if err = s.readStored(v); err == nil {
		err = s.validate(check)
	}
	if err == nil && g.SimpleOnly && s.multiple {
		err = invalid("an index of 2dsphereIndexVersion 1 takes only points, lines and polygons")
	}
	if mongoerr.Is(err, mongoerr.BadValue) {
		err = mongoerr.New(mongoerr.CannotExtractGeoKeys, "Can't extract geo keys: %s", err)
	}
	if err != nil {
		return nil, false, err
	}
	for _, point := range s.points {
		dst = append(dst, uint64(leafOf(point)))
	}
	for i := 0; i < len(s.lines) && err == nil; i++ {
		dst, err = g.appendCover(dst, shape{lines: s.lines[i : i+1]}), check.Check()
	}
	for i := 0; i < len(s.polygons) && err == nil; i++ {
		dst, err = g.appendCover(dst, shape{polygons: s.polygons[i : i+1]}), check.Check()
	}
	return dst, !s.isPoint(), err
}

func (g Sphere) appendCover(dst []uint64, part shape) []uint64 {
	selects := func(c Cell) bool { return part.reaches(c.id().Point(), cellRadius(c.id().Level())) }
	cells, _ := Cover(g, selects, cellsPerShape, g.Finest)
	for _, c := range cells {
		dst = append(dst, uint64(c.id()))
	}
	return dst
}

// Show implements [Grid].
func (Sphere) Show(key uint64) rawbson.Value { return rawbson.Int64(int64(key)) }

// Roots implements [Grid].
func (Sphere) Roots() []Cell {
	faces := make([]Cell, s2.NumFaces)
	for i := range faces {
		faces[i] = cellOfID(s2.CellIDFromFace(i))
	}
	return faces
}

// Split implements [Grid].
func (Sphere) Split(c Cell) (quarters [4]Cell, ok bool) {
	if c.id().IsLeaf() {
		return quarters, false
	}
	for i, child := range c.id().Children() {
		quarters[i] = cellOfID(child)
	}
	return quarters, true
}

// OwnKey implements [Grid].
func (g Sphere) OwnKey(c Cell) (uint64, bool) { return uint64(c.id()), c.id().Level() <= g.Finest }

// CellOf implements [Grid].
func (Sphere) CellOf(key uint64) Cell { return cellOfID(s2.CellID(key)) }

// Selector implements [Grid]. It allows for a point that only shares a leaf cell with what it matches.
func (Sphere) Selector(p *Predicate) func(Cell) bool {
	if p.flat != nil {
		return nil
	}
	return func(c Cell) bool {
		return p.reaches(c.id().Point(), cellRadius(c.id().Level())+2*cellRadius(s2.MaxLevel))
	}
}

// Ruler implements [Grid].
func (Sphere) Ruler(n *Near) (Ruler, error) {
	if !n.spherical {
		return nil, nil
	}
	return func(c Cell) (least, most float64) { return n.around(c.id().Point(), cellRadius(c.id().Level())) }, nil
}

// around is a [Ruler] for the points within an angle of x.
func (n *Near) around(x s2.Point, radius float64) (least, most float64) {
	between := n.center.Distance(x).Radians()
	return n.inUnits(math.Max(between-radius, 0)), n.inUnits(between + radius)
}
