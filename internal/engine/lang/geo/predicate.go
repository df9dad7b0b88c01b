package geo

import (
	"math"

	"github.com/golang/geo/s1"
	"github.com/golang/geo/s2"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
)

// A Predicate is a compiled $geoWithin or $geoIntersects, for one goroutine at a time.
type Predicate struct {
	within bool

	// One of these three is the operand.
	flat     flatRegion
	disc     *s2.Cap
	geometry *shape

	check  *interrupt.Checker
	stored shape // scratch
}

// ParsePredicate compiles {$geoWithin: ...}, {$within: ...} or {$geoIntersects: ...}. The checker may be nil.
func ParsePredicate(spec rawbson.Doc, check *interrupt.Checker) (*Predicate, error) {
	operator := spec.First()
	switch {
	case spec.Len() > 1:
		return nil, invalid("can't parse extra field: a geo operator must be alone in its object")
	case operator.Type != rawbson.TypeDocument:
		return nil, invalid("geometry must be an object")
	case operator.Doc().IsEmpty():
		return nil, invalid("geo query doesn't have any geometry")
	case operator.Doc().Len() > 1:
		return nil, invalid("geo query doesn't accept multiple shapes")
	}
	p := &Predicate{within: string(operator.Name) != "$geoIntersects", check: check}
	if err := p.readOperand(operator.Doc().First()); err != nil {
		return nil, err
	}
	switch {
	case p.within && p.geometry != nil && len(p.geometry.polygons) == 0:
		return nil, invalid("$within not supported with provided geometry: it has no polygon")
	case !p.within && p.flat != nil:
		return nil, invalid("$geoIntersects not supported with provided geometry: it takes a $geometry")
	}
	return p, nil
}

func (p *Predicate) readOperand(e rawbson.Element) (err error) {
	if !e.IsContainer() {
		return invalid("unknown geo specifier: %s: %s", e.Name, e.Value)
	}
	switch string(e.Name) {
	case "$box":
		p.flat, err = readBox(e.Doc())
	case "$center":
		p.flat, err = readCircle(e.Doc())
	case "$polygon":
		p.flat, err = readFlatPolygon(e.Doc())
	case "$centerSphere":
		p.disc, err = readDisc(e.Doc())
	case "$geometry":
		p.geometry = new(shape)
		if isPair(e.Value) {
			return p.geometry.addPair(e.Value, false)
		}
		if err := p.geometry.addGeoJSON(e.Value); err != nil {
			return err
		}
		return p.geometry.validate(p.check)
	default:
		return invalid("unknown geo specifier: %s", e.Name)
	}
	return err
}

func readDisc(operand rawbson.Doc) (*s2.Cap, error) {
	c, err := readCircle(operand)
	if err != nil {
		return nil, err
	}
	if !isLngLat(c.center) {
		return nil, invalid("Longitude/latitude is out of bounds, lng: %g lat: %g", c.center.X, c.center.Y)
	}
	disc := s2.CapFromCenterAngle(onSphere(c.center), s1.Angle(min(c.radius, math.Pi)))
	return &disc, nil
}

// Match reports whether v is a valid geometry that meets the predicate. It fails only if it is interrupted.
func (p *Predicate) Match(v rawbson.Value) (bool, error) {
	if !v.IsContainer() {
		return false, nil
	}
	if p.flat != nil {
		point, ok := storedPoint(v)
		return ok && p.flat.holds(point), nil
	}
	matches := p.stored.readStored(v) == nil && p.relates(&p.stored) && p.stored.validate(p.check) == nil
	if p.stored.isPoint() {
		return matches, p.check.Check()
	}
	return matches, p.check.CheckNow()
}

func (p *Predicate) relates(s *shape) bool {
	switch {
	case p.disc != nil:
		return p.within && discContains(p.disc, s) // On mongod, nothing intersects a $centerSphere.
	case p.within:
		return p.geometry.contains(s, p.check)
	}
	return p.geometry.intersects(s, p.check)
}

func discContains(disc *s2.Cap, s *shape) bool {
	holds := func(x s2.Point) bool { return disc.ContainsPoint(x) || disc.IntersectsCell(s2.CellFromPoint(x)) }
	if !every(s.points, holds) {
		return false
	}
	if s.isPoint() {
		return true
	}
	antipode := s2.Point{Vector: disc.Center().Mul(-1)}
	return s.distanceToExtents(antipode) >= math.Pi-disc.Radius().Radians()
}

// reaches reports whether the operand, which is on the sphere, has a point within a straight distance of x.
func (p *Predicate) reaches(x s2.Point, distance float64) bool {
	if p.disc == nil {
		return p.geometry.reaches(x, distance)
	}
	return x.Sub(p.disc.Center().Vector).Norm() <= math.Sqrt(2*p.disc.Height())+distance
}
