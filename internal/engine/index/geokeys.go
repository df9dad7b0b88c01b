package index

import (
	"cmp"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/interrupt"
	"github.com/dozen/dozen/internal/engine/lang/geo"
	"github.com/dozen/dozen/internal/engine/lang/query"
)

// A geoGenerator makes the keys of a geospatial index.
type geoGenerator struct {
	*Geo
	spec     *Spec
	ordinary []*Generator // for each ordinary field of a 2dsphere index, that of an index on it alone
	parts    []Keys       // of each field

	values []rawbson.Value
	cells  []uint64
	key    []byte
}

func (g *Geo) generator(s *Spec) (keyFunc, error) {
	n := len(s.Fields)
	gen := &geoGenerator{Geo: g, spec: s, ordinary: make([]*Generator, n), parts: make([]Keys, n)}
	for i, f := range s.Fields {
		if f.Plugin == "" && !g.IsPlane() {
			gen.ordinary[i] = &Generator{spec: s.only(i)}
		}
	}
	return gen.keys, nil
}

func (g *geoGenerator) keys(doc rawbson.Doc, into *Keys) error {
	located := g.dense
	for i, f := range g.spec.Fields {
		if f.Plugin == "" {
			continue
		}
		if err := g.cellParts(doc, f, &g.parts[i], into.check); err != nil {
			return mongoerr.During("Cannot index the field "+f.Path+" in index "+g.spec.Name, err)
		}
		located = located || len(g.cells) > 0
	}
	if !located {
		return nil
	}
	for i, f := range g.spec.Fields {
		var err error
		switch {
		case g.ordinary[i] != nil:
			err = g.ordinary[i].Keys(doc, &g.parts[i], nil)
		case f.Plugin == "":
			err = g.wholePart(doc, f, &g.parts[i])
		}
		if err != nil {
			return err
		}
		into.Multikey |= g.parts[i].Multikey << i
	}
	g.key = g.key[:0]
	return g.combine(0, into)
}

// cellParts puts the parts of a geospatial field in into, and leaves its cells in g.cells.
func (g *geoGenerator) cellParts(doc rawbson.Doc, f Field, into *Keys, check *interrupt.Checker) (err error) {
	into.Reset()
	g.values, g.cells = geo.AppendValues(g.values[:0], doc, f.Path), g.cells[:0]
	if len(g.values) == 1 && !g.dense && geo.IsBlank(g.values[0]) {
		g.values = g.values[:0]
	}
	for _, v := range g.values {
		var extended bool
		if g.cells, extended, err = g.Grid.AppendKeys(g.cells, v, check); err != nil {
			return err
		}
		if extended || len(g.values) > 1 {
			into.Multikey = 1
		}
	}
	if len(g.cells) == 0 {
		return into.add(g.spec.Name, sortkey.Append(g.key[:0], rawbson.Null()))
	}
	slices.Sort(g.cells)
	for _, cell := range slices.Compact(g.cells) {
		g.key = AppendCell(g.key[:0], cell)
		err = cmp.Or(err, into.add(g.spec.Name, g.key))
	}
	return err
}

// wholeValue returns what an ordinary field of a 2d index holds. As on mongod, several values make one array.
func wholeValue(doc rawbson.Doc, f Field) rawbson.Value {
	var values []rawbson.Value
	query.Values(doc, f.Path, func(v rawbson.Value) { values = append(values, v) })
	switch len(values) {
	case 0:
		return rawbson.Null()
	case 1:
		return values[0]
	}
	return rawbson.ArrayOf(values...)
}

// wholePart makes the one part of an ordinary field of a 2d index.
func (g *geoGenerator) wholePart(doc rawbson.Doc, f Field, into *Keys) error {
	into.Reset()
	if hasArrayOn(doc, f.parts) {
		into.Multikey = 1
	}
	g.key = sortkey.Append(g.key[:0], wholeValue(doc, f))
	if f.Descending {
		sortkey.Invert(g.key)
	}
	return into.add(g.spec.Name, g.key)
}

func hasArrayOn(doc rawbson.Doc, path []string) bool {
	v := doc.Get(path[0])
	if v.Type == rawbson.TypeDocument && len(path) > 1 {
		return hasArrayOn(v.Doc(), path[1:])
	}
	return v.Type == rawbson.TypeArray
}

// combine adds a key for each way to go on from g.key with a part of every field from the given one.
func (g *geoGenerator) combine(field int, into *Keys) error {
	if field == len(g.parts) {
		return into.add(g.spec.Name, g.key)
	}
	start := len(g.key)
	for _, part := range g.parts[field].sorted {
		g.key = append(g.key[:start], part...)
		if err := g.combine(field+1, into); err != nil {
			return err
		}
	}
	return nil
}
