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
// time limit such a one is aborted. Nothing of it has been acknowledged, and drivers run it again.

const (
	transactionPoll = 10 * time.Millisecond
	// overtime is for how long a command may wait beyond the time limit before transactions are blamed.
	overtime = 500 * time.Millisecond
)

// What a person is told when a cut-over is past its time limit, and cannot be called off.
const (
	howToEndIt = "most likely for an open transaction that has used one of the collections. MongoDB ends one after " +
		"transactionLifetimeLimitSeconds (60); to end it now, find it with " +
		"db.currentOp({transaction: {$exists: true}}) and give its lsid to killSessions"
	swapIsWaiting  = "writers are still fenced: the swap has begun and must be completed, and it waits, " + howToEndIt
	fenceIsWaiting = "writers may still be fenced: lifting the fence waits, " + howToEndIt
)

var errTransactionOpen = errors.New("a transaction is open")

// A window is the time of a cut-over. After a crash it is not known, and zero.
type window struct {
	opened   time.Time // the transactions of before have been waited for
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
// transactions that may be in their way. If that does not help, it gives a note.
func (s *session) urgently(ctx context.Context, note string, do func() error) error {
	ctx, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	watcher.Go(func() {
		_ = sleep(ctx, time.Until(s.window.deadline)) // The next sleep fails if ctx has ended.
		for told := false; sleep(ctx, overtime) == nil; {
			if aborted := s.abortTransactions(ctx); aborted > 0 {
				s.notef("aborted %s that began during the cut-over and lasted beyond its time limit",
					console.Count(aborted, "transaction"))
			} else if !told && ctx.Err() == nil {
				told = true
				s.notef("%s", note)
			}
		}
	})
	return do()
}

// abortTransactions ends the transactions that have begun during the cut-over and are not quick, and counts them.
// The server does not say which collections each has used. If it refuses, the waiting goes on.
func (s *session) abortTransactions(ctx context.Context) int64 {
	if s.window.opened.IsZero() {
		return 0
	}
	sessions := idSet{}
	_ = s.eachTransaction(ctx, overtime, func(op rawbson.Doc) error {
		age, _ := op.Get("transaction").Doc().Get("timeOpenMicros").AsInt64()
		lsid := op.Get("lsid")
		isClients := lsid.Type == rawbson.TypeDocument && lsid.Doc().Get("txnUUID").Missing()
		if isClients && age < time.Since(s.window.opened).Microseconds() {
			sessions.add(lsid)
		}
		return nil
	})
	var aborted int64
	for _, lsid := range sessions {
		var anyUsers, own rawbson.Builder
		anyUsers.Value("killAllSessionsByPattern", rawbson.ArrayOf(field("lsid", lsid)))
		own.Value("killSessions", rawbson.ArrayOf(lsid))
		_, err := s.call(ctx, "admin", &anyUsers)
		if mongoerr.Received(err, mongoerr.Unauthorized) {
			_, err = s.call(ctx, "admin", &own)
		}
		if err == nil || ctx.Err() != nil { // The command that waited may end before this one does.
			aborted++
		}
	}
	return aborted
}
