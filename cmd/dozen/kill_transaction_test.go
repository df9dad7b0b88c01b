package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

const (
	bankAccounts   = 8
	openingBalance = 1000
)

// A bank is what its clients know of a store that is killed again and again. Each
// transfer changes two accounts, and adds the teller's next receipt.
type bank struct {
	acks  ackLog
	seen  [writers]int64 // the last receipt of each teller that the consumer has had
	token bson.Raw
}

type receipt struct{ Teller, N int64 }

func makeTransfer(ctx context.Context, db *mongo.Database, r receipt, rng *rand.Rand) error {
	amount := rng.IntN(50)
	for _, change := range []int{-amount, amount} {
		update := bson.M{"$inc": bson.M{"balance": change}}
		if _, err := db.Collection("accounts").UpdateByID(ctx, rng.IntN(bankAccounts), update); err != nil {
			return err
		}
	}
	_, err := db.Collection("receipts").InsertOne(ctx, r)
	return err
}

// transact runs f again after a conflict. WithTransaction would go on looking for a dead server after ctx has ended.
func transact(ctx context.Context, f func() error) error {
	session := mongo.SessionFromContext(ctx)
	for {
		if err := session.StartTransaction(); err != nil {
			return err
		}
		err := f()
		if err == nil {
			return session.CommitTransaction(ctx)
		}
		const writeConflict = 112
		if failure, ok := errors.AsType[mongo.ServerError](err); !ok || !failure.HasErrorCode(writeConflict) {
			return err
		}
		if err := session.AbortTransaction(ctx); err != nil {
			return err
		}
	}
}

// makeTransfers makes transfers until one fails.
func makeTransfers(ctx context.Context, db *mongo.Database, teller int64, acknowledged func(ack)) error {
	n, err := db.Collection("receipts").CountDocuments(ctx, bson.M{"teller": teller})
	rng := rand.New(rand.NewPCG(uint64(teller), uint64(n)))
	for err == nil {
		n++
		err = db.Client().UseSession(ctx, func(ctx context.Context) error {
			return transact(ctx, func() error { return makeTransfer(ctx, db, receipt{teller, n}, rng) })
		})
		if err == nil {
			acknowledged(ack{teller, n})
		}
	}
	return err
}

// consume follows the receipts from where it left off, until the server is gone or done says so.
func (b *bank) consume(ctx context.Context, t *testing.T, db *mongo.Database, done func() bool) error {
	from := options.ChangeStream()
	if b.token != nil {
		from.SetResumeAfter(b.token)
	}
	stream, err := db.Collection("receipts").Watch(ctx, mongo.Pipeline{}, from)
	if err != nil {
		return err
	}
	b.token = stream.ResumeToken()
	for !done() && stream.Next(ctx) {
		var event struct{ FullDocument receipt }
		if err := stream.Decode(&event); err != nil {
			return err
		}
		r := event.FullDocument
		if r.N != b.seen[r.Teller]+1 {
			t.Errorf("the consumer got receipt %d of teller %d after %d", r.N, r.Teller, b.seen[r.Teller])
		}
		b.seen[r.Teller], b.token = r.N, stream.ResumeToken()
	}
	return errors.Join(stream.Err(), stream.Close(ctx))
}

// serveUntilKilled kills a real dozen serve once it has acknowledged so many transfers in all.
func (b *bank) serveUntilKilled(t *testing.T, store string, killAt int) {
	ctx, client, kill := serveToKill(t, store)
	defer kill()
	context.AfterFunc(ctx, func() { _ = client.Disconnect(ctx) })
	db := client.Database("kill")
	var clients sync.WaitGroup
	run := func(f func() error) {
		clients.Go(func() {
			if err := f(); b.acks.count() < killAt {
				t.Errorf("a client failed before the kill: %v", err)
				kill()
			}
		})
	}
	run(func() error { return b.consume(ctx, t, db, t.Failed) })
	for teller := range int64(writers) {
		run(func() error {
			return makeTransfers(ctx, db, teller, func(n ack) {
				if b.acks.add(n) >= killAt {
					kill()
				}
			})
		})
	}
	clients.Wait()
}

// audit checks the sum of the accounts, and returns how many receipts each teller has.
func (b *bank) audit(ctx context.Context, db *mongo.Database) (stored [writers]int64, err error) {
	var accounts []struct{ Balance int }
	cursor, err := db.Collection("accounts").Find(ctx, bson.M{})
	if err == nil {
		err = cursor.All(ctx, &accounts)
	}
	sum := 0
	for _, account := range accounts {
		sum += account.Balance
	}
	if sum != bankAccounts*openingBalance {
		return stored, errors.Join(err, fmt.Errorf("the accounts hold %d", sum))
	}
	for teller, acknowledged := range b.acks.now() {
		stored[teller], err = db.Collection("receipts").CountDocuments(ctx, bson.M{"teller": teller})
		if err != nil || stored[teller] < max(acknowledged, b.seen[teller]) {
			return stored, errors.Join(err, fmt.Errorf("teller %d has %d receipts; %d were acknowledged, and %d seen",
				teller, stored[teller], acknowledged, b.seen[teller]))
		}
	}
	return stored, nil
}

func (b *bank) open(t *testing.T, db *mongo.Database) error {
	var accounts []bson.M
	for i := range bankAccounts {
		accounts = append(accounts, bson.M{"_id": i, "balance": openingBalance})
	}
	_, insertErr := db.Collection("accounts").InsertMany(t.Context(), accounts)
	_, indexErr := db.Collection("receipts").Indexes().CreateOne(t.Context(), mongo.IndexModel{
		Keys: bson.D{{Key: "teller", Value: 1}, {Key: "n", Value: 1}}, Options: options.Index().SetUnique(true),
	})
	return errors.Join(insertErr, indexErr, b.consume(t.Context(), t, db, func() bool { return true }))
}

func TestKillDuringTransfers(t *testing.T) {
	t.Parallel()
	kills := 3
	if os.Getenv("DOZEN_LONG") != "" {
		kills = 1000
	}
	store, rng := filepath.Join(t.TempDir(), "store"), rand.New(rand.NewPCG(1, 6))
	var b bank
	withClient(t, store, func(client *mongo.Client) error { return b.open(t, client.Database("kill")) })
	for n := 1; n <= kills && !t.Failed(); n++ {
		b.serveUntilKilled(t, store, b.acks.count()+1+rng.IntN(30))
		withClient(t, store, func(client *mongo.Client) error {
			stored, err := b.audit(t.Context(), client.Database("kill"))
			if err != nil || n < kills {
				return err
			}
			caughtUp := func() bool { return t.Failed() || b.seen == stored }
			return b.consume(t.Context(), t, client.Database("kill"), caughtUp)
		})
	}
	expectSound(t, store)
	t.Logf("%d transfers were acknowledged", b.acks.count())
}
