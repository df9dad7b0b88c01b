package command

import (
	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/engine/collopt"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/engine/timeseries"
)

func create(c *call) error {
	ns := c.writableNamespace()
	options, err := collopt.Parse(c.Body)
	c.keep(err)
	c.keep(checkValidatorAllowed(ns, options))
	if options.View != nil {
		return c.createView(ns, options)
	}
	c.checkIDIndex(options.Collation)
	c.checkSchemaChange()
	if c.txn != nil && options.TimeSeries != nil {
		c.keep(notInTransaction("Cannot create a time-series collection in a multi-document transaction."))
	}
	return c.writing(ns, func(tx *storage.Tx) error {
		return retrying(tx, func() error { return createUnlessSame(tx, ns, options) })
	})
}

// checkIDIndex checks the option idIndex, which can only describe the index that every collection gets.
func (a *args) checkIDIndex(ofCollection *collation.Collation) {
	if !a.has("idIndex") {
		return
	}
	spec, err := index.Parse(a.doc("idIndex"))
	switch {
	case err != nil:
		a.keep(err)
	case !spec.Primary():
		a.fail(mongoerr.BadValue, "The field 'key' for an _id index must be {_id: 1}, but got %s", spec.Key)
	case !a.doc("idIndex").Get("collation").Missing() && !spec.Collation.Same(ofCollection):
		a.fail(mongoerr.BadValue, "'idIndex' must have the same collation as the collection.")
	}
}

func createUnlessSame(tx *storage.Tx, ns storage.Namespace, options collopt.Options) error {
	coll := tx.Collection(ns)
	switch {
	case tx.View(ns) != nil:
		return otherOptions(ns)
	case coll == nil:
		return createCollection(tx, ns, options)
	case tx.IsLong():
		return mongoerr.New(mongoerr.NamespaceExists, "Collection %s already exists.", ns)
	case coll.Options.Satisfy(options):
		return nil
	}
	return otherOptions(ns)
}

func createCollection(tx *storage.Tx, ns storage.Namespace, options collopt.Options) error {
	indexes, err := timeseries.FirstIndexes(options)
	if err != nil {
		return err
	}
	coll, err := tx.Create(ns, options)
	if err != nil {
		return err
	}
	tx.AnnounceSeries(storage.Created, coll)
	if len(indexes) == 0 {
		return nil
	}
	return tx.CreateIndexes(coll, indexes)
}

func otherOptions(ns storage.Namespace) error {
	return mongoerr.New(mongoerr.NamespaceExists, "namespace %s already exists, but with different options", ns)
}
