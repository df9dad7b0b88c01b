package dozen_test

import (
	"net"
	"sync"
	"testing"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openBooks opens a store until the end of the test.
func openBooks(t *testing.T, dir string) (*dozen.DB, *mongo.Collection) {
	t.Helper()
	db, err := dozen.Open(dir)
	noError(t, err)
	t.Cleanup(func() { noError(t, db.Close()) })
	client, err := db.Connect()
	noError(t, err)
	return db, client.Database("shop").Collection("books")
}

// serveOnLoopback returns a client that reaches db over TCP, and a channel for the result of Serve.
// Its caller disconnects the client.
func serveOnLoopback(t *testing.T, db *dozen.DB, opts *options.ClientOptions) (*mongo.Client, <-chan error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	noError(t, err)
	ended := make(chan error, 1)
	go func() { ended <- db.Serve(l) }()
	client, err := mongo.Connect(opts.SetHosts([]string{l.Addr().String()}))
	noError(t, err)
	return client, ended
}

func together(workers int, work func(worker int)) {
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() { work(worker) })
	}
	group.Wait()
}
