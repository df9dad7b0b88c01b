package geo

import (
	"slices"
	"sort"

	"github.com/golang/geo/s2"

	"github.com/dozen/dozen/internal/engine/interrupt"
)

// A polygon is what lies on the left of all its edges. Its first ring is the outer one, and the others are holes.
// s2.Polygon would not find the crossings that make one invalid, nor tell whether it holds a line.
type polygon struct {
	edgeTree
	starts []int // the first edge of each ring
}

// newPolygon takes rings of at least three vertices, without the repeated last one. It may reverse them.
// Each stands for the smaller of the two areas that it borders or, if wound is set, for that on its left.
func newPolygon(rings [][]s2.Point, wound bool) *polygon {
	p, total := new(polygon), 0
	for _, ring := range rings {
		total += len(ring)
	}
	edges := make([]edge, 0, total)
	for n, ring := range rings {
		if isHole := n > 0; !wound && turnsLeft(ring) == isHole {
			slices.Reverse(ring)
		}
		p.starts = append(p.starts, len(edges))
		for i, vertex := range ring {
			edges = append(edges, edge{vertex, ring[(i+1)%len(ring)]})
		}
	}
	p.edgeTree = newEdgeTree(edges)
	return p
}

// turnsLeft reports whether at most half of the sphere is on the left of a ring.
func turnsLeft(ring []s2.Point) bool {
	total := 0.0
	for i := range ring {
		total += s2.TurnAngle(ring[i], ring[(i+1)%len(ring)], ring[(i+2)%len(ring)]).Radians()
	}
	return total >= -slack
}

// ring returns the number of the ring that an edge belongs to.
func (p *polygon) ring(edge int) int { return sort.SearchInts(p.starts, edge+1) - 1 }

// next returns the edge that follows another in its ring.
func (p *polygon) next(edge int) int {
	ring := p.ring(edge)
	if edge+1 == len(p.edges) || p.ring(edge+1) != ring {
		return p.starts[ring]
	}
	return edge + 1
}

// holds reports whether x is inside p. Of polygons that share an edge or a vertex, just one holds each point there.
// It counts the edges between x and the first vertices.
func (p *polygon) holds(x s2.Point) bool {
	from := p.edges[0].b
	inside := s2.AngleContainsVertex(p.edges[0].a, from, p.edges[1].b) != p.holeHolds(from)
	if from.Dot(x.Vector) < -0.9 { // No one edge leads to the antipode.
		halfway := s2.Ortho(from)
		inside, from = inside != p.parts(edge{from, halfway}), halfway
	}
	return inside != p.parts(edge{from, x})
}

// covers reports whether x is inside p or on its boundary.
func (p *polygon) covers(x s2.Point) bool { return p.holds(x) || p.borders(x) && p.overlapsLeaf(x) }

// meetsPoint reports whether p overlaps the leaf cell of x, which is when they intersect for mongod.
// It differs from covers for a vertex on the side of a cell, as at longitude 0.
func (p *polygon) meetsPoint(x s2.Point) bool {
	if p.borders(x) {
		return p.overlapsLeaf(x)
	}
	return p.holds(x)
}

// borders reports whether an edge of p may pass through the leaf cell of x.
func (p *polygon) borders(x s2.Point) bool { return p.near(x, 2*cellRadius(s2.MaxLevel), anyEdge) }

func (p *polygon) overlapsLeaf(x s2.Point) bool {
	leaf := s2.CellFromPoint(x)
	corners := []s2.Point{leaf.Vertex(0), leaf.Vertex(1), leaf.Vertex(2), leaf.Vertex(3)}
	return p.overlaps(newPolygon([][]s2.Point{corners}, true), nil)
}

// parts reports whether the boundary has the ends of way on different sides.
func (p *polygon) parts(way edge) bool {
	odd := false
	p.meets(way, func(i int, crosses bool) bool {
		e := p.edges[i]
		if crosses || s2.VertexCrossing(way.a, way.b, e.a, e.b) {
			odd = !odd
		}
		return false
	})
	return odd
}

// holeHolds reports whether a vertex of the outer ring is also that of a hole which holds it.
func (p *polygon) holeHolds(vertex s2.Point) bool {
	if len(p.starts) == 1 {
		return false
	}
	held := false
	p.search(func(b *box) bool { return b.squaredDistance(vertex) == 0 }, func(i int) bool {
		if e := p.edges[i]; e.b == vertex && i >= p.starts[1] {
			held = held != s2.AngleContainsVertex(p.edges[p.next(i)].b, vertex, e.a)
		}
		return false
	})
	return held
}

// A wedge is the corner of a polygon at a vertex: what is on the left of the way from before to after.
type wedge struct{ before, after s2.Point }

func (p *polygon) wedge(edge int) wedge { return wedge{p.edges[edge].a, p.edges[p.next(edge)].b} }

// A contact is how the boundaries of two polygons meet.
type contact struct {
	crosses bool
	corners map[s2.Point][2][]wedge // of each polygon at each shared vertex; several if its rings touch there
	touched [2][]bool               // for each polygon, which of its rings have a shared vertex
}

func contactOf(p, q *polygon, check *interrupt.Checker) contact {
	c := contact{touched: [2][]bool{make([]bool, len(p.starts)), make([]bool, len(q.starts))}}
	if !p.boxes[0].overlaps(&q.boxes[0]) {
		return c
	}
	for j := 0; j < len(q.edges) && !c.crosses && check.Check() == nil; j++ {
		c.crosses = p.meets(q.edges[j], func(i int, crosses bool) bool {
			if p.edges[i].b == q.edges[j].b {
				c.addCorner(0, p, i)
				c.addCorner(1, q, j)
			}
			return crosses
		})
	}
	return c
}

func (c *contact) addCorner(side int, p *polygon, edge int) {
	if c.corners == nil {
		c.corners = map[s2.Point][2][]wedge{}
	}
	corners := c.corners[p.edges[edge].b]
	corners[side] = append(corners[side], p.wedge(edge))
	c.corners[p.edges[edge].b] = corners
	c.touched[side][p.ring(edge)] = true
}

// anyRing reports whether a ring of p that has not touched q is inside q, or else outside it.
func (p *polygon) anyRing(touched []bool, q *polygon, inside bool) bool {
	for ring, start := range p.starts {
		if !touched[ring] && q.holds(p.edges[start].a) == inside {
			return true
		}
	}
	return false
}

// contains reports whether all of q is in p.
func (p *polygon) contains(q *polygon, check *interrupt.Checker) bool {
	c := contactOf(p, q, check)
	for vertex, corners := range c.corners {
		for _, outer := range corners[0] {
			if !slices.ContainsFunc(corners[1], func(inner wedge) bool {
				return s2.WedgeContains(outer.before, vertex, outer.after, inner.before, inner.after)
			}) {
				return false
			}
		}
	}
	return !c.crosses && !q.anyRing(c.touched[1], p, false) && !p.anyRing(c.touched[0], q, true)
}

// overlaps reports whether p and q share an area. To share an edge or a vertex is not enough.
func (p *polygon) overlaps(q *polygon, check *interrupt.Checker) bool {
	c := contactOf(p, q, check)
	for vertex, corners := range c.corners {
		if every(corners[0], func(a wedge) bool {
			return every(corners[1], func(b wedge) bool {
				return s2.WedgeIntersects(a.before, vertex, a.after, b.before, b.after)
			})
		}) {
			return true
		}
	}
	return c.crosses || q.anyRing(c.touched[1], p, true) || p.anyRing(c.touched[0], q, true)
}

// shortestStretch, in radii, is the length below which a part of a line counts for nothing.
const shortestStretch = 1e-13

// hasStretch reports whether some stretch of a line is inside p, or else outside it.
func (p *polygon) hasStretch(line *edgeTree, wantInside bool, check *interrupt.Checker) bool {
	inside := p.holds(line.edges[0].a)
	var cuts []float64
	for _, e := range line.edges {
		if check.Check() != nil {
			return false
		}
		cuts = p.appendCuts(cuts[:0], e)
		slices.Sort(cuts)
		from := 0.0
		for _, to := range cuts {
			if inside == wantInside && to-from > shortestStretch {
				return true
			}
			inside, from = !inside, to
		}
		if inside == wantInside && (len(cuts) == 0 || e.b.Sub(e.a.Vector).Norm()-from > shortestStretch) {
			return true
		}
	}
	return false
}

// appendCuts appends how far from its start e enters or leaves p, each time that it does.
func (p *polygon) appendCuts(cuts []float64, e edge) []float64 {
	p.meets(e, func(i int, crosses bool) bool {
		at, side := e.b, p.edges[i]
		switch {
		case crosses:
			at = s2.Intersection(e.a, e.b, side.a, side.b)
		case !s2.VertexCrossing(e.a, e.b, side.a, side.b):
			return false
		case e.a == side.a || e.a == side.b:
			at = e.a
		}
		cuts = append(cuts, at.Sub(e.a.Vector).Norm())
		return false
	})
	return cuts
}

func every[T any](items []T, ok func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !ok(item) })
}
