package dozentest_test

import (
	"errors"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/dozentest"
)

func TestEachStoreIsPrivateAndClosed(t *testing.T) {
	var last *mongo.Database
	t.Run("inner", func(t *testing.T) {
		for range 2 {
			last = dozentest.New(t)
			if _, err := last.Collection("c").InsertOne(t.Context(), bson.M{"_id": 1}); err != nil {
				t.Fatal(err)
			}
		}
	})
	if err := last.Client().Ping(t.Context(), nil); !errors.Is(err, mongo.ErrClientDisconnected) {
		t.Errorf("after the test, Ping gives %v", err)
	}
}

func BenchmarkNewInsertCleanup(b *testing.B) {
	for b.Loop() {
		t := &cleanups{TB: b}
		if _, err := dozentest.New(t).Collection("c").InsertOne(b.Context(), bson.M{"a": 1}); err != nil {
			b.Fatal(err)
		}
		for _, cleanup := range t.list {
			cleanup()
		}
	}
}

// cleanups collects what a test would run at its end.
type cleanups struct {
	testing.TB
	list []func()
}

func (c *cleanups) Cleanup(f func()) { c.list = append(c.list, f) }
