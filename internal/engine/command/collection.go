package command

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
)

// checkValidation checks the options that say how a validator applies.
func (a *args) checkValidation() {
	a.oneOf("validationLevel", "off", "strict", "moderate")
	a.oneOf("validationAction", "error", "warn", "errorAndLog")
}

// collectionOptions returns the options of create that a collection keeps. Those meant for
// MongoDB's storage engines and validators have no effect here, but they come back out in a dump.
func (a *args) collectionOptions() rawbson.Doc {
	var b rawbson.Builder
	if engines := a.doc("storageEngine"); !engines.IsEmpty() {
		a.keep(index.CheckStorageEngine(engines))
		b.Document("storageEngine", engines)
	}
	defaults := a.nested("create.indexOptionDefaults", a.doc("indexOptionDefaults"), "storageEngine")
	if engines := defaults.doc("storageEngine"); engines != nil {
		a.keep(index.CheckStorageEngine(engines))
		b.Document("indexOptionDefaults", defaults.fields)
	}
	b.Value("validationLevel", a.get("validationLevel"))
	b.Value("validationAction", a.get("validationAction"))
	b.Value(storage.ImagesOption, a.imagesOption())
	return b.Doc()
}

func storageOptions(options rawbson.Doc) rawbson.Doc {
	return pick(options, "storageEngine", "indexOptionDefaults")
}

// modifiedOptions returns the options of a collection after a collMod, which sets both validation options at once.
func (a *args) modifiedOptions(old rawbson.Doc) rawbson.Doc {
	var b rawbson.Builder
	kept := args{fields: old}
	b.Elements(storageOptions(old))
	if a.has("validationLevel") || a.has("validationAction") {
		b.String("validationLevel", cmp.Or(a.text("validationLevel"), kept.text("validationLevel"), "strict"))
		b.String("validationAction", cmp.Or(a.text("validationAction"), kept.text("validationAction"), "error"))
	} else {
		b.Elements(pick(old, "validationLevel", "validationAction"))
	}
	if a.has(storage.ImagesOption) {
		b.Value(storage.ImagesOption, a.imagesOption())
	} else {
		b.Value(storage.ImagesOption, kept.imagesOption())
	}
	return b.Doc()
}

func otherOptions(ns storage.Namespace) error {
	return mongoerr.New(mongoerr.NamespaceExists, "namespace %s already exists, but with different options", ns)
}

func create(c *call) error {
	ns := c.writableNamespace()
	c.refuseCollation()
	c.checkValidation()
	if c.has("size") || c.has("max") {
		c.fail(mongoerr.InvalidOptions,
			"the 'capped' field needs to be true when either the 'size' or 'max' fields are present")
	}
	if c.has("idIndex") {
		spec, err := index.Parse(c.doc("idIndex"))
		c.keep(err)
		if err == nil && !spec.Primary() {
			c.fail(mongoerr.BadValue, "The field 'key' for an _id index must be {_id: 1}, but got %s", spec.Key)
		}
	}
	options := c.collectionOptions()
	c.checkSchemaChange()
	return c.writing(ns, func(tx *storage.Tx) error {
		return retrying(tx, func() error { return createUnlessSame(tx, ns, options) })
	})
}

func createUnlessSame(tx *storage.Tx, ns storage.Namespace, options rawbson.Doc) error {
	coll := tx.Collection(ns)
	switch {
	case coll == nil:
		_, err := tx.Create(ns, options)
		return err
	case tx.IsLong():
		return mongoerr.New(mongoerr.NamespaceExists, "Collection %s already exists.", ns)
	case bytes.Equal(storageOptions(coll.Options), storageOptions(options)) &&
		coll.Options.Get(storage.ImagesOption).Identical(options.Get(storage.ImagesOption)):
		return nil // The validation options are not compared, since older stores did not keep them.
	}
	return otherOptions(ns)
}

func drop(c *call) error {
	ns := c.namespace()
	return c.altering(func(tx *storage.Tx) error {
		if coll := tx.Collection(ns); coll != nil {
			tx.Drop(coll)
			c.reply.Int("nIndexesWas", int64(len(coll.Indexes)))
			c.reply.String("ns", ns.String())
		}
		return nil
	}, ns)
}

func (a *args) fullNamespace(name string) storage.Namespace {
	a.require(name)
	db, collection, _ := strings.Cut(a.text(name), ".")
	ns := storage.Namespace{DB: db, Collection: collection}
	err := checkWritable(ns)
	if err != nil && name == "to" && collection != "" && checkDatabaseName(db) == nil {
		a.fail(mongoerr.IllegalOperation, "error with target namespace: %v", err)
	}
	a.keep(err)
	return ns
}

func renameCollection(c *call) error {
	from, to, dropTarget := c.fullNamespace("renameCollection"), c.fullNamespace("to"), c.boolean("dropTarget")
	if from == to {
		c.fail(mongoerr.IllegalOperation, "Can't rename a collection to itself")
	}
	return c.altering(func(tx *storage.Tx) error {
		source, err := existing(tx, from)
		if err != nil {
			return err
		}
		if tx.Collection(to) != nil && !dropTarget {
			return mongoerr.New(mongoerr.NamespaceExists, "target namespace exists")
		}
		return tx.Rename(source, to)
	}, from, to)
}

// matching returns the docs that the filter of a list command accepts.
func (c *call) matching(docs []rawbson.Doc) (rawbson.Stream, error) {
	spec := c.doc("filter")
	if c.err != nil {
		return nil, c.err
	}
	filter, err := query.CompileFilter(spec, expr.NewScope(&c.check))
	if err != nil {
		return nil, err
	}
	return rawbson.MapStream(rawbson.StreamOf(docs...), func(doc rawbson.Doc) (rawbson.Doc, error) {
		if matches, err := filter.Match(doc); !matches {
			return nil, err
		}
		return doc, nil
	}), nil
}

func listCollections(c *call) error {
	nameOnly, size := c.flag("nameOnly"), c.batchSize(unlimited)
	var docs []rawbson.Doc
	for _, coll := range c.collections() {
		docs = append(docs, describeCollection(coll))
	}
	listed, err := c.matching(docs)
	if err != nil {
		return err
	}
	if nameOnly {
		listed = rawbson.MapStream(listed, func(doc rawbson.Doc) (rawbson.Doc, error) {
			return pick(doc, "name", "type"), nil
		})
	}
	cur := c.newCursor(storage.Namespace{DB: c.DB, Collection: "$cmd.listCollections"})
	return c.openCursor(cur, size, func(*storage.Tx) (rawbson.Stream, error) { return listed, nil })
}

func describeCollection(coll *storage.Collection) rawbson.Doc {
	var b rawbson.Builder
	b.String("name", coll.Namespace.Collection)
	b.String("type", "collection")
	b.Document("options", coll.Options)
	b.StartDoc("info")
	b.Bool("readOnly", false)
	b.Value("uuid", coll.UUID)
	b.End()
	b.Document("idIndex", index.Primary().Doc())
	return b.Doc()
}
