package rekey

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

// A collMod and a rename wait for every open transaction that has used their collection, even only to read it.
// On a replica set, maxTimeMS calls them off. Through a mongos it only ends the waiting of the client: the command
// goes on, and holds writers up meanwhile. There the transactions themselves are watched.
//
// Lifting the fence is a collMod too. So a transaction that begins behind the fence can keep it up, and past the
// time limit such a one is aborted, if the server names it. See blockers.go.

const (
	transactionPoll = 10 * time.Millisecond
	// overtime is for how long a command may wait beyond the time limit before transactions are blamed.
	overtime = 500 * time.Millisecond
)

// What a person is told when a cut-over is past its time limit, and cannot be called off.
const (
	howToEndIt = "most likely for an open transaction that has used one of the collections. MongoDB ends one after " +
		"transactionLifetimeLimitSeconds (60). To end it now, look for the collection in " +
		"db.adminCommand({lockInfo: 1}) on the primary (of each shard), and kill the session that holds it"
	swapIsWaiting  = "writers are still fenced: the swap has begun and must be completed, and it waits, " + howToEndIt
	fenceIsWaiting = "writers may still be fenced: lifting the fence waits, " + howToEndIt
)

var errTransactionOpen = errors.New("a transaction is open")

// A window is the time of a cut-over. After a crash it is not known, and zero.
type window struct {
	fenced   time.Time
	deadline time.Time
}

// isHeldUp reports whether a command has run out of time, or would have.
func isHeldUp(err error) bool {
	return errors.Is(err, errTransactionOpen) || mongoerr.Received(err, mongoerr.MaxTimeMSExpired)
}

// awaitReaders waits, behind the fence, for the transactions that have begun since it was raised and
// would hold a rename up.
func (s *session) awaitReaders(ctx context.Context) error {
	if s.sharded() {
		return s.awaitTransactions(ctx, s.window.deadline)
	}
	return s.modifyAll(ctx, rawbson.Empty(), s.window.deadline)
}

// awaitTransactions waits until the transactions that are open now have ended.
func (s *session) awaitTransactions(ctx context.Context, deadline time.Time) error {
	started := time.Now()
	for pause := transactionPoll; ; pause = min(2*pause, followInterval) {
		err := s.eachTransaction(ctx, time.Since(started), func(rawbson.Doc) error { return errTransactionOpen })
		if !errors.Is(err, errTransactionOpen) || time.Until(deadline) < pause {
			return cmp.Or(err, ctx.Err())
		}
		_ = sleep(ctx, pause) // The next command fails if ctx has ended.
	}
}

// eachTransaction visits the transactions that are older than an age: all users' if that is allowed, else its own
// user's if that is, and else none.
func (s *server) eachTransaction(ctx context.Context, age time.Duration, visit func(rawbson.Doc) error) error {
	isOld := field("transaction.timeOpenMicros", field("$gt", rawbson.Int64(age.Microseconds())))
	for _, allUsers := range []bool{true, false} {
		cmd := bareCommand("aggregate")
		cmd.Value("pipeline", rawbson.ArrayOf(
			field("$currentOp", field("allUsers", rawbson.Bool(allUsers))), field("$match", isOld)))
		cmd.Document("cursor", nil)
		if err := s.each(ctx, "admin", cmd, visit); !mongoerr.Received(err, mongoerr.Unauthorized) {
			return err
		}
	}
	return nil
}

// urgently runs commands for which fenced writers wait. If they last beyond the time limit, it aborts the
// transactions that are known to be in their way. If there is none, it gives a note.
func (s *session) urgently(ctx context.Context, note string, do func() error) error {
	ctx, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	watcher.Go(func() {
		_ = sleep(ctx, time.Until(s.window.deadline)) // The next sleep fails if ctx has ended.
		for told := false; sleep(ctx, overtime) == nil; {
			if aborted := s.abortBlockers(ctx); aborted > 0 {
				s.notef("aborted %s that held a collection of the cut-over beyond its time limit",
					console.Count(aborted, "transaction"))
			} else if !told && ctx.Err() == nil {
				told = true
				s.notef("%s", note)
			}
		}
	})
	return do()
}
