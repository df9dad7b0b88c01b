package dozen_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

func newSession(t *testing.T, client *mongo.Client, opts ...options.Lister[options.SessionOptions]) *mongo.Session {
	t.Helper()
	session, err := client.StartSession(opts...)
	noError(t, err)
	return session
}

// begin returns the context of a new transaction.
func begin(t *testing.T, client *mongo.Client) (context.Context, *mongo.Session) {
	session := newSession(t, client)
	noError(t, session.StartTransaction())
	return mongo.NewSessionContext(t.Context(), session), session
}

func wantCount(ctx context.Context, t *testing.T, c *mongo.Collection, filter bson.M, want int64) {
	t.Helper()
	if n, err := c.CountDocuments(ctx, filter); n != want || err != nil {
		t.Errorf("%s has %d documents like %v, error %v; want %d", c.Name(), n, filter, err, want)
	}
}

func TestTransactionsNeedNoSetUp(t *testing.T) {
	const workers, each = 4, 25
	_, books := openBooks(t, t.TempDir())
	served, _ := openBooks(t, t.TempDir())
	remote, _ := serveOnLoopback(t, served, options.Client())
	defer func() { noError(t, remote.Disconnect(t.Context())) }()
	for _, client := range []*mongo.Client{dozentest.New(t).Client(), books.Database().Client(), remote} {
		stock, orders := client.Database("shop").Collection("stock"), client.Database("sales").Collection("orders")
		_, err := stock.InsertOne(t.Context(), bson.M{"_id": 1, "left": workers * each})
		noError(t, err)
		sell := func(ctx context.Context) (any, error) {
			var item struct{ Left int }
			if err := stock.FindOne(ctx, bson.M{"_id": 1}).Decode(&item); err != nil {
				return nil, err
			}
			if _, err := stock.UpdateByID(ctx, 1, bson.M{"$set": bson.M{"left": item.Left - 1}}); err != nil {
				return nil, err
			}
			return orders.InsertOne(ctx, bson.M{"_id": item.Left})
		}
		together(workers, func(int) {
			session := newSession(t, client)
			defer session.EndSession(t.Context())
			for range each {
				if _, err := session.WithTransaction(t.Context(), sell); err != nil {
					t.Error(err)
				}
			}
		})
		wantCount(t.Context(), t, stock, bson.M{"left": 0}, 1)
		wantCount(t.Context(), t, orders, bson.M{}, workers*each)
	}
}

func TestAbandonedTransactionEndsAtItsLifetime(t *testing.T) {
	db := dozentest.New(t)
	limit := bson.D{{Key: "setParameter", Value: 1}, {Key: "transactionLifetimeLimitSeconds", Value: 1}}
	noError(t, db.Client().Database("admin").RunCommand(t.Context(), limit).Err())
	ctx, session := begin(t, db.Client())
	_, err := db.Collection("c").InsertOne(t.Context(), bson.M{"_id": 0})
	noError(t, err)
	_, err = db.Collection("c").InsertOne(ctx, bson.M{"_id": 1, "by": "transaction"})
	noError(t, err)
	_, err = db.Collection("c").InsertOne(t.Context(), bson.M{"_id": 1}) // It waits for the id.
	noError(t, err)
	refusal, _ := errors.AsType[mongo.CommandError](session.CommitTransaction(t.Context()))
	if refusal.Code != int32(mongoerr.NoSuchTransaction) || !refusal.HasErrorLabel("TransientTransactionError") {
		t.Errorf("the late commit got %v", refusal)
	}
	wantCount(t.Context(), t, db.Collection("c"), bson.M{"by": "transaction"}, 0)
}

func TestCloseAbortsOpenTransactions(t *testing.T) {
	dir := t.TempDir()
	db, books := openBooks(t, dir)
	ctx, _ := begin(t, books.Database().Client())
	_, err := books.InsertMany(ctx, []bson.M{{}, {}})
	noError(t, err)
	_, err = books.Find(ctx, bson.M{}, options.Find().SetBatchSize(1))
	noError(t, err)
	noError(t, db.Close())
	_, books = openBooks(t, dir)
	wantCount(t.Context(), t, books, bson.M{}, 0)
}

func TestTooLargeTransactionIsRefused(t *testing.T) {
	c := dozentest.New(t).Collection("c")
	doc, inserted := bson.M{"pad": strings.Repeat("x", 8<<20)}, 0
	_, err := newSession(t, c.Database().Client()).WithTransaction(t.Context(), func(ctx context.Context) (any, error) {
		for ; ; inserted++ {
			if _, err := c.InsertOne(ctx, doc); err != nil || inserted > 20 {
				return nil, err
			}
		}
	})
	if !mongoerr.Received(err, mongoerr.TransactionTooLargeForCache) || inserted != 15 {
		t.Errorf("after %d documents: %v", inserted, err)
	}
	wantCount(t.Context(), t, c, bson.M{}, 0)
}

func TestCausalAndSnapshotSessions(t *testing.T) {
	_, books := openBooks(t, t.TempDir())
	client := books.Database().Client()
	writer, reader := newSession(t, client), newSession(t, client)
	writing := mongo.NewSessionContext(t.Context(), writer)
	past := mongo.NewSessionContext(t.Context(), newSession(t, client, options.Session().SetSnapshot(true)))
	var last bson.Timestamp
	for n := range int64(3) {
		_, err := books.InsertOne(writing, bson.M{})
		noError(t, err)
		if now := writer.OperationTime(); now == nil || !now.After(last) {
			t.Fatalf("the operation time went from %v to %v", last, now)
		}
		last = *writer.OperationTime()
		noError(t, reader.AdvanceOperationTime(&last))
		wantCount(mongo.NewSessionContext(t.Context(), reader), t, books, bson.M{}, n+1)
		wantCount(past, t, books, bson.M{}, 1)
	}
	if reader.ClusterTime() == nil {
		t.Error("the reader has no cluster time")
	}
}

func TestRacingUpsertsInsertOnce(t *testing.T) {
	const workers, keys = 6, 50
	c := dozentest.New(t).Collection("c")
	together(workers, func(int) {
		for k := range keys {
			_, err := c.UpdateOne(t.Context(), bson.M{"k": k}, bson.M{"$inc": bson.M{"n": 1}},
				options.UpdateOne().SetUpsert(true))
			if err != nil {
				t.Error(err)
			}
		}
	})
	wantCount(t.Context(), t, c, bson.M{"n": workers}, keys)
}
