package links

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

const maxSchemaDepth = 6 // each level doubles a schema, since it may be an array

// Schema returns the $jsonSchema of a document whose values in the place, also in arrays, fit a schema.
// It returns nil if that schema is nil, or if the place lies too deep.
func (p Place) Schema(schema bson.D) bson.D {
	segments := Segments(p.Path)
	switch {
	case schema == nil || len(segments) > maxSchemaDepth:
		return nil
	case p.Path == "":
		return schema
	}
	if p.Sibling == "" || p.Sibling == RefSibling || p.Sibling == PrefixSibling {
		return under(segments, schema)
	}
	// A sibling lies beside the value, or else beside the document that holds it.
	last := len(segments) - 1
	field := under(segments[last:], schema)
	if p.Kind == "" {
		field = doc("anyOf", bson.A{hasField(p.Sibling), field})
	} else {
		field = doc("anyOf", bson.A{doc("not", hasKind(p)), field})
	}
	if last == 0 {
		return field
	}
	outer := doc("anyOf", bson.A{hasField(p.Sibling), under(segments[last-1:last], field)})
	if p.Kind != "" {
		unlabelled := doc("anyOf", bson.A{hasField(p.Sibling), under(segments[last:], schema)})
		labelledOutside := doc("anyOf", bson.A{doc("not", hasKind(p)), under(segments[last-1:last], unlabelled)})
		outer = doc("allOf", bson.A{under(segments[last-1:last], field), labelledOutside})
	}
	return under(segments[:last-1], outer)
}

// under returns the schema of a document whose values at a path, also in arrays, fit a schema.
func under(path []Segment, schema bson.D) bson.D {
	for _, segment := range slices.Backward(path) {
		schema = append(slices.Clip(schema), bson.E{Key: "items", Value: schema})
		if segment.IsKey {
			schema = doc("additionalProperties", schema)
		} else {
			schema = Property(segment.Name, schema)
		}
	}
	return schema
}

func hasField(name string) bson.D { return doc("required", bson.A{name}) }

// hasKind returns the schema of a document whose sibling holds a place's kind.
func hasKind(p Place) bson.D {
	kinds := bson.A{p.Kind}
	if code, err := strconv.Atoi(p.Kind); err == nil {
		kinds = append(kinds, code)
	}
	return append(Property(p.Sibling, doc("enum", kinds)), hasField(p.Sibling)...)
}

// Property returns the schema of a document whose field, if it is there, fits a schema.
func Property(name string, schema bson.D) bson.D {
	if strings.ContainsAny(name, ".$") || name == "" { // The keyword properties would take it for a path.
		return doc("patternProperties", doc("^"+regexp.QuoteMeta(name)+"$", schema))
	}
	return doc("properties", doc(name, schema))
}

func doc(name string, value any) bson.D { return bson.D{{Key: name, Value: value}} }
