package aggregate

import (
	"cmp"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/expr"
	"github.com/dozen/dozen/internal/engine/lang/geo"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

const geoNearStage = "$geoNear"

// A geoNear is $geoNear. It gives the scan its filter, and then copies the scan's metadata into each document.
type geoNear struct {
	near, min, max expr.Expr // the last two may be nil
	spherical      bool
	key            string
	query          *query.Filter

	multiplier                   float64
	distanceField, locationField []string // may be nil
	distance, location           expr.Expr
}

func compileGeoNear(spec rawbson.Value, o Options) (*geoNear, error) {
	if !spec.IsContainer() {
		return nil, mongoerr.New(mongoerr.ParameterNotObject, "invalid parameter: expected an object ($geoNear)")
	}
	if spec.Doc().Get("near").Missing() {
		return nil, mongoerr.New(mongoerr.GeoNearNeedsNear, "$geoNear requires a 'near' argument")
	}
	g := &geoNear{multiplier: 1}
	for name, v := range spec.Doc().All() {
		if err := g.setOption(string(name), v, o.Scope); err != nil {
			return nil, err
		}
	}
	var err error
	if g.query == nil {
		g.query, err = query.CompileFilter(nil, o.Scope)
	}
	query.OfferNear(o.Scope)
	if g.distanceField != nil && err == nil {
		g.distance, err = o.Scope.ReadMeta(expr.GeoNearDistance)
	}
	if g.locationField != nil && err == nil {
		g.location, err = o.Scope.ReadMeta(expr.GeoNearPoint)
	}
	return g, err
}

func (g *geoNear) setOption(name string, v rawbson.Value, scope *expr.Scope) (err error) {
	switch name {
	case "near":
		g.near, err = compileConstant(name, v, scope, mongoerr.GeoNearPointNotConstant)
	case "minDistance":
		g.min, err = compileConstant(name, v, scope, mongoerr.GeoNearMinimumNotConstant)
	case "maxDistance":
		g.max, err = compileConstant(name, v, scope, mongoerr.GeoNearMaximumNotConstant)
	case "distanceField":
		g.distanceField, err = outputPath(name, v, mongoerr.GeoNearDistanceFieldType)
	case "includeLocs":
		g.locationField, err = outputPath(name, v, mongoerr.GeoNearIncludeLocsType)
	case "distanceMultiplier":
		g.multiplier, err = nonNegative(name, v)
	case "spherical":
		g.spherical = v.Truthy()
	case "key":
		return g.setKey(v)
	case "query":
		if v.Type != rawbson.TypeDocument {
			return mongoerr.New(mongoerr.TypeMismatch, "query must be an object")
		}
		g.query, err = query.CompileFilter(v.Doc(), scope)
	case "uniqueDocs": // Each document comes once in any case.
	case "start":
		return mongoerr.New(mongoerr.GeoNearStart, "$geoNear no longer supports the 'start' argument.")
	case "num":
		return mongoerr.New(mongoerr.GeoNearNum, "$geoNear no longer supports 'num'. Use a $limit stage instead.")
	case "limit":
		return mongoerr.New(mongoerr.GeoNearLimit, "$geoNear no longer supports 'limit'. Use a $limit stage instead.")
	default:
		return mongoerr.New(mongoerr.BadValue, "Unknown argument to $geoNear: %s", name)
	}
	return err
}

// compileConstant compiles an option that may use variables, but no document.
func compileConstant(name string, v rawbson.Value, scope *expr.Scope, notConstant mongoerr.Code) (expr.Expr, error) {
	e, err := expr.Compile(v, scope)
	if err == nil && !expr.ReadsOnly(v, func(string) bool { return false }) {
		return nil, mongoerr.New(notConstant, "$geoNear requires a constant %s argument", name)
	}
	return e, err
}

func outputPath(name string, v rawbson.Value, notString mongoerr.Code) ([]string, error) {
	if v.Type != rawbson.TypeString {
		return nil, mongoerr.New(notString, "$geoNear requires that the '%s' option is a String", name)
	}
	return expr.SplitPath(v.Text())
}

func nonNegative(name string, v rawbson.Value) (float64, error) {
	n, numeric := v.AsFloat64()
	switch {
	case !numeric:
		return 0, mongoerr.New(mongoerr.TypeMismatch, "%s must be a number", name)
	case !(n >= 0):
		return 0, mongoerr.New(mongoerr.BadValue, "%s must be nonnegative", name)
	}
	return n, nil
}

func (g *geoNear) setKey(v rawbson.Value) error {
	if v.Type != rawbson.TypeString {
		return mongoerr.New(mongoerr.TypeMismatch,
			"$geoNear parameter 'key' must be of type string but found type: %s", v.Type)
	}
	g.key = v.Text()
	if g.key == "" {
		return mongoerr.New(mongoerr.BadValue, "$geoNear parameter 'key' cannot be the empty string")
	}
	return expr.CheckPath(g.key)
}

// checkGeoNear returns an error if a $geoNear follows any stage but a $match of everything.
func (p *Pipeline) checkGeoNear() error {
	atStart := p.source == nil
	for _, op := range p.operators {
		if is[*geoNear](op) && !atStart {
			return mongoerr.New(mongoerr.GeoNearNotFirst, "$geoNear is only valid as the first stage in a pipeline")
		}
		m, isMatch := op.(*match)
		atStart = atStart && isMatch && m.spec.IsEmpty()
	}
	return nil
}

// filter returns the filter of the scan. The variables must have their values by now.
func (g *geoNear) filter() (*query.Filter, error) {
	point, err := g.near.Eval(rawbson.Empty())
	if err != nil {
		return nil, err
	}
	if !point.IsContainer() {
		return nil, mongoerr.New(mongoerr.GeoNearPointType,
			"$geoNear requires near argument to be a GeoJSON object or a legacy point(array)")
	}
	near, err := geo.NewNear(point, g.spherical)
	if err != nil {
		return nil, err
	}
	err = cmp.Or(setLimit(&near.Min, "minDistance", g.min), setLimit(&near.Max, "maxDistance", g.max))
	return g.query.WithNear(g.key, near), err
}

func setLimit(limit *float64, name string, e expr.Expr) error {
	if e == nil {
		return nil
	}
	v, err := e.Eval(rawbson.Empty())
	if err == nil {
		*limit, err = nonNegative(name, v)
	}
	return err
}

func (g *geoNear) open(_ Database, in rawbson.Stream) rawbson.Stream {
	var measured, located rawbson.Builder
	return rawbson.MapStream(in, func(doc rawbson.Doc) (rawbson.Doc, error) {
		if g.distance != nil {
			distance, err := g.distance.Eval(doc)
			if err == nil {
				doc, err = withField(&measured, doc, g.distanceField, rawbson.Double(distance.Double()*g.multiplier))
			}
			if err != nil {
				return nil, err
			}
		}
		if g.location == nil {
			return doc, nil
		}
		location, err := g.location.Eval(doc)
		if err != nil {
			return nil, err
		}
		return withField(&located, doc, g.locationField, location)
	})
}
