package storage

import (
	"encoding/binary"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/collopt"
)

// The measurements of a time series may lack an _id, or share one. So each is stored as a document that starts
// with a serial number, a long that clients never see, and goes on with its time. Its id key is the key
// of its time and then the serial's 8 bytes, which makes the collection itself an index on the time.
const (
	serialField       = "$serial"
	serialElementSize = 1 + len(serialField) + 1 + serialSize
	lengthSize        = 4
)

// BucketsPrefix starts the name under which MongoDB keeps the buckets of a time series.
const BucketsPrefix = "system.buckets."

// IsTimeSeries reports whether c, which may be nil, is a time series.
func (c *Collection) IsTimeSeries() bool { return c != nil && c.Options.TimeSeries != nil }

// AnnounceSeries adds to the history that c was Created, Modified or Dropped, if it is a time series.
// On mongod that name is a view of the buckets, and watchers get the events of the view.
func (tx *Tx) AnnounceSeries(kind ChangeKind, c *Collection) {
	if !c.IsTimeSeries() {
		return
	}
	series := c.Options.TimeSeries
	var unpack rawbson.Builder
	unpack.StartDoc("$_internalUnpackBucket")
	unpack.String("timeField", series.Time)
	if series.Meta != "" {
		unpack.String("metaField", series.Meta)
	}
	unpack.Int("bucketMaxSpanSeconds", series.Span)
	unpack.End()
	options := collopt.Options{Collation: c.Options.Collation, View: &collopt.View{
		On: BucketsPrefix + c.Namespace.Collection, Pipeline: rawbson.ArrayOf(rawbson.Document(unpack.Doc())).Doc(),
	}}
	change := Change{Kind: kind, Collection: &Collection{Namespace: c.Namespace, Options: options}}
	if kind != Dropped {
		change.Details = options.Doc()
	}
	tx.log = append(tx.log, change)
}

// StoredMeasurement returns the stored form of a measurement whose first field is its time.
// No other measurement of that time may have the serial.
func StoredMeasurement(serial uint64, measurement rawbson.Doc) rawbson.Doc {
	var b rawbson.Builder
	b.AppendTo(make([]byte, 0, len(measurement)+serialElementSize))
	b.Int64(serialField, int64(serial))
	b.Elements(measurement)
	return b.Doc()
}

// Serial returns the serial of a stored measurement.
func Serial(stored rawbson.Doc) uint64 { return uint64(stored.First().Int64()) }

// AppendMeasurement appends a stored measurement as clients see it.
func AppendMeasurement(dst []byte, stored rawbson.Doc) rawbson.Doc {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(stored)-serialElementSize))
	return append(dst, stored[lengthSize+serialElementSize:]...)
}

// Visible returns a stored document of c, which may be nil, as clients see it.
func (c *Collection) Visible(stored rawbson.Doc) rawbson.Doc {
	if stored == nil || !c.IsTimeSeries() {
		return stored
	}
	return AppendMeasurement(nil, stored)
}

func appendMeasurementKey(dst []byte, stored rawbson.Doc) []byte {
	it := stored.Iter()
	it.Next()
	it.Next()
	return binary.BigEndian.AppendUint64(sortkey.Append(dst, it.Value), Serial(stored))
}

// isStoredMeasurement reports whether a valid document starts with a serial and the time of c.
func (c *Collection) isStoredMeasurement(doc rawbson.Doc) bool {
	it := doc.Iter()
	return it.Next() && it.Type == rawbson.TypeInt64 && string(it.Name) == serialField &&
		it.Next() && it.Type == rawbson.TypeDate && string(it.Name) == c.Options.TimeSeries.Time
}
