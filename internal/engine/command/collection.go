package command

import (
	"cmp"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/engine/timeseries"
)

func drop(c *call) error {
	ns := c.namespace()
	if c.store.View(ns) != nil {
		return c.dropView(ns)
	}
	return c.altering(func(tx *storage.Tx) error {
		if coll := cmp.Or(tx.Collection(ns), seriesOfBuckets(tx, ns)); coll != nil {
			tx.AnnounceSeries(storage.Dropped, coll)
			tx.Drop(coll)
			c.reply.Int("nIndexesWas", coll.IndexCount())
			c.reply.String("ns", ns.String())
		}
		return nil
	}, holder(ns))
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
		if err := cmp.Or(err, refuseTimeSeries(source)); err != nil {
			return err
		}
		if err := checkValidatorAllowed(to, source.Options); err != nil {
			return err
		}
		if target := tx.Collection(to); target != nil && (!dropTarget || target.IsTimeSeries()) || tx.View(to) != nil {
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
		if coll.IsTimeSeries() {
			own, buckets := timeseries.Describe(coll)
			docs = append(docs, own, buckets)
		} else {
			docs = append(docs, describeCollection(coll))
		}
	}
	for _, view := range c.store.Views(c.DB) {
		docs = append(docs, describeView(view))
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
	const usualSize = 208
	var b rawbson.Builder
	b.AppendTo(make([]byte, 0, usualSize))
	b.String("name", coll.Namespace.Collection)
	b.String("type", "collection")
	b.Document("options", coll.Options.Doc())
	b.StartDoc("info")
	b.Bool("readOnly", false)
	b.Value("uuid", coll.UUID)
	b.End()
	if coll.HasIDIndex() {
		b.Document("idIndex", coll.Indexes[0].Doc())
	}
	return b.Doc()
}
