package timeseries

import (
	"errors"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/bucket"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/collopt"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/lang/geo"
	"github.com/dozen/dozen/internal/engine/storage"
)

// FirstIndexes returns the indexes that a new collection gets: for a time series
// with a meta field, one on that and the time, and otherwise none.
func FirstIndexes(options collopt.Options) ([]*index.Spec, error) {
	series := options.TimeSeries
	if series == nil || series.Meta == "" {
		return nil, nil
	}
	var b rawbson.Builder
	b.StartDoc("key")
	b.Int32(series.Meta, 1)
	b.Int32(series.Time, 1)
	b.End()
	b.String("name", series.Meta+"_1_"+series.Time+"_1")
	b.Value("collation", options.Collation.Value())
	spec, err := index.ParseSecondary(b.Doc())
	return []*index.Spec{spec}, err
}

// Superseded returns the automatic index of coll, which may be nil, if it
// has a collation and one of specs is the same index without. Otherwise it returns nil.
func Superseded(coll *storage.Collection, specs []*index.Spec) *storage.Index {
	if !coll.IsTimeSeries() || coll.Collation() == nil {
		return nil
	}
	first, _ := FirstIndexes(coll.Options) // It succeeded when the collection was made.
	for _, automatic := range first {
		uncollated := func(wanted *index.Spec) bool {
			spec, err := wanted.In(coll.Collation())
			plain := *automatic
			plain.Collation = nil
			return err == nil && spec.Name == plain.Name && spec.SameEntries(&plain)
		}
		ix := coll.Index(automatic.Name)
		if ix != nil && ix.SameEntries(automatic) && slices.ContainsFunc(specs, uncollated) {
			return ix
		}
	}
	return nil
}

// isMeasured reports whether path leads to neither the time nor the meta value.
func isMeasured(fields bucket.Fields, path string) bool {
	return path != fields.Time && !isUnder(fields.Meta, path)
}

// CheckIndex refuses an index that MongoDB could not build on the buckets of a time series.
func CheckIndex(tx *storage.Tx, series *storage.Collection, spec *index.Spec) error {
	if err := checkSpec(series.Options.TimeSeries.Fields, spec); err != nil {
		return err
	}
	return checkMeasurements(tx, series, spec)
}

func checkSpec(fields bucket.Fields, spec *index.Spec) error {
	if spec.Unique {
		return mongoerr.New(mongoerr.InvalidOptions, "Unique indexes are not supported on time-series collections")
	}
	for _, f := range spec.Fields {
		switch measured := isMeasured(fields, f.Path); {
		case f.Plugin == "text":
			return mongoerr.New(mongoerr.InvalidOptions, "Text indexes are not supported on time-series collections")
		case isUnder(fields.Meta, f.Path):
		case f.Plugin == "wildcard":
			return mongoerr.New(mongoerr.WildcardOnMeasurements,
				"A wildcard index on a time-series collection must lie within the metaField")
		case f.Hashed, f.Plugin != "" && (!measured || f.Plugin != "2dsphere"):
			return mongoerr.New(mongoerr.CannotCreateIndex, "Invalid index spec for time-series collection: %s. "+
				"Outside the metaField, an index must be ascending, descending or 2dsphere", spec.Key)
		case spec.Sparse && measured:
			return mongoerr.New(mongoerr.InvalidOptions, "Sparse indexes are not supported on time-series measurements")
		}
	}
	switch {
	case spec.ExpireAfter == index.NoExpiry:
	case spec.Fields[0].Path != fields.Time:
		return mongoerr.New(mongoerr.InvalidOptions,
			"TTL indexes on non-time fields are not supported on time-series collections")
	case spec.Partial == nil || !readsOnly(fields.Meta, spec.Partial):
		return mongoerr.New(mongoerr.InvalidOptions,
			"TTL indexes on time-series collections require a partialFilterExpression on the metaField")
	}
	return nil
}

func takesNoArray(fields bucket.Fields, f index.Field) bool {
	return f.Plugin == "" && isMeasured(fields, f.Path)
}

func takesOnlyPoints(fields bucket.Fields, f index.Field) bool {
	return f.Plugin == "2dsphere" && isMeasured(fields, f.Path)
}

// checkIndexable refuses a measurement that has, on an indexed path outside
// its meta value, an array or else a geometry other than a point.
func checkIndexable(fields bucket.Fields, spec *index.Spec, measurement rawbson.Doc) error {
	for _, f := range spec.Fields {
		if takesNoArray(fields, f) && meetsArray(measurement, f.Path) {
			return mongoerr.New(mongoerr.IndexedMeasurementArray,
				"Indexed measurement field contains an array value: %s", f.Path)
		}
		if takesOnlyPoints(fields, f) {
			if err := checkPoints(measurement, f.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkPoints(measurement rawbson.Doc, path string) error {
	for _, v := range geo.AppendValues(nil, measurement, path) {
		if geo.IsBlank(v) {
			continue
		}
		switch isPoint, err := geo.IsPoint(v); {
		case err != nil:
			return mongoerr.New(mongoerr.MeasurementNotGeometry, "Can't extract geo keys from %s: %s", path, err)
		case !isPoint:
			return mongoerr.New(mongoerr.MeasurementNotPoint,
				"A 2dsphere index on a time series takes only points, and %s is another geometry", path)
		}
	}
	return nil
}

func meetsArray(doc rawbson.Doc, path string) bool {
	name, rest, deeper := strings.Cut(path, ".")
	v := doc.Get(name)
	return v.Type == rawbson.TypeArray || deeper && v.Type == rawbson.TypeDocument && meetsArray(v.Doc(), rest)
}

// checkMeasurements refuses a new index if a measurement of the series could not be inserted with it in place.
func checkMeasurements(tx *storage.Tx, series *storage.Collection, spec *index.Spec) (err error) {
	fields := series.Options.TimeSeries.Fields
	if !slices.ContainsFunc(spec.Fields, func(f index.Field) bool { return isMeasured(fields, f.Path) }) {
		return nil
	}
	measurements := tx.Scan(series.Indexes[0], []storage.Range{{}}, false)
	defer func() { err = errors.Join(err, measurements.Close()) }()
	for {
		if found, err := measurements.Next(); !found {
			return err
		}
		if err := checkIndexable(fields, spec, measurements.Doc()); err != nil {
			return err
		}
	}
}

// IndexOfBuckets returns an index as MongoDB lists it for system.buckets.NAME. Unless the key
// says it all, the index as it was made is under originalSpec, and only there with its partial filter.
func IndexOfBuckets(series *storage.Collection, spec *index.Spec) rawbson.Doc {
	fields := series.Options.TimeSeries.Fields
	var b rawbson.Builder
	for name, v := range spec.Doc().All() {
		switch string(name) {
		case "key":
			b.Document("key", keyOfBuckets(fields, spec))
		case "partialFilterExpression":
		default:
			b.Element(name, v)
		}
	}
	measured := func(f index.Field) bool { return isMeasured(fields, f.Path) }
	if spec.Partial != nil || slices.ContainsFunc(spec.Fields, measured) {
		b.Document("originalSpec", spec.Doc())
	}
	return b.Doc()
}

func keyOfBuckets(fields bucket.Fields, spec *index.Spec) rawbson.Doc {
	var b rawbson.Builder
	for _, f := range spec.Fields {
		switch kind := spec.Key.Get(f.Path); {
		case isUnder(fields.Meta, f.Path):
			b.Value("meta"+f.Path[len(fields.Meta):], kind)
		case f.Plugin != "":
			b.String("data."+f.Path, f.Plugin+"_bucket")
		case f.Descending:
			b.Value("control.max."+f.Path, kind)
			b.Value("control.min."+f.Path, kind)
		default:
			b.Value("control.min."+f.Path, kind)
			b.Value("control.max."+f.Path, kind)
		}
	}
	return b.Doc()
}
