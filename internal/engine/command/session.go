package command

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

const (
	sessionTimeout      = 30 * time.Minute
	sessionSweepSeconds = 60
	maxSessions         = 1_000_000
)

// A session is the state of a logical session that has used a transaction number. Others need none.
type session struct {
	id   storage.SessionID
	turn chan struct{} // full while a command, or whoever ends its transaction, has the session

	// The holder of the turn has these.
	loaded    bool // the stored receipts have been read
	txnNumber int64
	state     txnState
	txn       *transaction // nil unless the state is txnOpen

	// The table's lock guards these.
	users    int // the holder of the turn and those waiting
	running  *call
	lastUsed time.Time
}

// A txnState says what became of a session's highest transaction number.
type txnState int

const (
	txnRetryableWrite txnState = iota // or unused
	txnOpen
	txnCommitted
	txnAborted
)

type sessionTable struct {
	lifetimeSeconds atomic.Int64 // of a transaction

	mu   sync.Mutex
	open map[storage.SessionID]*session
}

// checkOut gives c its session, once the session's earlier commands have ended.
func (t *sessionTable) checkOut(c *call) (*session, error) {
	s, err := t.join(c.lsid)
	if err != nil {
		return nil, err
	}
	select {
	case s.turn <- struct{}{}:
	default:
		got := false
		err = c.check.Wait(func(ctx context.Context) {
			select {
			case s.turn <- struct{}{}:
				got = true
			case <-ctx.Done():
			}
		})
		if !got {
			t.mu.Lock()
			defer t.mu.Unlock()
			s.users--
			return nil, err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	s.running, s.lastUsed = c, c.began
	return s, nil
}

func (t *sessionTable) join(id storage.SessionID) (*session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.open[id]
	if s == nil {
		if len(t.open) >= maxSessions {
			return nil, mongoerr.New(mongoerr.TooManyLogicalSessions,
				"too many sessions: the limit is %d; end those that are no longer used", maxSessions)
		}
		s = &session{id: id, turn: make(chan struct{}, 1), txnNumber: noTxnNumber}
		t.open[id] = s
	}
	s.users++
	return s, nil
}

func (t *sessionTable) checkIn(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.running = nil
	s.users--
	<-s.turn
}

// abortFromOutside aborts the open transaction of s, if it has the given number or that is noTxnNumber.
// It interrupts a command of that transaction, and waits for it to end.
func (e *Executor) abortFromOutside(s *session, txnNumber int64) error {
	e.sessions.mu.Lock()
	s.users++
	running := s.running
	e.sessions.mu.Unlock()
	if running != nil && running.inTransaction && (txnNumber == noTxnNumber || txnNumber == running.txnNumber) {
		running.conn.interrupt(func(c *call) bool { return c == running })
	}
	s.turn <- struct{}{}
	defer e.sessions.checkIn(s)
	if txnNumber != noTxnNumber && txnNumber != s.txnNumber {
		return nil
	}
	return e.endTransaction(s, txnAborted)
}

// abortSessions aborts the transactions of the sessions with the given ids, or of all for nil.
func (e *Executor) abortSessions(ids []storage.SessionID) (err error) {
	var found []*session
	e.sessions.mu.Lock()
	for _, id := range ids {
		if s := e.sessions.open[id]; s != nil {
			found = append(found, s)
		}
	}
	if ids == nil {
		for _, s := range e.sessions.open {
			found = append(found, s)
		}
	}
	e.sessions.mu.Unlock()
	for _, s := range found {
		err = errors.Join(err, e.abortFromOutside(s, noTxnNumber))
	}
	return err
}

// expireSessions forgets the sessions, and the receipts, that have not been used for sessionTimeout.
func (e *Executor) expireSessions(now time.Time) error {
	since := now.Add(-sessionTimeout)
	e.sessions.mu.Lock()
	for id, s := range e.sessions.open {
		if s.users == 0 && s.txn == nil && s.lastUsed.Before(since) { // Without users, nobody has the turn.
			delete(e.sessions.open, id)
		}
	}
	e.sessions.mu.Unlock()
	if !e.store.Writable() {
		return nil
	}
	return e.store.ExpireReceipts(since)
}

// sessionID reads the id in an lsid.
func (a *args) sessionID(owner string, lsid rawbson.Value) storage.SessionID {
	if lsid.Type != rawbson.TypeDocument {
		a.wrongType("lsid", lsid, "object")
		return storage.SessionID{}
	}
	id := lsid.Doc().Get("id")
	if !id.IsUUID() {
		fields := args{owner: owner, fields: lsid.Doc(), outer: a}
		fields.require("id")
		fields.wrongType("id", id, "uuid")
		return storage.SessionID{}
	}
	_, data := id.Binary()
	return storage.SessionID(data)
}

// listedSessions reads the list of sessions that is the command's first field. It is nil if that is empty.
func (c *call) listedSessions() (ids []storage.SessionID) {
	for _, lsid := range c.array(c.name).All() {
		ids = append(ids, c.sessionID(c.name, lsid))
	}
	return ids
}

func startSession(c *call) error {
	id := uuid.New()
	c.reply.Document("id", rawbson.Field("id", rawbson.Binary(bson.TypeBinaryUUID, id[:])))
	c.reply.Int32("timeoutMinutes", int32(sessionTimeout/time.Minute))
	return nil
}

// endSessions comes from a driver that closes, perhaps on a connection that has not authenticated.
func endSessions(c *call) error {
	ids := c.listedSessions()
	if c.err != nil || ids == nil || !c.conn.Admitted() {
		return c.err
	}
	return c.abortSessions(ids)
}

func killSessions(c *call) error {
	ids := c.listedSessions()
	if c.err != nil {
		return c.err
	}
	return c.kill(ids)
}

func killAllSessions(c *call) error {
	if len(c.docs(c.name)) > 0 {
		c.keep(mongoerr.Unsupported("choosing sessions by user or pattern in %s; give an empty list", c.name))
	}
	if c.err != nil {
		return c.err
	}
	return c.kill(nil)
}

// kill ends the commands, transactions and cursors of the sessions with the given ids, or of all for nil.
func (c *call) kill(ids []storage.SessionID) error {
	doomed := func(id storage.SessionID) bool {
		return id != storage.SessionID{} && (ids == nil || slices.Contains(ids, id))
	}
	for _, conn := range c.allConnections() {
		conn.interrupt(func(other *call) bool { return other != c && doomed(other.lsid) })
	}
	return errors.Join(c.abortSessions(ids), c.cursors.closeIf(func(cur *cursor) bool { return doomed(cur.lsid) }))
}
