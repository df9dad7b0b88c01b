package wire

import (
	"errors"
	"hash/crc32"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/command"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// patience is how long a test waits for what should happen at once.
const patience = time.Minute

const ping = `{"ping":1,"$db":"test"}`

// A rig is a server on a loopback port, with a store in memory.
type rig struct {
	*Server
	t       *testing.T
	address string
}

func newRig(t *testing.T, limits Limits, users *command.Users) *rig {
	log := slog.New(slog.DiscardHandler)
	store, err := storage.Open(storage.Options{Logger: log})
	if err != nil {
		t.Fatal(err)
	}
	executor := command.New(store, users, log)
	r := &rig{Server: NewServer(executor, limits, log), t: t}
	t.Cleanup(func() {
		if !r.isClosed() {
			r.Close()
		}
		if err := errors.Join(executor.Close(), store.Close()); err != nil {
			t.Error(err)
		}
	})
	r.listen(func(l net.Listener) net.Listener { return l })
	return r
}

// listen moves the rig's address to a further listener.
func (r *rig) listen(wrap func(net.Listener) net.Listener) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		r.t.Fatal(err)
	}
	r.address = l.Addr().String()
	served := make(chan error)
	go func() { served <- r.Serve(wrap(l)) }()
	r.t.Cleanup(func() {
		release(l)
		if err := <-served; err != nil && !errors.Is(err, ErrClosed) {
			r.t.Error(err)
		}
	})
}

func (r *rig) await(what string, happened func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("waited in vain for %s", what)
		}
	}
}

func (r *rig) awaitConnections(n int) {
	r.t.Helper()
	r.await("connections to open or end", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.conns) == n
	})
}

// A client writes messages byte by byte, as no driver would.
type client struct {
	*net.TCPConn
	t *testing.T
}

func (r *rig) dial() client {
	socket, err := net.Dial("tcp", r.address)
	if err == nil {
		r.t.Cleanup(func() { release(socket) })
		err = socket.SetDeadline(time.Now().Add(patience))
	}
	if err != nil {
		r.t.Fatal(err)
	}
	return client{socket.(*net.TCPConn), r.t}
}

func (c client) send(messages ...[]byte) {
	c.t.Helper()
	if _, err := c.Write(slices.Concat(messages...)); err != nil {
		c.t.Fatal(err)
	}
}

// receive returns the next reply, or nil if the server has hung up.
func (c client) receive() rawbson.Doc {
	c.t.Helper()
	var rest []byte
	header := make([]byte, headerSize)
	_, err := io.ReadFull(c, header)
	if err == nil {
		rest = make([]byte, le.Uint32(header)-headerSize)
		_, err = io.ReadFull(c, rest)
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		c.t.Fatal("the server neither answers nor hangs up")
	case err != nil:
		return nil
	case le.Uint32(header[12:]) == opReply:
		return rest[20:]
	}
	return rest[5:]
}

// expect reads a reply with the given code, which is 0 for success.
func (c client) expect(code mongoerr.Code) rawbson.Doc {
	c.t.Helper()
	reply := c.receive()
	if got, _ := reply.Get("code").AsInt64(); reply == nil || mongoerr.Code(got) != code {
		c.t.Fatalf("got %.300s, want code %d", reply, code)
	}
	return reply
}

func (c client) expectEnd() {
	c.t.Helper()
	if reply := c.receive(); reply != nil {
		c.t.Fatalf("got %.300s, want the connection to end", reply)
	}
}

func (c client) do(text string) rawbson.Doc {
	c.t.Helper()
	c.send(msg(0, body(text)))
	return c.expect(0)
}

func header(size, opcode uint32) []byte {
	return le.AppendUint32(append(le.AppendUint32(nil, size), 7, 0, 0, 0, 0, 0, 0, 0), opcode)
}

func frame(opcode uint32, parts ...[]byte) []byte {
	rest := slices.Concat(parts...)
	return append(header(uint32(headerSize+len(rest)), opcode), rest...)
}

func msg(flags uint32, sections ...[]byte) []byte {
	return frame(opMsg, le.AppendUint32(nil, flags), slices.Concat(sections...))
}

func checksummed(sections ...[]byte) []byte {
	m := msg(checksumPresent, append(sections, make([]byte, 4))...)
	m = m[:len(m)-4]
	return le.AppendUint32(m, crc32.Checksum(m, crc32.MakeTable(crc32.Castagnoli)))
}

func legacyQuery(namespace, text string) []byte {
	return frame(opQuery, make([]byte, 4), []byte(namespace), make([]byte, 9), awkward.Doc(text))
}

func body(text string) []byte { return append([]byte{0}, awkward.Doc(text)...) }

func sequence(name string, docs ...[]byte) []byte {
	rest := slices.Concat([]byte(name+"\x00"), slices.Concat(docs...))
	return append(le.AppendUint32([]byte{1}, uint32(4+len(rest))), rest...)
}
