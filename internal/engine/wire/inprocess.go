package wire

import (
	"context"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/engine/command"
)

// Dial returns a connection from inside the process. It has no goroutine: a
// command runs on the caller's, inside the Read that waits for its reply, or the
// Write if there is none. That is three times as fast as a socket.
//
// A driver that meets a network error waits for the server to come back, even if
// it is disconnected meanwhile. So once the server is closed, the connection still
// shakes hands and refuses all else in a reply, and an error that has no reply
// to go in passes for a cancellation.
func (s *Server) Dial() net.Conn {
	c := &inProcess{server: s}
	c.ctx, c.cancel = context.WithCancel(s.ctx)
	name := address{}.String()
	c.client = s.executor.Connect(c.ctx, command.Client{Address: name, Reached: name, InProcess: true, Local: true})
	return c
}

// An inProcess connection expects what drivers do: one Read or Write at a time,
// each message in one Write, and Close from any goroutine.
type inProcess struct {
	exchange
	server  *Server
	ctx     context.Context
	cancel  context.CancelFunc
	hungUp  atomic.Bool // by the client; ctx also ends with the server
	waiting bool        // a message has been parsed, with the result fault, but not run
	fault   error
	unread  []byte // the rest of the reply

	mu       sync.Mutex
	deadline time.Time
}

func (c *inProcess) Write(p []byte) (int, error) {
	if c.hungUp.Load() {
		return 0, net.ErrClosed
	}
	if len(p) < headerSize || int(le.Uint32(p)) != len(p) || c.waiting || len(c.unread) > 0 {
		return 0, cancelled{malformed("an in-process connection takes one whole message at a time")}
	}
	if _, err := messageSize(p, command.MaxMessageSize); err != nil {
		return 0, cancelled{err}
	}
	if len(p) > keptSize {
		c.in = borrow(c.in)
	}
	c.in = append(c.in[:0], p...)
	c.fault, c.waiting = c.message.parse(c.in), true
	if c.message.silent {
		return len(p), c.run()
	}
	return len(p), nil
}

func (c *inProcess) Read(p []byte) (int, error) {
	if c.waiting {
		if err := c.runUntilDeadline(); err != nil {
			return 0, err
		}
	}
	if len(c.unread) == 0 {
		return 0, io.EOF // No reply will ever come.
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	if len(c.unread) == 0 {
		c.out, c.unread = giveBack(c.out), nil
	}
	return n, nil
}

func (c *inProcess) runUntilDeadline() error {
	c.mu.Lock()
	deadline := c.deadline
	c.mu.Unlock()
	if deadline.IsZero() {
		return c.run()
	}
	timer := time.AfterFunc(time.Until(deadline), c.hangUp)
	err := c.run()
	if !timer.Stop() {
		c.unread = nil
		return os.ErrDeadlineExceeded
	}
	return err
}

func (c *inProcess) run() error {
	c.waiting = false
	switch {
	case c.server.answering.TryRLock():
		defer c.server.answering.RUnlock()
	case c.message.silent:
		return cancelled{ErrClosed}
	case c.fault == nil && !isHello(c.message.Body):
		c.fault = mongoerr.New(mongoerr.Interrupted, "%v", ErrClosed)
	}
	c.out = borrow(c.out)
	c.answer(c.fault)
	c.in = giveBack(c.in)
	if c.hungUp.Load() {
		return net.ErrClosed
	}
	if c.message.silent {
		c.out = giveBack(c.out)
	} else {
		c.unread = c.out
	}
	return nil
}

func (c *inProcess) hangUp() {
	c.hungUp.Store(true)
	c.cancel()
}

func (c *inProcess) Close() error {
	c.hangUp()
	c.client.Close()
	return nil
}

func (c *inProcess) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.deadline = t
	return nil
}

func (c *inProcess) SetDeadline(t time.Time) error { return c.SetReadDeadline(t) }

// SetWriteDeadline has nothing to bound: a Write does not wait for the other end.
func (*inProcess) SetWriteDeadline(time.Time) error { return nil }

func (*inProcess) LocalAddr() net.Addr  { return address{} }
func (*inProcess) RemoteAddr() net.Addr { return address{} }

// cancelled is an error for which a driver does not blame the server.
type cancelled struct{ error }

func (c cancelled) Unwrap() []error { return []error{c.error, context.Canceled} }

type address struct{}

func (address) Network() string { return "in-process" }
func (address) String() string  { return "in-process" }
