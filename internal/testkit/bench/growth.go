package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/objectid"
)

// growth times single calls over TCP as one collection grows tenfold.
func growth(h *harness) error {
	in, err := h.start("dozen")
	if err != nil {
		return err
	}
	c := in.client.Database("bench").Collection("c")
	calls := max(1, int(20_000*h.scale))
	var ids []objectid.ID // of document n at index n
	nextID := func(*rand.Rand) rawbson.Value {
		ids = append(ids, objectid.New())
		return rawbson.ObjectID(ids[len(ids)-1])
	}
	fmt.Printf("%10s %12s %13s %8s\n", "documents", "findOne µs", "insertOne µs", "peak MB")
	for _, size := range []float64{1e6 * h.scale, 1e7 * h.scale} {
		if _, err := fill(h.ctx, c, len(ids), int(size)+1, nextID); err != nil {
			return err
		}
		rng := rand.New(rand.NewPCG(5, 6))
		find, err := microsPerCall(calls, func() error { return findNumbered(h.ctx, c, ids, rng.IntN(len(ids))) })
		if err != nil {
			return err
		}
		insert, err := microsPerCall(calls, func() error {
			id := nextID(rng)
			_, err := c.InsertOne(h.ctx, newDocument(rng, id, len(ids)-1))
			return err
		})
		if err != nil {
			return err
		}
		peak, err := in.memory("VmHWM")
		if err != nil {
			return err
		}
		fmt.Printf("%10.0f %12.0f %13.0f %8.0f\n", size, find, insert, peak)
	}
	return nil
}

func microsPerCall(calls int, call func() error) (float64, error) {
	began := time.Now()
	for range calls {
		if err := call(); err != nil {
			return 0, err
		}
	}
	return millisSince(began) * 1000 / float64(calls), nil
}

func findNumbered(ctx context.Context, c *mongo.Collection, ids []objectid.ID, n int) error {
	doc, err := c.FindOne(ctx, field("_id", ids[n])).Raw()
	if err == nil && int(doc.Lookup("n").Int32()) != n {
		err = fmt.Errorf("the id of document %d found %v", n, doc)
	}
	return err
}
