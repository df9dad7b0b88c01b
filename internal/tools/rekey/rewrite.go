package rekey

import (
	"cmp"
	"context"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A Change says what happens to one collection.
type Change struct {
	Collection string `bson:"collection"`
	Documents  int64  `bson:"documents"` // those that change
	IDs        int64  `bson:"ids"`
	References int64  `bson:"references"`
}

// rewrite visits each document of a collection as it is and as the plan makes
// it, and refuses if any cannot be stored so. Planning and copying both use it.
func (d *database) rewrite(ctx context.Context, doing string, c catalog.Collection, r *rewriter,
	visit func(before, after rawbson.Doc) error,
) (err error) {
	defer func() { err = cmp.Or(err, r.keeper.close()) }()
	validator, err := d.newValidator(ctx, c, r)
	if err != nil {
		return err
	}
	err = d.scan(ctx, doing, c.Name, func(before rawbson.Doc) error {
		after, changed, err := r.document(before)
		if err == nil && changed {
			err = validator.add(ctx, before, after)
		}
		if err != nil {
			return err
		}
		return visit(before, after)
	})
	if err != nil {
		return err
	}
	return cmp.Or(validator.flush(ctx), r.keeper.checkUnique())
}

func changedDuringCopy(collection string) error {
	return refusef("%q changed during the copy, so it was not swapped; stop every writer, and try again", collection)
}

// A rewriter changes the documents of one collection.
type rewriter struct {
	Change
	request  Request
	ids      *table
	rekeys   bool            // this is the collection whose ids change
	fields   map[string]bool // by appendFieldKey
	topNames []string        // the top-level fields in which something may change
	keeper   keeper
	walker   links.Walker
	// rehearsal is set while planning, when writers may still be adding ids.
	rehearsal bool

	edits            []links.Edit
	values, key, out []byte
}

func newRewriter(collection string, plan *Plan, ids *table) *rewriter {
	r := &rewriter{
		Change: Change{Collection: collection}, request: plan.Request, ids: ids,
		rekeys: collection == plan.Collection, fields: map[string]bool{},
		keeper: keeper{Request: plan.Request, ids: ids}, walker: plan.newWalker(collection, ids),
	}
	for _, f := range plan.Fields {
		if f.Rewrite && f.Collection == collection {
			r.fields[string(appendFieldKey(nil, f.Form, []byte(f.Path)))] = true
			r.topNames = append(r.topNames, topName(f.Path))
		}
	}
	if r.rekeys {
		r.topNames = append(r.topNames, "_id")
	}
	return r
}

// keeps reports whether old ids go into a --keep-as field of this collection.
func (r *rewriter) keeps() bool { return r.rekeys && r.request.KeepAs != "" && r.ids.changes }

// idOffset is where the value of _id starts in a document that passes idOf:
// after the length, a type tag and the name.
const idOffset = 4 + 1 + len("_id\x00")

// document returns doc rewritten, which is valid until the next call.
func (r *rewriter) document(doc rawbson.Doc) (after rawbson.Doc, changed bool, err error) {
	r.edits, r.values = r.edits[:0], r.values[:0]
	id, err := idOf(doc, r.Collection)
	if err != nil {
		return nil, false, err
	}
	rekeyed := false
	if r.rekeys {
		p, exact := r.ids.find(id)
		if !exact && !r.rehearsal {
			return nil, false, cmp.Or(r.ids.err, changedDuringCopy(r.Collection))
		}
		if rekeyed = exact && !id.Identical(p.new()); rekeyed {
			r.edit(idOffset, p.new())
			r.IDs++
		}
	}
	if len(r.fields) > 0 {
		r.walker.Walk(doc, r.site)
	}
	after, changed = doc, len(r.edits) > 0
	if changed {
		r.Documents++
		r.out, _ = links.Splice(r.out[:0], doc, r.edits)
		after = r.out
	}
	if r.keeps() {
		if after, err = r.keeper.keep(after, id, rekeyed); err != nil {
			return nil, false, err
		}
	}
	return after, changed, cmp.Or(r.ids.err, r.checkStorable(after, id))
}

func (r *rewriter) site(site *links.Site) {
	r.key = appendFieldKey(r.key[:0], forms[site.Form], site.Path)
	if !r.fields[string(r.key)] || !r.request.mayRefer(r.Collection, site) {
		return
	}
	if p, exact := r.ids.find(site.Value); p != nil && p.replaces(site.Value, exact) {
		r.edit(site.Offset, p.new())
		r.References++
	}
}

func (r *rewriter) edit(offset int, v rawbson.Value) {
	start := len(r.values)
	r.values = append(r.values, v.Data...)
	r.edits = append(r.edits, links.Edit{Offset: offset, Value: rawbson.Value{Type: v.Type, Data: r.values[start:]}})
}

// idOf returns a document's _id, and refuses if an insert would move or add it.
func idOf(doc rawbson.Doc, collection string) (rawbson.Value, error) {
	first := doc.First()
	if string(first.Name) != "_id" {
		return first.Value, refusef("a document of %q cannot be copied faithfully: its first field is not _id", collection)
	}
	return first.Value, nil
}

// checkStorable refuses a document that an insert would reject or alter.
func (r *rewriter) checkStorable(doc rawbson.Doc, oldID rawbson.Value) error {
	if len(doc) > rawbson.MaxSize {
		return refusef("a document of %q (_id %s) would grow to %d bytes, past the limit of 16 MiB",
			r.Collection, masked(oldID), len(doc))
	}
	it := doc.Iter()
	for it.Next(); it.Next(); {
		if it.Type == rawbson.TypeTimestamp && sortkey.Equal(it.Value, rawbson.Timestamp(0, 0)) {
			return refusef("a document of %q (_id %s) cannot be copied faithfully: an insert would replace the "+
				"Timestamp(0, 0) in %q with the current time; give it another value first", r.Collection, masked(oldID), it.Name)
		}
	}
	return nil
}
