package index

import (
	"github.com/dozen/dozen/internal/bsonx/collation"
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
	"github.com/dozen/dozen/internal/engine/lang/text"
)

// setCollation reads the collation of a whole specification. It comes before the other
// options, because a partial filter is compiled under it.
func (s *Spec) setCollation(doc rawbson.Doc) (err error) {
	v := doc.Get("collation")
	version, _ := doc.Get("v").AsInt64()
	switch {
	case v.Missing():
		s.inherits = version != 1
		return nil
	case v.Type != rawbson.TypeDocument:
		return wrongType("collation", "an object", v)
	case v.Doc().IsEmpty():
		return mongoerr.New(mongoerr.BadValue, "The field 'collation' cannot be an empty object.")
	case version == 1:
		return mongoerr.New(mongoerr.CannotCreateIndex, "cannot create an index with the 'collation' option and v=1")
	}
	s.Collation, err = collation.Parse(v.Doc())
	return err
}

// In returns the index that s, as a client gave it, makes in a collection with the given collation.
// It takes that collation unless it names one.
func (s *Spec) In(collection *collation.Collation) (*Spec, error) {
	switch {
	case s.primary && !s.inherits && !s.Collation.Same(collection):
		return nil, mongoerr.New(mongoerr.BadValue, "The _id index must have the same collation as the collection. "+
			"Index collation: %s, collection collation: %s", s.Collation.Doc(), collection.Doc())
	case s.inherits && collection != nil:
		return s.With("collation", collection.Value())
	}
	return s, nil
}

// PrimaryUnder returns the index on _id of a collection with the given collation.
func PrimaryUnder(c *collation.Collation) *Spec {
	if c == nil {
		return Primary()
	}
	s := *Primary()
	var b rawbson.Builder
	b.Elements(s.doc)
	b.Value("collation", c.Value())
	s.Collation, s.doc = c, b.Doc()
	return &s
}

// Fingerprint returns a text that changes whenever a release of dozen gives some document other keys in the
// index, as new tables for a language do. It is "" if the keys depend on no such tables.
func (s *Spec) Fingerprint() string {
	if s.Text() != nil {
		return text.Fingerprint()
	}
	return s.Collation.Fingerprint()
}
