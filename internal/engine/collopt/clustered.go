package collopt

import (
	"math"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
)

// Clustered describes a clustered collection. Every collection of the store is in the order of
// its ids, so this changes only how its index on _id is named and listed, and lets it expire.
type Clustered struct {
	IndexName string
}

const expiryOption = "expireAfterSeconds"

func (c *Clustered) add(b *rawbson.Builder) {
	if c == nil {
		return
	}
	b.StartDoc("clusteredIndex")
	b.Int32("v", 2)
	b.Document("key", idrule.IndexKey())
	b.String("name", c.IndexName)
	b.Bool("unique", true)
	b.End()
}

// clustered returns nil unless the options are those of a clustered collection.
func (r reader) clustered() *Clustered {
	switch v := r.get("clusteredIndex"); {
	case v.Missing():
		return nil
	case v.Type == rawbson.TypeBool || v.IsNumber():
		if v.Truthy() {
			r.fail(mongoerr.ClusteredIndexLegacyFormat,
				"The 'clusteredIndex' option must be a document: {key: {_id: 1}, unique: true}")
		}
		return nil
	}
	spec := r.nested("clusteredIndex", "v", "key", "name", "unique")
	spec.require("key", "unique")
	switch {
	case r.has("idIndex"):
		r.invalid("The 'clusteredIndex' option is not supported with the 'idIndex' option")
	case r.has("size"):
		r.fail(mongoerr.ClusteredWithSize,
			"'size' field for capped collections is not allowed on clustered collections")
	case r.has("max"):
		r.fail(mongoerr.ClusteredWithMax, "'max' field for capped collections is not allowed on clustered collections")
	case r.flag("capped"):
		r.fail(mongoerr.ClusteredAndCapped, "A clustered collection cannot be capped")
	case !spec.flag("unique"):
		r.fail(mongoerr.ClusteredIndexNotUnique, "The clusteredIndex option requires unique: true to be specified")
	case !index.Primary().HasKey(spec.doc("key")):
		r.fail(mongoerr.InvalidIndexSpecificationOption,
			"The clusteredIndex option is only supported for key: {_id: 1}")
	case spec.has("v") && spec.integer("v") != 2:
		r.fail(mongoerr.ClusteredIndexVersion, "cannot create a clusteredIndex with v=%s", spec.get("v"))
	}
	if !spec.has("name") {
		return &Clustered{IndexName: idrule.IndexName}
	}
	return &Clustered{IndexName: spec.text("name")}
}

func (o *Options) mayExpire() bool { return o.Clustered != nil || o.TimeSeries != nil }

// expiry reads expireAfterSeconds, which may be absent.
func (r reader) expiry(o *Options) *int64 {
	if !r.has(expiryOption) {
		return nil
	}
	seconds := r.integer(expiryOption)
	switch {
	case !o.mayExpire():
		r.invalid("'expireAfterSeconds' is only supported on time-series and clustered collections")
	case seconds < 0 || seconds > math.MaxInt32:
		r.invalid("TTL index 'expireAfterSeconds' option must be between 0 and %d", math.MaxInt32)
	}
	return &seconds
}

func (r reader) modifiedExpiry(o *Options) *int64 {
	switch v := r.get(expiryOption); {
	case v.Missing():
		return o.ExpireAfter
	case v.Type != rawbson.TypeString:
		return r.expiry(o)
	case !o.mayExpire():
		r.invalid("'expireAfterSeconds' is only supported on time-series and clustered collections")
	case v.Text() != "off":
		r.invalid("Invalid string value for the 'expireAfterSeconds' option. Got: %s. Accepted value is 'off'", v)
	}
	return nil
}

// Arrange returns the index in whose order a collection's documents are stored, given its ordinary index on _id.
func (o *Options) Arrange(idIndex *index.Spec) *index.Spec {
	expireAfter := int64(index.NoExpiry)
	if o.ExpireAfter != nil {
		expireAfter = *o.ExpireAfter
	}
	switch {
	case o.Clustered != nil:
		return idIndex.AsClustered(o.Clustered.IndexName, expireAfter)
	case o.TimeSeries != nil:
		return idIndex.OnTime(o.TimeSeries.Time, expireAfter)
	}
	return idIndex
}
