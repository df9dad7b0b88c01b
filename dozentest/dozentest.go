// Package dozentest gives a test a MongoDB database of its own, with no server to install.
package dozentest

import (
	"testing"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen"
)

// New returns an empty database named "test" in a new store in memory. Nothing
// is shared with other calls, so tests can run in parallel. The store is closed
// when the test ends.
func New(t testing.TB) *mongo.Database {
	t.Helper()
	db, err := dozen.OpenMemory()
	if err != nil {
		t.Fatalf("dozentest: %v", err)
	}
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Errorf("dozentest: %v", err)
		}
	})
	client, err := db.Connect()
	if err != nil {
		t.Fatalf("dozentest: %v", err)
	}
	return client.Database("test")
}
