package rekey

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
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

// wait returns when a batch of documents may be written.
func (t *throttle) wait(ctx context.Context, documents int) error {
	if t.MaxRate > 0 {
		delay := max(time.Until(t.next), 0)
		t.next = time.Now().Add(delay + time.Duration(documents)*time.Second/time.Duration(t.MaxRate))
		if err := sleep(ctx, delay); err != nil {
			return err
		}
	}
	if t.MaxLag <= 0 || t.blind || t.embedded || t.sharded() || time.Since(t.checked) < lagInterval {
		return nil
	}
	for told := false; ; told = true {
		var lag time.Duration
		err := t.persist(ctx, func() (err error) {
			lag, err = t.replicationLag(ctx)
			return err
		})
		t.checked = time.Now()
		if mongoerr.Received(err, mongoerr.Unauthorized, mongoerr.NoReplicationEnabled, mongoerr.AtlasError) {
			t.blind = true
			t.notef("the secondaries' lag cannot be read, which takes a replica set and the role clusterMonitor; " +
				"the copy waits only for a majority")
			return nil
		}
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
