package dbapi

import (
	"github.com/dop251/goja"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

type collection struct {
	db   database
	name string
}

func (c collection) String() string                        { return c.db.name + "." + c.name }
func (c collection) Pretty(func(goja.Value) string) string { return c.String() }

// command returns a command on this collection.
func (c collection) command(name string, fields ...field) rawbson.Doc {
	return with(build(text(name, c.name)), fields...)
}

func adminMethods() []method[collection] {
	stat := func(name string) func(collection, call) any {
		return func(c collection, _ call) any { return c.stats(nil).Get(name) }
	}
	return []method[collection]{
		{"getName()", "the name of this collection", func(c collection, _ call) any { return c.name }},
		{"getFullName()", "its name with its database's", func(c collection, _ call) any { return c.String() }},
		{"getDB()", "its database", func(c collection, _ call) any { return c.db }},
		{"getMongo()", "", func(_ collection, in call) any { return connection{in.api} }},
		{"exists()", "its description, or null", func(c collection, in call) any { return c.info().first(in) }},
		{"isCapped()", "whether it has a fixed size", collection.isCapped},
		{"convertToCapped(size)", "give it a fixed size, in bytes", func(c collection, in call) any {
			size := field{"size", in.api.codec.Encode(in.required(0))}
			return in.api.reply(c.db.change(c.command("convertToCapped", size)))
		}},
		{"drop()", "delete it, with its indexes", collection.drop},
		{"renameCollection(name, dropTarget)", "rename it", func(c collection, in call) any {
			return c.db.admin().change(build(text("renameCollection", c.String()),
				text("to", collection{c.db, in.text(0)}.String()), field{"dropTarget", in.value(1)}))
		}},
		{"stats(scale)", "counts and sizes", func(c collection, in call) any { return c.stats(scaleOptions(in)) }},
		{"dataSize()", "the bytes of its documents", stat("size")},
		{"storageSize()", "the bytes that they take on disk", stat("storageSize")},
		{"totalIndexSize()", "the bytes of its indexes", stat("totalIndexSize")},
		{"totalSize()", "both together", stat("totalSize")},
		{"validate(options)", "check its documents and indexes", func(c collection, in call) any {
			if full := in.value(0); full.Type == rawbson.TypeBool {
				return c.db.run(c.command("validate", field{"full", full}))
			}
			return c.db.run(withOptions(c.command("validate"), in.doc(0)))
		}},
		{"runCommand(name, options)", "send a command on it", func(c collection, in call) any {
			if !goja.IsString(in.At(0)) {
				return c.db.runCommand(in)
			}
			return in.api.reply(c.db.run(withOptions(c.command(in.text(0)), in.doc(1))))
		}},
		{"watch(pipeline, options)", "follow its changes", collection.watch},
		{"mapReduce()", "", unsupported[collection]},
	}
}

func (c collection) info() *cursor { return c.db.listCollections(build(text("name", c.name)), false) }

func (c collection) isCapped(in call) any {
	info := c.info().take()
	if info == nil {
		panic(in.api.realm.Errorf("MongoshRuntimeError", "collection %s not found", c))
	}
	return inside(info.Get("options")).Get("capped").Truthy()
}

func (c collection) stats(options rawbson.Doc) rawbson.Doc {
	return c.db.run(withOptions(c.command("collStats"), options))
}

func (c collection) drop(in call) any {
	reply, err := c.db.try(c.db.withConcern(withOptions(c.command("drop"), in.doc(0))))
	if mongoerr.Received(err, mongoerr.NamespaceNotFound) {
		return false // before MongoDB 7.0
	}
	in.api.check(err)
	in.api.checkConcern(reply)
	return true
}
