package command

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/engine/expr"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/query"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/engine/stream"
	"github.com/dozen/dozen/internal/mongoerr"
	"github.com/dozen/dozen/internal/rawbson"
)

// changing runs f on the namespace that the command names, unless a holds a fault.
func (c *call) changing(a *args, f func(*storage.Tx, storage.Namespace) error) error {
	ns, err := c.writableNamespace()
	if err = cmp.Or(err, a.err); err != nil {
		return err
	}
	return c.writing(func(tx *storage.Tx) error { return f(tx, ns) }, ns)
}

func create(c *call) error {
	a := c.args()
	a.refuseCollation()
	if a.has("idIndex") {
		spec, err := index.Parse(a.doc("idIndex"))
		if a.keep(err); err == nil && !spec.Primary() {
			a.fail(mongoerr.BadValue, "The field 'key' for an _id index must be {_id: 1}, but got %s", spec.Key)
		}
	}
	return c.changing(&a, func(tx *storage.Tx, ns storage.Namespace) error {
		_, err := ensure(tx, ns)
		return err
	})
}

func drop(c *call) error {
	ns, err := c.namespace()
	if err != nil {
		return err
	}
	return c.writing(func(tx *storage.Tx) error {
		if coll := tx.Collection(ns); coll != nil {
			tx.Drop(coll)
			c.reply.Int("nIndexesWas", int64(len(coll.Indexes)))
			c.reply.String("ns", ns.String())
		}
		return nil
	}, ns)
}

func (c *call) collectionsOf(db string) []*storage.Collection {
	return slices.DeleteFunc(c.store.Collections(), func(coll *storage.Collection) bool { return coll.Namespace.DB != db })
}

func dropDatabase(c *call) error {
	if n, _ := c.Body.First().AsInt64(); n != 1 {
		return mongoerr.New(5255100, "Have to pass 1 as 'drop' parameter")
	}
	var namespaces []storage.Namespace
	for _, coll := range c.collectionsOf(c.DB) {
		namespaces = append(namespaces, coll.Namespace)
	}
	return c.writing(func(tx *storage.Tx) error {
		for _, ns := range namespaces {
			if coll := tx.Collection(ns); coll != nil {
				tx.Drop(coll)
			}
		}
		return nil
	}, namespaces...)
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
	a := c.args()
	from, to, dropTarget := a.fullNamespace("renameCollection"), a.fullNamespace("to"), a.boolean("dropTarget")
	if from == to {
		a.fail(mongoerr.IllegalOperation, "Can't rename a collection to itself")
	}
	if a.err != nil {
		return a.err
	}
	return c.writing(func(tx *storage.Tx) error {
		source, err := existing(tx, from)
		if err != nil {
			return err
		}
		if target := tx.Collection(to); target != nil {
			if !dropTarget {
				return mongoerr.New(mongoerr.NamespaceExists, "target namespace exists")
			}
			tx.Drop(target)
		}
		return tx.Rename(source, to)
	}, from, to)
}

// matching returns the docs that the filter of a list command accepts.
func (c *call) matching(a *args, docs []rawbson.Doc) (stream.Stream, error) {
	spec := a.doc("filter")
	if a.err != nil {
		return nil, a.err
	}
	filter, err := query.CompileFilter(spec, expr.NewScope(&c.check))
	if err != nil {
		return nil, err
	}
	return stream.Map(stream.Of(docs...), func(doc rawbson.Doc) (rawbson.Doc, error) {
		if matches, err := filter.Match(doc); !matches {
			return nil, err
		}
		return doc, nil
	}), nil
}

func listCollections(c *call) error {
	a := c.args()
	nameOnly, size := a.flag("nameOnly"), a.batchSize(unlimited)
	var docs []rawbson.Doc
	for _, coll := range c.collectionsOf(c.DB) {
		docs = append(docs, describeCollection(coll))
	}
	listed, err := c.matching(&a, docs)
	if err != nil {
		return err
	}
	if nameOnly {
		listed = stream.Map(listed, func(doc rawbson.Doc) (rawbson.Doc, error) { return pick(doc, "name", "type"), nil })
	}
	return c.replyList(storage.Namespace{DB: c.DB, Collection: "$cmd.listCollections"}, size, listed)
}

func pick(doc rawbson.Doc, names ...string) rawbson.Doc {
	var b rawbson.Builder
	for _, name := range names {
		b.Value(name, doc.Get(name))
	}
	return b.Doc()
}

func describeCollection(coll *storage.Collection) rawbson.Doc {
	var b rawbson.Builder
	b.String("name", coll.Namespace.Collection)
	b.String("type", "collection")
	b.Document("options", nil)
	b.StartDoc("info")
	b.Bool("readOnly", false)
	b.Value("uuid", coll.UUID)
	b.End()
	b.Document("idIndex", index.Primary().Doc())
	return b.Doc()
}

func listDatabases(c *call) error {
	a := c.args()
	nameOnly := a.flag("nameOnly")
	docs, err := c.describeDatabases()
	if err != nil {
		return err
	}
	listed, err := c.matching(&a, docs)
	if err != nil {
		return err
	}
	var total int64
	c.reply.StartArray("databases")
	err = stream.Each(listed, func(doc rawbson.Doc) error {
		if total += doc.Get("sizeOnDisk").Int64(); nameOnly {
			doc = pick(doc, "name")
		}
		c.reply.Document("", doc)
		return nil
	})
	if c.reply.End(); !nameOnly {
		c.reply.Int64("totalSize", total)
		c.reply.Int64("totalSizeMb", total>>20)
	}
	return err
}

func (c *call) describeDatabases() (docs []rawbson.Doc, err error) {
	var names []string
	for _, coll := range c.store.Collections() {
		names = append(names, coll.Namespace.DB)
	}
	for _, name := range slices.Compact(names) {
		size, err := c.measureDatabase(name)
		if err != nil {
			return nil, err
		}
		var b rawbson.Builder
		b.String("name", name)
		b.Int64("sizeOnDisk", size.storage+size.indexStorage)
		b.Bool("empty", false)
		docs = append(docs, b.Doc())
	}
	return docs, nil
}
