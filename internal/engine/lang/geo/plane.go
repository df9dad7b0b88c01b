package geo

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/golang/geo/r2"
	"github.com/golang/geo/s2"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

// A Plane is the [Grid] of a 2d index. Its keys are geohashes: each coordinate is scaled to
// 32 bits, of which the first Bits are kept, and those of x and y take turns, x first.
type Plane struct {
	Min, Max float64 // of both coordinates
	Bits     int
}

const steps = 1 << 32 // of a scaled coordinate

// AppendKeys implements [Grid]. A value holds one pair, or a list of them, or else nothing to index.
func (g Plane) AppendKeys(
	dst []uint64, v rawbson.Value, _ *interrupt.Checker,
) (keys []uint64, extended bool, err error) {
	if !v.IsContainer() {
		return dst, false, nil
	}
	if v.Doc().First().IsNumber() {
		key, err := g.key(v.Doc())
		return append(dst, key), false, err
	}
	for it := v.Doc().Iter(); it.Next(); {
		if !it.IsContainer() {
			return nil, false, mongoerr.New(mongoerr.LocationExpected,
				"location object expected, location array not in correct format")
		}
		if it.Doc().IsEmpty() {
			continue
		}
		key, err := g.key(it.Doc())
		if err != nil {
			return nil, false, err
		}
		dst = append(dst, key)
	}
	return dst, true, nil
}

func (g Plane) key(pair rawbson.Doc) (uint64, error) {
	it := pair.Iter()
	it.Next()
	x, xIsNumber := it.AsFloat64()
	if !it.Next() {
		return 0, mongoerr.New(mongoerr.GeoFieldTooShort, "geo field only has 1 element")
	}
	y, yIsNumber := it.AsFloat64()
	switch {
	case !xIsNumber || !yIsNumber:
		return 0, mongoerr.New(mongoerr.GeoValueNotNumber,
			"geo values must be 'legacy coordinate pairs' for 2d indexes")
	case !g.holds(r2.Point{X: x, Y: y}):
		return 0, g.outside(mongoerr.GeoPointOutOfRange)
	}
	return g.CellOf(spread(g.scaled(x))<<1 | spread(g.scaled(y))).First, nil
}

func (g Plane) holds(p r2.Point) bool {
	return p.X >= g.Min && p.X <= g.Max && p.Y >= g.Min && p.Y <= g.Max
}

func (g Plane) outside(code mongoerr.Code) error {
	return mongoerr.New(code, "point not in interval of [ %g, %g ]", g.Min, g.Max)
}

func (g Plane) scaled(coordinate float64) uint32 {
	return uint32(min((coordinate-g.Min)*(steps/(g.Max-g.Min)), steps-1))
}

// spread moves bit n of x to bit 2n.
func spread(x uint32) uint64 {
	v := uint64(x)
	v = (v | v<<16) & 0x0000ffff0000ffff
	v = (v | v<<8) & 0x00ff00ff00ff00ff
	v = (v | v<<4) & 0x0f0f0f0f0f0f0f0f
	v = (v | v<<2) & 0x3333333333333333
	return (v | v<<1) & 0x5555555555555555
}

// gather is the inverse of spread. It ignores the odd bits.
func gather(v uint64) uint32 {
	v &= 0x5555555555555555
	v = (v | v>>1) & 0x3333333333333333
	v = (v | v>>2) & 0x0f0f0f0f0f0f0f0f
	v = (v | v>>4) & 0x00ff00ff00ff00ff
	v = (v | v>>8) & 0x0000ffff0000ffff
	return uint32(v | v>>16)
}

// rect returns the area of a cell, with a margin for rounding.
func (g Plane) rect(c Cell) r2.Rect {
	step := (g.Max - g.Min) / steps
	at := func(key uint64) r2.Point {
		return r2.Point{X: g.Min + float64(gather(key>>1))*step, Y: g.Min + float64(gather(key))*step}
	}
	return r2.RectFromPoints(at(c.First), at(c.Last)).ExpandedByMargin(2*step + slack*max(-g.Min, g.Max))
}

// Show implements [Grid].
func (Plane) Show(key uint64) rawbson.Value {
	const userDefined = 0x80
	return rawbson.Binary(userDefined, binary.BigEndian.AppendUint64(nil, key))
}

// Roots implements [Grid].
func (Plane) Roots() []Cell { return []Cell{{0, math.MaxUint64}} }

// Split implements [Grid].
func (g Plane) Split(c Cell) (quarters [4]Cell, ok bool) {
	if bits.LeadingZeros64(c.Last-c.First) >= 2*g.Bits {
		return quarters, false
	}
	size := (c.Last-c.First)/4 + 1
	for i := range quarters {
		first := c.First + uint64(i)*size
		quarters[i] = Cell{first, first + size - 1}
	}
	return quarters, true
}

// OwnKey implements [Grid].
func (Plane) OwnKey(Cell) (uint64, bool) { return 0, false }

// CellOf implements [Grid].
func (g Plane) CellOf(key uint64) Cell {
	dropped := uint64(math.MaxUint64) >> (2 * g.Bits)
	return Cell{key &^ dropped, key | dropped}
}

// Selector implements [Grid].
func (g Plane) Selector(p *Predicate) func(Cell) bool {
	switch {
	case p.flat != nil:
		return func(c Cell) bool { return p.flat.mayOverlap(g.rect(c)) }
	case p.disc == nil:
		return nil
	}
	return func(c Cell) bool {
		center, radius, ok := discAround(g.rect(c))
		return ok && p.reaches(center, radius+2*cellRadius(s2.MaxLevel))
	}
}

// discAround returns a disc on the sphere that holds all the longitudes and latitudes in r, if there are any.
func discAround(r r2.Rect) (center s2.Point, radius float64, ok bool) {
	r = r.Intersection(r2.RectFromPoints(r2.Point{X: -180, Y: -90}, r2.Point{X: 180, Y: 90}))
	if r.IsEmpty() {
		return center, 0, false
	}
	widest := math.Cos(r.Y.ClampPoint(0) * radiansPerDegree)
	halfDiagonal := math.Hypot(r.X.Length()*widest, r.Y.Length()) / 2
	return onSphere(r.Center()), halfDiagonal*radiansPerDegree + slack, true
}

// Ruler implements [Grid].
func (g Plane) Ruler(n *Near) (Ruler, error) {
	switch {
	case n.geoJSON:
		return nil, nil
	case !g.holds(n.flat):
		return nil, g.outside(mongoerr.NearPointOutOfRange)
	case n.spherical:
		return func(c Cell) (least, most float64) {
			center, radius, ok := discAround(g.rect(c))
			if !ok {
				return 0, -1 // Nothing there is at any distance that could be wanted.
			}
			return n.around(center, radius)
		}, nil
	}
	return func(c Cell) (least, most float64) {
		r := g.rect(c)
		least = flatDistance(n.flat, r.ClampPoint(n.flat))
		return least, least + r.X.Length() + r.Y.Length()
	}, nil
}
