package rekey

import (
	"context"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
)

// replaceable returns a collection if a copy can take its place, and otherwise a refusal.
func (d *database) replaceable(ctx context.Context, cat catalog.List, r Request, name string) (catalog.Collection, error) {
	c, ok := cat.Get(name)
	if !ok {
		return c, refusef("there is no collection %q in database %q", name, d.name)
	}
	reason := whyIrreplaceable(c)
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
	return c, refusef("cannot rewrite the references in %q: it %s; to go on without rewriting it, plan with --leave %[1]q", name, reason)
}

// whyIrreplaceable says what in its options keeps a copy from taking the place of c, or returns "".
func whyIrreplaceable(c catalog.Collection) string {
	switch {
	case c.Type == "view":
		return "is a view, which holds no documents of its own"
	case c.Type == "timeseries" || !c.Options.Get("timeseries").Missing():
		return "is a time-series collection, which cannot be renamed"
	case c.Options.Get("capped").Truthy():
		return "is capped, so a copy could silently drop documents"
	case !c.Options.Get("encryptedFields").Missing():
		return "uses queryable encryption, so its documents cannot be copied"
	case c.Options.Get("expireAfterSeconds").IsNumber():
		return "is clustered and expires documents by their ids"
	}
	return ""
}

func (d *database) isSharded(ctx context.Context, name string) (bool, error) {
	hello, err := call(ctx, d.admin, bareCommand("hello"))
	if err != nil || !hello.Get("msg").Identical(rawbson.String("isdbgrid")) {
		return false, err
	}
	stats, err := call(ctx, d.db, command("collStats", name))
	return stats.Get("sharded").Truthy(), err
}
