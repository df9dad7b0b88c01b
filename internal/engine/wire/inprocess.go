package wire

import (
	"context"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/dozen/dozen/internal/engine/command"
)

// Dial returns a connection from inside the process. It has no goroutine: a
// command runs on the caller's, inside the Read that waits for its reply, or the
// Write if there is none. That is three times as fast as a socket.
func (s *Server) Dial() (net.Conn, error) {
	if s.isClosed() {
		return nil, ErrClosed
	}
	c := &inProcess{server: s}
	c.ctx, c.hangUp = context.WithCancel(s.ctx)
	c.session = s.executor.Session(c.ctx, command.Client{Address: address{}.String(), InProcess: true, Local: true})
	return c, nil
}

// An inProcess connection expects what drivers do: one Read or Write at a time,
// each message in one Write, and Close from any goroutine.
type inProcess struct {
	exchange
	server  *Server
	ctx     context.Context
	hangUp  context.CancelFunc
	waiting bool // a message has been parsed, with the result fault, but not run
	fault   error
	unread  []byte // the rest of the reply

	mu       sync.Mutex
	deadline time.Time
}

func (c *inProcess) Write(p []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, net.ErrClosed
	}
	if len(p) < headerSize || int(le.Uint32(p)) != len(p) || c.waiting || len(c.unread) > 0 {
		return 0, malformed("an in-process connection takes one whole message at a time")
	}
	if _, err := messageSize(p, command.MaxMessageSize); err != nil {
		return 0, err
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
	if c.unread = c.unread[n:]; len(c.unread) == 0 {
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
	if !c.server.answering.TryRLock() {
		return ErrClosed
	}
	defer c.server.answering.RUnlock()
	c.out = borrow(c.out)
	c.answer(c.fault)
	if c.in = giveBack(c.in); c.ctx.Err() != nil {
		return net.ErrClosed
	}
	if c.unread = c.out; c.message.silent {
		c.out, c.unread = giveBack(c.out), nil
	}
	return nil
}

func (c *inProcess) Close() error {
	c.hangUp()
	c.session.Close()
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

type address struct{}

func (address) Network() string { return "in-process" }
func (address) String() string  { return "in-process" }
