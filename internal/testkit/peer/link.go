package peer

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// A Link is a loopback proxy in front of a server, whose connections share a limit on their bytes.
// It stands in for a machine of the server's own, where many servers have a few cores between them.
type Link struct {
	rate atomic.Int64 // bytes a second, in both directions together; 0 for no limit

	mu   sync.Mutex
	free time.Time // when all that has been let in will have passed
}

// Limit sets the bytes a second. Zero lifts the limit.
func (l *Link) Limit(rate int64) { l.rate.Store(rate) }

// AddLinkedShard adds a shard to a cluster, which reaches it only through a link, and without compression.
func AddLinkedShard(t testing.TB, mongos *Server, name string) *Link {
	t.Helper()
	server := Mongod(t, "--replSet", name, "--shardsvr", "--wiredTigerCacheSizeGB", "0.25",
		"--networkMessageCompressors", "disabled")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() }) // Its connections end with the server.
	link := new(Link)
	go link.serve(listener, server.Addr)

	addr, admin := listener.Addr().String(), Connect(t, server.URI()).Database("admin")
	run(t, admin, "replSetInitiate", bson.M{"_id": name, "members": bson.A{bson.M{"_id": 0, "host": addr}}})
	await(t, "a primary", func() bool { return run(t, admin, "hello", 1).Lookup("isWritablePrimary").Boolean() })
	run(t, Connect(t, mongos.URI()).Database("admin"), "addShard", name+"/"+addr)
	return link
}

func (l *Link) serve(listener net.Listener, addr string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", addr)
		if err != nil {
			_ = client.Close() // That is how the client learns of it.
			continue
		}
		go l.pass(server, client)
		go l.pass(client, server)
	}
}

// pass copies until either side fails, and then closes the receiving one.
func (l *Link) pass(to, from net.Conn) {
	defer to.Close() //nolint:errcheck // Nothing is left to tell.
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		time.Sleep(l.admit(n))
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// admit returns for how long some bytes must wait. A short burst is let through, since a sleep is never exact.
func (l *Link) admit(size int) time.Duration {
	const burst = 5 * time.Millisecond
	rate := l.rate.Load()
	if rate == 0 {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	queued := max(time.Until(l.free), 0) + time.Duration(size)*time.Second/time.Duration(rate)
	l.free = time.Now().Add(queued)
	return queued - burst
}
