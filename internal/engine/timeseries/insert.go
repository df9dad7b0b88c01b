// Package timeseries has the rules of time-series collections.
//
// The store keeps each measurement as a document, in order of time, and indexes it like any other. Buckets exist
// only at the edge: they are made for a client that reads system.buckets.NAME, as mongodump does, and
// taken apart when one inserts there, as mongorestore does.
package timeseries

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/bucket"
	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/objectid"
)

// Insert adds a measurement to a time series. It gives it no _id.
func Insert(tx *storage.Tx, series *storage.Collection, doc rawbson.Doc) error {
	fields := series.Options.TimeSeries.Fields
	if doc.Get(fields.Time).Type != rawbson.TypeDate {
		return mongoerr.New(mongoerr.BadValue,
			"'%s' must be present and contain a valid BSON UTC datetime value", fields.Time)
	}
	measurement := arrange(doc, fields, sortFields(metaOf(doc, fields)))
	if err := check(series, measurement); err != nil {
		return err
	}
	return tx.Insert(series, storage.StoredMeasurement(serialOf(objectid.New()), measurement))
}

// serialOf returns the part of an ObjectId that is unique without its time.
func serialOf(id [12]byte) uint64 { return binary.BigEndian.Uint64(id[4:]) }

func metaOf(doc rawbson.Doc, fields bucket.Fields) rawbson.Value {
	if fields.Meta == "" {
		return rawbson.Value{}
	}
	return doc.Get(fields.Meta)
}

// arrange returns doc with its time first and then the given meta value, which may be missing.
func arrange(doc rawbson.Doc, fields bucket.Fields, meta rawbson.Value) rawbson.Doc {
	var b rawbson.Builder
	b.AppendTo(make([]byte, 0, len(doc)))
	b.Value(fields.Time, doc.Get(fields.Time))
	b.Value(fields.Meta, meta)
	for name, v := range doc.All() {
		if string(name) != fields.Time && (string(name) != fields.Meta || fields.Meta == "") {
			b.Element(name, v)
		}
	}
	return b.Doc()
}

// sortFields returns v with the fields of each document in it in order of name, as mongod stores a meta value.
func sortFields(v rawbson.Value) rawbson.Value {
	if !v.IsContainer() {
		return v
	}
	var elements []rawbson.Element
	for it := v.Doc().Iter(); it.Next(); {
		elements = append(elements, it.Element)
	}
	if v.Type == rawbson.TypeDocument {
		slices.SortStableFunc(elements, func(a, b rawbson.Element) int { return bytes.Compare(a.Name, b.Name) })
	}
	var b rawbson.Builder
	for _, e := range elements {
		b.Element(e.Name, sortFields(e.Value))
	}
	return rawbson.Value{Type: v.Type, Data: b.Doc()}
}

// check refuses a measurement that MongoDB could not hold in a bucket, or in the indexes of series.
func check(series *storage.Collection, measurement rawbson.Doc) error {
	// A bucket has each value but the meta value three times: as data, as least and as greatest.
	const copies, frameSize, frameDepth = 3, 1 << 10, 2
	meta := len(metaOf(measurement, series.Options.TimeSeries.Fields).Data)
	size := copies*(len(measurement)-meta) + meta + frameSize
	if size > rawbson.MaxSize/2 {
		size += measurement.Len() * len("\x05\x00\x00\x00\x030\x00\x00") // Each value gets a document of its own.
	}
	switch {
	case size > rawbson.MaxSize:
		return mongoerr.New(mongoerr.BSONObjectTooLarge,
			"a measurement of %d bytes is too large: its bucket would take more than %d",
			len(measurement), rawbson.MaxSize)
	case measurement.DeeperThan(rawbson.MaxDepth - frameDepth):
		return mongoerr.New(mongoerr.Overflow,
			"cannot store a measurement with more than %d levels of nesting", rawbson.MaxDepth-frameDepth)
	}
	for _, ix := range series.Indexes[1:] {
		if err := checkIndexable(series.Options.TimeSeries.Fields, ix.Spec, measurement); err != nil {
			return err
		}
	}
	return nil
}

// InsertBucket adds the measurements of a bucket. Their serials follow from its _id,
// so a bucket that was inserted before is refused as a duplicate.
func InsertBucket(tx *storage.Tx, series *storage.Collection, doc rawbson.Doc) error {
	// MongoDB numbers its buckets one after another, so the serials of a bucket's measurements lie far apart.
	const stride = 0x9E3779B97F4A7C15
	id := doc.Get(idrule.Field)
	if id.Type != rawbson.TypeObjectID {
		return mongoerr.New(mongoerr.DocumentValidationFailure, "the _id of a bucket must be an ObjectId")
	}
	measurements, err := bucket.Unpack(doc, series.Options.TimeSeries.Fields)
	if err != nil {
		return mongoerr.New(mongoerr.DocumentValidationFailure, "the bucket %s is not valid: %v", id, err)
	}
	for _, measurement := range measurements {
		if err := check(series, measurement); err != nil {
			return err
		}
	}
	for i, measurement := range measurements {
		measurements[i] = storage.StoredMeasurement(serialOf(id.ObjectID())+uint64(i)*stride, measurement)
	}
	err = insertAll(tx, series, measurements)
	if mongoerr.Is(err, mongoerr.DuplicateKey) {
		return idrule.Duplicate(BucketsOf(series.Namespace).String(), id)
	}
	return err
}

// insertAll inserts all of the stored measurements, or none.
func insertAll(tx *storage.Tx, series *storage.Collection, measurements []rawbson.Doc) error {
	for i, stored := range measurements {
		refusal := tx.Insert(series, stored)
		if refusal == nil {
			continue
		}
		if err := tx.Flush(); err != nil {
			return err
		}
		for _, inserted := range measurements[:i] {
			if err := tx.Delete(series, inserted); err != nil {
				return err
			}
		}
		return refusal
	}
	return nil
}
