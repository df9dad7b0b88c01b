package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
)

// replicaSet measures what mongod can do only as a replica set. Each workload names its write
// concern, because the defaults differ: a replica set's is a majority, which waits for the disk.
func replicaSet(h *harness) error {
	ours, err := h.start("dozen")
	if err != nil {
		return err
	}
	theirs, err := h.start("mongod", "--replSet", "bench")
	if err != nil {
		return err
	}
	if err := initiate(h.ctx, theirs); err != nil {
		return err
	}
	return h.runWorkloads(ours.server("dozen"), theirs.server("mongod"), newDataset(h.scale), []workload{
		{"transfer-w1", "txn", func(t *trial) error { return transfer(t, 600, writeconcern.W1()) }},
		{"transfer-majority", "txn", func(t *trial) error { return transfer(t, 300, writeconcern.Majority()) }},
		// mongod sends an event once it is on the disk, which with w: 1 waits for its journal's timer.
		{"watch-w1", "event", func(t *trial) error { return watch(t, 30, writeconcern.W1()) }},
		{"watch-majority", "event", func(t *trial) error { return watch(t, 300, writeconcern.Majority()) }},
	})
}

// initiate makes a mongod the only member of its replica set, and waits until it takes writes.
func initiate(ctx context.Context, in *instance) error {
	admin := in.client.Database("admin")
	config := bson.M{"_id": "bench", "members": bson.A{bson.M{"_id": 0, "host": in.Addr}}}
	err := admin.RunCommand(ctx, field("replSetInitiate", config)).Err()
	var hello struct {
		Writable bool `bson:"isWritablePrimary"`
	}
	for err == nil && !hello.Writable {
		time.Sleep(50 * time.Millisecond)
		err = admin.RunCommand(ctx, field("hello", 1)).Decode(&hello)
	}
	return err
}

// transfer moves a unit between two accounts in each transaction.
func transfer(t *trial, count int, concern *writeconcern.WriteConcern) error {
	const accounts = 100
	var docs []bson.Raw
	balances := make([]int, accounts)
	account := func(n int) bson.Raw {
		return marshal(bson.D{{Key: "_id", Value: n}, {Key: "n", Value: n}, {Key: "balance", Value: balances[n]}})
	}
	for n := range accounts {
		docs = append(docs, account(n))
	}
	if err := t.load(t.scratch, docs); err != nil {
		return err
	}
	session, err := t.server.db.Client().StartSession()
	if err != nil {
		return err
	}
	defer session.EndSession(t.ctx)
	add := func(ctx context.Context, n, amount int) error {
		_, err := t.scratch.UpdateByID(ctx, n, field("$inc", field("balance", amount)))
		return err
	}
	rng, settings := t.rng(), options.Transaction().SetWriteConcern(concern)
	count = t.data.scaled(count)
	err = t.timed(count, count, 1, func(int) error {
		from := rng.IntN(accounts)
		to := (from + 1 + rng.IntN(accounts-1)) % accounts
		balances[from]--
		balances[to]++
		_, err := session.WithTransaction(t.ctx, func(ctx context.Context) (any, error) {
			return nil, cmp.Or(add(ctx, from, -1), add(ctx, to, 1))
		}, settings)
		return err
	})
	if err != nil {
		return err
	}
	for n := range accounts {
		docs[n] = account(n)
	}
	return t.expect(t.scratch, bson.D{}, newDocSet(docs))
}

// watch sends each insert once a waiting watcher has the event of the last. So
// the rate is one over the mean time from a write to its event.
func watch(t *trial, count int, concern *writeconcern.WriteConcern) error {
	if err := t.create(t.scratch); err != nil {
		return err
	}
	stream, err := t.scratch.Watch(t.ctx, mongo.Pipeline{})
	if err != nil {
		return err
	}
	docs := t.data.oid[:min(t.data.scaled(count), len(t.data.oid))]
	ctx, stop := context.WithCancel(t.ctx)
	arrived := make(chan error)
	go func() {
		defer close(arrived)
		for i := 0; i < len(docs) && stream.Next(ctx); i++ {
			got, _ := stream.Current.Lookup("fullDocument").DocumentOK()
			arrived <- same(got, docs[i])
		}
	}()
	c := t.scratch.Clone(options.Collection().SetWriteConcern(concern))
	err = t.timed(len(docs), len(docs), 1, func(i int) error {
		if _, err := c.InsertOne(t.ctx, docs[i]); err != nil {
			return err
		}
		err, open := <-arrived
		if !open {
			return fmt.Errorf("the stream ended after %d events: %w", i, stream.Err())
		}
		return err
	})
	stop()
	for late := range arrived {
		err = errors.Join(err, late)
	}
	return errors.Join(err, stream.Close(t.ctx))
}
