package dozen

import (
	"cmp"
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/engine/wire"
)

// Connect returns a client of the official driver that reaches the store inside
// the process, without a socket. The options apply as in mongo.Connect, except
// those that say where and how to reach a server. [DB.Close] disconnects the client.
func (db *DB) Connect(opts ...*options.ClientOptions) (*mongo.Client, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed {
		return nil, ErrClosed
	}
	d := &dialer{server: db.server}
	merged := options.MergeClientOptions(append(slices.Clip(opts), options.Client())...)
	merged.SetHosts([]string{"dozen.invalid:27017"}).SetDirect(true).SetDialer(d)
	merged.TLSConfig, merged.Auth, merged.ReplicaSet, merged.LoadBalanced, merged.ConnectTimeout = nil, nil, nil, nil, nil
	if merged.ServerSelectionTimeout == nil {
		merged.SetServerSelectionTimeout(0) // Its timer is a twelfth of a call, and no call waits for this server.
	}
	found := whenFound(merged)
	client, err := mongo.Connect(merged)
	if err != nil {
		return nil, err
	}
	<-found
	d.client = client
	db.dialers = append(slices.DeleteFunc(db.dialers, (*dialer).finished), d)
	return client, nil
}

// whenFound returns a channel that is closed once a client with these options knows its server.
//
// A call that waits for the driver to find a server does not notice a Disconnect,
// and spins until its timeout. So a client is handed out only once it has found the
// store, and [wire.Server.Dial] gives it no cause to look again.
func whenFound(opts *options.ClientOptions) <-chan struct{} {
	found := make(chan struct{})
	announce := sync.OnceFunc(func() { close(found) })
	monitor := *cmp.Or(opts.ServerMonitor, &event.ServerMonitor{})
	callers := monitor.TopologyDescriptionChanged
	monitor.TopologyDescriptionChanged = func(e *event.TopologyDescriptionChangedEvent) {
		if callers != nil {
			callers(e)
		}
		if servers := e.NewDescription.Servers; len(servers) > 0 && servers[0].Kind == "Standalone" {
			announce()
		}
	}
	opts.SetServerMonitor(&monitor)
	return found
}

// A dialer makes the connections of one client.
type dialer struct {
	server         *wire.Server
	client         *mongo.Client
	opened, closed atomic.Int64
}

func (d *dialer) DialContext(context.Context, string, string) (net.Conn, error) {
	d.opened.Add(1)
	return &countedConn{Conn: d.server.Dial(), count: sync.OnceFunc(func() { d.closed.Add(1) })}, nil
}

// finished reports whether the client has been disconnected: until then its monitor keeps a connection.
func (d *dialer) finished() bool {
	closed := d.closed.Load()
	return closed > 0 && closed == d.opened.Load()
}

func (d *dialer) disconnect() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()                     // There is no server left to say goodbye to.
	_ = d.client.Disconnect(ctx) // Its owner may have done so already.
}

type countedConn struct {
	net.Conn
	count func()
}

func (c *countedConn) Close() error {
	c.count()
	return c.Conn.Close()
}
