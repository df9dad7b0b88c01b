package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/tools/admin"
	"github.com/dozen/dozen/internal/tools/lib/target"
)

const (
	writers = 4
	// embedderStore names the store that a child process of TestKillEmbedder writes to.
	embedderStore = "DOZEN_TEST_EMBEDDER_STORE"
)

// An ack says that a writer's nth write was acknowledged.
type ack struct{ writer, n int64 }

// writeUntilFailure has each writer append numbered documents to one indexed collection,
// from where it left off and with the default write concern, until a write fails.
func writeUntilFailure(ctx context.Context, client *mongo.Client, acknowledged func(ack)) error {
	written := client.Database("kill").Collection("written")
	_, err := written.Indexes().CreateOne(ctx, mongo.IndexModel{
		Keys: bson.D{{Key: "writer", Value: 1}, {Key: "n", Value: 1}}, Options: options.Index().SetUnique(true),
	})
	if err != nil {
		return err
	}
	failures := make(chan error, writers)
	for writer := range int64(writers) {
		go func() {
			n, err := written.CountDocuments(ctx, bson.M{"writer": writer})
			for err == nil {
				n++
				// The odd large document makes the store change logs and flush.
				padding := strings.Repeat("x", 100+60_000*int(n%50/49))
				_, err = written.InsertOne(ctx, bson.M{"writer": writer, "n": n, "padding": padding})
				if err == nil {
					acknowledged(ack{writer, n})
				}
			}
			failures <- err
		}()
	}
	for range writers {
		err = errors.Join(err, <-failures)
	}
	return err
}

// An ackLog has the last acknowledged write of each writer.
type ackLog struct {
	mu    sync.Mutex
	last  [writers]int64
	total int
}

// add returns the number of acks so far.
func (t *ackLog) add(n ack) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last[n.writer] = n.n
	t.total++
	return t.total
}

func (t *ackLog) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total
}

func (t *ackLog) now() [writers]int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.last
}

// expectWrites checks that the store has each writer's documents without a gap, up to at least the given one.
func expectWrites(t *testing.T, store string, least [writers]int64) {
	t.Helper()
	withClient(t, store, func(client *mongo.Client) error {
		written := client.Database("kill").Collection("written")
		for writer, want := range least {
			stored, err := written.CountDocuments(t.Context(), bson.M{"writer": writer})
			if err != nil {
				return err
			}
			beyond, err := written.CountDocuments(t.Context(), bson.M{"writer": writer, "n": bson.M{"$gt": stored}})
			if stored < want || beyond > 0 || err != nil {
				return cmp.Or(err, fmt.Errorf("writer %d has %d documents, %d after a gap; %d were acknowledged",
					writer, stored, beyond, want))
			}
		}
		return nil
	})
}

func expectSound(t *testing.T, store string) {
	t.Helper()
	withClient(t, store, func(client *mongo.Client) error {
		files, err := admin.CheckFiles(t.Context(), client)
		faults := files.Faults
		err = errors.Join(err, admin.Check(t.Context(), client, "kill", func(v admin.Verdict) {
			faults = append(faults, v.Faults...)
		}))
		if len(faults) > 0 {
			t.Errorf("check found %q", faults)
		}
		return err
	})
}

func withClient(t *testing.T, store string, f func(*mongo.Client) error) {
	t.Helper()
	at := target.New(store)
	client, err := at.ForWriting(t.Context())
	if err == nil {
		err = f(client)
	}
	noError(t, errors.Join(err, at.Close()))
}

// killRounds calls round with the number of acknowledgements after which to kill the writing process.
func killRounds(t *testing.T, round func(store string, acks *ackLog, killAt int)) {
	t.Parallel()
	rounds := 3
	if os.Getenv("DOZEN_LONG") != "" {
		rounds = 200
	}
	store, rng := filepath.Join(t.TempDir(), "store"), rand.New(rand.NewPCG(8, 9))
	var acks ackLog
	for range rounds {
		round(store, &acks, acks.total+1+rng.IntN(800))
		expectWrites(t, store, acks.now())
	}
	expectSound(t, store)
	t.Logf("%d kills lost none of %d acknowledged writes", rounds, acks.total)
}

// serveToKill starts a real dozen serve, and returns a client of it. kill ends both the server and ctx.
func serveToKill(t *testing.T, store string) (ctx context.Context, client *mongo.Client, kill func()) {
	server := startServer(t, store)
	ctx, cancel := context.WithCancel(t.Context())
	kill = sync.OnceFunc(func() {
		server.Kill()
		cancel()
	})
	client, err := mongo.Connect(options.Client().ApplyURI(server.URI()))
	noError(t, err)
	return ctx, client, kill
}

// serveAndWrite writes to a real dozen serve until acknowledged returns false, and then kills it.
func serveAndWrite(t *testing.T, store string, acknowledged func(ack) bool) {
	ctx, client, kill := serveToKill(t, store)
	defer kill()
	var enough atomic.Bool
	err := writeUntilFailure(ctx, client, func(n ack) {
		if !acknowledged(n) {
			enough.Store(true)
			kill()
		}
	})
	_ = client.Disconnect(ctx) // There is no server left.
	if !enough.Load() {
		t.Fatalf("the writes failed before the kill: %v", err)
	}
}

func TestKillServe(t *testing.T) {
	killRounds(t, func(store string, acks *ackLog, killAt int) {
		serveAndWrite(t, store, func(n ack) bool { return acks.add(n) < killAt })
	})
}

func TestKillEmbedder(t *testing.T) {
	if store := os.Getenv(embedderStore); store != "" {
		withClient(t, store, func(client *mongo.Client) error {
			return writeUntilFailure(t.Context(), client, func(n ack) { fmt.Println(n.writer, n.n) })
		})
	}
	killRounds(t, func(store string, acks *ackLog, killAt int) {
		child := exec.Command(os.Args[0], "-test.run=^TestKillEmbedder$")
		child.Env = append(os.Environ(), embedderStore+"="+store)
		stdout, err := child.StdoutPipe()
		if err == nil {
			err = child.Start()
		}
		noError(t, err)
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			var n ack
			if _, err := fmt.Sscan(lines.Text(), &n.writer, &n.n); err != nil {
				t.Errorf("the child said: %s", lines.Text())
			} else if acks.add(n) == killAt {
				_ = child.Process.Kill() // The loop ends with the lines that it had written.
			}
		}
		if err := child.Wait(); acks.total < killAt {
			t.Fatalf("the child ended before the kill: %v", err)
		}
	})
}

func TestBackupOfAServedStore(t *testing.T) {
	t.Parallel()
	store, copies := filepath.Join(t.TempDir(), "store"), t.TempDir()
	var acks ackLog
	var before [][writers]int64
	started, finished := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(finished)
		<-started
		for i := range 3 {
			before = append(before, acks.now())
			backup := exec.Command("dozen", "backup", "--store", store, filepath.Join(copies, fmt.Sprint(i)))
			if out, err := backup.CombinedOutput(); err != nil {
				t.Errorf("dozen backup: %v: %s", err, out)
			}
		}
	}()
	serveAndWrite(t, store, func(n ack) bool {
		if acks.add(n) == 100 {
			close(started)
		}
		select {
		case <-finished:
			return false
		default:
			return true
		}
	})
	for i, least := range before {
		expectWrites(t, filepath.Join(copies, fmt.Sprint(i)), least)
		expectSound(t, filepath.Join(copies, fmt.Sprint(i)))
	}
}
