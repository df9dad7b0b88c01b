package command

import (
	"context"
	"errors"
	"runtime/debug"
	"sync"
	"time"

	"github.com/xdg-go/scram"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// ErrClosed is the cause with which a server that closes ends the contexts of its connections.
var ErrClosed = errors.New("the store is closed")

// A Request is one command, already validated as BSON.
type Request struct {
	DB        string
	Body      rawbson.Doc
	Sequences []Sequence
}

// A Sequence stands for an array of documents in the body.
type Sequence struct {
	Name string
	Docs []rawbson.Doc
}

// A Client says who is at the other end of a connection.
type Client struct {
	Address   string
	InProcess bool // it needs no password
	Local     bool // it is on this machine
}

// A Session is the state of one connection. It runs one command at a time.
type Session struct {
	executor *Executor
	id       int32
	client   Client
	parent   context.Context

	user         string // who has authenticated, if anybody
	conversation *scram.ServerConversation

	// mu guards what currentOp and killOp reach from other sessions.
	mu      sync.Mutex
	ctx     context.Context
	cancel  context.CancelFunc
	appName string
	running *call
}

// Session starts a session, whose commands are interrupted when ctx ends.
func (e *Executor) Session(ctx context.Context, client Client) *Session {
	s := &Session{executor: e, client: client, parent: ctx}
	s.ctx, s.cancel = context.WithCancel(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lastSession++
	s.id, e.sessions[s] = e.lastSession, struct{}{}
	return s
}

// Close ends the session. Its cursors stay: drivers use them over any connection.
func (s *Session) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.executor.mu.Lock()
	defer s.executor.mu.Unlock()
	delete(s.executor.sessions, s)
}

// Admitted reports whether the session may do more than shake hands.
func (s *Session) Admitted() bool {
	return s.executor.users == nil || s.client.InProcess || s.user != ""
}

// Run runs a command and appends its reply to dst. It keeps nothing of req.
func (s *Session) Run(req Request, dst []byte) []byte {
	c := &call{Executor: s.executor, session: s, Request: req, began: time.Now(), op: s.executor.lastOp.Add(1)}
	c.reply.AppendTo(dst)
	err := c.run()
	reply := c.reply
	c.reply = rawbson.Builder{} // A cursor keeps c, and must not keep dst with it.
	if err != nil {
		// A driver that is told of a shutdown waits for the server to return, which inside the process it never does.
		if mongoerr.Is(err, mongoerr.Interrupted) && !s.client.InProcess && errors.Is(context.Cause(s.parent), ErrClosed) {
			err = mongoerr.New(mongoerr.InterruptedAtShutdown, "interrupted at shutdown")
		}
		if mongoerr.From(err).Code == mongoerr.InternalError {
			s.executor.logFailure(c.name, err)
		}
		return AppendError(dst, err)
	}
	reply.Double("ok", 1)
	return reply.Bytes()
}

// logFailure logs only the code, since a message may quote a document.
func (e *Executor) logFailure(during string, err error) {
	e.log.Error("operation failed", "operation", during, "code", mongoerr.From(err).Code.String())
}

// panicked logs the stack of a recovered panic, but not its value, and returns the error for it.
func (e *Executor) panicked(during string) error {
	e.log.Error("operation panicked", "operation", during, "stack", string(debug.Stack()))
	return mongoerr.New(mongoerr.InternalError, "dozen met a fault of its own in %s; please report it", during)
}

func (c *call) run() (err error) {
	defer func() {
		c.session.track(nil)
		if recover() != nil {
			err = c.panicked(c.name)
		}
	}()
	cmd, err := c.identify()
	if err != nil {
		return err
	}
	if cmd.keepsBody {
		c.Body = c.Body.Clone()
	}
	if err := c.parseCommon(cmd); err != nil {
		return err
	}
	c.counters[cmd.counter].Add(1)
	c.ctx = c.session.track(c)
	c.check.Reset(c.ctx, c.deadline(c.timeLimit))
	if err := cmd.run(c); err != nil {
		return err
	}
	if c.durable {
		return c.store.Sync()
	}
	return nil
}

// track records what the session is running, and returns the context for it.
func (s *Session) track(c *call) context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running = c; c != nil && s.ctx.Err() != nil { // killOp ended the last command.
		s.ctx, s.cancel = context.WithCancel(s.parent)
	}
	return s.ctx
}

// replaceBody changes the command of a running call, which currentOp may be reading.
func (s *Session) replaceBody(c *call, body rawbson.Doc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.Body = body
}
