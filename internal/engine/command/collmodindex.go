package command

import (
	"cmp"
	"errors"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/storage"
)

// An indexChange is the index option of collMod.
type indexChange struct {
	args
	which  rawbson.Value // a name or a key pattern; missing if there is no change
	dryRun bool

	// These are filled in as it is applied: fields for the reply, and for the two sides of the event.
	reply, asked, was rawbson.Builder
}

func (c *call) parseIndexChange() *indexChange {
	x := &indexChange{dryRun: c.flag("dryRun")}
	x.args = c.nested("collMod.index", c.doc("index"),
		"name", "keyPattern", "expireAfterSeconds", "hidden", "unique", "prepareUnique", "forceNonUnique")
	x.which = x.typed("name", rawbson.TypeString)
	if x.which.Missing() {
		x.which = x.typed("keyPattern", rawbson.TypeDocument)
	}
	if c.has("index") {
		x.check()
	}
	alone := x.fields.Len() == 2 && pick(c.Body, modifiedOptions()...).IsEmpty()
	if x.dryRun && (!x.flag("unique") || !alone) {
		x.fail(mongoerr.InvalidOptions, "dry run mode requires an index modification with unique: true, and no other.")
	}
	return x
}

// check finds the faults that do not depend on the index.
func (x *indexChange) check() {
	x.flag("hidden")
	x.flag("prepareUnique")
	changes := x.has("expireAfterSeconds") || x.has("hidden") || x.has("unique") || x.has("forceNonUnique")
	switch {
	case x.has("name") == x.has("keyPattern"):
		x.fail(mongoerr.InvalidOptions, "Must specify either index name or key pattern.")
	case !changes && !x.has("prepareUnique"):
		x.fail(mongoerr.InvalidOptions, "no expireAfterSeconds, hidden, unique, or prepareUnique field")
	case changes && x.has("prepareUnique"):
		x.fail(mongoerr.InvalidOptions, "prepareUnique cannot be combined with any other modification.")
	case x.has("unique") && x.has("forceNonUnique"):
		x.fail(mongoerr.InvalidOptions, "collMod does not support 'unique' and 'forceNonUnique' at the same time")
	case x.has("unique") && !x.flag("unique"):
		x.fail(mongoerr.BadValue, "Cannot make index non-unique")
	case x.has("forceNonUnique") && !x.flag("forceNonUnique"):
		x.fail(mongoerr.BadValue, "'forceNonUnique: false' is not supported")
	case x.integer("expireAfterSeconds") < 0:
		x.fail(mongoerr.InvalidOptions, "TTL index 'expireAfterSeconds' option cannot be less than 0")
	}
}

// apply returns the changed index, or nil if there is no change, and the collection that is to get it.
// If that needs other entries, they have been built.
func (x *indexChange) apply(tx *storage.Tx, coll *storage.Collection) (*storage.Collection, *index.Spec, error) {
	if x.which.Missing() {
		return coll, nil, nil
	}
	ix, err := findIndex(coll, x.which)
	if ix == nil {
		notFound := mongoerr.New(mongoerr.IndexNotFound, "cannot find index %s for ns %s", x.which, coll.Namespace)
		return nil, nil, cmp.Or(err, notFound)
	}
	spec := ix.Spec
	for _, step := range []func(*storage.Collection, *index.Spec) (*index.Spec, error){
		x.setExpiry, x.setHidden, x.setPrepared, x.setUnique,
	} {
		if spec, err = step(coll, spec); err != nil {
			return nil, nil, err
		}
	}
	if spec.Unique && !ix.Unique {
		err = checkNoDuplicates(tx, coll, ix)
	}
	if err == nil && spec.Unique != ix.Unique && !x.dryRun {
		coll, err = tx.Rebuild(coll, spec)
	}
	return coll, spec, err
}

func (x *indexChange) setExpiry(_ *storage.Collection, spec *index.Spec) (*index.Spec, error) {
	const option = "expireAfterSeconds"
	switch {
	case !x.has(option):
		return spec, nil
	case spec.Primary() || len(spec.Fields) > 1:
		return nil, mongoerr.New(mongoerr.InvalidOptions, "TTL indexes are single-field indexes, and not on _id")
	case spec.ExpireAfter != index.NoExpiry:
		x.reply.Int64(option+"_old", spec.ExpireAfter)
		x.was.Int64(option, spec.ExpireAfter)
	}
	x.reply.Int64(option+"_new", x.integer(option))
	x.asked.Int64(option, x.integer(option))
	return spec.With(option, x.get(option))
}

func (x *indexChange) setHidden(coll *storage.Collection, spec *index.Spec) (*index.Spec, error) {
	switch {
	case !x.has("hidden"):
		return spec, nil
	case spec.Primary() && coll.Options.Clustered != nil:
		return nil, mongoerr.New(mongoerr.ClusteredIndexHidden, "A clusteredIndex cannot be hidden")
	case spec.Primary():
		return nil, mongoerr.New(mongoerr.BadValue, "can't hide _id index")
	}
	return x.setFlag(spec, "hidden", spec.Hidden)
}

func (x *indexChange) setPrepared(coll *storage.Collection, spec *index.Spec) (*index.Spec, error) {
	switch {
	case !x.has("prepareUnique") || spec.Unique:
		return spec, nil
	case coll.IsTimeSeries():
		return nil, mongoerr.New(mongoerr.InvalidOptions, "a time-series collection cannot have a unique index")
	}
	return x.setFlag(spec, "prepareUnique", spec.PrepareUnique)
}

func (x *indexChange) setFlag(spec *index.Spec, option string, old bool) (*index.Spec, error) {
	wanted := x.flag(option)
	x.asked.Bool(option, wanted)
	x.was.Bool(option, old)
	if wanted == old {
		return spec, nil
	}
	x.reply.Bool(option+"_old", old)
	x.reply.Bool(option+"_new", wanted)
	return spec.With(option, rawbson.Bool(wanted))
}

func (x *indexChange) setUnique(_ *storage.Collection, spec *index.Spec) (_ *index.Spec, err error) {
	option := "unique"
	switch {
	case x.has("forceNonUnique") && spec.Primary():
		return nil, mongoerr.New(mongoerr.BadValue, "can't make the _id index non-unique")
	case x.has("forceNonUnique") && spec.Unique:
		option = "forceNonUnique"
	case !x.has("unique") || spec.Unique:
		return spec, nil
	case !spec.PrepareUnique:
		return nil, mongoerr.New(mongoerr.InvalidOptions,
			"Cannot make index unique with 'prepareUnique=false'. Run collMod to set it first.")
	}
	x.reply.Bool(option+"_new", true)
	x.asked.Bool(option, true)
	if spec, err = spec.With("prepareUnique", rawbson.Bool(false)); err != nil {
		return nil, err
	}
	return spec.With("unique", rawbson.Bool(!spec.Unique))
}

var errEnoughViolations = errors.New("the reply has no room for more violations")

// checkNoDuplicates returns an error that lists the ids of the documents that share keys of ix, up to 8 MB of them.
func checkNoDuplicates(tx *storage.Tx, coll *storage.Collection, ix *storage.Index) error {
	var groups [][]rawbson.Value
	size := 0
	err := tx.Duplicates(coll, ix, func(id rawbson.Value, first bool) error {
		const perID = 20 // its name, and a share of the group's
		if first {
			groups = append(groups, nil)
		}
		last := &groups[len(groups)-1]
		*last = append(*last, id.Clone())
		size += len(id.Data) + perID
		if size > maxErrorBytes {
			return errEnoughViolations
		}
		return nil
	})
	if groups == nil || err != nil && !errors.Is(err, errEnoughViolations) {
		return err
	}
	var details rawbson.Builder
	details.StartArray("violations")
	for _, ids := range groups {
		details.Document("", rawbson.Field("ids", rawbson.ArrayOf(ids...)))
	}
	details.End()
	const message = "Cannot convert the index to unique. " +
		"Please resolve conflicting documents before running collMod again."
	return &mongoerr.Error{Code: mongoerr.CannotConvertIndexToUnique, Message: message, Details: details.Doc()}
}
