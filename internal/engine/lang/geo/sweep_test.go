package geo

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/golang/geo/r2"
	"github.com/golang/geo/s2"
)

// isValid is the plain twin of validate. It compares each edge with all others, and each hole with all rings.
func isValid(rings [][]s2.Point) bool {
	p := newPolygon(rings, false)
	touching := make([]int, len(rings))
	for j, f := range p.edges {
		for i, e := range p.edges[:j] {
			if e.a == f.a && p.ring(i) == 0 {
				touching[p.ring(j)]++
			}
			if s2.CrossingSign(e.a, e.b, f.a, f.b) == s2.Cross || e == f || e == (edge{f.b, f.a}) ||
				e.a == f.a && p.ring(i) == p.ring(j) || touching[p.ring(j)] > 1 {
				return false
			}
		}
	}
	alone := func(ring int) *polygon { return newPolygon([][]s2.Point{slices.Clone(rings[ring])}, false) }
	for hole := 1; hole < len(rings); hole++ {
		if !alone(0).contains(alone(hole), nil) {
			return false
		}
		for other := 1; other < hole; other++ {
			if alone(other).overlaps(alone(hole), nil) {
				return false
			}
		}
	}
	return true
}

// The vertices are on a coarse grid, so that many are shared or in a line. Some grids go around a pole.
func TestSweepAgreesWithComparingAllEdges(t *testing.T) {
	random, valid := rand.New(rand.NewPCG(1, 4)), 0
	const rounds = 6000
	for round := range rounds {
		west, south := float64(random.IntN(36)*10-180), float64(random.IntN(3)*40-40)
		polar := round%3 == 0
		ring := func(x, y, radius float64, n int) (vertices []s2.Point) {
			for i := range n {
				sin, cos := math.Sincos(2 * math.Pi * (float64(i) + 1.3*random.Float64()) / float64(n))
				at := r2.Point{X: west + math.Round(x+radius*cos), Y: south + math.Round(y+radius*sin)}
				if polar {
					at = r2.Point{X: math.Atan2(at.Y-south, at.X-west) * 180 / math.Pi,
						Y: 90 - 5*math.Hypot(at.Y-south, at.X-west)}
				}
				vertices = append(vertices, onSphere(r2.Point{X: math.Remainder(at.X, 360), Y: at.Y}))
			}
			return slices.Compact(vertices)
		}
		rings := [][]s2.Point{ring(0, 0, 6, 4+random.IntN(8))}
		for range random.IntN(4) {
			radius := []float64{1.5, 1.5, 2, 3, 9}[random.IntN(5)]
			rings = append(rings, ring(float64(random.IntN(9)-4), float64(random.IntN(9)-4), radius, 3+random.IntN(2)))
		}
		if slices.ContainsFunc(rings, func(r []s2.Point) bool { return len(r) < 3 || r[0] == r[len(r)-1] }) {
			continue
		}
		want := isValid(rings)
		if err := newPolygon(rings, false).validate(nil); (err == nil) != want {
			t.Fatalf("round %d: got %v, want valid: %v", round, err, want)
		}
		if want && len(rings) > 1 {
			valid++
		}
	}
	if valid < rounds/50 {
		t.Errorf("only %d polygons with holes were valid", valid)
	}
}

// Every edge of this star passes close to all others.
func BenchmarkValidateSpikes(b *testing.B) {
	ring := make([]s2.Point, 100_000)
	for i := range ring {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(ring)))
		radius := []float64{0.1, 30}[i%2]
		ring[i] = onSphere(r2.Point{X: radius * cos, Y: radius * sin})
	}
	p := newPolygon([][]s2.Point{ring}, false)
	for b.Loop() {
		if err := p.validate(nil); err != nil {
			b.Fatal(err)
		}
	}
}
