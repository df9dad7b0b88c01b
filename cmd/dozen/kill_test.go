package main

import (
	"bufio"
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
	scribes = 4
	// embedderStore names the store that a child process of TestKillEmbedder writes to.
	embedderStore = "DOZEN_TEST_EMBEDDER_STORE"
)

// A note says that a scribe's nth write was acknowledged.
type note struct{ scribe, n int64 }

// scribble has each scribe append numbered documents to one indexed collection,
// from where it left off and with the default write concern, until a write fails.
func scribble(ctx context.Context, client *mongo.Client, acknowledged func(note)) error {
	notes := client.Database("kill").Collection("notes")
	_, err := notes.Indexes().CreateOne(ctx, mongo.IndexModel{
		Keys: bson.D{{Key: "scribe", Value: 1}, {Key: "n", Value: 1}}, Options: options.Index().SetUnique(true),
	})
	if err != nil {
		return err
	}
	failures := make(chan error, scribes)
	for scribe := range int64(scribes) {
		go func() {
			n, err := notes.CountDocuments(ctx, bson.M{"scribe": scribe})
			for err == nil {
				n++
				// The odd large document makes Pebble change logs and flush.
				padding := strings.Repeat("x", 100+60_000*int(n%50/49))
				if _, err = notes.InsertOne(ctx, bson.M{"scribe": scribe, "n": n, "padding": padding}); err == nil {
					acknowledged(note{scribe, n})
				}
			}
			failures <- err
		}()
	}
	for range scribes {
		err = errors.Join(err, <-failures)
	}
	return err
}

// A tally has the last acknowledged write of each scribe.
type tally struct {
	mu    sync.Mutex
	last  [scribes]int64
	total int
}

// add returns the number of notes so far.
func (t *tally) add(n note) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last[n.scribe] = n.n
	t.total++
	return t.total
}

func (t *tally) now() [scribes]int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.last
}

// expectNotes checks that the store has each scribe's notes without a gap, up to at least the given one.
func expectNotes(t *testing.T, store string, least [scribes]int64) {
	t.Helper()
	withClient(t, store, func(client *mongo.Client) error {
		notes := client.Database("kill").Collection("notes")
		for scribe, want := range least {
			stored, err := notes.CountDocuments(t.Context(), bson.M{"scribe": scribe})
			if err != nil {
				return err
			}
			beyond, err := notes.CountDocuments(t.Context(), bson.M{"scribe": scribe, "n": bson.M{"$gt": stored}})
			if stored < want || beyond > 0 || err != nil {
				return errors.Join(err, fmt.Errorf("scribe %d has %d notes, %d of them after a gap; %d were acknowledged", scribe, stored, beyond, want))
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
		err = errors.Join(err, admin.Check(t.Context(), client, "kill", func(v admin.Verdict) { faults = append(faults, v.Faults...) }))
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
func killRounds(t *testing.T, round func(store string, notes *tally, killAt int)) {
	t.Parallel()
	rounds := 3
	if os.Getenv("DOZEN_LONG") != "" {
		rounds = 200
	}
	store, rng := filepath.Join(t.TempDir(), "store"), rand.New(rand.NewPCG(8, 9))
	var notes tally
	for range rounds {
		round(store, &notes, notes.total+1+rng.IntN(800))
		expectNotes(t, store, notes.now())
	}
	expectSound(t, store)
	t.Logf("%d kills lost none of %d acknowledged writes", rounds, notes.total)
}

// serveAndScribble writes to a real dozen serve until acknowledged returns false, and then kills it.
func serveAndScribble(t *testing.T, store string, acknowledged func(note) bool) {
	server := startServer(t, store)
	ctx, cancel := context.WithCancel(t.Context())
	kill := sync.OnceFunc(func() {
		server.Kill()
		cancel()
	})
	defer kill()
	client, err := mongo.Connect(options.Client().ApplyURI(server.URI()))
	noError(t, err)
	var enough atomic.Bool
	err = scribble(ctx, client, func(n note) {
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
	killRounds(t, func(store string, notes *tally, killAt int) {
		serveAndScribble(t, store, func(n note) bool { return notes.add(n) < killAt })
	})
}

func TestKillEmbedder(t *testing.T) {
	if store := os.Getenv(embedderStore); store != "" {
		withClient(t, store, func(client *mongo.Client) error {
			return scribble(t.Context(), client, func(n note) { fmt.Println(n.scribe, n.n) })
		})
	}
	killRounds(t, func(store string, notes *tally, killAt int) {
		child := exec.Command(os.Args[0], "-test.run=^TestKillEmbedder$")
		child.Env = append(os.Environ(), embedderStore+"="+store)
		stdout, err := child.StdoutPipe()
		if err == nil {
			err = child.Start()
		}
		noError(t, err)
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			var n note
			if _, err := fmt.Sscan(lines.Text(), &n.scribe, &n.n); err != nil {
				t.Errorf("the child said: %s", lines.Text())
			} else if notes.add(n) == killAt {
				_ = child.Process.Kill() // The loop ends with the lines that it had written.
			}
		}
		if err := child.Wait(); notes.total < killAt {
			t.Fatalf("the child ended before the kill: %v", err)
		}
	})
}

func TestBackupOfAServedStore(t *testing.T) {
	t.Parallel()
	store, copies := filepath.Join(t.TempDir(), "store"), t.TempDir()
	var notes tally
	var before [][scribes]int64
	started, finished := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(finished)
		<-started
		for i := range 3 {
			before = append(before, notes.now())
			if out, err := exec.Command("dozen", "backup", "--store", store, filepath.Join(copies, fmt.Sprint(i))).CombinedOutput(); err != nil {
				t.Errorf("dozen backup: %v: %s", err, out)
			}
		}
	}()
	serveAndScribble(t, store, func(n note) bool {
		if notes.add(n) == 100 {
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
		expectNotes(t, filepath.Join(copies, fmt.Sprint(i)), least)
		expectSound(t, filepath.Join(copies, fmt.Sprint(i)))
	}
}
