package rekey

import (
	"context"
	"errors"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/rekey/shard"
)

const (
	maxLanes          = 32 // each takes up to three connections, of the driver's 100
	fullLanes         = 8  // with more, each has smaller batches
	onlineWireVersion = 17 // MongoDB 6.0, whose change streams tell of indexes and options
)

// A deployment is what a client is connected to.
type deployment struct {
	embedded    bool // dozen's own store, opened or served
	replicated  bool
	shards      int // 0 unless it is a mongos
	wireVersion int64
}

// describe finds out the deployment, once. It must be called before any concurrent work.
func (s *server) describe(ctx context.Context) error {
	if s.wireVersion > 0 {
		return nil
	}
	hello, err := s.call(ctx, "admin", bareCommand("hello"))
	if err != nil {
		return err
	}
	d := deployment{replicated: !hello.Get("setName").Missing()}
	d.wireVersion, _ = hello.Get("maxWireVersion").AsInt64()
	if hello.Get("msg").Identical(rawbson.String("isdbgrid")) {
		d.replicated = true
		d.shards, err = shard.Count(ctx, s.client)
		if mongoerr.Received(err, mongoerr.Unauthorized) { // Unsharded collections need no role for that.
			err = nil
		}
		d.shards = max(d.shards, 1)
	} else {
		d.embedded, err = catalog.IsEmbedded(ctx, s.database(""))
	}
	if err == nil {
		s.deployment = d
	}
	return err
}

func (d deployment) sharded() bool { return d.shards > 0 }

// writingLanes returns how many batches are written at once, and how many ranges at least are read meanwhile.
// The embedded store is quickest with documents in the order of their ids.
func (d deployment) writingLanes() int {
	if d.embedded {
		return 1
	}
	return min(2*max(d.shards, 1), maxLanes)
}

// readingLanes returns how many ranges of a collection are read at once. One server is quickest with one plain scan.
// A mongos that merges a range waits for one shard at a time, so it takes several for each to keep them all busy.
func (d deployment) readingLanes() int {
	if d.shards < 2 {
		return 1
	}
	return min(4*d.shards, maxLanes)
}

// lanes returns how many ranges are read at once during a copy.
func (d deployment) lanes() int { return max(d.writingLanes(), d.readingLanes()) }

// batchSize returns the limit of a batch in bytes. Each lane holds a few, and together they stay within a bound.
func (d deployment) batchSize() int { return batchSize * fullLanes / max(d.lanes(), fullLanes) }

func (d deployment) checkOnline() error {
	switch {
	case d.embedded:
	case !d.replicated:
		return errors.New("an online rekey follows change streams, and a standalone mongod has none; " +
			"convert it to a replica set, which may have one member, or stop the writers and apply without --online")
	case d.wireVersion < onlineWireVersion:
		return errors.New("an online rekey needs the change streams of MongoDB 6.0 or later; " +
			"stop the writers and apply without --online")
	}
	return nil
}
