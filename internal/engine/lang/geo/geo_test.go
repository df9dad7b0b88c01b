package geo

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang/geo/r2"
	"github.com/golang/geo/s2"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

func value(text string) rawbson.Value { return awkward.Doc(`{"v":` + text + `}`).First().Value }

// TestKeysNeverChange holds keys that stores have on disk. If a new golang/geo changes one, it cannot be used.
func TestKeysNeverChange(t *testing.T) {
	sphere, plane := Sphere{Finest: 16}, Plane{Min: -180, Max: 180, Bits: 26}
	for _, c := range []struct {
		grid     Grid
		geometry string
		want     []uint64
	}{
		{sphere, `[1,1]`, []uint64{1153277837650709461}}, // These four are also mongod's.
		{sphere, `[1,1.000001]`, []uint64{1153277837650709287}},
		{plane, `[1,1]`, []uint64{0xC000CF3C00CF3000}},
		{plane, `[180,-180]`, []uint64{0xAAAAAAAAAAAAA000}},
		{sphere, `{"type":"LineString","coordinates":[[10,20],[11,20]]}`, []uint64{
			0x11785 << 44, 0x11787 << 44, 0x11789 << 44, 0x1178f << 44,
			0x11825 << 44, 0x11827 << 44, 0x11829 << 44, 0x1182f << 44,
		}},
		{sphere, `{"type":"Polygon","coordinates":[[[179,60],[-179,60],[180,61],[179,60]]]}`, []uint64{
			0x57604 << 44, 0x57614 << 44, 0x5761c << 44, 0x57624 << 44,
			0x59d8c << 44, 0x59dec << 44, 0x59df4 << 44, 0x59dfc << 44,
		}},
	} {
		if got, _, err := c.grid.AppendKeys(nil, value(c.geometry), nil); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("keys of %s = %#v, %v; want %#v", c.geometry, got, err, c.want)
		}
	}
}

func TestSincosIsWithinTheLastBitOfPackageMath(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		x := (2*random.Float64() - 1) * math.Pi
		sin, cos := sincos(x)
		if math.Abs(sin.hi-math.Sin(x)) > 3e-16 || math.Abs(cos.hi-math.Cos(x)) > 3e-16 {
			t.Fatalf("sincos(%v) = %v, %v", x, sin, cos)
		}
		if off := sin.mul(sin).add(cos.mul(cos)).add(wide{hi: -1}).hi; math.Abs(off) > 1e-18 {
			t.Fatalf("the squares of sincos(%v) miss 1 by %v", x, off)
		}
	}
}

// star returns a ring of n vertices that turns left around a place.
func star(random *rand.Rand, n int, at r2.Point, radius float64) []s2.Point {
	ring := make([]s2.Point, n)
	for i := range ring {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(n))
		r := radius * (1 + random.Float64()) / 2
		ring[i] = onSphere(r2.Point{X: at.X + r*cos, Y: at.Y + r*sin})
	}
	return ring
}

// TestPolygonsAgreeWithS2 compares the searches of the edge tree with the library's own loops.
func TestPolygonsAgreeWithS2(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	somewhere := func() r2.Point { return r2.Point{X: 40 * random.Float64(), Y: 40 * random.Float64()} }
	for round := range 300 {
		a, b := star(random, 4+random.IntN(200), somewhere(), 25), star(random, 4+random.IntN(40), somewhere(), 6)
		loopA, loopB := s2.LoopFromPoints(a), s2.LoopFromPoints(b)
		p, q := newPolygon([][]s2.Point{a}, false), newPolygon([][]s2.Point{b}, false)
		if p.contains(q, nil) != loopA.Contains(loopB) || p.overlaps(q, nil) != loopA.Intersects(loopB) {
			t.Fatalf("round %d: contains %v, overlaps %v", round, p.contains(q, nil), p.overlaps(q, nil))
		}
		for _, x := range slices.Concat(b, a[:4]) {
			if p.holds(x) != loopA.ContainsPoint(x) {
				t.Fatalf("round %d: holds(%s) = %v", round, place(x), p.holds(x))
			}
		}
		outline := s2.Polyline(append(a, a[0]))
		if want, _ := outline.Project(b[0]); !p.closest(b[0]).ApproxEqual(want) {
			t.Fatalf("round %d: closest = %s, want %s", round, place(p.closest(b[0])), place(want))
		}
	}
}

func TestValidationCanBeInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var check interrupt.Checker
	check.Reset(ctx, time.Time{})
	p := newPolygon([][]s2.Point{star(rand.New(rand.NewPCG(1, 3)), 5000, r2.Point{}, 1)}, false)
	if err := p.validate(nil); err != nil {
		t.Fatal(err)
	}
	if p.validate(&check) == nil {
		t.Error("it ran to its end")
	}
}

func TestMakingKeysCanBeInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var check interrupt.Checker
	check.Reset(ctx, time.Time{})
	for kind, part := range map[string]string{"Polygon": `[[[0,0],[1,0],[1,1],[0,0]]]`, "LineString": `[[0,0],[1,1]]`} {
		many := value(`{"type":"Multi` + kind + `","coordinates":[` + strings.Repeat(part+",", 200) + part + `]}`)
		if _, _, err := (Sphere{}).AppendKeys(nil, many, &check); !mongoerr.Is(err, mongoerr.Interrupted) {
			t.Errorf("%s: got %v", kind, err)
		}
	}
}

// FuzzGeometry checks that any operand and any stored value are safe, and that an index finds what matches.
func FuzzGeometry(f *testing.F) {
	const square = `{"type":"Polygon","coordinates":[[[0,0],[5,0],[5,5],[0,5],[0,0]],[[1,1],[2,1],[2,2],[1,1]]]}`
	for _, operand := range []string{
		`{"$geoWithin":{"$geometry":` + square + `}}`, `{"$geoIntersects":{"$geometry":` + square + `}}`,
		`{"$within":{"$centerSphere":[[1,1],0.5]}}`, `{"$within":{"$polygon":[[0,0],[9,0],[0,9]]}}`,
		`{"$nearSphere":[1,2],"$maxDistance":1}`, `{"$near":{"$geometry":{"type":"Point","coordinates":[1,2]}}}`,
	} {
		for _, stored := range []string{`[3,3]`, square, `{"type":"MultiLineString","coordinates":[[[3,3],[4,4]]]}`} {
			f.Add([]byte(awkward.Doc(operand)), []byte(awkward.Doc(`{"l":`+stored+`}`)))
		}
	}
	f.Fuzz(func(t *testing.T, operand, doc []byte) {
		if rawbson.Validate(operand, rawbson.MaxDepth) != nil || rawbson.Validate(doc, rawbson.MaxDepth) != nil {
			return
		}
		if near, err := ParseNear(operand); err == nil && near != nil {
			near.Closest(doc, "l")
		}
		stored := rawbson.Doc(doc).Get("l")
		p, err := ParsePredicate(operand, nil)
		if err != nil {
			return
		}
		matches, _ := p.Match(stored)
		for _, grid := range []Grid{Sphere{Finest: 16}, Plane{Min: -180, Max: 180, Bits: 26}} {
			keys, _, err := grid.AppendKeys(nil, stored, nil)
			selects := grid.Selector(p)
			if matches && err == nil && selects != nil &&
				!slices.ContainsFunc(keys, func(key uint64) bool { return selects(grid.CellOf(key)) }) {
				t.Errorf("%T misses %s for %s", grid, stored, rawbson.Doc(operand))
			}
		}
	})
}
