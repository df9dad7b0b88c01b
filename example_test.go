package dozen_test

import (
	"context"
	"fmt"
	"log"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen"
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
