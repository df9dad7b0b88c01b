package storage_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/storage"
)

func TestBulkWriterLeavesTheLastRoomToOthers(t *testing.T) {
	t.Parallel()
	proceed := make(chan struct{})
	defer close(proceed)
	r := newRig(t, &stuckCompactions{FS: vfs.NewMem(), proceed: proceed})
	for i := 0; r.store.Pebble().Metrics().Levels[0].Sublevels < storage.MaxSublevels-2; i++ {
		r.insert(t, "a", -i-1, -i, 0)
		check(t, r.flush())
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var checker interrupt.Checker
	checker.Reset(ctx, time.Time{})
	c := r.store.Collections()[0]
	bulk, err := r.store.Write(&checker, c.Namespace)
	check(t, err)
	r.insert(t, "a", 0, 1, 0)
	var large rawbson.Builder
	large.Int("_id", 1)
	large.String("pad", strings.Repeat("x", 2<<20))
	check(t, bulk.Insert(c, large.Doc()))
	flushed := make(chan error)
	go func() { flushed <- bulk.FlushIfLarge() }()

	r.insert(t, "a", 2, 3, 0)
	cancel()
	wantCode(t, <-flushed, mongoerr.Interrupted) // Only a writer that waits notices that.
	check(t, bulk.Close())
}
