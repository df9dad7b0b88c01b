package command

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/collopt"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/storage"
)

// collMod changes a collection's options or an index's expiry, or hides an index from the planner.
func collMod(c *call) error {
	ns := c.writableNamespace()
	a := c.nested("collMod.index", c.doc("index"),
		"name", "keyPattern", "expireAfterSeconds", "hidden", "unique", "prepareUnique")
	a.flag("hidden") // It must be a flag, even if there is no such index.
	which := a.typed("name", rawbson.TypeString)
	if which.Missing() {
		which = a.typed("keyPattern", rawbson.TypeDocument)
	}
	switch {
	case !c.has("index"):
	case a.has("unique") || a.has("prepareUnique"):
		a.keep(mongoerr.Unsupported("making an index unique with collMod; drop it and create it again"))
	case a.has("name") == a.has("keyPattern"):
		a.fail(mongoerr.InvalidOptions, "Must specify either index name or key pattern.")
	case !a.has("expireAfterSeconds") && !a.has("hidden"):
		a.fail(mongoerr.InvalidOptions, "no expireAfterSeconds, hidden, unique, or prepareUnique field")
	case a.integer("expireAfterSeconds") < 0:
		a.fail(mongoerr.InvalidOptions, "TTL index 'expireAfterSeconds' option cannot be less than 0")
	}
	return c.altering(func(tx *storage.Tx) error {
		coll, err := existing(tx, ns)
		if err != nil {
			return err
		}
		options, err := coll.Options.Modify(c.Body)
		if err := cmp.Or(err, checkValidatorAllowed(ns, options)); err != nil {
			return err
		}
		var old, spec *index.Spec
		if !which.Missing() {
			ix, err := findIndex(coll, which)
			if ix == nil {
				return cmp.Or(err, mongoerr.New(mongoerr.IndexNotFound, "cannot find index %s for ns %s", which, ns))
			}
			if ix.Primary() && coll.Options.Clustered != nil && a.has("hidden") {
				return mongoerr.New(mongoerr.ClusteredIndexHidden, "A clusteredIndex cannot be hidden")
			}
			old = ix.Spec
			if spec, err = a.changeIndex(old, &c.reply); err != nil {
				return err
			}
		}
		request, earlier := c.describeModification(coll, old)
		tx.Modify(coll, options, spec, request, earlier)
		return nil
	}, ns)
}

// describeModification returns the operationDescription and the stateBeforeChange
// of a collMod's event. The index that it changes may be nil.
func (c *call) describeModification(coll *storage.Collection, ix *index.Spec) (request, earlier rawbson.Doc) {
	var asked, was rawbson.Builder
	asked.Elements(pick(c.Body, "validator", "validationLevel", "validationAction", collopt.ImagesOption,
		"expireAfterSeconds", "cappedSize", "cappedMax"))
	was.StartDoc("collectionOptions")
	was.Value("uuid", coll.UUID)
	was.Elements(coll.Options.Doc())
	was.End()
	if ix == nil {
		return asked.Doc(), was.Doc()
	}
	change := args{fields: c.doc("index")}
	asked.StartDoc("index")
	asked.String("name", ix.Name)
	was.StartDoc("indexOptions")
	if change.has("expireAfterSeconds") {
		asked.Int64("expireAfterSeconds", change.integer("expireAfterSeconds"))
		if ix.ExpireAfter != index.NoExpiry {
			was.Int64("expireAfterSeconds", ix.ExpireAfter)
		}
	}
	if change.has("hidden") {
		asked.Bool("hidden", change.flag("hidden"))
		was.Bool("hidden", ix.Hidden)
	}
	asked.End()
	was.End()
	return asked.Doc(), was.Doc()
}

// changeIndex returns spec as the index option of collMod changes it, and adds the old and new values to the reply.
func (a *args) changeIndex(spec *index.Spec, reply *rawbson.Builder) (_ *index.Spec, err error) {
	if a.has("expireAfterSeconds") {
		if spec.Primary() || len(spec.Fields) > 1 {
			return nil, mongoerr.New(mongoerr.InvalidOptions, "TTL indexes are single-field indexes, and not on _id")
		}
		if spec.ExpireAfter != index.NoExpiry {
			reply.Int64("expireAfterSeconds_old", spec.ExpireAfter)
		}
		if spec, err = spec.With("expireAfterSeconds", a.get("expireAfterSeconds")); err != nil {
			return nil, err
		}
		reply.Int64("expireAfterSeconds_new", spec.ExpireAfter)
	}
	if a.has("hidden") && spec.Primary() {
		return nil, mongoerr.New(mongoerr.BadValue, "can't hide _id index")
	}
	if hidden := a.flag("hidden"); a.has("hidden") && hidden != spec.Hidden {
		reply.Bool("hidden_old", spec.Hidden)
		reply.Bool("hidden_new", hidden)
		return spec.With("hidden", rawbson.Bool(hidden))
	}
	return spec, nil
}
