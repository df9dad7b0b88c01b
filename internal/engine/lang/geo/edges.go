package geo

import (
	"math"

	"github.com/golang/geo/r3"
	"github.com/golang/geo/s2"
)

const (
	// slack, in radii of the sphere, is well above the rounding errors of the searches below.
	slack = 1e-13
	// edgesPerLeaf is how many edges share one of the smallest boxes of a tree.
	edgesPerLeaf = 8
)

// An edge is the shorter arc of the great circle from a to b.
type edge struct{ a, b s2.Point }

// bounds returns a box around the arc, which strays from its chord by at most a quarter of the chord's square.
func (e edge) bounds() box {
	return box{e.a.Vector, e.a.Vector}.union(box{e.b.Vector, e.b.Vector}).
		expanded(e.a.Sub(e.b.Vector).Norm2()/4 + slack)
}

// closest returns the point of e that is closest to p.
func (e edge) closest(p s2.Point) s2.Point { return s2.Project(p, e.a, e.b) }

// A box is a part of space whose sides are parallel to the axes.
type box struct{ low, high r3.Vector }

func (b box) union(c box) box {
	return box{
		r3.Vector{X: min(b.low.X, c.low.X), Y: min(b.low.Y, c.low.Y), Z: min(b.low.Z, c.low.Z)},
		r3.Vector{X: max(b.high.X, c.high.X), Y: max(b.high.Y, c.high.Y), Z: max(b.high.Z, c.high.Z)},
	}
}

func (b box) expanded(by float64) box {
	margin := r3.Vector{X: by, Y: by, Z: by}
	return box{b.low.Sub(margin), b.high.Add(margin)}
}

func (b *box) overlaps(c *box) bool {
	return b.low.X <= c.high.X && b.low.Y <= c.high.Y && b.low.Z <= c.high.Z &&
		c.low.X <= b.high.X && c.low.Y <= b.high.Y && c.low.Z <= b.high.Z
}

// straddles reports whether the plane through the origin with the given normal may pass through b.
func (b *box) straddles(normal r3.Vector) bool {
	return math.Abs(normal.Dot(b.low.Add(b.high))) <= normal.Abs().Dot(b.high.Sub(b.low))+slack
}

func (b *box) squaredDistance(p s2.Point) float64 {
	return r3.Vector{
		X: max(b.low.X-p.X, p.X-b.high.X, 0),
		Y: max(b.low.Y-p.Y, p.Y-b.high.Y, 0),
		Z: max(b.low.Z-p.Z, p.Z-b.high.Z, 0),
	}.Norm2()
}

// An edgeTree finds the edges of a line or a polygon that are near a place. It halves the list of edges
// again and again, and keeps a box around each part. A stored shape is read anew for each use, so the tree
// must cost less to build than the shape does to read, which an s2.ShapeIndex does not.
type edgeTree struct {
	edges []edge
	boxes []box // the parts of box n are 2n+1 and 2n+2
}

func newEdgeTree(edges []edge) edgeTree {
	leaves := 1
	for leaves*edgesPerLeaf < len(edges) {
		leaves *= 2
	}
	t := edgeTree{edges, make([]box, 2*leaves-1)}
	t.build(0, 0, len(edges))
	return t
}

func (t *edgeTree) build(node, from, to int) box {
	if to-from > edgesPerLeaf {
		middle := (from + to) / 2
		t.boxes[node] = t.build(2*node+1, from, middle).union(t.build(2*node+2, middle, to))
		return t.boxes[node]
	}
	t.boxes[node] = t.edges[from].bounds()
	for _, e := range t.edges[from+1 : to] {
		t.boxes[node] = t.boxes[node].union(e.bounds())
	}
	return t.boxes[node]
}

// search reports whether found holds for the number of any edge. It looks only in the boxes that enter accepts.
func (t *edgeTree) search(enter func(*box) bool, found func(i int) bool) bool {
	return t.searchPart(0, 0, len(t.edges), enter, found)
}

func (t *edgeTree) searchPart(node, from, to int, enter func(*box) bool, found func(i int) bool) bool {
	if !enter(&t.boxes[node]) {
		return false
	}
	if to-from > edgesPerLeaf {
		middle := (from + to) / 2
		return t.searchPart(2*node+1, from, middle, enter, found) || t.searchPart(2*node+2, middle, to, enter, found)
	}
	for i := from; i < to; i++ {
		if found(i) {
			return true
		}
	}
	return false
}

// meets reports whether found holds for any edge that crosses e, or else shares a vertex with it.
func (t *edgeTree) meets(e edge, found func(i int, crosses bool) bool) bool {
	bounds := e.bounds()
	if !t.boxes[0].overlaps(&bounds) {
		return false
	}
	normal, crosser := e.a.Cross(e.b.Vector), s2.NewEdgeCrosser(e.a, e.b)
	enter := func(b *box) bool { return b.overlaps(&bounds) && b.straddles(normal) }
	return t.search(enter, func(i int) bool {
		sign := crosser.CrossingSign(t.edges[i].a, t.edges[i].b)
		return sign != s2.DoNotCross && found(i, sign == s2.Cross)
	})
}

// near reports whether found holds for any edge within a straight distance of p.
func (t *edgeTree) near(p s2.Point, distance float64, found func(edge) bool) bool {
	limit := distance * distance
	return t.search(func(b *box) bool { return b.squaredDistance(p) <= limit }, func(i int) bool {
		e := t.edges[i]
		normal := e.a.Cross(e.b.Vector)
		if height := math.Abs(normal.Dot(p.Vector)) - slack; height > 0 && height*height > limit*normal.Norm2() {
			return false // Its whole great circle is too far.
		}
		return e.closest(p).Sub(p.Vector).Norm2() <= limit && found(e)
	})
}

func anyEdge(edge) bool { return true }

// touches reports whether an edge passes through the leaf cell of p, a square of about a centimetre.
// That is how near a point must be for mongod to take it to lie on a line.
func (t *edgeTree) touches(p s2.Point) bool {
	return t.near(p, 2*cellRadius(s2.MaxLevel), func(e edge) bool {
		return (&s2.Polyline{e.a, e.b}).IntersectsCell(s2.CellFromPoint(p))
	})
}

// closest returns the point of any edge that is closest to p.
func (t *edgeTree) closest(p s2.Point) s2.Point {
	best, least := t.edges[0].a, math.Inf(1)
	t.search(func(b *box) bool { return b.squaredDistance(p) <= least }, func(i int) bool {
		candidate := t.edges[i].closest(p)
		if d := candidate.Sub(p.Vector).Norm2(); d < least {
			best, least = candidate, d
		}
		return false
	})
	return best
}
