package timeseries

import (
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/storage"
)

// Describe returns the two entries of a time series in listCollections: its own, and that of its buckets.
func Describe(series *storage.Collection) (own, buckets rawbson.Doc) {
	var b rawbson.Builder
	b.String("name", series.Namespace.Collection)
	b.String("type", "timeseries")
	b.Document("options", series.Options.Doc())
	b.Document("info", rawbson.Field("readOnly", rawbson.Bool(false)))
	return b.Doc(), describeBuckets(series)
}

func describeBuckets(series *storage.Collection) rawbson.Doc {
	var b rawbson.Builder
	b.String("name", BucketsOf(series.Namespace).Collection)
	b.String("type", "collection")
	b.StartDoc("options")
	b.Document("validator", rawbson.Field("$jsonSchema", bucketSchema(series.Options.TimeSeries.Time)))
	options := series.Options.Doc()
	for name, v := range options.All() {
		if string(name) != "expireAfterSeconds" && string(name) != "timeseries" {
			b.Element(name, v)
		}
	}
	b.Bool("clusteredIndex", true)
	b.Value("expireAfterSeconds", options.Get("expireAfterSeconds"))
	b.Value("timeseries", options.Get("timeseries"))
	b.End()
	b.StartDoc("info")
	b.Bool("readOnly", false)
	b.Value("uuid", series.UUID)
	b.End()
	return b.Doc()
}

// bucketSchema returns the schema that MongoDB lists for buckets.
func bucketSchema(timeField string) rawbson.Value {
	limit := objectSchema(rawbson.Field(timeField, typeSchema("date")), false, timeField)
	var count, control, bucket rawbson.Builder
	count.String("bsonType", "number")
	count.Int32("minimum", 1)

	control.Value("version", typeSchema("number"))
	control.Value("min", limit)
	control.Value("max", limit)
	control.Value("closed", typeSchema("bool"))
	control.Document("count", count.Doc())

	bucket.Value("_id", typeSchema("objectId"))
	bucket.Value("control", objectSchema(control.Doc(), true, "version", "min", "max"))
	bucket.Value("data", typeSchema("object"))
	bucket.Document("meta", nil)
	return objectSchema(bucket.Doc(), true, "_id", "control", "data")
}

func typeSchema(name string) rawbson.Value {
	return rawbson.Document(rawbson.Field("bsonType", rawbson.String(name)))
}

func objectSchema(properties rawbson.Doc, closed bool, required ...string) rawbson.Value {
	var b rawbson.Builder
	b.String("bsonType", "object")
	b.StartArray("required")
	for _, name := range required {
		b.String("", name)
	}
	b.End()
	b.Document("properties", properties)
	if closed {
		b.Bool("additionalProperties", false)
	}
	return rawbson.Document(b.Doc())
}
