package admin

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/tools/lib/target"
)

// forward relays the connections of l to server, as a container's published port does, until l is closed.
func forward(l net.Listener, server string) {
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // It ends when either side hangs up.
		_ = to.Close()
	}
	for {
		client, err := l.Accept()
		if err != nil {
			return
		}
		upstream, err := net.Dial("tcp", server)
		if err != nil {
			_ = client.Close()
			continue
		}
		go relay(client, upstream)
		go relay(upstream, client)
	}
}

// connectThrough returns a client that fails the test if it sends a command to another address than port.
func connectThrough(t *testing.T, port, query string) *mongo.Client {
	started := func(_ context.Context, e *event.CommandStartedEvent) {
		if !strings.HasPrefix(e.ConnectionID, port+"[") {
			t.Errorf("%s went to %s, not through %s", e.CommandName, e.ConnectionID, port)
		}
	}
	opts := options.Client().ApplyURI("mongodb://" + port + "/?" + query)
	client, err := mongo.Connect(opts.SetMonitor(&event.CommandMonitor{Started: started}))
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// checkWatchedTransaction commits two inserts, and expects their events.
func checkWatchedTransaction(t *testing.T, client *mongo.Client) {
	db := client.Database("shop")
	stream, err := db.Watch(t.Context(), mongo.Pipeline{})
	if err != nil {
		t.Fatal(err)
	}
	session, err := client.StartSession()
	if err != nil {
		t.Fatal(err)
	}
	defer session.EndSession(t.Context())
	_, err = session.WithTransaction(t.Context(), func(ctx context.Context) (any, error) {
		_, orderErr := db.Collection("orders").InsertOne(ctx, bson.D{})
		_, paymentErr := db.Collection("payments").InsertOne(ctx, bson.D{})
		return nil, errors.Join(orderErr, paymentErr)
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"orders", "payments"} {
		if !stream.Next(t.Context()) {
			t.Fatal(stream.Err())
		}
		if got := stream.Current.Lookup("ns", "coll").StringValue(); got != want {
			t.Errorf("got an event of %s, want one of %s", got, want)
		}
	}
}

func TestTransactionsAndStreamsThroughAForwardedPort(t *testing.T) {
	for name, c := range map[string]struct {
		set, query string
		advertise  bool
	}{
		"standalone":            {},
		"advertised":            {set: "rs0", advertise: true},
		"advertised, and named": {set: "rs0", advertise: true, query: "replicaSet=rs0"},
		"direct":                {set: "rs0", query: "directConnection=true"},
	} {
		t.Run(name, func(t *testing.T) {
			l, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { release(l) })
			port := l.Addr().String()
			config := ServeConfig{Location: target.Memory, Listen: "127.0.0.1:0", ReplicaSet: c.set}
			if c.advertise {
				config.Advertise = port
			}
			server, err := url.Parse(start(t, config))
			if err != nil {
				t.Fatal(err)
			}
			go forward(l, server.Host)
			client := connectThrough(t, port, c.query)
			checkWatchedTransaction(t, client)
			if err := client.Disconnect(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
}
