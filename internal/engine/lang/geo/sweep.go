package geo

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/golang/geo/s2"

	"github.com/dozen/dozen/internal/engine/interrupt"
)

// A face is the kind of area that lies on one side of an edge.
type face uint8

const (
	unknownFace face = iota
	interior
	exterior
	inHole
)

// An arc is an edge of a polygon, in the direction in which the sweep passes over it.
// While the sweep does, it is also a node of a treap, in order of distance from the pole.
type arc struct {
	edge
	ring      int
	near, far face // on the side of the pole, and on the other
	wraps     bool // it crosses the meridian at which the sweep starts

	nearer, farther *arc
	priority        uint32
}

// A corner is a vertex of a ring, with its two edges.
type corner struct {
	at   s2.Point
	half int // of the turn
	arcs [2]*arc
}

// A sweep validates a polygon of n edges in n log n steps, whatever its form. It turns a meridian once around a
// pole. Two edges that cross are neighbours on the meridian at some time before, so only neighbours are compared.
// Its predicates are exact and never find three points in a line, so there are no special cases.
type sweep struct {
	pole, start s2.Point
	active      *arc  // the edges on the meridian
	poleFace    face  // as the edges that are nearest to the pole have it
	misplaced   bool  // two edges disagree on the area between them
	touching    []int // how many vertices each ring shares with the outer one
	starting    []*arc
}

// validate returns an error if rings cross or share an edge, or if a hole is not in the outer ring alone.
func (p *polygon) validate(check *interrupt.Checker) error {
	s := sweep{pole: s2.OriginPoint(), start: s2.Ortho(s2.OriginPoint()), touching: make([]int, len(p.starts))}
	corners := s.cornersOf(p)
	if err := interrupt.Sort(check, corners, s.compare); err != nil {
		return err
	}
	if err := s.turn(corners, true, check); err != nil {
		return err
	}
	s.poleFace, s.misplaced = unknownFace, false // Not all edges were there.
	s.matchAll(nil, s.active)
	if err := s.turn(corners, false, check); err != nil || !s.misplaced {
		return err
	}
	return invalid("Each loop after the first must be a hole in the first loop, and not in another hole")
}

func (s *sweep) cornersOf(p *polygon) []corner {
	corners, arcs := make([]corner, len(p.edges)), make([]arc, len(p.edges))
	for i, e := range p.edges {
		corners[i].at = e.a
		if s2.RobustSign(s.pole, s.start, e.a) != s2.CounterClockwise {
			corners[i].half = 1
		}
	}
	for i, e := range p.edges {
		a, from, to := &arcs[i], &corners[i], &corners[p.next(i)]
		from.arcs[0], to.arcs[1] = a, a
		*a = arc{edge: e, ring: p.ring(i), near: interior, far: exterior, priority: rand.Uint32()}
		if a.ring > 0 {
			a.far = inHole
		}
		if s2.RobustSign(s.pole, e.a, e.b) != s2.CounterClockwise {
			a.a, a.b, a.near, a.far = a.b, a.a, a.far, a.near
			from, to = to, from
		}
		a.wraps = from.half > to.half
	}
	return corners
}

// compare orders corners as the meridian meets them, and those at one vertex by ring.
func (s *sweep) compare(c, d corner) int {
	switch {
	case c.at == d.at:
		return cmp.Compare(c.arcs[0].ring, d.arcs[0].ring)
	case c.half != d.half:
		return cmp.Compare(c.half, d.half)
	}
	return -int(s2.RobustSign(s.pole, c.at, d.at))
}

// turn takes the meridian past all corners. A first turn only picks up the edges that are on it at the start.
func (s *sweep) turn(corners []corner, first bool, check *interrupt.Checker) error {
	for len(corners) > 0 {
		n := 1
		for n < len(corners) && corners[n].at == corners[0].at {
			n++
		}
		var err error
		s.findStarting(corners[:n], first)
		if first {
			err = s.checkVertex(corners[:n])
		}
		if err == nil && (!first || len(s.starting) > 0) {
			err = s.pass(corners[0].at)
		}
		if err := cmp.Or(err, check.Check()); err != nil {
			return err
		}
		corners = corners[n:]
	}
	return nil
}

// checkVertex judges the corners at one vertex.
func (s *sweep) checkVertex(corners []corner) error {
	for i := 1; i < len(corners); i++ {
		ring := corners[i].arcs[0].ring
		if ring == corners[i-1].arcs[0].ring {
			return invalid("Loop is not valid: loop %d has duplicate vertices at %s", ring, place(corners[i].at))
		}
		if corners[0].arcs[0].ring == 0 {
			s.touching[ring]++
		}
		if s.touching[ring] > 1 {
			return invalid("Loop %d shares more than one vertex with the exterior loop", ring)
		}
	}
	return nil
}

// findStarting lists the edges that start at one vertex, from the nearest to the farthest.
func (s *sweep) findStarting(corners []corner, onlyWrapping bool) {
	s.starting = s.starting[:0]
	for _, c := range corners {
		for _, a := range c.arcs {
			if a.a == c.at && (a.wraps || !onlyWrapping) {
				s.starting = append(s.starting, a)
			}
		}
	}
	slices.SortFunc(s.starting, func(a, b *arc) int { return int(s2.RobustSign(a.a, a.b, b.b)) })
}

// pass replaces the edges that end at a vertex by those that start there.
func (s *sweep) pass(vertex s2.Point) error {
	nearer, rest := s.active.split(func(a *arc) bool { return s2.RobustSign(a.a, a.b, vertex) == s2.Clockwise })
	_, farther := rest.split(func(a *arc) bool { return a.b == vertex })
	previous := nearer.last()
	for _, a := range s.starting {
		if err := s.checkNeighbours(previous, a); err != nil {
			return err
		}
		a.nearer, a.farther = nil, nil
		nearer, previous = nearer.join(a), a
	}
	next := farther.first()
	s.active = nearer.join(farther)
	return s.checkNeighbours(previous, next)
}

// checkNeighbours judges two edges that follow each other on the meridian. Either may be nil.
func (s *sweep) checkNeighbours(a, b *arc) error {
	if b == nil {
		return nil
	}
	s.match(a, b)
	if a == nil {
		return nil
	}
	low, high := min(a.ring, b.ring), max(a.ring, b.ring)
	switch {
	case a.edge == b.edge:
		return invalid("Polygon isn't valid: loops %d and %d share an edge at %s", low, high, place(a.a))
	case s2.CrossingSign(a.a, a.b, b.a, b.b) != s2.Cross:
		return nil
	case low == high:
		return invalid("Loop is not valid: two edges of loop %d cross, near %s", low, place(a.a))
	}
	return invalid("Polygon isn't valid: loops %d and %d cross, near %s", low, high, place(a.a))
}

// match notes whether b agrees with the edge before it, or else with the pole, on the area between them.
func (s *sweep) match(a, b *arc) {
	if a != nil {
		s.misplaced = s.misplaced || a.far != b.near
		return
	}
	s.poleFace = cmp.Or(s.poleFace, b.near)
	s.misplaced = s.misplaced || s.poleFace != b.near
}

// matchAll matches the edges of a treap, which follow previous, and returns the last of them all.
func (s *sweep) matchAll(previous, treap *arc) *arc {
	if treap == nil {
		return previous
	}
	s.match(s.matchAll(previous, treap.nearer), treap)
	return s.matchAll(treap, treap.farther)
}

// split divides the treap a into its first edges, for which isNearer holds, and the rest.
func (a *arc) split(isNearer func(*arc) bool) (nearer, farther *arc) {
	switch {
	case a == nil:
		return nil, nil
	case isNearer(a):
		a.farther, farther = a.farther.split(isNearer)
		return a, farther
	}
	nearer, a.nearer = a.nearer.split(isNearer)
	return nearer, a
}

// join returns a treap of the edges of a and then those of b.
func (a *arc) join(b *arc) *arc {
	switch {
	case a == nil || b == nil:
		return cmp.Or(a, b)
	case a.priority > b.priority:
		a.farther = a.farther.join(b)
		return a
	}
	b.nearer = a.join(b.nearer)
	return b
}

func (a *arc) first() *arc {
	for a != nil && a.nearer != nil {
		a = a.nearer
	}
	return a
}

func (a *arc) last() *arc {
	for a != nil && a.farther != nil {
		a = a.farther
	}
	return a
}
