package command

import (
	"cmp"
	"os"
	"time"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

// sizes measures a collection or a database. Documents and their bytes are exact;
// what they take on the disk is estimated.
type sizes struct {
	storage.CollectionSize
	collections, indexes  int64
	onDisk, indexesOnDisk int64
	byIndex               []int64 // of the last collection added
}

func (c *call) measure(tx *storage.Tx, coll *storage.Collection, sum *sizes) error {
	tally, err := tx.Size(coll)
	if err != nil {
		return err
	}
	sum.Documents += tally.Documents
	sum.Bytes += tally.Bytes
	sum.collections++
	sum.indexes += coll.IndexCount()
	sum.byIndex = make([]int64, len(coll.Indexes))
	for i, ix := range coll.Indexes {
		size, err := c.store.DiskSize(ix)
		switch {
		case err != nil:
			return err
		case !ix.Primary():
			sum.byIndex[i] = size
			sum.indexesOnDisk += size
		case size == 0: // The documents are still only in the log.
			sum.onDisk += tally.Bytes
		default:
			sum.onDisk += size
		}
	}
	return nil
}

func (c *call) measureAll(collections []*storage.Collection) (sum sizes, err error) {
	err = c.reading(func(tx *storage.Tx) error {
		for _, coll := range collections {
			if err := c.measure(tx, coll, &sum); err != nil {
				return err
			}
		}
		return nil
	})
	return sum, err
}

func (a *args) scale() int64 {
	scale := a.integer("scale")
	if a.has("scale") && scale < 1 {
		a.fail(mongoerr.BadValue, "Scale factor must be greater than zero")
	}
	return max(scale, 1)
}

func dbStats(c *call) error {
	scale := c.scale()
	sum, err := c.measureAll(c.collections())
	scaled := func(name string, n int64) { c.reply.Double(name, float64(n)/float64(scale)) }
	c.reply.String("db", c.DB)
	c.reply.Int64("collections", sum.collections)
	c.reply.Int64("views", int64(len(c.store.Views(c.DB))))
	c.reply.Int64("objects", sum.Documents)
	c.reply.Double("avgObjSize", float64(sum.Bytes)/float64(max(sum.Documents, 1)))
	scaled("dataSize", sum.Bytes)
	scaled("storageSize", sum.onDisk)
	c.reply.Int64("indexes", sum.indexes)
	scaled("indexSize", sum.indexesOnDisk)
	scaled("totalSize", sum.onDisk+sum.indexesOnDisk)
	c.reply.Int64("scaleFactor", scale)
	return err
}

func collStats(c *call) error {
	ns, scale := c.namespace(), c.scale()
	if c.store.View(ns) != nil {
		return storage.ErrIsView(ns)
	}
	c.reply.String("ns", ns.String())
	return c.reading(func(tx *storage.Tx) error {
		return c.addStorageStats(&c.reply, tx, cmp.Or(tx.Collection(ns), seriesOfBuckets(tx, ns)), scale)
	})
}

// addStorageStats describes coll, which may be nil. The index on _id takes no
// space, because the collection is stored in its order.
func (c *call) addStorageStats(b *rawbson.Builder, tx *storage.Tx, coll *storage.Collection, scale int64) (err error) {
	var sum sizes
	if coll != nil {
		err = c.measure(tx, coll, &sum)
	}
	b.Int("size", sum.Bytes/scale)
	b.Int("count", sum.Documents)
	if sum.Documents > 0 {
		b.Int("avgObjSize", sum.Bytes/sum.Documents)
	}
	b.Int("numOrphanDocs", 0)
	b.Int("storageSize", sum.onDisk/scale)
	addCappedStats(b, coll, scale)
	addSeriesStats(b, coll, sum.Documents)
	b.Int("nindexes", sum.indexes)
	b.Value("indexBuilds", rawbson.ArrayOf())
	b.Int("totalIndexSize", sum.indexesOnDisk/scale)
	b.StartDoc("indexSizes")
	for i, size := range sum.byIndex {
		if i > 0 || coll.HasIDIndex() {
			b.Int(coll.Indexes[i].Name, size/scale)
		}
	}
	b.End()
	b.Int("totalSize", (sum.onDisk+sum.indexesOnDisk)/scale)
	b.Int("scaleFactor", scale)
	return err
}

// stageStats returns the document of a $collStats stage.
func (c *call) stageStats(tx *storage.Tx, ns storage.Namespace, spec rawbson.Doc) (rawbson.Doc, error) {
	a := c.nested("$collStats", spec, "storageStats", "count", "latencyStats", "queryExecStats")
	for _, name := range []string{"latencyStats", "queryExecStats"} {
		if a.has(name) {
			a.keep(mongoerr.Unsupported("the %s option of $collStats", name))
		}
	}
	coll, err := existingHolder(tx, ns)
	if tx.View(ns) != nil && spec.IsEmpty() {
		err = nil // Nothing is asked that a view lacks.
	}
	if err := cmp.Or(c.err, err); err != nil {
		return nil, err
	}
	var b rawbson.Builder
	b.String("ns", ns.String())
	b.String("host", hostName())
	b.Date("localTime", time.Now().UnixMilli())
	if a.has("storageStats") {
		options := c.nested("$collStats.storageStats", a.doc("storageStats"), "scale", "verbose", "waitForLock")
		b.StartDoc("storageStats")
		c.keep(c.addStorageStats(&b, tx, coll, options.scale()))
		b.End()
	}
	if a.doc("count") != nil {
		tally, err := tx.Size(coll)
		a.keep(err)
		b.Int("count", tally.Documents)
	}
	return b.Doc(), c.err
}

func (g *aggregation) IndexStats(collection string) (docs []rawbson.Doc) {
	coll := g.tx.Collection(g.namespaceOf("", collection))
	if coll == nil {
		return nil
	}
	for _, ix := range coll.ListedIndexes() {
		var b rawbson.Builder
		b.String("name", ix.Name)
		b.Document("key", ix.Key)
		b.String("host", hostName())
		b.StartDoc("accesses")
		b.Int64("ops", ix.Usage.Queries.Load())
		b.Date("since", ix.Usage.Since.UnixMilli())
		b.End()
		b.Document("spec", ix.Doc())
		docs = append(docs, b.Doc())
	}
	return docs
}

func hostName() string {
	if name, err := os.Hostname(); err == nil {
		return name
	}
	return "localhost"
}
