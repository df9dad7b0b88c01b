package storage_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/engine/storage"
)

// kindSteps writes to a capped collection and a time series in every way.
func kindSteps() []step {
	dates := strings.NewReplacer("T1", `{"$date":"2020-01-01T00:00:00Z"}`, "T2", `{"$date":"2020-01-01T00:00:01Z"}`)
	insertBucket := func(id string) step {
		return textStep(dates.Replace(`{"insert":"system.buckets.s","documents":[{"_id":{"$oid":"` + id + `"},
			"control":{"version":1},"meta":1,"data":{"t":{"0":T1,"1":T2},"_id":{"0":1,"1":1}}}]}`))
	}
	return []step{
		textStep(`{"create":"a","capped":true,"size":4096,"max":10}`),
		commandStep(insertion("a", 50, 75, 20)),
		textStep(createTwoIndexes),
		textStep(`{"delete":"a","deletes":[{"q":{"tags":4},"limit":0}],"writeConcern":{"j":true}}`),
		{run: (*rig).flush},
		commandStep(insertion("a", 0, 5, 20)),
		{run: (*rig).reopen, durable: true},
		commandStep(insertion("a", 20, 23, 20)),
		textStep(`{"convertToCapped":"a","size":400,"writeConcern":{"j":true}}`),
		textStep(`{"create":"s","timeseries":{"timeField":"t","metaField":"m"}}`),
		insertBucket("5e0be1000000000000000001"),
		textStep(`{"createIndexes":"s","indexes":[{"key":{"_id":1},"name":"id"}]}`),
		{run: (*rig).reopen, durable: true},
		textStep(`{"update":"s","updates":[{"q":{},"u":{"$inc":{"m":1}},"multi":true}],"writeConcern":{"j":true}}`),
		insertBucket("5e0be1000000000000000002"),
		textStep(`{"delete":"s","deletes":[{"q":{"m":2},"limit":0}]}`),
	}
}

func naturalIDs(t *testing.T, r *rig) string {
	return firstBatch(r.do(t, `{"find":"a","projection":{"_id":1}}`)).String()
}

func TestCappedOrderSurvivesARestart(t *testing.T) {
	r := newRig(t, vfs.NewMem())
	r.do(t, `{"create":"a","capped":true,"size":4096,"max":3}`)
	r.do(t, `{"insert":"a","documents":[{"_id":9},{"_id":5},{"_id":7},{"_id":2}]}`)
	check(t, r.reopen())
	r.do(t, `{"insert":"a","documents":[{"_id":3}]}`)
	if got, want := naturalIDs(t, r), `{ 0: { _id: 7 }, 1: { _id: 2 }, 2: { _id: 3 } }`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCappedScanStartsPastWhatWasEvicted(t *testing.T) {
	r := newRig(t, vfs.NewMem())
	r.do(t, `{"create":"a","capped":true,"size":4096,"max":10}`)
	r.insert(t, "a", 0, 3000, 0)
	tx, err := r.store.Read(nil)
	check(t, err)
	defer func() { check(t, tx.Close()) }()
	for _, reverse := range []bool{false, true} {
		scanner, n := tx.Scan(r.store.Collections()[0].Natural(), []storage.Range{{}}, reverse), 0
		for found := true; found; n++ {
			found, err = scanner.Next()
			check(t, err)
		}
		if steps := scanner.PebbleSteps(); n != 11 || steps > 2*n {
			t.Errorf("%d moves took %d steps, want 11 that take about one each", n, steps)
		}
	}
}

func TestCappedCollectionShrinksInSeveralBatches(t *testing.T) {
	r := newRig(t, vfs.NewMem())
	r.do(t, `{"create":"a","capped":true,"size":100000000}`)
	r.insert(t, "a", 10, 60, 100_000)
	r.do(t, `{"collMod":"a","cappedSize":150000}`)
	r.insert(t, "a", 0, 1, 0)
	if got, want := naturalIDs(t, r), `{ 0: { _id: 59 }, 1: { _id: 0 } }`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	check(t, faults(r.store))
}

func TestCappedWritersAndAnIndexBuildLeaveNoFault(t *testing.T) {
	r := newRig(t, vfs.NewMem())
	r.do(t, `{"create":"a","capped":true,"size":100000,"max":40}`)
	var all sync.WaitGroup
	repeat := func(n int, f func(i int) error) {
		all.Go(func() {
			for i := range n {
				if err := f(i); err != nil {
					t.Error(err)
				}
			}
		})
	}
	try := func(command string) error {
		_, err := r.try("%s", command)
		return err
	}
	for _, first := range []int{0, 10_000} {
		repeat(200, func(i int) error {
			_, err := r.run(insertion("a", first+3*i, first+3*i+3, 0))
			return err
		})
	}
	repeat(100, func(int) error { return try(`{"update":"a","updates":[{"q":{},"u":{"$inc":{"n":1}},"multi":true}]}`) })
	repeat(100, func(int) error { return try(`{"delete":"a","deletes":[{"q":{"tags":4},"limit":1}]}`) })
	repeat(10, func(int) error { return errors.Join(try(`{"dropIndexes":"a","index":"*"}`), try(createTwoIndexes)) })
	all.Wait()
	check(t, faults(r.store))
	if n := r.do(t, `{"count":"a"}`).Get("n").Int32(); n > 40 {
		t.Errorf("%d documents, want 40 at most", n)
	}
}

func TestVerifyFindsABrokenOrder(t *testing.T) {
	r := newRig(t, vfs.NewMem())
	r.do(t, `{"create":"a","capped":true,"size":4096}`)
	r.insert(t, "a", 0, 5, 0)
	c, db := r.store.Collections()[0], r.store.Pebble()
	check(t, db.Delete(c.OrderKey(1), pebble.NoSync))
	check(t, db.Set(c.OrderKey(2), []byte("no id"), pebble.NoSync))
	found := r.do(t, `{"validate":"a"}`).Get("errors").String()
	if !strings.Contains(found, "2 documents are missing from the order") || !strings.Contains(found, "1 places") {
		t.Errorf("got %s, want two documents and one place", found)
	}
}
