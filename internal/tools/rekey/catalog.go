package rekey

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/rawbson"
)

// The parts of the names of a run's collections, which the package comment lists.
const (
	ownPrefix       = "_rekey."
	stateCollection = ownPrefix + "state"
	mappingPart     = ".map."
	shadowPart      = ".new."
	originalPart    = ".old."

	maxNamespace = 255
	nameOverhead = len(ownPrefix) + 2*tokenSize + len(shadowPart) + 2*tokenSize + len(".")
)

func isInternal(name string) bool {
	return strings.HasPrefix(name, ownPrefix) || strings.HasPrefix(name, "system.")
}

// A collection is an entry of listCollections.
type collection struct {
	name, kind string
	options    rawbson.Doc
}

// A catalog lists the collections of a database, by name.
type catalog []collection

func (d *database) catalog(ctx context.Context) (catalog, error) {
	var list catalog
	err := d.each(ctx, simple("listCollections"), func(doc rawbson.Doc) error {
		c := collection{name: doc.Get("name").Text(), kind: doc.Get("type").Text()}
		if options := doc.Get("options"); options.Type == rawbson.TypeDocument {
			c.options = options.Doc().Clone()
		}
		list = append(list, c)
		return nil
	})
	slices.SortFunc(list, func(a, b collection) int { return strings.Compare(a.name, b.name) })
	return list, err
}

func (c catalog) get(name string) (collection, bool) {
	i, ok := slices.BinarySearchFunc(c, name, func(a collection, name string) int { return strings.Compare(a.name, name) })
	if !ok {
		return collection{}, false
	}
	return c[i], true
}

func (c catalog) has(name string) bool {
	_, ok := c.get(name)
	return ok
}

// indexes returns the specifications of a collection's indexes, except that on _id.
func (d *database) indexes(ctx context.Context, name string) ([]rawbson.Doc, error) {
	var specs []rawbson.Doc
	err := d.each(ctx, command("listIndexes", name), func(spec rawbson.Doc) error {
		if indexName(spec) != "_id_" && !spec.Get("clustered").Truthy() {
			specs = append(specs, spec.Clone())
		}
		return nil
	})
	return specs, err
}

func indexName(spec rawbson.Doc) string { return spec.Get("name").Text() }

// replaceable returns a collection if a copy can take its place, and otherwise a refusal.
func (d *database) replaceable(ctx context.Context, cat catalog, r Request, name string) (collection, error) {
	c, ok := cat.get(name)
	if !ok {
		return c, refusef("there is no collection %q in database %q", name, d.name)
	}
	reason := c.obstacle()
	if len(d.name)+len(".")+nameOverhead+len(name) > maxNamespace {
		reason = "has too long a name to leave room for its copy's"
	}
	if reason == "" {
		sharded, err := d.isSharded(ctx, name)
		if err != nil || !sharded {
			return c, err
		}
		reason = "is sharded, and a copy would not be"
	}
	if name == r.Collection {
		return c, refusef("cannot rekey %q: it %s", name, reason)
	}
	return c, refusef("cannot rewrite the references in %q: it %s; %s", name, reason, leaveAdvice(name))
}

func leaveAdvice(collection string) string {
	return fmt.Sprintf("to go on without rewriting it, plan with --leave %q", collection)
}

func (c collection) obstacle() string {
	switch {
	case c.kind == "view":
		return "is a view, which holds no documents of its own"
	case c.kind == "timeseries" || !c.options.Get("timeseries").Missing():
		return "is a time-series collection, which cannot be renamed"
	case c.options.Get("capped").Truthy():
		return "is capped, so a copy could silently drop documents"
	case !c.options.Get("encryptedFields").Missing():
		return "uses queryable encryption, so its documents cannot be copied"
	case c.options.Get("expireAfterSeconds").IsNumber():
		return "is clustered and expires documents by their ids"
	}
	return ""
}

func (d *database) isSharded(ctx context.Context, name string) (bool, error) {
	hello, err := call(ctx, d.admin, simple("hello"))
	if err != nil || !hello.Get("msg").Identical(rawbson.String("isdbgrid")) {
		return false, err
	}
	stats, err := call(ctx, d.db, command("collStats", name))
	return stats.Get("sharded").Truthy(), err
}
