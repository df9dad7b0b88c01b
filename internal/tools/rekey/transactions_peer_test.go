//go:build peers

package rekey

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// readerCases have a transaction read a collection in the middle of a cut-over. In MongoDB that holds up a collMod
// and a rename.
var readerCases = map[string]func(*fixture){
	"a transaction behind the fence":    declinedFor("orders", afterFence),
	"a transaction at the first rename": declinedFor("users", func() moment { return renamingOnto("users") }),
	"a transaction at the last rename":  abortedAt("orders"),
	// That is why the fence cannot run out by itself.
	"a validator's time stands still": func(f *fixture) {
		f.do(`{create: "c", validator: {$expr: {$gt: ["$$NOW", "$at"]}}}`)
		f.must(sleep(f.Context(), 50*time.Millisecond))
		past := time.Now().Add(-10 * time.Millisecond).UTC().Format("2006-01-02T15:04:05.000Z")
		f.invalid(insert("c", `{at: ISODate("`+past+`")}`))
	},
}

// declinedFor checks that writers are let in again at the time limit, and that a later cut-over loses nothing.
func declinedFor(collection string, when func() moment) func(*fixture) {
	return func(f *fixture) {
		plan := f.shop()
		reader := f.newReader(collection)
		r := f.follow(f.at(when(), reader.begin), plan)
		for limit := time.Second; !reader.hasBegun.Load(); limit *= 2 {
			f.wantError(r.tryCutover(limit), "time limit")
		}
		write := insert("orders", `{_id: 4, user: "bob@example.com"}`)
		f.write(write)
		reader.wantAborted(r)
		r.cutOver()
		f.likeOffline(plan, (*fixture).shop, write)
	}
}

// abortedAt checks that a swap that cannot be called off is completed, at the cost of no other transaction.
func abortedAt(collection string) func(*fixture) {
	return func(f *fixture) {
		plan := f.shop()
		f.insert("weather", `{}`)
		reader, unrelated := f.newReader(collection), f.newReader("weather")
		r := f.follow(f.at(renamingOnto(collection), func() {
			unrelated.begin()
			reader.begin()
		}), plan)
		r.withLeastLimit(r.tryCutover)
		f.must(r.wait())
		reader.wantAborted(r)
		f.must(unrelated.session.CommitTransaction(f.Context()))
		f.do(`{drop: "weather"}`)
		f.likeOffline(plan, (*fixture).shop)
	}
}

// awaitedAt checks that a swap waits and says so, where the server does not name the transaction in its way.
func awaitedAt(collection string) func(*fixture) {
	return func(f *fixture) {
		plan := f.shop()
		reader := f.newReader(collection)
		reader.outlast(f.follow(f.at(renamingOnto(collection), reader.begin), plan))
		f.likeOffline(plan, (*fixture).shop)
	}
}

// afterFence is the catching up behind the fence.
func afterFence() moment {
	var isFenced atomic.Bool
	return func(name string, cmd rawbson.Doc) bool {
		if name == "collMod" && !cmd.Get("validator").Missing() {
			isFenced.Store(true)
		}
		return isFenced.Load() && name == "insert"
	}
}

// A reader is a transaction that reads a collection, and stays open.
type reader struct {
	*fixture
	session    *mongo.Session
	collection string
	hasBegun   atomic.Bool
}

func (f *fixture) newReader(collection string) *reader {
	session, err := f.client.StartSession()
	f.must(err)
	f.Cleanup(func() { session.EndSession(context.Background()) })
	return &reader{fixture: f, session: session, collection: collection}
}

func (r *reader) begin() {
	ctx := mongo.NewSessionContext(r.Context(), r.session)
	err := cmp.Or(r.session.StartTransaction(), r.db.Collection(r.collection).FindOne(ctx, bson.M{}).Err())
	if err != nil {
		r.Error(err)
	}
	r.hasBegun.Store(true)
}

func (r *reader) wantAborted(apply *followed) {
	r.Helper()
	r.wantError(r.session.CommitTransaction(r.Context()), "NoSuchTransaction")
	if !strings.Contains(apply.said(), "aborted 1 transaction") {
		r.Errorf("apply said:\n%s", apply.said())
	}
}

// outlast cuts over, and commits the transaction only once apply has said that the swap waits for it.
func (r *reader) outlast(apply *followed) {
	r.Helper()
	committed := make(chan error, 1)
	go func() {
		for !strings.Contains(apply.said(), swapIsWaiting) || !r.hasBegun.Load() {
			if sleep(r.Context(), transactionPoll) != nil {
				return
			}
		}
		committed <- r.session.CommitTransaction(r.Context())
	}()
	apply.withLeastLimit(apply.tryCutover)
	r.must(apply.wait())
	if !strings.Contains(apply.said(), swapIsWaiting) {
		r.Fatalf("apply said:\n%s", apply.said())
	}
	r.must(<-committed)
}
