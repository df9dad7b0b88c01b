package dozen_test

import (
	"context"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

func TestStrictClient(t *testing.T) {
	db, _ := openBooks(t, t.TempDir())
	api := options.ServerAPI(options.ServerAPIVersion1).SetStrict(true).SetDeprecationErrors(true)
	inProcess, err := db.Connect(options.Client().SetServerAPIOptions(api))
	noError(t, err)
	overTCP, _ := serveOnLoopback(t, db, options.Client().SetServerAPIOptions(api))
	for name, client := range map[string]*mongo.Client{"inProcess": inProcess, "overTCP": overTCP} {
		books := client.Database("shop").Collection(name)
		session, err := client.StartSession()
		noError(t, err)
		var found []bson.M
		_, err = session.WithTransaction(t.Context(), func(ctx context.Context) (any, error) {
			_, err := books.InsertMany(ctx, []bson.M{{}, {}, {}})
			noError(t, err)
			cursor, err := books.Find(ctx, bson.M{}, options.Find().SetBatchSize(1))
			noError(t, err)
			return nil, cursor.All(ctx, &found)
		})
		if err != nil || len(found) != 3 {
			t.Errorf("%s: found %v, %v", name, found, err)
		}
		if err := books.Distinct(t.Context(), "_id", bson.M{}).Err(); !mongoerr.Received(err, mongoerr.APIStrictError) {
			t.Errorf("%s: distinct: %v", name, err)
		}
		session.EndSession(t.Context())
		noError(t, client.Disconnect(t.Context()))
	}
}

// As on mongod, the refusal ends neither the cursor nor the transaction.
func TestCursorsAndTransactionsKeepTheirAPIParameters(t *testing.T) {
	_, books := openBooks(t, t.TempDir())
	_, err := books.InsertOne(t.Context(), bson.M{})
	noError(t, err)
	session, err := books.Database().Client().StartSession()
	noError(t, err)
	defer session.EndSession(t.Context())
	ctx := mongo.NewSessionContext(t.Context(), session)
	version := bson.E{Key: "apiVersion", Value: "1"}
	needsVersion := func(command ...bson.E) {
		t.Helper()
		err := books.Database().RunCommand(ctx, bson.D(command)).Err()
		if !mongoerr.Received(err, mongoerr.APIMismatchError) {
			t.Errorf("%v: got %v", command, err)
		}
		noError(t, books.Database().RunCommand(ctx, append(bson.D(command), version)).Err())
	}
	find := bson.D{{Key: "find", Value: "books"}, {Key: "batchSize", Value: 0}, version}
	reply, err := books.Database().RunCommand(ctx, find).Raw()
	noError(t, err)
	needsVersion(bson.E{Key: "getMore", Value: reply.Lookup("cursor", "id")}, bson.E{Key: "collection", Value: "books"})

	noError(t, session.StartTransaction())
	noError(t, books.Database().RunCommand(ctx, find).Err())
	needsVersion(find[0])
}
