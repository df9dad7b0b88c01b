package rekey

import (
	"context"
	"errors"
	"time"

	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/tools/lib/target"
	"github.com/dozen/dozen/internal/tools/rekey/shard"
)

const (
	defaultPatience = 15 * time.Minute
	firstPause      = 20 * time.Millisecond
	longestPause    = time.Second
)

// isPassing reports whether a failure is one that time may mend, such as an election or a lost connection.
func isPassing(err error) bool {
	if isRefusal(err) {
		return false
	}
	return target.IsTransient(err) || shard.IsBusy(err) || errors.As(err, new(topology.ServerSelectionError)) ||
		mongoerr.Received(err, mongoerr.CursorNotFound, mongoerr.CursorKilled, mongoerr.QueryPlanKilled,
			mongoerr.Interrupted, mongoerr.WriteConcernTimeout, mongoerr.IndexBuildAborted, mongoerr.WriteConflict)
}

// persist calls do, which must be safe to repeat, until its failure is not a passing one or patience runs out.
// An offline rekey has no patience: whoever has stopped the writers is told at once.
func (s *server) persist(ctx context.Context, do func() error) error {
	return s.repeat(ctx, s.patience, isPassing, do)
}

func (s *server) repeat(ctx context.Context, patience time.Duration, passes func(error) bool, do func() error) error {
	err := do()
	deadline, told := time.Now().Add(patience), false
	for pause := firstPause; passes(err) && time.Now().Before(deadline); pause = min(2*pause, longestPause) {
		if pause == longestPause && !told {
			told = true
			s.notef("waiting for the server, and trying again: %v", err)
		}
		if sleep(ctx, pause) != nil {
			break
		}
		err = do()
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
