package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/golang/geo/r2"
	"github.com/golang/geo/s2"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

const (
	basePlaces = 100_000
	plotSize   = 0.005 // degrees along each side of a stored polygon
)

// geoWorkloads use places that are spread over two degrees each way. Their answers are checked by brute force.
func geoWorkloads() []workload {
	points := &places{name: "points", kind: "2dsphere", shape: geoPoint}
	pairs := &places{name: "pairs", kind: "2d", shape: pair}
	plots := &places{name: "plots", kind: "2dsphere", shape: func(p r2.Point) any { return square(p, plotSize) }}
	return []workload{
		{"2dsphere-insert", "doc", points.insert},
		{"2dsphere-near", "call", points.onLoaded(points.near)},
		{"2dsphere-geonear", "call", points.onLoaded(points.geoNear)},
		{"2dsphere-within", "call", points.onLoaded(points.within)},
		{"polygons-insert", "doc", plots.insert},
		{"polygons-intersect", "call", plots.onLoaded(plots.intersects)},
		{"2d-insert", "doc", pairs.insert},
		{"2d-near", "call", pairs.onLoaded(pairs.near)},
		{"2d-box", "call", pairs.onLoaded(pairs.box)},
	}
}

// places are documents with a geometry in the field "at", and an index of some kind on it.
type places struct {
	name, kind string
	shape      func(r2.Point) any

	docs    []bson.Raw
	flat    []r2.Point
	spheric []s2.Point
}

func somewhere(rng *rand.Rand) r2.Point {
	return r2.Point{X: 8 + 2*rng.Float64(), Y: 47 + 2*rng.Float64()}
}
func unit(p r2.Point) s2.Point { return s2.PointFromLatLng(s2.LatLngFromDegrees(p.Y, p.X)) }
func pair(p r2.Point) any      { return bson.A{p.X, p.Y} }
func geoPoint(p r2.Point) any  { return geometry("Point", pair(p)) }

func geometry(kind string, coordinates any) bson.D {
	return bson.D{{Key: "type", Value: kind}, {Key: "coordinates", Value: coordinates}}
}

func corners(p r2.Point, size float64) [4]r2.Point {
	return r2.RectFromPoints(p, p.Add(r2.Point{X: size, Y: size})).Vertices()
}

func square(p r2.Point, size float64) any {
	c := corners(p, size)
	return geometry("Polygon", bson.A{bson.A{pair(c[0]), pair(c[1]), pair(c[2]), pair(c[3]), pair(c[0])}})
}

// inSquare reports whether x is on the left of each edge of a square on the sphere.
func inSquare(x, p r2.Point, size float64) bool {
	c := corners(p, size)
	if !r2.RectFromPoints(c[0], c[2]).ExpandedByMargin(size).ContainsPoint(x) {
		return false
	}
	for i := range c {
		if !s2.Sign(unit(c[i]), unit(c[(i+1)%len(c)]), unit(x)) {
			return false
		}
	}
	return true
}

func (p *places) generate(t *trial) {
	rng := rand.New(rand.NewPCG(4, 5))
	for n := len(p.docs); n < t.data.scaled(basePlaces); n++ {
		at := somewhere(rng)
		p.flat, p.spheric = append(p.flat, at), append(p.spheric, unit(at))
		p.docs = append(p.docs, marshal(bson.D{
			{Key: "_id", Value: n}, {Key: "n", Value: n},
			{Key: "name", Value: letters(rng, 24)}, {Key: "at", Value: p.shape(at)},
		}))
	}
}

func (p *places) index() mongo.IndexModel { return mongo.IndexModel{Keys: field("at", p.kind)} }

// onLoaded makes a workload that only reads, from a collection that is filled once.
func (p *places) onLoaded(run func(*trial, *mongo.Collection) error) func(*trial) error {
	return func(t *trial) error {
		p.generate(t)
		c := t.server.db.Collection(p.name)
		n, err := c.EstimatedDocumentCount(t.ctx)
		if n == 0 && err == nil {
			err = cmp.Or(t.create(c, p.index()), t.load(c, p.docs))
		}
		if err != nil {
			return err
		}
		return run(t, c)
	}
}

func (p *places) insert(t *trial) error {
	p.generate(t)
	docs := p.docs[:t.data.scaled(basePlaces/5)]
	if err := t.create(t.scratch, p.index()); err != nil {
		return err
	}
	var commands []bson.Raw
	for batch := range slices.Chunk(docs, batchSize) {
		commands = append(commands, marshal(bson.D{{Key: "insert", Value: t.scratch.Name()}, {Key: "documents", Value: batch}}))
	}
	err := t.timed(len(docs), len(commands), 1, func(i int) error {
		return runInsert(t.ctx, t.server.db, commands[i], min(batchSize, len(docs)-i*batchSize))
	})
	if err != nil {
		return err
	}
	return t.expect(t.scratch, field("at", field("$nearSphere", pair(p.flat[0]))), newDocSet(docs))
}

// nearest returns the numbers of the places that are nearest to a point.
func (p *places) nearest(to r2.Point, count int) []int {
	center := unit(to)
	squared := func(n int) float64 {
		if d := p.flat[n].Sub(to); p.kind == "2d" {
			return d.Dot(d)
		}
		return p.spheric[n].Sub(center.Vector).Norm2()
	}
	var best []int
	for n := range p.docs {
		if d := squared(n); len(best) < count || d < squared(best[count-1]) {
			at, _ := slices.BinarySearchFunc(best, d, func(m int, d float64) int { return cmp.Compare(squared(m), d) })
			best = slices.Insert(best, at, n)[:min(len(best)+1, count)]
		}
	}
	return best
}

// ordered times searches around random points, each of which must give the nearest places in order.
func (p *places) ordered(t *trial, calls, count int, search func(r2.Point) (*mongo.Cursor, error)) error {
	rng := t.rng()
	centers, want := make([]r2.Point, t.data.scaled(calls)), make([][]int, t.data.scaled(calls))
	for i := range centers {
		centers[i] = somewhere(rng)
		want[i] = p.nearest(centers[i], count)
	}
	return t.timed(len(centers), len(centers), 1, func(i int) error {
		cursor, err := search(centers[i])
		if err != nil {
			return err
		}
		var got []int
		for cursor.Next(t.ctx) {
			n, _ := rawbson.Doc(cursor.Current).Get("n").AsInt64()
			got = append(got, int(n))
		}
		if !slices.Equal(got, want[i]) {
			return cmp.Or(cursor.Err(), fmt.Errorf("got the places %v, want %v", got, want[i]))
		}
		return cursor.Err()
	})
}

func (p *places) near(t *trial, c *mongo.Collection) error {
	const count = 10
	return p.ordered(t, 300, count, func(center r2.Point) (*mongo.Cursor, error) {
		return c.Find(t.ctx, field("at", field("$near", p.shape(center))), options.Find().SetLimit(count))
	})
}

func (p *places) geoNear(t *trial, c *mongo.Collection) error {
	const count = 50
	return p.ordered(t, 100, count, func(center r2.Point) (*mongo.Cursor, error) {
		stage := bson.M{"near": geoPoint(center), "distanceField": "metres"}
		return c.Aggregate(t.ctx, bson.A{field("$geoNear", stage), field("$limit", count)})
	})
}

// selected times a condition that is made from a random point, and must find the places that matches accepts.
func (p *places) selected(
	t *trial, c *mongo.Collection, condition func(r2.Point) any, matches func(point, place r2.Point) bool,
) error {
	rng := t.rng()
	filters, want := make([]bson.Raw, t.data.scaled(200)), make([]docSet, t.data.scaled(200))
	for i := range filters {
		point := somewhere(rng)
		filters[i], want[i] = marshal(field("at", condition(point))), docSet{}
		for n, place := range p.flat {
			if d := place.Sub(point); d.Dot(d) < 0.05 && matches(point, place) {
				want[i][int32(n)] = p.docs[n]
			}
		}
	}
	return t.timed(len(filters), len(filters), 1, func(i int) error { return t.expect(c, filters[i], want[i]) })
}

const searchSize = 0.08 // degrees along each side of an area with about 160 places

func (p *places) within(t *trial, c *mongo.Collection) error {
	return p.selected(t, c,
		func(corner r2.Point) any { return field("$geoWithin", field("$geometry", square(corner, searchSize))) },
		func(corner, place r2.Point) bool { return inSquare(place, corner, searchSize) })
}

func (p *places) intersects(t *trial, c *mongo.Collection) error {
	return p.selected(t, c,
		func(point r2.Point) any { return field("$geoIntersects", field("$geometry", geoPoint(point))) },
		func(point, place r2.Point) bool { return inSquare(point, place, plotSize) })
}

func (p *places) box(t *trial, c *mongo.Collection) error {
	far := func(corner r2.Point) r2.Point { return corners(corner, searchSize)[2] }
	return p.selected(t, c,
		func(corner r2.Point) any {
			return field("$geoWithin", field("$box", bson.A{pair(corner), pair(far(corner))}))
		},
		func(corner, place r2.Point) bool { return r2.RectFromPoints(corner, far(corner)).ContainsPoint(place) })
}
