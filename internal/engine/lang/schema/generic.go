package schema

import (
	"slices"

	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/errinfo"
)

// These are the keywords for values of any type.

func (n *node) annotation(e rawbson.Element) check {
	n.text(e)
	return check{}
}

// typeKeyword compiles type or bsonType.
func (n *node) typeKeyword(e rawbson.Element) check {
	types := slices.Concat(n.types(e)...)
	if n.whole && !slices.Contains(types, rawbson.TypeDocument) {
		n.impossible = true
	}
	passes := func(v rawbson.Value) bool { return slices.Contains(types, v.Type) }
	return check{passes, func(r *errinfo.Report, v rawbson.Value) {
		because(e, errinfo.WrongType)(r, v)
		r.String("consideredType", v.Type.String())
	}}
}

// soleType returns a type for the one name that type or bsonType has, and otherwise TypeMissing.
func (n *node) soleType() rawbson.Type {
	var types [][]rawbson.Type
	for it := n.spec.Iter(); it.Next(); {
		if name := string(it.Name); name != "type" && name != "bsonType" {
			continue
		}
		if types != nil {
			n.badKeyword(mongoerr.FailedToParse, "'type' cannot stand beside 'bsonType'")
		}
		types = n.types(it.Element)
	}
	if len(types) != 1 || n.err != nil {
		return rawbson.TypeMissing
	}
	return types[0][0]
}

// types returns the types for each of the names in type or bsonType.
func (c *compiler) types(e rawbson.Element) (types [][]rawbson.Type) {
	if e.Type == rawbson.TypeString {
		e.Value = rawbson.ArrayOf(e.Value)
	}
	for _, name := range c.names(e) {
		types = append(types, c.typesNamed(name, string(e.Name) == "type"))
	}
	return types
}

func (c *compiler) typesNamed(name string, ofJSON bool) []rawbson.Type {
	switch {
	case name == "number":
		return []rawbson.Type{rawbson.TypeInt32, rawbson.TypeInt64, rawbson.TypeDouble, rawbson.TypeDecimal}
	case name == "integer":
		c.fail(mongoerr.New(mongoerr.FailedToParse, "$jsonSchema type 'integer' is not currently supported."))
	case name == "boolean" && ofJSON:
		return []rawbson.Type{rawbson.TypeBool}
	}
	t, _ := rawbson.TypeNamed(name)
	if t == rawbson.TypeMissing || ofJSON && !slices.Contains([]string{"object", "array", "string", "null"}, name) {
		c.fail(mongoerr.New(mongoerr.BadValue, "Unknown type name alias: %s", name))
	}
	return []rawbson.Type{t}
}

func (n *node) enum(e rawbson.Element) check {
	keys := n.distinct(e)
	passes := func(v rawbson.Value) bool { return keys[unorderedKey(v)] }
	isDocument := func(v rawbson.Value) bool { return v.Type == rawbson.TypeDocument }
	if !n.whole || slices.ContainsFunc(n.array(e).Values(), isDocument) {
		return check{passes, because(e, "value was not found in enum")}
	}
	return check{passes, func(r *errinfo.Report, _ rawbson.Value) {
		specify(r, e)
		r.Reason(errinfo.AlwaysFalse)
	}}
}

func (n *node) not(e rawbson.Element) check {
	inner := n.node("not", e.Value, n.whole)
	passes := func(v rawbson.Value) bool { return !inner.passes(v) }
	return check{passes, func(r *errinfo.Report, _ rawbson.Value) { r.Reason("child expression matched") }}
}

// combination compiles allOf, anyOf or oneOf.
func (n *node) combination(e rawbson.Element) check {
	parts := n.nodes(e, n.whole)
	if len(parts) == 0 {
		n.badKeyword(mongoerr.BadValue, "'%s' must be a non-empty array", e.Name)
	}
	least, most := 1, len(parts)
	switch string(e.Name) {
	case "allOf":
		least = most
	case "oneOf":
		most = 1
	}
	count := func(v rawbson.Value) (passed int) {
		for _, part := range parts {
			if part.passes(v) {
				passed++
			}
		}
		return passed
	}
	passes := func(v rawbson.Value) bool {
		passed := count(v)
		return least <= passed && passed <= most
	}
	return check{passes, func(r *errinfo.Report, v rawbson.Value) {
		if count(v) > most {
			explainMatching(r, parts, v)
		} else {
			explainFailing(r, parts, v)
		}
	}}
}

func explainMatching(r *errinfo.Report, parts []*node, v rawbson.Value) {
	r.Reason("more than one subschema matched")
	r.StartArray("matchingSchemaIndexes")
	for i, part := range parts {
		if part.passes(v) {
			r.Int("", int64(i))
		}
	}
	r.End()
}

func explainFailing(r *errinfo.Report, parts []*node, v rawbson.Value) {
	r.StartArray("schemasNotSatisfied")
	for i, part := range parts {
		if r.Full() || part.passes(v) {
			continue
		}
		r.StartDoc("")
		r.Int("index", int64(i))
		part.annotate(r)
		part.explain(r, "details", v)
		r.End()
	}
	r.End()
}

// A value that a client has encrypted is binary data of this subtype. After a byte for
// the algorithm and the 16 of the key's id, it has the type of what is inside.
const (
	encryptedSubtype = 6
	plainTypeOffset  = 17
)

func isEncrypted(v rawbson.Value) bool {
	if v.Type != rawbson.TypeBinary {
		return false
	}
	subtype, _ := v.Binary()
	return subtype == encryptedSubtype
}

func (n *node) encrypt(e rawbson.Element) check {
	for _, other := range []string{"type", "bsonType", "encryptMetadata"} {
		if !n.spec.Get(other).Missing() {
			n.badKeyword(mongoerr.FailedToParse, "'encrypt' cannot stand beside '%s'", other)
		}
	}
	var types []rawbson.Type
	if spec := n.encryptionOptions(e, "bsonType").Get("bsonType"); !spec.Missing() {
		types = slices.Concat(n.types(rawbson.Element{Name: []byte("bsonType"), Value: spec})...)
	}
	n.impossible = n.whole
	passes := func(v rawbson.Value) bool {
		if !isEncrypted(v) {
			return false
		}
		_, data := v.Binary()
		return types == nil ||
			len(data) > plainTypeOffset && slices.Contains(types, rawbson.Type(data[plainTypeOffset]))
	}
	return check{passes, func(r *errinfo.Report, v rawbson.Value) {
		if isEncrypted(v) {
			r.Reason("encrypted value has wrong type")
		} else {
			r.Reason("value was not encrypted")
		}
	}}
}

func (n *node) encryptMetadata(e rawbson.Element) check {
	if n.encryptionOptions(e).IsEmpty() {
		n.badKeyword(mongoerr.FailedToParse, "'encryptMetadata' cannot be an empty object")
	}
	return check{}
}

// encryptionOptions checks the fields of encrypt or encryptMetadata, which tell a client how to encrypt.
func (c *compiler) encryptionOptions(e rawbson.Element, more ...string) rawbson.Doc {
	const cipher = "AEAD_AES_256_CBC_HMAC_SHA_512"
	c.encryption = true
	options := c.object(e)
	for name, v := range options.All() {
		switch name := string(name); {
		case name == "algorithm":
			if text := v.TextOrEmpty(); text != cipher+"-Random" && text != cipher+"-Deterministic" {
				c.badKeyword(mongoerr.BadValue, "'%s' has an unknown algorithm: %s", e.Name, v)
			}
		case name != "keyId" && !slices.Contains(more, name):
			c.fail(mongoerr.New(mongoerr.IDLUnknownField, "BSON field '%s.%s' is an unknown field.", e.Name, name))
		}
	}
	return options
}
