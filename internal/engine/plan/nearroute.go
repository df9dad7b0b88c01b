package plan

import (
	"cmp"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/index"
	"github.com/dozen/dozen/internal/engine/lang/geo"
	"github.com/dozen/dozen/internal/engine/lang/query"
	"github.com/dozen/dozen/internal/engine/storage"
)

// A nearSource is the source of a $near.
type nearSource struct {
	near  *geo.Near
	path  string
	field int      // of the index
	grid  geo.Grid // nil for a search through the whole collection
	ruler geo.Ruler
}

// nearRoute returns the route for conditions of which one is the given OpNear.
func (p *Plan) nearRoute(near query.Condition, conditions []query.Condition) (route, error) {
	switch {
	case p.Filter.HasText():
		return nil, mongoerr.New(mongoerr.BadValue, "text and geoNear not allowed in same query")
	case p.collection.IsTimeSeries() && !near.Spatial.Staged:
		return nil, query.NearNotAllowed()
	}
	indexes, err := p.nearIndexes()
	if err == nil && near.Spatial.Staged && near.Path == "" {
		near.Path, err = p.onlyGeoPath()
	}
	if err != nil {
		return nil, err
	}
	var best *access
	for _, ix := range indexes {
		a, failure := p.nearAccess(ix, near, conditions)
		err = cmp.Or(err, failure)
		if a != nil && (best == nil || a.boundedFields() > best.boundedFields()) {
			best = a
		}
	}
	if best == nil && p.collection.IsTimeSeries() { // On mongod too, only a time series needs no index.
		best = &access{index: p.collection.Indexes[0], source: &nearSource{near: near.Spatial.Near, path: near.Path}}
	}
	if best == nil {
		return nil, cmp.Or(err, mongoerr.New(mongoerr.NoQueryExecutionPlans,
			"unable to find index for $geoNear query: '%s' needs a 2dsphere index, "+
				"or a 2d index to search around a legacy pair", near.Path))
	}
	return route{best}, nil
}

// boundedFields counts the fields of the index that have bounds.
func (a *access) boundedFields() int { return len(a.bounds) + len(a.later) }

// nearIndexes returns the indexes that the hint leaves to a nearest-first search.
func (p *Plan) nearIndexes() ([]*storage.Index, error) {
	switch {
	case p.Hint.Missing():
		return p.collection.Indexes, nil
	case p.hintsNatural():
		return nil, mongoerr.New(mongoerr.BadValue, "geoNear expression not allowed with a $natural hint or sort order")
	}
	ix, err := p.hintedIndex()
	return []*storage.Index{ix}, err
}

// onlyGeoPath returns the path of the collection's one 2d index or, if it has none, of its one 2dsphere index.
func (p *Plan) onlyGeoPath() (string, error) {
	if p.collection.IsTimeSeries() {
		return "", mongoerr.New(mongoerr.GeoNearNeedsKey,
			"Must specify 'key' option for $geoNear on a time-series collection")
	}
	for _, plugin := range []string{"2d", "2dsphere"} {
		var paths []string
		for _, ix := range p.collection.Indexes {
			i := slices.IndexFunc(ix.Fields, func(f index.Field) bool { return f.Plugin == plugin })
			if i >= 0 && !ix.Hidden {
				paths = append(paths, ix.Fields[i].Path)
			}
		}
		if len(paths) > 1 {
			return "", mongoerr.New(mongoerr.IndexNotFound, "There is more than one %s index on %s; "+
				"unsure which to use for $geoNear. Name the field with the 'key' option",
				plugin, p.collection.Namespace)
		}
		if len(paths) == 1 {
			return paths[0], nil
		}
	}
	return "", mongoerr.New(mongoerr.IndexNotFound, "$geoNear requires a 2d or 2dsphere index, but none were found")
}

// nearAccess returns the search through ix, or nil if ix cannot serve.
func (p *Plan) nearAccess(ix *storage.Index, near query.Condition, conditions []query.Condition) (*access, error) {
	kind, isGeo := ix.Kind.(*index.Geo)
	field := slices.IndexFunc(ix.Fields, func(f index.Field) bool { return f.Path == near.Path && f.Plugin != "" })
	if !isGeo || field < 0 || ix.Hidden {
		return nil, nil
	}
	ruler, err := kind.Grid.Ruler(near.Spatial.Near)
	if ruler == nil {
		return nil, err
	}
	a, complete := p.geoAccess(ix, kind, conditions, field)
	namesFirst := slices.ContainsFunc(conditions, func(c query.Condition) bool { return c.Path == ix.Fields[0].Path })
	if !complete || len(a.bounds) == 0 && !namesFirst {
		return nil, nil
	}
	// A document with several geometries may meet a predicate by one, and be nearest by another.
	if a.multikey(field) {
		a.cellTests = slices.DeleteFunc(a.cellTests, func(t cellTest) bool { return t.field == field })
	}
	a.source = &nearSource{near: near.Spatial.Near, path: near.Path, field: field, grid: kind.Grid, ruler: ruler}
	return a, nil
}

// checkMissing returns the error of a $geoNear stage on a collection that does not exist.
func checkMissing(conditions []query.Condition) error {
	if slices.ContainsFunc(conditions, func(c query.Condition) bool { return c.IsNear() && c.Spatial.Staged }) {
		return mongoerr.New(mongoerr.NamespaceNotFound, "$geoNear needs a collection to run, but it does not exist")
	}
	return nil
}

func (s *nearSource) open(p *Plan, a *access) entries {
	return &nearSearch{nearSource: s, plan: p, walker: newWalker(p.tx, a)}
}

func (s *nearSource) answers() query.Op { return query.OpNear }

func (s *nearSource) stages(e explainer, a *access) rawbson.Doc {
	name := "GEO_NEAR_2DSPHERE"
	if a.index.Fields[s.field].Plugin == "2d" {
		name = "GEO_NEAR_2D"
	}
	var b rawbson.Builder
	b.Document("keyPattern", a.index.Key)
	b.String("indexName", a.index.Name)
	scan := *a
	scan.source = nil
	fetch := e.stage("FETCH", e.matched, e.indexScan(&scan), e.count("docsExamined", e.docsExamined))
	return e.stage(name, e.matched, fetch, b.Doc())
}
