package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/objectid"
)

// An idChoice is one way to identify the documents. All else about them is the same.
type idChoice struct {
	name        string
	id          idMaker
	uniqueEmail bool
}

type idMaker func(*rand.Rand) rawbson.Value

func newObjectID(*rand.Rand) rawbson.Value { return rawbson.ObjectID(objectid.New()) }

var idChoices = []idChoice{
	{"ObjectId", newObjectID, false},
	{"its hex string", func(*rand.Rand) rawbson.Value { return rawbson.String(objectid.New().String()) }, false},
	{"UUID string", func(rng *rand.Rand) rawbson.Value { return rawbson.String(newUUID(rng)) }, false},
	{"ObjectId, unique email", newObjectID, true},
}

func idCosts(h *harness) error {
	documents := max(batchSize, int(1e6*h.scale))
	fmt.Printf("%d documents\n%-24s %-8s %10s %8s\n", documents, "id", "server", "inserts/s", "disk MB")
	for _, choice := range idChoices {
		for _, name := range []string{"dozen", "mongod"} {
			in, err := h.start(name)
			if err != nil {
				return err
			}
			rate, size, err := choice.measure(h.ctx, in.client.Database("bench").Collection("c"), documents)
			if err != nil {
				return fmt.Errorf("%s on %s: %w", choice.name, name, err)
			}
			fmt.Printf("%-24s %-8s %10.0f %8.0f\n", choice.name, name, rate, size/1e6)
			if err := h.clear(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (choice idChoice) measure(ctx context.Context, c *mongo.Collection, count int) (rate, bytes float64, err error) {
	if choice.uniqueEmail {
		if _, err := c.Indexes().CreateOne(ctx, uniqueEmailIndex()); err != nil {
			return 0, 0, err
		}
	}
	elapsed, err := fill(ctx, c, 0, count, choice.id)
	if err != nil {
		return 0, 0, err
	}
	// Both servers count only what they have written to their files.
	if err := c.Database().RunCommand(ctx, field("compact", c.Name())).Err(); err != nil {
		return 0, 0, err
	}
	if err := c.Database().Client().Database("admin").RunCommand(ctx, field("fsync", 1)).Err(); err != nil {
		return 0, 0, err
	}
	stats, err := c.Database().RunCommand(ctx, field("collStats", c.Name())).Raw()
	if err != nil {
		return 0, 0, err
	}
	return float64(count) / elapsed.Seconds(), stats.Lookup("totalSize").AsFloat64(), nil
}

// fill inserts the documents numbered from up to to, and returns how long the server took.
func fill(ctx context.Context, c *mongo.Collection, from, to int, id idMaker) (elapsed time.Duration, err error) {
	rng := rand.New(rand.NewPCG(uint64(from), 4))
	var b rawbson.Builder
	for start := from; start < to; start += batchSize {
		end := min(start+batchSize, to)
		b.Reset()
		b.String("insert", c.Name())
		b.StartArray("documents")
		for n := start; n < end; n++ {
			b.Document("", rawbson.Doc(newDocument(rng, id(rng), n)))
		}
		b.End()
		began := time.Now()
		if err := runInsert(ctx, c.Database(), bson.Raw(b.Doc()), end-start); err != nil {
			return 0, err
		}
		elapsed += time.Since(began)
	}
	return elapsed, nil
}
