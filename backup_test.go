package dozen_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen"
)

// A writer adds a book and then a review of it, over and over. A copy of one
// moment has as many reviews as books, or one fewer.
func TestBackupIsOfOneMoment(t *testing.T) {
	db, books := openBooks(t, filepath.Join(t.TempDir(), "store"))
	reviews := books.Database().Collection("reviews")
	ctx, stop := context.WithCancel(t.Context())
	rounds, stopped := make(chan int64, 1), make(chan error)
	go func() {
		var err error
		for n := int64(1); err == nil && ctx.Err() == nil; n++ {
			if _, err = books.InsertOne(t.Context(), bson.M{"_id": n, "text": strings.Repeat("x", 5000)}); err == nil {
				_, err = reviews.InsertOne(t.Context(), bson.M{"_id": n})
			}
			select {
			case rounds <- n:
			default:
			}
		}
		close(rounds)
		stopped <- err
	}()
	defer func() {
		stop()
		noError(t, <-stopped)
	}()
	for range 3 {
		dir, acknowledged := filepath.Join(t.TempDir(), "copy"), <-rounds
		noError(t, db.Backup(t.Context(), dir))
		_, copied := openBooks(t, dir)
		b, err := copied.CountDocuments(t.Context(), bson.M{"_id": bson.M{"$gt": 0}})
		noError(t, err)
		r, err := copied.Database().Collection("reviews").CountDocuments(t.Context(), bson.M{"_id": bson.M{"$gt": 0}})
		noError(t, err)
		if r < acknowledged || b != r && b != r+1 {
			t.Errorf("the copy has %d books and %d reviews, after %d of each were acknowledged", b, r, acknowledged)
		}
	}
}

func TestBackupRefusals(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	db, _ := openBooks(t, dir)
	if err := db.Backup(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "is not empty") {
		t.Errorf("into the store itself: got %v", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	target := t.TempDir()
	if err := db.Backup(cancelled, target); !errors.Is(err, context.Canceled) || len(describeTree(t, target)) != 1 {
		t.Errorf("cancelled: got %v and %v", err, describeTree(t, target))
	}
	noError(t, db.Close())
	if err := db.Backup(t.Context(), target); !errors.Is(err, dozen.ErrClosed) {
		t.Errorf("after Close: got %v", err)
	}
}
