package audit

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/console"
)

// A worker holds the buffers of one goroutine that reads collections. It alone
// touches a collection while it reads it.
type worker struct {
	auditor *auditor
	joinWriter
	idRecords []byte // for the index
	kind      []byte // reused
}

func (w *worker) observe(c *collection, doc rawbson.Doc) error {
	id := doc.Get("_id")
	c.observe(id, doc)
	if id.Missing() {
		return nil
	}
	hash, err := w.addID(c, id, doc)
	if err != nil {
		return err
	}
	const mostRecords = 4096
	w.idRecords = appendIDRecord(w.idRecords, c, hash)
	if len(w.idRecords) < mostRecords*idRecordSize {
		return nil
	}
	return w.flushIDs()
}

func (w *worker) flushIDs() error {
	err := w.auditor.index.add(w.idRecords)
	w.idRecords = w.idRecords[:0]
	return err
}

// flush hands what the worker holds to the index and the join.
func (w *worker) flush() error {
	if err := w.flushIDs(); err != nil {
		return err
	}
	return w.batch.send()
}

// inParallel shares collections among the workers, and stops them all at the first error.
func (a *auditor) inParallel(
	ctx context.Context, collections []*collection, do func(context.Context, *worker, *collection) error,
) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for _, w := range a.workers {
		group.Go(func() error {
			for n := taken.Add(1); n <= int64(len(collections)); n = taken.Add(1) {
				if err := context.Cause(ctx); err != nil {
					return err
				}
				if err := do(ctx, w, collections[n-1]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// A sharedBar is a progress bar to which several workers add.
type sharedBar struct {
	mu  sync.Mutex
	bar *console.Bar
}

func (b *sharedBar) add(n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.bar.Add(n)
}
