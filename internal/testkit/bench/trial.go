package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

const batchSize = 1000 // documents per insertMany

// A trial is one run of one workload on one server.
type trial struct {
	ctx     context.Context
	server  *server
	data    *dataset
	round   int
	scratch *mongo.Collection // empty at first, dropped afterwards

	ops     int // set by timed
	elapsed time.Duration
	cpu     time.Duration // of the server
}

// timed spreads call(0) to call(calls-1) over concurrent clients and records
// that they performed ops operations in all.
func (t *trial) timed(ops, calls, clients int, call func(i int) error) error {
	errs := make([]error, clients)
	var wg sync.WaitGroup
	cpu, start := t.server.cpuTime(), time.Now()
	for c := range clients {
		wg.Go(func() {
			for i := c; i < calls && errs[c] == nil; i += clients {
				errs[c] = call(i)
			}
		})
	}
	wg.Wait()
	t.ops, t.elapsed = ops, time.Since(start)
	t.cpu = t.server.cpuTime() - cpu
	return cmp.Or(errs...)
}

// rng returns random numbers that are the same for both servers in a round.
func (t *trial) rng() *rand.Rand {
	return rand.New(rand.NewPCG(uint64(t.round), 3))
}

// create creates c and the given indexes.
func (t *trial) create(c *mongo.Collection, indexes ...mongo.IndexModel) error {
	if err := t.server.db.CreateCollection(t.ctx, c.Name()); err != nil || len(indexes) == 0 {
		return err
	}
	_, err := c.Indexes().CreateMany(t.ctx, indexes)
	return err
}

func (t *trial) load(c *mongo.Collection, docs []bson.Raw) error {
	for batch := range slices.Chunk(docs, batchSize) {
		if _, err := c.InsertMany(t.ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// onShared makes a workload that only reads. All of those share one collection,
// which holds data.oid and has an index on email.
func onShared(run func(*trial, *mongo.Collection) error) func(*trial) error {
	return func(t *trial) error {
		c := t.server.db.Collection("shared")
		if !t.server.sharedLoaded {
			err := t.create(c, mongo.IndexModel{Keys: field("email", 1)})
			if err = cmp.Or(err, t.load(c, t.data.oid)); err != nil {
				return errors.Join(err, c.Drop(t.ctx))
			}
			t.server.sharedLoaded = true
		}
		return run(t, c)
	}
}

// each runs a find and passes every document, undecoded, to visit.
func (t *trial) each(
	c *mongo.Collection, filter any, opts *options.FindOptionsBuilder, visit func(bson.Raw) error,
) (err error) {
	cur, err := c.Find(t.ctx, filter, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cur.Close(t.ctx)) }()
	for cur.Next(t.ctx) {
		if err := visit(cur.Current); err != nil {
			return err
		}
	}
	return cur.Err()
}

// expect checks that filter finds exactly the documents in want, byte for byte,
// in any order. It empties want.
func (t *trial) expect(c *mongo.Collection, filter any, want docSet) error {
	err := t.each(c, filter, options.Find(), func(got bson.Raw) error {
		n, _ := got.Lookup("n").Int32OK()
		doc, ok := want[n]
		if !ok {
			return fmt.Errorf("unexpected or repeated document %v", got)
		}
		delete(want, n)
		return same(got, doc)
	})
	if err == nil && len(want) > 0 {
		err = fmt.Errorf("%d documents are missing", len(want))
	}
	return err
}

// expectRejected checks that inserting doc fails with a duplicate key error.
func (t *trial) expectRejected(doc bson.Raw, key string) error {
	if _, err := t.scratch.InsertOne(t.ctx, doc); !mongo.IsDuplicateKeyError(err) {
		return errors.Join(fmt.Errorf("inserting a duplicate %s gave no duplicate key error", key), err)
	}
	return nil
}

// A docSet holds documents by their field "n".
type docSet map[int32]bson.Raw

func newDocSet(docs []bson.Raw) docSet {
	set := make(docSet, len(docs))
	for _, doc := range docs {
		set[doc.Lookup("n").Int32()] = doc
	}
	return set
}

func same(got, want bson.Raw) error {
	if !bytes.Equal(got, want) {
		return fmt.Errorf("got document %v, want %v", got, want)
	}
	return nil
}
