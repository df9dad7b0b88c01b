package index

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/bsonx/sortkey"
	"github.com/dozen/dozen/internal/engine/lang/geo"
)

// A Geo is the [Kind] of a 2dsphere or a 2d index.
//
// A key has a part for each field, and a document has a key for each combination of its parts. The part of a
// geospatial field is the key of a cell of the grid, written as a timestamp since that is the BSON type of an
// unsigned 64-bit number: see [CellValue]. It is null if another such field has the geometry. A field that holds
// anything but one point is marked as multikey, so until then a search need look for no cell but the smallest.
type Geo struct {
	Grid geo.Grid

	dense bool // a document without a geometry has keys too, as in version 1 of 2dsphere
}

const sphereVersion = "2dsphereIndexVersion"

// CellValue returns the value that stands for a cell in a key.
func CellValue(key uint64) rawbson.Value { return rawbson.Timestamp(uint32(key>>32), uint32(key)) }

// AppendCell appends the part of a key that is made from [CellValue].
func AppendCell(dst []byte, key uint64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, byte(sortkey.ClassTimestamp)), key)
}

// CellOfPart is the inverse of [AppendCell]. It reports false for null.
func CellOfPart(part []byte) (key uint64, ok bool) {
	if sortkey.Class(part[0]) != sortkey.ClassTimestamp {
		return 0, false
	}
	return binary.BigEndian.Uint64(part[1:]), true
}

// IsPlane reports whether the index is a 2d one.
func (g *Geo) IsPlane() bool {
	_, flat := g.Grid.(geo.Plane)
	return flat
}

// numberOption returns an option that has been checked to be a number, if it is given.
func numberOption(options rawbson.Doc, name string, otherwise float64) float64 {
	if n, given := options.Get(name).AsFloat64(); given {
		return n
	}
	return otherwise
}

func (s *Spec) parse2dsphere(options rawbson.Doc) (listed rawbson.Doc, err error) {
	// Version 3 is that of MongoDB 7.0, which every later one restores too.
	version := numberOption(options, sphereVersion, 3)
	coarsest := numberOption(options, "coarsestIndexedLevel", 2)
	finest := numberOption(options, "finestIndexedLevel", 16)
	switch {
	case version < 1 || version > 4:
		return nil, mongoerr.New(mongoerr.CannotCreateIndex,
			"unsupported geo index version { %s: %g }, only versions: [1,2,3,4] are supported", sphereVersion, version)
	case !(coarsest >= 0):
		return nil, mongoerr.New(mongoerr.CoarsestLevelNegative, "coarsestIndexedLevel must be >= 0")
	case !(finest <= 30):
		return nil, mongoerr.New(mongoerr.FinestLevelTooLarge, "finestIndexedLevel must be <= 30")
	case finest < coarsest:
		return nil, mongoerr.New(mongoerr.LevelsOutOfOrder, "finestIndexedLevel must be >= coarsestIndexedLevel")
	}
	s.Kind = &Geo{Grid: geo.Sphere{Finest: int(finest), SimpleOnly: version == 1}, dense: version == 1}
	return withDefaults(options, rawbson.Field(sphereVersion, rawbson.Int32(int32(version)))), nil
}

func (s *Spec) parse2d(options rawbson.Doc) (listed rawbson.Doc, err error) {
	bits := numberOption(options, "bits", 26)
	grid := geo.Plane{Min: numberOption(options, "min", -180), Max: numberOption(options, "max", 180)}
	switch width := grid.Max - grid.Min; {
	case s.Fields[0].Plugin == "":
		return nil, mongoerr.New(mongoerr.Field2dNotFirst, "2d has to be first in index")
	case slices.ContainsFunc(s.Fields[1:], func(f Field) bool { return f.Plugin != "" }):
		return nil, mongoerr.New(mongoerr.Two2dFields, "can't have 2 geo fields")
	case s.Collation != nil:
		return nil, mongoerr.New(mongoerr.CannotCreateIndex, "Index type '2d' does not support collation")
	case !(bits >= 1 && bits <= 32):
		return nil, mongoerr.New(mongoerr.InvalidOptions,
			"bits for hash must be > 0 and <= 32, but %g bits were specified", bits)
	case !(width > 0) || math.IsInf(width, 0) || math.IsInf((1<<32)/width, 0):
		return nil, mongoerr.New(mongoerr.InvalidOptions,
			"region for hash must be valid and have positive area, but [%g, %g] was specified", grid.Min, grid.Max)
	}
	grid.Bits = int(bits)
	s.Kind, s.inherits = &Geo{Grid: grid}, false
	return options, nil
}

// same is true whatever the options, since mongod allows one geospatial index for each key pattern.
func (g *Geo) same(other Kind) bool {
	_, isGeo := other.(*Geo)
	return isGeo
}

// SameGrid is false for two 2d indexes that differ in bits, min or max.
func (s *Spec) SameGrid(other *Spec) bool {
	a, isGeo := s.Kind.(*Geo)
	b, otherIsGeo := other.Kind.(*Geo)
	return !isGeo || !otherIsGeo || !a.IsPlane() || a.Grid == b.Grid
}

// values is [Spec.Values] for a geospatial index.
func (g *Geo) values(s *Spec, doc rawbson.Doc, key []byte) rawbson.Doc {
	var b rawbson.Builder
	for i, f := range s.Fields {
		size := sortkey.Len(key, f.Descending)
		if size < 0 {
			break
		}
		v := rawbson.Null()
		if cell, ok := CellOfPart(key); ok && f.Plugin != "" {
			v = g.Grid.Show(cell)
		} else if f.Plugin == "" && g.IsPlane() {
			v = wholeValue(doc, f)
		} else if f.Plugin == "" {
			v = s.only(i).Values(doc, key[:size]).First().Value
		}
		b.Value(f.Path, v)
		key = key[size:]
	}
	return b.Doc()
}

// only returns an ordinary index on one of the fields of s.
func (s *Spec) only(field int) *Spec {
	return &Spec{Name: s.Name, Fields: s.Fields[field : field+1], Collation: s.Collation}
}

// checkGeoOptions checks the geospatial options, which any index may be given. It returns the options as they are
// listed: without those that do not apply to the plugin, and with numbers of the types that mongod keeps.
func checkGeoOptions(options rawbson.Doc, plugin string) (listed rawbson.Doc, err error) {
	var b rawbson.Builder
	for name, v := range options.All() {
		n, numeric := v.AsFloat64()
		owner, kept := "", rawbson.Int32(int32(max(math.MinInt32, min(n, math.MaxInt32))))
		switch string(name) {
		case sphereVersion, "coarsestIndexedLevel", "finestIndexedLevel":
			owner = "2dsphere"
		case "bits":
			owner = "2d"
		case "min", "max":
			owner, kept = "2d", rawbson.Double(n)
		case "bucketSize":
			owner, kept = plugin, rawbson.Double(n)
		default:
			b.Element(name, v)
			continue
		}
		switch {
		case !numeric:
			return nil, wrongType(string(name), "a number", v)
		case owner != plugin:
		case string(name) == sphereVersion && n != math.Trunc(n):
			return nil, mongoerr.New(mongoerr.BadValue, "%s must be a whole number", sphereVersion)
		default:
			b.Element(name, kept)
		}
	}
	return b.Doc(), nil
}
