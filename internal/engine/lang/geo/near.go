package geo

import (
	"math"

	"github.com/golang/geo/r2"
	"github.com/golang/geo/s2"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// earthRadius is in metres. It is mongod's figure.
const earthRadius = 6378100

// A Near is a compiled $near, $nearSphere or $geoNear, for one goroutine at a time. Its distances are in metres
// from a GeoJSON point, and from a legacy pair in radians if it is spherical, or else in the units of the pair.
type Near struct {
	Min, Max float64 // the distances that it accepts

	geoJSON   bool
	spherical bool
	flat      r2.Point
	center    s2.Point // if it is spherical
	stored    shape    // scratch
}

// NewNear returns a search around a GeoJSON point or a legacy pair, whose third number, if any, is the
// greatest distance. It is spherical in any case around a GeoJSON point.
func NewNear(point rawbson.Value, spherical bool) (*Near, error) {
	n := &Near{Max: math.Inf(1), spherical: spherical}
	if err := n.readCenter(point); err != nil {
		return nil, err
	}
	if n.spherical && !isLngLat(n.flat) {
		return nil, invalid("Legacy point is out of bounds for spherical query")
	}
	if n.spherical {
		n.center = onSphere(n.flat)
	}
	return n, nil
}

func (n *Near) readCenter(point rawbson.Value) (err error) {
	switch {
	case !point.IsContainer():
		return invalid("invalid point provided to geo near query: it is of type %s", point.Type)
	case isPair(point):
		values := firstValues(point.Doc(), 4)
		limit, limited := values[2].AsFloat64()
		n.flat, err = readPair(point, limited && values[3].Missing())
		if limited && err == nil {
			n.Max = limit
		}
		if !(n.Max >= 0) {
			return mongoerr.New(mongoerr.NearThirdNumberNegative, "max distance must be non-negative")
		}
	case !point.Doc().Get("type").Missing() && string(typeOf(point)) != "Point":
		err = invalid("its type must be Point")
	default:
		n.geoJSON, n.spherical = true, true
		n.flat, err = readPoint(point.Doc())
	}
	if err != nil {
		return invalid("invalid point provided to geo near query: %s", err)
	}
	return nil
}

// ParseNear compiles an object whose first field is $near, $nearSphere or $geoNear.
func ParseNear(spec rawbson.Doc) (*Near, error) {
	if first := spec.First(); first.Type == rawbson.TypeDocument && !first.Doc().Get("$geometry").Missing() {
		if spec.Len() > 1 {
			return nil, invalid("geo near accepts just one argument when querying for a GeoJSON point: " +
				"put $maxDistance and $minDistance beside $geometry")
		}
		return parseGeometryNear(first.Doc())
	}
	var n *Near
	var err error
	for it := spec.Iter(); err == nil && it.Next(); {
		switch name := string(it.Name); {
		case name == "$near", name == "$geoNear", name == "$nearSphere":
			n, err = NewNear(it.Value, name == "$nearSphere")
		case n != nil && name == "$minDistance":
			n.Min, err = readLimit(it.Element, mongoerr.MinDistanceNotNumber, mongoerr.MinDistanceNegative)
		case n != nil && name == "$maxDistance":
			n.Max, err = readLimit(it.Element, mongoerr.MaxDistanceNotNumber, mongoerr.MaxDistanceNegative)
		case n == nil || name != "$uniqueDocs":
			err = mongoerr.New(mongoerr.NearUnknownArgument, "invalid argument in geo near query: %s", name)
		}
	}
	return n, err
}

func parseGeometryNear(operand rawbson.Doc) (*Near, error) {
	n, err := NewNear(operand.Get("$geometry"), false)
	if err != nil && !mongoerr.Is(err, mongoerr.NearThirdNumberNegative) {
		return nil, err
	}
	if err != nil || !n.geoJSON {
		return nil, invalid("$near requires geojson point in its $geometry")
	}
	for it := operand.Iter(); err == nil && it.Next(); {
		switch string(it.Name) {
		case "$geometry":
		case "$minDistance":
			n.Min, err = readLimit(it.Element, mongoerr.BadValue, mongoerr.BadValue)
		case "$maxDistance":
			n.Max, err = readLimit(it.Element, mongoerr.BadValue, mongoerr.BadValue)
		default:
			err = invalid("invalid argument in geo near query: %s", it.Name)
		}
		if limit, _ := it.AsFloat64(); math.IsInf(limit, 1) {
			err = invalid("%s must be finite", it.Name)
		}
	}
	return n, err
}

func readLimit(e rawbson.Element, notNumber, negative mongoerr.Code) (float64, error) {
	limit, numeric := e.AsFloat64()
	switch {
	case !numeric:
		return 0, mongoerr.New(notNumber, "%s must be a number", e.Name)
	case !(limit >= 0):
		return 0, mongoerr.New(negative, "%s must be non-negative", e.Name)
	}
	return limit, nil
}

// Center returns the point that the search is around, as a legacy pair.
func (n *Near) Center() rawbson.Value {
	return rawbson.ArrayOf(rawbson.Double(n.flat.X), rawbson.Double(n.flat.Y))
}

// Closest returns the geometry at a path of doc that is closest, and its distance. The geometry is missing if there
// is none. The document must be one that an index on the path has accepted.
func (n *Near) Closest(doc rawbson.Doc, path string) (geometry rawbson.Value, distance float64) {
	consider := func(v rawbson.Value) bool {
		d, ok := n.distance(v)
		if ok && (geometry.Missing() || d < distance) {
			geometry, distance = v, d
		}
		return ok
	}
	var room [4]rawbson.Value
	for _, v := range AppendValues(room[:0], doc, path) {
		if !consider(v) && v.Type == rawbson.TypeArray {
			for it := v.Doc().Iter(); it.Next(); {
				consider(it.Value)
			}
		}
	}
	return geometry, distance
}

func (n *Near) distance(v rawbson.Value) (float64, bool) {
	if !n.spherical {
		point, ok := storedPoint(v)
		return flatDistance(n.flat, point), ok
	}
	if n.stored.readStored(v) != nil {
		return 0, false
	}
	return n.inUnits(n.stored.distance(n.center)), true
}

// inUnits converts an angle. For its last bit to be mongod's, it goes by way of metres even to radians.
func (n *Near) inUnits(radians float64) float64 {
	metres := float64(radians * earthRadius)
	if n.geoJSON {
		return metres
	}
	return metres / earthRadius
}
