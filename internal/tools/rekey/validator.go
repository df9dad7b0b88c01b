package rekey

import (
	"context"
	"errors"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/dozen/dozen/internal/rawbson"
	"github.com/dozen/dozen/internal/tools/catalog"
)

// A validator asks the server, without writing, whether a collection's validator
// would refuse a rewritten document that it accepts today. Documents that it
// already refuses are copied as they are.
type validator struct {
	*database
	collection    string
	filter        rawbson.Doc // nil if nothing is enforced
	before, after batch
}

func (d *database) newValidator(c catalog.Collection) *validator {
	v := &validator{database: d, collection: c.Name}
	enforced := !c.Options.Get("validationLevel").Identical(rawbson.String("off")) &&
		!c.Options.Get("validationAction").Identical(rawbson.String("warn"))
	if hasValidator(c) && enforced {
		v.filter = c.Options.Get("validator").Doc()
	}
	return v
}

func hasValidator(c catalog.Collection) bool {
	filter := c.Options.Get("validator")
	return filter.Type == rawbson.TypeDocument && !filter.Doc().IsEmpty()
}

func (v *validator) add(ctx context.Context, before, after rawbson.Doc) error {
	if v.filter == nil {
		return nil
	}
	if !v.before.hasRoomFor(len(before)) || !v.after.hasRoomFor(len(after)) {
		if err := v.flush(ctx); err != nil {
			return err
		}
	}
	v.before.add(before)
	v.after.add(after)
	return nil
}

func (v *validator) flush(ctx context.Context) error {
	if v.after.count == 0 {
		return nil
	}
	before, after := v.before.take(), v.after.take()
	refusedAfter, err := v.refused(ctx, after)
	if err != nil || len(refusedAfter) == 0 {
		return err
	}
	refusedBefore, err := v.refused(ctx, before)
	if err != nil {
		return err
	}
	for name, doc := range after.Doc().All() {
		if refusedAfter[idBytes(doc.Doc())] {
			if old := before.Doc().Get(string(name)).Doc(); !refusedBefore[idBytes(old)] {
				return refusef("the validator of %q would refuse the new ids, as in the document with _id %s; "+
					"first make it accept both types, with collMod", v.collection, masked(old.First().Value))
			}
		}
	}
	return nil
}

func idBytes(doc rawbson.Doc) string {
	id := doc.First().Value
	return id.Type.String() + " " + string(id.Data)
}

// refused returns the idBytes of the documents in an array that fail the filter.
// The pipeline runs on the collection to get its collation, and reads one
// document only to replace it.
func (v *validator) refused(ctx context.Context, docs rawbson.Value) (map[string]bool, error) {
	field := func(name string, value rawbson.Value) rawbson.Value {
		return rawbson.Document(rawbson.Field(name, value))
	}
	cmd := command("aggregate", v.collection)
	cmd.Value("pipeline", rawbson.ArrayOf(
		field("$limit", rawbson.Int32(1)),
		field("$replaceWith", field("doc", field("$literal", docs))),
		field("$unwind", rawbson.String("$doc")),
		field("$replaceWith", rawbson.String("$doc")),
		field("$match", field("$nor", rawbson.ArrayOf(rawbson.Document(v.filter)))),
		field("$project", field("_id", rawbson.Int32(1))),
	))
	cmd.Document("cursor", nil)
	ids := map[string]bool{}
	err := v.each(ctx, cmd, func(doc rawbson.Doc) error {
		ids[idBytes(doc)] = true
		return nil
	})
	if server, ok := errors.AsType[mongo.CommandError](err); ok && server.Code != 0 {
		// The message may quote an id, as a failed $toInt does.
		return nil, refusef("the validator of %q fails on the rewritten documents, with error %d (%s); "+
			"first make it accept the new ids, with collMod", v.collection, server.Code, server.Name)
	}
	return ids, err
}
