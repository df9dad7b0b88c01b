package wire

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/dozen/dozen/internal/engine/command"
)

// A phase is what a connection is doing, for the watchdog.
type phase int

const (
	unknown      phase = iota // waiting for a client that has said nothing, or has not authenticated
	idle                      // waiting for any other
	transferring              // in the middle of a message
	running
	unanswered // running a command that gets no reply, which its client need not wait for
)

// A conn is a connection that a listener accepted.
type conn struct {
	exchange
	server   *Server
	socket   net.Conn
	reader   *bufio.Reader
	open     context.Context    // the socket is closed when it ends
	hangUp   context.CancelFunc // ends open, and interrupts the command
	refusal  error              // the answer to its first message, if it is one too many
	lingerer lingerer

	mu      sync.Mutex
	phase   phase
	since   time.Time     // when the watchdog first saw the phase; zero until then
	peeking chan struct{} // closed when the watchdog's read of the socket has ended
}

func (s *Server) newConn(socket net.Conn) *conn {
	c := &conn{server: s, socket: socket, reader: bufio.NewReader(socket)}
	c.open, c.hangUp = context.WithCancel(context.Background())
	ctx, interrupt := context.WithCancel(s.ctx)
	context.AfterFunc(c.open, interrupt)
	local := socket.LocalAddr()
	c.client = s.executor.Connect(ctx, command.Client{
		Address: fmt.Sprint(socket.RemoteAddr()), Reached: fmt.Sprint(local), Local: IsLocal(local),
	})
	return c
}

// IsLocal reports whether only this machine can reach an address.
func IsLocal(address net.Addr) bool {
	switch a := address.(type) {
	case *net.TCPAddr:
		return a.IP.IsLoopback()
	case *net.UnixAddr:
		return true
	}
	return false
}

func (c *conn) serve() {
	closed := make(chan struct{})
	context.AfterFunc(c.open, func() {
		release(c.socket)
		close(closed)
	})
	defer func() {
		if recover() != nil {
			c.server.log.Error("connection panicked", "stack", string(debug.Stack()))
		}
		c.enter(idle)
		c.hangUp()
		<-closed
		c.awaitPeek()
		c.client.Close()
	}()
	for c.next() {
		c.in, c.out = giveBack(c.in), giveBack(c.out)
		if c.client.Admitted() {
			c.enter(idle)
		} else {
			c.enter(unknown)
		}
		c.awaitPeek()
		c.linger()
	}
}

// next answers one message, and reports whether to wait for another.
func (c *conn) next() bool {
	if _, err := c.reader.Peek(1); err != nil {
		return false
	}
	c.enter(transferring)
	header, err := c.reader.Peek(headerSize)
	if err != nil {
		return false
	}
	limit := c.sizeLimit()
	if c.refusal != nil {
		limit = handshakeSize
	}
	size, fault := messageSize(header, limit)
	switch {
	case fault != nil:
		c.message.readHeader(header)
	case c.receive(size) == nil:
		fault = cmp.Or(c.message.parse(c.in), c.refusal)
	default:
		return false
	}
	if !c.server.answering.TryRLock() {
		return false
	}
	defer c.server.answering.RUnlock()
	if c.message.silent {
		c.enter(unanswered)
	} else {
		c.enter(running)
	}
	c.out = borrow(c.out)
	goOn := c.answer(fault) && c.refusal == nil
	return c.send() == nil && goOn
}

// receive reads a message into c.in, which grows only as its bytes arrive.
func (c *conn) receive(size int) error {
	if size > keptSize {
		c.in = borrow(c.in)
	}
	for len(c.in) < size {
		c.in = slices.Grow(c.in, min(size-len(c.in), max(len(c.in), 8*keptSize)))
		n, err := c.reader.Read(c.in[len(c.in):min(cap(c.in), size)])
		c.in = c.in[:len(c.in)+n]
		if err != nil {
			return err
		}
		if len(c.in)/progressSize != (len(c.in)-n)/progressSize {
			c.enter(transferring)
		}
	}
	return nil
}

// progressSize is how many bytes must move for a transfer not to count as stalled.
const progressSize = 256 << 10

func (c *conn) send() error {
	for part := range slices.Chunk(c.out, progressSize) {
		c.enter(transferring)
		if _, err := c.socket.Write(part); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) enter(p phase) {
	c.mu.Lock()
	c.phase, c.since = p, time.Time{}
	c.mu.Unlock()
}

// awaitPeek takes the reader back from the watchdog. The connection must have left the running phase.
func (c *conn) awaitPeek() {
	c.mu.Lock()
	peeking := c.peeking
	c.peeking = nil
	c.mu.Unlock()
	if peeking != nil {
		<-peeking
	}
}

// inspect is the watchdog's look at the connection.
func (c *conn) inspect(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.since.IsZero() {
		c.since = now
		return
	}
	limits, waited := c.server.limits, now.Sub(c.since)
	switch {
	case c.phase == transferring && waited > limits.Stall, c.phase == unknown && waited > limits.Silence:
		c.hangUp()
	case c.phase == running && c.peeking == nil:
		// A driver cancels a command by closing its connection.
		done := make(chan struct{})
		c.peeking = done
		go func() {
			defer close(done)
			if _, err := c.reader.Peek(1); err != nil {
				c.hangUp()
			}
		}()
	}
}
