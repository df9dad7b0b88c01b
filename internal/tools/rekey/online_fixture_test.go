package rekey

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// A followed is an online apply that runs beside a test.
type followed struct {
	*fixture
	plan   *Plan
	ready  chan struct{}
	ended  chan struct{}
	cancel context.CancelFunc
	result Applied
	err    error

	mu    sync.Mutex
	notes []string
}

// start begins an online apply through a client. It takes any lock that it finds.
func (f *fixture) start(client *mongo.Client, plan *Plan, o Options) *followed {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	r := &followed{fixture: f, plan: plan, ready: make(chan struct{}, 100), ended: make(chan struct{}), cancel: cancel}
	o.Exclusive, o.workers, o.leastShare = true, alone.workers, alone.leastShare
	o.Notef = func(format string, args ...any) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.notes = append(r.notes, fmt.Sprintf(format, args...))
	}
	go func() {
		defer close(r.ended)
		r.result, r.err = ApplyOnline(ctx, client, plan, o, func(time.Duration) error {
			r.ready <- struct{}{}
			return nil
		})
	}()
	f.Cleanup(r.stop)
	return r
}

// follow begins an online apply, and waits until it is ready.
func (f *fixture) follow(client *mongo.Client, plan *Plan) *followed {
	f.Helper()
	r := f.start(client, plan, Options{})
	r.awaitReady()
	return r
}

func (r *followed) awaitReady() {
	r.Helper()
	select {
	case <-r.ready:
	case <-r.ended:
		r.Fatalf("apply ended before it was ready: %v\n%s", r.err, r.said())
	}
}

func (r *followed) said() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.notes, "\n")
}

func (r *followed) awaitNote(text string) {
	r.Helper()
	for !strings.Contains(r.said(), text) {
		select {
		case <-r.ended:
			r.Fatalf("apply ended without saying %q: %v\n%s", text, r.err, r.said())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// withLeastLimit tries a cut-over with longer and longer time limits, until the machine is quick enough for one.
func (r *followed) withLeastLimit(try func(time.Duration) error) {
	r.Helper()
	for limit := 500 * time.Millisecond; ; limit *= 2 {
		if err := try(limit); err == nil || !strings.Contains(err.Error(), "time limit") {
			r.must(err)
			return
		}
	}
}

func (r *followed) wait() error {
	<-r.ended
	return r.err
}

// stop does what Ctrl-C does.
func (r *followed) stop() {
	r.cancel()
	<-r.ended
}

func (r *followed) tryCutover(limit time.Duration) error {
	_, err := Cutover(r.Context(), r.client, r.plan, Options{}, limit)
	return err
}

func (r *followed) cutOver() {
	r.Helper()
	if err := r.tryCutover(time.Minute); err != nil {
		r.Fatalf("%v\napply said:\n%s", err, r.said())
	}
	r.must(r.wait())
	if len(r.result.Warnings) > 0 {
		r.Errorf("warnings: %q", r.result.Warnings)
	}
}

// A moment tells whether a command is the one that a test waits for.
type moment func(name string, cmd rawbson.Doc) bool

func copyingInto(collection string) moment {
	return func(name string, cmd rawbson.Doc) bool {
		into := cmd.First().TextOrEmpty()
		return name == "insert" && strings.Contains(into, shadowKind) && strings.HasSuffix(into, "."+collection)
	}
}

func renamingOnto(collection string) moment {
	return func(name string, cmd rawbson.Doc) bool {
		return name == "renameCollection" && strings.HasSuffix(cmd.Get("to").Text(), "."+collection)
	}
}

// at returns a client that calls do once, before it sends the first command of a moment.
func (f *fixture) at(when moment, do func()) *mongo.Client {
	var done atomic.Bool
	f.Cleanup(func() {
		if !done.Load() {
			f.Error("the moment never came")
		}
	})
	return f.watched(func(name string, cmd rawbson.Doc) {
		if when(name, cmd) && !done.Swap(true) {
			do()
		}
	})
}

// attempt runs a command written as in a shell. Unlike do, it may be called from any goroutine.
func (f *fixture) attempt(ctx context.Context, command string) error {
	doc, err := extjson.ParseDoc([]byte(command))
	if err != nil {
		return err
	}
	return f.db.RunCommand(ctx, bson.Raw(doc)).Err()
}

func (f *fixture) write(commands ...string) {
	f.Helper()
	for _, command := range commands {
		if err := f.attempt(f.Context(), command); err != nil {
			f.Errorf("%s: %v", command, err)
		}
	}
}

// invalid checks that a validator refuses each of some commands.
func (f *fixture) invalid(commands ...string) {
	f.Helper()
	for _, command := range commands {
		if err := f.attempt(f.Context(), command); !mongoerr.Received(err, mongoerr.DocumentValidationFailure) {
			f.Errorf("%s: got %v, want a validator's refusal", command, err)
		}
	}
}

func insert(collection, docs string) string {
	return fmt.Sprintf("{insert: %q, documents: [%s]}", collection, docs)
}

func update(collection, filter, change string) string {
	return fmt.Sprintf("{update: %q, updates: [{q: %s, u: %s}]}", collection, filter, change)
}

func remove(collection, filter string) string {
	return fmt.Sprintf("{delete: %q, deletes: [{q: %s, limit: 0}]}", collection, filter)
}

func bypassing(command string) string {
	return strings.TrimSuffix(command, "}") + ", bypassDocumentValidation: true}"
}

// contents leaves the collections' options out of a snapshot. A collMod leaves a validation level there for good.
func contents(snapshot []string) []string {
	return slices.DeleteFunc(slices.Clone(snapshot), func(line string) bool {
		return strings.Fields(line)[1] == "options"
	})
}

// likeOffline checks an applied plan against an offline rekey of a database that is set up alike, and then written to.
func (f *fixture) likeOffline(plan *Plan, setUp func(*fixture) *Plan, writes ...string) {
	f.Helper()
	calm := newFixture(f.T, f.uri)
	calmPlan := setUp(calm)
	calm.do(writes...)
	calm.steps(calmPlan, apply)
	f.same(contents(f.outcome(plan)), contents(calm.outcome(calmPlan)))
}

// town is like shop, with ids in text, in other ids and beside a kind too.
func (f *fixture) town() *Plan {
	f.Helper()
	f.shop()
	f.insert("profiles", `{_id: "ann@example.com", bio: "a"}`)
	f.insert("members", `{_id: {org: 1, user: "ann@example.com"}}`)
	f.insert("log", `{_id: 1, what: "user:ann@example.com"}`)
	f.insert("notes", `{_id: 1, on: "ann@example.com", onType: "User"},
		{_id: 2, on: "bob@example.com", onType: "Order"}`)
	return f.planWith(Request{Collection: "users", KeepAs: "was"},
		rewriting("orders", "profiles", "members", "log", "notes.on[onType=User]", "users.boss").leaving("notes"))
}

func (a Answers) leaving(places ...string) Answers {
	a.Leave = places
	return a
}

// townWrites are what is hard to follow.
func townWrites() []string {
	return []string{
		// References come before their target, in every form.
		insert("orders", `{_id: 4, user: "eve@example.com", votes: {"eve@example.com": 1, "eve@example_com ": 2}}`),
		update("orders", `{_id: 4}`, `{$set: {votes: {"eve@example.com": 1}}}`),
		insert("orders", `{_id: 5, seen: [" EVE@example.com"],
			lines: [{by: {$ref: "users", $id: "eve@example.com"}}]}`),
		insert("profiles", `{_id: "eve@example.com", bio: "e"}`),
		insert("members", `{_id: {org: 1, user: "eve@example.com"}}`),
		insert("log", `{_id: 2, what: "user:eve@example.com"}, {_id: 3, what: "user:eve%40example.com"}`),
		insert("notes", `{_id: 3, on: "eve@example.com", onType: "User"}`),
		update("users", `{nick: "bob"}`, `{$set: {boss: "eve@example.com"}}`),
		"",
		insert("users", `{_id: "eve@example.com", nick: "eve"}, {_id: "gone@example.com", nick: "back"}`),
		// An id is deleted, and comes back.
		remove("users", `{nick: "ann"}`),
		"",
		insert("users", `{_id: "ann@example.com", nick: "ann", again: true}`),
		// Two documents exchange a unique key.
		update("users", `{nick: "cy"}`, `{$set: {nick: "-"}}`),
		update("users", `{nick: "di"}`, `{$set: {nick: "cy"}}`),
		update("users", `{nick: "-"}`, `{$set: {nick: "di"}}`),
		// A new application has begun to make ObjectIds.
		insert("users", `{_id: ObjectId("507f1f77bcf86cd799439099"), nick: "new", was: "new@example.com"}`),
		remove("profiles", `{bio: "a"}`),
		remove("orders", `{_id: 1}`),
	}
}

// withoutPauses leaves out the empty lines, at which a follower is to catch up.
func withoutPauses(writes []string) []string {
	return slices.DeleteFunc(writes, func(write string) bool { return write == "" })
}

// catchUps counts how often a client begins to catch up.
type catchUps struct{ atomic.Int64 }

func (c *catchUps) watch(name string, cmd rawbson.Doc) {
	if name == "insert" && strings.Contains(cmd.First().TextOrEmpty(), markerKind) {
		c.Add(1)
	}
}

// await returns when everything written so far has been carried over.
func (c *catchUps) await(r *followed) {
	r.Helper()
	for until := c.Load() + 2; c.Load() < until; {
		select {
		case <-r.ended:
			r.Fatalf("apply ended: %v", r.err)
		case <-time.After(5 * time.Millisecond):
		}
	}
}
