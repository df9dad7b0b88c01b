package sortkey_test

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

func checkPair(t *testing.T, a, b rawbson.Value) {
	t.Helper()
	x, y := sortkey.Append(nil, a), sortkey.Append(nil, b)
	order := bytes.Compare(x, y)
	if got := sortkey.Compare(a, b); got != order || sortkey.Equal(a, b) != (order == 0) {
		t.Fatalf("Compare(%s, %s) = %d, but the keys give %d", a, b, got, order)
	}
	if got := bytes.Compare(sortkey.AppendDescending(nil, b), sortkey.AppendDescending(nil, a)); got != order {
		t.Fatalf("the descending keys of %s and %s are not in the opposite order", a, b)
	}
	if order != 0 && bytes.HasPrefix(x, y) {
		t.Fatalf("the key of %s starts with that of %s", a, b)
	}
	if p, q := a.AsRat(), b.AsRat(); p != nil && q != nil && p.Cmp(q) != order {
		t.Fatalf("%s %s and %s %s are in order %d, exactly %d", a.Type, a, b.Type, b, order, p.Cmp(q))
	}
}

func TestAwkwardPairs(t *testing.T) {
	values := awkward.Values()
	for i, a := range values {
		for _, b := range values[i:] {
			checkPair(t, a, b)
			checkPair(t, b, a)
		}
	}
}

// TestNeighbouringNumbers compares numbers so close that rounding would confuse them.
func TestNeighbouringNumbers(t *testing.T) {
	rng := rand.New(rand.NewPCG(12, 12))
	for range 300 {
		n := int64(rng.Uint64()) >> rng.IntN(64)
		f := float64(n) / math.Pow10(rng.IntN(3))
		near := []rawbson.Value{
			rawbson.Int(n), rawbson.Int64(n + 1), rawbson.Double(f), rawbson.Double(math.Nextafter(f, 0)),
			decimal(t, strconv.FormatInt(n, 10)+".0"), decimal(t, strconv.FormatInt(n, 10)+".000000000001"),
			decimal(t, strconv.FormatFloat(f, 'e', -1, 64)), decimal(t, strconv.FormatFloat(f, 'e', 33, 64)),
		}
		for _, a := range near {
			for _, b := range near {
				checkPair(t, a, b)
			}
		}
	}
}

func decimal(t *testing.T, text string) rawbson.Value {
	t.Helper()
	d, err := bson.ParseDecimal128(text)
	if err != nil {
		t.Fatal(err)
	}
	return rawbson.Decimal(d)
}

// TestStoredBytes pins keys that are in users' stores.
func TestStoredBytes(t *testing.T) {
	for value, want := range map[string]string{
		`1`:                                   "28043ff000000000000000",
		`-1`:                                  "2802c00fffffffffffffff",
		`"a\u0000"`:                           "326100ff0001",
		`{"$oid":"5349b4ddd2781d08c09890f4"}`: "5a5349b4ddd2781d08c09890f4",
		`{"a":[null,true]}`:                   "3c4661001e64010000",
		`{"$date":{"$numberLong":"-1"}}`:      "6e7fffffffffffffff",
	} {
		if got := hex.EncodeToString(sortkey.Append(nil, awkward.Value(value))); got != want {
			t.Errorf("the key of %s is %s, want %s", value, got, want)
		}
	}
}

func FuzzOrder(f *testing.F) {
	values := awkward.Values()
	for i := 1; i < len(values); i++ {
		f.Add([]byte(rawbson.Field("", values[i-1])), []byte(rawbson.Field("", values[i])))
	}
	f.Fuzz(func(t *testing.T, a, b []byte) {
		if rawbson.Validate(a, 10) == nil && rawbson.Validate(b, 10) == nil {
			checkPair(t, rawbson.Doc(a).First().Value, rawbson.Doc(b).First().Value)
		}
	})
}
