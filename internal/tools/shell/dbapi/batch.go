package dbapi

import (
	"strconv"

	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

// A command is itself a document, so its statements must leave it room.
const (
	maxBatchWrites = 100_000
	maxBatchBytes  = rawbson.MaxSize / 2
)

// A writeResult is the outcome of writes. Its ids are named by the index of their write.
type writeResult struct {
	insertedIDs, upsertedIDs   []field
	matched, modified, deleted int
	failures                   []failure
}

type failure struct {
	report    rawbson.Doc // the server's, with its index counted over all the writes
	statement rawbson.Doc
}

func (c collection) writeCommand(batch []write, options rawbson.Doc) rawbson.Doc {
	statements := make([]rawbson.Doc, len(batch))
	for i, w := range batch {
		statements[i] = w.statement
	}
	name, listName := batch[0].command, batch[0].command+"s"
	if name == "insert" {
		listName = "documents"
	}
	return withOptions(c.command(name, list(listName, statements...)), options)
}

// batchLength returns how many of the first writes go in one command.
func batchLength(writes []write) int {
	size := 0
	for i, w := range writes {
		size += len(w.statement)
		if i > 0 && (w.command != writes[0].command || size > maxBatchBytes || i == maxBatchWrites) {
			return i
		}
	}
	return len(writes)
}

// writeAll sends the writes in batches. It stops at a failure unless the options say ordered: false.
func (c collection) writeAll(writes []write, options rawbson.Doc) writeResult {
	ordered := options.Get("ordered").Nullish() || options.Get("ordered").Truthy()
	var t writeResult
	for start := 0; start < len(writes) && (!ordered || t.failures == nil); {
		batch := writes[start : start+batchLength(writes[start:])]
		t.add(c.db.change(c.writeCommand(batch, options)), batch, start, ordered)
		start += len(batch)
	}
	return t
}

// add counts the reply to a batch whose first write has the index start.
func (t *writeResult) add(reply rawbson.Doc, batch []write, start int, ordered bool) {
	failed := map[int]bool{}
	for _, report := range inside(reply.Get("writeErrors")).All() {
		i := integer(inside(report).Get("index"))
		failed[i] = true
		renumbered := withOptions(build(number("index", start+i)), without(inside(report), "index"))
		t.failures = append(t.failures, failure{renumbered, batch[i].statement})
	}
	n := integer(reply.Get("n"))
	switch batch[0].command {
	case "insert":
		for i, w := range batch {
			if !failed[i] {
				t.insertedIDs = append(t.insertedIDs, field{strconv.Itoa(start + i), w.statement.Get("_id")})
			} else if ordered {
				break
			}
		}
	case "update":
		upserts := inside(reply.Get("upserted"))
		for _, upsert := range upserts.All() {
			index := start + integer(inside(upsert).Get("index"))
			t.upsertedIDs = append(t.upsertedIDs, field{strconv.Itoa(index), inside(upsert).Get("_id")})
		}
		t.matched += n - upserts.Len()
		t.modified += integer(reply.Get("nModified"))
	case "delete":
		t.deleted += n
	}
}

// counts returns the fields that results and errors share, after insertedCount.
func (t *writeResult) counts() []field {
	return []field{
		number("matchedCount", t.matched), number("modifiedCount", t.modified), number("deletedCount", t.deleted),
		number("upsertedCount", len(t.upsertedIDs)), embed("upsertedIds", build(t.upsertedIDs...)),
	}
}

// writeBulk is like writeAll, but throws if a write failed.
func (c collection) writeBulk(writes []write, options rawbson.Doc) writeResult {
	if len(writes) == 0 {
		panic(c.db.api.invalid("Invalid BulkOperation, Batch cannot be empty"))
	}
	t := c.writeAll(writes, options)
	if t.failures != nil {
		panic(c.db.api.bulkError(t))
	}
	return t
}

// bulkError returns the Node driver's error, which says what was written in spite of it.
func (a *API) bulkError(t writeResult) *goja.Object {
	r := a.realm
	first, _ := partition(t.failures[0].report, "code", "errmsg")
	e := a.serverError("MongoBulkWriteError", first)

	result := with(build(number("insertedCount", len(t.insertedIDs))), t.counts()...)
	result = with(result, embed("insertedIds", build(t.insertedIDs...)))
	for name, v := range result.All() {
		js.Hide(e, string(name), a.codec.Decode(v))
	}
	js.Put(e, "result", instance(a.prototype("BulkWriteResult"), a.codec.DecodeDoc(result)))

	writeError := a.prototype("WriteError")
	failures := make([]goja.Value, len(t.failures))
	for i, f := range t.failures {
		report, _ := partition(f.report, "index", "code", "errmsg")
		details, wrapper := a.codec.DecodeDoc(report), instance(writeError, r.NewObject())
		js.Put(details, "errInfo", a.codec.Decode(f.report.Get("errInfo")))
		js.Put(details, "op", a.codec.DecodeDoc(f.statement))
		js.Put(wrapper, "err", details)
		for _, name := range details.Keys() {
			js.Hide(wrapper, name, details.Get(name))
		}
		failures[i] = wrapper
	}
	js.Put(e, "writeErrors", js.Array(r, failures))
	return e
}

// prototype returns that of a class with nothing but a name, which is printed before its instances.
func (a *API) prototype(class string) *goja.Object {
	return js.NewClass[struct{}](a.realm, class, nil).Prototype
}

func instance(prototype, o *goja.Object) *goja.Object {
	js.Check(o.SetPrototype(prototype))
	return o
}
