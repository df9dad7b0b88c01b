package rekey

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

const (
	defaultLease     = 8 * time.Second
	renewalsPerLease = 16
	pollsPerLease    = 80
)

var errLockLost = errors.New("another rekey has taken over, because this one was silent for too long")

// acquire takes the database's lock and reads the state. If the lock is held,
// it watches: a holder that renews it is alive, and one that lets a whole lease
// pass is dead.
func (s *session) acquire(ctx context.Context) error {
	var first *lock
	var expiry time.Time
	for {
		current, err := s.readState(ctx, "")
		if err != nil {
			return err
		}
		switch held := current.Lock; {
		case current.Version == 0:
			err = s.createState(ctx)
		case held != nil && first != nil && *held != *first:
			return fmt.Errorf("another rekey is running on database %q; wait for it to end", s.home)
		case held == nil || s.Exclusive || first != nil && time.Now().After(expiry):
			if taken, err := s.take(ctx, held); taken || err != nil {
				return err
			}
		case first == nil:
			first = held
			expiry, err = s.expiry(ctx, held)
			if left := time.Until(expiry).Seconds(); err == nil && left > 0 {
				s.notef("another rekey holds the lock; waiting up to %.0f s to see whether it is alive", max(left, 1))
			}
		default:
			err = sleep(ctx, s.lease/pollsPerLease)
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) createState(ctx context.Context) error {
	var empty rawbson.Builder
	empty.String("_id", stateID)
	empty.Int32("version", stateVersion)
	empty.Value("runs", rawbson.ArrayOf())
	cmd := command("insert", stateCollection)
	cmd.Value("documents", rawbson.ArrayOf(rawbson.Document(empty.Doc())))
	if _, err := s.call(ctx, "", s.durable(cmd)); !mongoerr.Received(err, mongoerr.DuplicateKey) {
		return err
	}
	return nil
}

// expiry returns when, by this machine's clock, a lock runs out.
func (s *server) expiry(ctx context.Context, held *lock) (time.Time, error) {
	hello, err := s.call(ctx, "admin", bareCommand("hello"))
	left := s.lease
	if now := hello.Get("localTime"); now.Type == rawbson.TypeDate {
		left -= max(time.UnixMilli(now.Int64()).Sub(held.Renewed), 0)
	}
	return time.Now().Add(left), err
}

// take sets the lock, unless it is no longer as it was seen.
func (s *session) take(ctx context.Context, seen *lock) (bool, error) {
	filter := bson.M{"_id": stateID, "lock": bson.M{"$exists": false}}
	if seen != nil {
		filter = bson.M{"_id": stateID, "lock.attempt": seen.Attempt, "lock.renewed": seen.Renewed}
	}
	doc, err := s.modifyState(ctx, filter, renewal(bson.M{"lock.attempt": s.attempt}))
	if doc == nil {
		return false, err
	}
	return true, s.state.decode(doc)
}

// renewal returns an update that sets some fields and renews the lock.
func renewal(set bson.M) bson.M {
	return bson.M{"$set": set, "$currentDate": bson.M{"lock.renewed": true}}
}

// modifyState returns the state after an update, or nil if the filter does not match.
func (s *server) modifyState(ctx context.Context, filter, update bson.M) (rawbson.Doc, error) {
	arguments, err := bson.Marshal(bson.M{"query": filter, "update": update, "new": true})
	if err != nil {
		return nil, err
	}
	cmd := command("findAndModify", stateCollection)
	cmd.Elements(arguments)
	reply, err := s.call(ctx, "", s.durable(cmd))
	if value := reply.Get("value"); err == nil && value.Type == rawbson.TypeDocument {
		return value.Doc(), nil
	}
	return nil, err
}

// whileHeld updates the state if the lock is still this session's.
func (s *session) whileHeld(ctx context.Context, update bson.M) error {
	doc, err := s.modifyState(ctx, bson.M{"_id": stateID, "lock.attempt": s.attempt}, update)
	if err == nil && doc == nil {
		return errLockLost
	}
	return err
}

func (s *session) renew(ctx context.Context) error {
	sent := time.Now()
	err := s.whileHeld(ctx, renewal(bson.M{"lock.attempt": s.attempt}))
	if err == nil {
		s.renewed.Store(&sent)
	}
	return err
}

// keepAlive renews the lock until stop is closed. It need not report a failure,
// since each write renews the lock first.
func (s *session) keepAlive(ctx context.Context, stop <-chan struct{}) {
	for tick := time.Tick(s.lease / renewalsPerLease); ; {
		select {
		case <-stop:
			return
		case <-tick:
			_ = s.renew(ctx)
		}
	}
}

// release gives up the lock, even after Ctrl-C. It leaves the state as a
// command that changed nothing found it, or drops it if no run is left.
func (s *session) release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), defaultLease)
	defer cancel()
	tries := 0
	return s.persist(ctx, func() (err error) {
		if len(s.state.Runs) == 0 {
			err = s.drop(ctx, namespace{Collection: stateCollection})
		} else {
			err = s.whileHeld(ctx, bson.M{"$unset": bson.M{"lock": true}})
		}
		tries++
		if tries > 1 && errors.Is(err, errLockLost) { // Only the reply was lost.
			return nil
		}
		return err
	})
}

// awaitPredecessors waits until no write of an earlier run is still executing.
// A server goes on with a command, such as an index build, after its client dies.
func (s *session) awaitPredecessors(ctx context.Context) error {
	ownOnly, told := false, false
	for {
		cmd := bareCommand("currentOp")
		cmd.String("command.comment", s.comment())
		if ownOnly {
			cmd.Bool("$ownOps", true)
		}
		reply, err := s.call(ctx, "admin", cmd)
		if mongoerr.Received(err, mongoerr.Unauthorized) && !ownOnly {
			ownOnly = true // Anyone may see their own user's commands.
			continue
		}
		if running := reply.Get("inprog"); err != nil || running.Type != rawbson.TypeArray || running.Doc().IsEmpty() {
			return err
		}
		if !told {
			told = true
			s.notef("waiting for the last command of an earlier rekey to end on the server")
		}
		if err := sleep(ctx, s.lease/pollsPerLease); err != nil {
			return err
		}
	}
}
