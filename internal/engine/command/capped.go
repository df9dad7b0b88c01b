package command

import (
	"errors"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/plan"
	"github.com/dozen/dozen/internal/engine/storage"
)

func convertToCapped(c *call) error {
	ns, size := c.writableNamespace(), c.integer("size")
	return c.altering(func(tx *storage.Tx) error { return c.copyAsCapped(tx, ns, ns, size) }, ns)
}

func cloneCollectionAsCapped(c *call) error {
	from, size := c.namespace(), c.integer("size")
	if !c.has("toCollection") {
		c.fail(mongoerr.TypeMismatch, "'toCollection' must be of type String")
	}
	to := storage.Namespace{DB: c.DB, Collection: c.text("toCollection")}
	c.keep(checkWritable(to))
	return c.altering(func(tx *storage.Tx) error {
		if tx.Collection(to) != nil {
			return mongoerr.New(mongoerr.NamespaceExists, "destination collection %s already exists", to)
		}
		return c.copyAsCapped(tx, from, to, size)
	}, to)
}

// copyAsCapped puts a capped collection at to, with the last documents of from that fit and no index but that on _id.
func (c *call) copyAsCapped(tx *storage.Tx, from, to storage.Namespace, size int64) (err error) {
	snapshot, err := c.store.Read(&c.check)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, snapshot.Close()) }()
	source, err := existing(snapshot, from)
	if err == nil {
		err = refuseTimeSeries(source)
	}
	if err != nil {
		return err
	}
	options, err := source.Options.AsCapped(size)
	if err != nil {
		return err
	}
	all, err := plan.New(snapshot, source, plan.Query{})
	if err != nil {
		return err
	}
	staged, err := tx.StageNew(to.DB, options, nil)
	if err != nil {
		return err
	}
	return replaceWith(tx, staged, to, all.Run(), func(doc rawbson.Doc) error { return tx.Insert(staged, doc) })
}

// checkSnapshotRead refuses, as mongod does, to read a capped collection under the read concern snapshot.
func (c *call) checkSnapshotRead(coll *storage.Collection) error {
	snapshot := c.readLevel == "snapshot" || c.txn != nil && c.txn.readLevel == "snapshot"
	if snapshot && coll != nil && coll.Options.Capped != nil {
		return mongoerr.New(mongoerr.SnapshotUnavailable,
			"Reading from capped collections with readConcern snapshot is not supported")
	}
	return nil
}

// addCappedStats adds the limits of coll, which may be nil.
func addCappedStats(b *rawbson.Builder, coll *storage.Collection, scale int64) {
	if coll == nil || coll.Options.Capped == nil {
		b.Bool("capped", false)
		return
	}
	b.Bool("capped", true)
	b.Int("max", coll.Options.Capped.Max)
	b.Int("maxSize", coll.Options.Capped.Size/scale)
}
