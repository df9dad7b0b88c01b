package guard

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/tools/lib/links"
)

const (
	maxParts     = 32 // the fields of a compound id that are looked at
	maxPartDepth = 3
	uuidSize     = 16
	anyNumber    = "number" // The numeric types are one: drivers choose among them freely, and they compare equal.
)

// A profile counts what some ids, or the values of one of their fields, look like. The zero value is ready.
type profile struct {
	count, nulls int64
	types        map[string]int64 // by their names in $jsonSchema; null is not among them
	opaque       int64            // the values that no other data equals by chance

	text      textProfile
	fractions bool
	binaries  int64
	uuids     map[byte]int64 // by subtype
	parts     map[string]*profile
}

// A shape is what a validator asks of one value.
type shape struct {
	name     string // such as "an ObjectId"
	bsonType string
	keywords bson.D // of $jsonSchema; they let null and arrays pass
	// uuidSubtype is set for binary UUIDs. No keyword tells those from other binary values.
	uuidSubtype byte
}

// add counts a value that lies so deep in a compound id.
func (p *profile) add(v rawbson.Value, depth int) {
	if p.types == nil {
		p.types, p.uuids, p.parts = map[string]int64{}, map[byte]int64{}, map[string]*profile{}
	}
	p.count++
	if links.Distinctive(v) && (!v.IsText() || bytes.IndexByte(v.TextBytes(), '@') < 0) {
		p.opaque++
	}
	switch {
	case v.Type == rawbson.TypeNull:
		p.nulls++
		return
	case v.IsNumber():
		f, _ := v.AsFloat64()
		p.fractions = p.fractions || !v.IsNaN() && f != math.Trunc(f)
		p.types[anyNumber]++
		return
	case v.Type == rawbson.TypeString:
		p.text.add(v)
	case v.Type == rawbson.TypeBinary:
		p.binaries++
		if subtype, _ := v.Binary(); v.IsUUID() || links.IsLegacyUUID(v) {
			p.uuids[subtype]++
		}
	case v.Type == rawbson.TypeDocument && depth < maxPartDepth:
		p.addParts(v.Doc(), depth)
	}
	p.types[v.Type.String()]++
}

func (p *profile) addParts(id rawbson.Doc, depth int) {
	for name, v := range id.All() {
		part := p.parts[string(name)]
		if part == nil && len(p.parts) < maxParts && !links.LooksLikeID(name) {
			part = new(profile)
			p.parts[string(name)] = part
		}
		if part != nil {
			part.add(v, depth+1)
		}
	}
}

// isOpaque reports whether a value that equals one of these can only have been copied from it.
func (p *profile) isOpaque() bool { return p.opaque*2 > p.count }

// shape returns the shape of the commonest type. There must be a value that is not null.
func (p *profile) shape() shape {
	commonest := slices.MaxFunc(slices.Sorted(maps.Keys(p.types)), func(a, b string) int {
		return cmp.Compare(p.types[a], p.types[b])
	})
	switch commonest {
	case rawbson.TypeObjectID.String():
		return shape{name: "an ObjectId", bsonType: commonest, keywords: noneOf(bson.ObjectID{})}
	case rawbson.TypeString.String():
		return p.text.shape()
	case rawbson.TypeBinary.String():
		return p.binaryShape()
	case rawbson.TypeDocument.String():
		return p.compoundShape()
	case anyNumber:
		if p.fractions {
			return shape{name: "a number", bsonType: anyNumber, keywords: doc("minimum", -math.MaxFloat64)} // not NaN
		}
		return shape{name: "a whole number", bsonType: anyNumber, keywords: doc("multipleOf", 1)}
	}
	return shape{name: "of type " + commonest, bsonType: commonest}
}

func noneOf(values ...any) bson.D { return doc("not", doc("enum", values)) }

func (p *profile) binaryShape() shape {
	s := shape{name: "binary data", bsonType: rawbson.TypeBinary.String()}
	s.keywords = noneOf(bson.Binary{Data: []byte{}}, filledUUID(bson.TypeBinaryGeneric, 0),
		filledUUID(bson.TypeBinaryUUIDOld, 0), filledUUID(bson.TypeBinaryUUID, 0))
	switch {
	case p.uuids[bson.TypeBinaryUUID]*2 > p.binaries:
		s.name, s.uuidSubtype = "a UUID", bson.TypeBinaryUUID
	case p.uuids[bson.TypeBinaryUUIDOld]*2 > p.binaries:
		s.name, s.uuidSubtype = "a legacy UUID", bson.TypeBinaryUUIDOld
	}
	return s
}

func filledUUID(subtype, fill byte) bson.Binary {
	return bson.Binary{Subtype: subtype, Data: bytes.Repeat([]byte{fill}, uuidSize)}
}

// compoundShape asks for the fields that every id has, and holds each field to its own shape.
func (p *profile) compoundShape() shape {
	s := shape{name: "a document with the usual fields", bsonType: rawbson.TypeDocument.String()}
	var required, schemas bson.A
	for _, name := range slices.Sorted(maps.Keys(p.parts)) {
		part := p.parts[name]
		if part.count == p.types[s.bsonType] {
			required = append(required, name)
		}
		if len(part.types) == 0 {
			continue
		}
		inner := part.shape()
		if part.text.placeholders > 0 {
			inner.keywords = nil // A part may well be "" or "none".
		}
		schema := inner.schema()
		if part.nulls > 0 {
			schema = inner.schema("null")
		}
		schemas = append(schemas, links.Property(name, schema))
	}
	if len(required) > 0 {
		s.keywords = append(s.keywords, bson.E{Key: "required", Value: required})
	}
	if len(schemas) > 0 {
		s.keywords = append(s.keywords, bson.E{Key: "allOf", Value: schemas})
	}
	return s
}

// schema returns the $jsonSchema of a value that has the shape, or is of one of some other types.
func (s shape) schema(otherTypes ...string) bson.D {
	if len(otherTypes) == 0 {
		return append(doc("bsonType", s.bsonType), s.keywords...)
	}
	return append(doc("bsonType", append([]string{s.bsonType}, otherTypes...)), s.keywords...)
}

// otherBinaries returns filters for the binary values at a path that are not UUIDs of the shape's subtype.
// Binary values sort by length, and then by subtype.
func (s shape) otherBinaries(path string) bson.A {
	return bson.A{
		doc(path, doc("$lt", filledUUID(s.uuidSubtype, 0))),
		doc(path, doc("$gt", filledUUID(s.uuidSubtype, math.MaxUint8))),
	}
}
