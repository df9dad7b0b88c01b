package storage_test

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/engine/collopt"
	"github.com/dozen/dozen/internal/engine/storage"
)

func TestOnlyOneOfTwoDatabasesThatDifferInCaseIsMade(t *testing.T) {
	r := newRig(t, vfs.NewMem())
	var writers []*storage.Tx
	for _, db := range []string{"App", "app"} {
		ns := storage.Namespace{DB: db, Collection: "c"}
		tx, err := r.store.Write(nil, ns)
		check(t, err)
		defer func() { check(t, tx.Close()) }()
		_, err = tx.Create(ns, collopt.Options{})
		check(t, err)
		writers = append(writers, tx)
	}
	check(t, writers[0].Commit())
	if err := writers[1].Commit(); !mongoerr.Is(err, mongoerr.DatabaseDifferCase) || len(r.store.Collections()) != 1 {
		t.Errorf("got %v and %d collections, want DatabaseDifferCase and 1", err, len(r.store.Collections()))
	}
}
