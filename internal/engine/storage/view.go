package storage

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/idrule"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/collopt"
)

// A view is an entry of the catalog whose options have viewOn, and whose table stays empty. The methods
// that find collections do not return it. As on mongod, it also has a document in the collection system.views:
//
//	{_id: "database.name", viewOn, pipeline, collation}
//
// A transaction that changes a view must have excluded the writers of both namespaces. So the
// views of a database change one at a time.

// ViewsOf returns the collection that lists the views of a database.
func ViewsOf(db string) Namespace { return Namespace{db, "system.views"} }

// IsView reports whether c, which may be nil, is a view.
func (c *Collection) IsView() bool { return c != nil && c.Options.View != nil }

func viewOrNil(c *Collection) *Collection {
	if c.IsView() {
		return c
	}
	return nil
}

func collectionOrNil(c *Collection) *Collection {
	if c.IsView() {
		return nil
	}
	return c
}

// View returns the view with the given name as it is now, or nil.
func (s *Store) View(ns Namespace) *Collection { return viewOrNil(s.visibleCatalog()[ns]) }

// View returns the view with the given name, or nil.
func (tx *Tx) View(ns Namespace) *Collection { return viewOrNil(tx.entry(ns)) }

// Views returns the views of a database as they are now, in order of name.
func (s *Store) Views(db string) (views []*Collection) {
	for ns, c := range s.visibleCatalog() {
		if ns.DB == db && c.IsView() {
			views = append(views, c)
		}
	}
	slices.SortFunc(views, func(a, b *Collection) int { return a.Namespace.compare(b.Namespace) })
	return views
}

// RefuseView returns an error if ns names a view, for a command that needs a collection.
func (tx *Tx) RefuseView(ns Namespace) error {
	if tx.View(ns) != nil {
		return ErrIsView(ns)
	}
	return nil
}

// ErrIsView returns the error of [Tx.RefuseView].
func ErrIsView(ns Namespace) error {
	return mongoerr.New(mongoerr.CommandNotSupportedOnView, "Namespace %s is a view, not a collection", ns)
}

// PutView makes a view, or gives new options to the one that has the name. No collection may have it.
func (tx *Tx) PutView(ns Namespace, options collopt.Options) (err error) {
	list := tx.Collection(ViewsOf(ns.DB))
	if list == nil {
		if list, err = tx.Create(ViewsOf(ns.DB), collopt.Options{}); err != nil {
			return err
		}
	}
	if err := tx.Refresh(); err != nil {
		return err
	}
	if old := tx.View(ns); old != nil {
		tx.Modify(old, options, nil, options.Doc(), nil)
		return tx.Update(list, listing(ns, old.Options), listing(ns, options), nil)
	}
	if _, err := tx.Create(ns, options); err != nil {
		return err
	}
	return tx.Insert(list, listing(ns, options))
}

// DropView removes a view.
func (tx *Tx) DropView(view *Collection) error {
	tx.Drop(view)
	if err := tx.Refresh(); err != nil {
		return err
	}
	return tx.Delete(tx.Collection(ViewsOf(view.Namespace.DB)), listing(view.Namespace, view.Options))
}

// dropListed removes all the views of a database, if c is the collection that lists them.
func (tx *Tx) dropListed(c *Collection) {
	if c.Namespace != ViewsOf(c.Namespace.DB) {
		return
	}
	for _, view := range tx.store.Views(c.Namespace.DB) {
		tx.remove(view) // As on mongod, they have no events of their own.
	}
}

func listing(ns Namespace, options collopt.Options) rawbson.Doc {
	var b rawbson.Builder
	b.String(idrule.Field, ns.String())
	b.Elements(options.Doc())
	return b.Doc()
}
