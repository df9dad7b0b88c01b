package rekey

import (
	"cmp"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

const (
	maxWorkers = 8 // each has a copy of the names in a collection
	// The fewest bytes of documents that are worth a worker of their own.
	defaultLeastShare = 64 << 10
)

// A worker takes its shares of the documents of a scan, one at a time. Either function may be nil.
type worker struct {
	// prepare is given each document of a share, while other workers run.
	prepare func(rawbson.Doc) error
	// commit is then given the whole share, while no other commit runs.
	commit func(docs []byte) error
}

// inTurn returns the workers for a visitor that takes one document at a time, each batch in its order.
func inTurn(visit func(rawbson.Doc) error) []worker {
	return []worker{{commit: func(docs []byte) error { return visitAll(docs, visit) }}}
}

// and returns a worker that does the work of w and of a new one, unless newWorker is nil.
// Both must have both functions.
func (w worker) and(newWorker func() worker) worker {
	if newWorker == nil {
		return w
	}
	other := newWorker()
	return worker{
		prepare: func(doc rawbson.Doc) error { return cmp.Or(w.prepare(doc), other.prepare(doc)) },
		commit:  func(docs []byte) error { return cmp.Or(w.commit(docs), other.commit(docs)) },
	}
}

// cores returns how many workers a scan has.
func (o Options) cores() int { return cmp.Or(o.workers, min(runtime.GOMAXPROCS(0), maxWorkers)) }

// newWorkers returns a worker for each core.
func (o Options) newWorkers(newWorker func() worker) []worker {
	workers := make([]worker, o.cores())
	for i := range workers {
		workers[i] = newWorker()
	}
	return workers
}

// A pool shares batches of documents out among some workers. It is safe for concurrent use.
type pool struct {
	idle chan worker

	turn   sync.Mutex
	meter  *meter
	failed error // after which nothing is committed
}

func newPool(workers []worker, m *meter) *pool {
	p := &pool{idle: make(chan worker, len(workers)), meter: m}
	for _, w := range workers {
		p.idle <- w
	}
	return p
}

// take returns when the workers have done a batch.
func (p *pool) take(docs []byte) error {
	var shares errgroup.Group
	size := max(len(docs)/cap(p.idle), p.meter.leastShare)
	for len(docs) > 0 {
		share, count := firstDocuments(docs, size)
		docs = docs[len(share):]
		w := <-p.idle
		shares.Go(func() error {
			defer func() { p.idle <- w }()
			return p.work(w, share, count)
		})
	}
	return shares.Wait()
}

// firstDocuments returns the fewest documents from the start that have a size, or else all, and their number.
func firstDocuments(docs []byte, size int) (first []byte, count int) {
	end := 0
	for ; end < min(size, len(docs)); count++ {
		doc, _, _ := rawbson.Split(docs[end:])
		end += len(doc)
	}
	return docs[:end], count
}

func (p *pool) work(w worker, share []byte, count int) (err error) {
	if w.prepare != nil {
		err = visitAll(share, w.prepare)
	}
	p.turn.Lock()
	defer p.turn.Unlock()
	p.failed = cmp.Or(p.failed, err)
	if p.failed == nil && w.commit != nil {
		p.failed = w.commit(share)
	}
	for range count {
		p.meter.tick()
	}
	return p.failed
}
