package storage_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
)

// holders returns the files that hold most of any of the ids. Ids are random, so
// that neither compression nor a prefix shared with another key hides them.
func (s snapshot) holders(ids []string) (names []string) {
	for name, content := range s {
		if slices.ContainsFunc(ids, func(id string) bool { return bytes.Contains(content, []byte(id[4:20])) }) {
			names = append(names, name)
		}
	}
	return names
}

func TestCompactErasesDeletedIDs(t *testing.T) {
	flush := func(t *testing.T, r *rig) { check(t, r.flush()) }
	reopen := func(t *testing.T, r *rig) { check(t, r.reopen()) }
	compact := func(t *testing.T, r *rig) { r.do(t, `{"compact":"kept"}`) }
	drop := func(t *testing.T, r *rig) { r.do(t, `{"drop":"old"}`) }
	remove := func(t *testing.T, r *rig) { r.do(t, `{"delete":"old","deletes":[{"q":{},"limit":0}]}`) }
	// A compaction under a cursor keeps the documents, in tables that overlap no others.
	removeUnderCursor := func(t *testing.T, r *rig) {
		cursor := r.do(t, `{"find":"old","batchSize":1}`).Get("cursor").Doc().Get("id").Int64()
		remove(t, r)
		compact(t, r)
		r.do(t, `{"killCursors":"old","cursors":[{"$numberLong":"%d"}]}`, cursor)
	}
	for name, history := range map[string][]func(*testing.T, *rig){
		"deleted in the log":     {remove},
		"dropped in the log":     {drop},
		"deleted from a table":   {flush, remove},
		"dropped from a table":   {flush, drop},
		"dropped from the depth": {compact, reopen, drop, reopen},
		"deleted earlier":        {reopen, remove, reopen, reopen},
		"deleted under a cursor": {removeUnderCursor},
	} {
		t.Run(name, func(t *testing.T) {
			mem := vfs.NewCrashableMem()
			r := newRig(t, mem)
			r.insert(t, "kept", 0, 10, 0)
			want := r.do(t, `{"find":"kept"}`)
			r.do(t, `{"createIndexes":"old","indexes":[{"key":{"ref":1},"name":"ref"}]}`)
			var ids []string
			for range 20 {
				id := rand.Text()
				ids = append(ids, id)
				r.do(t, `{"insert":"old","documents":[{"_id":%q,"ref":%[1]q}]}`, id)
			}
			for _, event := range history {
				event(t, r)
			}
			compact(t, r)
			// Other files are removed in the background, but a manifest would stay until the next one.
			if names := killed(t, mem).holders(ids); strings.Contains(fmt.Sprint(names), "MANIFEST") {
				t.Errorf("before Close, deleted ids are still in %v", names)
			}
			if got := r.do(t, `{"find":"kept"}`); !bytes.Equal(got, want) {
				t.Errorf("got %s, want %s", got, want)
			}
			check(t, r.close())
			if names := takeSnapshot(t, r.files).holders(ids); len(names) > 0 {
				t.Errorf("deleted ids are still in %v", names)
			}
		})
	}
}

// This shows that the search above can find an id, in each kind of file.
func TestDeletedIDsLingerWithoutCompact(t *testing.T) {
	mem := vfs.NewCrashableMem()
	r := newRig(t, mem)
	id := rand.Text()
	r.do(t, `{"createIndexes":"old","indexes":[{"key":{"ref":1},"name":"ref"}]}`)
	check(t, r.reopen()) // The document is then the first key of a table, which the manifest names.
	r.do(t, `{"insert":"old","documents":[{"_id":%q,"ref":%[1]q}]}`, id)
	check(t, r.reopen())
	r.do(t, `{"delete":"old","deletes":[{"q":{},"limit":0}]}`)
	files := killed(t, mem)
	holders := files.holders([]string{id})
	for _, kind := range []string{".sst", ".wal", "MANIFEST"} {
		if !slices.ContainsFunc(files.named(kind), func(name string) bool { return slices.Contains(holders, name) }) {
			t.Errorf("the id is in %v, and in no %s file", holders, kind)
		}
	}
}

func TestShortSessionsDoNotPileUpFiles(t *testing.T) {
	t.Parallel()
	for _, collections := range []int{1, 6} {
		r := newRig(t, vfs.NewMem())
		for c := range collections {
			r.do(t, `{"create":"c%d"}`, c)
		}
		most := 0
		for i := range 60 {
			check(t, r.reopen())
			r.insert(t, fmt.Sprint("c", i%collections), i, i+1, 0)
			check(t, r.close())
			files := takeSnapshot(t, r.files)
			most = max(most, len(files))
			if logs := files.named(".wal"); len(logs) > 0 {
				t.Fatalf("Close left data in the logs %v", logs)
			}
		}
		if most > 15+collections {
			t.Errorf("sessions that wrote to %d collections left up to %d files", collections, most)
		}
	}
}

func TestShortReaderWaitsForNoCompaction(t *testing.T) {
	files := &stuckCompactions{FS: vfs.NewMem(), proceed: make(chan struct{})}
	close(files.proceed)
	r := newRig(t, files)
	for i := 0; ; i++ { // until a compaction is due, and fails
		if _, err := r.run(insertion("a", -i-1, -i, 0)); err != nil {
			break
		}
		check(t, r.flush())
	}
	wantCode(t, r.close(), mongoerr.OutOfDiskSpace)
	before := files.attempts.Load()
	check(t, r.open())
	r.mustState(t)
	check(t, r.close())
	if n := files.attempts.Load() - before; n > 0 {
		t.Errorf("a session that only read began %d compactions", n)
	}
}

func TestCompactKeepsItsTimeLimit(t *testing.T) {
	files := &stuckCompactions{FS: vfs.NewMem(), proceed: make(chan struct{})}
	defer close(files.proceed)
	r := newRig(t, files)
	r.insert(t, "a", 0, 10, 0)
	_, err := r.try(`{"compact":"a","maxTimeMS":50}`)
	wantCode(t, err, mongoerr.MaxTimeMSExpired)
}
