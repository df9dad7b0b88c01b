package main

import (
	"fmt"
	"math/rand/v2"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

const (
	baseDocs = 30_000 // documents in a dataset at scale 1
	groups   = 20     // distinct values of the field "group"
	scores   = 1000   // distinct values of the field "score"
)

// A dataset holds the marshalled documents that both servers get. Field "n" of
// each document is its index, so any reply can be compared with its original.
type dataset struct {
	scale float64
	oid   []bson.Raw // ascending ObjectId ids, 199 bytes each
	uuid  []bson.Raw // random UUID-string ids, 228 bytes each
}

func newDataset(scale float64) *dataset {
	d := &dataset{scale: scale}
	rng := rand.New(rand.NewPCG(1, 2))
	for n := range d.scaled(baseDocs) {
		d.oid = append(d.oid, newDocument(rng, newObjectID(rng), n))
		d.uuid = append(d.uuid, newDocument(rng, rawbson.String(newUUID(rng)), n))
	}
	return d
}

// scaled applies -scale to a count, leaving enough for each of 8 clients.
func (d *dataset) scaled(n int) int {
	return max(8, int(float64(n)*d.scale))
}

func newDocument(rng *rand.Rand, id rawbson.Value, n int) bson.Raw {
	var b rawbson.Builder
	b.AppendTo(make([]byte, 0, 240))
	b.Value("_id", id)
	b.Int32("n", int32(n))
	b.String("email", fmt.Sprintf("%s%07d@example.com", letters(rng, 6), n))
	b.Int32("group", rng.Int32N(groups))
	b.Int32("score", rng.Int32N(scores))
	b.Date("created", 1_700_000_000_000+int64(n)*1000)
	b.Value("tags", rawbson.ArrayOf(rawbson.String(letters(rng, 4)), rawbson.String(letters(rng, 4))))
	b.String("note", letters(rng, 48))
	return bson.Raw(b.Doc())
}

func newUUID(rng *rand.Rand) string {
	hi, lo := rng.Uint64(), rng.Uint64()
	return fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x",
		hi>>32, hi>>16&0xffff, hi&0xfff, lo>>48&0x3fff|0x8000, lo&(1<<48-1))
}

func letters(rng *rand.Rand, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = 'a' + byte(rng.IntN(26))
	}
	return string(b)
}

// field returns the document {key: value}.
func field(key string, value any) bson.D {
	return bson.D{{Key: key, Value: value}}
}

// withField returns a copy of doc in which the existing field key has another value.
func withField(doc bson.Raw, key string, value rawbson.Value) bson.Raw {
	var b rawbson.Builder
	for name, v := range rawbson.Doc(doc).All() {
		if string(name) == key {
			v = value
		}
		b.Element(name, v)
	}
	return bson.Raw(b.Doc())
}

func marshal(d bson.D) bson.Raw {
	raw, err := bson.Marshal(d)
	if err != nil {
		panic(err) // Only documents built here are passed in.
	}
	return raw
}
