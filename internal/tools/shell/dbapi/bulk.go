package dbapi

import (
	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

func (c collection) bulkWrite(in call) any {
	if !js.IsArray(in.required(0)) {
		panic(in.api.invalid(`Argument "operations" must be an array of documents`))
	}
	var writes []write
	for _, operation := range in.api.realm.Elements(in.At(0).(*goja.Object)) {
		writes = append(writes, in.api.bulkOperation(inside(in.api.codec.Encode(operation)).First()))
	}
	return c.bulkResult(writes, in.doc(1))
}

func (c collection) bulkResult(writes []write, options rawbson.Doc) rawbson.Doc {
	t := c.writeBulk(writes, options)
	inserts := []field{number("insertedCount", len(t.insertedIDs)), embed("insertedIds", build(t.insertedIDs...))}
	return acknowledge(append(inserts, t.counts()...)...)
}

// bulkOperation reads one element of bulkWrite's array.
func (a *API) bulkOperation(operation rawbson.Element) write {
	name, spec := string(operation.Name), inside(operation.Value)
	filter := func() rawbson.Doc {
		if spec.Get("filter").Type != rawbson.TypeDocument {
			panic(a.invalid(name + " needs a filter"))
		}
		return spec.Get("filter").Doc()
	}
	var w write
	var unknown rawbson.Doc
	switch name {
	case "insertOne":
		if doc := spec.Get("document"); !doc.Missing() {
			return a.insertWrite(doc)
		}
		return a.insertWrite(operation.Value)
	case "updateOne", "updateMany":
		options := with(without(spec, "filter", "update"), flag("multi", name == "updateMany"))
		w, unknown = updateWrite(filter(), a.operators(spec.Get("update")), options)
	case "replaceOne":
		options := without(spec, "filter", "replacement")
		w, unknown = updateWrite(filter(), a.replacement(spec.Get("replacement")), options)
	case "deleteOne":
		w, unknown = deleteWrite(filter(), 1, without(spec, "filter"))
	case "deleteMany":
		w, unknown = deleteWrite(filter(), 0, without(spec, "filter"))
	default:
		panic(a.invalid("bulkWrite only supports insertOne, updateOne, updateMany, deleteOne, deleteMany"))
	}
	if !unknown.IsEmpty() {
		panic(a.invalid(name + " has no option " + string(unknown.First().Name)))
	}
	return w
}

// A bulk gathers writes, in the style that came before bulkWrite.
type bulk struct {
	collection collection
	ordered    bool
	writes     []write
	executed   bool
}

func newBulk(ordered bool) func(collection, call) any {
	return func(c collection, _ call) any { return &bulk{collection: c, ordered: ordered} }
}

func (b *bulk) Pretty(nested func(goja.Value) string) string {
	counts, batches := map[string]int{}, 0
	for rest := b.writes; len(rest) > 0; batches++ {
		n := batchLength(rest)
		counts[rest[0].command] += n
		rest = rest[n:]
	}
	return nested(b.collection.db.api.codec.DecodeDoc(build(number("nInsertOps", counts["insert"]),
		number("nUpdateOps", counts["update"]), number("nRemoveOps", counts["delete"]), number("nBatches", batches))))
}

func bulkMethods() []method[*bulk] {
	return []method[*bulk]{
		{"insert(document)", "add an insert", func(b *bulk, in call) any {
			return b.add(in.api.insertWrite(in.api.codec.Encode(in.required(0))))
		}},
		{"find(filter)", "choose documents to update or delete", func(b *bulk, in call) any {
			return &selection{bulk: b, filter: in.requiredDoc(0)}
		}},
		{"execute(writeConcern)", "run the writes", func(b *bulk, in call) any {
			if b.executed {
				panic(in.api.realm.Errorf("MongoBatchReExecutionError",
					"This batch has already been executed, create new batch to execute"))
			}
			b.executed = true
			options := build(flag("ordered", b.ordered), field{"writeConcern", in.value(0)})
			return b.collection.bulkResult(b.writes, options)
		}},
	}
}

func (b *bulk) add(w write) *bulk {
	b.writes = append(b.writes, w)
	return b
}

// A selection is the documents that the next write of a bulk applies to.
type selection struct {
	bulk            *bulk
	filter, options rawbson.Doc
}

func (*selection) Pretty(func(goja.Value) string) string { return "BulkFindOp" }

func (s *selection) set(option field) *selection {
	s.options = with(s.options, option)
	return s
}

func selectionMethods() []method[*selection] {
	option := func(name string) func(*selection, call) any {
		return func(s *selection, in call) any { return s.set(field{name, in.value(0)}) }
	}
	update := func(multi bool, check func(*API, rawbson.Value) rawbson.Value) func(*selection, call) any {
		return func(s *selection, in call) any {
			w, _ := updateWrite(s.filter, check(in.api, in.value(0)), with(s.options, flag("multi", multi)))
			return s.bulk.add(w)
		}
	}
	remove := func(limit int) func(*selection, call) any {
		return func(s *selection, _ call) any {
			w, _ := deleteWrite(s.filter, limit, s.options)
			return s.bulk.add(w)
		}
	}
	return []method[*selection]{
		{"upsert()", "insert if none matches", func(s *selection, _ call) any { return s.set(flag("upsert", true)) }},
		{"collation(rules)", "compare strings by these rules", option("collation")},
		{"hint(index)", "use this index", option("hint")},
		{"arrayFilters(filters)", "define the $[name]s of the update", option("arrayFilters")},
		{"updateOne(update)", "update the first match", update(false, (*API).operators)},
		{"update(update)", "update every match", update(true, (*API).operators)},
		{"replaceOne(document)", "replace the first match", update(false, (*API).replacement)},
		{"deleteOne()", "delete the first match", remove(1)},
		{"delete()", "delete every match", remove(0)},
		{"removeOne()", "", remove(1)},
		{"remove()", "", remove(0)},
	}
}
