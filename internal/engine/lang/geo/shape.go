// Package geo reads GeoJSON and legacy coordinate pairs, and answers MongoDB's geospatial operators about them.
//
// A [Predicate] is a $geoWithin or $geoIntersects, and a [Near] is a $near or $nearSphere. A [Grid] divides
// the sphere or the plane into the cells that are the keys of an index. What is valid, and what happens on a
// boundary, is as on mongod.
package geo

import (
	"math"
	"slices"

	"github.com/golang/geo/s2"

	"github.com/dozen/dozen/internal/engine/interrupt"
)

// A shape is any geometry on the sphere, as the parts that it consists of.
// If the command is interrupted, its methods soon return, with any answer.
type shape struct {
	points   []s2.Point
	lines    []*edgeTree
	polygons []*polygon
	wound    bool // it is a big polygon: its winding says which side is in
	multiple bool // its type is one that can have several parts
}

func (s *shape) reset() { *s = shape{points: s.points[:0]} }

func (s *shape) isPoint() bool { return len(s.points) == 1 && !s.multiple }

// validate makes the checks that reading leaves out because they are slow.
func (s *shape) validate(check *interrupt.Checker) error {
	for _, p := range s.polygons {
		if err := p.validate(check); err != nil {
			return err
		}
	}
	return nil
}

// contains reports whether each part of inner is in one polygon of s.
func (s *shape) contains(inner *shape, check *interrupt.Checker) bool {
	inOne := func(holds func(*polygon) bool) bool {
		return check.CheckAfter(len(s.polygons)) == nil && slices.ContainsFunc(s.polygons, holds)
	}
	return every(inner.points, func(x s2.Point) bool {
		return inOne(func(p *polygon) bool { return p.covers(x) })
	}) && every(inner.lines, func(line *edgeTree) bool {
		return inOne(func(p *polygon) bool { return !p.hasStretch(line, false, check) })
	}) && every(inner.polygons, func(q *polygon) bool {
		return inOne(func(p *polygon) bool { return p.contains(q, check) })
	})
}

// intersects reports whether any part of s meets any part of other.
func (s *shape) intersects(other *shape, check *interrupt.Checker) bool {
	stopped := func() bool { return check.CheckAfter(len(s.points)+len(s.lines)+len(s.polygons)) != nil }
	return slices.ContainsFunc(other.points, func(x s2.Point) bool { return stopped() || s.meetsPoint(x) }) ||
		slices.ContainsFunc(other.lines, func(l *edgeTree) bool { return stopped() || s.meetsLine(l, check) }) ||
		slices.ContainsFunc(other.polygons, func(q *polygon) bool { return stopped() || s.meetsPolygon(q, check) })
}

func (s *shape) meetsPoint(x s2.Point) bool {
	return slices.ContainsFunc(s.points, func(y s2.Point) bool { return sameLeaf(x, y) }) ||
		slices.ContainsFunc(s.lines, func(line *edgeTree) bool { return line.touches(x) }) ||
		slices.ContainsFunc(s.polygons, func(p *polygon) bool { return p.meetsPoint(x) })
}

func (s *shape) meetsLine(line *edgeTree, check *interrupt.Checker) bool {
	crosses := func(other *edgeTree) bool {
		return other.boxes[0].overlaps(&line.boxes[0]) && slices.ContainsFunc(line.edges, func(e edge) bool {
			return check.Check() != nil || other.meets(e, func(int, bool) bool { return true })
		})
	}
	return slices.ContainsFunc(s.points, line.touches) || slices.ContainsFunc(s.lines, crosses) ||
		slices.ContainsFunc(s.polygons, func(p *polygon) bool { return p.hasStretch(line, true, check) })
}

func (s *shape) meetsPolygon(q *polygon, check *interrupt.Checker) bool {
	return slices.ContainsFunc(s.points, q.meetsPoint) ||
		slices.ContainsFunc(s.lines, func(line *edgeTree) bool { return q.hasStretch(line, true, check) }) ||
		slices.ContainsFunc(s.polygons, func(p *polygon) bool { return p.overlaps(q, check) })
}

func sameLeaf(a, b s2.Point) bool {
	return a.Sub(b.Vector).Norm() <= 2*cellRadius(s2.MaxLevel) && leafOf(a) == leafOf(b)
}

func leafOf(p s2.Point) s2.CellID { return s2.CellFromPoint(p).ID() }

// reaches reports whether any point of s is within a straight distance of x.
func (s *shape) reaches(x s2.Point, distance float64) bool {
	return slices.ContainsFunc(s.points, func(y s2.Point) bool { return x.Sub(y.Vector).Norm() <= distance }) ||
		slices.ContainsFunc(s.lines, func(line *edgeTree) bool { return line.near(x, distance, anyEdge) }) ||
		slices.ContainsFunc(s.polygons, func(p *polygon) bool { return p.near(x, distance, anyEdge) || p.holds(x) })
}

// distance returns the angle from x to the closest point of s.
func (s *shape) distance(x s2.Point) float64 {
	least := s.distanceToExtents(x)
	for _, point := range s.points {
		least = min(least, angle(x, point))
	}
	return least
}

// distanceToExtents is like distance, for the lines and polygons alone. Without any, it is infinite.
func (s *shape) distanceToExtents(x s2.Point) float64 {
	least := math.Inf(1)
	for _, line := range s.lines {
		least = min(least, angle(x, line.closest(x)))
	}
	for _, p := range s.polygons {
		if p.holds(x) {
			return 0
		}
		least = min(least, angle(x, p.closest(x)))
	}
	return least
}
