package main

import (
	"bytes"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/testkit/peer"
)

// A liveShop is a shop on a server, which writers use while dozen rekeys it.
type liveShop struct {
	*rekeyShop
	db *mongo.Database
}

func newLiveShop(t testing.TB, uri string, size int) *liveShop {
	return &liveShop{&rekeyShop{TB: t, dir: t.TempDir(), store: uri, size: size}, peer.Connect(t, uri).Database("test")}
}

// fill inserts the users, with an order for each. Their badges have an index, which may be unique.
func (s *liveShop) fill(uniqueBadges bool) {
	const batch = 10_000
	bio := strings.Repeat("words ", 20)
	unordered := options.InsertMany().SetOrdered(false) // In order, a mongos would write a few at a time.
	for first := 0; first < s.size; first += batch {
		var users, orders []any
		for n := first; n < min(first+batch, s.size); n++ {
			users = append(users, shopUser{ID: address(n), N: n, Badge: n, Bio: bio})
			orders = append(orders, shopOrder{n, address(n), n})
		}
		_, err := s.db.Collection("users").InsertMany(s.Context(), users, unordered)
		noError(s, err)
		_, err = s.db.Collection("orders").InsertMany(s.Context(), orders, unordered)
		noError(s, err)
	}
	_, err := s.db.Collection("users").Indexes().CreateMany(s.Context(), []mongo.IndexModel{
		{Keys: bson.M{"n": 1}}, {Keys: bson.M{"badge": 1}, Options: options.Index().SetUnique(uniqueBadges)},
	})
	noError(s, err)
}

// A background is a dozen whose output can be read while it runs.
type background struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr transcript
	ended          chan struct{}
	size           int // the shop's
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func (s *liveShop) start(args ...string) *background {
	p := &background{Cmd: s.command(args...), t: s.TB, size: s.size, ended: make(chan struct{})}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	noError(s, p.Start())
	go func() {
		_ = p.Wait() // The status is looked at later.
		close(p.ended)
	}()
	s.Cleanup(p.kill)
	return p
}

func (s *liveShop) applyOnline(flags ...string) *background {
	return s.start(append([]string{"rekey", "apply", "--online", "plan.json"}, flags...)...)
}

func (p *background) kill() {
	_ = p.Process.Kill() // It may have ended already.
	<-p.ended
}

// await returns once something is true, and fails if the process ends before.
func (p *background) await(what string, done func() bool) {
	p.t.Helper()
	const perDocument = time.Millisecond // many times what it takes
	for deadline := time.After(3*time.Minute + time.Duration(p.size)*perDocument); !done(); {
		select {
		case <-time.After(5 * time.Millisecond):
			continue
		case <-p.ended:
		case <-deadline:
		}
		p.t.Fatalf("waited in vain for %s from %s:\n%s%s", what, p, &p.stdout, &p.stderr)
	}
}

func (p *background) awaitNote(text string) {
	p.t.Helper()
	p.await(text, func() bool { return strings.Contains(p.stderr.String(), text) })
}

func (p *background) awaitReady() {
	p.t.Helper()
	p.await("Ready", func() bool { return strings.HasPrefix(p.stdout.String(), "Ready") })
}

// want waits for the process, and checks its exit status and something that it said.
func (p *background) want(status int, text string) {
	p.t.Helper()
	<-p.ended
	said := p.stdout.String() + p.stderr.String()
	if p.ProcessState.ExitCode() != status || !strings.Contains(said, text) {
		p.t.Fatalf("%s: %v; want status %d and %q in:\n%s", p, p.ProcessState, status, text, said)
	}
}

// cutOver ends an online rekey, lets the writers go on a little, and checks the shop against their records.
func (s *liveShop) cutOver(apply *background, writers *crowd) {
	s.Helper()
	writers.await(s, 100)
	s.start("rekey", "cutover", "plan.json", "--timeout", "1m").want(0, "Writers were paused for")
	apply.want(0, "Applied and verified")
	writers.await(s, 50)
	writers.check(s, s.db, s.size)
	if writers.refused.Load() == 0 {
		s.Error("no write of an old id was refused")
	}
}

func TestRekeyOnline(t *testing.T) {
	t.Parallel()
	s := newLiveShop(t, startServer(t, t.TempDir()).URI(), 2000)
	s.fill(true)
	s.run(planUsers...)
	writers := startWriters(t, s.db, 3, time.Millisecond)
	apply := s.applyOnline()
	apply.awaitReady()
	s.cutOver(apply, writers)
	s.run("rekey", "finish", "plan.json")
}
