package storage_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/testkit/awkward"
)

// longID returns an id, as JSON, with which 1,024 entries take a little more than index.MaxEntriesSize.
func longID(letter string) string {
	return `"` + strings.Repeat(letter, index.MaxEntriesSize/1024) + `"`
}

// numbers returns the JSON array from 0 up to but not including n.
func numbers(n int) string {
	elements := make([]string, n)
	for i := range elements {
		elements[i] = fmt.Sprint(i)
	}
	return "[" + strings.Join(elements, ",") + "]"
}

func TestIndexEntriesOfADocumentAreBoundedTogether(t *testing.T) {
	t.Parallel()
	r := newRig(t, vfs.NewMem())
	fill := strings.NewReplacer("OLD", longID("o"), "NEW", longID("n"), "MANY", numbers(1024), "HALF", numbers(512),
		"ZEROS", "["+strings.Repeat("0,", 5000)+"0]")
	for _, command := range []string{
		`{"createIndexes":"c","indexes":[{"key":{"a":1},"name":"a"},{"key":{"b":1},"name":"b","unique":true}]}`,
		`{"insert":"c","documents":[{"_id":OLD,"a":ZEROS,"half":HALF,"many":MANY},{"_id":1,"a":MANY,"b":MANY}]}`,
	} {
		r.do(t, "%s", fill.Replace(command))
	}
	before := r.mustState(t)
	for _, command := range []string{
		`{"insert":"c","documents":[{"_id":NEW,"a":MANY}]}`,
		`{"insert":"c","documents":[{"_id":NEW,"a":HALF,"b":HALF}]}`,
		`{"update":"c","updates":[{"q":{"_id":OLD},"u":{"$set":{"a":MANY}}}]}`,
		`{"update":"c","updates":[{"q":{"_id":NEW},"u":{"a":MANY},"upsert":true}]}`,
		`{"findAndModify":"c","query":{"_id":OLD},"update":{"b":MANY}}`,
		`{"createIndexes":"c","indexes":[{"key":{"many":1},"name":"many"}]}`,
		`{"createIndexes":"c","indexes":[{"key":{"half":1},"name":"up"},{"key":{"half":-1},"name":"down"}]}`,
		`{"aggregate":"c","pipeline":[{"$set":{"a":"$many"}},{"$out":"c"}],"cursor":{}}`,
		`{"aggregate":"c","pipeline":[{"$match":{"_id":OLD}},{"$set":{"a":"$many"}},{"$merge":"c"}],"cursor":{}}`,
	} {
		_, err := r.try("%s", fill.Replace(command))
		if err == nil || mongoerr.From(err).Code != mongoerr.KeyTooLong || !strings.Contains(err.Error(), "64 MiB") {
			t.Errorf("%s: got %.200v, want KeyTooLong and the limit", command, err)
		}
	}
	if r.mustState(t) != before {
		t.Error("a refused command changed the collection")
	}
	check(t, faults(r.store))
}

func TestStoredDocumentWithTooManyEntriesStaysUsable(t *testing.T) {
	t.Parallel()
	r := newRig(t, vfs.NewMem())
	r.do(t, `{"insert":"c","documents":[{"_id":%s,"a":%s}]}`, longID("x"), numbers(1024))
	spec, err := index.Parse(awkward.Doc(`{"key":{"a":1},"name":"a"}`))
	check(t, err)
	ns := storage.Namespace{DB: "db", Collection: "c"}
	tx, err := r.store.Write(nil, ns)
	check(t, err)
	check(t, errors.Join(tx.AddIndexUnchecked(tx.Collection(ns), spec), tx.Commit(), tx.Close()))

	r.do(t, `{"update":"c","updates":[{"q":{},"u":{"$set":{"a.1":2000,"b":1}}}]}`)
	_, err = r.try(`{"update":"c","updates":[{"q":{},"u":{"$push":{"a":2001}}}]}`)
	wantCode(t, err, mongoerr.KeyTooLong)
	if n := firstBatch(r.do(t, `{"find":"c","filter":{"a":2000},"hint":"a"}`)).Len(); n != 1 {
		t.Errorf("the index gave %d documents, want 1", n)
	}
	check(t, faults(r.store))
	if n, _ := r.do(t, `{"delete":"c","deletes":[{"q":{},"limit":0}]}`).Get("n").AsInt64(); n != 1 {
		t.Errorf("%d documents were deleted, want 1", n)
	}
	check(t, faults(r.store))
}
