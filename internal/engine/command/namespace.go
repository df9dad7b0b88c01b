package command

import (
	"cmp"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/collopt"
	"github.com/dozen/dozen/internal/engine/storage"
)

const (
	maxDatabaseName = 63
	maxNamespace    = 255
)

func invalidNamespace(format string, values ...any) error {
	return mongoerr.New(mongoerr.InvalidNamespace, format, values...)
}

func checkDatabaseName(db string) error {
	if db == "" || len(db) > maxDatabaseName || strings.ContainsAny(db, "/\\. \"$\x00") && db != "$external" {
		return invalidNamespace("Invalid database name: '%s'", db)
	}
	return nil
}

func checkNamespace(ns storage.Namespace) error {
	switch name := ns.Collection; {
	case name == "":
		return invalidNamespace("Invalid namespace specified: %s", ns.DB)
	case name[0] == '.':
		return invalidNamespace("Collection names cannot start with '.': %s", name)
	case strings.ContainsAny(name, "$\x00"):
		return invalidNamespace("Invalid collection name: %s", name)
	}
	return checkDatabaseName(ns.DB)
}

// checkWritable refuses the names that MongoDB lets a client read but not write.
func checkWritable(ns storage.Namespace) error {
	switch name := ns.Collection; {
	case len(ns.DB)+1+len(name) > maxNamespace:
		return invalidNamespace("Fully qualified namespace is too long. Namespace: %s Max: %d", ns, maxNamespace)
	case strings.HasPrefix(name, "system.") && name != "system.js" && name != "system.users":
		return invalidNamespace("Invalid system namespace: %s", ns)
	}
	return checkNamespace(ns)
}

// namespace returns the collection that the command's first field names.
func (c *call) namespace() storage.Namespace {
	name := c.Body.First().Value
	if name.Type != rawbson.TypeString {
		c.keep(invalidNamespace("Collection name has invalid type %s", name.Type))
		return storage.Namespace{}
	}
	ns := storage.Namespace{DB: c.DB, Collection: name.Text()}
	c.keep(checkNamespace(ns))
	c.keep(c.refuseOplog(ns))
	return ns
}

func (c *call) writableNamespace() storage.Namespace {
	ns := c.namespace()
	c.keep(checkWritable(ns))
	return ns
}

// existing returns the collection, which the command cannot do without.
func existing(tx *storage.Tx, ns storage.Namespace) (*storage.Collection, error) {
	if coll := tx.Collection(ns); coll != nil {
		return coll, nil
	}
	return nil, cmp.Or(tx.RefuseView(ns), errNoNamespace(ns))
}

func errNoNamespace(ns storage.Namespace) error {
	return mongoerr.New(mongoerr.NamespaceNotFound, "ns does not exist: %s", ns)
}

// ensure returns the collection, creating it if need be.
func ensure(tx *storage.Tx, ns storage.Namespace) (*storage.Collection, error) {
	if coll := tx.Collection(ns); coll != nil {
		return coll, nil
	}
	return tx.Create(ns, collopt.Options{})
}
