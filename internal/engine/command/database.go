package command

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

func (c *call) collections() []*storage.Collection {
	elsewhere := func(coll *storage.Collection) bool { return coll.Namespace.DB != c.DB }
	return slices.DeleteFunc(c.store.Collections(), elsewhere)
}

func dropDatabase(c *call) error {
	if v := c.Body.First().Value; !v.IsNumber() {
		c.wrongType(c.name, v, "number")
	} else if n, _ := v.AsInt64(); n != 1 {
		c.fail(mongoerr.DropDatabaseNotOne, "Have to pass 1 as 'drop' parameter")
	}
	var namespaces []storage.Namespace
	for _, coll := range c.collections() {
		namespaces = append(namespaces, coll.Namespace)
	}
	return c.altering(func(tx *storage.Tx) error {
		tx.DropDatabase(c.DB)
		return nil
	}, namespaces...)
}

func listDatabases(c *call) error {
	nameOnly := c.flag("nameOnly")
	docs, err := c.describeDatabases()
	if err != nil {
		return err
	}
	listed, err := c.matching(docs)
	if err != nil {
		return err
	}
	var total int64
	c.reply.StartArray("databases")
	err = rawbson.ForEach(listed, func(doc rawbson.Doc) error {
		total += doc.Get("sizeOnDisk").Int64()
		if nameOnly {
			doc = pick(doc, "name")
		}
		c.reply.Document("", doc)
		return nil
	})
	c.reply.End()
	if !nameOnly {
		c.reply.Int64("totalSize", total)
		c.reply.Int64("totalSizeMb", total>>20)
	}
	return err
}

func (c *call) describeDatabases() (docs []rawbson.Doc, err error) {
	for rest := c.store.Collections(); len(rest) > 0; {
		name, n := rest[0].Namespace.DB, 1
		for n < len(rest) && rest[n].Namespace.DB == name {
			n++
		}
		sum, err := c.measureAll(rest[:n])
		if err != nil {
			return nil, err
		}
		var b rawbson.Builder
		b.String("name", name)
		b.Int64("sizeOnDisk", sum.onDisk+sum.indexesOnDisk)
		b.Bool("empty", false)
		docs = append(docs, b.Doc())
		rest = rest[n:]
	}
	return docs, nil
}
