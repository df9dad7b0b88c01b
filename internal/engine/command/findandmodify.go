package command

import (
	"bytes"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/project"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A findModify is a parsed findAndModify.
type findModify struct {
	modification
	remove, wantNew bool
	projection      project.Transform // may be nil
}

func (a *args) findModifySelection() selection {
	s := a.selection("query")
	s.sort, s.Limit = a.doc("sort"), 1
	return s
}

func (c *call) parseFindModify() (*findModify, error) {
	f := &findModify{remove: c.flag("remove"), wantNew: c.flag("new")}
	f.selection = c.findModifySelection()
	if c.has("update") {
		f.modification = c.modification(f.selection, "update")
	}
	f.upsert, f.keepEmptyTimestamps = c.flag("upsert"), c.boolean("bypassEmptyTsReplacement")
	switch {
	case !f.remove && !c.has("update"):
		c.fail(mongoerr.FailedToParse, "Either an update or remove=true must be specified")
	case f.remove && (c.has("update") || c.has("arrayFilters")):
		c.fail(mongoerr.FailedToParse, "Cannot specify both an 'update' and 'remove'=true")
	case f.remove && f.upsert:
		c.fail(mongoerr.FailedToParse, "Cannot specify both 'upsert'=true and 'remove'=true")
	case f.remove && f.wantNew:
		c.fail(mongoerr.FailedToParse,
			"Cannot specify both 'new'=true and 'remove'=true; 'remove' always returns the deleted document")
	}
	fields := c.doc("fields")
	scope, err := c.collatedScope(f.collation.or(c.defaultCollation(c.namespace())))
	switch {
	case err != nil:
	case f.remove:
		err = f.selection.compile(scope)
	default:
		err = f.compile(c, scope)
	}
	if err != nil {
		return nil, err
	}
	if f.wantNew && hasPositional(fields) {
		return nil, mongoerr.New(mongoerr.BadValue, "cannot use a positional projection and return the new document")
	}
	f.projection, err = compileProjection(fields, &f.selection, scope)
	return f, err
}

func hasPositional(projection rawbson.Doc) bool {
	for name := range projection.All() {
		if bytes.HasSuffix(name, []byte(".$")) {
			return true
		}
	}
	return false
}

func findAndModify(c *call) error {
	ns := c.writableNamespace()
	f, err := c.parseFindModify()
	if err != nil {
		return err
	}
	return c.writing(ns, func(tx *storage.Tx) error {
		if result, done, err := c.earlierResult(0); done {
			c.reply.Elements(result)
			return err
		}
		var old, doc rawbson.Doc
		err := retrying(tx, func() (err error) {
			old, doc, err = f.run(tx, ns)
			return err
		})
		if err != nil {
			return err
		}
		if !c.isRetryable() {
			return f.answer(&c.reply, old, doc)
		}
		var result rawbson.Builder
		if err := f.answer(&result, old, doc); err != nil {
			return err
		}
		answer := result.Doc()
		c.addReceipt(tx, 0, answer)
		c.reply.Elements(answer)
		return nil
	})
}

// run returns the document as it was and as it is afterwards, each nil if there is none.
func (f *findModify) run(tx *storage.Tx, ns storage.Namespace) (old, doc rawbson.Doc, err error) {
	if !f.remove {
		if err := f.checkSeries(tx.Collection(ns)); err != nil {
			return nil, nil, err
		}
	}
	err = f.change(tx, ns, func(coll *storage.Collection, found rawbson.Doc) (err error) {
		found = found.Clone()
		old = coll.Visible(found)
		if f.remove {
			return executing("findAndModify", tx.Delete(coll, found))
		}
		doc, err = f.apply(tx, coll, found)
		if doc == nil {
			doc = old
		}
		return executing("findAndModify", err)
	})
	if err == nil && old == nil && f.upsert {
		doc, err = f.insert(tx, ns)
		err = executing("findAndModify", err)
	}
	return old, doc, err
}

func (f *findModify) answer(b *rawbson.Builder, old, doc rawbson.Doc) (err error) {
	b.StartDoc("lastErrorObject")
	if old == nil && doc == nil {
		b.Int32("n", 0)
	} else {
		b.Int32("n", 1)
	}
	if !f.remove {
		b.Bool("updatedExisting", old != nil)
	}
	if old == nil && doc != nil {
		b.Value("upserted", doc.First().Value)
	}
	b.End()
	if !f.wantNew {
		doc = old
	}
	if doc == nil {
		b.Value("value", rawbson.Null())
		return nil
	}
	if f.projection != nil {
		doc, err = f.projection.Apply(doc)
	}
	if len(doc) > rawbson.MaxSize {
		return tooLarge("a result", doc)
	}
	b.Document("value", doc)
	return err
}
