package dozen_test

import (
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// Over a socket the code is mongod's 11600, on which a driver waits for the server to come back.
func TestCloseInterruptsACallInTheProcess(t *testing.T) {
	db, books := openBooks(t, t.TempDir())
	_, err := books.InsertOne(t.Context(), bson.D{})
	noError(t, err)
	result := make(chan error, 1)
	go func() { result <- books.FindOne(t.Context(), bson.Raw(awkward.Doc(awkward.EndlessFilter))).Err() }()
	admin := books.Database().Client().Database("admin")
	currentOp := bson.D{{Key: "currentOp", Value: 1}, {Key: "ns", Value: books.Database().Name() + "." + books.Name()}}
	var running struct{ Inprog []bson.Raw }
	for len(running.Inprog) == 0 && len(result) == 0 {
		noError(t, admin.RunCommand(t.Context(), currentOp).Decode(&running))
	}
	noError(t, db.Close())
	if err := <-result; !mongoerr.Received(err, mongoerr.Interrupted) {
		t.Errorf("got %v", err)
	}
}
