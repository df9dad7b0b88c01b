package dbapi

import (
	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/shell/js"
	"github.com/dozen/dozen/objectid"
)

// A write is one statement of an insert, update or delete command.
type write struct {
	command   string
	statement rawbson.Doc
}

func writeMethods() []method[collection] {
	const orBulk = ", or bulkWrite"
	return []method[collection]{
		{"insertOne(document, options)", "insert a document", collection.insertOne},
		{"insertMany(documents, options)", "insert an array of documents", collection.insertMany},
		{"updateOne(filter, update, options)", "update the first match", single(updateCall(false))},
		{"updateMany(filter, update, options)", "update every match", single(updateCall(true))},
		{"replaceOne(filter, document, options)", "replace the first match", single(func(in call) (write, rawbson.Doc) {
			return updateWrite(in.requiredDoc(0), in.api.replacement(in.value(1)), in.doc(2))
		})},
		{"deleteOne(filter, options)", "delete the first match", single(deleteCall(1))},
		{"deleteMany(filter, options)", "delete every match", single(deleteCall(0))},
		{"bulkWrite(operations, options)", "run an array of writes", collection.bulkWrite},
		{"initializeOrderedBulkOp()", "gather writes to run in order", newBulk(true)},
		{"initializeUnorderedBulkOp()", "gather writes that go on after an error", newBulk(false)},
		{"insert(documents, options)", "", deprecated("insertOne, insertMany"+orBulk, func(c collection, in call) any {
			if !js.IsArray(in.required(0)) {
				in.Args = js.Args{in.api.realm.NewArray(in.At(0)), in.At(1)}
			}
			return c.insertMany(in)
		})},
		{"update(filter, update, options)", "", deprecated("updateOne, updateMany"+orBulk, single(legacyUpdate))},
		{"remove(filter, justOne)", "",
			deprecated("deleteOne, deleteMany, findOneAndDelete"+orBulk, single(legacyRemove))},
	}
}

// insertWrite gives a new ObjectId to a document whose _id is missing or null, as drivers do.
func (a *API) insertWrite(v rawbson.Value) write {
	if v.Type != rawbson.TypeDocument {
		panic(a.invalid("Only a document can be inserted, not a value of type " + v.Type.String()))
	}
	doc := v.Doc()
	if doc.Get("_id").Nullish() {
		var b rawbson.Builder
		b.Value("_id", rawbson.ObjectID(objectid.New()))
		b.Elements(without(doc, "_id"))
		doc = b.Doc()
	}
	return write{"insert", doc}
}

// updateWrite takes the options that belong to the statement, and returns those of the command.
func updateWrite(filter rawbson.Doc, update rawbson.Value, options rawbson.Doc) (write, rawbson.Doc) {
	own, rest := partition(options, "multi", "upsert", "arrayFilters", "hint", "collation", "sort")
	return write{"update", withOptions(build(embed("q", filter), field{"u", update}), own)}, rest
}

// deleteWrite is like updateWrite. The limit is 1, or 0 for every match.
func deleteWrite(filter rawbson.Doc, limit int, options rawbson.Doc) (write, rawbson.Doc) {
	own, rest := partition(options, "hint", "collation")
	return write{"delete", withOptions(build(embed("q", filter), number("limit", limit)), own)}, rest
}

func startsWithOperator(v rawbson.Value) bool {
	return rawbson.HasDollar(inside(v).First().Name)
}

// operators returns v if it is an update, which keeps a forgotten $set from replacing a document.
func (a *API) operators(v rawbson.Value) rawbson.Value {
	if isPipeline := v.Type == rawbson.TypeArray && !v.Doc().IsEmpty(); !isPipeline && !startsWithOperator(v) {
		panic(a.invalid("Update document requires atomic operators"))
	}
	return v
}

func (a *API) replacement(v rawbson.Value) rawbson.Value {
	if v.Type != rawbson.TypeDocument {
		panic(a.invalid("Document must be a valid JavaScript object"))
	}
	if startsWithOperator(v) {
		panic(a.invalid("Replacement document must not contain atomic operators"))
	}
	return v
}

func updateCall(multi bool) func(call) (write, rawbson.Doc) {
	return func(in call) (write, rawbson.Doc) {
		return updateWrite(in.requiredDoc(0), in.api.operators(in.value(1)), with(in.doc(2), flag("multi", multi)))
	}
}

func deleteCall(limit int) func(call) (write, rawbson.Doc) {
	return func(in call) (write, rawbson.Doc) { return deleteWrite(in.requiredDoc(0), limit, in.doc(1)) }
}

// legacyUpdate also takes the oldest form, update(filter, update, upsert, multi).
func legacyUpdate(in call) (write, rawbson.Doc) {
	filter, update := in.requiredDoc(0), in.api.operators(in.value(1))
	upsert, multi, options := in.value(2), in.value(3), rawbson.Empty()
	if upsert.Type == rawbson.TypeDocument {
		options = upsert.Doc()
		upsert, multi = options.Get("upsert"), options.Get("multi")
	}
	return updateWrite(filter, update, with(options, flag("upsert", upsert.Truthy()), flag("multi", multi.Truthy())))
}

func legacyRemove(in call) (write, rawbson.Doc) {
	justOne, options := in.value(1), rawbson.Empty()
	if justOne.Type == rawbson.TypeDocument {
		justOne, options = justOne.Doc().Get("justOne"), without(justOne.Doc(), "justOne")
	}
	limit := 0
	if justOne.Truthy() {
		limit = 1
	}
	return deleteWrite(in.requiredDoc(0), limit, options)
}

// single makes the method that runs one update or delete.
func single(parse func(call) (write, rawbson.Doc)) func(collection, call) any {
	return func(c collection, in call) any {
		w, options := parse(in)
		t := c.writeOne(w, options)
		if w.command == "delete" {
			return acknowledge(number("deletedCount", t.deleted))
		}
		upserted := rawbson.Null()
		if len(t.upsertedIDs) > 0 {
			upserted = t.upsertedIDs[0].value
		}
		return acknowledge(field{"insertedId", upserted}, number("matchedCount", t.matched),
			number("modifiedCount", t.modified), number("upsertedCount", len(t.upsertedIDs)))
	}
}

func acknowledge(fields ...field) rawbson.Doc {
	return with(build(flag("acknowledged", true)), fields...)
}

func (c collection) writeOne(w write, options rawbson.Doc) writeResult {
	t := c.writeAll([]write{w}, options)
	if len(t.failures) > 0 {
		panic(c.db.api.serverError("MongoServerError", t.failures[0].report))
	}
	return t
}

func (c collection) insertOne(in call) any {
	t := c.writeOne(in.api.insertWrite(in.api.codec.Encode(in.required(0))), in.doc(1))
	return acknowledge(field{"insertedId", t.insertedIDs[0].value})
}

func (c collection) insertMany(in call) any {
	if !js.IsArray(in.required(0)) {
		panic(in.api.invalid(`Argument "docs" must be an array of documents`))
	}
	var writes []write
	for _, doc := range in.api.realm.Elements(in.At(0).(*goja.Object)) {
		writes = append(writes, in.api.insertWrite(in.api.codec.Encode(doc)))
	}
	return acknowledge(embed("insertedIds", build(c.writeBulk(writes, in.doc(1)).insertedIDs...)))
}
