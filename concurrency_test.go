package dozen_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"go.uber.org/goleak"
)

// A step is an operation on one document, whose n is positive; 0 stands for no document.
type step struct {
	kind       string
	key, value int
}

// after returns what the step reports and what it leaves, if the document's n was as given.
func (s step) after(n int) (reported, left int) {
	switch s.kind {
	case "insert":
		if n == 0 {
			return 0, s.value
		}
		return 1, n
	case "upsert":
		return min(n, 1), n + s.value
	case "findAndModify":
		return n, s.value
	case "delete":
		return min(n, 1), 0
	}
	return n, n
}

func (s step) run(ctx context.Context, c *mongo.Collection) (int, error) {
	id, value := bson.M{"_id": s.key}, bson.M{"n": s.value}
	var result *mongo.SingleResult
	switch s.kind {
	case "insert":
		_, err := c.InsertOne(ctx, bson.M{"_id": s.key, "n": s.value})
		if mongo.IsDuplicateKeyError(err) {
			return 1, nil
		}
		return 0, err
	case "upsert":
		updated, err := c.UpdateOne(ctx, id, bson.M{"$inc": value}, options.UpdateOne().SetUpsert(true))
		if err != nil {
			return 0, err
		}
		return int(updated.MatchedCount), nil
	case "delete":
		deleted, err := c.DeleteOne(ctx, id)
		if err != nil {
			return 0, err
		}
		return int(deleted.DeletedCount), nil
	case "findAndModify":
		result = c.FindOneAndUpdate(ctx, id, bson.M{"$set": value}, options.FindOneAndUpdate().SetUpsert(true))
	default:
		result = c.FindOne(ctx, id)
	}
	var doc struct{ N int }
	if err := result.Decode(&doc); !errors.Is(err, mongo.ErrNoDocuments) {
		return doc.N, err
	}
	return 0, nil
}

func TestOperationsAreLinearizable(t *testing.T) {
	const workers, steps, keys = 6, 400, 3
	_, books := openBooks(t, t.TempDir())
	kinds := []string{"insert", "upsert", "findAndModify", "delete", "find"}
	var clock atomic.Int64
	var mu sync.Mutex
	var histories [keys][]porcupine.Operation
	together(workers, func(worker int) {
		random := rand.New(rand.NewPCG(1, uint64(worker)))
		for range steps {
			s, began := step{kinds[random.IntN(len(kinds))], random.IntN(keys), 1 + random.IntN(1000)}, clock.Add(1)
			got, err := s.run(t.Context(), books)
			if err != nil {
				t.Errorf("%+v: %v", s, err)
			}
			op := porcupine.Operation{ClientId: worker, Input: s, Call: began, Output: got, Return: clock.Add(1)}
			mu.Lock()
			histories[s.key] = append(histories[s.key], op)
			mu.Unlock()
		}
	})
	model := porcupine.Model{
		Init: func() any { return 0 },
		Step: func(state, input, output any) (bool, any) {
			reported, left := input.(step).after(state.(int))
			return reported == output, left
		},
	}
	for key, history := range histories {
		if !porcupine.CheckOperations(model, history) {
			t.Errorf("no order of the %d operations on id %d explains their results", len(history), key)
		}
	}
}

func TestOneOfRacingInsertsWins(t *testing.T) {
	const workers, ids = 8, 200
	_, books := openBooks(t, t.TempDir())
	var wins [ids]atomic.Int32
	var racing atomic.Int32
	racing.Store(workers)
	together(workers+1, func(worker int) {
		if worker == workers {
			for more := true; more; more = racing.Load() > 0 {
				dropErr := books.Indexes().DropAll(t.Context())
				unique := mongo.IndexModel{Keys: bson.M{"n": 1}, Options: options.Index().SetUnique(true)}
				_, err := books.Indexes().CreateOne(t.Context(), unique)
				if err != nil {
					t.Errorf("build the index: %v, after %v", err, dropErr)
				}
			}
			return
		}
		defer racing.Add(-1)
		for id := range ids {
			equal := []any{int32(id), int64(id), float64(id)}[worker%3]
			if _, err := books.InsertOne(t.Context(), bson.M{"_id": equal, "n": id}); err == nil {
				wins[id].Add(1)
			} else if !mongo.IsDuplicateKeyError(err) {
				t.Error(err)
			}
		}
	})
	for id := range wins {
		if n := wins[id].Load(); n != 1 {
			t.Errorf("%d inserts of id %d won", n, id)
		}
	}
	indexed := bson.M{"n": bson.M{"$gte": 0}}
	if n, err := books.CountDocuments(t.Context(), indexed, options.Count().SetHint("n_1")); n != ids {
		t.Errorf("the index has %d of %d documents: %v", n, ids, err)
	}
}

func TestCloseWithWorkInFlight(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	dir := t.TempDir()
	db, books := openBooks(t, dir)
	remote, served := serveOnLoopback(t, db, options.Client())
	var acknowledged atomic.Int64
	remoteCtx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	together(16, func(worker int) {
		c, ctx := books, t.Context()
		if worker%2 == 0 {
			c, ctx = remote.Database(books.Database().Name()).Collection(books.Name()), remoteCtx
		}
		var err error
		for err == nil {
			if _, err = c.InsertOne(ctx, bson.M{"title": "x"}); err != nil {
				break
			}
			if acknowledged.Add(1) == 300 {
				if err := errors.Join(db.Close(), <-served); err != nil {
					t.Error(err)
				}
				giveUp()
			}
			lookahead := bson.M{"title": bson.Regex{Pattern: `(?=x)`}}
			_, err = c.Find(ctx, lookahead, options.Find().SetBatchSize(1)) // It stays open.
		}
		if mongo.IsTimeout(err) {
			t.Errorf("a caller waited for the closed store: %v", err)
		}
	})
	noError(t, remote.Disconnect(remoteCtx))
	db, books = openBooks(t, dir)
	n, err := books.CountDocuments(t.Context(), bson.D{})
	noError(t, errors.Join(err, db.Close()))
	if n < acknowledged.Load() || n < 300 {
		t.Errorf("%d of %d acknowledged writes are there", n, acknowledged.Load())
	}
}

func TestUnacknowledgedWritesSurviveClose(t *testing.T) {
	const writes = 100
	dir := t.TempDir()
	db, books := openBooks(t, dir)
	hasty := books.Clone(options.Collection().SetWriteConcern(writeconcern.Unacknowledged()))
	for range writes {
		_, err := hasty.InsertOne(t.Context(), bson.D{})
		noError(t, err)
	}
	noError(t, db.Close())
	db, books = openBooks(t, dir)
	n, err := books.CountDocuments(t.Context(), bson.D{})
	noError(t, errors.Join(err, db.Close()))
	if n != writes {
		t.Errorf("%d of %d writes are there", n, writes)
	}
}
