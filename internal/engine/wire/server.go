// Package wire speaks MongoDB's wire protocol, over listeners and inside the process.
package wire

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/engine/command"
)

// ErrClosed is returned for a server that has been closed.
var ErrClosed = command.ErrClosed

// Limits bound what clients can hold.
type Limits struct {
	Connections int           // over listeners, at once
	Stall       time.Duration // for a message under way, in either direction, to make no progress
	Silence     time.Duration // for a client to send nothing, before its first message or before it authenticates
	Drain       time.Duration // for running commands to end by themselves at Close
}

// DefaultLimits returns the limits that docs/reliability.md states.
func DefaultLimits() Limits {
	return Limits{Connections: 2000, Stall: 30 * time.Second, Silence: time.Minute, Drain: 3 * time.Second}
}

// A Server passes the messages of its connections to an executor.
type Server struct {
	lastAnswered atomic.Pointer[conn]

	executor *command.Executor
	log      *slog.Logger
	limits   Limits

	ctx  context.Context // ends once Close has stopped waiting, which interrupts the commands
	stop context.CancelCauseFunc
	// answering is read-locked while a message is answered. Close locks it for good.
	answering sync.RWMutex
	workers   sync.WaitGroup

	mu        sync.Mutex
	closed    bool
	listeners map[net.Listener]struct{}
	conns     map[*conn]struct{}
	refused   int // of conns
	watching  sync.Once
}

// NewServer returns a server without connections.
func NewServer(executor *command.Executor, limits Limits, log *slog.Logger) *Server {
	s := &Server{executor: executor, log: log, limits: limits}
	s.listeners, s.conns = map[net.Listener]struct{}{}, map[*conn]struct{}{}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	return s
}

// Serve answers the connections of l, which it closes. It returns nil once the
// server or l is closed.
func (s *Server) Serve(l net.Listener) error {
	defer s.forget(l)
	if !s.remember(l) {
		return ErrClosed
	}
	for pause := time.Duration(0); ; {
		socket, err := l.Accept()
		if err == nil {
			pause = 0
			s.admit(socket)
			continue
		}
		if passing, ok := errors.AsType[temporary](err); !ok || !passing.Temporary() {
			if errors.Is(err, net.ErrClosed) || s.isClosed() {
				return nil
			}
			return err
		}
		s.log.Warn("cannot accept a connection", "error", err) // Most likely there are too many open files.
		pause = min(2*pause+5*time.Millisecond, time.Second)
		time.Sleep(pause)
	}
}

type temporary interface {
	error
	Temporary() bool
}

func (s *Server) isClosed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closed
}

func (s *Server) remember(l net.Listener) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return false
	}
	s.listeners[l] = struct{}{}
	s.watching.Do(func() { s.workers.Go(s.watch) })
	return true
}

func (s *Server) forget(l net.Listener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.listeners, l)
	release(l)
}

// release closes something whose failure to close loses nothing.
func release(c io.Closer) { _ = c.Close() }

// admit serves a new connection. Past the limit, as many again are told why they
// are refused, and the rest are just closed.
func (s *Server) admit(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	full := len(s.conns)-s.refused >= s.limits.Connections
	if s.closed || full && s.refused >= s.limits.Connections {
		release(socket)
		return
	}
	c := s.newConn(socket)
	if full {
		s.refused++
		s.log.Warn("refused a connection: too many are open", "limit", s.limits.Connections)
		c.refusal = mongoerr.New(mongoerr.OperationFailed,
			"too many open connections: the limit is %d", s.limits.Connections)
	}
	s.conns[c] = struct{}{}
	s.workers.Go(func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c)
		if full {
			s.refused--
		}
	})
}

// watch looks at all connections now and then. That spares each message the
// cost of deadlines, and of a second goroutine to notice that its client has gone.
func (s *Server) watch() {
	const interval = 100 * time.Millisecond
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case now := <-ticker.C:
			s.eachConn(func(c *conn) { c.inspect(now) })
		}
	}
}

// Do runs f as if it were a command: Close waits for it, and then ends its context.
func (s *Server) Do(ctx context.Context, f func(context.Context) error) error {
	if !s.answering.TryRLock() {
		return ErrClosed
	}
	defer s.answering.RUnlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	return f(ctx)
}

// Close stops accepting, lets running commands end, interrupts those that take
// too long, and closes every connection. It must be called only once.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	for l := range s.listeners {
		release(l)
	}
	s.mu.Unlock()
	const replyTime = time.Second // for an interrupted command to tell its client
	interrupt := time.AfterFunc(s.limits.Drain, func() { s.stop(ErrClosed) })
	hangUp := time.AfterFunc(s.limits.Drain+replyTime, s.hangUpAll)
	s.answering.Lock()
	interrupt.Stop()
	hangUp.Stop()
	s.stop(ErrClosed)
	s.hangUpAll()
	s.workers.Wait()
}

func (s *Server) hangUpAll() { s.eachConn(func(c *conn) { c.hangUp() }) }

func (s *Server) eachConn(f func(*conn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		f(c)
	}
}
