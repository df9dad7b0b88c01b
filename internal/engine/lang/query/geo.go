package query

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/geo"
)

// A Spatial is the compiled operand of an OpGeo or an OpNear.
type Spatial struct {
	Predicate *geo.Predicate // of an OpGeo
	Near      *geo.Near      // of an OpNear
	// Staged marks the OpNear of a $geoNear stage. Its Path is "" if the collection's one geospatial index decides.
	Staged bool
}

func isNear(name []byte) bool {
	return string(name) == "$near" || string(name) == "$nearSphere" || string(name) == "$geoNear"
}

func isGeoPredicate(name []byte) bool {
	return string(name) == "$geoWithin" || string(name) == "$within" || string(name) == "$geoIntersects"
}

func isGeo(name []byte) bool { return isNear(name) || isGeoPredicate(name) }

// geo parses {path: spec}, where spec has the named geospatial operator. That takes the whole of spec.
func (p *parser) geo(dst []Condition, path string, spec rawbson.Doc, name []byte) ([]Condition, error) {
	if isGeoPredicate(name) {
		predicate, err := geo.ParsePredicate(spec, p.scope.Checker())
		return append(dst, Condition{
			Op: OpGeo, kind: kindGeo, Path: path, Value: rawbson.Document(spec),
			Spatial: &Spatial{Predicate: predicate}, test: predicate.Match,
		}), err
	}
	switch {
	case !isNear(spec.First().Name):
		return nil, badValue("near must be first in: %s", spec)
	case !p.allowsNear:
		return nil, NearNotAllowed()
	}
	near, err := geo.ParseNear(spec)
	p.nears++
	OfferNear(p.scope)
	return append(dst, nearCondition(path, &Spatial{Near: near})), err
}

// NearNotAllowed returns the error for a $near in a filter that cannot order documents.
func NearNotAllowed() error {
	return mongoerr.New(mongoerr.NearNotAllowed, "$geoNear, $near, and $nearSphere are not allowed in this "+
		"context, as they sort. Use $geoWithin to filter, or the $geoNear stage to start a pipeline")
}

// OfferNear lets what is compiled from now on read the metadata of a nearest-first search.
func OfferNear(scope *expr.Scope) {
	scope.OfferMeta(expr.GeoNearDistance)
	scope.OfferMeta(expr.GeoNearPoint)
}

func nearCondition(path string, s *Spatial) Condition {
	inRange := func(doc rawbson.Value) (bool, error) {
		location, distance := s.Near.Closest(doc.Doc(), path)
		return !location.Missing() && distance >= s.Near.Min && distance <= s.Near.Max, nil
	}
	return Condition{Op: OpNear, kind: kindDocument, Path: path, Spatial: s, test: inRange}
}

// checkNears returns an error unless the one $near, if there is any, is among the conditions that must all hold.
func (p *parser) checkNears(conditions []Condition) error {
	switch {
	case p.nears > 1:
		return badValue("Too many geoNear expressions")
	case p.nears == 1 && !slices.ContainsFunc(conditions, Condition.IsNear):
		return badValue("geo $near must be top-level expr")
	}
	return nil
}

// IsNear reports whether c is an OpNear.
func (c Condition) IsNear() bool { return c.Op == OpNear }

// HasNear reports whether f, which may be nil, orders the documents by their distance.
func (f *Filter) HasNear() bool {
	return f != nil && (f.root.IsNear() || slices.ContainsFunc(f.root.Children, Condition.IsNear))
}

// WithNear returns the filter of a $geoNear stage whose query is f. Only a plan can apply it.
func (f *Filter) WithNear(path string, near *geo.Near) *Filter {
	conditions := []Condition{f.root}
	if f.root.kind == kindAll {
		conditions = slices.Clone(f.root.Children)
	}
	with := *f
	with.root = allOf(append(conditions, nearCondition(path, &Spatial{Near: near, Staged: true})))
	return &with
}
