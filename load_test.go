package dozen_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen"
)

const loadConnections, loadKeys = 500, 20_000

// mixedWork does one operation on a set of documents that does not grow.
func mixedWork(ctx context.Context, c *mongo.Collection, random *rand.Rand) (err error) {
	key := random.IntN(loadKeys)
	group := bson.M{"group": key / 20}
	var cursor *mongo.Cursor
	switch random.IntN(8) {
	case 0:
		doc := bson.M{"group": key / 20, "n": key, "text": strings.Repeat("x", 200)}
		_, err = c.ReplaceOne(ctx, bson.M{"_id": key}, doc, options.Replace().SetUpsert(true))
	case 1:
		_, err = c.UpdateMany(ctx, group, bson.M{"$inc": bson.M{"n": 1}})
	case 2:
		cursor, err = c.Find(ctx, group, options.Find().SetSort(bson.M{"n": 1}).SetBatchSize(4))
	case 3:
		cursor, err = c.Aggregate(ctx, bson.A{bson.M{"$match": group}, bson.M{"$group": bson.M{"_id": "$n"}}})
	default:
		kinds := []string{"insert", "findAndModify", "delete", "find"}
		_, err = step{kinds[random.IntN(len(kinds))], key, 1}.run(ctx, c)
	}
	if cursor != nil {
		err = cursor.All(ctx, new([]bson.Raw))
	}
	return err
}

// liveMemory returns the MiB of Go's heap and stacks that are in use, by both the server and its clients.
func liveMemory() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return (stats.HeapAlloc + stats.StackInuse) >> 20
}

// connectAll returns a client whose pool is full: each ping keeps its connection until all have one.
func connectAll(t *testing.T, db *dozen.DB) (*mongo.Client, <-chan error) {
	var pinging sync.WaitGroup
	pinging.Add(loadConnections)
	monitor := &event.CommandMonitor{Started: func(_ context.Context, e *event.CommandStartedEvent) {
		if e.CommandName == "ping" {
			pinging.Done()
			pinging.Wait()
		}
	}}
	client, served := serveOnLoopback(t, db, options.Client().SetMaxPoolSize(loadConnections).SetMonitor(monitor))
	together(loadConnections, func(int) {
		if err := client.Ping(t.Context(), nil); err != nil {
			t.Error(err)
		}
	})
	return client, served
}

func TestLoad(t *testing.T) {
	const samples = 10
	duration := time.Second
	if os.Getenv("DOZEN_LONG") != "" {
		duration = 5 * time.Minute
	}
	ctx := t.Context()
	db, books := openBooks(t, t.TempDir())
	_, err := books.Indexes().CreateOne(ctx, mongo.IndexModel{Keys: bson.M{"group": 1}})
	noError(t, err)
	client, served := connectAll(t, db)
	defer func() { noError(t, errors.Join(client.Disconnect(ctx), db.Close(), <-served)) }()
	c := client.Database(books.Database().Name()).Collection(books.Name())
	var status struct {
		Connections struct{ Current int }
		Metrics     struct {
			Cursor struct{ Open struct{ Total int } }
		}
	}
	var done atomic.Int64
	var over atomic.Bool
	var memory []uint64
	// The workers can starve the sampler, whose collections yield to them, so they also stop by the clock.
	defer time.AfterFunc(duration+5*time.Second, func() { over.Store(true) }).Stop()
	together(loadConnections+1, func(worker int) {
		if worker == loadConnections {
			for range samples {
				time.Sleep(duration / samples)
				memory = append(memory, liveMemory())
			}
			over.Store(true)
		}
		for random := rand.New(rand.NewPCG(2, uint64(worker))); !over.Load(); done.Add(1) {
			if err := mixedWork(ctx, c, random); err != nil {
				t.Error(err)
				return
			}
		}
	})
	t.Logf("%d operations over %d connections in %v; live MiB at each tenth: %v",
		done.Load(), loadConnections, duration, memory)
	noError(t, c.Database().RunCommand(ctx, bson.M{"serverStatus": 1}).Decode(&status))
	if status.Connections.Current < loadConnections || status.Metrics.Cursor.Open.Total != 0 {
		t.Errorf("connections were lost or cursors are left: %+v", status)
	}
	const swing = 64 // MiB, by which the memtables come and go
	if early, late := slices.Max(memory[:samples/2]), slices.Min(memory[samples-2:]); late > early+swing {
		t.Errorf("memory grew from %d to %d MiB", early, late)
	}
}
