package dozen_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen"
	"github.com/dozen/dozen/objectid"
)

func Example() {
	db, err := dozen.OpenMemory() // or dozen.Open("app.db")
	if err != nil {
		log.Fatal(err)
	}
	client, err := db.Connect()
	if err != nil {
		log.Fatal(err)
	}
	books := client.Database("shop").Collection("books")

	for range 2 {
		_, err := books.InsertOne(context.Background(), bson.M{"_id": "0-201-63361-2", "name": "Design Patterns"})
		fmt.Println("duplicate:", mongo.IsDuplicateKeyError(err))
	}

	if err := db.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// duplicate: false
	// duplicate: true
}

func ExampleOpen() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "shop")
	if err != nil {
		log.Fatal(err)
	}

	db, err := dozen.Open(dir)
	if err != nil {
		log.Fatal(err)
	}
	client, err := db.Connect() // the official driver's *mongo.Client, without a socket
	if err != nil {
		log.Fatal(err)
	}
	books := client.Database("shop").Collection("books")
	if _, err := books.InsertOne(ctx, bson.M{"_id": objectid.New(), "name": "Design Patterns"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(books.CountDocuments(ctx, bson.M{"name": "Design Patterns"}))
	if err := db.Close(); err != nil {
		log.Fatal(err)
	}

	if err := os.RemoveAll(dir); err != nil {
		log.Fatal(err)
	}
	// Output: 1 <nil>
}
