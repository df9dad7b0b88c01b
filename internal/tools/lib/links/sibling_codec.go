package links

import "github.com/dozen/dozen/internal/bsonx/rawbson"

// Encode returns what [Siblings.Choose] and [Siblings.SpeaksOf] need, for [DecodeSiblings].
func (s *Siblings) Encode() rawbson.Doc {
	var b rawbson.Builder
	b.Bool("byChance", s.byChance)
	b.StartDoc("fields")
	for name, field := range s.fields {
		if len(field.kinds) == 0 { // It cannot be chosen.
			continue
		}
		b.StartDoc(name)
		b.Bool("isOuter", field.isOuter)
		b.StartArray("kinds")
		for kind := range field.kinds {
			b.String("", kind)
		}
		b.End()
		b.End()
	}
	b.End()
	return b.Doc()
}

// DecodeSiblings reads what [Siblings.Encode] wrote. No more sites should be added to the result.
func DecodeSiblings(doc rawbson.Doc) *Siblings {
	s := &Siblings{fields: map[string]*siblingField{}, byChance: doc.Get("byChance").Bool()}
	for name, v := range doc.Get("fields").Doc().All() {
		field := &siblingField{kinds: map[string]bool{}, isOuter: v.Doc().Get("isOuter").Bool()}
		for _, kind := range v.Doc().Get("kinds").Doc().All() {
			field.kinds[kind.Text()] = true
		}
		s.fields[string(name)] = field
	}
	return s
}
