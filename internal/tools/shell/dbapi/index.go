package dbapi

import (
	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/shell/js"
)

func indexMethods() []method[collection] {
	getIndexes := func(c collection, in call) any { return c.listIndexes().toArray(in) }
	hide := func(hidden bool) func(collection, call) any {
		return func(c collection, in call) any {
			index := field{"keyPattern", in.value(0)}
			if index.value.Type == rawbson.TypeString {
				index.name = "name"
			}
			return c.db.change(c.command("collMod", embed("index", build(index, flag("hidden", hidden)))))
		}
	}
	return []method[collection]{
		{"createIndex(keys, options)", "make an index", func(c collection, in call) any {
			return c.createIndexes(in, in.requiredDoc(0))[0]
		}},
		{"createIndexes(keys, options)", "make an index for each of an array of keys", func(c collection, in call) any {
			if !js.IsArray(in.required(0)) {
				panic(in.wrongType(0, "array", in.api.codec.Encode(in.At(0)).Type))
			}
			var keys []rawbson.Doc
			for _, key := range in.value(0).Doc().All() {
				keys = append(keys, inside(key))
			}
			return c.createIndexes(in, keys...)
		}},
		{"ensureIndex(keys, options)", "", func(c collection, in call) any {
			return c.createIndexes(in, in.requiredDoc(0))
		}},
		{"getIndexes()", "describe the indexes", getIndexes},
		{"getIndexSpecs()", "", getIndexes},
		{"getIndices()", "", getIndexes},
		{"getIndexKeys()", "the keys of the indexes", func(c collection, in call) any {
			var keys []goja.Value
			for index := range c.listIndexes().documents {
				keys = append(keys, in.api.codec.Decode(index.Get("key")))
			}
			return js.Array(in.api.realm, keys)
		}},
		{"dropIndex(nameOrKeys)", "delete an index", func(c collection, in call) any {
			index := in.api.codec.Encode(in.required(0))
			if index.TextOrEmpty() == "*" {
				panic(in.api.realm.InvalidInput(
					"To drop indexes in the collection using '*', use db.collection.dropIndexes()."))
			}
			return c.dropIndexes(index)
		}},
		{"dropIndexes(names)", "delete some indexes, or all but _id_", func(c collection, in call) any {
			if !in.Has(0) {
				return c.dropIndexes(rawbson.String("*"))
			}
			return c.dropIndexes(in.value(0))
		}},
		{"hideIndex(nameOrKeys)", "", hide(true)},
		{"unhideIndex(nameOrKeys)", "", hide(false)},
	}
}

func (c collection) listIndexes() *cursor { return c.db.cursor(c.command("listIndexes")) }

func (c collection) dropIndexes(which rawbson.Value) rawbson.Doc {
	return c.db.change(c.command("dropIndexes", field{"index", which}))
}

// createIndexes takes the options and commit quorum from the call, and returns the names.
func (c collection) createIndexes(in call, keys ...rawbson.Doc) []string {
	ofCommand, ofIndex := partition(in.doc(1), "writeConcern", "maxTimeMS", "comment", "commitQuorum")
	var specs []rawbson.Doc
	var names []string
	for _, key := range keys {
		spec := withOptions(build(embed("key", key), text("name", catalog.DefaultIndexName(key))), ofIndex)
		specs, names = append(specs, spec), append(names, spec.Get("name").TextOrEmpty())
	}
	command := c.command("createIndexes", list("indexes", specs...), field{"commitQuorum", in.value(2)})
	c.db.change(withOptions(command, ofCommand))
	return names
}
