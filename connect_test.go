package dozen_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/dozen/dozen"
)

// A program may keep the options with which it reaches its cluster.
func TestConnectIgnoresWhereAndHow(t *testing.T) {
	db, _ := openBooks(t, t.TempDir())
	for _, uri := range []string{
		"mongodb://ann:secret@a.invalid,b.invalid/?replicaSet=rs&tls=true",
		"mongodb://a.invalid/?loadBalanced=true",
		"mongodb://a.invalid/?directConnection=false&compressors=zstd,snappy",
		"mongodb://a.invalid/?retryWrites=true&w=majority&readPreference=secondaryPreferred",
	} {
		opts := options.Client().ApplyURI(uri).SetServerAPIOptions(options.ServerAPI(options.ServerAPIVersion1))
		client, err := db.Connect(opts)
		if err != nil {
			t.Errorf("%s: %v", uri, err)
			continue
		}
		books := client.Database("shop").Collection("books")
		_, err = books.InsertOne(t.Context(), bson.M{"_id": uri})
		if err = errors.Join(err, books.FindOne(t.Context(), bson.M{"_id": uri}).Err()); err != nil {
			t.Errorf("%s: %v", uri, err)
		}
		if opts.Dialer != nil || opts.Hosts[0] != "a.invalid" {
			t.Errorf("%s: Connect changed its caller's options", uri)
		}
	}
}

func TestConnectRefusals(t *testing.T) {
	db, _ := openBooks(t, t.TempDir())
	if _, err := db.Connect(options.Client().ApplyURI("mongodb://a.invalid/?maxPoolSize=many")); err == nil {
		t.Error("a bad option was accepted")
	}
	noError(t, db.Close())
	if _, err := db.Connect(); !errors.Is(err, dozen.ErrClosed) {
		t.Errorf("after Close: got %v", err)
	}
}

// A call that waited for the driver to find the store would not notice Close.
func TestConnectedClientsNeverLookForTheServer(t *testing.T) {
	db, _ := openBooks(t, t.TempDir())
	var mu sync.Mutex
	var kinds []string
	client, err := db.Connect(options.Client().SetConnectTimeout(time.Nanosecond).SetServerMonitor(&event.ServerMonitor{
		TopologyDescriptionChanged: func(e *event.TopologyDescriptionChangedEvent) {
			mu.Lock()
			defer mu.Unlock()
			for _, server := range e.NewDescription.Servers {
				kinds = append(kinds, server.Kind)
			}
		},
	}))
	noError(t, err)
	known := func(when string) {
		t.Helper()
		mu.Lock()
		defer mu.Unlock()
		if slices.Index(kinds, "Standalone") != len(kinds)-1 {
			t.Fatalf("%s, the client has known the server as %q", when, kinds)
		}
	}
	known("at first")

	shop := client.Database("shop")
	err = shop.RunCommand(t.Context(), bson.M{"ping": make([]byte, 49e6)}).Err()
	if !strings.Contains(fmt.Sprint(err), "the limits are") {
		t.Errorf("a message of 49 MB: got %v", err)
	}
	known("after a message that is too large")
	noError(t, client.Ping(t.Context(), nil))
}

func TestCloseDuringAFirstCall(t *testing.T) {
	for range 200 {
		db, err := dozen.OpenMemory()
		noError(t, err)
		client, err := db.Connect()
		noError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		together(4, func(worker int) {
			if worker == 0 {
				if err := db.Close(); err != nil {
					t.Error(err)
				}
				return
			}
			concern := &writeconcern.WriteConcern{W: worker % 2}
			c := client.Database("shop").Collection("c", options.Collection().SetWriteConcern(concern))
			for err := error(nil); err == nil; {
				_, err = c.InsertOne(ctx, bson.D{})
			}
		})
		waited := ctx.Err() != nil
		cancel()
		if waited {
			t.Fatal("a call waited for the closed store")
		}
	}
}

// failsByItself fails the test if a call succeeds, or ends only because its context does.
func failsByItself(t *testing.T, what string, call func(context.Context) error) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	if err := call(ctx); err == nil || ctx.Err() != nil {
		t.Errorf("%s: got %v, want a failure without a wait", what, err)
	}
}

func TestCallsFailOnceTheStoreIsClosed(t *testing.T) {
	for _, query := range []string{
		"", "serverSelectionTimeoutMS=3600000", "timeoutMS=0", "timeoutMS=3600000", "maxPoolSize=1", "minPoolSize=4",
		"readPreference=secondary&w=majority", "serverMonitoringMode=stream&heartbeatFrequencyMS=3600000",
	} {
		db, err := dozen.OpenMemory()
		noError(t, err)
		client, err := db.Connect(options.Client().ApplyURI("mongodb://a.invalid/?" + query))
		noError(t, err)
		books := client.Database("shop").Collection("books")
		_, err = books.InsertMany(t.Context(), []bson.D{{}, {}, {}})
		noError(t, err)
		cursor, err := books.Find(t.Context(), bson.D{}, options.Find().SetBatchSize(1))
		noError(t, err)
		together(4, func(worker int) {
			if worker == 0 {
				if err := db.Close(); err != nil {
					t.Error(err)
				}
				return
			}
			failsByItself(t, query+" during Close", func(ctx context.Context) (err error) {
				for err == nil {
					err = books.FindOne(ctx, bson.D{}).Err()
				}
				return err
			})
		})
		failsByItself(t, query+" cursor", func(ctx context.Context) error { return cursor.All(ctx, new([]bson.D)) })
		failsByItself(t, query+" ping", func(ctx context.Context) error { return client.Ping(ctx, nil) })
	}
}

// An error that the driver blames on the server makes it look for the server again.
func TestCloseEndsACallThatWaitsForServerSelection(t *testing.T) {
	t.Parallel()
	db, err := dozen.OpenMemory()
	noError(t, err)
	var once sync.Once
	waiting := make(chan struct{})
	var armed atomic.Bool
	sink := logSink(func(message string) {
		if armed.Load() && strings.HasPrefix(message, "Waiting for suitable server") {
			once.Do(func() { close(waiting) })
		}
	})
	log := options.Logger().SetSink(sink).SetComponentLevel(options.LogComponentServerSelection, options.LogLevelInfo)
	client, err := db.Connect(options.Client().SetLoggerOptions(log))
	noError(t, err)
	noError(t, db.BreakConnection(t.Context()))
	armed.Store(true)
	together(2, func(worker int) {
		if worker == 0 {
			failsByItself(t, "ping", func(ctx context.Context) error { return client.Ping(ctx, nil) })
			return
		}
		<-waiting
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
}

type logSink func(message string)

func (f logSink) Info(_ int, message string, _ ...any)    { f(message) }
func (f logSink) Error(_ error, message string, _ ...any) { f(message) }
