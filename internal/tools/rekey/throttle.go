package rekey

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

const lagInterval = 500 * time.Millisecond

// A throttle holds a copy to [Options.MaxRate] and [Options.MaxLag]. Apart from it, each write waits for a
// majority, so no copy runs ahead of that. It is not for concurrent use.
type throttle struct {
	*server
	next    time.Time // when the rate allows the next batch
	checked time.Time
	blind   bool // the server does not tell its members' lag
}

// batchLimit returns how many documents may go in a batch, at most limit, for the rate to be even.
func (t *throttle) batchLimit(limit int) int {
	const batchesPerSecond = 10
	if t.MaxRate <= 0 {
		return limit
	}
	return min(max(t.MaxRate/batchesPerSecond, 1), limit)
}

// wait returns when a batch of documents may be written to a collection.
func (t *throttle) wait(ctx context.Context, into namespace, documents int) error {
	if t.MaxRate > 0 {
		delay := max(time.Until(t.next), 0)
		t.next = time.Now().Add(delay + time.Duration(documents)*time.Second/time.Duration(t.MaxRate))
		if err := sleep(ctx, delay); err != nil {
			return err
		}
	}
	if t.MaxLag <= 0 || t.embedded || !t.replicated || time.Since(t.checked) < lagInterval {
		return nil
	}
	defer func() { t.checked = time.Now() }()
	return t.persist(ctx, func() error {
		if !t.blind && !t.sharded() {
			err := t.awaitSlowest(ctx)
			t.blind = mongoerr.Received(err, mongoerr.Unauthorized, mongoerr.AtlasError)
			if !t.blind {
				return err
			}
		}
		return t.awaitAny(ctx, into)
	})
}

// awaitSlowest waits until no secondary of a replica set is too far behind.
func (t *throttle) awaitSlowest(ctx context.Context) error {
	for told := false; ; told = true {
		lag, err := t.replicationLag(ctx)
		if err != nil || lag <= t.MaxLag {
			return err
		}
		if !told {
			t.notef("the copy is paused: a secondary's replication lag is %v, and --max-lag is %v",
				lag.Round(time.Millisecond), t.MaxLag)
		}
		if err := sleep(ctx, lagInterval); err != nil {
			return err
		}
	}
}

// awaitAny is for when the members' states cannot be read, as through a mongos. It reads a collection from
// a secondary of each shard, which answers only when it is recent enough. Each call may meet other secondaries.
func (t *throttle) awaitAny(ctx context.Context, ns namespace) error {
	hello, err := t.call(ctx, "admin", bareCommand("hello"))
	now := hello.Get("operationTime")
	if err != nil || now.Type != rawbson.TypeTimestamp {
		return err
	}
	seconds, _ := now.Timestamp()
	recent := bson.Timestamp{T: seconds - uint32(min(t.MaxLag.Seconds(), float64(seconds-1)))}
	slow := time.AfterFunc(2*lagInterval, func() {
		t.notef("the copy is paused: a secondary is slow to answer, and its replication lag may be over %v", t.MaxLag)
	})
	defer slow.Stop()
	return t.database(ns.Database).RunCommand(ctx, bson.D{
		{Key: "find", Value: ns.Collection}, {Key: "limit", Value: 1}, {Key: "singleBatch", Value: true},
		{Key: "projection", Value: bson.M{"_id": 1}},
		{Key: "readConcern", Value: bson.M{"level": "local", "afterClusterTime": recent}},
	}, options.RunCmd().SetReadPreference(readpref.SecondaryPreferred())).Err()
}

// replicationLag returns how far the slowest secondary is behind, beyond any delay that it is meant to have.
func (s *server) replicationLag(ctx context.Context) (lag time.Duration, err error) {
	var status struct {
		Members []struct {
			ID      int       `bson:"_id"`
			State   string    `bson:"stateStr"`
			Applied time.Time `bson:"optimeDate"`
		}
	}
	var settings struct {
		Config struct {
			Members []struct {
				ID    int `bson:"_id"`
				Delay int `bson:"secondaryDelaySecs"`
			}
		}
	}
	for name, into := range map[string]any{"replSetGetStatus": &status, "replSetGetConfig": &settings} {
		reply, err := s.call(ctx, "admin", bareCommand(name))
		if err == nil {
			err = bson.Unmarshal(reply, into)
		}
		if err != nil {
			return 0, err
		}
	}
	delays := map[int]time.Duration{}
	for _, m := range settings.Config.Members {
		delays[m.ID] = time.Duration(m.Delay) * time.Second
	}
	var newest time.Time
	for _, m := range status.Members {
		if m.State == "PRIMARY" {
			newest = m.Applied
		}
	}
	for _, m := range status.Members {
		if m.State == "SECONDARY" {
			lag = max(lag, newest.Sub(m.Applied)-delays[m.ID])
		}
	}
	return lag, nil
}
