package dozen

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// rediscoveryTime is how long Close lets a client look for the store. The driver looks every 500 ms.
const rediscoveryTime = 2 * time.Second

// Connect returns a client of the official driver that reaches the store inside
// the process, without a socket. The options apply as in mongo.Connect, except
// those that say where and how to reach a server. [DB.Close] disconnects the client,
// and from then on its calls and cursors fail at once.
func (db *DB) Connect(opts ...*options.ClientOptions) (*mongo.Client, error) {
	c := &localClient{dial: db.server.Dial, firstCheck: make(chan error, 1)}
	merged := options.MergeClientOptions(append(slices.Clip(opts), options.Client())...)
	merged.SetHosts([]string{"dozen.invalid:27017"}).SetDirect(true).SetDialer(c)
	merged.SetServerMonitor(c.monitor(merged.ServerMonitor))
	merged.TLSConfig, merged.Auth, merged.ConnectTimeout = nil, nil, nil
	merged.ReplicaSet, merged.LoadBalanced = nil, nil
	if merged.ServerSelectionTimeout == nil {
		merged.SetServerSelectionTimeout(0) // Its timer would take a twelfth of each call.
	}
	client, err := mongo.Connect(merged)
	if err != nil {
		return nil, err
	}
	c.client = client
	err = <-c.firstCheck
	if err == nil {
		err = db.addClient(c)
	}
	if err != nil {
		c.disconnect()
		return nil, err
	}
	return client, nil
}

// addClient leaves c for Close to disconnect.
func (db *DB) addClient(c *localClient) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed {
		return ErrClosed
	}
	db.clients = slices.DeleteFunc(db.clients, func(c *localClient) bool { return c.disconnected.Load() })
	db.clients = append(db.clients, c)
	return nil
}

// A localClient is a client from [DB.Connect], and its dialer.
//
// A call that waits in the driver's server selection does not notice a Disconnect, and
// spins until its timeout. So a client is handed out, and disconnected, only while it
// knows its server. The server answers the driver's checks even after Close.
type localClient struct {
	dial         func() net.Conn
	client       *mongo.Client
	firstCheck   chan error  // receives the outcome of the driver's first check of the server
	lost         atomic.Bool // the driver knew the server, and is looking for it again
	disconnected atomic.Bool
}

func (c *localClient) DialContext(context.Context, string, string) (net.Conn, error) {
	return c.dial(), nil
}

// monitor returns a monitor that keeps c up to date, and passes each event on to the caller's, if any.
func (c *localClient) monitor(callers *event.ServerMonitor) *event.ServerMonitor {
	callers = cmp.Or(callers, &event.ServerMonitor{})
	monitor := *callers
	var first sync.Once
	checked := func(err error) { first.Do(func() { c.firstCheck <- err }) }
	monitor.TopologyDescriptionChanged = after(callers.TopologyDescriptionChanged,
		func(e *event.TopologyDescriptionChangedEvent) {
			known := isServerKnown(e.NewDescription)
			if known || isServerKnown(e.PreviousDescription) {
				c.lost.Store(!known)
			}
			if known {
				checked(nil)
			}
		})
	monitor.ServerHeartbeatFailed = after(callers.ServerHeartbeatFailed,
		func(e *event.ServerHeartbeatFailedEvent) {
			checked(errors.Join(errors.New("connect: the store refused a handshake with these options"), e.Failure))
		})
	monitor.TopologyClosed = after(callers.TopologyClosed,
		func(*event.TopologyClosedEvent) { c.disconnected.Store(true) })
	return &monitor
}

func isServerKnown(t event.TopologyDescription) bool {
	return len(t.Servers) > 0 && t.Servers[0].Kind != "Unknown"
}

// after returns a handler that calls first, unless it is nil, and then second.
func after[E any](first, second func(E)) func(E) {
	return func(e E) {
		if first != nil {
			first(e)
		}
		second(e)
	}
}

func (c *localClient) disconnect() {
	ctx, cancel := context.WithTimeout(context.Background(), rediscoveryTime)
	if c.lost.Load() {
		_ = c.client.Ping(ctx, nil) // It fails, but only once the waiting calls have found the server too.
	}
	cancel()                     // There is no server left to say goodbye to.
	_ = c.client.Disconnect(ctx) // Its owner may have done so already.
}
