package differential

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A geoGenerator makes geometries in one small part of the world, so that they often meet. Many of
// their vertices come from a lattice, so that they also share corners and edges. The lattice leans and avoids the
// equator: where a vertex lies in the middle of another's edge, rounding decides whether they meet.
// Within 0.01° of it, the smallest lattice bends by no more than the errors of rounding.
type geoGenerator struct {
	*Generator
	x, y, span float64
}

func newGeoGenerator(g *Generator) geoGenerator {
	places := [][2]float64{{10, 21}, {-74, 41}, {179, -30}, {-180, 60}, {30, 88}, {-100, -89}, {45, 35}, {0, 0.7}}
	place := places[g.IntN(len(places))]
	return geoGenerator{g, place[0], place[1], []float64{0.002, 0.5, 4, 40}[g.IntN(4)]}
}

// offset returns a distance from the middle along one axis, in spans.
func (g geoGenerator) offset(onLattice bool) float64 {
	if onLattice {
		return float64(g.IntN(5)-2) / 2
	}
	return 2*g.Float64() - 1
}

// at returns the pair at an offset, which goes round at the antimeridian and over the poles.
// It avoids the poles themselves, where rounding decides even whether a line meets its own end on mongod.
func (g geoGenerator) at(dx, dy float64) string {
	x, y := g.x+(dx+dy/16)*g.span, g.y+dy*g.span
	switch {
	case math.Abs(y) == 90:
		x, y = 7, math.Copysign(89.9999, y)
	case math.Abs(y) > 90:
		x, y = x+180, math.Copysign(180, y)-y
	}
	return fmt.Sprintf("[%v,%v]", math.Remainder(x, 360), y)
}

func (g geoGenerator) pair() string {
	onLattice := g.OneIn(2)
	return g.at(g.offset(onLattice), g.offset(onLattice))
}

// loosePair returns a pair that is on no lattice.
func (g geoGenerator) loosePair() string { return g.at(g.offset(false), g.offset(false)) }

func geoJSON(kind, coordinates string) string {
	return fmt.Sprintf(`{"type":%q,"coordinates":%s}`, kind, coordinates)
}

func (g geoGenerator) line() string { return "[" + g.List(2, 4, g.pair) + "]" }

// ring returns a closed list of vertices around a point, in either direction.
func (g geoGenerator) ring(dx, dy, radius float64) string {
	vertices := make([]string, 3+g.IntN([]int{4, 30}[g.IntN(2)]))
	for i := range vertices {
		sin, cos := math.Sincos(2 * math.Pi * (float64(i) + g.Float64()/2) / float64(len(vertices)))
		r := radius * (1 + g.Float64()) / 2
		vertices[i] = g.at(dx+r*cos, dy+r*sin)
	}
	if g.OneIn(2) {
		slices.Reverse(vertices)
	}
	return closed(vertices...)
}

func closed(vertices ...string) string {
	return "[" + strings.Join(append(vertices, vertices[0]), ",") + "]"
}

// rings returns the coordinates of a polygon, which may be invalid.
func (g geoGenerator) rings() string {
	dx, dy := g.offset(true), g.offset(true)
	switch g.IntN(6) {
	case 0:
		return "[" + closed(g.at(dx, dy), g.at(dx+0.5, dy), g.at(dx+0.5, dy+0.5), g.at(dx, dy+0.5)) + "]"
	case 1:
		return "[" + closed(g.pair(), g.pair(), g.pair(), g.pair()) + "]"
	case 2:
		return "[" + g.ring(dx/2, dy/2, 1.5) + "," + g.ring(dx/2, dy/2, 0.5) + "]"
	}
	return "[" + g.ring(dx, dy, 1.5*g.Float64()) + "]"
}

func (g geoGenerator) area() string {
	if g.OneIn(4) {
		return geoJSON("MultiPolygon", "["+g.List(1, 3, g.rings)+"]")
	}
	return geoJSON("Polygon", g.rings())
}

func (g geoGenerator) geometry() string {
	if g.OneIn(10) {
		return `{"type":"GeometryCollection","geometries":[` + g.List(1, 3, g.simpleGeometry) + `]}`
	}
	return g.simpleGeometry()
}

func (g geoGenerator) simpleGeometry() string {
	switch g.IntN(8) {
	case 0, 1:
		return geoJSON("Point", g.pair())
	case 2, 3:
		return geoJSON("LineString", g.line())
	case 4:
		return g.Pick(geoJSON("MultiPoint", g.line()), geoJSON("MultiLineString", "["+g.List(1, 2, g.line)+"]"))
	}
	return g.area()
}

func (g geoGenerator) bigPolygon() string {
	return `{"type":"Polygon","coordinates":[` + g.ring(0, 0, 1) +
		`],"crs":{"type":"name","properties":{"name":"urn:x-mongodb:crs:strictwinding:EPSG:4326"}}}`
}

func (g geoGenerator) degrees() float64 { return g.span * g.Float64() * 1.5 }
func (g geoGenerator) radians() float64 { return g.degrees() * math.Pi / 180 }

// predicate returns a $geoWithin or a $geoIntersects.
func (g geoGenerator) predicate() string {
	if g.OneIn(3) {
		return `{"$geoIntersects":{"$geometry":` + g.Pick(g.geometry(), g.geometry(), g.bigPolygon()) + `}}`
	}
	return `{"$geoWithin":{` + g.Pick(
		`"$geometry":`+g.area(), `"$geometry":`+g.geometry(), `"$geometry":`+g.bigPolygon(),
		fmt.Sprintf(`"$centerSphere":[%s,%v]`, g.pair(), g.radians()),
		fmt.Sprintf(`"$center":[%s,%v]`, g.pair(), g.span*float64(g.IntN(4))/2),
		`"$box":[`+g.List(2, 2, g.pair)+`]`, `"$polygon":[`+g.List(3, 6, g.pair)+`]`) + `}}`
}

// insert returns a command that inserts what it can of n documents, whose field l holds a location.
func (g geoGenerator) insert(n int, location func() string) string {
	id := 0
	return fmt.Sprintf(`{"insert":"c","ordered":false,"documents":[%s]}`, g.List(n, n, func() string {
		id++
		if g.OneIn(20) {
			return fmt.Sprintf(`{"_id":%d,"l":%s}`, id, g.Pick("null", "[]", "[1]", `"a"`, "[181,0]"))
		}
		return fmt.Sprintf(`{"_id":%d,"a":%s,"l":%s}`, id, g.Pick("1", "1", "2", "3", "[1,3]", "null"), location())
	}))
}

func (g geoGenerator) anyLocation() string { return g.Pick(g.pair(), g.geometry(), g.geometry()) }

func (g geoGenerator) flatLocation() string { return g.Pick(g.pair(), g.pair(), g.pair(), g.line()) }

// otherCondition returns a condition on the field a, with its name.
func (g geoGenerator) otherCondition() string {
	return `"a":` + g.Pick("1", `{"$in":[1,2]}`, `{"$gte":2}`, `{"$lt":9}`)
}

func (g geoGenerator) sphereIndex() string {
	return createIndex(g.Pick(`{"l":"2dsphere"}`, `{"l":"2dsphere","a":-1}`, `{"a":1,"l":"2dsphere"}`,
		`{"a":-1,"l":"2dsphere"}`), "")
}

func (g geoGenerator) planeIndex() string {
	return createIndex(g.Pick(`{"l":"2d"}`, `{"l":"2d","a":1}`),
		g.Pick("", "", `,"bits":32`, `,"bits":9`, `,"min":-500,"max":300.5`))
}

func createIndex(key, options string) string {
	return fmt.Sprintf(`{"createIndexes":"c","indexes":[{"name":"i","key":%s%s}]}`, key, options)
}
