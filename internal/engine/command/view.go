package command

import (
	"cmp"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/collopt"
	"github.com/dozen/dozen/internal/engine/lang/aggregate"
	"github.com/dozen/dozen/internal/engine/storage"
	"github.com/dozen/dozen/internal/engine/view"
)

// alteringView is [call.altering] for a command that makes, changes or drops a view.
func (c *call) alteringView(ns storage.Namespace, f func(*storage.Tx) error) error {
	return c.altering(f, ns, storage.ViewsOf(ns.DB))
}

func (c *call) createView(ns storage.Namespace, options collopt.Options) error {
	switch {
	case c.txn != nil:
		c.keep(notInTransaction("Cannot create a view in a multi-document transaction."))
	case strings.HasPrefix(ns.Collection, "system."):
		c.keep(invalidNamespace("View name cannot start with 'system.', which is reserved for system namespaces"))
	}
	return c.alteringView(ns, func(tx *storage.Tx) error {
		switch old := cmp.Or(tx.View(ns), tx.Collection(ns)); {
		case old == nil:
			return c.putView(tx, ns, options)
		case old.Options.Satisfy(options):
			return nil
		}
		return otherOptions(ns)
	})
}

func (c *call) modifyView(ns storage.Namespace) error {
	return c.alteringView(ns, func(tx *storage.Tx) error {
		old := tx.View(ns)
		if old == nil {
			return errNoNamespace(ns)
		}
		options, err := old.Options.Modify(c.Body)
		if err != nil {
			return err
		}
		return c.putView(tx, ns, options)
	})
}

func (c *call) dropView(ns storage.Namespace) error {
	return c.alteringView(ns, func(tx *storage.Tx) error {
		old := tx.View(ns)
		if old == nil {
			return nil
		}
		c.reply.String("ns", ns.String())
		return tx.DropView(old)
	})
}

// putView stores a view, if it is valid by itself and among the others of its database.
func (c *call) putView(tx *storage.Tx, ns storage.Namespace, options collopt.Options) error {
	source := storage.Namespace{DB: ns.DB, Collection: options.View.On}
	if err := cmp.Or(checkNamespace(source), checkLimits(options.Doc())); err != nil {
		return err
	}
	if err := c.checkViewPipeline(options); err != nil {
		return mongoerr.During("Invalid pipeline for view "+ns.String(), err)
	}
	all := map[string]*collopt.Options{}
	for _, other := range c.store.Views(ns.DB) {
		all[other.Namespace.Collection] = &other.Options
	}
	all[ns.Collection] = &options
	if err := view.Check(all); err != nil {
		return err
	}
	return tx.PutView(ns, options)
}

func (c *call) checkViewPipeline(options collopt.Options) error {
	for _, stage := range options.View.Pipeline.All() {
		switch name := string(stage.Doc().First().Name); name {
		case "$out", "$merge", "$changeStream":
			return mongoerr.New(mongoerr.OptionNotSupportedOnView, "%s cannot be used in a view definition", name)
		case "$documents", "$currentOp", "$listLocalSessions":
			return invalidNamespace("%s can only be run with {aggregate: 1}", name)
		}
	}
	if err := c.checkStablePipeline(options.View.Pipeline); err != nil {
		return err
	}
	scope := c.newScope().Collated(options.Collation)
	_, err := aggregate.Compile(options.View.Pipeline, aggregate.Options{Scope: scope})
	return err
}

func describeView(v *storage.Collection) rawbson.Doc {
	var b rawbson.Builder
	b.String("name", v.Namespace.Collection)
	b.String("type", "view")
	b.Document("options", v.Options.Doc())
	b.Document("info", rawbson.Field("readOnly", rawbson.Bool(true)))
	return b.Doc()
}
