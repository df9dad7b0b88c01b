package storage_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

// inSession makes a reply have its operationTime.
const inSession = `"lsid":{"id":{"$binary":{"base64":"AAAAAAAAQACAAAAAAAAAAQ==","subType":"04"}}}`

func (r *rig) increment(t *testing.T) storage.Timestamp {
	t.Helper()
	return operationTime(r.do(t, `{"update":"a","updates":[{"q":{"_id":0},"u":{"$inc":{"n":1}}}],%s}`, inSession))
}

// findAt reads the collection a as it was, through the index of that name.
func (r *rig) findAt(at storage.Timestamp, index string) (rawbson.Doc, error) {
	when := fmt.Sprintf(`{"$timestamp":{"t":%d,"i":%d}}`, uint32(at>>32), uint32(at))
	return r.try(`{"find":"a","hint":%q,"readConcern":{"level":"snapshot","atClusterTime":%s}}`, index, when)
}

func TestTheTimesOfRecentWritesCanBeRead(t *testing.T) {
	r := newRig(t, vfs.NewMem())
	r.do(t, `{"createIndexes":"a","indexes":[{"key":{"n":1},"name":"n"}]}`)
	r.insert(t, "a", 0, 1, 20_000) // It is large enough for patches.
	var times []storage.Timestamp
	for range 5 {
		times = append(times, r.increment(t))
	}
	r.do(t, `{"delete":"a","deletes":[{"q":{},"limit":0}]}`)
	check(t, r.flush())
	for _, i := range []int{2, 0, 4, 1, 3, 2} {
		for _, index := range []string{"_id_", "n"} {
			reply, err := r.findAt(times[i], index)
			check(t, err)
			if docs := firstBatch(reply); docs.Len() != 1 || int(docs.First().Doc().Get("n").Int32()) != i+1 {
				t.Errorf("through %s, the time of write %d does not show that write", index, i+1)
			}
		}
	}
	check(t, r.close()) // Pebble reports a snapshot that is left open.
}

func TestThePastGivesWay(t *testing.T) {
	for name, end := range map[string]func(*testing.T, *rig){
		"compact":       func(t *testing.T, r *rig) { r.do(t, `{"compact":"a"}`) },
		"a drop":        func(t *testing.T, r *rig) { r.do(t, `{"drop":"b"}`) },
		"a large write": func(t *testing.T, r *rig) { r.insert(t, "b", 1, 2, 2<<20) },
		"age":           func(t *testing.T, r *rig) { check(t, r.store.ExpireSnapshots(time.Now().Add(time.Hour))) },
		"many writes": func(t *testing.T, r *rig) {
			for range 1001 {
				r.increment(t)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, vfs.NewMem())
			r.insert(t, "a", 0, 1, 0)
			r.insert(t, "b", 0, 1, 0)
			at := r.increment(t)
			r.increment(t)
			end(t, r)
			if _, err := r.findAt(at, "_id_"); err == nil || mongoerr.From(err).Code != mongoerr.SnapshotTooOld {
				t.Errorf("got %v, want SnapshotTooOld", err)
			}
			check(t, r.close())
		})
	}
}
