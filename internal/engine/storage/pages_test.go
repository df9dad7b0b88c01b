package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/storage"
)

const pagedDocuments = 3000

func newPagedRig(t *testing.T, pages int64) *rig {
	r := newRig(t, vfs.NewMem())
	r.store.LimitPages(pages)
	r.insert(t, "a", 0, pagedDocuments, 100)
	r.do(t, `{"createIndexes":"a","indexes":[{"key":{"n":1},"name":"n"}]}`)
	return r
}

// randomWrite returns a command that changes one document, or a run of them.
func randomWrite(random *rand.Rand) string {
	id := random.IntN(pagedDocuments)
	run := fmt.Sprintf(`{"_id":{"$gte":%d,"$lt":%d}}`, id, id+1+random.IntN(1<<random.IntN(10)))
	switch random.IntN(10) {
	case 0:
		return fmt.Sprintf(`{"delete":"a","deletes":[{"q":%s,"limit":0}]}`, run)
	case 1:
		return fmt.Sprintf(`{"update":"a","updates":[{"q":%s,"u":{"$inc":{"n":7}},"multi":true}]}`, run)
	case 2: // These grow large enough to be patched.
		pad := strings.Repeat("x", 20_000)
		return fmt.Sprintf(`{"update":"a","updates":[
			{"q":{"_id":%d},"u":{"$set":{"pad":%q},"$inc":{"n":1}},"upsert":true}]}`, id/500*500, pad)
	}
	var upserts []string
	for i := range 1 + random.IntN(20) {
		upserts = append(upserts,
			fmt.Sprintf(`{"q":{"_id":%d},"u":{"$set":{"n":%d}},"upsert":true}`, id+i, random.IntN(pagedDocuments)))
	}
	return fmt.Sprintf(`{"update":"a","updates":[%s]}`, strings.Join(upserts, ","))
}

func randomKey(random *rand.Rand) []byte {
	return sortkey.Append(nil, rawbson.Int32(int32(random.IntN(pagedDocuments))))
}

func randomRanges(random *rand.Rand) (ranges []storage.Range) {
	keys := [][]byte{nil}
	for range random.IntN(6) {
		keys = append(keys, randomKey(random))
	}
	slices.SortFunc(keys, bytes.Compare)
	keys = append(slices.CompactFunc(keys, bytes.Equal), nil)
	for i := random.IntN(2); i+1 < len(keys); i += 2 {
		ranges = append(ranges, storage.Range{Start: keys[i], End: keys[i+1]})
	}
	return ranges
}

// compareScans takes the same random steps through the cache and past it, and returns how many ended in a page.
func compareScans(t *testing.T, tx *storage.Tx, ix *storage.Index, random *rand.Rand) (cached int) {
	ranges, reverse := randomRanges(random), random.IntN(2) == 0
	got, want := tx.Scan(ix, ranges, reverse), tx.ScanUncached(ix, ranges, reverse)
	defer func() { check(t, errors.Join(got.Close(), want.Close())) }()
	var previous []byte
	for {
		steps := int64(1)
		switch random.IntN(100) {
		case 0:
			steps = random.Int64N(600) + 1
		case 1:
			check(t, tx.Pause())
		case 2:
			if key := randomKey(random); want.Key() != nil && reverse == (bytes.Compare(key, want.Key()) < 0) &&
				!bytes.Equal(key, want.Key()) {
				got.SkipTo(key)
				want.SkipTo(key)
			}
		}
		taken, err := got.Skip(steps)
		check(t, err)
		for n := range steps {
			found, err := want.Next()
			check(t, err)
			if found != (n < taken) {
				t.Fatalf("the cache has %d of %d entries, but of number %d the store says %t", taken, steps, n, found)
			}
			if !found {
				return cached
			}
		}
		if !bytes.Equal(got.Key(), want.Key()) || !bytes.Equal(got.Doc(), want.Doc()) {
			t.Fatalf("the cache gives %x: %x, and the store %x: %x", got.Key(), got.Doc(), want.Key(), want.Doc())
		}
		if order := bytes.Compare(got.Key(), previous); previous != nil && (order == 0 || reverse != (order < 0)) {
			t.Fatalf("%x comes after %x", got.Key(), previous)
		}
		previous = bytes.Clone(got.Key())
		if got.InPage() {
			cached++
		}
	}
}

func compareLookups(t *testing.T, tx *storage.Tx, c *storage.Collection, random *rand.Rand) {
	fetcher := tx.Fetcher(c)
	defer func() { check(t, fetcher.Close()) }()
	for range 20 {
		id := randomKey(random)
		want, err := tx.GetUncached(c, id)
		check(t, err)
		got, _, err := fetcher.Get(nil, id)
		check(t, err)
		if !bytes.Equal(got, want) {
			t.Fatalf("the cache gives %s for %x, and the store %s", got, id, rawbson.Doc(want))
		}
	}
}

func TestCacheShowsWhatEachSnapshotHas(t *testing.T) {
	t.Parallel()
	for seed, limit := range []int64{100 << 20, 250 << 10} {
		r := newPagedRig(t, limit)
		var writer sync.WaitGroup
		writes := make(chan string, 1) // The writer runs beside the readers, but cannot outrun them.
		writer.Go(func() {
			for write := range writes {
				if _, err := r.try("%s", write); err != nil {
					t.Error(err)
				}
			}
		})
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		readers := make([]*storage.Tx, 3) // Some of their snapshots get old.
		cached := 0
		for round := range 300 {
			writes <- randomWrite(random)
			for i := range readers {
				if round%(1+10*i) == 0 {
					if readers[i] != nil {
						check(t, readers[i].Close())
					}
					var err error
					readers[i], err = r.store.Read(nil)
					check(t, err)
				}
				c := readers[i].Collection(r.store.Collections()[0].Namespace)
				cached += compareScans(t, readers[i], c.Indexes[random.IntN(2)], random)
				compareLookups(t, readers[i], c, random)
			}
			if size := r.store.Pages().Size(); size > limit || size < 0 {
				t.Fatalf("a cache of %d bytes holds %d", limit, size)
			}
		}
		close(writes)
		for _, tx := range readers {
			check(t, tx.Close())
		}
		writer.Wait()
		if cached == 0 {
			t.Error("no entry came from the cache")
		}
		r.do(t, `{"drop":"a"}`)
		r.store.AwaitLoads()
		if size := r.store.Pages().Size(); size > 1000 {
			t.Errorf("after a drop the cache still holds %d bytes", size)
		}
	}
}

// cachedShare scans an index, and returns the part of its entries that came from the cache.
func cachedShare(t *testing.T, r *rig, ix *storage.Index) float64 {
	tx, err := r.store.Read(nil)
	check(t, err)
	s := tx.Scan(ix, []storage.Range{{}}, false)
	var all, cached float64
	for {
		found, err := s.Next()
		check(t, err)
		if !found {
			check(t, tx.Close())
			r.store.AwaitLoads()
			return cached / all
		}
		all++
		if s.InPage() {
			cached++
		}
	}
}

func TestWhatIsReadStaysInTheCacheThroughWrites(t *testing.T) {
	t.Parallel()
	r := newPagedRig(t, 100<<20)
	for _, ix := range r.store.Collections()[0].Indexes {
		if share := cachedShare(t, r, ix); share != 0 {
			t.Errorf("%v of %s is cached before it is read", share, ix.Name)
		}
		for i := range 50 {
			r.do(t, `{"update":"a","updates":[{"q":{"_id":%d},"u":{"$inc":{"n":1}}}]}`, i*i)
			if share := cachedShare(t, r, ix); share != 1 {
				t.Fatalf("after %d writes only %v of %s is cached", i, share, ix.Name)
			}
		}
	}
}

func TestLookupsByIDKeepTheirPagesAndSeeEachWrite(t *testing.T) {
	t.Parallel()
	r := newPagedRig(t, 100<<20)
	c := r.store.Collections()[0]
	cachedShare(t, r, c.Indexes[0])
	for n := range 100 {
		r.do(t, `{"update":"a","updates":[{"q":{"_id":7},"u":{"$set":{"m":%d}}}]}`, n)
		got := firstBatch(r.do(t, `{"find":"a","filter":{"_id":7}}`)).First().Doc()
		if !sortkey.Equal(got.Get("m"), rawbson.Int32(int32(n))) {
			t.Fatalf("after write %d got %s", n, got)
		}
	}
	check(t, r.executor.Close()) // It would release memory too.
	whole, now := r.store.Pages().Size(), time.Now()
	r.store.ReleaseIdleMemory(now)
	r.store.ReleaseIdleMemory(now.Add(time.Second))
	if size := r.store.Pages().Size(); size != whole {
		t.Errorf("after a second, %d of %d bytes are left", size, whole)
	}
	r.store.ReleaseIdleMemory(now.Add(time.Hour)) // The cache is too small to be emptied as idle.
	if size := r.store.Pages().Size(); size == 0 || size > whole/4 {
		t.Errorf("%d of %d bytes are left; want only the page that was read", size, whole)
	}
}

func TestAFrozenStoreLoadsNoPages(t *testing.T) {
	t.Parallel()
	d := newFaultyDisk(vfs.NewMem())
	r := newRig(t, d)
	r.insert(t, "a", 0, pagedDocuments, 100)
	tx, err := r.store.Read(nil)
	check(t, err)
	s := tx.Scan(r.store.Collections()[0].Indexes[0], []storage.Range{{}}, false)
	d.fail(fullDisk)
	_, err = r.try(`{"insert":"a","documents":[{}]}`)
	wantCode(t, err, mongoerr.OutOfDiskSpace)
	_, err = s.Skip(pagedDocuments)
	check(t, errors.Join(err, tx.Close()))
	r.store.AwaitLoads()
	if size := r.store.Pages().Size(); size != 0 {
		t.Errorf("the cache has %d bytes from a memory that may hold failed writes", size)
	}
	wantCode(t, r.close(), mongoerr.OutOfDiskSpace)
}
