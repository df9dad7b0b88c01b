package storage_test

import (
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// watchOnce returns the first batch of a change stream on "a", and the token to go on with.
func (r *rig) watchOnce(t *testing.T, token string, size int) (events rawbson.Doc, next string) {
	t.Helper()
	start := "{}"
	if token != "" {
		start = `{"resumeAfter":{"_data":"` + token + `"}}`
	}
	reply := r.do(t, `{"aggregate":"a","pipeline":[{"$changeStream":%s}],"cursor":{"batchSize":%d}}`, start, size)
	return firstBatch(reply), reply.Get("cursor").Doc().Get("postBatchResumeToken").Doc().Get("_data").Text()
}

func TestNewStreamSeesAWriteThatCameWhileItWaitedForTheDisk(t *testing.T) {
	t.Parallel()
	d := newFaultyDisk(vfs.NewMem())
	r := newRig(t, d)
	r.insert(t, "a", 0, 1, 0)
	check(t, r.store.Sync())
	syncing, written := make(chan struct{}), make(chan struct{})
	stall := sync.OnceFunc(func() {
		close(syncing)
		<-written
	})
	d.fail(func(op errorfs.Op) error {
		if siteOf(op) == (site{errorfs.OpFileSyncData, ".wal"}) {
			stall()
		}
		return nil
	})
	var writeErr error
	go func() {
		defer close(written)
		<-syncing
		_, writeErr = r.try(`{"insert":"a","documents":[{"_id":1}]}`)
	}()
	events, _ := r.watchOnce(t, "", 10)
	<-written
	check(t, writeErr)
	if id := events.Get("0").Doc().Get("documentKey").Doc().Get("_id"); !id.Identical(rawbson.Int(1)) {
		t.Errorf("the first event is of %s, want 1", id)
	}
}

// The writer goes on from the documents that survived, so an event that was lost,
// doubled or taken back by a crash breaks the run of ids that the consumer sees.
func TestConsumerSeesEachCommitOnceAcrossPowerLosses(t *testing.T) {
	t.Parallel()
	crashes := byMode(15, 60, 1000)
	const seed = 16
	rng := rand.New(rand.NewPCG(seed, seed))
	site := newCrashSite(vfs.NewCrashableMem())
	r := newRig(t, site)
	_, token := r.watchOnce(t, "", 1)
	seen := 0
	consume := func(size int) {
		var events rawbson.Doc
		events, token = r.watchOnce(t, token, size)
		for _, event := range events.All() {
			if id := event.Doc().Get("documentKey").Doc().Get("_id"); !id.Identical(rawbson.Int(int64(seen))) {
				t.Fatalf("seed %d: got the event of %s, want %d", seed, id, seen)
			}
			seen++
		}
	}
	stored := func() int {
		n, _ := r.do(t, `{"count":"a"}`).Get("n").AsInt64()
		return int(n)
	}
	for crash := range crashes {
		if stored() < seen {
			t.Fatalf("seed %d: crash %d took back an event", seed, crash)
		}
		for range 6 {
			if next := stored(); rng.IntN(3) > 0 {
				r.insert(t, "a", next, next+1+rng.IntN(3), 20)
			} else {
				consume(rng.IntN(10))
			}
		}
		var after *crashSite
		site.watch(func() { after = newCrashSite(site.crash([]int{0, 50, 100}[crash%3])) }, func() {})
		check(t, r.close())
		site, r.files = after, after
		check(t, r.open())
	}
	consume(1 << 20)
	if want := stored(); seen != want || seen == 0 {
		t.Errorf("seed %d: saw %d events of %d", seed, seen, want)
	}
}
