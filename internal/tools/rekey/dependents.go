package rekey

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

// A Dependent is something that was written for the old values, and that a rekey carries over as it is.
type Dependent struct {
	Database   string `json:"database,omitempty"`
	Collection string `json:"collection"`
	Kind       string `json:"kind"` // view, validator, partial index, compound index or index
	Name       string `json:"name,omitempty"`
	Reason     string `json:"reason"`
}

// dependents finds what depends on the collections and fields that the plan changes, or may yet.
func (s *survey) dependents(ctx context.Context) ([]Dependent, error) {
	changing := map[namespace][]links.Place{}
	if s.ids.Changes() {
		changing[s.plan.target()] = []links.Place{{Path: "_id"}}
	}
	for _, f := range s.fields {
		if f.Changes > 0 && (f.Rewrite == nil || f.rewrites()) {
			changing[f.namespace()] = append(changing[f.namespace()], f.place())
		}
	}
	var found []Dependent
	for _, database := range slices.Sorted(maps.Keys(s.listing)) {
		for _, c := range s.listing[database] {
			ns := namespace{Database: database, Collection: c.Name}
			add := func(kind, name, reason string) {
				found = append(found, Dependent{database, c.Name, kind, name, reason})
			}
			if c.Type == "view" && s.viewReads(ns, changing, map[namespace]bool{}) {
				add("view", c.Name, "it reads a collection that changes, and its pipeline may expect the old ids")
			}
			if changing[ns] == nil {
				continue
			}
			if hasValidator(c) {
				add("validator", "", "it must accept the new ids")
			}
			specs, err := s.indexes(ctx, ns)
			if err != nil {
				return nil, err
			}
			for _, spec := range specs {
				if kind, name, reason := indexDependence(spec, changing[ns]); kind != "" {
					add(kind, name, reason)
				}
			}
		}
	}
	return found, nil
}

// viewReads reports whether a collection changes, or is a view that reads one that does.
func (s *survey) viewReads(ns namespace, changing map[namespace][]links.Place, seen map[namespace]bool) bool {
	view, _ := s.listing.get(ns)
	if changing[ns] != nil || view.Type != "view" || seen[ns] {
		return changing[ns] != nil
	}
	seen[ns] = true
	return anyElement(rawbson.Document(view.Options), func(name string, v rawbson.Value) bool {
		namesCollection := name == "viewOn" || name == "from" || name == "coll" || name == "$unionWith"
		return namesCollection && v.IsText() &&
			s.viewReads(namespace{Database: ns.Database, Collection: v.Text()}, changing, seen)
	})
}

// anyElement reports whether an element of v, at any depth, passes a test.
func anyElement(v rawbson.Value, test func(name string, v rawbson.Value) bool) bool {
	if v.Type != rawbson.TypeDocument && v.Type != rawbson.TypeArray {
		return false
	}
	for name, inner := range v.Doc().All() {
		if test(string(name), inner) || anyElement(inner, test) {
			return true
		}
	}
	return false
}

// indexDependence says how an index depends on the values in some places. The kind is "" if it does not.
func indexDependence(spec rawbson.Doc, places []links.Place) (kind, name, reason string) {
	key, filter := spec.Get("key"), spec.Get("partialFilterExpression")
	name = indexName(spec)
	namesMapKey := func(path string, _ rawbson.Value) bool {
		return !strings.HasSuffix(path, "$**") && slices.ContainsFunc(places, func(p links.Place) bool {
			return p.Form == links.MapKey && p.Path != "" && strings.HasPrefix(path, p.Path+".")
		})
	}
	switch {
	case anyElement(key, namesMapKey): // Its name most likely spells the key.
		return "index", links.Mask(name), "it is on one key of a map, and will cover nothing once that is rewritten"
	case mentions(filter, places):
		return "partial index", name, "its filter reads a field that changes, and must accept the new ids"
	case !mentions(key, places):
	case !filter.Missing():
		return "partial index", name, "it holds a field that changes"
	case key.Doc().Len() > 1:
		return "compound index", name, "it holds a field that changes, so its entries will sort differently"
	}
	return "", "", ""
}

// mentions reports whether a filter or an index key may read a top-level field that holds one of the places.
func mentions(filter rawbson.Value, places []links.Place) bool {
	return anyElement(filter, func(path string, _ rawbson.Value) bool {
		top, _, _ := strings.Cut(path, ".")
		return slices.ContainsFunc(places, func(p links.Place) bool { return mayLieIn(p, top) })
	})
}

// mayLieIn reports whether a place may lie in the top-level field of a name.
func mayLieIn(p links.Place, name string) bool {
	top := links.Segments(p.Path)[0]
	if top.IsKey || p.Path == "" {
		return name != "_id"
	}
	return top.Name == name
}
