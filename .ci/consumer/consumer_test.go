// Package consumer uses dozen's three packages from another module.
package consumer

import (
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen"
	"github.com/dozen/dozen/dozentest"
	"github.com/dozen/dozen/objectid"
)

type book struct {
	ID   objectid.ID `bson:"_id"`
	Name string      `bson:"name"`
}

func storeAndFind(t *testing.T, db *mongo.Database) {
	want := book{objectid.New(), "Design Patterns"}
	if _, err := db.Collection("books").InsertOne(t.Context(), want); err != nil {
		t.Fatal(err)
	}
	var got book
	err := db.Collection("books").FindOne(t.Context(), bson.M{"_id": bson.ObjectID(want.ID)}).Decode(&got)
	if err != nil || got != want {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestInMemory(t *testing.T) { storeAndFind(t, dozentest.New(t)) }

func TestOnDisk(t *testing.T) {
	db, err := dozen.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	client, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	storeAndFind(t, client.Database("shop"))
	if err := db.Close(); err != nil {
		t.Error(err)
	}
}
