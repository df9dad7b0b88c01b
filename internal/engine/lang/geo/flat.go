package geo

import (
	"math"

	"github.com/golang/geo/r2"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A flatRegion is the operand of $box, $center or $polygon.
type flatRegion interface {
	holds(p r2.Point) bool
	// mayOverlap is false only if it holds no point of r.
	mayOverlap(r r2.Rect) bool
}

type flatBox struct{ r2.Rect }

func readBox(operand rawbson.Doc) (flatRegion, error) {
	var corners [2]r2.Point
	for i, v := range firstValues(operand, len(corners)) {
		var err error
		if corners[i], err = readPair(v, false); err != nil {
			return nil, err
		}
	}
	return flatBox{r2.RectFromPoints(corners[:]...)}, nil
}

// firstValues returns just n values of list. Those that it lacks are missing.
func firstValues(list rawbson.Doc, n int) []rawbson.Value {
	values := make([]rawbson.Value, n)
	for it, i := list.Iter(), 0; i < n && it.Next(); i++ {
		values[i] = it.Value
	}
	return values
}

func (b flatBox) holds(p r2.Point) bool     { return b.ContainsPoint(p) }
func (b flatBox) mayOverlap(r r2.Rect) bool { return b.Intersects(r) }

type circle struct {
	center r2.Point
	radius float64
}

func readCircle(operand rawbson.Doc) (circle, error) {
	values := firstValues(operand, 3)
	center, err := readPair(values[0], false)
	radius, numeric := values[1].AsFloat64()
	switch {
	case err != nil:
	case !numeric || !(radius >= 0):
		err = invalid("Radius must be a non-negative number: %s", values[1].OrNull())
	case !values[2].Missing():
		err = invalid("Only 2 fields allowed for circular region, but more were provided")
	}
	return circle{center, radius}, err
}

// holds rounds as mongod does, which treats a point that is level with the centre, or straight above it, apart.
func (c circle) holds(p r2.Point) bool {
	switch {
	case p.X == c.center.X:
		return min(p.Y, c.center.Y)+c.radius >= max(p.Y, c.center.Y)
	case p.Y == c.center.Y:
		return min(p.X, c.center.X)+c.radius >= max(p.X, c.center.X)
	}
	return flatDistance(c.center, p) <= c.radius
}

func (c circle) mayOverlap(r r2.Rect) bool { return c.holds(r.ClampPoint(c.center)) }

// flatDistance rounds as mongod does, which math.Hypot does not.
func flatDistance(a, b r2.Point) float64 {
	d := a.Sub(b)
	if d.X == 0 || d.Y == 0 {
		return math.Abs(d.X + d.Y)
	}
	return math.Sqrt(float64(d.X*d.X) + float64(d.Y*d.Y))
}

type flatPolygon struct {
	vertices []r2.Point
	bounds   r2.Rect
}

func readFlatPolygon(operand rawbson.Doc) (flatRegion, error) {
	var vertices []r2.Point
	for it := operand.Iter(); it.Next(); {
		p, err := readPair(it.Value, false)
		if err != nil {
			return nil, err
		}
		vertices = append(vertices, p)
	}
	if len(vertices) < 3 {
		return nil, invalid("Polygon must have at least 3 points, instead got %d vertices", len(vertices))
	}
	return &flatPolygon{vertices, r2.RectFromPoints(vertices...)}, nil
}

// holds counts the edges to the right of p. As on mongod, the vertices and the level and upright edges
// are inside, and a slanted edge is inside if the polygon is on its left.
func (f *flatPolygon) holds(p r2.Point) bool {
	if !f.bounds.ContainsPoint(p) {
		return false
	}
	inside, a := false, f.vertices[len(f.vertices)-1]
	for _, b := range f.vertices {
		switch {
		case p.Y < min(a.Y, b.Y) || p.Y > max(a.Y, b.Y) || p.X > max(a.X, b.X):
		case p == b, (a.X == b.X || a.Y == b.Y) && p.X >= min(a.X, b.X):
			return true
		case p.Y > min(a.Y, b.Y) && p.X <= (p.Y-a.Y)*(b.X-a.X)/(b.Y-a.Y)+a.X:
			inside = !inside
		}
		a = b
	}
	return inside
}

func (f *flatPolygon) mayOverlap(r r2.Rect) bool {
	if !f.bounds.Intersects(r) {
		return false
	}
	a := f.vertices[len(f.vertices)-1]
	for _, b := range f.vertices {
		normal := b.Sub(a).Ortho()
		reach := math.Abs(normal.X)*r.X.Length() + math.Abs(normal.Y)*r.Y.Length()
		if apart := math.Abs(normal.Dot(r.Center().Sub(a))) > reach; !apart && r2.RectFromPoints(a, b).Intersects(r) {
			return true
		}
		a = b
	}
	return f.holds(r.Center())
}
