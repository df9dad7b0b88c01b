package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

// The application of these tests has users, whose ids are e-mail addresses, and orders that refer to them.
type (
	shopUser struct {
		ID     any    `bson:"_id"`
		N      int    `bson:"n"`
		Email  string `bson:"email,omitempty"`
		Badge  int    `bson:"badge"` // unique, and exchanged between users
		Visits int    `bson:"visits"`
		Bio    string `bson:"bio,omitempty"`
	}
	shopOrder struct {
		ID   int `bson:"_id"`
		User any `bson:"user"`
		N    int `bson:"n"` // the user's
	}
)

func address(n int) string { return fmt.Sprintf("user%d@example.com", n) }

// A writer is a copy of the application. It has users and orders of its own, and keeps its own record of what
// was acknowledged. It looks its users up, and so works with old ids and new; but it gives new users old ids.
type writer struct {
	db     *mongo.Database
	random *rand.Rand
	next   int // for a user or an order

	users  map[int]*shopUser // nil for one that must not be there
	orders map[int]int       // to the user's number, or to noOrder
	owned  []int             // the numbers of the users that it may write to
	placed []int             // the orders that it may delete
	// doubtful has the numbers of the users and orders about which a reply was lost.
	doubtful map[int]bool

	acknowledged, refused *atomic.Int64
	lastSaved             time.Time
	longestWait           time.Duration // between two inserts or updates that were acknowledged
}

const (
	noOrder        = -1
	usersPerWriter = 20
)

// A crowd is the writers of a test.
type crowd struct {
	writers               []*writer
	acknowledged, refused atomic.Int64
	stop                  func()
}

// startWriters runs some writers on the first users and orders of a shop, each with a pause between its writes.
func startWriters(t testing.TB, db *mongo.Database, count int, pause time.Duration) *crowd {
	c := new(crowd)
	var running sync.WaitGroup
	var stopped atomic.Bool
	for i := range count {
		w := &writer{
			db: db, random: rand.New(rand.NewPCG(uint64(i), 0)), next: (i + 1) * 100_000_000, lastSaved: time.Now(),
			users: map[int]*shopUser{}, orders: map[int]int{}, doubtful: map[int]bool{},
			acknowledged: &c.acknowledged, refused: &c.refused,
		}
		for n := i * usersPerWriter; n < (i+1)*usersPerWriter; n++ {
			w.users[n], w.orders[n] = &shopUser{N: n, Badge: n}, n
			w.owned, w.placed = append(w.owned, n), append(w.placed, n)
		}
		c.writers = append(c.writers, w)
		running.Go(func() {
			actions := []func(context.Context) error{w.visit, w.order, w.cancelOrder, w.signUp, w.rejoin, w.exchange}
			for ; !stopped.Load(); time.Sleep(pause) {
				if err := actions[w.random.IntN(len(actions))](context.Background()); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	c.stop = func() {
		stopped.Store(true)
		running.Wait()
	}
	t.Cleanup(c.stop)
	return c
}

// await returns once some more writes have been acknowledged.
func (c *crowd) await(t testing.TB, writes int64) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for until := c.acknowledged.Load() + writes; c.acknowledged.Load() < until; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) || t.Failed() {
			t.Fatal("the writers make no progress")
		}
	}
}

// saved reports whether an insert or update was acknowledged. If that is not known, some numbers become doubtful.
func (w *writer) saved(err error, numbers ...int) bool {
	switch {
	case err == nil:
		w.acknowledged.Add(1)
		w.longestWait, w.lastSaved = max(w.longestWait, time.Since(w.lastSaved)), time.Now()
	case mongoerr.Received(err, mongoerr.DocumentValidationFailure):
		w.refused.Add(1)
	default:
		for _, n := range numbers {
			w.doubtful[n] = true
		}
	}
	return err == nil
}

func (w *writer) number() int {
	w.next++
	return w.next
}

// lookUp returns one of the writer's users as it is stored, or nil if the server cannot say.
func (w *writer) lookUp(ctx context.Context) (*shopUser, error) {
	var user shopUser
	n := w.owned[w.random.IntN(len(w.owned))]
	err := w.db.Collection("users").FindOne(ctx, bson.M{"n": n}).Decode(&user)
	switch {
	case w.doubtful[n] || w.users[n] == nil:
	case errors.Is(err, mongo.ErrNoDocuments):
		return nil, fmt.Errorf("a reader did not find user %d", n)
	case err == nil:
		return &user, nil
	}
	return nil, nil
}

func (w *writer) visit(ctx context.Context) error {
	n := w.owned[w.random.IntN(len(w.owned))]
	if w.users[n] == nil {
		return nil
	}
	result, err := w.db.Collection("users").UpdateMany(ctx, bson.M{"n": n}, bson.M{"$inc": bson.M{"visits": 1}})
	if !w.saved(err, n) {
		return nil
	}
	w.users[n].Visits++
	if result.MatchedCount != 1 && !w.doubtful[n] {
		return fmt.Errorf("an update of user %d was acknowledged, and matched %d", n, result.MatchedCount)
	}
	return nil
}

func (w *writer) order(ctx context.Context) error {
	user, err := w.lookUp(ctx)
	if user != nil {
		w.place(ctx, user.ID, user.N)
	}
	return err
}

func (w *writer) place(ctx context.Context, user any, n int) {
	id := w.number()
	_, err := w.db.Collection("orders").InsertOne(ctx, shopOrder{id, user, n})
	w.orders[id] = noOrder
	if w.saved(err, id) {
		w.orders[id], w.placed = n, append(w.placed, id)
	}
}

func (w *writer) cancelOrder(ctx context.Context) error {
	if len(w.placed) == 0 {
		return nil
	}
	i := w.random.IntN(len(w.placed))
	id := w.placed[i]
	w.placed = append(w.placed[:i], w.placed[i+1:]...)
	orders := w.db.Collection("orders")
	result, err := orders.DeleteOne(ctx, bson.M{"_id": id})
	if err == nil && result.DeletedCount == 0 && w.isOnShards(ctx) { // as docs/rekey.md advises
		_, err = orders.DeleteOne(ctx, bson.M{"_id": id})
	}
	w.orders[id], w.doubtful[id] = noOrder, w.doubtful[id] || err != nil
	return nil
}

func (w *writer) isOnShards(ctx context.Context) bool {
	return w.db.RunCommand(ctx, bson.M{"isdbgrid": 1}).Err() == nil
}

// signUp writes a reference before its target.
func (w *writer) signUp(ctx context.Context) error {
	user := shopUser{N: w.number()}
	user.ID, user.Badge = address(user.N), user.N
	w.place(ctx, user.ID, user.N)
	w.insert(ctx, &user)
	if w.users[user.N] != nil {
		w.owned = append(w.owned, user.N)
	}
	return nil
}

func (w *writer) insert(ctx context.Context, user *shopUser) {
	_, err := w.db.Collection("users").InsertOne(ctx, user)
	w.users[user.N] = nil
	if w.saved(err, user.N) {
		w.users[user.N] = user
	}
}

// rejoin deletes a user, and inserts it again.
func (w *writer) rejoin(ctx context.Context) error {
	user, err := w.lookUp(ctx)
	if user == nil {
		return err
	}
	result, err := w.db.Collection("users").DeleteOne(ctx, bson.M{"_id": user.ID})
	if err != nil {
		w.doubtful[user.N] = true
	} else if result.DeletedCount == 1 { // Otherwise the id has changed since it was looked up.
		user.Visits, user.Badge = w.users[user.N].Visits, w.users[user.N].Badge
		w.insert(ctx, user)
	}
	return nil
}

// exchange moves two unique keys between two users, in a transaction.
func (w *writer) exchange(ctx context.Context) error {
	a, b := w.users[w.owned[w.random.IntN(len(w.owned))]], w.users[w.owned[w.random.IntN(len(w.owned))]]
	if a == nil || b == nil || a == b || w.doubtful[a.N] || w.doubtful[b.N] {
		return nil
	}
	return w.db.Client().UseSession(ctx, func(ctx context.Context) error {
		_, err := mongo.SessionFromContext(ctx).WithTransaction(ctx, func(ctx context.Context) (any, error) {
			for _, step := range [][2]int{{a.N, -1 - a.N}, {b.N, a.Badge}, {a.N, b.Badge}} {
				change := bson.M{"$set": bson.M{"badge": step[1]}}
				if _, err := w.db.Collection("users").UpdateMany(ctx, bson.M{"n": step[0]}, change); err != nil {
					return nil, err
				}
			}
			return nil, nil
		})
		if w.saved(err, a.N, b.N) {
			a.Badge, b.Badge = b.Badge, a.Badge
		}
		return nil
	})
}

// check compares a rekeyed shop, which began with size users and orders, with the writers' records.
func (c *crowd) check(t testing.TB, db *mongo.Database, size int) {
	t.Helper()
	c.stop()
	users, orders, doubtful := map[int]*shopUser{}, map[int]int{}, map[int]bool{}
	for n := range size {
		users[n], orders[n] = &shopUser{N: n, Badge: n}, n
	}
	for _, w := range c.writers {
		maps.Copy(users, w.users)
		maps.Copy(orders, w.orders)
		maps.Copy(doubtful, w.doubtful)
	}
	maps.DeleteFunc(doubtful, func(_ int, is bool) bool { return !is })
	t.Logf("%d writes were acknowledged, %d refused, and %d are in doubt",
		c.acknowledged.Load(), c.refused.Load(), len(doubtful))

	ids := map[int]any{}
	for _, got := range readAll[shopUser](t, db.Collection("users")) {
		_, isNew := got.ID.(bson.ObjectID)
		want := users[got.N]
		isRight := doubtful[got.N] || want != nil && want.Badge == got.Badge && want.Visits == got.Visits
		if !isNew || got.Email != address(got.N) || ids[got.N] != nil || !isRight {
			t.Errorf("got the user %+v, want %+v", got, want)
		}
		ids[got.N] = got.ID
	}
	for n, want := range users {
		if want != nil && ids[n] == nil && !doubtful[n] {
			t.Errorf("user %d is lost", n)
		}
	}
	for _, got := range readAll[shopOrder](t, db.Collection("orders")) {
		if n, ok := orders[got.ID]; (!ok || n != got.N) && !doubtful[got.ID] {
			t.Errorf("the order %+v was deleted, refused, or is there twice", got)
		}
		if ids[got.N] != nil && got.User != ids[got.N] {
			t.Errorf("the order %+v does not lead to %v", got, ids[got.N])
		}
		delete(orders, got.ID)
	}
	for id, n := range orders {
		if n != noOrder && !doubtful[id] {
			t.Errorf("order %d is lost", id)
		}
	}
}

func readAll[T any](t testing.TB, collection *mongo.Collection) (docs []T) {
	t.Helper()
	cursor, err := collection.Find(t.Context(), bson.D{})
	noError(t, err)
	noError(t, cursor.All(t.Context(), &docs))
	return docs
}
