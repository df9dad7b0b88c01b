package command

import (
	"cmp"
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
	Reached   string // the server's address, as near as is known to the one that the client dialled
	InProcess bool   // it needs no password
	Local     bool   // it is on this machine
}

// A Connection is the state of one client connection. It runs one command at a time.
type Connection struct {
	executor *Executor
	id       int32
	client   Client
	parent   context.Context

	user         string // who has authenticated, if anybody
	conversation *scram.ServerConversation

	// mu guards what currentOp and killOp reach from other connections.
	mu      sync.Mutex
	ctx     context.Context
	cancel  context.CancelFunc
	appName string
	running *call
}

// Connect opens a connection, whose commands are interrupted when ctx ends.
func (e *Executor) Connect(ctx context.Context, client Client) *Connection {
	conn := &Connection{executor: e, client: client, parent: ctx}
	conn.ctx, conn.cancel = context.WithCancel(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lastConnection++
	conn.id = e.lastConnection
	e.connections[conn] = struct{}{}
	return conn
}

// Close ends the connection. Its cursors stay: drivers use them over any connection.
func (conn *Connection) Close() {
	conn.mu.Lock()
	conn.cancel()
	conn.mu.Unlock()
	conn.executor.mu.Lock()
	defer conn.executor.mu.Unlock()
	delete(conn.executor.connections, conn)
}

// Admitted reports whether the connection may do more than shake hands.
func (conn *Connection) Admitted() bool {
	return conn.executor.users == nil || conn.client.InProcess || conn.user != ""
}

// Run runs a command and appends its reply to dst. It keeps nothing of req.
func (conn *Connection) Run(req Request, dst []byte) []byte {
	c := &call{Executor: conn.executor, conn: conn, Request: req, began: time.Now(), op: conn.executor.lastOp.Add(1)}
	c.reply.AppendTo(dst)
	err := c.run()
	reply := c.reply
	c.reply = rawbson.Builder{} // A cursor keeps c, and must not keep dst with it.
	if err != nil {
		// A driver that is told of a shutdown waits for the server to return. Inside the process it never would.
		closing := !conn.client.InProcess && errors.Is(context.Cause(conn.parent), ErrClosed)
		if closing && mongoerr.Is(err, mongoerr.Interrupted) {
			err = mongoerr.New(mongoerr.InterruptedAtShutdown, "interrupted at shutdown")
		}
		if mongoerr.From(err).Code == mongoerr.InternalError {
			conn.executor.logFailure(c.name, err)
		}
		return AppendError(dst, c.labelled(err))
	}
	if c.unmetConcern != nil {
		addConcernError(&reply, c.unmetConcern)
	}
	reply.Double("ok", 1)
	c.addTimes(&reply)
	return reply.Bytes()
}

// logFailure logs only the code, since a message may quote a document.
func (e *Executor) logFailure(during string, err error) {
	e.log.Error("operation failed", "operation", during, "code", mongoerr.From(err).Code.String())
}

func (e *Executor) logIfFailed(during string, err error) {
	if err != nil {
		e.logFailure(during, err)
	}
}

// panicked logs the stack of a recovered panic, but not its value, and returns the error for it.
func (e *Executor) panicked(during string) error {
	e.log.Error("operation panicked", "operation", during, "stack", string(debug.Stack()))
	return mongoerr.New(mongoerr.InternalError, "dozen met a fault of its own in %s; please report it", during)
}

func (c *call) run() (err error) {
	defer func() {
		c.conn.track(nil)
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
	err = c.parseCommon(cmd)
	if err := cmp.Or(c.checkAPI(cmd), err); err != nil {
		return err
	}
	c.counters[cmd.counter].Add(1)
	c.ctx = c.conn.track(c)
	c.check.Reset(c.ctx, c.deadline(c.timeLimit))
	if c.numbered {
		err = c.runNumbered(cmd)
	} else {
		err = cmd.run(c)
	}
	if err != nil {
		return err
	}
	if c.durable {
		return c.store.Sync()
	}
	return nil
}

// track records what the connection is running, and returns the context for it.
func (conn *Connection) track(c *call) context.Context {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	conn.running = c
	if c != nil && conn.ctx.Err() != nil { // killOp ended the last command.
		conn.ctx, conn.cancel = context.WithCancel(conn.parent)
	}
	return conn.ctx
}

// interrupt ends the running command, if there is one and doomed picks it.
func (conn *Connection) interrupt(doomed func(*call) bool) {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	if conn.running != nil && doomed(conn.running) {
		conn.cancel()
	}
}
