package storage

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/collopt"
	"github.com/dozen/dozen/internal/engine/index"
)

// setOptions gives a collection that nobody else has yet its options, and the primary index that goes with them.
func (c *Collection) setOptions(options collopt.Options) {
	primary := *c.Indexes[0]
	primary.Spec = options.Arrange(index.PrimaryUnder(options.Collation))
	c.Options, c.Indexes[0] = options, &primary
	if options.Capped != nil {
		c.insertions = newIndex(index.Insertions(), c.table)
		c.insertions.insertions = true
	}
}

// appendKeyOf appends the id key of a document that is, or is about to be, stored in c.
func (c *Collection) appendKeyOf(dst []byte, doc rawbson.Doc) []byte {
	if c.IsTimeSeries() {
		return appendMeasurementKey(dst, doc)
	}
	return c.AppendIDKey(dst, doc.First().Value)
}

// HasIDIndex reports whether MongoDB would give c an index on _id beside its documents.
func (c *Collection) HasIDIndex() bool { return c.Options.Clustered == nil && !c.IsTimeSeries() }

// ListedIndexes returns the indexes that clients are shown.
func (c *Collection) ListedIndexes() []*Index {
	if c.IsTimeSeries() {
		return c.secondary()
	}
	return c.Indexes
}

// IndexCount returns how many indexes MongoDB would count.
func (c *Collection) IndexCount() int64 {
	if c.HasIDIndex() {
		return int64(len(c.Indexes))
	}
	return int64(len(c.secondary()))
}

// historyName returns the name in the events of c. Those of a time series come
// under a system name, as on mongod, so that no change stream shows them.
func (c *Collection) historyName() string {
	if c.IsTimeSeries() {
		return BucketsPrefix + c.Namespace.Collection
	}
	return c.Namespace.Collection
}
