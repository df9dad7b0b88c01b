package storage_test

import (
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/engine/storage"
)

// versionsIn counts all that a scan of an index has to pass, dead or alive.
func versionsIn(t *testing.T, r *rig, ix *storage.Index) int {
	start, end := ix.Bounds()
	it, err := r.store.Pebble().NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: end})
	check(t, err)
	for it.First(); it.Valid(); {
		it.Next()
	}
	versions := it.Stats().ForwardStepCount[pebble.InternalIterCall]
	check(t, it.Close())
	return versions
}

func TestReadersGetDeadVersionsSwept(t *testing.T) {
	t.Parallel()
	const documents, left = 3000, 10
	for _, direction := range []int{1, -1} {
		r := newRig(t, vfs.NewMem())
		r.store.LimitPages(0) // Pages would hide the dead versions from readers.
		r.insert(t, "queue", 0, documents, 0)
		check(t, r.flush())
		done := `{"$lt":2990}`
		if direction < 0 {
			done = `{"$gte":10}`
		}
		r.do(t, `{"delete":"queue","deletes":[{"q":{"_id":%s},"limit":0}]}`, done)
		ids := r.store.Collections()[0].Indexes[0]
		if n := versionsIn(t, r, ids); n < documents {
			t.Fatalf("there are only %d versions to begin with", n)
		}
		for deadline := time.Now().Add(time.Minute); versionsIn(t, r, ids) > 2*left; {
			if time.Now().After(deadline) {
				t.Fatalf("reading in direction %d leaves the dead versions", direction)
			}
			r.do(t, `{"find":"queue","sort":{"_id":%d},"limit":1}`, direction)
		}
		check(t, faults(r.store))
	}
}

func TestSmallChangesToALargeDocumentAreSmallInTheLog(t *testing.T) {
	const size, changes = 200_000, 100
	mem := vfs.NewCrashableMem()
	r := newRig(t, mem)
	r.insert(t, "a", 0, 1, size)
	r.do(t, createTwoIndexes)
	check(t, r.reopen())
	for i := range changes {
		r.do(t, `{"update":"a","updates":[
			{"q":{"_id":0},"u":{"$push":{"tags":%d}}},{"q":{},"u":{"$inc":{"n":1}}}]}`, i)
	}
	doc := firstBatch(r.do(t, `{"find":"a","sort":{"_id":-1}}`)).First().Doc()
	if doc.Get("n").Int32() != changes || doc.Get("tags").Doc().Len() != changes+2 ||
		len(doc.Get("pad").Text()) != size {
		t.Errorf("got n %s and tags %s", doc.Get("n"), doc.Get("tags"))
	}
	files := killed(t, mem)
	if logged := len(files[files.named(".wal")[0]]); logged > changes*size/3 {
		t.Errorf("the log has %d bytes", logged)
	}
	if got, err := recovered(files.restore(t)); got != r.mustState(t) || err != nil {
		t.Errorf("after a kill got %s, %v; want %s", got, err, r.mustState(t))
	}
}

func TestIdleStoreGivesItsCacheBack(t *testing.T) {
	r := newRig(t, vfs.NewMem())
	r.insert(t, "a", 0, 600, 10_000)
	check(t, r.flush())
	r.mustState(t)
	check(t, r.executor.Close()) // It would look at the store too.
	cached := func() int64 { return r.store.Pebble().Metrics().BlockCache.Size }
	now := time.Now()
	r.store.ReleaseIdleMemory(now)
	r.store.ReleaseIdleMemory(now.Add(time.Second))
	if n := cached(); n < 5<<20 {
		t.Fatalf("a store in use has %d bytes in its cache", n)
	}
	r.store.ReleaseIdleMemory(now.Add(time.Minute))
	if n := cached(); n > 1<<20 {
		t.Errorf("an idle store has %d bytes in its cache", n)
	}
}
