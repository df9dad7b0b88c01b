package collopt

import (
	"cmp"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/bucket"
	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// TimeSeries describes a time-series collection.
type TimeSeries struct {
	bucket.Layout
	granularity granularity // "" if the buckets are given in seconds
}

type granularity string

const (
	seconds granularity = "seconds"
	minutes granularity = "minutes"
	hours   granularity = "hours"
)

const (
	spanOption       = "bucketMaxSpanSeconds"
	roundingOption   = "bucketRoundingSeconds"
	maxBucketSeconds = 365 * 24 * 3600
)

// buckets returns the rounding and the span that g stands for.
func (g granularity) buckets() (rounding, span int64) {
	const minute, hour, day = 60, 3600, 24 * 3600
	switch g {
	case minutes:
		return hour, day
	case hours:
		return day, 30 * day
	}
	return minute, hour
}

func (t *TimeSeries) add(b *rawbson.Builder) {
	if t == nil {
		return
	}
	b.StartDoc("timeseries")
	b.String("timeField", t.Time)
	if t.Meta != "" {
		b.String("metaField", t.Meta)
	}
	if t.granularity != "" {
		b.String("granularity", string(t.granularity))
	} else {
		b.Int(roundingOption, t.Rounding)
	}
	b.Int(spanOption, t.Span)
	b.End()
}

// ParseTimeSeries reads the option timeseries of the named command or stage.
func ParseTimeSeries(owner string, spec rawbson.Doc) (*TimeSeries, error) {
	r := newReader(owner, rawbson.Field("timeseries", rawbson.Document(spec)))
	t := r.timeSeries()
	return t, *r.err
}

// timeSeries returns nil unless the options are those of a time series.
func (r reader) timeSeries() *TimeSeries {
	if !r.has("timeseries") {
		return nil
	}
	spec := r.nested("timeseries", "timeField", "metaField", "granularity", spanOption, roundingOption)
	spec.require("timeField")
	t := &TimeSeries{}
	t.Time, t.Meta = spec.fieldName("timeField"), spec.fieldName("metaField")
	spec.setBuckets(t)
	switch t.Meta {
	case t.Time:
		r.invalid("'metaField' cannot be the same as 'timeField'")
	case idrule.Field:
		r.invalid(`'metaField' cannot be "_id"`)
	}
	r.refuse("option not allowed with 'timeseries'", "size", "max", "validator", "validationLevel",
		"validationAction", "clusteredIndex", "idIndex", ImagesOption)
	return t
}

func (r reader) fieldName(option string) string {
	name := r.text(option)
	switch {
	case !r.has(option):
	case name == "" || strings.ContainsAny(name, ".\x00"):
		r.invalid("'%s' must be the name of a top-level field and not contain a '.'", option)
	case rawbson.HasDollar(name):
		r.fail(mongoerr.BadValue, "The 'timeField' or 'metaField' cannot start with '$'")
	}
	return name
}

// setBuckets reads a granularity, or else a span and a rounding. With neither, it sets the default.
func (r reader) setBuckets(t *TimeSeries) {
	t.granularity = oneOf(r, "granularity", seconds, minutes, hours)
	t.Rounding = r.integerWithin(roundingOption, 1, maxBucketSeconds)
	t.Span = r.integerWithin(spanOption, 1, maxBucketSeconds)
	if t.granularity == "" && (t.Span != 0 || t.Rounding != 0) {
		if t.Span != t.Rounding {
			r.invalid("Time-series '%s' must be equal to '%s'", roundingOption, spanOption)
		}
		return
	}
	t.granularity = cmp.Or(t.granularity, seconds)
	rounding, span := t.granularity.buckets()
	switch {
	case t.Rounding != 0:
		r.invalid("Time-series '%s' cannot be set alongside the granularity parameter", roundingOption)
	case t.Span != 0 && t.Span != span:
		r.invalid("Time-series '%s' must be %d for the provided granularity", spanOption, span)
	}
	t.Rounding, t.Span = rounding, span
}

func (r reader) modifiedTimeSeries(old *TimeSeries) *TimeSeries {
	// It concerns only buckets that MongoDB 5.0 wrote, and the store takes those apart.
	const mixedSchemaOption = "timeseriesBucketsMayHaveMixedSchemaData"
	spec := r.nested("timeseries", "granularity", spanOption, roundingOption)
	r.typed(mixedSchemaOption, rawbson.TypeBool)
	if old == nil {
		r.refuse("option only supported on a time-series collection", "timeseries", mixedSchemaOption)
		return nil
	}
	r.refuse("option not supported on a time-series collection",
		"validator", "validationLevel", "validationAction", ImagesOption)
	ofIndex := reader{owner: r.owner + ".index", fields: r.doc("index"), err: r.err}
	ofIndex.refuse("option not supported on an index of a time-series collection",
		expiryOption, "prepareUnique", "unique")
	if spec.fields.IsEmpty() {
		return old
	}
	t := *old
	spec.setBuckets(&t)
	if t.Span < old.Span || t.Rounding < old.Rounding {
		r.invalid("The granularity of a time series, its '%s' and its '%s' can only grow", spanOption, roundingOption)
	}
	return &t
}
