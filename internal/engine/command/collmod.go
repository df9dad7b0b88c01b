package command

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/collopt"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/storage"
)

// modifiedOptions returns the fields of collMod that change a collection itself, as its event lists them.
func modifiedOptions() []string {
	return []string{
		"validator", "validationLevel", "validationAction", collopt.ImagesOption,
		"expireAfterSeconds", "cappedSize", "cappedMax",
	}
}

// collMod changes the options of a collection, of one of its indexes, or of a view.
func collMod(c *call) error {
	ns := c.writableNamespace()
	change := c.parseIndexChange()
	if c.store.View(ns) != nil {
		return c.modifyView(ns)
	}
	return c.alteringLater(func(tx *storage.Tx) error {
		coll, err := existing(tx, ns)
		if err != nil {
			return err
		}
		options, err := coll.Options.Modify(c.Body)
		if err := cmp.Or(err, checkValidatorAllowed(ns, options)); err != nil {
			return err
		}
		coll, spec, err := change.apply(tx, coll)
		if err != nil || change.dryRun {
			return err
		}
		if err := tx.Exclude(); err != nil {
			return err
		}
		c.reply.Elements(change.reply.Doc())
		request, earlier := c.describeModification(coll, spec, change)
		tx.Modify(coll, options, spec, request, earlier)
		if coll.IsTimeSeries() && options.TimeSeries.Span != coll.Options.TimeSeries.Span {
			tx.AnnounceSeries(storage.Modified, tx.Collection(ns))
		}
		return nil
	}, ns)
}

// describeModification returns the operationDescription and the stateBeforeChange
// of a collMod's event. The index that it changes may be nil.
func (c *call) describeModification(
	coll *storage.Collection, ix *index.Spec, change *indexChange,
) (request, earlier rawbson.Doc) {
	var asked, was rawbson.Builder
	asked.Elements(pick(c.Body, modifiedOptions()...))
	was.StartDoc("collectionOptions")
	was.Value("uuid", coll.UUID)
	was.Elements(coll.Options.Doc())
	was.End()
	if changed := change.asked.Doc(); !changed.IsEmpty() {
		asked.StartDoc("index")
		asked.String("name", ix.Name)
		asked.Elements(changed)
		asked.End()
		was.Document("indexOptions", change.was.Doc())
	}
	return asked.Doc(), was.Doc()
}
