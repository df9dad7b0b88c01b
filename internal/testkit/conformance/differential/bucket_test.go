//go:build peers

package differential

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/testkit/awkward"
	"github.com/dozen/dozen/internal/testkit/peer"
	"github.com/dozen/dozen/objectid"
)

// TestPeerBuckets copies a time series as mongodump and mongorestore do: from mongod, which has
// compressed it, to dozen and back.
func TestPeerBuckets(t *testing.T) {
	seed, mongod := setting(t, "DOZEN_SEED", 1), peer.Connect(t, mongodURI).Database("b"+objectid.New().String())
	defer func() { must(t, mongod.Drop(t.Context())) }()
	for n := range setting(t, "DOZEN_ROUNDS", 1) {
		t.Run(fmt.Sprintf("seed %d, round %d", seed, n), func(t *testing.T) {
			first, back := newSeries(t, mongod, fmt.Sprint("first", n)), newSeries(t, mongod, fmt.Sprint("back", n))
			copied := newSeries(t, dozentest.New(t), "copied")
			g := sensorGenerator{NewGenerator(seed, n)}
			g.Avoid("$undefined", "$symbol", "$dbPointer", "$scope") // validate finds fault with deprecated types.
			_, err := first.InsertMany(t.Context(), g.measurements(1500))
			must(t, err)
			copyBuckets(t, first, copied)
			copyBuckets(t, copied, back)

			want := measurementsOf(t, first)
			for _, series := range []*mongo.Collection{copied, back} {
				got := measurementsOf(t, series)
				if len(got) != len(want) {
					t.Fatalf("%s has %d measurements, want %d", series.Name(), len(got), len(want))
				}
				for i := range want {
					if !bytes.Equal(got[i], want[i]) {
						t.Fatalf("%s has\n%s, want\n%s", series.Name(), bson.Raw(got[i]), bson.Raw(want[i]))
					}
				}
			}
			verdict, err := mongod.RunCommand(t.Context(), bson.D{{Key: "validate", Value: back.Name()},
				{Key: "full", Value: true}}).Raw()
			must(t, err)
			if v := rawbson.Doc(verdict); !v.Get("valid").Bool() || v.Get("nNonCompliantDocuments").Truthy() {
				t.Errorf("mongod finds fault with dozen's buckets: %s", verdict)
			}
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSeries(t *testing.T, db *mongo.Database, name string) *mongo.Collection {
	fields := options.TimeSeries().SetTimeField("t").SetMetaField("m")
	must(t, db.CreateCollection(t.Context(), name, options.CreateCollection().SetTimeSeriesOptions(fields)))
	return db.Collection(name)
}

func readAll(t *testing.T, coll *mongo.Collection) (docs []bson.Raw) {
	cursor, err := coll.Find(t.Context(), bson.D{})
	must(t, err)
	must(t, cursor.All(t.Context(), &docs))
	return docs
}

func copyBuckets(t *testing.T, from, to *mongo.Collection) {
	buckets := readAll(t, from.Database().Collection("system.buckets."+from.Name()))
	_, err := to.Database().Collection("system.buckets."+to.Name()).InsertMany(t.Context(), buckets)
	must(t, err)
}

// measurementsOf returns the measurements in order of _id, each with its fields in order of name.
func measurementsOf(t *testing.T, series *mongo.Collection) (docs []rawbson.Doc) {
	for _, raw := range readAll(t, series) {
		var elements []rawbson.Element
		for it := rawbson.Doc(raw).Iter(); it.Next(); {
			elements = append(elements, it.Element)
		}
		slices.SortFunc(elements, func(a, b rawbson.Element) int { return bytes.Compare(a.Name, b.Name) })
		var b rawbson.Builder
		for _, e := range elements {
			b.Element(e.Name, e.Value)
		}
		docs = append(docs, b.Doc())
	}
	slices.SortFunc(docs, func(a, b rawbson.Doc) int { return int(a.Get("_id").Int32() - b.Get("_id").Int32()) })
	return docs
}

// A sensorGenerator makes values that follow one another as readings do, in every way that a column can compress.
type sensorGenerator struct{ *Generator }

func (g sensorGenerator) measurements(n int) (docs []bson.Raw) {
	readings, time := g.fields(12, 2), int64(g.IntN(5e12)-1e12)
	pace, metas := 1+g.IntN(5000), 1+g.IntN(2)
	for id := range n {
		time += int64(pace + g.IntN(3)*g.IntN(2) - g.IntN(50)/49*10_000)
		docs = append(docs, bson.Raw(awkward.Doc(fmt.Sprintf(
			`{"_id":%d,"t":{"$date":{"$numberLong":"%d"}},"m":{"k":%d}%s}`, id, time, g.IntN(metas), readings()))))
	}
	return docs
}

// fields returns a source of n fields, each with a comma before it. Some are often or long missing.
func (g sensorGenerator) fields(n, depth int) func() string {
	var sources []func() string
	for i := range n {
		value, present, toggle := g.sensor(depth), true, []int{math.MaxInt, math.MaxInt, 3, 200}[g.IntN(4)]
		sources = append(sources, func() string {
			present = present != g.OneIn(toggle)
			if !present {
				return ""
			}
			return fmt.Sprintf(`,"f%d":%s`, i, value())
		})
	}
	return func() (text string) {
		for _, source := range sources {
			text += source()
		}
		return text
	}
}

func (g sensorGenerator) sensor(depth int) func() string {
	switch kind := g.IntN(8); {
	case kind < 2 && depth > 0:
		fields := g.fields(g.IntN(4), depth-1)
		return func() string { return "{" + (fields() + " ")[1:] + "}" }
	case kind == 2 && depth > 0:
		element, least := g.sensor(depth-1), g.IntN(3)
		most := least + g.IntN(2)
		return func() string { return "[" + g.List(least, most, element) + "]" }
	case kind == 3:
		value, change := g.Value(), 300+g.IntN(1000)
		return func() string {
			if g.OneIn(change) {
				value = g.Value()
			}
			return value
		}
	}
	number, spell := g.walk(), g.spelling()
	return func() string { return spell(number()) }
}

// walk returns a source of numbers whose differences have some width, and end in some zeros.
func (g sensorGenerator) walk() func() int64 {
	n, width, zeros := g.Int64()>>g.IntN(64), g.IntN(1+g.IntN(60)), g.IntN(2)*g.IntN(48)
	drift, rest := int64(g.IntN(2)*g.IntN(100)), []int{1, 1, 4, 300}[g.IntN(4)]
	return func() int64 {
		n += drift
		if g.OneIn(rest) {
			n += (g.Int64N(2<<width) - 1<<width) << zeros
		}
		return n
	}
}

// spelling returns a way to write a number as a value of some type.
func (g sensorGenerator) spelling() func(int64) string {
	kind, scale, size, tail := g.IntN(12), math.Pow10(g.IntN(10)), g.IntN(11), "0123456789"[:g.IntN(11)]
	return func(n int64) string {
		bits := binary.BigEndian.AppendUint64(nil, uint64(n))
		switch kind {
		case 0:
			return fmt.Sprint(int32(n))
		case 1:
			return fmt.Sprintf(`{"$numberLong":"%d"}`, n)
		case 2:
			return fmt.Sprintf(`{"$numberDouble":"%s"}`, strconv.FormatFloat(float64(n)/scale, 'g', -1, 64))
		case 3:
			return fmt.Sprintf(`{"$numberDouble":"%g"}`, float64(n%1e6)/math.Pow10(g.IntN(size+1)))
		case 4:
			return fmt.Sprintf(`{"$numberDecimal":"%dE-%d"}`, n, size+g.IntN(10)/9)
		case 5:
			return fmt.Sprint(n%3 == 0)
		case 6:
			return fmt.Sprintf(`{"$date":{"$numberLong":"%d"}}`, n)
		case 7:
			return fmt.Sprintf(`{"$timestamp":{"t":%d,"i":%d}}`, uint32(n>>32), uint32(n))
		case 8:
			return fmt.Sprintf(`{"$oid":"%x01020304%02x%x"}`, bits[1:5], g.IntN(100)/99, bits[5:])
		case 9:
			return fmt.Sprintf(`{"$code":"%x%s"}`, uint32(n), tail)
		case 10:
			data := base64.StdEncoding.EncodeToString(append([]byte(tail), bits[size%8:]...))
			return fmt.Sprintf(`{"$binary":{"base64":%q,"subType":"00"}}`, data)
		}
		return fmt.Sprintf(`"%xé%s"`, uint32(n), tail)
	}
}
