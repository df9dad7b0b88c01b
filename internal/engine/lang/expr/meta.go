package expr

import (
	"github.com/dozen/dozen/internal/bsonx/mongoerr"
	"github.com/dozen/dozen/internal/bsonx/rawbson"
)

// A MetaKind is something that {$meta: name} can ask about a document.
type MetaKind uint8

// The kinds of metadata.
const (
	TextScore MetaKind = iota
	GeoNearDistance
	GeoNearPoint
	SortValues
	IndexKey
	RecordID
	RandVal
	metaKinds
)

// A Meta holds the metadata of the document that was read last. Streams pass on one document
// at a time, so metadata follows it through every stage that does not hold documents back.
// A stage that does keeps it beside each, with [Meta.Pack] and [Meta.Unpack].
//
// A query that reads no metadata has a nil Meta, whose methods do nothing.
type Meta struct {
	wanted [metaKinds]bool
	values [metaKinds]rawbson.Value
	packed []byte
}

// Wants reports whether anything reads that kind.
func (m *Meta) Wants(kind MetaKind) bool { return m != nil && m.wanted[kind] }

// Set gives the current document a value, which it does not copy.
func (m *Meta) Set(kind MetaKind, v rawbson.Value) {
	if m.Wants(kind) {
		m.values[kind] = v
	}
}

// Clear leaves the current document with no metadata.
func (m *Meta) Clear() {
	if m != nil {
		clear(m.values[:])
	}
}

// Append appends the current document's metadata, as a document with a field for each kind.
func (m *Meta) Append(dst []byte) []byte {
	if m == nil {
		return dst
	}
	var b rawbson.Builder
	b.AppendTo(dst)
	for kind, v := range m.values {
		b.Element([]byte{'a' + byte(kind)}, v)
	}
	return b.Bytes()
}

// Restore makes a copy of what Append saved the current metadata.
func (m *Meta) Restore(saved []byte) {
	if m == nil {
		return
	}
	m.Clear()
	for name, v := range rawbson.Doc(saved).Clone().All() {
		m.values[name[0]-'a'] = v
	}
}

// Pack returns doc followed by its metadata. The result is valid until the next call.
func (m *Meta) Pack(doc rawbson.Doc) []byte {
	if m == nil {
		return doc
	}
	m.packed = m.Append(append(m.packed[:0], doc...))
	return m.packed
}

// Unpack returns the document in what Pack made, or nil for nil, and makes it the current one.
func (m *Meta) Unpack(packed []byte) rawbson.Doc {
	if m == nil {
		return packed
	}
	doc, saved, _ := rawbson.Split(packed)
	m.Restore(saved)
	return doc
}

// A metaScope is what the stages of one pipeline, or the parts of one query, know of metadata.
type metaScope struct {
	offered [metaKinds]bool
	meta    *Meta // nil until something reads it
}

// Apart returns a scope with the variables of s, for a pipeline whose documents have metadata of their own.
func (s *Scope) Apart() *Scope {
	apart := s.with("", nil)
	apart.apart = true
	return apart
}

func (s *Scope) metaScope() *metaScope {
	for s.outer != nil && !s.apart {
		s = s.outer
	}
	return &s.metadata
}

// Meta returns where the metadata is to be put, once everything is compiled.
// It is nil if nothing reads any, or if s is nil.
func (s *Scope) Meta() *Meta {
	if s == nil {
		return nil
	}
	return s.metaScope().meta
}

// OfferMeta lets what is compiled from now on read that kind. It does nothing if s is nil.
func (s *Scope) OfferMeta(kind MetaKind) {
	if s != nil {
		s.metaScope().offered[kind] = true
	}
}

// ReadMeta returns the expression for that kind of the current document's metadata. It is missing
// for a document that has none. A score, distance or sort key that nothing has offered is an error.
func (s *Scope) ReadMeta(kind MetaKind) (Expr, error) {
	if s.IsStrict() && (kind == TextScore || kind == IndexKey) {
		return nil, mongoerr.New(mongoerr.APIStrictError,
			"$meta may not read textScore or indexKey with apiStrict: true")
	}
	if s == nil {
		s = NewScope(nil)
	}
	ms := s.metaScope()
	if err := unavailable(kind); err != nil && !ms.offered[kind] {
		return nil, err
	}
	if ms.meta == nil {
		ms.meta = new(Meta)
	}
	m := ms.meta
	m.wanted[kind] = true
	return evalFunc(func(rawbson.Doc) (value, error) { return m.values[kind], nil }), nil
}

// unavailable returns the error, if any, for reading a kind that nothing offers.
func unavailable(kind MetaKind) error {
	switch kind {
	case TextScore:
		return errNoMeta("text score")
	case GeoNearDistance:
		return errNoMeta("$geoNear distance")
	case GeoNearPoint:
		return errNoMeta("$geoNear point")
	case SortValues:
		return mongoerr.New(mongoerr.BadValue, "cannot use sortKey $meta projection without a sort")
	}
	return nil
}

func errNoMeta(what string) error {
	return mongoerr.New(mongoerr.MetadataUnavailable, "query requires %s metadata, but it is not available", what)
}

// MetaNamed returns the kind that {$meta: name} stands for.
func MetaNamed(name string) (MetaKind, error) {
	switch name {
	case "textScore", "score":
		return TextScore, nil
	case "geoNearDistance":
		return GeoNearDistance, nil
	case "geoNearPoint":
		return GeoNearPoint, nil
	case "sortKey":
		return SortValues, nil
	case "indexKey":
		return IndexKey, nil
	case "recordId":
		return RecordID, nil
	case "randVal":
		return RandVal, nil
	case "searchScore", "searchHighlights", "searchScoreDetails", "searchSequenceToken", "vectorSearchScore",
		"scoreDetails":
		return 0, mongoerr.Unsupported("{$meta: %q}, which is part of Atlas Search", name)
	}
	return 0, mongoerr.New(mongoerr.MetaUnknown, "Unsupported $meta field: %s", name)
}

func parseMeta(c *compiler, _ string, arg value) Expr {
	if !isString(arg) {
		return c.failf(mongoerr.MetaNotString, "$meta only supports string arguments")
	}
	kind, err := MetaNamed(arg.Text())
	if err != nil {
		return c.fail(err)
	}
	c.readsRoot = true
	e, err := c.scope.ReadMeta(kind)
	if err != nil {
		return c.fail(err)
	}
	return e
}
