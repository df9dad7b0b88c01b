// Package collopt parses the options of a collection or a view: those that create
// takes, collMod changes, the catalog stores and listCollections shows.
package collopt

import (
	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/index"
)

// ImagesOption is the option of a collection that has its change events keep whole documents.
const ImagesOption = "changeStreamPreAndPostImages"

// Options are checked options. They own their bytes, and nothing that they point to ever
// changes. The zero value describes an ordinary collection.
type Options struct {
	View        *View                // nil for a collection
	Collation   *collation.Collation // the default of its queries and indexes, and that of its ids
	Validation  Validation
	KeepsImages bool // see ImagesOption

	// A collection is of one of these kinds at most.
	Capped      *Capped
	Clustered   *Clustered
	TimeSeries  *TimeSeries
	ExpireAfter *int64 // seconds, for the last two kinds; nil for never

	// These are meant for MongoDB's storage engines. They have no effect, but come back out in a dump.
	storageEngine, indexDefaults rawbson.Doc
}

// Parse reads the options among the fields of a create command, or what [Options.Doc] returned.
func Parse(doc rawbson.Doc) (Options, error) {
	r := newReader("create", doc.Clone())
	var o Options
	o.Capped = r.capped()
	o.TimeSeries = r.timeSeries()
	o.Clustered = r.clustered()
	o.ExpireAfter = r.expiry(&o)
	o.Collation = r.collation()
	o.KeepsImages = r.images()
	o.storageEngine, o.indexDefaults = r.engineOptions()
	o.Validation = r.validation(o.Collation)
	if view := r.view(); view != nil {
		o = Options{View: view, Collation: o.Collation} // mongod drops what a view has no use for.
	}
	return o, *r.err
}

// Doc returns the options as listCollections shows them. The catalog stores this document.
//
// mongod's order is: capped, size, max, changeStreamPreAndPostImages, storageEngine, indexOptionDefaults, validator,
// validationLevel, validationAction, viewOn, pipeline, collation, clusteredIndex, expireAfterSeconds, timeseries.
func (o *Options) Doc() rawbson.Doc {
	var b rawbson.Builder
	o.Capped.add(&b)
	if o.KeepsImages {
		b.Document(ImagesOption, rawbson.Field("enabled", rawbson.Bool(true)))
	}
	addUnlessEmpty(&b, "storageEngine", o.storageEngine)
	addUnlessEmpty(&b, "indexOptionDefaults", o.indexDefaults)
	o.Validation.add(&b)
	o.View.add(&b)
	b.Value("collation", o.Collation.Value())
	o.Clustered.add(&b)
	if o.ExpireAfter != nil {
		b.Int64(expiryOption, *o.ExpireAfter)
	}
	o.TimeSeries.add(&b)
	return b.Doc()
}

func addUnlessEmpty(b *rawbson.Builder, name string, doc rawbson.Doc) {
	if !doc.IsEmpty() {
		b.Document(name, doc)
	}
}

// Satisfy reports whether a create command that asks for wanted may take a collection with o for its own work.
func (o *Options) Satisfy(wanted Options) bool {
	return sortkey.Equal(rawbson.Document(o.Doc()), rawbson.Document(wanted.Doc()))
}

// Modify returns the options as the fields of a collMod command change them. It leaves indexes to the caller.
func (o Options) Modify(request rawbson.Doc) (Options, error) {
	r := newReader("collMod", request.Clone())
	if o.View != nil {
		o.View = r.modifiedView(*o.View)
		return o, *r.err
	}
	r.refuse("option only supported on a view", "viewOn", "pipeline")
	o.Capped = r.modifiedCapped(o.Capped)
	o.TimeSeries = r.modifiedTimeSeries(o.TimeSeries)
	o.ExpireAfter = r.modifiedExpiry(&o)
	o.Validation = r.modifiedValidation(o.Validation, o.Collation)
	if r.has(ImagesOption) {
		o.KeepsImages = r.images()
	}
	return o, *r.err
}

func (r reader) collation() *collation.Collation {
	spec := r.doc("collation")
	if spec == nil {
		return nil
	}
	c, err := collation.ParseDefault(spec)
	r.keep(err)
	return c
}

func (r reader) images() bool {
	if !r.has(ImagesOption) {
		return false
	}
	images := r.nested(ImagesOption, "enabled")
	if !images.has("enabled") {
		r.fail(mongoerr.IDLFailedToParse, "BSON field '%s.enabled' is missing but a required field", images.owner)
	}
	return images.typed("enabled", rawbson.TypeBool).Truthy()
}

func (r reader) engineOptions() (engines, indexDefaults rawbson.Doc) {
	engines = r.doc("storageEngine")
	r.keep(index.CheckStorageEngine(engines))
	defaults := r.nested("indexOptionDefaults", "storageEngine")
	if !defaults.has("storageEngine") {
		return engines, nil
	}
	r.keep(index.CheckStorageEngine(defaults.doc("storageEngine")))
	return engines, defaults.fields
}
