package collopt

import (
	"math"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// maxCappedSize is MongoDB's limit, a pebibyte.
const maxCappedSize = 1 << 50

// Capped holds the limits past which a capped collection deletes its oldest documents.
type Capped struct {
	Size int64 // the bytes of all documents
	Max  int64 // their number; 0 if it was never given
}

func (c *Capped) add(b *rawbson.Builder) {
	if c == nil {
		return
	}
	b.Bool("capped", true)
	b.Int("size", c.Size)
	if c.Max > 0 {
		b.Int("max", c.Max)
	}
}

// capped returns nil unless the options are those of a capped collection.
func (r reader) capped() *Capped {
	c := r.cappedLimits(Capped{}, "size", "max")
	switch capped := r.flag("capped"); {
	case !capped && (r.has("size") || r.has("max")):
		r.invalid("the 'capped' field needs to be true when either the 'size' or 'max' fields are present")
	case !capped:
	case !r.has("size") && !r.get("clusteredIndex").Truthy():
		r.invalid("the 'size' field is required when 'capped' is true")
	default:
		return &c
	}
	return nil
}

// cappedLimits returns c with the limits that the two options give.
func (r reader) cappedLimits(c Capped, sizeOption, maxOption string) Capped {
	if r.has(sizeOption) {
		c.Size = r.integerWithin(sizeOption, 1, maxCappedSize)
	}
	if r.has(maxOption) {
		c.Max = r.integerWithin(maxOption, math.MinInt64, math.MaxInt32)
		if c.Max <= 0 {
			c.Max = math.MaxInt32 // mongod lists "no limit" so.
		}
	}
	return c
}

func (r reader) modifiedCapped(old *Capped) *Capped {
	if old != nil {
		c := r.cappedLimits(*old, "cappedSize", "cappedMax")
		return &c
	}
	if r.cappedLimits(Capped{}, "cappedSize", "cappedMax") != (Capped{}) {
		r.invalid("Collection must be capped.")
	}
	return nil
}

// AsCapped returns the options of a capped copy of a collection, which is not a view or a time series.
func (o Options) AsCapped(size int64) (Options, error) {
	if size < 1 || size > maxCappedSize {
		return o, mongoerr.New(mongoerr.InvalidOptions,
			"Capped collection size must be greater than zero, and at most 1 PiB")
	}
	c := Capped{Size: size}
	if o.Capped != nil {
		c.Max = o.Capped.Max
	}
	o.Capped, o.Clustered, o.ExpireAfter = &c, nil, nil
	return o, nil
}
