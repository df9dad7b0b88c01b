package command

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/plan"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/engine/timeseries"
)

// seriesOfBuckets returns the time series whose buckets ns names, or nil.
func seriesOfBuckets(tx *storage.Tx, ns storage.Namespace) *storage.Collection {
	if name, ok := timeseries.SeriesOf(ns); ok && tx.Collection(name).IsTimeSeries() {
		return tx.Collection(name)
	}
	return nil
}

func namesBuckets(ns storage.Namespace) bool { return holder(ns) != ns }

// holder returns the name of the collection that holds the documents of ns: for buckets, their time series.
func holder(ns storage.Namespace) storage.Namespace {
	series, _ := timeseries.SeriesOf(ns)
	return series
}

// existingHolder is like existing, and takes the name of a time series' buckets for its own.
func existingHolder(tx *storage.Tx, ns storage.Namespace) (*storage.Collection, error) {
	if series := seriesOfBuckets(tx, ns); series != nil {
		return series, nil
	}
	return existing(tx, ns)
}

// planRead plans a query that only reads.
func (c *call) planRead(tx *storage.Tx, ns storage.Namespace, q plan.Query) (*plan.Plan, error) {
	if series := seriesOfBuckets(tx, ns); series != nil {
		if q.Filter.HasNear() || q.HasMinMax() {
			return nil, mongoerr.Unsupported("$near, $geoNear, min and max on the buckets of a time series")
		}
		return plan.Over(tx, timeseries.Buckets(tx, series), q), nil
	}
	coll := tx.Collection(ns)
	if err := c.checkSnapshotRead(coll); err != nil {
		return nil, err
	}
	return plan.New(tx, coll, q)
}

// refuseTimeSeries refuses coll, which may be nil, in a command that mongod does not run on the view of a time series.
func refuseTimeSeries(coll *storage.Collection) error {
	if !coll.IsTimeSeries() {
		return nil
	}
	return mongoerr.New(mongoerr.CommandNotSupportedOnView,
		"Namespace %s is a time-series collection, which does not support this command", coll.Namespace)
}

func refuseMergeToSeries(coll *storage.Collection) error {
	if !coll.IsTimeSeries() {
		return nil
	}
	return mongoerr.New(mongoerr.MergeToTimeSeries,
		"$merge cannot write to %s: a time-series collection cannot have unique indexes", coll.Namespace)
}

// checkSeriesInTransaction refuses a transaction's write to coll, which may be nil, if that is a time series.
func checkSeriesInTransaction(coll *storage.Collection) error {
	if !coll.IsTimeSeries() {
		return nil
	}
	return notInTransaction("Cannot write to a time-series collection in a multi-document transaction: %s",
		coll.Namespace)
}

// insertBucket adds the measurements of a bucket that a client inserts into buckets.
func insertBucket(tx *storage.Tx, buckets storage.Namespace, doc rawbson.Doc) error {
	series := seriesOfBuckets(tx, buckets)
	if series == nil {
		return mongoerr.New(mongoerr.IllegalOperation,
			"%s belongs to no time-series collection: create that first", buckets)
	}
	return timeseries.InsertBucket(tx, series, doc)
}

// deleteBuckets runs a delete statement on buckets. Since they are made for each reader, it must take them all.
func (c *call) deleteBuckets(tx *storage.Tx, buckets storage.Namespace, s *selection) (int64, error) {
	series := seriesOfBuckets(tx, buckets)
	switch {
	case series == nil:
		return 0, nil
	case !s.takesAll() || s.Limit != 0:
		return 0, mongoerr.Unsupported("deleting only some buckets; delete from %s instead", series.Namespace)
	}
	tx.Pin()
	n, err := c.countAll(tx, buckets)
	if err == nil {
		_, err = deleteSelected(tx, series.Namespace, s)
	}
	return n, err
}

// makeWayInSeries drops the automatic index of a time series if one of specs is that index without its collation.
// MongoDB 7.0 makes it so, unlike 8, and its dumps could not be restored otherwise.
func (c *call) makeWayInSeries(ns storage.Namespace, specs []*index.Spec) error {
	if c.err != nil || timeseries.Superseded(c.store.Collection(ns), specs) == nil {
		return c.err
	}
	return c.altering(func(tx *storage.Tx) error {
		if ix := timeseries.Superseded(tx.Collection(ns), specs); ix != nil {
			tx.DropIndex(tx.Collection(ns), ix)
		}
		return nil
	}, ns)
}

// checkSeries refuses an update that coll, which may be nil, does not allow as a time series.
func (m *modification) checkSeries(coll *storage.Collection) error {
	if !coll.IsTimeSeries() {
		return nil
	}
	return timeseries.CheckUpdate(coll,
		timeseries.Update{Filter: m.filter, Spec: m.spec, Multi: m.Limit == 0, Upsert: m.upsert})
}

// applyToMeta is like apply, for a stored measurement.
func (m *modification) applyToMeta(tx *storage.Tx, series *storage.Collection, old rawbson.Doc) (rawbson.Doc, error) {
	if err := m.checkSeries(series); err != nil { // It may have been made since the statement began.
		return nil, err
	}
	return timeseries.UpdateMeta(tx, series, old, m.updated)
}

func addSeriesStats(b *rawbson.Builder, coll *storage.Collection, measurements int64) {
	if !coll.IsTimeSeries() {
		return
	}
	b.StartDoc("timeseries")
	b.String("bucketsNs", timeseries.BucketsOf(coll.Namespace).String())
	b.Int("numMeasurementsCommitted", measurements)
	b.End()
}
