package wire

import (
	"bytes"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/command"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

const (
	insertOne = `{"insert":"c","documents":[{}],"$db":"test"}`
	// endless keeps writing to c, if that has a document, until it is interrupted.
	endless = `{"delete":"c","deletes":[{"q":` + awkward.EndlessFilter + `,"limit":1}],"$db":"test"}`
)

// awaitRunning waits until n commands are running on the collection c.
func (r *rig) awaitRunning(observer client, n int) {
	r.t.Helper()
	r.await("commands to start or end", func() bool {
		return len(observer.do(`{"currentOp":1,"ns":"test.c","$db":"admin"}`).Get("inprog").Doc().Values()) == n
	})
}

func TestClaimedSizeIsNotAllocated(t *testing.T) {
	const claims = 20
	r := newRig(t, DefaultLimits(), nil)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range claims {
		c := r.dial()
		c.send(header(command.MaxMessageSize, opMsg), []byte("a few bytes"))
		if err := c.CloseWrite(); err != nil {
			t.Fatal(err)
		}
		c.expectEnd()
	}
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / claims; each > 1<<20 {
		t.Errorf("a header made the server allocate %d bytes", each)
	}
}

func TestConnectionLimit(t *testing.T) {
	limits := DefaultLimits()
	limits.Connections = 2
	r := newRig(t, limits, nil)
	first, second, third, fourth := r.dial(), r.dial(), r.dial(), r.dial()
	r.dial().expectEnd()
	third.send(msg(0, body(ping)))
	if reply := third.expect(mongoerr.OperationFailed); !strings.Contains(reply.String(), "too many open connections") {
		t.Errorf("got %s", reply)
	}
	third.expectEnd()
	second.do(ping)
	release(first)
	r.awaitConnections(2)
	r.dial().do(ping) // The fourth, which waits to be refused, does not take the free place.
	fourth.send(msg(0, body(ping)))
	fourth.expect(mongoerr.OperationFailed)
}

func TestSlowAndSilentClientsAreDropped(t *testing.T) {
	t.Parallel()
	limits := DefaultLimits()
	limits.Stall, limits.Silence = 1500*time.Millisecond, 1500*time.Millisecond
	megabyte := rawbson.Field("s", rawbson.Binary(0, make([]byte, 1<<20)))
	large := msg(0, body(`{"insert":"c","$db":"test"}`), sequence("documents", megabyte))
	r := newRig(t, limits, nil)
	resting := r.dial()
	resting.send(large)
	resting.expect(0)

	silent, halfHeader, deaf, dripping := r.dial(), r.dial(), r.dial(), r.dial()
	halfHeader.send([]byte{100, 0})
	deaf.send(bytes.Repeat(msg(0, body(`{"find":"c","$db":"test"}`)), 200))
	dripping.send(header(1<<20, opMsg))
	r.await("the end of a message that comes byte by byte", func() bool {
		_, err := dripping.Write([]byte{0})
		return err != nil
	})
	silent.expectEnd()
	halfHeader.expectEnd()
	r.awaitConnections(1)
	resting.do(ping)
}

func TestStrangerGetsLittleRoomAndTime(t *testing.T) {
	t.Parallel()
	users, err := command.NewUsers(map[string]string{"ann": "secret"})
	if err != nil {
		t.Fatal(err)
	}
	limits := DefaultLimits()
	limits.Silence = time.Second
	r := newRig(t, limits, users)
	greedy := r.dial()
	greedy.send(header(handshakeSize+1, opMsg))
	greedy.expect(mongoerr.ProtocolError)
	lingering := r.dial()
	lingering.do(ping)
	lingering.expectEnd()
}

func TestHangingUpInterruptsTheCommand(t *testing.T) {
	r := newRig(t, DefaultLimits(), nil)
	observer, holder, waiter := r.dial(), r.dial(), r.dial()
	observer.do(insertOne)
	holder.send(msg(0, body(endless)))
	r.awaitRunning(observer, 1)
	waiter.send(msg(0, body(endless)))
	r.awaitRunning(observer, 2)
	release(waiter)
	r.awaitRunning(observer, 1)
	release(holder)
	observer.do(insertOne)
}

func TestUnacknowledgedWritesOutliveTheirClient(t *testing.T) {
	const writes = 300
	r := newRig(t, DefaultLimits(), nil)
	observer, holder, writer := r.dial(), r.dial(), r.dial()
	observer.do(insertOne)
	holder.send(msg(0, body(endless)))
	r.awaitRunning(observer, 1)
	writer.send(bytes.Repeat(msg(moreToCome, body(insertOne)), writes))
	release(writer)
	release(holder) // The watchdog sees both go while the first write waits for the lock.
	r.awaitConnections(1)
	if n := observer.do(`{"count":"c","$db":"test"}`).Get("n").Int32(); n != 1+writes {
		t.Errorf("%d of %d writes were made", n-1, writes)
	}
}

func TestCloseDrainsAndThenInterrupts(t *testing.T) {
	limits := DefaultLimits()
	limits.Drain = 50 * time.Millisecond
	for name, drain := range map[string]time.Duration{"drains": patience, "interrupts": limits.Drain} {
		t.Run(name, func(t *testing.T) {
			limits.Drain = drain
			r := newRig(t, limits, nil)
			observer, holder, waiter := r.dial(), r.dial(), r.dial()
			observer.do(insertOne)
			holder.send(msg(0, body(endless)))
			r.awaitRunning(observer, 1)
			waiter.send(msg(0, body(`{"drop":"c","$db":"test"}`)))
			r.awaitRunning(observer, 2)
			closed := make(chan struct{})
			go func() {
				r.Close()
				close(closed)
			}()
			r.await("Close to begin", r.isClosed)
			if drain == patience {
				release(holder)
				waiter.expect(0)
			} else {
				holder.expect(mongoerr.InterruptedAtShutdown)
			}
			observer.expectEnd()
			<-closed
		})
	}
}

type panickingListener struct{ net.Listener }

type panickingConn struct{ net.Conn }

func (l panickingListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	return panickingConn{socket}, err
}

func (panickingConn) Write([]byte) (int, error) { panic("a fault outside any command") }

func TestPanicEndsOnlyItsConnection(t *testing.T) {
	r := newRig(t, DefaultLimits(), nil)
	bystander := r.dial()
	r.listen(func(l net.Listener) net.Listener { return panickingListener{l} })
	c := r.dial()
	c.send(msg(0, body(ping)))
	c.expectEnd()
	bystander.do(ping)
}
