package command

import (
	"cmp"
	"errors"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/collopt"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/engine/timeseries"
)

func (g *aggregation) Replace(db, collection string, timeSeries rawbson.Doc, docs rawbson.Stream) error {
	ns := g.namespaceOf(db, collection)
	err := checkWritable(ns)
	if err == nil {
		err = g.alteringLater(func(tx *storage.Tx) error {
			staged, err := stageOutput(tx, ns, timeSeries)
			if err != nil {
				return err
			}
			return replaceWith(tx, staged, ns, docs, func(doc rawbson.Doc) error { return g.output(tx, staged, doc) })
		}, ns)
	}
	return errors.Join(err, docs.Close())
}

// stageOutput returns the collection that a $out fills. Its timeseries option may be nil.
func stageOutput(tx *storage.Tx, ns storage.Namespace, timeSeries rawbson.Doc) (*storage.Collection, error) {
	if err := tx.RefuseView(ns); err != nil {
		return nil, err
	}
	old := tx.Collection(ns)
	if old != nil && old.Options.Capped != nil {
		return nil, mongoerr.New(mongoerr.OutToCappedCollection,
			"namespace '%s' is capped so it can't be used for $out", ns)
	}
	if timeSeries == nil {
		return tx.Stage(ns)
	}
	wanted, err := collopt.ParseTimeSeries("$out", timeSeries)
	switch {
	case err != nil:
		return nil, err
	case old == nil:
		options := collopt.Options{TimeSeries: wanted}
		indexes, err := timeseries.FirstIndexes(options)
		if err != nil {
			return nil, err
		}
		return tx.StageNew(ns.DB, options, indexes)
	case !old.IsTimeSeries():
		return nil, mongoerr.New(mongoerr.OutTargetNotTimeSeries,
			"Cannot create a time-series collection from a non time-series collection or view.")
	case *wanted != *old.Options.TimeSeries:
		return nil, mongoerr.New(mongoerr.OutTimeSeriesOtherwise,
			"Time-series options inputted must match the existing time-series collection.")
	}
	return tx.Stage(ns)
}

func (g *aggregation) output(tx *storage.Tx, staged *storage.Collection, doc rawbson.Doc) error {
	if staged.IsTimeSeries() {
		return timeseries.Insert(tx, staged, doc)
	}
	doc, err := storable(fillTimestamps(doc, &g.clock))
	if err != nil {
		return err
	}
	if err := g.validateDocument(staged, nil, doc); err != nil {
		return err
	}
	return tx.Insert(staged, doc)
}

// replaceWith fills a staged collection by calling insert for each of docs, and puts it in the place of ns.
func replaceWith(
	tx *storage.Tx, staged *storage.Collection, ns storage.Namespace, docs rawbson.Stream,
	insert func(rawbson.Doc) error,
) error {
	err := rawbson.ForEach(docs, func(doc rawbson.Doc) error {
		if err := insert(doc); err != nil {
			return err
		}
		return tx.FlushIfLarge()
	})
	if err == nil {
		err = tx.Exclude()
	}
	if err != nil {
		tx.Drop(staged) // Watchers may have seen its documents.
		return cmp.Or(err, tx.Commit())
	}
	return tx.Rename(staged, ns)
}
