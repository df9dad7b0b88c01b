package command

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/plan"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A selection is the part that all commands that look for documents share.
type selection struct {
	plan.Query
	filter, sort rawbson.Doc
	collation    collationOption
	view         *aggregation // takes the place of the query, on a view
}

// selection reads the filter in the named field, and the hint and collation.
func (a *args) selection(filter string) selection {
	return selection{Query: plan.Query{Hint: a.hint()}, filter: a.doc(filter), collation: a.collationOption()}
}

// IsLookup reports whether the plan is sure to read with one Get, whatever the collation of the collection.
func (s *selection) IsLookup() bool { return s.Query.IsLookup() && !s.collation.given }

// scopeIn returns the scope of a statement that runs on coll, which may be nil.
func (s *selection) scopeIn(coll *storage.Collection, command *expr.Scope) *expr.Scope {
	return command.Collated(s.collation.or(coll.Collation()))
}

func (s *selection) compile(scope *expr.Scope) (err error) {
	if s.collation.err != nil {
		return s.collation.err
	}
	s.Scope = scope
	s.Filter, err = query.CompileSearch(s.filter, scope)
	if err != nil || s.sort.IsEmpty() {
		return err
	}
	if !s.sort.Get("$natural").Missing() {
		natural := rawbson.Document(s.sort)
		if !s.Hint.Missing() && !sortkey.Equal(s.Hint, natural) {
			return mongoerr.New(mongoerr.BadValue, "a $natural sort allows no hint but the same $natural")
		}
		s.Hint = natural
		return nil
	}
	s.Sort, err = query.CompileSort(s.sort, scope)
	return err
}

// compile compiles a selection that is the command's only one. On a view it sets only s.view.
func (c *call) compile(s *selection) (*expr.Scope, error) {
	ns := c.namespace()
	if c.store.View(ns) != nil {
		var err error
		s.view, err = c.selectFromView(ns, s)
		return nil, err
	}
	scope, err := c.collatedScope(s.collation.or(c.defaultCollation(ns)))
	if err != nil {
		return nil, err
	}
	return scope, s.compile(scope)
}

// takesAll reports whether the collection's tally can stand for a count of the selection.
func (s *selection) takesAll() bool { return s.filter.IsEmpty() && s.Hint.Missing() && s.view == nil }

// Collation returns that under which the compiled selection compares strings.
func (s *selection) Collation() *collation.Collation {
	if s.view != nil {
		return s.view.collation
	}
	return s.Query.Collation()
}

// selected returns the selected documents, which are only to be read.
func (c *call) selected(tx *storage.Tx, ns storage.Namespace, s *selection) (rawbson.Stream, error) {
	if s.view != nil {
		return s.view.run(tx)
	}
	p, err := c.planRead(tx, ns, s.Query)
	if err != nil {
		return nil, err
	}
	return p.Run(), nil
}

// A changeFunc changes one stored document. If it returns storage.ErrStale, it has done nothing.
type changeFunc func(coll *storage.Collection, doc rawbson.Doc) error

// change calls f for every selected document, as it is when f changes it. It returns
// storage.ErrStale if the limit is 1 and another writer has taken the document out of the selection.
func (s *selection) change(tx *storage.Tx, ns storage.Namespace, f changeFunc) error {
	if !s.IsLookup() || tx.Collection(ns).IsTimeSeries() {
		tx.Pin()
	}
	coll := tx.Collection(ns)
	if coll == nil && tx.View(ns) != nil {
		return storage.ErrIsView(ns)
	}
	if err := tx.CheckWritable(coll); err != nil {
		return err
	}
	s.Stored = true
	p, err := plan.New(tx, coll, s.Query)
	if err != nil {
		return err
	}
	return rawbson.ForEach(p.Run(), func(doc rawbson.Doc) error {
		err := f(coll, doc)
		for errors.Is(err, storage.ErrStale) {
			doc, err = s.reread(tx, coll, doc)
			if doc == nil {
				break
			}
			err = f(coll, doc)
		}
		if err != nil || s.Limit == 1 {
			return err
		}
		return tx.FlushIfLarge()
	})
}

// reread returns the latest version of a selected document, if that is still selected.
func (s *selection) reread(tx *storage.Tx, coll *storage.Collection, old rawbson.Doc) (rawbson.Doc, error) {
	doc, err := tx.Latest(coll, old)
	selected := doc != nil && err == nil
	if selected {
		selected, err = s.Filter.Match(coll.Visible(doc))
	}
	if selected && s.Sort != nil {
		was, oldErr := s.Sort.AppendKey(nil, old)
		is, newErr := s.Sort.AppendKey(nil, doc)
		selected, err = bytes.Equal(was, is), cmp.Or(oldErr, newErr)
	}
	switch err := cmp.Or(err, tx.Checker().Check()); {
	case err != nil:
		return nil, err
	case selected:
		return doc, nil
	case s.Limit == 1 || s.IsLookup() && !coll.IsTimeSeries():
		return nil, storage.ErrStale
	}
	return nil, nil
}

func (c *call) countSelected(tx *storage.Tx, ns storage.Namespace, s *selection) (int64, error) {
	s.CountOnly = true
	docs, err := c.selected(tx, ns, s)
	if err != nil {
		return 0, err
	}
	return rawbson.Count(docs)
}
