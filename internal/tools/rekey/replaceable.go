package rekey

import (
	"context"
	"fmt"

	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/tools/lib/catalog"
)

// replaceable returns a collection if a copy can take its place, and otherwise a refusal.
func (s *server) replaceable(ctx context.Context, listed listing, r Request, ns namespace) (catalog.Collection, error) {
	database := s.database(ns.Database).Name()
	c, ok := listed.get(ns)
	if !ok {
		return c, refusef("there is no collection %q in database %q", ns.Collection, database)
	}
	reason := whyIrreplaceable(c)
	if len(database)+len(".")+nameOverhead+len(ns.Collection) > maxNamespace {
		reason = "has too long a name to leave room for its copy's"
	}
	if reason == "" {
		var err error
		if reason, err = s.whyBound(ctx, ns); reason == "" {
			return c, err
		}
	}
	if ns == r.target() {
		return c, refusef("cannot rekey %q: it %s", ns.Collection, reason)
	}
	return c, refusef("cannot rewrite the references in %q: it %s; "+
		"to go on without rewriting it, plan with --leave %[1]q", qualifiedName(ns), reason)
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

func isClustered(c catalog.Collection) bool { return !c.Options.Get("clusteredIndex").Missing() }

// collationOf returns the collation of a collection, and refuses one that it cannot reproduce.
func collationOf(c catalog.Collection) (*collation.Collation, error) {
	order, err := collation.Of(c.Options)
	if err != nil {
		return nil, refusef("cannot tell which values the collation of %q takes for equal: %w", c.Name, err)
	}
	return order, nil
}

// whyBound says what the server has bound to a collection and would not give to a copy, or returns "".
func (s *server) whyBound(ctx context.Context, ns namespace) (string, error) {
	searchIndexes, err := catalog.SearchIndexes(ctx, s.database(ns.Database), ns.Collection)
	if len(searchIndexes) > 0 {
		return fmt.Sprintf("has the Atlas Search index %q, which would stay with the original "+
			"(save its definition, drop it, and create it again afterwards)", searchIndexes[0].Name), nil
	}
	return "", err
}
