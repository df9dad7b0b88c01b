package docfile

import (
	"github.com/dozen/dozen/internal/bsonx/bucket"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/extjson"
)

// BucketsPrefix starts the name under which a dump has the data of a time series. It holds
// buckets, each of many measurements. The records of such a collection are the measurements.
const BucketsPrefix = "system.buckets."

// IsTimeSeries reports whether the collection's options are those of a time series.
func (c *Collection) IsTimeSeries() bool {
	return c != nil && c.Options.Get("timeseries").Type == rawbson.TypeDocument
}

// bucketFields reports whether doc is a bucket of c rather than a measurement, which would have a time.
func (c *Collection) bucketFields(doc rawbson.Doc) (fields bucket.Fields, isBucket bool) {
	if !c.IsTimeSeries() {
		return fields, false
	}
	spec := c.Options.Get("timeseries").Doc()
	fields = bucket.Fields{Time: spec.Get("timeField").TextOrEmpty(), Meta: spec.Get("metaField").TextOrEmpty()}
	return fields, doc.Get(fields.Time).Type != rawbson.TypeDate
}

// emitBucket hands over the measurements of the bucket at the window.
func (r *reading) emitBucket(c *Collection, doc rawbson.Doc, fields bucket.Fields) error {
	measurements, err := bucket.Unpack(doc, fields)
	if err != nil {
		cause := "a bucket of measurements cannot be read: " + err.Error()
		text := extjson.AppendDoc(nil, doc, extjson.Canonical)
		return r.emit(Record{Collection: c, Cause: cause, Text: text}, len(doc))
	}
	for _, measurement := range measurements {
		if err := r.emit(Record{Collection: c, Doc: measurement}, 0); err != nil {
			return err
		}
	}
	r.in.advance(len(doc))
	return nil
}
