package geo

import (
	"fmt"
	"math"
	"slices"

	"github.com/golang/geo/r2"
	"github.com/golang/geo/s2"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

func invalid(format string, args ...any) error {
	return mongoerr.New(mongoerr.BadValue, format, args...)
}

// place writes a vertex for a message, with the longitude first.
func place(p s2.Point) string {
	at := s2.LatLngFromPoint(p)
	return fmt.Sprintf("[%.7f, %.7f]", at.Lng.Degrees(), at.Lat.Degrees())
}

// readPair reads the first two values of an array or a document. Others may follow only if more is set.
func readPair(v rawbson.Value, more bool) (r2.Point, error) {
	if !v.IsContainer() {
		return r2.Point{}, invalid("Point must be an array or object, instead got type %s", v.Type)
	}
	var pair [2]float64
	it := v.Doc().Iter()
	for i := range pair {
		if !it.Next() {
			return r2.Point{}, invalid("Point must have two numeric elements")
		}
		var numeric bool
		if pair[i], numeric = it.AsFloat64(); !numeric {
			return r2.Point{}, invalid("Point must only contain numeric elements, instead got type %s", it.Type)
		}
		if math.IsNaN(pair[i]) || math.IsInf(pair[i], 0) {
			return r2.Point{}, invalid("Point coordinates must be finite numbers")
		}
	}
	if !more && it.Next() {
		return r2.Point{}, invalid("Point must only contain two numeric elements")
	}
	return r2.Point{X: pair[0], Y: pair[1]}, nil
}

func isLngLat(p r2.Point) bool { return math.Abs(p.X) <= 180 && math.Abs(p.Y) <= 90 }

// readLngLat is like readPair, for a place on the sphere.
func readLngLat(v rawbson.Value, more bool) (r2.Point, error) {
	p, err := readPair(v, more)
	if err == nil && !isLngLat(p) {
		err = invalid("Longitude/latitude is out of bounds, lng: %g lat: %g", p.X, p.Y)
	}
	return p, err
}

// isPair reports whether a container is written like a legacy pair, and not like GeoJSON.
func isPair(v rawbson.Value) bool { return v.Type == rawbson.TypeArray || v.Doc().First().IsNumber() }

// typeOf returns the type of a GeoJSON object, or nothing.
func typeOf(v rawbson.Value) []byte {
	if v.Type != rawbson.TypeDocument {
		return nil
	}
	if name := v.Doc().Get("type"); name.Type == rawbson.TypeString {
		return name.TextBytes()
	}
	return nil
}

// storedPoint reads a value of a document as a point in the plane: a legacy pair, or a GeoJSON Point.
func storedPoint(v rawbson.Value) (r2.Point, bool) {
	if string(typeOf(v)) == "Point" {
		if p, err := readPoint(v.Doc()); err == nil {
			return p, true
		}
	}
	if !v.IsContainer() || !v.Doc().First().IsNumber() {
		return r2.Point{}, false
	}
	p, err := readPair(v, true)
	return p, err == nil
}

// IsBlank reports whether an index takes a value of a document for no geometry at all.
func IsBlank(v rawbson.Value) bool { return v.Nullish() || v.IsContainer() && v.Doc().IsEmpty() }

// IsPoint reports whether a value of a document is one point on the sphere. It fails if that is no geometry.
func IsPoint(v rawbson.Value) (bool, error) {
	var s shape
	err := s.readStored(v)
	return s.isPoint(), err
}

// readStored makes s the geometry that a value of a document holds, short of [shape.validate].
func (s *shape) readStored(v rawbson.Value) error {
	if !v.IsContainer() {
		return invalid("geo element must be an array or object, instead got type %s", v.Type)
	}
	if typeOf(v) != nil || !isPair(v) {
		s.reset()
		err := s.addGeoJSON(v)
		if err == nil && s.wound {
			return invalid("can't index geometry with strict winding order")
		}
		if err == nil || !isPair(v) {
			return err
		}
	}
	s.reset()
	return s.addPair(v, true)
}

func (s *shape) addPair(v rawbson.Value, more bool) error {
	p, err := readLngLat(v, more)
	if err == nil {
		s.points = append(s.points, onSphere(p))
	}
	return err
}

func (s *shape) addGeoJSON(v rawbson.Value) error {
	kind, doc := typeOf(v), v.Doc()
	if string(kind) == "GeometryCollection" {
		return s.addEach("geometries", doc.Get("geometries"), s.addMember)
	}
	wound, err := readCRS(doc, string(kind) == "Polygon")
	if err != nil {
		return err
	}
	switch coordinates := doc.Get("coordinates"); string(kind) {
	case "Point":
		return s.addPair(coordinates, true)
	case "LineString":
		return s.addLine(coordinates)
	case "Polygon":
		s.wound = s.wound || wound
		return s.addPolygon(coordinates)
	case "MultiPoint":
		return s.addEach("MultiPoint coordinates", coordinates, s.addPosition)
	case "MultiLineString":
		return s.addEach("MultiLineString coordinates", coordinates, s.addLine)
	case "MultiPolygon":
		return s.addEach("MultiPolygon coordinates", coordinates, s.addPolygon)
	}
	return invalid("unknown GeoJSON type: %s", doc.Get("type").OrNull())
}

func (s *shape) addEach(what string, list rawbson.Value, add func(rawbson.Value) error) error {
	if list.Type != rawbson.TypeArray || list.Doc().IsEmpty() {
		return invalid("%s must be an array with at least 1 element", what)
	}
	s.multiple = true
	for it := list.Doc().Iter(); it.Next(); {
		if err := add(it.Value); err != nil {
			return err
		}
	}
	return nil
}

func (s *shape) addMember(v rawbson.Value) error {
	switch {
	case v.Type != rawbson.TypeDocument:
		return invalid("Elements of geometries must be objects, instead got type %s", v.Type)
	case string(typeOf(v)) == "GeometryCollection":
		return invalid("GeometryCollections cannot be nested")
	}
	if err := s.addGeoJSON(v); err != nil || !s.wound {
		return err
	}
	return invalid("Strict winding order CRS is not supported in a GeometryCollection")
}

func (s *shape) addPosition(v rawbson.Value) error {
	p, err := readPosition(v)
	s.points = append(s.points, p)
	return err
}

func (s *shape) addLine(coordinates rawbson.Value) error {
	vertices, err := readVertices(coordinates)
	if err != nil {
		return err
	}
	if len(vertices) < 2 {
		return invalid("GeoJSON LineString must have at least 2 different vertices")
	}
	edges := make([]edge, len(vertices)-1)
	for i := range edges {
		edges[i] = edge{vertices[i], vertices[i+1]}
	}
	line := newEdgeTree(edges)
	s.lines = append(s.lines, &line)
	return nil
}

func (s *shape) addPolygon(coordinates rawbson.Value) error {
	if coordinates.Type != rawbson.TypeArray || coordinates.Doc().IsEmpty() {
		return invalid("Polygon coordinates must be an array with at least 1 loop")
	}
	var rings [][]s2.Point
	for it := coordinates.Doc().Iter(); it.Next(); {
		ring, err := readVertices(it.Value)
		switch {
		case err != nil:
			return err
		case len(ring) > 0 && ring[0] != ring[len(ring)-1]:
			return invalid("Loop is not closed, first vertex does not equal last vertex: loop %d", len(rings))
		case len(ring) < 4:
			return invalid("Loop must have at least 3 different vertices: loop %d", len(rings))
		}
		rings = append(rings, ring[:len(ring)-1])
	}
	if s.wound && len(rings) > 1 {
		return invalid("Only one simple loop is allowed in a big polygon")
	}
	s.polygons = append(s.polygons, newPolygon(rings, s.wound))
	return nil
}

// readVertices reads a list of positions, and drops each that repeats the one before it.
func readVertices(list rawbson.Value) ([]s2.Point, error) {
	if list.Type != rawbson.TypeArray {
		return nil, invalid("GeoJSON coordinates must be an array of coordinates, instead got type %s", list.Type)
	}
	vertices := make([]s2.Point, 0, list.Doc().Len())
	for it := list.Doc().Iter(); it.Next(); {
		p, err := readPosition(it.Value)
		if err != nil {
			return nil, err
		}
		vertices = append(vertices, p)
	}
	return slices.Compact(vertices), nil
}

func readPosition(v rawbson.Value) (s2.Point, error) {
	if v.Type != rawbson.TypeArray {
		return s2.Point{}, invalid("GeoJSON coordinates must be an array, instead got type %s", v.Type)
	}
	p, err := readLngLat(v, true)
	if err != nil {
		return s2.Point{}, err
	}
	return onSphere(p), nil
}

// readPoint reads a GeoJSON Point, whatever its type says.
func readPoint(doc rawbson.Doc) (r2.Point, error) {
	if _, err := readCRS(doc, false); err != nil {
		return r2.Point{}, err
	}
	return readLngLat(doc.Get("coordinates"), true)
}

// readCRS checks a geometry's coordinate reference system, and reports whether it is that of a big polygon.
func readCRS(geometry rawbson.Doc, isPolygon bool) (wound bool, err error) {
	crs := geometry.Get("crs")
	if crs.Missing() {
		return false, nil
	}
	if string(typeOf(crs)) != "name" || crs.Doc().Get("properties").Type != rawbson.TypeDocument {
		return false, invalid(`GeoJSON CRS must be like {type: "name", properties: {name: ...}}`)
	}
	switch name := crs.Doc().Get("properties").Doc().Get("name"); name.TextOrEmpty() {
	case "EPSG:4326", "urn:ogc:def:crs:OGC:1.3:CRS84":
		return false, nil
	case "urn:x-mongodb:crs:strictwinding:EPSG:4326":
		if !isPolygon {
			return false, invalid("Strict winding order CRS is only supported by polygon")
		}
		return true, nil
	default:
		return false, invalid("Unknown CRS name: %s", name.OrNull())
	}
}
