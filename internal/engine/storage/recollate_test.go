package storage_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/dozen/dozen/internal/engine/storage"
)

// storeWithOlderTables returns a closed store in which, by today's tables, "Ann" collides with "ann" in _id
// and "X" with "x" in a unique index. Its other documents fill more than one batch.
func storeWithOlderTables(t *testing.T, options string) snapshot {
	files := vfs.NewMem()
	r := newRig(t, files)
	r.do(t, `{"create":"a",%s}`, options)
	r.do(t, `{"createIndexes":"a","indexes":[{"key":{"u":1},"name":"u","unique":true,"collation":{"locale":"en"}},
		{"key":{"tags":1},"name":"tags"}]}`)
	r.do(t, `{"insert":"a","documents":[
		{"_id":"ann","u":"a"},{"_id":"Ann","u":"b"},{"_id":"y","u":"x"},{"_id":"z","u":"X"}]}`)
	r.insert(t, "a", 0, 12, 100_000)
	check(t, r.store.ForgeOlderTables(storage.Namespace{DB: "db", Collection: "a"}))
	check(t, r.close())
	return takeSnapshot(t, files)
}

func TestOpenRebuildsKeysOfOtherCollationTables(t *testing.T) {
	const collated = `"collation":{"locale":"en"}`
	for _, test := range []struct{ options, first, aside string }{
		{collated, `{ _id: 0 }`, `[ { _id: "Ann" }, { _id: "z" } ]`},
		{`"capped":true,"size":9000000,` + collated, `{ _id: "ann" }`, `[ { _id: "Ann" }, { _id: "z" } ]`},
		{`"collation":{"locale":"simple"}`, `{ _id: 0 }`, `[ { _id: "z" } ]`},
	} {
		r := &rig{files: storeWithOlderTables(t, test.options).restore(t)}
		check(t, r.open())
		ids := func(collection, filter string, limit int) string {
			reply := r.do(t, `{"find":%q,"filter":%s,"limit":%d,"projection":{"_id":1},
				"collation":{"locale":"en","strength":2}}`, collection, filter, limit)
			return reply.Get("cursor").Doc().Get("firstBatch").String()
		}
		count := func(collection string) int32 { return r.do(t, `{"count":%q}`, collection).Get("n").Int32() }
		got := fmt.Sprint(ids("a", `{}`, 1), ids("a", `{"u":"A"}`, 0), ids("a.collided", `{}`, 0),
			count("a")+count("a.collided"))
		if want := "[ " + test.first + ` ][ { _id: "ann" } ]` + test.aside + "16"; got != want {
			t.Errorf("%s: got %s, want %s", test.options, got, want)
		}
		check(t, faults(r.store))
		state := r.mustState(t)
		check(t, r.reopen())
		if r.mustState(t) != state || strings.Count(r.log.String(), "db.a.collided") != 1 {
			t.Errorf("%s: want one rebuild and one warning, got the log %s", test.options, r.log.String())
		}
		check(t, r.close())
	}
}

func TestKillWhileRebuildingCollatedKeys(t *testing.T) {
	older := storeWithOlderTables(t, `"collation":{"locale":"en"}`)
	want, err := recovered(older.restore(t))
	check(t, err)
	source, mem := older.restore(t), vfs.NewCrashableMem()
	check(t, mem.MkdirAll(dataDir, 0o700))
	for name := range older {
		check(t, vfs.CopyAcrossFS(source, mem.PathJoin(dataDir, name), mem, mem.PathJoin(dataDir, name)))
	}
	var mu sync.Mutex
	var deaths []snapshot
	r := &rig{files: errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileWrite || op.Kind == errorfs.OpFileWriteAt {
			mu.Lock()
			defer mu.Unlock()
			deaths = append(deaths, killed(t, mem))
		}
		return nil
	}))}
	check(t, r.open())
	mu.Lock()
	duringOpen := append(slices.Clip(deaths), killed(t, mem))
	mu.Unlock()
	check(t, r.close())
	if len(duringOpen) < 3 {
		t.Fatalf("the rebuild made only %d writes", len(duringOpen)-1)
	}
	step := 1 + len(duringOpen)/byMode(2, 8, len(duringOpen)+1)
	for i := len(duringOpen) - 1; i >= 0; i -= step {
		if got, err := recovered(duringOpen[i].restore(t)); got != want || err != nil {
			t.Errorf("killed before write %d: got %s, %v; want %s", i, got, err, want)
		}
	}
}
