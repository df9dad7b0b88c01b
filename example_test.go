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

func ExampleDB_Connect_transaction() {
	db, err := dozen.OpenMemory()
	if err != nil {
		log.Fatal(err)
	}
	client, err := db.Connect()
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	stock, orders := client.Database("shop").Collection("stock"), client.Database("shop").Collection("orders")
	if _, err := stock.InsertOne(ctx, bson.M{"_id": "0-201-63361-2", "left": 3}); err != nil {
		log.Fatal(err)
	}

	session, err := client.StartSession()
	if err != nil {
		log.Fatal(err)
	}
	_, err = session.WithTransaction(ctx, func(ctx context.Context) (any, error) {
		if _, err := stock.UpdateByID(ctx, "0-201-63361-2", bson.M{"$inc": bson.M{"left": -1}}); err != nil {
			return nil, err
		}
		return orders.InsertOne(ctx, bson.M{"book": "0-201-63361-2"})
	})
	session.EndSession(ctx)
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println(orders.CountDocuments(ctx, bson.M{}))
	if err := db.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: 1 <nil>
}
